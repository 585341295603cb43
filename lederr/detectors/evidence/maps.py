"""What the reference says about a region of a label map, and about its surroundings."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.base import Ints
from lederr.detectors.candidates.maps import MapCandidates, mean_probabilities, probabilities_of, some_pixels
from lederr.detectors.candidates.shifts import ShiftedCandidates
from lederr.detectors.evidence.table import Columns, Looks, Lowers, Raises
from lederr.structures import VOID, Kind, Task
from lederr.structures.masks import Crop

_NAMES = (
    Lowers("support"), Lowers("most_support"), Lowers("core_support"), Lowers("predicted_as_given"),
    Raises("suggested_mean"), "most_suggested", Raises("predicted_as_suggested"), "thingness", "certainty",
    Looks("area"), Looks("fill"), Looks("thickness"), Looks("jaggedness"),
    "given_around", "suggested_around", "given_further", "suggested_further", "contrast", "labels_agree_around",
    "borders_given", "borders_suggested", "borders_things", "borders_void",
)  # fmt: skip
_NEAR, _FAR = np.ones((3, 3), np.uint8), np.ones((11, 11), np.uint8)


def applies(scope: Scope) -> bool:
    return scope.task is Task.SEMANTIC


def columns(candidates: Candidates) -> Columns:
    assert isinstance(candidates, ShiftedCandidates)
    is_thing = candidates.scope.classes.is_thing()
    sight = cache(lambda original, given, suggested: _sight(candidates, original, given, suggested, is_thing))
    sights = map(sight, candidates.original, candidates.given.tolist(), candidates.suggested.tolist())
    rows = [(*seen.values, *_labels_around(candidates, index, seen, is_thing)) for index, seen in enumerate(sights)]
    return dict(zip(_NAMES, np.array(rows, np.float32).reshape(-1, len(_NAMES)).T, strict=True)) | {
        "source": candidates.source,
        "given_is_thing": is_thing[candidates.given],
        "suggested_is_thing": is_thing[candidates.suggested],
        Raises("other_thing"): candidates.mean[np.arange(len(candidates)), candidates.best_thing]
        * (candidates.best_thing != candidates.given),
        "shift_fit": candidates.shift[:, 0],
        "shift_growth": candidates.shift[:, 1],
        Raises("shift_support", Kind.MISPLACED): candidates.shift[:, 2],
    }


class _Sight(NamedTuple):
    """What a shape and the prediction say, whatever the labels around it."""

    values: tuple[float, ...]
    border: tuple[Ints, Ints]  # pixels next to it
    further: tuple[Ints, Ints]


def _sight(candidates: MapCandidates, index: int, given: int, suggested: int, is_thing: np.ndarray) -> _Sight:
    labels, prediction = candidates.layers(index)
    assert prediction.class_map is not None
    crop, count, mean = candidates.crops[index], len(is_thing) - 1, candidates.mean[index]
    ys, xs = candidates.pixels[index]
    as_given, as_suggested = probabilities_of(prediction, ys, xs, given, suggested)
    predicted = prediction.class_map[ys, xs]

    around = crop.padded(len(_FAR) // 2, (labels.shape[0], labels.shape[1]))
    mask = around.mask.view(np.uint8)
    near, far = cv2.dilate(mask, _NEAR), cv2.dilate(mask, _FAR)
    core = cv2.erode(mask, _NEAR)[ys - around.top, xs - around.left]
    border = some_pixels(Crop(around.left, around.top, near > mask))
    further = some_pixels(Crop(around.left, around.top, far > near))
    beside, beyond = (mean_probabilities(prediction, *ring, count) for ring in (border, further))
    area = int(candidates.area[index])
    perimeter = max(cv2.countNonZero(near) - area, 1)
    values = (
        mean[given],
        as_given.max(),
        as_given @ core / max(np.count_nonzero(core), 1),
        np.count_nonzero(predicted == given) / len(ys),
        mean[suggested],
        as_suggested.max(),
        np.count_nonzero(predicted == suggested) / len(ys),
        mean @ is_thing[:-1],
        mean.max(),
        area,
        area / crop.mask.size,
        np.log(area / perimeter),
        perimeter / (2 * sum(crop.mask.shape) + 4),
        beside[given],
        beside[suggested],
        beyond[given],
        beyond[suggested],
        np.abs(mean - beyond).sum(),
    )
    return _Sight(values, border, further)


def _labels_around(candidates: MapCandidates, index: int, sight: _Sight, is_thing: np.ndarray) -> tuple[float, ...]:
    (labels, prediction), (_, border, further) = candidates.layers(index), sight
    assert prediction.class_map is not None
    given, suggested = candidates.given[index], candidates.suggested[index]
    neighbours = np.bincount(labels[border] - VOID, minlength=len(is_thing)) / max(len(border[0]), 1)
    return (
        np.count_nonzero(labels[further] == prediction.class_map[further]) / max(len(further[0]), 1),
        neighbours[given - VOID],
        neighbours[suggested - VOID],
        neighbours[1:] @ is_thing[:-1],
        neighbours[0],
    )
