"""Mask files: their values in, and the same kind of file out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lederr.formats.faults import FaultCause, Notes, some
from lederr.formats.images import opened
from lederr.formats.limits import check_pixels
from lederr.formats.reading import Size
from lederr.structures import VOID, ClassMap, Layer
from lederr.support.errors import InputError

Values = NDArray[np.integer[Any]]
COLOUR = 1 << 24  # added to 0xRRGGBB, so that no colour is taken for an index
_GREY = 0x010101


class Raster(NamedTuple):
    values: Values  # (H, W) indices; or colours, where the three channels differ
    rgb: bool = False  # whether the file has three channels

    @property
    def coloured(self) -> bool:
        return self.rgb and self.values.dtype == np.int32

    def colours(self) -> Values:
        """(H, W) the colours of an RGB file, also of one that happens to hold only greys."""
        return self.values if self.coloured else self.values.astype(np.int32) * _GREY + COLOUR


class MaskFile(msgspec.Struct, frozen=True, gc=False):
    """Labels that are decoded each time they are loaded. The faults that only this shows go to `notes`."""

    def load(self, notes: Notes | None = None) -> Layer:
        raise NotImplementedError


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _mapped_array(path: Path) -> NDArray[Any]:
    """(H, W), not read yet. Never unpickles."""
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, "r")
    except Exception as error:  # NumPy's header parser raises half a dozen types
        raise InputError(path, f"is not a NumPy array of numbers: {error}") from error
    if array.ndim == 3 and 1 in array.shape[::2]:
        array = array[..., 0] if array.shape[2] == 1 else array[0]
    if array.ndim != 2 or not array.size:
        raise InputError(path, f"has the shape {array.shape}; a mask has a height and a width")
    check_pixels(path, *array.shape[::-1])
    return array


def mask_size(path: Path, notes: Notes) -> Size | None:
    """From the header alone. None, with a fault, for a file that cannot serve as a mask."""
    try:
        if is_array_file(path):
            return _mapped_array(path).shape[::-1]
        with opened(path) as image:
            if image.format not in ("JPEG", "MPO"):
                return image.size
        notes.fault(FaultCause.JPEG_MASK, path, "is a JPEG file, which cannot hold a mask")
    except InputError as error:
        notes.unreadable(error)
    return None


def read_raster(path: Path) -> Raster:
    """A palette file gives its indices, not their colours."""
    if is_array_file(path):
        return Raster(as_indices(np.array(_mapped_array(path), order="C"), path))
    with opened(path) as image:
        if image.format in ("JPEG", "MPO"):
            raise InputError(path, "is a JPEG file, which cannot hold a mask")
        pixels = np.asarray(image)
        if image.mode == "L" and image.format == "PNG":
            pixels = _unscaled(pixels, path)
    if pixels.ndim == 2 or pixels.shape[2] == 2:
        return Raster(as_indices(pixels if pixels.ndim == 2 else pixels[..., 0], path))
    red, green, blue = (pixels[..., channel] for channel in range(3))
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return Raster(red, rgb=True)
    return Raster(red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue | COLOUR, rgb=True)


def _unscaled(pixels: Values, path: Path) -> Values:
    """Pillow stretches a grey PNG of two or four bits to 0..255, which would turn class 1 into 85 or 17."""
    with path.open("rb") as stream:
        bits = stream.read(25)[24]
    return pixels // (255 // (2**bits - 1)) if bits in (2, 4) else pixels


def as_indices(array: NDArray[Any], source: Path | str) -> Values:
    if array.dtype.kind == "b":
        return (array != 0).astype(np.uint8)
    if array.dtype.kind == "f":
        if not (np.abs(array) < COLOUR).all() or (array != np.rint(array)).any():
            raise InputError(source, "holds fractions; a mask holds whole numbers")
        return array.astype(np.int64)
    if array.dtype.kind not in "iu":
        raise InputError(source, f"holds values of type {array.dtype}; a mask holds whole numbers")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def value_counts(values: Values) -> dict[int, int]:
    """Value -> pixels. Masks have long runs, so counting those is several times quicker than counting pixels."""
    flat = values.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    distinct, which = np.unique(flat[starts], return_inverse=True)
    counts = np.bincount(which, np.diff(starts, append=flat.size)).astype(np.int64)
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))


def describe(values: Iterable[int]) -> str:
    return some((str(tuple((v - COLOUR).to_bytes(3))) if COLOUR <= v < 2 * COLOUR else v for v in values), 12)


def needs_colour_table(source: Path | str, colours: Iterable[int]) -> InputError:
    return InputError(source, f"is a colour mask with {describe(colours)}; pass --classes with lines of `name R G B`")


@dataclass(frozen=True)
class Coding:
    """Which stored value means which class. Every other value is void."""

    values: tuple[int | None, ...]  # for each class; None where it has none
    void: int = 255  # what to write for void
    colours: tuple[int, ...] | None = None  # for each class, in RGB files
    void_colour: int = COLOUR + 0xFFFFFF
    silent: frozenset[int] = frozenset()  # the void values that are no fault
    is_cut: bool = False  # whether every value counts as 0 or 255, whichever is nearer

    def stored(self, raster: Raster, source: Path | str) -> Values:
        if raster.rgb and self.colours:
            return raster.colours()
        if raster.coloured:
            raise needs_colour_table(source, value_counts(raster.values))
        return (raster.values >= 128) * np.uint8(255) if self.is_cut else raster.values

    def class_map(self, raster: Raster, source: Path | str) -> ClassMap:
        stored = self.stored(raster, source)
        return look_up(stored, self.colours if raster.rgb and self.colours else self.values)

    def repainted(self, raster: Raster, class_map: ClassMap, source: Path | str) -> Values:
        """The file's values with those of `class_map` where it differs, so that each kind of void stays."""
        by_colour = raster.rgb and self.colours
        codes = [*(self.colours or ()), self.void_colour] if by_colour else [*self.values, self.void]
        table = np.array([self.void if code is None else code for code in codes])
        changed = class_map != self.class_map(raster, source)
        values = (raster.values if self.is_cut else self.stored(raster, source)).astype(np.int64)
        values[changed] = table[class_map[changed]]
        return values


