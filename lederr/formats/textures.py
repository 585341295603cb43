"""Tells masks from photos, and sharp masks from smoothed ones. A mask's values lie in patches; theirs do not."""

from pathlib import Path

import numpy as np

from lederr.formats.images import opened
from lederr.formats.rasters import Values, is_array_file, read_raster, value_counts
from lederr.support.errors import InputError

PHOTO_SHADES = 48  # the fewest values in a photo
_WINDOW = 1024  # pixels a side; the middle of a larger picture tells enough


def _patch_share(values: Values, among: np.ndarray) -> float:
    """The share of the pixels `among` that equal their neighbours to the right and below."""
    corner = values[:-1, :-1]
    flat = (corner == values[1:, :-1]) & (corner == values[:-1, 1:]) & (corner == values[1:, 1:])
    return float(flat[among[:-1, :-1]].mean()) if among[:-1, :-1].any() else 0.0


def is_photo(file: Path) -> bool:
    try:
        if is_array_file(file):
            return False
        with opened(file) as image:
            if image.format in ("JPEG", "MPO"):
                return True
            if image.mode == "P":
                return False
        values = read_raster(file).values
    except InputError:
        return False
    top, left = (max(side - _WINDOW, 0) // 2 for side in values.shape)
    counts = value_counts(values := values[top : top + _WINDOW, left : left + _WINDOW])
    varied = ~np.isin(values, sorted(counts, key=counts.__getitem__)[-2:])  # less a black rim or a white sky
    return len(counts) >= PHOTO_SHADES and float(varied.mean()) > 0.2 and _patch_share(values, varied) < 0.3


def is_smoothed(values: Values) -> bool:
    """Whether it holds 0 and 255, with shades between them only along the edges, as resizing or a soft brush leaves."""
    if values.dtype != np.uint8 or values.min() > 0 or values.max() < 250:
        return False
    between = (values > 0) & (values < values.max())
    shades = np.unique(values[between])
    spans_middle = len(shades) >= 3 and bool(shades[0] < 128 <= shades[-1])
    return spans_middle and float(between.mean()) < 0.5 and _patch_share(values, between) < 0.25
