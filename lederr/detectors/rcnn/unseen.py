"""A detection that neither a label nor the reference explains: a missing object, in the Cascade's own shape.

The Cascade has the one class "error", so the object's class comes from whatever else there is to go by.
"""

import numpy as np

from lederr.detectors.candidates import Scope
from lederr.detectors.candidates.maps import probabilities_at, some_pixels
from lederr.structures import VOID, Finding, Kind, Region, Sample
from lederr.structures.boxes import Floats, box_array
from lederr.structures.masks import Crop, crop_of
from lederr.structures.overlap import box_iou, intersections

SAME_OBJECT = 0.5
_HINT = 0.01  # the reference's probability from which it names the class
_SEES = "The Cascade sees an error where no label is"


def unseen_object(region: Region, score: float, sample: Sample, scope: Scope, known: list[Finding]) -> list[Finding]:
    """None where a label, a crowd or one of the `known` findings has that place."""
    assert sample.prediction is not None
    box, predicted, labels = box_array([region]), sample.prediction.regions, sample.labels.regions
    taken = box_array([*labels, *(one.region for one in known), *(result for one in known for result in one.results)])
    in_crowds = intersections(box, box_array([label for label in labels if label.crowd]))
    area = intersections(box, box).item()
    if not area or (box_iou(box, taken) >= SAME_OBJECT).any() or (in_crowds > SAME_OBJECT * area).any():
        return []
    hints, count = np.zeros(len(scope.classes)), len(scope.classes)
    support = box_iou(box, box_array(predicted))[0] * [seen.score for seen in predicted]
    np.maximum.at(hints, np.array([seen.category for seen in predicted], np.intp), support)
    return _missing(region, score, hints, np.bincount([one.category for one in labels], minlength=count), scope)


def unseen_thing(crop: Crop, score: float, sample: Sample, scope: Scope, known: list[Finding]) -> list[Finding]:
    """In a label map. It takes only pixels of stuff that no `known` finding paints, and none if those are few."""
    labels, shape, count = sample.labels.class_map, sample.image.shape, len(scope.classes)
    assert labels is not None and sample.prediction is not None
    is_open = scope.is_open()[labels]
    for painted in (crop_of(area, shape) for one in known for area in one.paint):
        is_open[painted.window] &= ~painted.mask
    if 2 * (free := crop.where(is_open[crop.window])).area < max(crop.area, scope.min_area):
        return []
    hints = probabilities_at(sample.prediction, *some_pixels(free), count).mean(1)
    hints *= hints >= _HINT
    found = _missing(free.region(0, shape), score, hints, np.bincount(labels[labels != VOID], minlength=count), scope)
    return [one.replace(paint=(one.region,)) for one in found]


def _missing(region: Region, score: float, hints: Floats, in_image: np.ndarray, scope: Scope) -> list[Finding]:
    """`hints` and `in_image` have a value for each class."""
    things = scope.classes.things_by_name()
    if not things:
        return []
    is_hinted = hints[things].any()
    category = things[(hints if is_hinted else in_image)[things].argmax()]
    name = scope.classes.names[category]
    if is_hinted:
        reason = f"{_SEES}, and the reference sees {name} nearby."
    else:
        reason = f"{_SEES}. The reference sees nothing there" + (f", so {name} is a guess." if len(things) > 1 else ".")
    finding = Finding(Kind.MISSING, region.replace(category=category), category, score=float(score), reason=reason)
    return [finding] if scope.is_wanted(None, category) else []
