"""Training data: errors injected into the audited images, and which candidates find them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lederr.detectors.candidates import KINDS, Candidates
from lederr.detectors.candidates.base import MISSING, Flags, Ints
from lederr.detectors.candidates.maps import MapCandidates
from lederr.detectors.evidence.table import Evidence
from lederr.detectors.regions.proposer import Proposer
from lederr.noise import NoiseSettings, Priors, inject
from lederr.structures import Entry, Finding, Sample, Task
from lederr.structures.boxes import Floats, box_array
from lederr.structures.dataset import load_readable
from lederr.structures.masks import crop_of
from lederr.structures.overlap import Pairs, box_pairs, crop_pairs


@dataclass(frozen=True)
class Lessons:
    table: Evidence
    copy: Ints  # (N,) 0 for the labels as given, from 1 for those with injected errors
    target: Floats  # (N,) from 0 to 1: how well the candidate finds an injected error
    kind: Ints  # (N,) that error's kind

    def rows(self, chosen: Flags) -> "Lessons":
        return Lessons(self.table.rows(chosen), self.copy[chosen], self.target[chosen], self.kind[chosen])

    @classmethod
    def join(cls, parts: Sequence["Lessons"]) -> "Lessons":
        arrays = zip(*((part.copy, part.target, part.kind) for part in parts), strict=True)
        return cls(Evidence.join([part.table for part in parts]), *map(np.concatenate, arrays))


@dataclass(frozen=True)
class Teacher:
    """Makes the lessons of a batch of entries."""

    proposer: Proposer
    noise: NoiseSettings
    priors: Priors
    copies: int

    def __call__(self, entries: Sequence[Entry]) -> Lessons:
        versions, seeds = [], []
        for sample in load_readable(entries):
            seeds += [self.proposer.seed_of(sample)] * (self.copies + 1)
            versions += [self._version(sample, seeds[-1], copy) for copy in range(self.copies + 1)]
        candidates, table = self.proposer([sample for sample, _ in versions], seeds)
        overlap, kind = match_errors(candidates, [errors for _, errors in versions])
        # A rough shape is a poor fix for a label map, but a fair one for an object.
        roughest = 0.1 if candidates.scope.task is Task.SEMANTIC else 0.4
        target = np.where(overlap >= 0.5, np.interp(overlap, (0.5, 0.95), (roughest, 1)), 0)
        return Lessons(table, candidates.sample % (self.copies + 1), target, kind)

    @cached_property
    def _styles(self) -> list[NoiseSettings]:
        """The style changes from copy to copy, so that the trees lean on the giveaways of none."""
        return [
            replace(self.noise, realistic=self.noise.realistic and copy % 2 == 1, spikiness=spikiness)
            for copy in range(self.copies + 1)
            for spikiness in [min(self.noise.spikiness * (1.5, 0.25, 1)[copy % 3], 1)]
        ]

    def _version(self, sample: Sample, seed: int, copy: int) -> tuple[Sample, list[Finding]]:
        if not copy:
            return sample, []
        task, classes = self.proposer.scope.task, self.proposer.scope.classes
        if task is Task.SEMANTIC and classes.only is None and copy % 3 == 0:
            classes = replace(classes, things=frozenset(range(len(classes))))  # stuff gets mislabelled too
        return inject(sample, task, classes, self._styles[copy], seed, copy, self.priors, by_name=False)


def match_errors(candidates: Candidates, errors: Sequence[Sequence[Finding]]) -> tuple[Floats, Ints]:
    """(N,) each candidate's best IoU with an error of its sample, and that error's kind."""
    overlap, kind = np.zeros(len(candidates)), np.zeros(len(candidates), np.intp)
    order, matches = np.argsort(candidates.sample, kind="stable"), []
    for sample, part, found in zip(candidates.samples, candidates.by_sample(order), errors, strict=True):
        if not found or not len(rows := order[part]):
            continue
        kinds = np.array([KINDS.index(error.kind) for error in found])
        if isinstance(candidates, MapCandidates):
            crops = [crop_of(error.region, sample.image.shape) for error in found]
            pairs = crop_pairs([candidates.crops[row] for row in rows], crops)
        else:
            pairs = box_pairs(candidates.boxes[rows], box_array([error.region for error in found]))
            # A label is the error itself or none; only a prediction can find a dropped one.
            is_label = candidates.is_label[rows[pairs.rows]]
            pairs = pairs.where(np.where(kinds[pairs.columns] == MISSING, ~is_label, is_label & (pairs.iou > 0.9999)))
        matches.append(Pairs(rows[pairs.rows], kinds[pairs.columns], pairs.iou))
    best = Pairs.join(matches).best_first()
    matched, firsts = np.unique(best.rows, return_index=True)
    overlap[matched], kind[matched] = best.iou[firsts], best.columns[firsts]
    return overlap, kind
