"""What the candidates of every task have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lederr.structures import Classes, Dataset, Finding, Kind, Region, Sample, Task
from lederr.structures.boxes import Floats
from lederr.structures.content import have_own_pixels, identity
from lederr.support.files import content_hash

Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

KINDS = tuple(Kind)
MISSING, WRONG_CLASS, SPURIOUS, MISPLACED = range(len(KINDS))


@dataclass(frozen=True)
class Scope:
    """What can be judged in a dataset, given what its reference predicts."""

    task: Task
    classes: Classes
    covered: frozenset[int]
    by_mask: bool  # False where either side has boxes only
    has_pixels: bool  # most of the images were found
    min_area: int
    has_own_pixels: bool = False  # and they differ, as placeholders do not

    @classmethod
    def of(cls, dataset: Dataset, min_area: int) -> "Scope":
        assert dataset.predictions is not None
        by_mask = dataset.task.has_outlines and dataset.predictions.has_outlines
        found = [entry.image.path is not None for entry in dataset.entries if entry.prediction is not None]
        has_pixels = 2 * sum(found) > len(found)
        own = has_pixels and dataset.task is not Task.SEMANTIC and have_own_pixels(dataset.entries)
        return cls(dataset.task, dataset.classes, dataset.predictions.covered, by_mask, has_pixels, min_area, own)

    def identity(self, sample: Sample) -> str:
        """By its pixels if it can be, so that a model and its export, a last digit apart, draw the same lots."""
        if self.has_own_pixels and sample.image.path:
            return content_hash(sample.image.path)
        return identity(sample, self.classes.names)

    def is_open(self) -> Flags:
        """(C + 1,) the stuff that a thing may be painted over: that which the reference knows. VOID is the last."""
        return self._is_open

    @cached_property
    def _is_open(self) -> Flags:
        return np.isin(np.arange(len(self.classes) + 1), list(self.covered - self.classes.things))

    def is_wanted(self, given: int | None, suggested: int | None) -> bool:
        return self.classes.only is None or given in self.classes.only or suggested in self.classes.only


class Candidates(ABC):
    """The N places in a batch of samples where an error could be. The given labels come first.

    They are arrays, as most never become a finding. Each has an exact shape, and a fix for each kind that it allows.
    """

    samples: Sequence[Sample]
    scope: Scope
    sample: Ints  # (N,) position in the batch
    boxes: Floats  # (N, 4)
    is_label: Flags  # (N,) a whole label, as against a shape that the prediction proposes
    given: Ints  # (N,) the labelled class there, or VOID
    suggested: Ints  # (N,) the reference's likeliest other class there, or VOID
    disagreement: Floats  # (N,) from 0 to 1: the plain rule's score
    kinds: Ints  # (N,) the plain rule's kind, as an index into KINDS
    allowed: Flags  # (N, 4) the kinds for which there is a fix

    def __len__(self) -> int:
        return len(self.sample)

    @abstractmethod
    def region(self, index: int) -> Region:
        """The candidate's shape, as a report would give it."""

    @abstractmethod
    def finding(self, index: int, score: float, kind: int) -> Finding:
        """The candidate with its fix and its reason."""

    @abstractmethod
    def same_error(self, indices: Ints, kinds: Ints) -> Ints:
        """(K, 2) the positions among `indices`, which run by sample, of two that speak of one error as these kinds."""

    def by_sample(self, indices: Ints) -> list[slice]:
        """Each sample's part of `indices`, which run by sample."""
        starts = self.sample[indices].searchsorted(np.arange(len(self.samples) + 1)).tolist()
        return list(map(slice, starts, starts[1:]))

    def priority(self, scores: Floats, kinds: Ints) -> Floats:
        """(N,) which of two candidates for one error is kept."""
        return scores

    def findings(
        self, scores: Floats, min_score: float, kinds: Ints | None = None, evidence: np.ndarray | None = None
    ) -> list[list[Finding]]:
        """For each sample, one finding for each error with a score of `min_score` or more.

        Each keeps its row of the (N, F) `evidence`. The kinds and the evidence are by default the plain rule's.
        """
        kinds = self.kinds if kinds is None else kinds
        rows = (self.disagreement if evidence is None else evidence).astype(np.float32, copy=False)
        order = np.lexsort((-self.priority(scores, kinds), self.sample))
        order = order[scores[order] >= min_score]
        clashes, kept = np.sort(self.same_error(order, kinds[order]), 1), [True] * len(order)
        for first, second in zip(*clashes[clashes[:, 0].argsort()].T.tolist(), strict=True):
            if kept[first]:
                kept[second] = False
        order = order[np.array(kept, bool)]
        chosen = zip(order.tolist(), scores[order].tolist(), kinds[order].tolist(), rows[order], strict=True)
        made = [self.finding(index, score, kind).replace(evidence=row.tobytes()) for index, score, kind, row in chosen]
        found = [made[part] for part in self.by_sample(order)]
        if self.scope.classes.only is None:
            return found
        return [[one for one in own if self.scope.is_wanted(one.given, one.suggested)] for own in found]
