"""A baseline: confident learning (arXiv 1911.00068), with each object or region as one example."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from lederr.detectors.base import batch_size
from lederr.detectors.candidates import Candidates, Scope, propose
from lederr.detectors.candidates.base import Ints
from lederr.detectors.candidates.maps import MapCandidates
from lederr.detectors.candidates.objects import MATCH, ObjectCandidates
from lederr.detectors.difference import Difference
from lederr.estimates.confident import UNSURE, class_thresholds, confident_classes, highest, of_given
from lederr.structures import Dataset, Entry, Finding, Sample
from lederr.structures.dataset import load_readable
from lederr.support.workers import Workers

_TRAINING_IMAGES = 1000


class Confident(Difference):
    def fit(self, dataset: Dataset, workers: Workers) -> None:
        entries = list(dataset.entries[:_TRAINING_IMAGES])
        batches = workers.map(partial(_examples_of, self.scope), entries, "Learning", batch_size(dataset))
        given, probabilities = zip(*batches, strict=True)
        self.thresholds = class_thresholds(np.concatenate(given), sparse.vstack(probabilities))

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        """Ranked by normalised margin. Examples that are confidently of another class get the upper half."""
        candidates = propose(samples, self.scope)
        given, probabilities = _examples(candidates)
        confident = confident_classes(probabilities, self.thresholds)
        cells, of_others = probabilities.tocoo(), np.zeros(len(given))
        np.maximum.at(of_others, cells.row, cells.data * (cells.col != given[cells.row]))
        margin = of_others - of_given(given, probabilities)
        flagged = (confident != UNSURE) & (confident != given)
        return candidates.findings((flagged + margin.clip(0, 1)) / 2, self.min_score)


def _examples_of(scope: Scope, entries: Sequence[Entry]) -> tuple[Ints, sparse.csr_array]:
    candidates = propose(list(load_readable(entries)), scope)
    given, probabilities = _examples(candidates)
    usual = np.flatnonzero(candidates.is_label | ~np.isin(given, list(scope.classes.things)))
    return given[usual], probabilities[usual]


def _examples(candidates: Candidates) -> tuple[Ints, sparse.csr_array]:
    """(N,) given classes and their probabilities. Objects get one more class, the last: no object."""
    if isinstance(candidates, MapCandidates):
        return candidates.given, sparse.csr_array(candidates.mean)
    assert isinstance(candidates, ObjectCandidates)
    pairs, predictions, count = candidates.pairs, candidates.predictions, len(candidates.scope.classes)
    seen = (pairs.iou >= MATCH) & np.isin(pairs.i, candidates.judged)
    proposed, every = np.flatnonzero(~candidates.is_label), np.arange(len(candidates))
    rows = np.append(candidates.judged.searchsorted(pairs.i[seen]), proposed)
    classes = np.append(predictions.category[pairs.j[seen]], candidates.suggested[proposed])
    values, surest = np.append(pairs.score[seen], candidates.disagreement[proposed]), np.zeros(len(every))
    np.maximum.at(surest, rows, values)
    cells = np.append(rows, every), np.append(classes, np.full(len(every), count))
    probabilities = highest(*cells, np.append(values, 1 - surest.clip(0, 1)), (len(every), count + 1))
    probabilities.data /= probabilities.sum(1).repeat(np.diff(probabilities.indptr))
    return np.where(candidates.is_label, candidates.given, count), probabilities
