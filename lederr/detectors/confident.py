"""A baseline: confident learning (arXiv 1911.00068), with each object or region as one example."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lederr.detectors.base import batch_size
from lederr.detectors.candidates import Candidates, Scope, propose
from lederr.detectors.candidates.base import Ints
from lederr.detectors.candidates.maps import MapCandidates
from lederr.detectors.candidates.objects import MATCH, ObjectCandidates
from lederr.detectors.difference import Difference
from lederr.estimates.confident import UNSURE, class_thresholds, confident_classes
from lederr.structures import Dataset, Entry, Finding, Sample
from lederr.structures.boxes import Floats
from lederr.structures.dataset import load_readable
from lederr.support.workers import Workers

_TRAINING_IMAGES = 1000


class Confident(Difference):
    def fit(self, dataset: Dataset, workers: Workers) -> None:
        entries = list(dataset.entries[:_TRAINING_IMAGES])
        batches = workers.map(partial(_examples_of, self.scope), entries, "Learning", batch_size(dataset))
        self.thresholds = class_thresholds(*map(np.concatenate, zip(*batches, strict=True)))

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        """Ranked by normalised margin. Examples that are confidently of another class get the upper half."""
        candidates = propose(samples, self.scope)
        given, probabilities = _examples(candidates)
        confident = confident_classes(probabilities, self.thresholds)
        own = np.arange(probabilities.shape[1]) == given[:, None]
        margin = (probabilities * ~own).max(1) - probabilities[own]
        flagged = (confident != UNSURE) & (confident != given)
        return candidates.findings((flagged + margin.clip(0, 1)) / 2, self.min_score)


def _examples_of(scope: Scope, entries: Sequence[Entry]) -> tuple[Ints, Floats]:
    candidates = propose(list(load_readable(entries)), scope)
    given, probabilities = _examples(candidates)
    usual = candidates.is_label | ~np.isin(given, list(scope.classes.things))
    return given[usual], probabilities[usual]


def _examples(candidates: Candidates) -> tuple[Ints, Floats]:
    """(N,) given classes and their probabilities. Objects get one more class, the last: no object."""
    if isinstance(candidates, MapCandidates):
        return candidates.given, candidates.mean
    assert isinstance(candidates, ObjectCandidates)
    pairs, predictions, count = candidates.pairs, candidates.predictions, len(candidates.scope.classes)
    at_labels = np.zeros((len(candidates.labels), count + 1))
    np.maximum.at(at_labels, (pairs.i, predictions.category[pairs.j]), pairs.score * (pairs.iou >= MATCH))
    probabilities = np.zeros((len(candidates), count + 1))
    probabilities[candidates.is_label] = at_labels[candidates.judged]
    proposed = np.flatnonzero(~candidates.is_label)
    probabilities[proposed, candidates.suggested[proposed]] = candidates.disagreement[proposed]
    probabilities[:, count] = 1 - probabilities.max(1).clip(0, 1)
    return np.where(candidates.is_label, candidates.given, count), probabilities / probabilities.sum(1, keepdims=True)
