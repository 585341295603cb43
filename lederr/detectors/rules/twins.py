"""Two labels on one object: repeated, nearly repeated, or of two classes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lederr.detectors.rules.habits import Habits
from lederr.detectors.rules.labels import Labels, Pair
from lederr.structures import Finding, Kind, Layer, Region
from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.overlap import box_pairs

DUPLICATE, TWO_CLASSES = "duplicate", "two_classes"
CERTAIN = 0.999

# IoU -> the chance of an error. Two objects often share most of a box, and seldom most of a mask.
_OF_ONE_CLASS = {
    False: ((0.7, 0.8, 0.9, 0.95, 1), (0.02, 0.3, 0.85, 0.95, 0.99)),
    True: ((0.6, 0.7, 0.85, 1), (0.2, 0.6, 0.9, 0.99)),
}
# Outlines that were drawn twice leave open which class is wrong, and both may be fair. A copied shape is a slip.
_OF_TWO_CLASSES = {
    False: ((0.8, 0.9, 0.97, 1), (0.02, 0.25, 0.4, 0.9)),
    True: ((0.6, 0.85, 0.97, 1), (0.02, 0.35, 0.45, 0.9)),
}
_USUAL_CROWDING = 0.01
_HABITUAL_STACKING = 0.15


class Twins(NamedTuple):
    """Two different labels, of which one may be too many. `stays` has the better claim, as far as the rules know."""

    stays: Region
    extra: Region
    iou: float
    chance: float

    def removal(self, names: Sequence[str]) -> Finding:
        other = names[self.stays.category]
        if self.stays.category == self.extra.category:
            pattern, reason = DUPLICATE, f"It nearly repeats another label of {other}, at IoU {self.iou:.2f}."
        else:
            pattern, reason = TWO_CLASSES, f"The same shape is also labelled {other}, at IoU {self.iou:.2f}."
        return Finding(Kind.SPURIOUS, self.extra, score=self.chance, reason=reason, pattern=pattern)


def exact_repeats(labels: Labels, names: Sequence[str]) -> Iterator[tuple[Region, Finding]]:
    """For each extra copy: the first, which stays, and the copy's removal. No habit excuses these."""
    for label, copies in zip(labels.regions, labels.copies, strict=True):
        for copy in copies:
            reason = f"It repeats another label of {names[label.category]} exactly."
            yield label, Finding(Kind.SPURIOUS, copy, score=CERTAIN, reason=reason, pattern=DUPLICATE)


def close_pairs(labels: Labels) -> list[Pair]:
    return [pair for pair in labels.pairs() if _plain_chance(labels, pair)]


def count_repeats(labels: Labels) -> tuple[int, int]:
    """The extra copies: the exact ones, and those so near that they are duplicates in nearly any dataset."""
    near = {
        pair.second
        for pair in labels.pairs()
        if labels.category[pair.first] == labels.category[pair.second] and _plain_chance(labels, pair) >= 0.85
    }
    return sum(map(len, labels.copies)), len(near)


def twins_of(labels: Labels, pairs: Sequence[Pair], prediction: Layer | None, habits: Habits) -> list[Twins]:
    """All pairs follow one order of the labels, so of any group of twins one stays."""
    supported, sizes = support(labels, prediction).round(3), areas(labels.boxes)

    def claim(index: int) -> tuple[float, ...]:
        label = labels.regions[index]
        # Of two boxes on one object the looser is more often the wrong one.
        return supported[index], bool(label.outline), habits.labels[label.category], -sizes[index], -index

    return [
        Twins(labels.regions[stays], labels.regions[extra], pair.iou, _chance(labels, pair, habits))
        for pair in pairs
        for extra, stays in [sorted((pair.first, pair.second), key=claim)]
    ]


def support(labels: Labels, prediction: Layer | None) -> Floats:
    """(N,) from 0 to 1: how well a prediction of its class bears each label out."""
    seen = prediction.regions if prediction else ()
    pairs = box_pairs(labels.boxes, box_array(seen)).of_one_class(labels.regions, seen)
    return pairs.most(pairs.iou**2 * [seen[column].score for column in pairs.columns.tolist()], len(labels.regions))


def _plain_chance(labels: Labels, pair: Pair) -> float:
    curves = _OF_ONE_CLASS if labels.category[pair.first] == labels.category[pair.second] else _OF_TWO_CLASSES
    return float(np.interp(pair.iou, *curves[pair.by_mask], left=0))


def _chance(labels: Labels, pair: Pair, habits: Habits) -> float:
    plain = _plain_chance(labels, pair)
    first, second = labels.regions[pair.first].category, labels.regions[pair.second].category
    if first != second:
        return plain / (1 + (habits.stacking(first, second) / _HABITUAL_STACKING) ** 3)
    # The more objects of a class hide each other in part, the more also hide each other nearly whole.
    return plain / (plain + (1 - plain) * max(habits.crowding(first) / _USUAL_CROWDING, 1))
