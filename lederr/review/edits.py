"""A reviewer's edit. The page says what the label should be; the log keeps what differs from the suggestion."""

from collections.abc import Sequence

from lederr.fixes.edits import edited_map, edited_object, keeping_outline, place_of, same_box
from lederr.review.scenery import Scenery
from lederr.structures import VOID, Finding, Ranked, Region, Task
from lederr.structures.boxes import from_xywh, to_xywh
from lederr.structures.finding import class_name
from lederr.structures.verdict import Edit, Verdict
from lederr.structures.whole import frame_of


class BadAnswerError(ValueError):
    pass


def category_of(edit: Edit, names: Sequence[str]) -> int | None:
    if edit.category is not None and edit.category not in names:
        raise BadAnswerError(f"The labels have no class {edit.category!r}.")
    return None if edit.category is None else names.index(edit.category)


def placed(edit: Edit, item: Ranked, scenery: Scenery) -> Region | None:
    if not scenery.audit.task.has_places:
        frame = frame_of(item.image)
        if edit.segmentation is not None or (edit.bbox and not same_box(from_xywh(edit.bbox), frame)):
            raise BadAnswerError("Labels of whole images take only a class.")
        return Region(VOID, frame)
    if edit.segmentation is not None and scenery.audit.task is Task.BOXES:
        raise BadAnswerError("Labels that are boxes take no outline.")
    try:
        return place_of(edit, item.image)
    except ValueError as error:
        raise BadAnswerError(str(error)) from error


def completed(edit: Edit, item: Ranked, names: Sequence[str]) -> Edit:
    """The edit, with the suggestion's box and class where it names none. A fix of several classes has no one class."""
    fix = keeping_outline(item.finding, item.image.shape)
    left, top, width, height = to_xywh(fix.outcome.box)
    written = {region.category for region in fix.paint or (fix.outcome, *fix.added)}
    category = edit.category or (class_name(written.pop(), names) if len(written) == 1 else None)
    if edit.segmentation is not None:
        return Edit(category, segmentation=edit.segmentation)
    return Edit(category, edit.bbox or (left, top, width, height))


def against_the_fix(wanted: Edit, item: Ranked, scenery: Scenery) -> tuple[Verdict, Edit | None]:
    """The verdict that an edit comes to, so that equal outcomes are equal verdicts."""
    finding, shape, names = item.finding, item.image.shape, scenery.audit.class_names
    edit, wanted = _beyond_the_fix(wanted, item, names), completed(wanted, item, names)
    if edit == Edit() and (finding.result or finding.paint):  # it may differ from the label by its outline alone
        return Verdict.ACCEPT, None
    category, place = category_of(wanted, names), placed(wanted, item, scenery)
    assert place is not None
    if place.outline:
        is_map = scenery.audit.task is Task.SEMANTIC
        there = [area.category for area in scenery.beneath(item, wait=True, place=place)] if is_map else []
        keeps_the_label = is_map and _changes_no_pixel(edited_map(finding, category, place, shape), there)
    elif finding.paint:
        there = list(finding.context.beneath) if finding.context else [finding.region.category] * bool(finding.label)
        keeps_the_label = _changes_no_pixel(edited_map(finding, category, place, shape), there)
    else:
        label = finding.label
        keeps_the_label = label is not None and category == label.category and same_box(place.box, label.box)
    return (Verdict.REJECT, None) if keeps_the_label else (Verdict.ACCEPT, None if edit == Edit() else edit)


def mended(item: Ranked, wanted: Edit, scenery: Scenery) -> tuple[Region, ...]:
    """What accepting `wanted` writes: the areas of a label map, or else the first label."""
    shape, names = item.image.shape, scenery.audit.class_names
    edit, finding = _beyond_the_fix(wanted, item, names), keeping_outline(item.finding, shape)
    category, place = category_of(edit, names), placed(edit, item, scenery)
    if scenery.audit.task is Task.SEMANTIC:
        return edited_map(finding, category, place, shape).paint or (finding.outcome,)
    return (edited_object(finding, category, place, shape).outcome,)


def _beyond_the_fix(wanted: Edit, item: Ranked, names: Sequence[str]) -> Edit:
    finding, shape = item.finding, item.image.shape
    wanted, fix = completed(wanted, item, names), completed(Edit(), item, names)
    category, bbox = category_of(wanted, names), wanted.bbox
    if bbox and fix.bbox:
        has_the_box = same_box(from_xywh(bbox), from_xywh(fix.bbox))
        if finding.paint and not has_the_box:
            within, whole = (edited_map(finding, category, one, shape) for one in (Region(VOID, from_xywh(bbox)), None))
            has_the_box = within.paint == whole.paint
        bbox = None if has_the_box else bbox
    return Edit(None if wanted.category == fix.category else wanted.category, bbox, wanted.segmentation)


def _changes_no_pixel(fix: Finding, there: list[int]) -> bool:
    return all([area.category] == there for area in fix.paint)
