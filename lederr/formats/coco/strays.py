"""Masks that lie elsewhere than their own box, as when their run lengths were counted along rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from lederr.formats.faults import FaultCause, LabelError
from lederr.formats.geometry import box_around, four_numbers
from lederr.formats.marks.box_forms import BoxCoding
from lederr.structures import ImageInfo, Polygons, Rle
from lederr.structures.boxes import to_xywh
from lederr.structures.masks import as_text
from lederr.structures.overlap import box_iou

_CODINGS = [BoxCoding(order, in_shares=False) for order in ("xywh", "xyxy", "cxcywh")]
_ELSEWHERE = 0.25  # IoU


def _encoded(pixels: np.ndarray) -> Rle:
    return as_text(coco_mask.encode(np.asfortranarray(pixels)))


def _transposed_frame(rle: Rle) -> Rle:
    return {"size": rle["size"][::-1], "counts": rle["counts"]}


def from_rows(rle: Rle) -> Rle:
    return _encoded(coco_mask.decode(_transposed_frame(rle)).T)


def along_rows(rle: Rle) -> Rle:
    return _transposed_frame(_encoded(coco_mask.decode(rle).T))


def _fits(outline: Polygons | Rle, bbox: Any, image: ImageInfo) -> tuple[float, float]:
    """How well a mask fills its box, in any of a box's usual forms: as it is, and counted along rows."""
    try:
        numbers = four_numbers(bbox)
    except ValueError:
        return 1, 0
    if max(numbers) <= 2:  # shares of the image, or a placeholder
        return 1, 0
    top, left, bottom, right = box_around(_transposed_frame(outline)) if isinstance(outline, dict) else (0, 0, 0, 0)
    extents = np.array([box_around(outline), (left, top, right, bottom)])
    as_it_is, by_rows = box_iou(np.array([coding.box(numbers, image) for coding in _CODINGS]), extents).max(0)
    return as_it_is, by_rows


def _is_surely_by_rows(as_it_is: float, by_rows: float) -> bool:
    return by_rows > 0.8 and as_it_is < 0.5


@dataclass(frozen=True)
class Strays:
    """A file in which each mask must be held against its box."""

    mostly_by_rows: bool

    @classmethod
    def among(cls, sample: Sequence[tuple[Polygons | Rle, Any, ImageInfo]]) -> "Strays | None":
        """From outlines with their `bbox`. A few that miss it are wrong labels, and no fault of the file."""
        fits = [_fits(*one) for one in sample]
        by_rows, elsewhere = sum(_is_surely_by_rows(*fit) for fit in fits), sum(fit[0] < _ELSEWHERE for fit in fits)
        if 16 * by_rows <= len(fits) and 2 * elsewhere <= max(len(fits), 6):
            return None
        return cls(by_rows > sum(_is_surely_by_rows(*fit[::-1]) for fit in fits))

    def _is_by_rows(self, as_it_is: float, by_rows: float) -> bool:
        return by_rows >= max(as_it_is, _ELSEWHERE) if self.mostly_by_rows else _is_surely_by_rows(as_it_is, by_rows)

    def is_by_rows(self, outline: Polygons | Rle, bbox: Any, image: ImageInfo) -> bool:
        return self._is_by_rows(*_fits(outline, bbox, image))

    def put_right(
        self, outline: Polygons | Rle, bbox: Any, image: ImageInfo
    ) -> tuple[Polygons | Rle | None, LabelError | None]:
        """What is usable of a mask, and what was wrong with it."""
        as_it_is, by_rows = _fits(outline, bbox, image)
        if isinstance(outline, dict) and self._is_by_rows(as_it_is, by_rows):
            detail = "its mask fits its box only if the run lengths go along rows, not down columns"
            return from_rows(outline), LabelError(FaultCause.ROW_MAJOR_MASK, detail)
        if as_it_is < _ELSEWHERE:
            detail = f"its mask lies at {to_xywh(box_around(outline))}, and its box at {bbox}"
            return None, LabelError(FaultCause.STRAY_MASK, detail)
        return outline, None
