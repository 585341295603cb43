"""What some labels make of a fix that was judged on other, earlier ones: is it still to be made, or done?

Nothing here goes by a label's id or position, which exports change. Those only choose among equal labels.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import cv2
import numpy as np

from lederr.fixes.edits import overlap
from lederr.structures import VOID, ClassMap, Finding, Layer, Region
from lederr.structures.boxes import box_array
from lederr.structures.finding import Context
from lederr.structures.masks import Crop, Shape, crop_of, mask_area, rle_of
from lederr.structures.nearby import regions_near
from lederr.structures.overlap import box_iou, box_pairs

NEAR = 0.5  # IoU at which two shapes may be of one object
ON_IT = 0.7  # and at which they surely are
_ROUNDING = 0.99  # pixels by which an export may move a box's edge
_OUTLINE_ROUNDING = 0.25  # and an outline, on average
_INTACT = 0.95  # of a region's pixels
_ALONE = Context()
_PLACE_AND_CLASS = attrgetter("box", "category")


class Obstacle(NamedTuple):
    """Why a fix is not made."""

    why: str
    detail: str


DONE = Obstacle("done", "The labels hold this fix already.")
CHANGED = Obstacle("label_not_found", "Its label has been changed or removed since it was judged.")
NO_PIXELS = Obstacle("no_fix", "It changes no pixel.")
TAKEN = Obstacle("label_not_found", "The labels at its place have been changed since it was judged.")


def with_context(findings: Sequence[Finding], labels: Layer, shape: Shape) -> list[Finding]:
    """The findings of these `labels`, each with what lies at its place."""
    if labels.class_map is not None:
        return [one.replace(context=map_context(one, labels.class_map)) for one in findings]
    if not findings:
        return []
    regions, objects = labels.regions, Objects(shape)
    pairs = box_pairs(box_array([one.region for one in findings]), box_array(regions)).at_least(NEAR)
    return [
        objects.described(one, [regions[at] for at in near]) if near else one.replace(context=_ALONE)
        for one, near in zip(findings, pairs.by_row(len(findings)), strict=True)
    ]


@dataclass(frozen=True)
class Objects:
    """Tells an image's objects apart. `slack` is how many times the usual rounding they may be off."""

    shape: Shape
    slack: float = 1

    def described(self, finding: Finding, near: Sequence[Region]) -> Finding:
        label = finding.label
        others = [one for one in near if label is None or one.place != label.place]
        if not others:
            return finding.replace(context=_ALONE)
        neighbours = tuple([Region(one.category, one.box) for one in sorted(others, key=_PLACE_AND_CLASS)])
        finding = finding.replace(context=Context(neighbours))
        if label is None or [one.category for one in near].count(label.category) < 2:
            return finding
        return finding.replace(context=Context(neighbours, max(len(self.alike(finding, near)), 1)))

    def around(self, findings: Sequence[Finding], labels: Sequence[Region]) -> list[list[Region]]:
        """For each finding, the only `labels` that can matter to it."""
        return [[labels[at] for at in near] for near in regions_near(findings, labels, self.slack)]

    def alike(self, finding: Finding, labels: Sequence[Region]) -> list[Region]:
        """The labels that may be the finding's own: of its class and shape, and no nearer to a neighbour or its fix."""
        if (own := finding.label) is None:
            return []
        rivals = [*(finding.context.neighbours if finding.context else ()), *finding.results]
        rivals = [rival for rival in rivals if rival.category == own.category]
        return [
            label
            for label in labels
            if self.is_same(own, label) and not any(self._is_nearer(label, rival, own) for rival in rivals)
        ]

    def is_same(self, seen: Region, label: Region) -> bool:
        if seen.category != label.category or _distance(seen, label) > _ROUNDING * self.slack:
            return False
        if not (seen.outline and label.outline):
            return _distance(seen, label) < 1e-6 or overlap(seen, label, self.shape) >= NEAR
        iou, areas = overlap(seen, label, self.shape), sum(mask_area(rle_of(one, self.shape)) for one in (seen, label))
        girth = 2 * (seen.box[2] - seen.box[0] + seen.box[3] - seen.box[1])
        return areas * (1 - iou) / (1 + iou) <= _OUTLINE_ROUNDING * self.slack * girth

    def _is_nearer(self, label: Region, rival: Region, own: Region) -> bool:
        if rival.outline and own.outline:
            return overlap(label, rival, self.shape) > overlap(label, own, self.shape)
        return _distance(label, rival) < _distance(label, own) - 1e-6

    def newcomers(self, finding: Finding, labels: Sequence[Region]) -> list[Region]:
        """The labels on the finding's object that were not there when it was made."""
        near = near_labels(finding.region, labels, NEAR)
        for neighbour in finding.context.neighbours if finding.context else ():
            if same := [label for label in near if self.is_same(neighbour, label)]:
                near.remove(min(same, key=lambda label: _distance(label, neighbour)))
        return near

    def holds_result(self, finding: Finding, labels: Sequence[Region]) -> bool:
        """Whether some label is what the fix makes of the finding's own. A format may have rounded or cut it."""
        own, result = finding.region, finding.result
        if finding.added:
            copies = self.alike(finding, labels)
            return not self.unlabelled(finding.results, [label for label in labels if label not in copies], ON_IT)
        return result is not None and any(
            label.category == result.category
            and (own.category != result.category or self._is_nearer(label, result, own))
            for label in near_labels(result, labels, NEAR if result.outline else ON_IT)
        )

    def unlabelled(self, parts: Sequence[Region], labels: Sequence[Region], same_object_iou: float) -> list[Region]:
        """The `parts` that have no label. One label serves one part, and must be surely on it if of another class."""
        pairs = [
            (iou, at, id(label))
            for at, part in enumerate(parts)
            for label in near_labels(part, labels, NEAR)
            for iou in [overlap(part, label, self.shape)]
            if not label.crowd and iou >= (NEAR if label.category == part.category else same_object_iou)
        ]
        served: dict[int, int] = {}
        for _, at, label in sorted(pairs, key=lambda pair: -pair[0]):
            if label not in served.values():
                served.setdefault(at, label)
        return [part for at, part in enumerate(parts) if at not in served]

    def repeats(self, finding: Finding, other: Finding) -> bool:
        """Whether `other` leaves each of the labels that the finding does."""
        return all(
            any(one.category == own.category and overlap(own, one, self.shape) >= NEAR for one in other.results)
            for own in finding.results
        )

    def addition(self, finding: Finding, labels: Sequence[Region], same_object_iou: float) -> Obstacle | None:
        """What keeps a `missing` label from being added."""
        new = finding.outcome
        others = self.newcomers(finding, labels) if finding.context else near_labels(new, labels, same_object_iou)
        others = [label for label in others if overlap(new, label, self.shape) >= NEAR / 2]
        if any(label.category == new.category for label in others):
            return DONE
        is_taken = finding.context and any(overlap(new, label, self.shape) >= same_object_iou for label in others)
        return TAKEN if is_taken else None

    def would_double(self, finding: Finding, others: Sequence[Region], same_object_iou: float) -> bool:
        """Whether the right label has been drawn since, and the wrong one left beside it."""
        new, drawn = finding.result, self.newcomers(finding, others) if finding.context else []
        return new is not None and any(
            one.category == new.category and overlap(new, one, self.shape) >= same_object_iou for one in drawn
        )

    def own_labels(self, findings: Sequence[Finding], labels: Sequence[Region]) -> list[Region | Obstacle]:
        """For each accepted finding with a label, that label as it is now.

        Each fix uses up one of its label's copies. So where fewer are left than were seen, as many fixes are done.
        """
        batches: dict[tuple[int, int, object], list[int]] = defaultdict(list)
        around = self.around(findings, labels)
        alike = list(map(self.alike, findings, around))
        for index, finding in enumerate(findings):
            copies = (finding.context and finding.context.copies) or len(alike[index])
            batches[-copies, finding.region.category, id(alike[index][0]) if alike[index] else -index].append(index)
        found: dict[int, Region | Obstacle] = {}
        taken: set[int] = set()
        for (negated, *_), batch in sorted(batches.items(), key=lambda item: item[0][0]):
            left = [label for label in alike[batch[0]] if id(label) not in taken]
            left = left or alike[batch[0]]  # then two fixes want one label, which is a conflict
            made = {index: self.holds_result(findings[index], around[index]) for index in batch}
            batch.sort(key=lambda index: (not made[index], findings[index].kind.gives_label))
            used_up = len(batch) if not left or len(left) > -negated else -negated - len(left)
            for index in batch[:used_up]:
                is_gone = not findings[index].result and len(self.newcomers(findings[index], around[index])) <= len(
                    left
                )
                found[index] = DONE if (made[index] or is_gone) and len(left) <= -negated else CHANGED
            waiting = batch[used_up:]
            chosen = _shared_out([findings[index].region for index in waiting], left)
            found |= dict(zip(waiting, chosen, strict=True))
            taken.update(map(id, chosen))
        removals = self.around(findings, [finding.region for finding in findings if not finding.result])
        return [
            DONE if isinstance(found[at], Region) and _was_a_double(finding, around[at], removals[at]) else found[at]
            for at, finding in enumerate(findings)
        ]


