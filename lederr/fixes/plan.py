"""From the approved fixes of one image to its corrected labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from lederr.fixes.apply import apply_findings
from lederr.fixes.conflicts import find_conflicts
from lederr.fixes.doubles import without_doubles
from lederr.fixes.edits import edited_map, edited_object, keeping_outline, overlap
from lederr.fixes.shared_pixels import contest_pixels, with_pixels_shared_out
from lederr.fixes.standing import CHANGED, DONE, NO_PIXELS, ON_IT, TAKEN, Objects, Obstacle, map_fix, painted_over
from lederr.structures import ClassMap, Finding, Layer, Region
from lederr.structures.masks import Shape
from lederr.structures.nearby import findings_near

Standing = Finding | Obstacle  # the fix that is to be made, tied to its label and with the edit worked in; or why not


class Care(IntEnum):
    """How closely a fix was looked at. Of two that cannot both be made, the one with less gives way."""

    UNREVIEWED = 0
    BULK = 1
    LOOKED_AT = 2


@dataclass(frozen=True)
class Approval:
    keys: Sequence[str]  # the first is the one that was judged
    finding: Finding  # as it was seen, in the classes and the size of the present labels
    category: int | None = None  # with `place`, the reviewers' edit
    place: Region | None = None
    care: Care = Care.LOOKED_AT
    slack: float = 1
    audit: str = ""  # the one that it was judged in
    is_drawn: bool = False  # nobody suggested it

    @property
    def is_edited(self) -> bool:
        return self.category is not None or self.place is not None

    def mended(self, shape: Shape, label: Region | None = None) -> Finding:
        finding = keeping_outline(self.finding.replace(region=label or self.finding.region), shape)
        if not self.is_edited:
            return finding
        finding = edited_object(finding, self.category, self.place, shape)
        return finding if finding.label else finding.replace(context=None)  # that was of another place

    @property
    def weight(self) -> tuple[Care, bool]:
        return self.care, self.is_edited or self.is_drawn

    @property
    def earlier_keys(self) -> tuple[str, ...]:
        """Of the fixes on whose result it was judged."""
        return self.finding.context.after if self.finding.context else ()


def standings(approvals: Sequence[Approval], labels: Layer, shape: Shape, same_object_iou: float) -> list[Standing]:
    """A fix whose result a later one has changed or undone is done, though the labels no longer show it."""
    superseded: set[int] = set()
    while True:
        live = [index for index in range(len(approvals)) if index not in superseded]
        found = dict(zip(live, _standings([approvals[at] for at in live], labels, shape, same_object_iou), strict=True))
        results = [found.get(index, DONE) for index in range(len(approvals))]
        followers = defaultdict(list)  # by the key of a fix: those that hold, and were judged on its result
        for one, result in zip(approvals, results, strict=True):
            for key in one.earlier_keys if result == DONE or isinstance(result, Finding) else ():
                followers[key].append(one)
        more = {
            index
            for index in live
            if any(_may_undo(later, results[index], shape) for key in approvals[index].keys for later in followers[key])
        }
        if not more:
            return results
        superseded |= more


def _may_undo(later: Approval, earlier: Standing, shape: Shape) -> bool:
    """A label that a fix has yet to change was never changed, unless the `later` fix can have brought it back."""
    if not isinstance(earlier, Finding) or earlier.paint or not earlier.label:
        return True
    result = later.mended(shape).result
    return result is not None and (not earlier.added or overlap(result, earlier.label, shape) >= ON_IT)


def _map_standings(approvals: Sequence[Approval], class_map: ClassMap, shape: Shape) -> list[Standing]:
    edited = [edited_map(one.finding, one.category, one.place, shape) for one in approvals]
    found: list[Standing] = []
    near = findings_near(edited, edited)
    for one, fix, others in zip(approvals, edited, near, strict=True):
        standing = map_fix(one.finding, fix, class_map, one.slack) if fix.paint else NO_PIXELS
        is_done = standing == CHANGED and painted_over(fix, [edited[at] for at in others], class_map)
        found.append(DONE if is_done else standing)
    # A drawing that changes no pixel still keeps its pixels from the other fixes, and is done when they are.
    for at in [at for at, one in enumerate(approvals) if one.is_drawn and found[at] == NO_PIXELS]:
        rivals = [found[other] for other in near[at] if contest_pixels(edited[at], edited[other], shape)]
        if any(isinstance(rival, Finding) for rival in rivals):
            found[at] = edited[at]
        elif DONE in rivals:
            found[at] = DONE
    return found


def _standings(approvals: Sequence[Approval], labels: Layer, shape: Shape, same_object_iou: float) -> list[Standing]:
    if labels.class_map is not None:
        return _map_standings(approvals, labels.class_map, shape)
    objects = Objects(shape, max((one.slack for one in approvals), default=1))
    fixes = [one.mended(shape) for one in approvals]
    labelled = [index for index, fix in enumerate(fixes) if fix.label]
    own = objects.own_labels([fixes[index] for index in labelled], labels.regions)
    found: dict[int, Standing] = {
        index: label if isinstance(label, Obstacle) else approvals[index].mended(shape, label)
        for index, label in zip(labelled, own, strict=True)
    }
    uses = Counter(map(id, own))
    ready = [tied if isinstance(tied := found.get(index), Finding) else seen for index, seen in enumerate(fixes)]
    staying = objects.around(ready, [label for label in labels.regions if uses[id(label)] != 1])
    for index, fix in found.items():
        if isinstance(fix, Finding) and not fix.added and objects.would_double(fix, staying[index], same_object_iou):
            found[index] = TAKEN
    return [
        found[index] if index in found else objects.addition(fix, staying[index], same_object_iou) or fix
        for index, fix in enumerate(fixes)
    ]


def _only_repeats(fix: Finding, other: Finding, shape: Shape) -> bool:
    return not fix.paint and fix.label == other.label and bool(fix.result) and Objects(shape).repeats(fix, other)


def _ready(results: Sequence[Standing]) -> dict[int, Finding]:
    return {index: fix for index, fix in enumerate(results) if isinstance(fix, Finding)}


def _without_conflicts(
    approvals: Sequence[Approval], found: Sequence[Standing], shape: Shape, same_object_iou: float | None
) -> list[Standing]:
    results, ready = list(found), _ready(found)
    indices = list(ready)
    for first, second, cause in find_conflicts([*ready.values()], shape, same_object_iou):
        # Of two fixes in conflict neither is made, unless one had more care or one only repeats the other.
        pair = sorted((indices[first], indices[second]), key=lambda at: (approvals[at].weight, len(ready[at].added)))
        lesser, greater = pair
        may_repeat = approvals[lesser].audit != approvals[greater].audit or any(approvals[at].is_drawn for at in pair)
        repeats = may_repeat and _only_repeats(ready[lesser], ready[greater], shape)
        for one, other in [pair] if repeats else [pair, pair[::-1]]:
            if isinstance(results[one], Finding) and approvals[other].care >= approvals[one].care:
                results[one] = Obstacle("conflict", f"With {approvals[other].keys[0]}: {cause}.")
    return results


def fix_image(
    approvals: Sequence[Approval], labels: Layer, shape: Shape, same_object_iou: float, distinct: bool = False
) -> tuple[Layer, list[Standing]]:
    """The corrected labels, and what became of each of the `approvals`, which come best first.

    `distinct` objects may overlap as much as they like.
    """
    results = standings(approvals, labels, shape, same_object_iou)
    if labels.class_map is None:
        results = _without_conflicts(approvals, results, shape, None if distinct else same_object_iou)
    else:
        ready = _ready(results)
        order = sorted(ready, key=lambda index: approvals[index].weight, reverse=True)
        shared = with_pixels_shared_out([(approvals[index].keys[0], ready[index]) for index in order], labels.class_map)
        for index, result in zip(order, shared, strict=True):
            results[index] = result
    if not distinct and labels.class_map is None:
        weights = [one.weight for one in approvals]
        undoubled = without_doubles(_ready(results), weights, labels.regions, Objects(shape), same_object_iou)
        results = [undoubled.get(index, result) for index, result in enumerate(results)]
    made = _ready(results)
    labels = apply_findings(labels, made.values(), shape)
    # What was judged on the result of one of these fixes has its label only now.
    unmade = {at: one for at, one in enumerate(approvals) if at not in made and one.earlier_keys}
    made_keys = {key for at in made for key in approvals[at].keys}
    if due := {at for at, one in unmade.items() if not made_keys.isdisjoint(one.earlier_keys)}:
        waiting = [at for at in unmade if at in due or results[at] != DONE]
        labels, later = fix_image([approvals[index] for index in waiting], labels, shape, same_object_iou, distinct)
        for index, result in zip(waiting, later, strict=True):
            results[index] = result
    return labels, results
