"""One image's labels, as the rules measure them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from lederr.structures import Entry, Layer, Region, Rle
from lederr.structures.boxes import Floats, box_array
from lederr.structures.masks import Shape, mask_area, rle_of
from lederr.structures.overlap import box_pairs, iou

# The columns of `Labels.measures`
SIZE, SIZE_IN_FRAME, THICKNESS, ELONGATION = MEASURES = range(4)
THIN = 4  # pixels
NEIGHBOURING = 0.4  # the IoU from which two labels are a pair


class Pair(NamedTuple):
    first: int
    second: int
    iou: float
    by_mask: bool


class Labels:
    """The N different labels that are no crowds, in an order that no file has set. The exact `copies` are apart."""

    def __init__(self, layer: Layer, shape: Shape, names: Sequence[str]) -> None:
        alike: dict[tuple[object, ...], list[Region]] = {}
        for label in layer.regions:
            if not label.crowd:
                outline = b"null" if label.outline is None else msgspec.json.encode(label.outline, order="sorted")
                alike.setdefault((label.box, names[label.category], outline), []).append(label)
        groups = [alike[content] for content in sorted(alike)]
        self.shape = shape
        self.regions = [group[0] for group in groups]
        self.copies = [group[1:] for group in groups]
        self.boxes = box_array(self.regions)
        self.category = np.array([label.category for label in self.regions], np.intp)

    @classmethod
    def of(cls, entry: Entry, names: Sequence[str]) -> "Labels":
        return cls(entry.labels.load(), entry.image.shape, names)

    @cached_property
    def measures(self) -> Floats:
        return measured([self])

    def pairs(self) -> Iterator[Pair]:
        """The labels that overlap well: by their masks where both have an outline, else by their boxes."""
        if len(self.regions) < 2:
            return
        masks: dict[int, Rle] = {}
        pairs = box_pairs(self.boxes, self.boxes)
        for first, second, overlap in pairs.where((pairs.iou >= NEIGHBOURING) & (pairs.rows < pairs.columns)).tuples():
            if by_mask := bool(self.regions[first].outline and self.regions[second].outline):
                masks |= {at: rle_of(self.regions[at], self.shape) for at in (first, second) if at not in masks}
                overlap = iou([masks[first]], [masks[second]]).item()
            if overlap >= NEIGHBOURING:
                yield Pair(first, second, round(overlap, 6), by_mask)


def measured(images: Sequence[Labels]) -> Floats:
    """(N, 4) for all their labels: a box's mean side, in pixels and in frames; its thickness; its length over that."""
    labels = [(label, image.shape) for image in images for label in image.regions]
    boxes = np.concatenate([image.boxes for image in images])
    width, height = np.maximum(boxes[:, 2:] - boxes[:, :2], 1e-3).T
    size, length, thickness = np.sqrt(width * height), np.maximum(width, height), np.minimum(width, height)
    for index, (label, shape) in enumerate(labels):
        if label.outline:  # a slanted line has a wide box, so it is taken as a triangle of its area
            across = 2 * _outlined_area(label, length[index], shape) / length[index]
            thickness[index] = min(max(across, 1e-3), thickness[index])
    frame = np.sqrt([shape[0] * shape[1] for _, shape in labels])
    return np.array([size, size / frame, thickness, length / thickness]).T


def _outlined_area(label: Region, length: float, shape: Shape) -> float:
    area = sum(map(_enclosed, label.outline)) if isinstance(label.outline, list) else 0
    # Filling a polygon is slow, but only that tells a thin ring from one that crosses itself.
    return area if area >= THIN * length else max(area, mask_area(rle_of(label, shape)))


def _enclosed(ring: list[float]) -> float:
    xs, ys = np.array(ring[0::2], float), np.array(ring[1::2], float)
    return abs(xs[:-1] @ ys[1:] - xs[1:] @ ys[:-1] + xs[-1] * ys[0] - xs[0] * ys[-1]) / 2
