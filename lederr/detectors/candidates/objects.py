"""Candidates among boxes and instance masks: every label, and every prediction that no label accounts for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lederr.detectors.candidates.base import (
    KINDS,
    MISPLACED,
    MISSING,
    SPURIOUS,
    WRONG_CLASS,
    Candidates,
    Ints,
    Scope,
)
from lederr.detectors.candidates.overlaps import Objects, Overlaps, at
from lederr.structures import VOID, Finding, Kind, Region, Sample
from lederr.structures.boxes import Floats
from lederr.structures.overlap import paired_iou

MATCH = 0.5  # the IoU at which two shapes are one object
_TWINS = 0.7  # the IoU at which a second shape adds nothing
ANOTHER = 0.4  # the IoU under which two shapes are not one object
HELD = 0.7  # the share of an object that lies in the label around it
_MOST_OF_A_PART = 0.8  # the IoU of a label with one of several objects in it


def unsupported(support: Floats | float) -> Floats:
    """A model misses far more objects than it invents, so its silence says less than its word."""
    return 0.4 * np.square(1 - support)


class ObjectCandidates(Candidates):
    def __init__(self, samples: Sequence[Sample], scope: Scope) -> None:
        self.samples, self.scope = samples, scope
        self.labels = self._objects([[one for one in sample.labels.regions if not one.crowd] for sample in samples])
        crowds = self._objects([[one for one in sample.labels.regions if one.crowd] for sample in samples])
        self.predictions = self._objects([sample.prediction.regions if sample.prediction else () for sample in samples])
        self.pairs = Overlaps.between(self.labels, self.predictions)
        self.matches = self.pairs.flipped()
        self.neighbours = Overlaps.between(self.labels, self.labels)
        self.rivals = Overlaps.between(self.predictions, self.predictions)
        self.in_crowds = Overlaps.between(self.predictions, crowds)

        self.judged = np.flatnonzero(np.isin(self.labels.category, list(scope.covered)))
        self._find_fixes()
        self.unmatched = self._unmatched_predictions()
        self._tabulate()

    def _objects(self, per_image: Sequence[Sequence[Region]]) -> Objects:
        return Objects(per_image, [sample.image.shape for sample in self.samples], self.scope.by_mask)

    def _find_fixes(self) -> None:
        """For each label, the pairs with the predictions that support it, rename it and move it."""
        pairs = self.pairs
        # For each pair: how well another label of the prediction's class accounts for that prediction.
        self.claimed = self.matches.most_of_others(pairs.iou * pairs.same)
        self.free = np.clip(1 - 2 * (self.claimed - pairs.iou), 0, 1) * np.where(self.claimed >= MATCH, 0.3, 1)
        self.supporting = pairs.best(pairs.same * pairs.score * pairs.iou**2)
        self.renaming = pairs.best(~pairs.same * (pairs.iou > 0.3) * pairs.score * pairs.iou**2 * self.free)
        self.moving = pairs.best(pairs.same * (pairs.iou > 0.05) * pairs.score**2 * pairs.iou**0.5 * self.free)
        self.support = pairs.most(pairs.same * pairs.score * np.clip(4 * pairs.iou - 1.2, 0, 1))

        # The objects that a label would hold, if it were around several.
        is_part = (pairs.holds > HELD) & (pairs.iou > 0.1) & (pairs.iou < _MOST_OF_A_PART)
        self.held = pairs.same * pairs.score * is_part * (self.claimed < ANOTHER)
        first = pairs.best(self.held)
        inside, is_apart = np.flatnonzero(self.held > 0), np.zeros(len(self.held), bool)
        own, surest = (self.predictions.boxes[pairs.j[one]] for one in (inside, first[pairs.i[inside]]))
        is_apart[inside] = paired_iou(own, surest) < ANOTHER
        self.parts = first, pairs.best(self.held * is_apart)

        twins, fit = self.neighbours, at(pairs.iou, self.supporting)
        is_lesser = (fit[twins.i] < fit[twins.j]) | ((fit[twins.i] == fit[twins.j]) & (twins.i > twins.j))
        self.repeats = twins.most(twins.iou * twins.same * is_lesser)

    def _unmatched_predictions(self) -> Ints:
        matches, rivals, crowds = self.matches, self.rivals, self.in_crowds
        own = self.predictions.score[rivals.i]
        self.outranked = (rivals.score > own) | ((rivals.score == own) & (rivals.j < rivals.i))
        # A crowd's box also spans objects of other classes, which its mask does not.
        in_crowd = crowds.most(crowds.inside * (crowds.same | self.scope.by_mask)) > MATCH
        is_twin = (matches.most(matches.iou * matches.same) >= _TWINS) | (
            rivals.most(rivals.iou * self.outranked) >= _TWINS
        )
        supports = np.zeros(len(self.predictions), bool)
        best = self.supporting[self.supporting >= 0]
        supports[self.pairs.j[best[self.pairs.iou[best] >= MATCH]]] = True
        return np.flatnonzero(~(in_crowd | is_twin | supports))

    def _tabulate(self) -> None:
        pairs, judged, unmatched = self.pairs, self.judged, self.unmatched
        count, doubt = len(judged), 1 - self.support
        plain = np.zeros((count + len(unmatched), len(KINDS)))
        renamed = at(pairs.score * self.free * (pairs.iou >= MATCH), self.renaming)
        moved = at(pairs.score * self.free * (pairs.iou < MATCH) * (pairs.iou > 0.15), self.moving)
        plain[:count, WRONG_CLASS] = (renamed * doubt)[judged]
        plain[:count, MISPLACED] = (0.9 * moved * (1 - self.support / 2))[judged]
        plain[:count, SPURIOUS] = np.maximum(unsupported(self.support), (self.repeats >= _TWINS) * self.repeats)[judged]
        is_labelled = self.matches.most(self.matches.iou) >= MATCH
        plain[count:, MISSING] = (self.predictions.score * np.where(is_labelled, 0.1, 1))[unmatched]

        self.is_label = np.arange(len(plain)) < count
        self.allowed = np.zeros(plain.shape, bool)
        self.allowed[:, MISSING], self.allowed[:, SPURIOUS] = ~self.is_label, self.is_label
        self.allowed[:count, WRONG_CLASS] = self.renaming[judged] >= 0
        self.allowed[:count, MISPLACED] = self.moving[judged] >= 0
        self.disagreement = plain.max(1).clip(0, 1)
        self.kinds = np.where(self.allowed, plain, -1).argmax(1)
        self.sample = np.concatenate([self.labels.sample[judged], self.predictions.sample[unmatched]])
        self.boxes = np.concatenate([self.labels.boxes[judged], self.predictions.boxes[unmatched]])
        self.given = np.concatenate([self.labels.category[judged], np.full(len(unmatched), VOID)])
        other = at(self.predictions.category[pairs.j], self.renaming, VOID)
        self.suggested = np.concatenate([other[judged], self.predictions.category[unmatched]])

    def joined(self, of_labels: dict[str, np.ndarray], of_predictions: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """(N,) columns from those for every label and every prediction. Where a side lacks one, it gets 0."""
        sides = (of_labels, self.judged), (of_predictions, self.unmatched)
        return {
            name: np.concatenate([side[name][rows] if name in side else np.zeros(len(rows)) for side, rows in sides])
            for name in of_labels | of_predictions
        }

    @cached_property
    def groups(self) -> dict[Objects, Ints]:
        """For the labels and for the predictions: one number for each image and class that either has."""
        sides = self.labels, self.predictions
        codes = np.concatenate([side.sample * len(self.scope.classes) + side.category for side in sides])
        return dict(zip(sides, np.split(np.unique(codes, return_inverse=True)[1], [len(self.labels)]), strict=True))

    def total_of_class(self, objects: Objects, others: Objects, values: Floats) -> Floats:
        """For each of `objects` the sum of `values`, one for each of `others`, over its image and class but itself."""
        own = self.groups[objects]
        totals = np.bincount(self.groups[others], values, own.max(initial=0) + 1)[own]
        return totals - values if others is objects else totals

    @cached_property
    def _subjects(self) -> list[Region]:
        """Each candidate's own label or prediction."""
        sides = (self.labels, self.judged), (self.predictions, self.unmatched)
        return [side.regions[row] for side, rows in sides for row in rows.tolist()]

    @cached_property
    def _fixes(self) -> dict[int, list[int]]:
        """By kind: for each label among the candidates, the prediction that renames or moves it."""
        by_kind = {WRONG_CLASS: self.renaming, MISPLACED: self.moving}
        return {kind: at(self.pairs.j, best[self.judged], -1).tolist() for kind, best in by_kind.items()}

    def region(self, index: int) -> Region:
        return self._subjects[index] if index < len(self.judged) else self._as_label(self._subjects[index])

    def _as_label(self, prediction: Region) -> Region:
        return Region(prediction.category, prediction.box, prediction.outline if self.scope.by_mask else None)

    def _object(self, index: int, kind: int) -> Region:
        """The prediction behind the fix; for a spurious label, that label."""
        return self.predictions.regions[self._fixes[kind][index]] if kind in self._fixes else self._subjects[index]

    def finding(self, index: int, score: float, kind: int) -> Finding:
        region, seen, names = self.region(index), self._object(index, kind), self.scope.classes.names
        given = names[region.category]
        sees = f"The reference sees {names[seen.category]} with confidence {seen.score:.2f}"
        if kind == MISSING:
            return Finding(Kind.MISSING, region, seen.category, score=score, reason=f"{sees}, and no label matches it.")
        if kind == WRONG_CLASS:
            reason = f"{sees}, where the label says {given}."
            return Finding(Kind.WRONG_CLASS, region, seen.category, score=score, reason=reason)
        label = self.judged[index]
        if kind == MISPLACED:
            reason = f"{sees}, but it overlaps the label at IoU {self.pairs.iou[self.moving[label]]:.2f} only."
            return Finding(Kind.MISPLACED, region, seen.category, self._as_label(seen), score=score, reason=reason)
        if self.repeats[label] >= MATCH:
            reason = f"It overlaps another label of {given} at IoU {self.repeats[label]:.2f}."
        elif self.support[label] >= 0.01:
            reason = f"The reference supports {given} here with only {self.support[label]:.2f}."
        else:
            reason = f"The reference sees no {given} here."
        return Finding(Kind.SPURIOUS, region, score=score, reason=reason)

    def priority(self, scores: Floats, kinds: Ints) -> Floats:
        """Mending a label beats adding a second one beside it."""
        return np.where(self.is_label, 2 * scores, scores)

    def same_error(self, indices: Ints, kinds: Ints) -> Ints:
        regions = list(map(self._object, indices.tolist(), kinds.tolist()))
        objects = self._objects([regions[part] for part in self.by_sample(indices)])
        pairs = Overlaps.between(objects, objects)
        return np.column_stack([pairs.i, pairs.j])[(pairs.i < pairs.j) & (pairs.iou >= MATCH)]
