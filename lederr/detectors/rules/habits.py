"""What is usual in a dataset, and so no fault. These are counts, which neither order nor batches can change."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from lederr.detectors.rules.flaws import flaws_of
from lederr.detectors.rules.labels import MEASURES, THICKNESS, Labels, measured
from lederr.structures import Entry
from lederr.structures.boxes import Floats
from lederr.support.errors import InputError

_BINS_AN_OCTAVE = 16
_ONE_PLACE = 0.6  # the IoU from which two labels share a place, and under which they are only neighbours
_TAIL = 0.05  # the share of a class, at each end, that is outside its usual range
_NATURAL = 0.05  # the share of a class from which a flaw is its nature
_LABELS_FOR_A_RANGE = 20
_LABELS_FOR_A_THICKNESS = 5


@dataclass
class Tally:
    labels: Counter[int] = field(default_factory=Counter)  # by class
    measures: Counter[tuple[int, int, int]] = field(default_factory=Counter)  # by class, measure and bin
    neighbours: Counter[int] = field(default_factory=Counter)  # pairs of one class that overlap in part
    stacked: Counter[frozenset[int]] = field(default_factory=Counter)  # pairs of two classes in one place

    flaws: Counter[tuple[int, str]] = field(default_factory=Counter)  # masks, by class and pattern

    @classmethod
    def of(cls, names: Sequence[str], with_masks: bool, entries: Sequence[Entry]) -> "Tally":
        tally, images = cls(), []
        for entry in entries:
            with suppress(InputError):  # the audit lists it as a fault
                images.append(Labels.of(entry, names))
        for labels in images:
            tally._count(labels, with_masks)
        classes = [label.category for labels in images for label in labels.regions]
        tally.labels.update(classes)
        if images:
            binned = (np.log2(measured(images).T) * _BINS_AN_OCTAVE).round().astype(int)
            for measure, bins in enumerate(binned.tolist()):
                tally.measures.update(zip(classes, [measure] * len(classes), bins, strict=True))
        return tally

    def _count(self, labels: Labels, with_masks: bool) -> None:
        for label in labels.regions if with_masks else ():
            self.flaws.update((label.category, flaw.pattern) for flaw in flaws_of(label, labels.shape))
        for pair in labels.pairs():
            first, second = labels.regions[pair.first].category, labels.regions[pair.second].category
            if first == second and pair.iou < _ONE_PLACE:
                self.neighbours[first] += 1
            elif first != second and pair.iou >= _ONE_PLACE:
                self.stacked[frozenset((first, second))] += 1


class Habits:
    """`low` and `high` are (C, 4): each class's usual range of each measure, unbounded where too little is known."""

    def __init__(self, tallies: Iterable[Tally], class_count: int) -> None:
        total = Tally()
        for tally in tallies:
            for name, counts in vars(tally).items():
                getattr(total, name).update(counts)
        self.labels, self._neighbours, self._stacked = total.labels, total.neighbours, total.stacked
        # For the classes in which a flaw is rare enough to be one: what is left of its chance.
        self.flaws: dict[int, dict[str, float]] = {}
        # Whether a partly hidden object is drawn in pieces is a habit of the labellers, whatever its class.
        in_pieces = sum(count for (_, pattern), count in total.flaws.items() if pattern == "stray_piece")
        for (category, pattern), count in total.flaws.items():
            if (share := count / self.labels[category]) < _NATURAL:
                share = max(share, in_pieces / self.labels.total()) if pattern == "stray_piece" else share
                self.flaws.setdefault(category, {})[pattern] = 1 / (1 + (3 * share / _NATURAL) ** 2)
        histograms: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
        all_thicknesses: Counter[int] = Counter()
        for (category, measure, number), count in total.measures.items():
            histograms[category, measure][number] = count
            if measure == THICKNESS:
                all_thicknesses[number] += count
        self.low: Floats = np.zeros((class_count, len(MEASURES)))
        self.high: Floats = np.full((class_count, len(MEASURES)), np.inf)
        if all_thicknesses:
            self.low[:, THICKNESS] = _usual_range(all_thicknesses)[0]
        for (category, measure), histogram in histograms.items():
            if self.labels[category] >= (_LABELS_FOR_A_THICKNESS if measure == THICKNESS else _LABELS_FOR_A_RANGE):
                self.low[category, measure], self.high[category, measure] = _usual_range(histogram)

    def crowding(self, category: int) -> float:
        """Pairs that overlap in part, for each label of the class. A few in a small class say little."""
        return self._neighbours[category] / (self.labels[category] + 100)

    def stacking(self, first: int, second: int) -> float:
        """The share of the rarer class that lies on the other, apart from the pair in question."""
        others = max(self._stacked[frozenset((first, second))] - 1, 0)
        return others / (min(self.labels[first], self.labels[second]) + 10)


def _usual_range(histogram: Counter[int]) -> tuple[float, float]:
    """The most extreme label at each end is always outside, or it would vouch for itself."""
    bins = sorted(histogram)
    reached, total = np.cumsum([histogram[number] for number in bins]), histogram.total()
    outside = min(max(int(_TAIL * total), 1), total - 1)
    low, high = (bins[np.searchsorted(reached, rank, "right")] for rank in (outside, total - 1 - outside))
    return 2 ** (low / _BINS_AN_OCTAVE), 2 ** (high / _BINS_AN_OCTAVE)
