"""The ways to give a box in four numbers, and which of them a file uses where it does not say."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from lederr.formats.geometry import SLACK
from lederr.formats.reading import Reading
from lederr.structures import Box, ImageInfo

T = TypeVar("T")

_SAMPLE = 1000  # boxes
_MEANINGS = {"xywh": "left, top, width and height", "xyxy": "two corners", "cxcywh": "centre, width and height"}
_ENOUGH = 8  # boxes; fewer may look like corners by chance


@dataclass(frozen=True)
class BoxCoding:
    order: str  # a key of _MEANINGS
    in_shares: bool

    def box(self, numbers: Sequence[float], image: ImageInfo) -> Box:
        x, y, across, down = numbers
        if self.order == "cxcywh":
            x, y = x - across / 2, y - down / 2
        corners = (x, y, across, down) if self.order == "xyxy" else (x, y, x + across, y + down)
        left, top, right, bottom = (round(value, 8) for value in self.in_pixels(corners, image))
        return left, top, right, bottom

    def in_pixels(self, numbers: Sequence[float], image: ImageInfo) -> list[float]:
        """Shares are rounded to a hundredth of a pixel, which takes away the error of their few decimals."""
        if not self.in_shares:
            return list(numbers)
        return [round(share * (image.height if at % 2 else image.width), 2) for at, share in enumerate(numbers)]

    def numbers(self, box: Box, image: ImageInfo) -> list[float]:
        left, top, right, bottom = box
        start = ((left + right) / 2, (top + bottom) / 2) if self.order == "cxcywh" else (left, top)
        return self.as_stored([*box] if self.order == "xyxy" else [*start, right - left, bottom - top], image)

    def as_stored(self, pixels: Sequence[float], image: ImageInfo) -> list[float]:
        sides = (image.width, image.height) if self.in_shares else (1, 1)
        return [round(value / sides[at % 2], 6) for at, value in enumerate(pixels)]


class Specimen(NamedTuple):
    numbers: Box
    size: tuple[int, int] | None  # of its image
    area: float | None = None


def sampled(records: Iterator[T], specimens_of: Callable[[T], list[Specimen]]) -> tuple[list[Specimen], Iterator[T]]:
    """The boxes of the first records, and all the records again."""
    seen, specimens = [], []
    for record in records:
        seen.append(record)
        specimens += specimens_of(record)
        if len(specimens) >= _SAMPLE:
            break
    return specimens, chain(seen, records)


def decide_box_coding(reading: Reading, specimens: Sequence[Specimen], orders: Sequence[str] = ()) -> BoxCoding:
    """data.label_boxes, or else the one of `orders` by which the most boxes are sound. By default all are open."""
    if given := reading.options.label_boxes:
        return BoxCoding(given.removesuffix("_normalised"), given.endswith("_normalised"))
    numbers = np.array([one.numbers for one in specimens]).reshape(-1, 4)
    in_shares = bool(len(numbers) and np.mean(numbers.max(1) <= 1.5) > 0.5 and (numbers % 1).any())
    orders = orders or (("cxcywh", "xyxy", "xywh") if in_shares else ("xywh", "xyxy", "cxcywh"))
    if len(orders) == 1 or not specimens:
        return BoxCoding(orders[0], in_shares)
    shares = {order: _soundness(specimens, order, in_shares) for order in orders}
    fitting = [order for order in orders if shares[order] >= max(shares.values()) - 0.02]
    # Sizes that exceed their box's position in every one of many boxes are corners.
    order = "xyxy" if "xyxy" in fitting and len(specimens) >= _ENOUGH and not _are_large(specimens) else fitting[0]
    unit = " in shares of the image" if in_shares else ""
    if order != "xywh" or in_shares or "xyxy" in fitting or len(orders) == 2:
        others = " or ".join(other + "_normalised" * in_shares for other in orders if other != order)
        reading.notice(f"A box is read as {_MEANINGS[order]}{unit}; data.label_boxes={others} reads it otherwise.")
    return BoxCoding(order, in_shares)


def _are_large(specimens: Sequence[Specimen]) -> bool:
    """Whether, taken as sizes, the numbers give objects that fill much of their images and still fit them."""
    filled = [(one.numbers[2] * one.numbers[3]) / (one.size[0] * one.size[1]) for one in specimens if one.size]
    return bool(filled) and float(np.median(filled)) > 0.25 and _soundness(specimens, "xywh", False) > 0.98


def _soundness(specimens: Sequence[Specimen], order: str, in_shares: bool) -> float:
    """The share of the boxes that lie in their image and have their stated area."""
    coding, sound = BoxCoding(order, in_shares), 0.0
    for numbers, size, area in specimens:
        width, height = size or ((1000, 1000) if in_shares else (10**6, 10**6))
        left, top, right, bottom = coding.box(numbers, ImageInfo("", width, height))
        if left < right and top < bottom and min(left, top, width - right, height - bottom) >= -SLACK:
            sound += 1 + (bool(area) and abs((right - left) * (bottom - top) - (area or 0)) <= 0.02 * (area or 0) + 1)
    return sound / len(specimens)
