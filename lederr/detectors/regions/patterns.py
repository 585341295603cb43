"""Candidates among objects as `regions` reports them: with a finer name, and a fix that may come from the pixels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lederr.detectors.candidates.base import MISPLACED, MISSING, SPURIOUS, WRONG_CLASS, Flags, Ints, Scope
from lederr.detectors.candidates.objects import ANOTHER, HELD, MATCH, ObjectCandidates
from lederr.detectors.candidates.overlaps import at
from lederr.structures import Finding, Kind, Region, Sample
from lederr.structures.boxes import Floats, area_of
from lederr.structures.overlap import iou, region_iou, region_union

_FAINTEST_PART = 0.4  # of the surest part's confidence
_BETTER_TOGETHER = 0.1  # the IoU that the parts of a merged label gain over its first alone
_NO_MOVE = 0.9  # the IoU from which a prediction is no fix for a label
_LIKELY_PART = 0.1
_FAINTEST_OUTLINE = 0.2
_RESIZED = 1.3  # the ratio of areas from which a misplaced label is loose or tight
_MOSTLY_UNLABELLED = 0.6
_SURE, _VIEWER_SHARE = 0.5, 0.7
_BOLDER = 1.15  # both learned from the labels, so their mean stays too near a wrong one


class PatternedCandidates(ObjectCandidates):
    def __init__(self, samples: Sequence[Sample], scope: Scope) -> None:
        super().__init__(samples, scope)
        self.redrawn: dict[int, tuple[Region, str]] = {}  # candidate -> its better shape, and who sees that
        self.split: dict[int, list[int]] = {}  # candidate -> all the labels of its object
        self.unlabelled: list[str | None] = [None] * len(samples)
        fit = at(self.pairs.iou, self.moving)[self.judged]
        self.allowed[: len(fit), MISPLACED] &= fit < _NO_MOVE

    def _unmatched_predictions(self) -> Ints:
        """A crowd of a class that nothing predicts, such as KITTI's DontCare, holds for every class."""
        unmatched, crowds = super()._unmatched_predictions(), self.in_crowds
        is_for_all = ~np.isin(crowds.second.category[crowds.j], list(self.scope.covered))
        return unmatched[crowds.most(crowds.inside * is_for_all)[unmatched] <= MATCH]

    def redraw(self, index: int, shape: Region, viewer: str) -> None:
        """The reference's shape stays where the viewer has none, or it is sure of quite another.

        Boxes are mixed. Of two outlines the one less like the label wins, as a fix is for a label that is wrong.
        """
        if self.allowed[index, MISPLACED]:
            other = super()._object(index, MISPLACED)
            is_sure = self.kinds[index] == MISPLACED and self.disagreement[index] > _SURE
            if shape == self.region(index) or (is_sure and self._iou(index, shape, other) < MATCH):
                return
            if self.scope.by_mask and other.score > _FAINTEST_OUTLINE:
                own, its = (self._iou(index, self.region(index), one) for one in (shape, other))
                if own > its:
                    return
            label, (height, width) = self.boxes[index], self.samples[self.sample[index]].image.shape
            mean = np.average([shape.box, other.box], 0, (_VIEWER_SHARE, 1 - _VIEWER_SHARE))
            box = (label + _BOLDER * (mean - label)).clip(0, (width, height) * 2).round(2)
            if not shape.outline and (box[2:] > box[:2]).all():
                shape = shape.replace(box=tuple(box.tolist()))
        self.redrawn[index] = shape, viewer

    def findings(
        self, scores: Floats, min_score: float, kinds: Ints | None = None, evidence: np.ndarray | None = None
    ) -> list[list[Finding]]:
        scores, kinds = scores.copy(), (self.kinds if kinds is None else kinds).copy()
        is_part = self._join_merged(scores, kinds)
        self._join_split(scores, kinds)
        self._remove_rivals(scores, kinds)
        self.unlabelled = self._unlabelled(scores * ~is_part)
        return super().findings(scores, min_score, kinds, evidence)

    def _join_merged(self, scores: Floats, kinds: Ints) -> Flags:
        """A merged label speaks for the objects in it, which are flagged. Added as missing, they would lie under it."""
        is_renamed = (kinds[: len(self.judged)] == WRONG_CLASS) & (
            at(self.pairs.iou, self.renaming)[self.judged] >= MATCH
        )
        is_part = np.zeros(len(self), bool)
        for index, parts in self._parts.items():
            if not is_renamed[index]:
                rows = self._as_missing(parts)
                second = sorted([0, 0, *scores[rows]])[-2]
                kinds[index], scores[index], is_part[rows] = MISPLACED, max(scores[index], second), True
        return is_part

    def _join_split(self, scores: Floats, kinds: Ints) -> None:
        """Of labels that are parts of one object, one grows and the others go. No threshold may part them."""
        moving, pairs = self.moving[self.judged], self.pairs
        is_part = (at(pairs.inside, moving) > HELD) & (at(pairs.iou, moving) < 1 - ANOTHER)
        is_part &= (at(self.claimed, moving) < 1 - ANOTHER) & (at(pairs.score, moving) > _SURE)
        is_part &= ((self.supporting == self.moving) | (self.support < _SURE))[self.judged]  # else it has its own
        is_part &= (scores[: len(moving)] >= _LIKELY_PART) & np.isin(kinds[: len(moving)], (MISPLACED, SPURIOUS))
        groups: dict[int, list[int]] = {}
        for index in sorted(np.flatnonzero(is_part).tolist(), key=lambda index: (-scores[index], index)):
            group = groups.setdefault(pairs.j[moving[index]], [])
            if not group or self._iou(index, self.region(index), self.region(group[0])) < ANOTHER:
                group.append(index)
        for group in (group for group in groups.values() if len(group) > 1):
            self.split |= dict.fromkeys(group, group)
            self.redrawn.pop(group[0], None)
            scores[group], kinds[group] = scores[group].mean(), SPURIOUS
            kinds[group[0]] = MISPLACED

    def _remove_rivals(self, scores: Floats, kinds: Ints) -> None:
        """Only one label can move onto a prediction. Another that misses it would go unreported, so it is spurious."""
        moved = np.flatnonzero(self.is_label & (kinds == MISPLACED) & self.allowed[:, MISPLACED])
        moved = moved[[one not in self.redrawn and one not in self.split for one in moved.tolist()]]
        moved = moved[np.argsort(-scores[moved], kind="stable")]
        pairs = self.moving[self.judged[moved]]
        is_rival = self.pairs.iou[pairs] < MATCH
        is_rival[np.unique(self.pairs.j[pairs], return_index=True)[1]] = False
        kinds[[one for one in moved[is_rival].tolist() if not self.is_merged(one)]] = SPURIOUS

    def finding(self, index: int, score: float, kind: int) -> Finding:
        if kind == MISSING:
            found, pattern = super().finding(index, score, kind), self.unlabelled[self.sample[index]]
            return found.replace(pattern=pattern) if pattern else found
        region = self.region(index)
        name = self.scope.classes.names[region.category]
        if kind == SPURIOUS and index in self.split:
            reason = f"The reference sees one {name} where this label and another lie side by side."
            return Finding(Kind.SPURIOUS, region, score=score, reason=reason, pattern="split")
        if kind != MISPLACED:
            found = super().finding(index, score, kind)
            is_twin = kind == SPURIOUS and self.repeats[self.judged[index]] >= MATCH
            return found.replace(pattern="duplicate") if is_twin else found
        if index not in self.split and (parts := self._parts.get(index)):
            first, *others = (self._as_label(self.predictions.regions[part]) for part in parts)
            reason = f"The reference sees {len(parts)} objects in this one label of {name}."
            found = Finding(Kind.MISPLACED, region, region.category, first, score=score, reason=reason)
            return found.replace(pattern="merged", added=tuple(others))
        if index in self.redrawn:
            shape, viewer = self.redrawn[index]
            reason = f"{viewer} draws this {name} otherwise."
            found = Finding(Kind.MISPLACED, region, region.category, shape, score=score, reason=reason)
        else:
            found = super().finding(index, score, kind)
        if index in self.split and region.outline and not self.scope.by_mask:
            labels = [self.region(one) for one in self.split[index]]
            found = found.replace(replacement=region_union(labels, self.samples[self.sample[index]].image.shape))
        before, after = area_of(region.box), area_of((found.replacement or region).box)
        pattern = "loose" if before > _RESIZED * after else "tight" if after > _RESIZED * before else None
        return found.replace(pattern="split" if index in self.split else pattern)

    def priority(self, scores: Floats, kinds: Ints) -> Floats:
        """A split's findings mend the object only together, so none may give way."""
        return np.where(np.isin(np.arange(len(self)), list(self.split)), 2 + scores, super().priority(scores, kinds))

    def same_error(self, indices: Ints, kinds: Ints) -> Ints:
        positions = np.full(len(self), -1)
        positions[indices] = np.arange(len(indices))
        with_parts = [
            (positions[index], position)
            for index, parts in self._parts.items()
            if positions[index] >= 0 and kinds[positions[index]] == MISPLACED
            for position in positions[self._as_missing(parts)].tolist()
            if position >= 0
        ]
        clashes = np.vstack([super().same_error(indices, kinds), np.array(with_parts, np.intp).reshape(-1, 2)])
        return clashes[~np.isin(indices, list(self.split))[clashes].all(1)]

    def _object(self, index: int, kind: int) -> Region:
        return self.redrawn[index][0] if kind == MISPLACED and index in self.redrawn else super()._object(index, kind)

    def is_merged(self, index: int) -> bool:
        return index in self._parts

    @cached_property
    def _parts(self) -> dict[int, list[int]]:
        """Each label that seems to merge objects, with their predictions."""
        suspects = np.flatnonzero(self.parts[1][self.judged] >= 0).tolist()
        return {index: parts for index in suspects if (parts := self._parts_of(index))}

    def _parts_of(self, index: int) -> list[int]:
        label = self.judged[index]
        own = slice(*self.pairs.i.searchsorted([label, label + 1]))
        held = self.held[own]
        order = (-held).argsort(kind="stable")
        inside = self.pairs.j[own][order[held[order] >= _FAINTEST_PART * held[order[0]]]]
        if len(inside) < 2 or self.support[label] > self.predictions.score[inside[1]]:
            return []
        shapes, apart = self.predictions.encoded_at(inside), list[int]()
        for row, overlaps in enumerate(iou(shapes, shapes).tolist()):
            if all(overlaps[other] < ANOTHER for other in apart):
                apart.append(row)
        parts = [self.predictions.regions[one] for one in inside[apart].tolist()]
        if len(parts) < 2 or self.support[label] > parts[1].score:
            return []
        shape = self.samples[self.sample[index]].image.shape
        whole = region_union([self._as_label(part) for part in parts], shape)
        together, alone = region_iou([self.region(index)], [whole, parts[0]], shape, self.scope.by_mask)[0]
        return inside[apart].tolist() if together > max(alone + _BETTER_TOGETHER, MATCH) else []

    def _as_missing(self, predictions: list[int]) -> Ints:
        """The candidates of those that have one."""
        rows = self._missing_rows[predictions]
        return rows[rows >= 0]

    @cached_property
    def _missing_rows(self) -> Ints:
        rows = np.full(len(self.predictions), -1)
        rows[self.unmatched] = np.arange(len(self.judged), len(self))
        return rows

    def _iou(self, index: int, one: Region, other: Region) -> float:
        return region_iou([one], [other], self.samples[self.sample[index]].image.shape, self.scope.by_mask).item()

    def _unlabelled(self, scores: Floats) -> list[str | None]:
        """For each sample, the pattern of its missing objects."""
        count, labels = len(self.samples), np.array([len(one.labels.regions) for one in self.samples])
        sure = np.bincount(self.sample, ~self.is_label & (scores >= _SURE), count)
        is_partial = (sure > 2) & (sure > _MOSTLY_UNLABELLED * (sure + labels))
        names = zip(labels.tolist(), is_partial.tolist(), strict=True)
        return [
            "unlabelled_part" if partial and some else None if some else "unlabelled_image" for some, partial in names
        ]