def _shared_out(wanted: Sequence[Region], labels: Sequence[Region]) -> list[Region]:
    """One of the equal `labels` for each: that at its place if there is one, and different ones while they last."""
    places = {one.place for one in wanted}
    by_place = {label.place: label for label in labels if label.place in places}
    free = [label for label in labels if label.place not in by_place]
    for one in wanted:
        if one.place not in by_place:
            free.sort(key=lambda label: one.id is not None and label.id == one.id)
            by_place[one.place] = free.pop() if free else labels[0]
    return [by_place[one.place] for one in wanted]


def _was_a_double(finding: Finding, labels: Sequence[Region], removals: Sequence[Region]) -> bool:
    """Whether a removal would now take an object's last label, where the reviewer saw others that stay."""
    own = finding.region
    twins = [one for one in finding.context.neighbours if one.category == own.category] if finding.context else []
    seen = 1 + len(near_labels(own, twins, ON_IT))
    return (
        not finding.result
        and len(near_labels(own, labels, NEAR)) == 1
        and len(near_labels(own, removals, ON_IT)) < seen
    )


def near_labels(region: Region, labels: Sequence[Region], least_iou: float) -> list[Region]:
    overlaps = box_iou(box_array([region]), box_array(labels))[0]
    return [labels[index] for index in np.flatnonzero(overlaps >= least_iou).tolist()]


