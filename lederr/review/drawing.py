"""What a reviewer draws: strokes of the brush, and objects that nobody suggested."""

from collections.abc import Sequence
from typing import Annotated

import cv2
import msgspec
import numpy as np

from lederr.audits.records import DRAWN, Record, class_indices, to_annotation
from lederr.fixes.standing import with_context
from lederr.review.edits import BadAnswerError, category_of, placed
from lederr.review.scenery import Scenery
from lederr.structures import VOID, Finding, Kind, Ranked, Region, Task
from lederr.structures.masks import Crop, Shape, crop_of
from lederr.structures.verdict import Edit
from lederr.support.seeds import stable_hash

_FRACTION_BITS = 4  # OpenCV draws at whole numbers, of which this many bits are a pixel's fraction

Coordinate = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


class Stroke(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    points: Annotated[list[tuple[Coordinate, Coordinate]], msgspec.Meta(min_length=1, max_length=20_000)]
    radius: Annotated[float, msgspec.Meta(gt=0, le=10_000)]
    erases: bool = False


def stroked(areas: Sequence[Region], stroke: Stroke, shape: Shape) -> Region | None:
    """The `areas` as one mask, after the stroke. None if that changes no pixel."""
    before = np.zeros(shape, np.uint8)
    for area in areas:
        crop = crop_of(area, shape)
        before[crop.window] |= crop.mask
    # To OpenCV a whole number is a pixel's centre, and a line of one point is none.
    points = ((np.array([stroke.points[0], *stroke.points]) - 0.5) * 2**_FRACTION_BITS).round().astype(np.int32)
    width = max(round(2 * stroke.radius) - 1, 1)
    after = cv2.polylines(before.copy(), [points], False, int(not stroke.erases), width, cv2.LINE_8, _FRACTION_BITS)
    if not after.any():
        raise BadAnswerError("That would erase all of it, so the stroke was left out.")
    return None if np.array_equal(before, after) else Crop.tight(after.view(bool)).region(VOID, shape)


def drawn_record(beside: Ranked, drawn: Edit, reviewer: str, scenery: Scenery) -> Record:
    """The finding for an object in the image of `beside`. Drawing the same again gives the same key."""
    audit, shape = scenery.audit, beside.image.shape
    category, place = category_of(drawn, audit.class_names), placed(drawn, beside, scenery)
    if category is None or place is None:
        raise BadAnswerError("A new object needs a class, and a box or an outline.")
    is_map = audit.task is Task.SEMANTIC
    region = crop_of(place, shape).region(category, shape) if is_map else place.replace(category=category)
    # The labels may have other classes by now than the audit had.
    names, labels = scenery.labels().names, scenery.layer(beside.index)
    region = region.replace(category=class_indices(names)[drawn.category])
    if not audit.task.has_places and any(label.category == region.category for label in labels.regions):
        raise BadAnswerError(f"The image has the class {drawn.category} already.")
    finding = Finding(Kind.MISSING, region, region.category, paint=(region,) if is_map else ())
    # Without a context, the audit works one out as it does for all of the first release's findings.
    has_contexts = any(record.context for record in audit.report.records[:1])
    if has_contexts and (not is_map or (labels.class_map is not None and labels.class_map.shape == shape)):
        [finding] = with_context([finding], labels, shape)
    key = f"{DRAWN}{stable_hash(reviewer, audit.report.ranking_hash, finding.key(str(beside.index), names)):x}"
    own = {"key": key, "kind": Kind.MISSING.value, "image_number": beside.index}
    return msgspec.convert(to_annotation(finding, shape, names, audit.task) | own, Record)
