"""Keeping fixes from putting a second label on an object that has one, or that gets one from another fix."""

from collections.abc import Mapping, Sequence

from lederr.fixes.edits import overlap
from lederr.fixes.standing import DONE, NEAR, Objects, Obstacle, near_labels
from lederr.structures import Finding, Kind, Region
from lederr.structures.nearby import findings_near, regions_near

_OCCUPIED = Obstacle("conflict", "Another label of its class lies where this one would go.")
_A_PART = Obstacle("done", "The fix of a merged label adds this one.")


def without_doubles(
    fixes: Mapping[int, Finding],
    weights: Sequence[tuple[int, bool]],
    labels: Sequence[Region],
    objects: Objects,
    same_object_iou: float,
) -> dict[int, Finding | Obstacle]:
    """What is to be made of each of the `fixes`. A part goes before a `missing` fix that has no more weight."""
    found: dict[int, Finding | Obstacle] = dict(fixes)
    changed, indices, listed = {id(fix.label) for fix in fixes.values()}, list(fixes), list(fixes.values())
    untouched = [label for label in labels if id(label) not in changed]
    near_untouched = dict(zip(indices, regions_near(listed, untouched), strict=True))
    near_fixes = {
        index: [indices[at] for at in near] for index, near in zip(indices, findings_near(listed, listed), strict=True)
    }

    def staying(index: int) -> list[Region]:
        """The labels near a fix that no fix changes."""
        unmoved = (fixes[at].region for at in near_fixes[index] if found[at] is _OCCUPIED)
        return [*(untouched[at] for at in near_untouched[index]), *unmoved]

    for index, fix in fixes.items():
        if fix.replacement and not fix.added and _lands_on_another(fix, staying(index), objects, same_object_iou):
            found[index] = _OCCUPIED
    waiting = dict.fromkeys(sorted((index for index, fix in fixes.items() if fix.added), key=weights.__getitem__))
    while waiting:
        index, _ = waiting.popitem()
        settled = (at for at in near_fixes[index] if at != index and at not in waiting)
        others = {at: other for at in settled if isinstance(other := found[at], Finding)}
        lesser = {at: fix for at, fix in others.items() if not fix.label and weights[at] <= weights[index]}
        rivals = [*staying(index), *(label for at, fix in others.items() if at not in lesser for label in fix.results)]
        parts = objects.unlabelled(fixes[index].results, rivals, same_object_iou)
        found[index] = _with_parts(fixes[index], parts, objects)
        for at, fix in lesser.items():
            if not objects.unlabelled(fix.results, parts, same_object_iou):
                found[at] = _A_PART
    return found


def _lands_on_another(fix: Finding, labels: Sequence[Region], objects: Objects, least_iou: float) -> bool:
    """The labels on its own object do not count: the reviewer saw those, or `would_double` has found them."""
    new, beside = fix.outcome, near_labels(fix.region, labels, NEAR)
    return any(
        label.category == new.category and not label.crowd and overlap(new, label, objects.shape) >= least_iou
        for label in near_labels(new, labels, NEAR)
        if label not in beside
    )


def _with_parts(fix: Finding, parts: Sequence[Region], objects: Objects) -> Finding | Obstacle:
    """The merged label becomes the first of the `parts`, or goes where there is none."""
    if not parts:
        return fix.replace(kind=Kind.SPURIOUS, suggested=None, replacement=None, added=())
    first, *added = parts
    if not added and objects.is_same(first, fix.region):
        return DONE
    return fix.replace(suggested=first.category, replacement=first, added=tuple(added))