def _distance(first: Region, second: Region) -> float:
    return max(abs(one - other) for one, other in zip(first.box, second.box, strict=True))


def map_context(finding: Finding, class_map: ClassMap) -> Context:
    shape = class_map.shape[0], class_map.shape[1]
    crop = crop_of(finding.region, shape).padded(1, shape)
    values = class_map[crop.window]
    counts = np.bincount(values[crop.mask] - VOID)
    beneath = {int(at) + VOID: int(counts[at]) for at in np.flatnonzero(counts)}
    rim = cv2.dilate(crop.mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~crop.mask
    touching = int(np.count_nonzero(values[rim] == finding.region.category)) if finding.label else 0
    new = finding.replacement and crop_of(finding.replacement, shape)
    displaced = tuple(np.unique(class_map[new.window][new.mask]).tolist()) if new else ()
    return Context(beneath=beneath, touching=touching, displaced=displaced)


def _taken_since(finding: Finding, class_map: ClassMap) -> tuple[Crop, float]:
    """The pixels of a move's new place that have been given yet another class, and their share of it."""
    if not (finding.replacement and finding.context and finding.context.displaced):
        return Crop(0, 0, np.zeros((0, 0), bool)), 0
    new = crop_of(finding.replacement, (class_map.shape[0], class_map.shape[1]))
    taken = new.where(~np.isin(class_map[new.window], [*finding.context.displaced, finding.region.category]))
    return taken, taken.area / max(new.area, 1)


def map_is_intact(finding: Finding, class_map: ClassMap, slack: float = 1) -> bool:
    """Whether the finding's region still has the classes that it had, and has not grown."""
    now, then = map_context(finding, class_map), finding.context
    area = max(sum(now.beneath.values()), 1)
    if then is None:
        own = now.beneath.get(finding.region.category, 0) / area
        return own >= (NEAR if finding.region.place is None else _INTACT) if finding.label else own < NEAR
    if 1 - _taken_since(finding, class_map)[1] < (NEAR if slack > 1 else _INTACT):
        return False
    scale = area / max(sum(then.beneath.values()), 1)
    kept = sum(min(pixels * scale, now.beneath.get(category, 0)) for category, pixels in then.beneath.items())
    left, top, right, bottom = finding.region.box
    rim = 2 * (right - left + bottom - top)
    if slack > 1:  # resizing moves the pixels along an outline
        return kept >= max(_INTACT * area - _OUTLINE_ROUNDING * slack * rim, NEAR * area)
    return kept >= _INTACT * area and now.touching - then.touching <= _OUTLINE_ROUNDING * rim / 2


def painted_over(fix: Finding, others: Sequence[Finding], class_map: ClassMap) -> bool:
    """Whether the map holds the fix, but for a share of it where it holds some of the `others`."""
    shape = class_map.shape[0], class_map.shape[1]
    own = [crop_of(area, shape) for area in fix.paint]
    held = [np.zeros(crop.mask.shape, bool) for crop in own]

    def share_held(areas: Sequence[Region]) -> float:
        for area in areas:
            other = crop_of(area, shape)
            for crop, mask in zip(own, held, strict=True):
                mask |= crop.mask & other.over(crop) & (class_map[crop.window] == area.category)
        return sum(map(np.count_nonzero, held)) / max(sum(crop.area for crop in own), 1)

    theirs = [area for other in others for area in other.paint]
    touching = [area for mine in fix.paint for area in near_labels(mine, theirs, 1e-9)]
    return share_held(fix.paint) >= 1 - ON_IT and share_held(touching) >= _INTACT


def map_fix(seen: Finding, edited: Finding, class_map: ClassMap, slack: float) -> Finding | Obstacle:
    """The fix as it is still to be painted. Pixels that have been given yet another class since are left alone."""
    shape = class_map.shape[0], class_map.shape[1]
    areas = [(area.category, crop_of(area, shape)) for area in edited.paint]
    if not (to_do := _to_paint(areas, class_map)):
        is_as_seen = seen.context and seen.context.beneath == map_context(seen, class_map).beneath
        return NO_PIXELS if is_as_seen else DONE
    if not map_is_intact(seen, class_map, slack):
        return DONE if to_do <= (1 - _INTACT) * sum(crop.area for _, crop in areas) else CHANGED
    if seen.context is None:
        return edited
    own = crop_of(seen.region, shape)
    changed = own.where(~np.isin(class_map[own.window], list(seen.context.beneath)))
    taken, _ = _taken_since(seen, class_map)
    parts = [(category, crop.where(~changed.over(crop) & ~taken.over(crop))) for category, crop in areas]
    if not _to_paint(parts, class_map):
        return CHANGED
    return edited.replace(paint=tuple(crop.region(category, shape) for category, crop in parts if crop.area))


def _to_paint(areas: Sequence[tuple[int, Crop]], class_map: ClassMap) -> int:
    return sum(int(np.count_nonzero(class_map[crop.window][crop.mask] != category)) for category, crop in areas)
