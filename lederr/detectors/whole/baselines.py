"""The plain rule and confident learning (arXiv 1911.00068), for whole images."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lederr.detectors.candidates import Scope
from lederr.detectors.whole.claims import COLUMNS, Beliefs, Claim, tables
from lederr.estimates.confident import UNSURE, class_thresholds, confident_classes
from lederr.references.whole.pools import images_to_fit_on
from lederr.structures import Dataset, Finding, Kind, Sample
from lederr.structures.boxes import Floats
from lederr.structures.dataset import load_readable
from lederr.support.workers import Workers


@dataclass
class Margin:
    """Each label scores by how far the best other class is ahead of it."""

    scope: Scope
    min_score: float
    needs_images: bool = field(default=False, init=False)
    notices: list[str] = field(default_factory=list, init=False)
    columns: tuple[str, ...] = field(default=COLUMNS, init=False)

    def fit(self, dataset: Dataset, workers: Workers) -> None:
        """A rule has nothing to learn."""

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        labels, scores = tables(samples, len(self.scope.classes))
        (rows, given), rivals = np.nonzero(labels), np.where(labels > 0, -1, scores)
        values = self._ranked(rivals.max(1)[rows] - scores[rows, given], given, scores[rows])
        claims: list[list[Claim]] = [[] for _ in samples]
        for row, category, value in zip(rows.tolist(), given.tolist(), values.tolist(), strict=True):
            if value > 0:
                claims[row].append(Claim(Kind.WRONG_CLASS, category, int(rivals[row].argmax()), value))
        beliefs = zip(samples, map(Beliefs, scores, claims), strict=True)
        return [own.findings(sample, self.scope, self.min_score) for sample, own in beliefs]

    def _ranked(self, margins: Floats, given: NDArray[np.intp], scores: Floats) -> Floats:
        return margins


class ConfidentMargin(Margin):
    """The labels that are confidently of another class get the upper half."""

    def fit(self, dataset: Dataset, workers: Workers) -> None:
        count = len(dataset.classes)
        labels, scores = tables(list(load_readable(dataset.entries[: images_to_fit_on(count)])), count)
        rows, given = np.nonzero(labels)
        self._thresholds = class_thresholds(given, sparse.csr_array(scores[rows]))

    def _ranked(self, margins: Floats, given: NDArray[np.intp], scores: Floats) -> Floats:
        confident = confident_classes(sparse.csr_array(scores), self._thresholds)
        return np.where(margins > 0, (((confident != UNSURE) & (confident != given)) + margins) / 2, 0)
