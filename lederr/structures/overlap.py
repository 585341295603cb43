"""How much shapes overlap: boxes and encoded masks by pycocotools, and decoded masks where their boxes meet.

A function named `iou` gives a matrix, and is for a few shapes. One named `pairs` is for any number.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.masks import Crop, Shape, as_text, crop_boxes, rle_of
from lederr.structures.region import Region, Rle

Encoded = Floats | list[Rle]  # masks, or boxes from `encoded_boxes`

# Up to this many cells, comparing all with all is quicker than a tree. A tree is asked for so many shapes at once.
_DENSE_CELLS, _BLOCK = 2**17, 32


class Pairs(NamedTuple):
    """The cells of an (N, M) matrix of IoU that are not 0, by row and then by column."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    iou: Floats

    @classmethod
    def join(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(_NO_PAIRS, *parts, strict=True)))

    def where(self, keep: NDArray[np.bool_]) -> "Pairs":
        return Pairs(self.rows[keep], self.columns[keep], self.iou[keep])

    def at_least(self, least_iou: float) -> "Pairs":
        return self.where(self.iou >= least_iou)

    def of_one_class(self, first: Sequence[Region], second: Sequence[Region]) -> "Pairs":
        same = [first[row].category == second[column].category for row, column, _ in self.tuples()]
        return self.where(np.array(same, bool))

    def most(self, values: Floats, row_count: int) -> Floats:
        """(N,) each row's largest of the `values`, one for each pair, or 0."""
        largest = np.zeros(row_count)
        np.maximum.at(largest, self.rows, values)
        return largest

    def best_first(self) -> "Pairs":
        """With each row's pairs by falling IoU. Equal ones keep their order."""
        order = np.lexsort((-self.iou, self.rows))
        return Pairs(self.rows[order], self.columns[order], self.iou[order])

    def one_to_one(self) -> dict[int, int]:
        """Row -> column, from each pair in turn of which neither is taken."""
        matches: dict[int, int] = {}
        taken = set()
        for row, column, _ in self.tuples():
            if row not in matches and column not in taken:
                matches[row] = column
                taken.add(column)
        return matches

    def by_row(self, row_count: int) -> list[list[int]]:
        """Each row's columns."""
        columns, starts = self.columns.tolist(), self.rows.searchsorted(np.arange(row_count + 1)).tolist()
        return [columns[start:end] for start, end in pairwise(starts)]

    def tuples(self) -> list[tuple[int, int, float]]:
        return list(zip(self.rows.tolist(), self.columns.tolist(), self.iou.tolist(), strict=True))


_NO_PAIRS = Pairs(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))


class SpatialIndex:
    """Finds the `shapes` that others overlap, at a cost that follows the number found."""

    def __init__(self, shapes: Encoded) -> None:
        self.shapes = shapes

    def pairs(self, others: Encoded) -> Pairs:
        """The rows are `others`."""
        if not len(others) or not len(self.shapes):
            return _NO_PAIRS
        if max(len(others), _BLOCK) * len(self.shapes) <= _DENSE_CELLS:
            return _all_with_all(others, self.shapes)
        blocks, rectangles = [], _rectangles(others)
        for start in range(0, len(others), _BLOCK):
            near = np.unique(self._tree.query(rectangles[start : start + _BLOCK])[1])
            shapes = [self.shapes[at] for at in near.tolist()] if isinstance(self.shapes, list) else self.shapes[near]
            rows, columns, ious = _all_with_all(others[start : start + _BLOCK], shapes)
            blocks.append(Pairs(rows + start, near[columns], ious))
        return Pairs.join(blocks)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(_rectangles(self.shapes))


def _all_with_all(first: Encoded, second: Encoded) -> Pairs:
    cells = iou(second, first).T.ravel()  # pycocotools fills its matrix by columns, so this copies nothing
    places = (cells > 0).nonzero()[0]
    rows = places // max(len(second), 1)
    return Pairs(rows, places - rows * len(second), cells[places])


def _rectangles(shapes: Encoded) -> NDArray[np.object_]:
    left, top, width, height = (coco_mask.toBbox(shapes) if isinstance(shapes, list) else shapes).T
    return shapely.box(left, top, left + width, top + height)


def encoded_boxes(boxes: Floats) -> Floats:
    """(N, 4) corners as left, top, width and height."""
    encoded = np.array(boxes, np.float64, order="C")
    encoded[:, 2:] -= encoded[:, :2]
    return encoded


