"""Box arithmetic."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lederr.structures.region import Box, Polygons, Region

Floats = NDArray[np.float64]

_OUTWARD = np.array([-1, -1, 1, 1])


def box_array(regions: Sequence[Region]) -> Floats:
    """(N, 4) corners."""
    corners = chain.from_iterable([region.box for region in regions])
    return np.fromiter(corners, np.float64, 4 * len(regions)).reshape(-1, 4)


def grown(boxes: Floats, margins: Floats | float) -> Floats:
    """(N, 4) corners, each moved outward by its margin."""
    return boxes + _OUTWARD * margins


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def area_of(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def to_xywh(box: Box) -> list[float]:
    """COCO's form. The rounding undoes the float error of adding a width and taking it away again."""
    left, top, right, bottom = box
    return [_to_eight_places(float(value)) for value in (left, top, right - left, bottom - top)]


def _to_eight_places(value: float) -> float:
    """As `round` gives it. That goes through decimal text, which is slow and only needed near a tie."""
    if 1e-7 < value < 1e6 and -0.4 < (scaled := value * 1e8) - (nearest := round(scaled)) < 0.4:
        return nearest / 1e8
    return round(value, 8)


def from_xywh(bbox: Sequence[float]) -> Box:
    left, top, width, height = bbox
    return left, top, left + width, top + height


def bounds(polygons: Polygons) -> Box:
    xs = [x for ring in polygons for x in ring[0::2]]
    ys = [y for ring in polygons for y in ring[1::2]]
    return min(xs), min(ys), max(xs), max(ys)


def touches_edge(boxes: Floats, width: Floats | float, height: Floats | float) -> NDArray[np.bool_]:
    """(N,) whether each box comes within two pixels of its frame's edge."""
    return (boxes[:, 0] <= 2) | (boxes[:, 1] <= 2) | (boxes[:, 2] >= width - 2) | (boxes[:, 3] >= height - 2)
