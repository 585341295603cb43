"""One image's predicted map: classes, probabilities or logits, from a file or from memory."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from lederr.formats.images import opened
from lederr.formats.limits import MAX_ARRAY_BYTES, check_bytes
from lederr.formats.rasters import Coding, Raster, as_indices, read_raster
from lederr.structures import VOID, Layer
from lederr.structures.masks import Shape
from lederr.support.errors import InputError

ARRAY_SUFFIXES = (".npy", ".npz")
_KEYS = ("probabilities", "probs", "softmax", "logits", "prediction", "pred", "arr_0", "pred_probs", "scores")
_PIECE_BYTES = 2**18

Scores = NDArray[np.float32]


def read_array(path: Path) -> NDArray[Any]:
    """Never unpickles, and holds the size that the header claims against the limit first."""
    try:
        if not zipfile.is_zipfile(path):
            with path.open("rb") as stream:
                return _read_npy(stream, path)
        with zipfile.ZipFile(path) as archive:
            keys = {name.removesuffix(".npy"): name for name in archive.namelist()}
            key = next(iter(keys)) if len(keys) == 1 else next((key for key in _KEYS if key in keys), None)
            if key is None:
                raise InputError(path, f"holds the arrays {sorted(keys)}; name the prediction `probabilities`")
            with archive.open(keys[key]) as member:
                return _read_npy(member, path)
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser raise a dozen types between them
        raise InputError(path, f"is not a NumPy array: {error}") from error


def npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(stream)


def _read_npy(stream: IO[bytes], path: Path) -> NDArray[Any]:
    shape, fortran, dtype = npy_header(stream)
    if dtype.kind not in "biuf":
        raise InputError(path, f"holds values of type {dtype}, not numbers")
    check_bytes(path, math.prod(shape) * max(dtype.itemsize, 4), MAX_ARRAY_BYTES)
    # In pieces that stay in the cache: asked for all at once, zipfile copies it several times.
    data = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
    for start in range(0, len(data), _PIECE_BYTES):
        piece = data[start : start + _PIECE_BYTES]
        if len(read := stream.read(len(piece))) < len(piece):
            raise ValueError("it is cut short")
        piece[:] = np.frombuffer(read, np.uint8)
    return data.view(dtype).reshape(shape, order="F" if fortran else "C")


def load_map(origin: Path | NDArray[Any], source: Path | str) -> Raster | NDArray[Any]:
    """Class values, or three-dimensional scores whose channels may be first or last."""
    if not isinstance(origin, Path):
        array = origin
    elif origin.suffix.lower() in ARRAY_SUFFIXES:
        array = read_array(origin)
    else:
        with opened(origin) as image:
            if image.mode != "F":
                return read_raster(origin)
            array = np.asarray(image)
    while array.ndim > 2 and array.shape[0] == 1:
        array = array[0]
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "biuf":
        raise InputError(source, f"holds {array.dtype} values of shape {array.shape}, not (H, W) or (C, H, W) numbers")
    if array.dtype.kind == "f" and not array.max() < np.inf:
        raise InputError(source, "holds NaN or infinity")
    if array.ndim == 3:
        return array
    if array.dtype.kind == "f" and (array != np.rint(array)).any():  # a binary model's one channel
        plane = array.astype(np.float32)
        return np.stack([1 - plane, plane] if plane.min() >= 0 and plane.max() <= 1 else [0 * plane, plane])
    return Raster(as_indices(array, source))


def channels_first(array: NDArray[Any], shape: Shape, classes: int) -> NDArray[Any]:
    """(C, h, w). The channels are on the side whose removal leaves the image's shape, or that counts the classes."""

    def misfit(channels: int, height: int, width: int) -> tuple[bool, float]:
        skew = abs(math.log(height * shape[1] / (width * shape[0])))
        return abs(channels - classes) > 1, skew + abs(math.log(channels / classes)) / 4

    first, second, third = array.shape
    return array if misfit(first, second, third) <= misfit(third, first, second) else np.moveaxis(array, 2, 0)


def as_probabilities(scores: NDArray[Any]) -> Scores:
    """(C, h, w) that sum to one, from probabilities on any scale or from logits."""
    values = scores.astype(np.float32, order="C")
    if scores.dtype.kind in "if":
        sums = values[:, ::4, ::4].sum(0)
        scaled = any(np.abs(sums - scale).max() <= 0.1 * scale for scale in (100, 255))
        if values.min() < 0 or (values.max() > 1.001 and not scaled):
            values -= np.maximum(values.max(0), -1e30)
            np.exp(values, out=values)
    values *= 1 / np.maximum(values.sum(0), 1e-12)
    return values


def resized_values(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    if values.shape == shape:
        return values
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(values.shape, shape, strict=True)
    )
    return values[rows][:, columns]


class PredictedMap(msgspec.Struct, frozen=True, gc=False, eq=False):
    origin: Path | NDArray[Any]
    name: str
    shape: Shape
    coding: Coding  # for class values
    channels: tuple[int | None, ...]  # for scores: each class's channel
    channel_count: int

    @property
    def file(self) -> Path | None:
        return self.origin if isinstance(self.origin, Path) else None

    def load(self) -> Layer:
        from lederr.structures.maps import most_likely

        loaded = load_map(self.origin, self.name)
        if isinstance(loaded, Raster):
            return Layer(class_map=resized_values(self.coding.class_map(loaded, self.name), self.shape))
        scores = channels_first(loaded, self.shape, self.channel_count or len(self.channels))
        if len(scores) != self.channel_count:
            raise InputError(self.name, f"has {len(scores)} channels, where other files have {self.channel_count}")
        probabilities, foreign = as_probabilities(scores), []
        if self.channels != tuple(range(len(scores))):
            empty = np.zeros_like(probabilities[0])
            foreign = [plane for channel, plane in enumerate(probabilities) if channel not in self.channels]
            probabilities = np.stack([empty if at is None else probabilities[at] for at in self.channels])
        class_map = most_likely(probabilities, self.shape)
        # Where nothing is likely, or a class that the labels lack wins, the model makes no claim.
        silent = probabilities.max(0) <= (np.max(foreign, 0) if foreign else 0)
        if silent.any():
            class_map[resized_values(silent, self.shape)] = VOID
        return Layer(class_map=class_map, probabilities=probabilities)
