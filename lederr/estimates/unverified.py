"""Confident learning's guess at the wrong classes, for the time before anything is reviewed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lederr.estimates.confident import Indices, calibrated, confident_joint, highest
from lederr.estimates.labels import ImageLabels
from lederr.structures import VOID, Dataset, Entry, Layer, Predictions, Stored
from lederr.structures.boxes import box_array
from lederr.structures.maps import resized_plane
from lederr.structures.overlap import box_pairs
from lederr.structures.whole import class_scores
from lederr.support.seeds import generator
from lederr.support.workers import Workers

_BATCH, _WHOLE_BATCH = 16, 256
_SAME_OBJECT = 0.5  # IoU
_MOST_CLASSES_LISTED = 1500  # the matrix is written out in full, and grows with their square


def confident_estimate(
    dataset: Dataset, references: Sequence[Predictions], min_area: int, most_images: int, seed: int, workers: Workers
) -> dict[str, Any] | None:
    """The labels with a wrong class, and the matrix of given against likely classes. None where nothing matches."""
    items = [
        (entry, layers)
        for index, entry in enumerate(dataset.entries)
        if (layers := [layer for reference in references if (layer := reference.layers[index]) is not None])
    ]
    picked = [items[index] for index in np.sort(generator("confident", seed).permutation(len(items))[:most_images])]
    count = len(dataset.classes)
    if dataset.task.has_places:
        images = workers.each_readable(partial(_beliefs, count, min_area), picked, "Confident learning", _BATCH)
    else:
        images = list(workers.map(partial(_whole_beliefs, count), picked, "Confident learning", _WHOLE_BATCH))
    if not images:
        return None
    given = np.concatenate([classes for classes, _ in images])
    beliefs = sparse.csr_array(sparse.vstack([table for _, table in images]))
    covered = np.isin(given, [category for reference in references for category in reference.covered])
    matched = covered & (beliefs.sum(1) > 0)
    if not matched.any():
        return None
    class_counts = np.bincount(given[covered], minlength=count) * len(items) / len(picked)
    joint = calibrated(confident_joint(given[matched], beliefs[np.flatnonzero(matched)]), class_counts)
    wrong, listed = float(joint.sum() - joint.trace()), _most_confused(joint)
    return {
        "method": "confident learning",
        "wrong_class": round(wrong),
        "rate": wrong / float(joint.sum()),
        "of": round(joint.sum()),
        "matched": int(matched.sum()),
        "classes": [dataset.classes.names[category] for category in listed],
        "confusion": joint[listed][:, listed].toarray().round(1).tolist(),
    }


def _most_confused(joint: sparse.csr_array) -> Indices:
    """All the classes, unless they are too many to list."""
    confusions = joint.sum(0) + joint.sum(1) - 2 * joint.diagonal()
    return np.sort(np.argsort(-confusions, kind="stable")[:_MOST_CLASSES_LISTED])


def _beliefs(count: int, min_area: int, item: tuple[Entry, list[Stored]]) -> tuple[Indices, sparse.csr_array]:
    """An image's (N,) given classes and the references' mean (N, C) probabilities."""
    entry, layers = item
    labels = ImageLabels.of(entry.labels.load(), entry.image.shape, min_area)
    first, *others = (_probabilities(labels, layer.load(), count) for layer in layers)
    beliefs = sum(others, first)
    beliefs.data /= len(layers)
    return np.array(labels.categories, np.intp), beliefs


def _whole_beliefs(count: int, items: Sequence[tuple[Entry, list[Stored]]]) -> tuple[Indices, sparse.csr_array]:
    """The same for all the labels of some whole images. An image's other labels do not speak against one."""
    is_given = class_scores([entry.labels.load() for entry, _ in items], count) > 0
    scores = np.array([class_scores([one.load() for one in layers], count).mean(0) for _, layers in items])
    rows, given = np.nonzero(is_given)
    return given, sparse.csr_array(scores[rows] * (~is_given[rows] | (np.arange(count) == given[:, None])))


def _probabilities(labels: ImageLabels, prediction: Layer, count: int) -> sparse.csr_array:
    """(N, C) the prediction's belief in each class at each label. All zero where it predicts nothing there."""
    shape = len(labels.categories), count
    if prediction.class_map is None:
        pairs = box_pairs(box_array(labels.objects), box_array(prediction.regions)).at_least(_SAME_OBJECT)
        seen = [prediction.regions[column] for column in pairs.columns.tolist()]
        classes, scores = (
            np.array([one.category for one in seen], int),
            np.array([one.score for one in seen], np.float32),
        )
        return highest(pairs.rows, classes, scores, shape)
    beliefs = np.zeros(shape, np.float32)
    if prediction.probabilities is not None:
        for category, plane in enumerate(prediction.probabilities):
            plane = resized_plane(plane, labels.shape)
            beliefs[:, category] = [plane[crop.window][crop.mask].mean() for crop in labels.crops]
    else:
        for belief, crop in zip(beliefs, labels.crops, strict=True):
            votes = np.bincount(prediction.class_map[crop.window][crop.mask] - VOID, minlength=count + 1)
            belief[:] = votes[1:] / max(crop.area, 1)
    return sparse.csr_array(beliefs)
