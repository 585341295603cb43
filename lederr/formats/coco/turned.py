"""A `bbox` of five numbers: a rectangle and its angle. It is audited as its upright extent."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lederr.formats.coco.document import CocoLabel
from lederr.formats.geometry import SLACK, box_around, checked_outline, four_numbers, rotated_extent
from lederr.formats.marks.box_forms import BoxCoding
from lederr.formats.options import FifthNumber
from lederr.formats.reading import Reading
from lederr.formats.text import parse_json, to_number
from lederr.structures import Box, ImageInfo
from lederr.structures.overlap import paired_iou
from lederr.support.errors import InputError

_ENOUGH = 8  # boxes; fewer angles may look like something else by chance
_PLACES = {"cxcywh": "centre, size", "xywh": "top left corner, size", "xyxy": "two corners"}


def has_five(bbox: Any) -> bool:
    return type(bbox) is list and len(bbox) == 5


def angle_unit(angles: Sequence[float]) -> FifthNumber:
    """Detectron2 writes degrees; MMRotate and Ultralytics write radians."""
    sizes = np.abs(angles)
    return "radians" if (sizes <= 2 * math.pi + 0.01).all() and (sizes % 1).any() else "degrees"


@dataclass(frozen=True)
class TurnedBoxes:
    coding: BoxCoding  # of the first four numbers
    fifth: FifthNumber

    def __str__(self) -> str:
        fifth = "a number that is not used" if self.fifth == "unused" else f"an angle in {self.fifth}"
        return f"{_PLACES[self.coding.order]} and {fifth}"

    def _degrees(self, bbox: list[Any]) -> float:
        if self.fifth == "unused":
            return 0.0
        return math.degrees(to_number(bbox[4])) if self.fifth == "radians" else to_number(bbox[4])

    def extent(self, bbox: list[Any], image: ImageInfo) -> Box:
        """The same whichever way the angle turns, on which tools disagree."""
        box = self.coding.box(four_numbers(bbox[:4]), image)
        return rotated_extent(box, self._degrees(bbox)) if box[0] < box[2] and box[1] < box[3] else box

    def filling(self, box: Box, former: list[Any], image: ImageInfo) -> tuple[list[Any], float]:
        """The numbers and the area of a rectangle with the extent `box`: at the `former` angle, where one fits."""
        wanted, angle = np.subtract(box[2:], box[:2]), math.radians(self._degrees(former))
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
        to_extent = np.array([[cos, sin], [sin, cos]])
        # Near 45° the extent says little about the sides, so they keep their ratio as far as it allows.
        sides = np.ptp(np.reshape(self.coding.box(four_numbers(former[:4]), image), (2, 2)), axis=0)
        sides = sides * wanted.sum() / max((to_extent @ sides).sum(), 1e-9)
        sides += np.linalg.lstsq(to_extent, wanted - to_extent @ sides, rcond=0.01)[0]
        fits = sides.min() >= 1 and np.abs(to_extent @ sides - wanted).max() <= SLACK
        half, centre = (sides if fits else wanted) / 2, np.add(box[:2], box[2:]) / 2
        numbers = self.coding.numbers(four_numbers([*centre - half, *centre + half]), image)
        return [*numbers, former[4] if fits or self.fifth == "unused" else 0.0], round(float(4 * half.prod()), 6)


def decide_turned(reading: Reading, sample: Sequence[tuple[CocoLabel, ImageInfo]]) -> TurnedBoxes | None:
    """None where five numbers are too rare to be the file's form: each is then a fault."""
    fifth, given = reading.options.fifth_number, reading.options.label_boxes
    specimens = []
    for label, image in sample:
        with suppress(ValueError):
            if has_five(label.bbox):
                specimens.append((label, image, [*map(to_number, label.bbox)][4]))
    if not fifth and 10 * len(specimens) <= len(sample):
        return None
    lasts = [last for *_, last in specimens]
    if not fifth and len(lasts) >= _ENOUGH:
        is_class = any(lasts) and all(last == label.category_id for label, _, last in specimens)
        if is_class or all(0 < last <= 1 for last in lasts):
            cause = f"the fifth number of each `bbox` may be an angle or a {'class id' if is_class else 'score'}"
            raise InputError(reading.path, f"{cause}; pass data.fifth_number=degrees, radians or unused")
    fifth = fifth or angle_unit(lasts)
    usual = ["xywh", "xyxy", "cxcywh"] if fifth == "unused" else ["cxcywh", "xywh"]
    orders = [given.removesuffix("_normalised")] if given else usual
    in_shares = given.endswith("_normalised") if given else _are_shares([label.bbox for label, *_ in specimens])
    forms = [TurnedBoxes(BoxCoding(order, in_shares), fifth) for order in orders]
    fits = [np.mean([_fit(form, *specimen[:2]) for specimen in specimens[:200]] or [0]) for form in forms]
    form = next(form for form, fit in zip(forms, fits, strict=True) if fit >= max(fits) - 0.1)
    reading.notice(f"A box of five numbers is read as {form}; data.label_boxes and data.fifth_number say otherwise.")
    return form


def _are_shares(bboxes: list[list[Any]]) -> bool:
    return 2 * sum(max(four_numbers(bbox[:4])) <= 1.5 for bbox in bboxes) > len(bboxes)


def _fit(form: TurnedBoxes, label: CocoLabel, image: ImageInfo) -> float:
    """How well the box lies on its mask; without one, whether it lies in its image."""
    try:
        left, top, right, bottom = box = form.extent(label.bbox, image)
        if outline := checked_outline(parse_json(bytes(label.segmentation), "segmentation"), image)[0]:
            return float(paired_iou(np.array([box]), np.array([box_around(outline)]))[0])
    except ValueError:
        return 0
    return left < right and top < bottom and min(left, top, image.width - right, image.height - bottom) >= -SLACK
