"""What the reference says about a region of a label map, and about its surroundings."""

import cv2
import numpy as np

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.maps import MapCandidates, probabilities_at, some_pixels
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
    rows = [_row(candidates, index, is_thing) for index in range(len(candidates))]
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


def _row(candidates: MapCandidates, index: int, is_thing: np.ndarray) -> tuple[float, ...]:
    labels, prediction = candidates.layers(index)
    assert prediction.class_map is not None
    crop, given, suggested = candidates.crops[index], candidates.given[index], candidates.suggested[index]
    count, mean = len(is_thing) - 1, candidates.mean[index]
    ys, xs = candidates.pixels[index]
    inside, predicted = probabilities_at(prediction, ys, xs, count), prediction.class_map[ys, xs]

    around = crop.padded(len(_FAR) // 2, (labels.shape[0], labels.shape[1]))
    mask = around.mask.view(np.uint8)
    near, far = cv2.dilate(mask, _NEAR), cv2.dilate(mask, _FAR)
    core = cv2.erode(mask, _NEAR)[ys - around.top, xs - around.left]
    border = some_pixels(Crop(around.left, around.top, near > mask))
    further = some_pixels(Crop(around.left, around.top, far > near))
    beside, beyond = (probabilities_at(prediction, *ring, count) for ring in (border, further))
    beside, beyond = (ring.sum(1) / max(ring.shape[1], 1) for ring in (beside, beyond))
    neighbours = np.bincount(labels[border] - VOID, minlength=count + 1) / max(len(border[0]), 1)
    area, perimeter = crop.area, max(cv2.countNonZero(near) - crop.area, 1)
    return (
        mean[given],
        inside[given].max(),
        inside[given] @ core / max(np.count_nonzero(core), 1),
        np.count_nonzero(predicted == given) / len(ys),
        mean[suggested],
        inside[suggested].max(),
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
        np.count_nonzero(labels[further] == prediction.class_map[further]) / max(len(further[0]), 1),
        neighbours[given - VOID],
        neighbours[suggested - VOID],
        neighbours[1:] @ is_thing[:-1],
        neighbours[0],
    )
