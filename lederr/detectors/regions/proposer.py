"""The candidates that `regions` judges, as a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.shifts import ShiftedCandidates
from lederr.detectors.evidence import tabulate
from lederr.detectors.evidence.table import Columns, Evidence
from lederr.detectors.regions.outliner import Plane, labelled_pixels, learn_outlines, outline_unlabelled
from lederr.detectors.regions.patterns import PatternedCandidates
from lederr.formats.images import readable_image
from lederr.structures import Entry, Mask, Sample, Task
from lederr.structures.dataset import load_readable
from lederr.structures.masks import Crop
from lederr.support.seeds import stable_hash
from lederr.support.workers import Workers


@dataclass(frozen=True)
class Proposer:
    scope: Scope
    folds: int
    seed: int
    outliners: Sequence[HistGradientBoostingClassifier] = ()  # for label maps, one for each fold
    more_evidence: Callable[[Candidates, Sequence[int]], Columns] | None = None  # is given the samples' seeds

    def seed_of(self, sample: Sample) -> int:
        """It decides the image's fold, as the remainder, and whatever is drawn for it."""
        return stable_hash(self.seed, self.scope.identity(sample))

    def with_outliners(self, entries: Sequence[Entry], workers: Workers, batch_size: int) -> "Proposer":
        """Learn for each fold, from the others, how the dataset's things are outlined."""
        images = list(chain.from_iterable(workers.map(self._pixels, entries, "Learning outlines", batch_size)))
        outliners = []
        for fold in range(self.folds):
            others = [pixels for seed, pixels in images if seed % self.folds != fold]
            if not others:
                return self
            features, inside = map(np.concatenate, zip(*others, strict=True))
            outliners.append(learn_outlines(features, inside, self.seed))
        return self if None in outliners else replace(self, outliners=outliners)

    def _pixels(self, entries: Sequence[Entry]) -> list[tuple[int, tuple[Plane, Mask]]]:
        seeded = ((self.seed_of(sample), sample) for sample in load_readable(entries))
        return [(seed, labelled_pixels(sample, self.scope, seed)) for seed, sample in seeded]

    def __call__(self, samples: Sequence[Sample], seeds: Sequence[int]) -> tuple[Candidates, Evidence]:
        folds = np.array([seed % self.folds for seed in seeds], np.intp)
        if self.scope.task is not Task.SEMANTIC:
            candidates: Candidates = PatternedCandidates(samples, self.scope)
        else:
            drawn: list[tuple[int, Crop]] = []
            read_image = cache(readable_image)  # the outliner and the evidence both look at the pixels
            for fold, outliner in enumerate(self.outliners):
                numbered = [(number, samples[number]) for number in np.flatnonzero(folds == fold).tolist()]
                drawn += outline_unlabelled(numbered, self.scope, outliner, read_image)
            candidates = ShiftedCandidates(samples, self.scope, drawn, thresholds=not self.outliners)
            candidates.read_image = read_image
        table = tabulate(candidates, folds)
        return candidates, table.with_columns(self.more_evidence(candidates, seeds)) if self.more_evidence else table
