"""Real outlines for the top fixes in a mask task, where the reference gave only a box."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lederr.references.images import Pixels
from lederr.references.loading import require_models
from lederr.references.settings import ReferenceSettings
from lederr.references.voting.opinion import ask, top_findings
from lederr.structures import Box, Dataset, Finding, Kind, Region, Task
from lederr.structures.masks import Crop, Shape
from lederr.structures.overlap import region_iou
from lederr.support.errors import InputError

# A close view of each object is both faster and finer than one of the whole image.
_SIDE = 384
_MARGIN, _LEAST_MARGIN = 0.25, 8  # of the box's longer side, and in pixels
_ONE_OBJECT = 0.5  # IoU


def wants_outlines(dataset: Dataset, settings: ReferenceSettings, by_default: bool) -> bool:
    return dataset.task is Task.INSTANCES and (by_default if settings.sam.enabled is None else settings.sam.enabled)


def with_outlines(
    dataset: Dataset, findings: list[list[Finding]], settings: ReferenceSettings, by_default: bool, notices: list[str]
) -> list[list[Finding]]:
    """What was asked for fails loudly. What is only the default leaves a notice."""
    sam = settings.sam
    if not wants_outlines(dataset, settings, by_default):
        return findings
    pictured = (at for at in top_findings(findings) if dataset.entries[at[0]].image.path)
    bare = [at for at in pictured if any(not shape.outline for shape in _drawn(findings[at[0]][at[1]]))][: sam.top]
    boxes = {(*at, part): one.box for at in bare for part, one in enumerate(_drawn(findings[at[0]][at[1]]))}
    try:
        if boxes:
            require_models("sam")
        crops = ask(partial(_masks, settings), dataset, boxes, "Outlining the fixes")
    except InputError as error:
        if sam.enabled:
            raise
        notices.append(f"The fixes keep their boxes, as SAM could not outline them. {error}")
        return findings
    after = [list(found) for found in findings]
    for index, number in bare:
        one, frame = findings[index][number], dataset.entries[index].image.shape
        first, *added = (_outlined(old, crops.get((index, number, at)), frame) for at, old in enumerate(_drawn(one)))
        if added and np.triu(region_iou([first, *added], [first, *added], frame, by_mask=True), 1).max() >= _ONE_OBJECT:
            continue  # SAM sees one object in two parts, which would get two labels
        changed = {"region": first} if one.kind is Kind.MISSING else {"replacement": first, "added": tuple(added)}
        after[index][number] = one.replace(**changed)
    return after


def _drawn(finding: Finding) -> list[Region]:
    """The new shapes of its fix."""
    if finding.kind is Kind.MISSING:
        return [finding.region]
    return [finding.replacement, *finding.added] if finding.replacement else []


def _outlined(region: Region, crop: Crop | None, frame: Shape) -> Region:
    if region.outline or not crop or not crop.area:
        return region
    return region.replace(box=crop.box, outline=crop.rle(frame))


def _masks(settings: ReferenceSettings, pixels: Pixels, boxes: Sequence[Box]) -> list[Crop | None]:
    from lederr.references.sam import load_sam

    sam, crops = load_sam(settings.sam.model, settings.device, _SIDE), list[Crop | None]()
    for box in np.array(boxes):
        margin = _MARGIN * (box[2:] - box[:2]).max() + _LEAST_MARGIN
        left, top, right, bottom = np.maximum(box + margin * np.array([-1, -1, 1, 1]), 0).astype(int).tolist()
        view = pixels[top:bottom, left:right]
        crop = sam.masks(view, [tuple(box - (left, top, left, top))])[0] if min(view.shape[:2]) > 3 else None
        crops.append(crop and Crop(crop.left + left, crop.top + top, crop.mask))
    return crops