def look_up(stored: Values, codes: tuple[int | None, ...]) -> ClassMap:
    """(H, W) each value's position in `codes`, or VOID."""
    if stored.dtype == np.uint8:
        import cv2

        return cv2.LUT(np.ascontiguousarray(stored), _table(codes)[:256])
    if stored.dtype == np.uint16:
        return _table(codes)[stored]
    positions = {code: position for position, code in enumerate(codes)}
    present = sorted(value_counts(stored))
    return np.array([positions.get(value, VOID) for value in present], np.int16)[np.searchsorted(present, stored)]


@lru_cache(maxsize=16)
def _table(codes: Sequence[int | None]) -> ClassMap:
    table = np.full(1 << 16, VOID, np.int16)
    for position, code in enumerate(codes):
        if code is not None and 0 <= code < len(table):
            table[code] = position
    return table


def write_raster(values: Values, target: Path, like: Path | None = None) -> None:
    """In the mode, palette and file format of `like`, as far as the values fit it."""
    if like and is_array_file(like):
        former = np.lib.format.open_memmap(like, "r")
        fits = np.array_equal(values.astype(former.dtype), values)
        with target.open("wb") as stream:
            np.save(stream, values.astype(former.dtype if fits else np.int32).reshape(former.shape))
        return
    mode, palette, file_format, alpha, extras = "RGB" if values.max() >= COLOUR else "L", None, "PNG", None, {}
    if like:
        with opened(like) as model:
            mode, palette, file_format = model.mode, model.getpalette(), model.format or "PNG"
            alpha = model.getchannel("A") if mode in ("LA", "RGBA") else None
            extras = {key: model.info[key] for key in ("transparency", "compression") if key in model.info}
    low, high = int(values.min()), int(values.max())
    if mode in ("RGB", "RGBA") and (low >= COLOUR or high < 256):
        colours = values if low >= COLOUR else values.astype(np.int32) * _GREY
        image = Image.fromarray(np.stack([colours >> 16, colours >> 8, colours], -1).astype(np.uint8))
    elif mode == "F" or (file_format == "TIFF" and (mode == "I" or low < 0 or high > 0xFFFF)):
        image = Image.fromarray(values.astype(np.float32 if mode == "F" else np.int32))
    elif low < 0 or high > 0xFFFF:
        raise InputError(like or target, f"cannot hold the value {low if low < 0 else high}")
    elif high > 255 or mode.startswith("I"):
        image, extras, alpha = Image.fromarray(values.astype(np.uint16)), {}, None
    else:
        image = Image.fromarray(values.astype(bool if mode == "1" and high <= 1 else np.uint8))
        if palette:  # filled up, as a short palette would be saved with too few bits for a new index
            image.putpalette(palette + [0] * max(0, 3 * (high + 1) - len(palette)))
    if alpha:
        image.putalpha(alpha)
    image.save(
        target, file_format, **extras, **{"GIF": {"optimize": False}, "WEBP": {"lossless": True}}.get(file_format, {})
    )