def iou(first: Encoded, second: Encoded) -> Floats:
    """(N, M) intersection over union."""
    if not len(first) or not len(second):
        return np.zeros((len(first), len(second)))
    return coco_mask.iou(first, second, np.zeros(len(second), np.uint8))


def box_iou(first: Floats, second: Floats) -> Floats:
    """(N, M) for (N, 4) and (M, 4) corners."""
    return iou(encoded_boxes(first), encoded_boxes(second))


def paired_iou(first: Floats, second: Floats) -> Floats:
    """(N,) of each of the (N, 4) corners with its counterpart."""
    shared = (np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])).clip(0).prod(1)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def box_pairs(first: Floats, second: Floats) -> Pairs:
    """Of (N, 4) and (M, 4) corners."""
    return SpatialIndex(columns := encoded_boxes(second)).pairs(columns if first is second else encoded_boxes(first))


def encoded_regions(regions: Sequence[Region], shape: Shape, by_mask: bool) -> Encoded:
    return [rle_of(region, shape) for region in regions] if by_mask else encoded_boxes(box_array(regions))


def region_iou(first: Sequence[Region], second: Sequence[Region], shape: Shape, by_mask: bool) -> Floats:
    rows = encoded_regions(first, shape, by_mask)
    return iou(rows, rows if second is first else encoded_regions(second, shape, by_mask))


def region_pairs(first: Sequence[Region], second: Sequence[Region], shape: Shape, by_mask: bool) -> Pairs:
    return SpatialIndex(encoded_regions(second, shape, by_mask)).pairs(encoded_regions(first, shape, by_mask))


def region_union(regions: Sequence[Region], shape: Shape) -> Region:
    """The first, grown to hold them all. It has a mask if the first has."""
    boxes = box_array(regions)
    whole = regions[0].replace(box=(*boxes[:, :2].min(0).tolist(), *boxes[:, 2:].max(0).tolist()))
    if not whole.outline:
        return whole
    return whole.replace(outline=as_text(coco_mask.merge([rle_of(region, shape) for region in regions])))


def crop_pairs(first: Sequence[Crop], second: Sequence[Crop] | None = None) -> Pairs:
    """Without `second`, each pair among `first` once, with the earlier as its row."""
    meet = box_pairs(crop_boxes(first), crop_boxes(first if second is None else second))
    if second is None:
        second, meet = first, meet.where(meet.rows < meet.columns)
    shared = np.array([_shared_pixels(first[row], second[column]) for row, column, _ in meet.tuples()], float)
    own, other = (np.array([crop.area for crop in side], float) for side in (first, second))
    ious = shared / np.maximum(own[meet.rows] + other[meet.columns] - shared, 1)
    return meet._replace(iou=ious).where(shared > 0)


def crop_iou(first: Sequence[Crop], second: Sequence[Crop]) -> Floats:
    pairs, ious = crop_pairs(first, second), np.zeros((len(first), len(second)))
    ious[pairs.rows, pairs.columns] = pairs.iou
    return ious


def _shared_pixels(one: Crop, other: Crop) -> int:
    left, top = max(one.left, other.left), max(one.top, other.top)
    first, second = (crop.mask[top - crop.top :, left - crop.left :] for crop in (one, other))
    height, width = min(first.shape[0], second.shape[0]), min(first.shape[1], second.shape[1])
    return int(np.count_nonzero(first[:height, :width] & second[:height, :width]))


def shared_area(ious: Floats, first: Floats | float, second: Floats | float) -> Floats:
    """The area that shapes of the areas `first` and `second` have in common, from their IoU."""
    return ious * (first + second) / (1 + ious)


def intersections(first: Floats, second: Floats) -> Floats:
    """(N, M) shared areas of (N, 4) and (M, 4) boxes."""
    return shared_area(box_iou(first, second), areas(first)[:, None], areas(second))


def mostly_within(regions: Sequence[Region], others: Sequence[Region]) -> NDArray[np.bool_]:
    """(N,) whether more than half of each one's box lies in that of one of the `others`."""
    if not others:
        return np.zeros(len(regions), bool)
    own, around = box_array(regions), box_array(others)
    pairs = box_pairs(own, around)
    return (
        pairs.most(shared_area(pairs.iou, areas(own)[pairs.rows], areas(around)[pairs.columns]), len(own))
        > areas(own) / 2
    )
