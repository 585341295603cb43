"""The regions of labels and predictions, as the model meets them. They never depend on the injected truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lederr.composite.objects import pixels_of
from lederr.detectors.candidates import KINDS, Candidates
from lederr.detectors.candidates.base import Ints
from lederr.detectors.candidates.maps import MapCandidates
from lederr.structures import Region
from lederr.structures.boxes import Floats, box_array
from lederr.structures.masks import Crop, Shape
from lederr.structures.overlap import box_iou, crop_iou

POINTS = 48
TRAITS = 6 + len(KINDS)

_RING = 3  # pixels wide
_COARSE_SIDE = 96
_COCO_THRESHOLDS = np.linspace(0.5, 0.95, 10)
# Irrational steps, so that the points never line up with the rows of a mask.
_SPREAD = (np.arange(POINTS) + np.arange(POINTS) * 0.618034 % 1) / POINTS


@dataclass(frozen=True)
class Probes:
    boxes: Floats  # (N, 4)
    points: Floats  # (N, 2, POINTS, 2) positions x, y inside each region, and just around it
    traits: Floats  # (N, TRAITS) size, shape, and what the plain rule makes of it

    @classmethod
    def none(cls) -> "Probes":
        return cls(np.zeros((0, 4)), np.zeros((0, 2, POINTS, 2)), np.zeros((0, TRAITS)))

    @classmethod
    def of(
        cls, candidates: Candidates, rows: Ints, crops: Sequence[Crop], scale: tuple[float, float] = (1, 1)
    ) -> "Probes":
        """`rows` are those of one sample, and `scale` is that of its composite against it."""
        points = np.array([_points(crop, _shape(candidates, rows[0])) for crop in crops]).reshape(-1, 2, POINTS, 2)
        boxes = candidates.boxes[rows] * (scale * 2)
        sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
        fill = np.array([max(crop.area, 1) / max(crop.mask.size, 1) for crop in crops])
        size = np.log(sides.prod(axis=1) * fill) / 2
        rule = candidates.is_label[rows], 2 * candidates.disagreement[rows], np.eye(len(KINDS))[candidates.kinds[rows]]
        return cls(boxes, points * scale, np.column_stack([np.log(sides) - 3, size - 3, fill, *rule]))


def candidate_crops(candidates: Candidates, rows: Ints) -> list[Crop]:
    if isinstance(candidates, MapCandidates):
        return [candidates.crops[row] for row in rows]
    return [pixels_of(candidates.region(row), _shape(candidates, row), candidates.scope.by_mask) for row in rows]


def _shape(candidates: Candidates, row: int) -> Shape:
    return candidates.samples[candidates.sample[row]].image.shape


def quality(candidates: Candidates, crops: Sequence[Crop], errors: Sequence[Region], masks: Sequence[Crop]) -> Floats:
    """(N,) the share of COCO's IoU thresholds at which each candidate matches an error."""
    iou = crop_iou(crops, masks) if candidates.scope.by_mask else box_iou(candidates.boxes, box_array(errors))
    return (iou.max(axis=1, initial=0)[:, None] >= _COCO_THRESHOLDS).mean(axis=1)


def _points(crop: Crop, shape: Shape) -> Floats:
    """(2, POINTS, 2). A tall mask gives only some of its rows, which is quicker."""
    padded = crop.padded(_RING, shape)
    inside = padded.mask.view(np.uint8)
    ring = cv2.dilate(inside, np.ones((2 * _RING + 1,) * 2, np.uint8)) - inside
    points = np.zeros((2, POINTS, 2))
    for spread, mask in zip(points, (inside, ring if ring.any() else inside), strict=True):
        step = 1 + len(mask) // _COARSE_SIDE
        step = step if mask[::step].any() else 1
        flat = np.flatnonzero(mask[::step].view(bool))
        if len(flat):
            rows, spread[:, 0] = np.divmod(flat[(_SPREAD * len(flat)).astype(int)], mask.shape[1])
            spread[:, 1] = rows * step
    return points + np.array([padded.left + 0.5, padded.top + 0.5])
