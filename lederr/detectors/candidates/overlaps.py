"""The objects of a batch of images as arrays, and which of them overlap."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lederr.detectors.candidates.base import Flags, Ints
from lederr.structures import Region, Rle
from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.masks import Shape, mask_area, rle_of
from lederr.structures.overlap import Encoded, Pairs, SpatialIndex, encoded_boxes, shared_area


class Objects:
    """N regions of several images. Look-ups with the index -1, "none", go through `at`."""

    def __init__(self, per_image: Sequence[Sequence[Region]], shapes: Sequence[Shape], by_mask: bool) -> None:
        self.regions = [region for regions in per_image for region in regions]
        self.starts: list[int] = np.cumsum([0, *map(len, per_image)]).tolist()
        self.sample = np.repeat(np.arange(len(per_image)), np.diff(self.starts))
        self.boxes = box_array(self.regions)
        self.category = np.array([region.category for region in self.regions], np.intp)
        self.score = np.array([region.score for region in self.regions], float)
        self.shapes, self.by_mask = shapes, by_mask
        # The corrupted copies of an image follow it, and have its very predictions.
        self.is_repeat = [
            at > 0 and one is per_image[at - 1] and shapes[at] == shapes[at - 1] for at, one in enumerate(per_image)
        ]

    def __len__(self) -> int:
        return len(self.regions)

    @cached_property
    def masks(self) -> list[Rle]:
        shapes = (self.shapes[sample] for sample in self.sample.tolist())
        return list(map(rle_of, self.regions, shapes))

    @cached_property
    def mask_area(self) -> Floats:
        # One at a time, as pycocotools overflows on a list of more than 255.
        return np.array([mask_area(mask) for mask in self.masks], float)

    @cached_property
    def area(self) -> Floats:
        return np.maximum(self.mask_area if self.by_mask else areas(self.boxes), 1e-3)

    @cached_property
    def encoded(self) -> Encoded:
        return self.masks if self.by_mask else encoded_boxes(self.boxes)

    def encoded_at(self, indices: Ints) -> Encoded:
        return [self.masks[index] for index in indices.tolist()] if self.by_mask else encoded_boxes(self.boxes[indices])


def at(values: Floats | Ints, indices: Ints, default: float = 0) -> np.ndarray:
    """`values[indices]`, with `default` for the index -1."""
    return np.append(values, np.array(default, values.dtype))[indices]


@dataclass(frozen=True)
class Overlaps:
    """The M pairs of objects, one of `first` and one of `second`, that share some area."""

    first: Objects
    second: Objects
    i: Ints
    j: Ints
    iou: Floats

    @classmethod
    def between(cls, first: Objects, second: Objects) -> "Overlaps":
        """The pairs run in the order of `first`."""
        parts, pairs = [], Pairs.join([])
        spans = zip(first.starts, first.starts[1:], second.starts, second.starts[1:], strict=False)
        for image, (a, b, c, d) in enumerate(spans):
            if a < b and d - c > (first is second):
                if not (first.is_repeat[image] and second.is_repeat[image]):
                    pairs = SpatialIndex(second.encoded[c:d]).pairs(first.encoded[a:b])
                parts.append(Pairs(pairs.rows + a, pairs.columns + c, pairs.iou))
        i, j, ious = Pairs.join(parts)
        others = i != j if first is second else slice(None)
        return cls(first, second, i[others], j[others], ious[others])

    def flipped(self) -> "Overlaps":
        return Overlaps(self.second, self.first, self.j, self.i, self.iou)

    @cached_property
    def same(self) -> Flags:
        """(M,) whether the two have one class."""
        return self.first.category[self.i] == self.second.category[self.j]

    @cached_property
    def score(self) -> Floats:
        """(M,) the second's confidence."""
        return self.second.score[self.j]

    @cached_property
    def inside(self) -> Floats:
        """(M,) the share of the first that lies in the second."""
        return shared_area(self.iou, 1, self.second.area[self.j] / self.first.area[self.i])

    @cached_property
    def holds(self) -> Floats:
        """(M,) the share of the second that lies in the first."""
        return self.inside * self.first.area[self.i] / self.second.area[self.j]

    def most(self, values: Floats) -> Floats:
        """(N,) for each of `first`, the largest of the (M,) `values` of its pairs, or 0."""
        largest = np.zeros(len(self.first))
        np.maximum.at(largest, self.i, values)
        return largest

    def total(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.i, values, len(self.first)).astype(float)

    def best(self, values: Floats) -> Ints:
        """(N,) for each of `first`, its pair with the largest positive value, or -1."""
        winners = np.flatnonzero((values > 0) & (values == self.most(values)[self.i]))
        pairs = np.full(len(self.first), -1)
        pairs[self.i[winners]] = winners
        return pairs

    def most_of_others(self, values: Floats) -> Floats:
        """(M,) the largest value among the other pairs of the same object of `first`, or 0."""
        is_best = self.best(values)[self.i] == np.arange(len(values))
        return np.where(is_best, self.most(values * ~is_best)[self.i], self.most(values)[self.i])
