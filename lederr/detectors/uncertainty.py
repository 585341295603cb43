"""A baseline: segment uncertainty with a meta-classifier (arXiv 2207.06104), implemented from its description.

A classifier learns from the prediction alone which predicted segments are right. A segment that looks right and
that no label of its class meets is a suspect. It cannot find spurious labels. Its use on objects is our extension.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lederr.detectors.base import batch_size
from lederr.detectors.candidates import Scope
from lederr.detectors.candidates.base import WRONG_CLASS, Flags
from lederr.detectors.candidates.maps import MapCandidates, probabilities_at, some_pixels
from lederr.detectors.candidates.objects import MATCH, ObjectCandidates
from lederr.detectors.candidates.overlaps import at
from lederr.detectors.difference import Difference
from lederr.structures import VOID, Dataset, Entry, Finding, Sample, Task
from lederr.structures.boxes import Floats
from lederr.structures.dataset import load_readable
from lederr.structures.maps import map_regions
from lederr.structures.masks import Crop
from lederr.support.workers import Workers

_TRAINING_IMAGES = 500
_MET = 0.1  # the share of a segment that must be labelled as its class; boundaries alone give a little


class Uncertainty(Difference):
    classifier: Any = None

    def fit(self, dataset: Dataset, workers: Workers) -> None:
        entries = list(dataset.entries[:_TRAINING_IMAGES])
        batches = workers.map(partial(_examples, self.scope), entries, "Learning", batch_size(dataset))
        features, is_right = map(np.concatenate, zip(*batches, strict=True))
        if len(set(is_right)) == 2:
            self.classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)).fit(features, is_right)
        else:
            self.notices.append("The predictions are all right or all wrong, so their own confidence ranks them.")

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        if self.scope.task is Task.SEMANTIC:
            segments, features, is_right = _segments(samples, self.scope)
            regions = MapCandidates(samples, self.scope, [segments[row] for row in np.flatnonzero(~is_right)])
            trust = self._trust(features[~is_right])
            return regions.findings(np.append(np.full(len(regions) - len(trust), -1), trust), self.min_score)
        objects = ObjectCandidates(samples, self.scope)
        features, is_right = _objects(objects)
        trust = self._trust(features) * ~is_right
        renamed = at(trust[objects.pairs.j], objects.renaming)[objects.judged]
        renamed *= objects.kinds[objects.is_label] == WRONG_CLASS
        return objects.findings(np.append(renamed, trust[objects.unmatched]), self.min_score)

    def _trust(self, features: Floats) -> Floats:
        if self.classifier is None or not len(features):
            return features[:, 0]
        return self.classifier.predict_proba(features)[:, 1]


def _examples(scope: Scope, entries: Sequence[Entry]) -> tuple[Floats, Flags]:
    samples = list(load_readable(entries))
    return _segments(samples, scope)[1:] if scope.task is Task.SEMANTIC else _objects(ObjectCandidates(samples, scope))


def _objects(candidates: ObjectCandidates) -> tuple[Floats, Flags]:
    """Each prediction's (N, F) features, confidence first, and whether a label confirms it."""
    predictions, rivals, matches = candidates.predictions, candidates.rivals, candidates.matches
    features = [
        predictions.score,
        -np.log(1.001 - predictions.score.clip(0, 1)),
        np.log(predictions.area),
        rivals.most(~rivals.same * rivals.score * rivals.iou),
        rivals.total(rivals.same * rivals.score * rivals.iou),
    ]
    return np.column_stack(features), matches.most(matches.same * matches.iou) >= MATCH


def _segments(samples: Sequence[Sample], scope: Scope) -> tuple[list[tuple[int, Crop]], Floats, Flags]:
    """Each predicted segment with its sample's position, its features, and whether a label confirms it."""
    segments, features, is_right, count = [], [], [], len(scope.classes)
    for index, sample in enumerate(samples):
        labels, prediction = sample.labels.class_map, sample.prediction
        assert labels is not None and prediction is not None and prediction.class_map is not None
        for category, crop in map_regions(prediction.class_map, scope.classes.only or range(count), scope.min_area):
            ys, xs = some_pixels(crop)
            if (labels[ys, xs] == VOID).mean() > 0.5:
                continue
            ranked = np.sort(probabilities_at(prediction, ys, xs, count), axis=0)
            entropy = -(ranked * np.log(ranked + 1e-6)).sum(0)
            interior = cv2.erode(crop.mask.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=0)
            inside = interior[ys - crop.top, xs - crop.left]
            uncertainty = ranked[-1].mean(), ranked[:-1].max(0, initial=0).mean(), entropy.mean(), entropy.std()
            shape = (entropy * inside).mean(), inside.mean(), np.log(crop.area)
            segments.append((index, crop))
            features.append([*uncertainty, *shape, *(np.arange(count) == category)])
            is_right.append((labels[ys, xs] == category).mean() >= _MET)
    return segments, np.array(features, float).reshape(-1, 7 + count), np.array(is_right, bool)
