"""The largest inputs that are read. Each is checked before the memory is taken."""

from pathlib import Path

from lederr.support.errors import InputError

MAX_DATASET_BYTES = 4 << 30  # one file for a whole dataset; COCO's training file has 450 MB
MAX_TEXT_BYTES = 64 << 20  # one image's labels, a YAML file or a class list
MAX_NESTING = 100  # XML and YAML; JSON stops at the interpreter's recursion limit
MAX_SIDE = 100_000
MAX_PIXELS = 1 << 29  # 23,170 pixels a side
MAX_ARRAY_BYTES = 4 << 30  # one image's probabilities, unpacked
MAX_POLYGON_POINTS = 100_000
MAX_PERIMETER = 5_000_000  # pixels; filling a polygon takes memory in proportion
MAX_CLASSES = 32_000  # class maps are int16


class OverLimit(ValueError):
    """Refuses the whole reading, where another ValueError would leave out one label."""


def check_pixels(source: Path | str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        limit = f"{MAX_PIXELS:,} pixels, {MAX_SIDE:,} a side"
        raise InputError(source, f"{width} × {height} pixels is past the limit of {limit}; cut it into tiles")


def check_classes(source: Path | str, count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(source, f"{count:,} classes is past the limit of {MAX_CLASSES:,}")


def check_bytes(source: Path | str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(source, f"{size:,} bytes is past the limit of {limit >> 20:,} MiB; split it")
