"""Predictions that echo the labels, as those of a model that trained on them do.

A good model also matches most labels of an easy set. But it is less sure of the small and the hidden objects, and now
and then it is sure of something that the labels deny. An echo does neither.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.structures import ClassMap, Entry, Region, Task
from lederr.structures.boxes import areas, box_array, grown
from lederr.structures.maps import classes_in, components, map_regions
from lederr.structures.overlap import box_pairs, mostly_within

_LABEL = np.dtype([("is_hard", bool), ("is_repeated", bool), ("fit", float)])
Echo = tuple[NDArray[np.void], int]  # a row for each of an image's labels, and how often the reference contradicts them

_SURE = 0.7
_JITTER = 4  # pixels
_SMALL = 24  # pixels across
_HIDDEN = 0.2  # IoU with another label
_LEAST_LABELS, _LEAST_HARD_LABELS = 100, 30
# The most contradictions for each label, and the least share of easy labels that is repeated.
_OF_PLACES = 0.01, 0.98
_OF_WHOLE_IMAGES = 0.001, 0.995  # an honest classifier of an easy set comes close to the others


def measure_echo(task: Task, covered: frozenset[int], min_area: int, entry: Entry) -> Echo:
    labels, prediction = (sample := entry.load()).labels, sample.prediction
    assert prediction is not None
    if not task.has_places:
        return _of_whole_image({one.category for one in labels.regions}, prediction.regions, covered)
    if labels.class_map is not None and prediction.class_map is not None:
        return _in_maps(labels.class_map, prediction.class_map, covered, min_area)
    return _among_objects([one for one in labels.regions if one.category in covered], prediction.regions)


def _of_whole_image(classes: set[int], predictions: Sequence[Region], covered: frozenset[int]) -> Echo:
    scores = {one.category: one.score for one in sorted(predictions, key=lambda one: one.score)}
    rows = [(False, scores.get(one, 0) >= _SURE, scores.get(one, 0)) for one in classes & covered]
    return np.array(rows, _LABEL), sum(scores[one] >= _SURE for one in scores.keys() - classes) if rows else 0


def _among_objects(labels: Sequence[Region], predictions: Sequence[Region]) -> Echo:
    objects, sure = [one for one in labels if not one.crowd], [one for one in predictions if one.score >= _SURE]
    own, seen = box_array(objects), box_array(sure)
    pairs = box_pairs(own, seen).of_one_class(objects, sure)
    # For a small box, IoU makes too much of a pixel or two.
    close = box_pairs(grown(own, _JITTER), grown(seen, _JITTER))
    close = close.where((abs(own[close.rows] - seen[close.columns]) <= _JITTER).all(1)).of_one_class(objects, sure)
    hiding = box_pairs(own, own)
    rows = np.zeros(len(objects), _LABEL)
    rows["is_hard"] = (areas(own) < _SMALL**2) | (np.bincount(hiding.rows, hiding.iou >= _HIDDEN, len(own)) > 1)
    rows["fit"] = pairs.most(pairs.iou, len(own))
    rows["is_repeated"] = rows["fit"] >= 0.7
    rows["is_repeated"][close.rows] = True
    is_excused = mostly_within(sure, [one for one in labels if one.crowd])
    is_excused[close.columns] = is_excused[pairs.columns[pairs.iou >= 0.5]] = True
    return rows, len(sure) - int(np.count_nonzero(is_excused))


def _in_maps(labels: ClassMap, prediction: ClassMap, covered: frozenset[int], min_area: int) -> Echo:
    reach = np.ones((2 * _JITTER + 1,) * 2, np.uint8)
    rows, denied = [], np.zeros(labels.shape, bool)
    for category in covered.intersection(sorted({*classes_in(labels), *classes_in(prediction)})):
        seen = prediction == category
        near_label, near_seen = (
            cv2.dilate(mask.view(np.uint8), reach).view(bool) for mask in (labels == category, seen)
        )
        denied |= seen & ~near_label
        for _, crop in map_regions(labels, [category], min_area):
            is_repeated = near_seen[crop.window][crop.mask].mean() >= 0.9
            rows.append((crop.area < _SMALL**2, is_repeated, seen[crop.window][crop.mask].mean()))
    denied = (denied & np.isin(labels, list(covered)))[_JITTER:-_JITTER, _JITTER:-_JITTER]  # a shift shows at the rim
    return np.array(rows, _LABEL), len(list(components(denied, min_area)))


def echo_notices(task: Task, name: str, images: Sequence[Echo]) -> list[str]:
    """A warning, or nothing."""
    labels = np.concatenate([np.zeros(0, _LABEL), *(rows for rows, _ in images)])
    most, least = _OF_PLACES if task.has_places else _OF_WHOLE_IMAGES
    if len(labels) < _LEAST_LABELS or sum(count for _, count in images) > most * len(labels):
        return []
    repeated, hard = labels["is_repeated"].mean(), labels["is_repeated"][labels["is_hard"]]
    on_hard_labels = len(hard) >= _LEAST_HARD_LABELS and min(repeated, hard.mean()) >= 0.9
    # Where every object is easy, only a fit closer than two people's tells.
    if not on_hard_labels and not (repeated >= least and np.median(labels["fit"]) >= 0.9):
        return []
    return [
        f"{name} repeats {repeated:.0%} of the labels and hardly ever contradicts them, so the model has probably "
        "trained on them. It then repeats their errors too, and the audit cannot find those. Use predictions made out "
        "of fold or by a model that never saw these images, or --reference self."
    ]
