"""Tells keypoints from polygons by where they lie, for rows whose dataset has no `kpt_shape`."""

from collections.abc import Sequence

import numpy as np
import shapely

from lederr.formats.names import spread

_SAMPLE = 200
_SHORTEST = 8  # numbers: a box and two keypoints
_SURE = 0.5


def are_keypoints(rows: Sequence[Sequence[float]]) -> bool:
    """Whether more of the rows are a box with points inside than are an outline. All have one length."""
    if len(rows[0]) < _SHORTEST:
        return False
    sample = [np.array(row) for row in spread(rows, _SAMPLE)]
    outlines = np.mean([_is_outline(row[: len(row) // 2 * 2].reshape(-1, 2)) for row in sample])
    # A point has two or three numbers, and a confidence or a track id may follow the last.
    layouts = [(each, count) for each in (2, 3) if (count := (len(rows[0]) - 4) // each) * each >= len(rows[0]) - 5]
    boxes = max(
        np.mean([_is_box_with_points(row[:4], row[4 : 4 + each * count].reshape(-1, each)) for row in sample])
        for each, count in layouts
    )
    return bool(boxes > max(outlines, 0.3))


def _is_outline(points: np.ndarray) -> bool:
    """The second point lies near the others, as a box's size seldom would; and the ring does not cross itself."""
    others = np.delete(points, 1, 0)
    reach = np.ptp(others, axis=0).max()
    is_near = ((points[1] >= others.min(0) - reach) & (points[1] <= others.max(0) + reach)).all()
    return bool(is_near and shapely.is_simple(shapely.linearrings(points)))


def _is_box_with_points(box: np.ndarray, points: np.ndarray) -> bool:
    centre, half = box[:2], box[2:] / 2
    seen = points[points[:, :2].any(1) & (points[:, 2:] >= _SURE).all(1), :2]
    is_in_frame = (centre - half >= -0.02).all() and (centre + half <= 1.02).all()
    return bool(is_in_frame and 4 * (np.abs(seen - centre) <= 1.2 * half).all(1).sum() >= 3 * len(seen))
