"""Finding images, and reading them as RGB in the orientation that their labels use."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from lederr.formats.limits import MAX_PIXELS, check_pixels
from lederr.formats.names import NameIndex, parts_of, relative_name
from lederr.structures import ImageInfo
from lederr.structures.dataset import IMAGE_SUFFIXES
from lederr.support.errors import InputError
from lederr.support.files import visible_files

# Pillow's own limit is below an aerial tile; `opened` checks ours.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_CODECS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000")
_ORIENTATION_TAG = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_END_MARKS = {"JPEG": b"\xff\xd9", "PNG": b"IEND"}


@contextmanager
def opened(file: Path | IO[bytes], name: str = "") -> Iterator[Image.Image]:
    """An image whose pixels are not decoded yet. Whatever goes wrong with it becomes an InputError."""
    path = file if isinstance(file, Path) else name
    try:
        if isinstance(file, Path) and not file.is_file():
            raise InputError(path, "no such file")
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_CODECS) as image:
            check_pixels(path, *image.size)
            yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(path, "is not an image") from error
    except Image.DecompressionBombError as error:
        raise InputError(path, f"is past the limit of {MAX_PIXELS:,} pixels; cut it into tiles") from error
    except MemoryError as error:
        raise InputError(path, "does not fit in memory") from error
    except Exception as error:  # Pillow's decoders raise nearly every built-in type
        raise InputError(path, f"cannot be decoded: {getattr(error, 'strerror', None) or error}") from error


class Header(NamedTuple):
    width: int  # as stored
    height: int
    orientation: int  # the EXIF tag; 1 is upright

    def size(self, turned: bool) -> tuple[int, int]:
        return (self.height, self.width) if turned and self.orientation >= 5 else (self.width, self.height)

    def fits(self, width: int, height: int, turned: bool) -> bool:
        """Whether it has this size, or is a scaled copy of it."""
        own_width, own_height = self.size(turned)
        return abs(own_width * height - own_height * width) <= max(width, height, own_width, own_height)


def _header(image: Image.Image) -> Header:
    # Only where the tag came with the header: Pillow decodes a whole PNG to look for a later one.
    orientation = image.getexif().get(_ORIENTATION_TAG) if "exif" in image.info else 1
    return Header(*image.size, orientation if orientation in _TURNS else 1)


def read_header(path: Path) -> Header:
    """Raises InputError for a file that is no image or is cut short. Decodes only one that lacks its end mark."""
    with opened(path) as image:
        header = _header(image)
        if mark := _END_MARKS.get(image.format or ""):
            with path.open("rb") as stream:
                stream.seek(max(0, stream.seek(0, os.SEEK_END) - 16))
                if mark not in stream.read():
                    image.load()
        return header


def read_image(info: ImageInfo) -> NDArray[np.uint8]:
    """(H, W, 3) RGB at the size that the labels declare."""
    if info.path is None:
        raise InputError(info.name, "the image was not found or cannot be used; pass --images, or run `lederr check`")
    with opened(info.path) as image:
        header = _header(image)
        fitting = [turned for turned in (info.exif_rotation, not info.exif_rotation)
                   if header.fits(info.width, info.height, turned)]  # fmt: skip
        if not fitting:
            sizes = f"{header.width} × {header.height} pixels, but its labels declare {info.width} × {info.height}"
            raise InputError(info.path, f"has {sizes}")
        picture = _as_rgb(image)
        if fitting[0] and header.orientation in _TURNS:
            picture = picture.transpose(_TURNS[header.orientation])
        if picture.size != (info.width, info.height):
            picture = picture.resize((info.width, info.height), Image.Resampling.BILINEAR)
        return np.array(picture)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        return _stretched(np.asarray(image)).convert("RGB")
    if any(";16" in str(tile[3]) for tile in getattr(image, "tile", ())) and image.mode in ("RGB", "RGBA"):
        import cv2  # Pillow keeps only the high byte, which leaves a 12-bit camera's picture black

        deep = cv2.imdecode(np.fromfile(getattr(image, "filename", ""), np.uint8), cv2.IMREAD_UNCHANGED)
        if deep is not None and deep.ndim == 3:
            return _stretched(deep[..., 2::-1])
    return image if image.mode == "RGB" else image.convert("RGB")


def _stretched(values: NDArray[np.generic]) -> Image.Image:
    """Eight bits over the range that the picture uses, but for a few hot or dead pixels."""
    step = max(1, max(values.shape) // 512)
    pixels = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = np.percentile(pixels[::step, ::step], (0.1, 99.9))
    if high <= low:
        low, high = min(pixels.min(), 0), max(pixels.max(), 1)
    return Image.fromarray(np.clip((pixels - low) * (255 / (high - low)) + 0.5, 0, 255).astype(np.uint8))


def image_files(folder: Path) -> list[Path]:
    return [file for file in visible_files(folder) if file.suffix.lower() in IMAGE_SUFFIXES]


def list_images(folder: Path) -> list[ImageInfo]:
    """The images under a folder, or one image, upright. One that cannot be read has the size 0 × 0."""
    files = [folder] if folder.is_file() else image_files(folder)
    if not files:
        raise InputError(folder, "holds no image" if folder.exists() else "no such folder")
    images = []
    for file in files:
        try:
            width, height = read_header(file).size(turned=True)
        except InputError:
            width = height = 0
        images.append(ImageInfo(relative_name(file, folder) or file.name, width, height, path=file))
    return images


class ImageFolder:
    """Finds a label file's image among the files under one folder, so no name can lead out of it."""

    def __init__(self, root: Path, files: list[Path] | None = None) -> None:
        self.root = root
        self.files = image_files(root) if files is None else files
        self.names = [relative_name(file, root) for file in self.files]
        self._exact = dict(zip(self.names, self.files, strict=True))

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names)

    def find(self, name: str) -> list[Path]:
        """The files that `name` may mean."""
        if name in self._exact:
            return [self._exact[name]]
        return [self.files[position] for position in self._index.find(name)]


def leads_outside(name: str) -> bool:
    return ".." in parts_of(name)


def readable_image(image: ImageInfo) -> NDArray[np.uint8] | None:
    """None where it cannot be read, for work that can do without it."""
    try:
        return read_image(image)
    except InputError:
        return None
