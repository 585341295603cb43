"""Carrying a folder's verdicts over to a new audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from lederr.audits.audit import Audit
from lederr.audits.claims import Claim
from lederr.audits.draft import Draft
from lederr.audits.following import Followed, Follower, by_image
from lederr.audits.recognition import readable_labels
from lederr.audits.records import Record, Seen, is_drawn, to_annotation
from lederr.audits.same_claim import is_same_claim, twins_of
from lederr.audits.whole_images import ImageTraits
from lederr.fixes.edits import overlap
from lederr.fixes.plan import Approval, Care
from lederr.fixes.standing import CHANGED, DONE, NEAR, ON_IT, Objects, Obstacle, map_is_intact
from lederr.structures import Dataset, Finding, Kind, Layer, Ranked, Task
from lederr.structures.masks import Shape, crop_of
from lederr.structures.nearby import Places, findings_near
from lederr.structures.verdict import Verdict, settle
from lederr.support.lazy import mapped
from lederr.support.progress import track


@dataclass
class Carried:
    claims: list[Claim] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=lambda: {"carried": 0, "done": 0, "lost": []})


def carry_over(earlier: Audit, dataset: Dataset, ranked: Draft, min_area: int) -> Carried:
    """Tie each judged claim to the finding that makes it again, and say what became of the others.

    The findings are left with keys that no other claim has.
    """
    if not (claims := earlier.claims(log := earlier.log())):
        return Carried()
    ids = dict(zip(dataset.classes.names, dataset.classes.ids, strict=False))
    images = ImageTraits(ranked.images, dataset.format, ids)
    follower = Follower(earlier, dataset, min_area, mapped(lambda image: image.sha256, ranked.images))
    followed = follower.follow(claims, log)
    positions = ranked.rows_of(one.index for one in followed)
    heirs: dict[int, Followed] = {}
    for index, here in track(groups := by_image(followed).items(), "Carrying verdicts over", len(groups)):
        entry = dataset.entries[index]
        done = _check(here, follower, readable_labels(entry), entry.image.shape)
        items = {position: ranked[position] for position in positions[index]}
        made = findings_near([item.finding for item in items.values()], _touched(done, entry.image.shape))
        for (position, item), near in zip(items.items(), made, strict=True):
            if (changed := _after(item, [done[at] for at in near], dataset.task)) is not item:
                items[position] = ranked[position] = changed
        heirs |= heirs_among(here, items, follower)
    for one in followed:
        one.claim.keys = [
            key for key in one.claim.keys if key in log.lines or key in one.claim.seen or earlier.record(key)
        ]
    _free_keys(ranked, heirs, followed, bool(earlier.report.images))
    audit = ranked.table.hash[:12]
    for one in followed:
        if one.seen is None and one.key in ranked.table:  # its key alone finds it
            one.obstacle = None
        one.claim.seen = {key: _anchored(seen, one, follower, images) for key, seen in one.claim.seen.items()}
    for position, one in heirs.items():
        item, claim = ranked[position], one.claim
        claim.keys = [*(key for key in claim.keys if key != item.key), item.key]
        claim.audits.add(audit)
        if item.key in claim.seen and not _accepts(one):  # whoever accepts it now sees today's labels around it
            claim.seen[item.key] = replace(as_seen(item, ranked), image=images.completed(item.index))
    return Carried([one.claim for one in followed], _summary([one for one in followed if one.votes]))


def as_seen(item: Ranked, draft: Draft) -> Seen:
    """What someone who judges this finding of the `draft` will have before them."""
    annotation = to_annotation(item.finding, item.image.shape, draft.scribe.names, draft.scribe.task)
    record = msgspec.convert(annotation | {"key": item.key, "kind": item.finding.kind.value}, Record)
    return Seen(draft.images[item.index], record.without_report(), draft.table.hash[:12])


def settled_findings(earlier: Audit, dataset: Dataset, min_area: int) -> list[tuple[int, Finding, bool]]:
    """What reviewers have settled about these labels: an entry's index, a finding, and whether it is an error."""
    log, follower, settled = earlier.log(), Follower(earlier, dataset, min_area), []
    for index, here in by_image(follower.follow(earlier.claims(log), log)).items():
        looked_at = (one for one in here if one.care is Care.LOOKED_AT and not one.is_unflagged)
        outcomes = [(one, settle(one.votes.values())) for one in looked_at if not _is_taken_back(one)]
        fixes = (follower.approval(one, said.edit) for one, said in outcomes if said.verdict is Verdict.ACCEPT)
        entry, approvals = dataset.entries[index], [fix for fix in fixes if isinstance(fix, Approval)]
        for fix in follower.fixed(index, approvals, readable_labels(entry), ON_IT)[1]:
            if isinstance(fix, Finding) and (fix.paint or not fix.label or fix.label.place is not None):
                settled.append((index, fix, True))
        settled += [
            (index, one.finding, False) for one, said in outcomes if one.finding and said.verdict is Verdict.REJECT
        ]
    return settled


def _accepts(one: Followed) -> list[Any]:
    """Of an unflagged label, only those with a fix."""
    return [
        line for line in one.votes.values() if line.verdict is Verdict.ACCEPT and (line.edit or not one.is_unflagged)
    ]


def _is_taken_back(one: Followed) -> bool:
    """To reject one's own drawing does not say that no object is there."""
    return all(map(is_drawn, one.claim.keys)) and not _accepts(one)


def _check(here: Sequence[Followed], follower: Follower, labels: Layer, shape: Shape) -> list[Approval]:
    """Note each claim's obstacle, if these labels give it one. Returns the accepted fixes that are done."""
    accepted: list[tuple[Followed, Approval]] = []
    findings = [one.finding for one in here if one.finding]
    around = Objects(shape, max(map(follower.slack, here))).around(findings, labels.regions)
    for one, near in zip(here, around, strict=True):
        assert one.finding is not None
        if accepts := _accepts(one):
            approval = follower.approval(one, accepts[-1].edit)
            if isinstance(approval, Approval):
                accepted.append((one, approval))
            else:
                one.obstacle = approval
        elif labels.class_map is not None:
            one.obstacle = None if map_is_intact(one.finding, labels.class_map, follower.slack(one)) else CHANGED
        elif one.finding.label and not follower.objects(one).alike(one.finding, near):
            one.obstacle = CHANGED
    results = follower.standings(here[0].index, [fix for _, fix in accepted], labels)
    for (one, _), result in zip(accepted, results, strict=True):
        one.obstacle = result if isinstance(result, Obstacle) else None
    return [approval for one, approval in accepted if one.obstacle == DONE]


def _touched(done: Sequence[Approval], shape: Shape) -> list[Finding]:
    """Findings that cover what each fix changed, with its edit."""
    return [fix.finding if fix.finding.paint else fix.mended(shape) for fix in done]


def _after(item: Ranked, done: Sequence[Approval], task: Task) -> Ranked:
    """The finding, with the keys of the fixes that it would change again or undo."""
    finding, shape = item.finding, item.image.shape

    def reverses(fix: Approval) -> bool:
        if finding.paint:
            made = crop_of(fix.finding.region, shape)
            iou = overlap(fix.finding.region, finding.region, shape)
            return iou > 0 and iou * (made.area + crop_of(finding.region, shape).area) / (1 + iou) >= ON_IT * made.area
        mended = fix.mended(shape)
        if not mended.result or not finding.label:
            return not mended.result and not finding.label and overlap(mended.region, finding.region, shape) >= NEAR
        return any(
            made.category == finding.given and overlap(made, finding.region, shape) >= NEAR for made in mended.results
        )

    # An edit may give a whole image any class, and so undo any of its fixes.
    after = tuple(fix.keys[0] for fix in done if not task.has_places or reverses(fix))
    return (
        item.replace(finding=finding.replace(context=replace(finding.context, after=after)))
        if after and finding.context
        else item
    )


def heirs_among(here: Sequence[Followed], items: dict[int, Ranked], follower: Follower) -> dict[int, Followed]:
    """For the positions of some findings, the claim that each makes again. One to one, the closest first."""
    pairs, listed = [], list(items.items())
    places = Places.of_findings([item.finding for _, item in listed])
    for number, one in enumerate(here):
        if (seen := one.finding) is None or one.obstacle or one.is_unflagged or _is_taken_back(one):
            continue
        for position, item in map(listed.__getitem__, places.near(seen)):
            # A label that was right alone may be wrong once it has a double.
            is_settled = _accepts(one) or seen.context is None or twins_of(item.finding) <= twins_of(seen)
            if is_settled and is_same_claim(seen, item.finding, follower.objects(one)):
                closeness = overlap(seen.outcome, item.finding.outcome, item.image.shape)
                pairs.append((item.key not in one.claim.keys, -closeness, not one.votes, position, number))
    heirs, taken = dict[int, int](), set[int]()
    for *_, position, number in sorted(pairs):
        if position not in heirs and number not in taken:
            heirs[position] = number
            taken.add(number)
    return {position: here[number] for position, number in heirs.items()}


def _free_keys(ranked: Draft, heirs: dict[int, Followed], followed: Sequence[Followed], is_repeat: bool) -> None:
    """A finding that hashes to the key of another claim, such as the twin of a removed label, gets its own.

    A verdict of which only the key is left goes to the finding with that key, unless a removal may have been made.
    """
    table, given = ranked.table, dict[str, int]()

    def is_removal(key: str) -> bool:
        at = table.position(key)
        return is_repeat and at is not None and table.varieties[table.variety[at]].kind == Kind.SPURIOUS

    owners = {key: one for one in followed for key in one.claim.keys if one.seen or (is_removal(key) and _accepts(one))}
    for position in np.sort(table.positions(owners)).tolist():
        if owners[own := table.keys[position].decode()] is not heirs.get(position):
            keys = (f"{own.partition('-')[0]}-{number}" for number in count(2))
            free = (key for key in keys if key not in given and table.position(key) is None)
            given[next(key for key in free if owners.get(key) in (None, heirs.get(position)))] = position
    for key, position in given.items():
        ranked[position] = ranked[position].replace(key=key)


def _anchored(seen: Seen, one: Followed, follower: Follower, images: ImageTraits) -> Seen:
    """With the image and the classes under their present names, so that the next change is again a small one."""
    names = dict.fromkeys([*dict(seen.renamed), *follower.class_changes])
    renamed = [(name, new) for name in names if (new := follower.present_name(seen, name)) not in (None, name)]
    image = seen.image
    if one.index >= 0:
        now = images.completed(one.index)
        image = replace(now, width=image.width, height=image.height, sha256=now.sha256 or image.sha256)
    elif one.obstacle == DONE:
        image = replace(image, is_removed=True)
    return replace(seen, image=image, renamed=renamed)


def _summary(judged: Sequence[Followed]) -> dict[str, Any]:
    lost = [one for one in judged if one.obstacle not in (None, DONE)]
    return {
        "carried": len(judged) - len(lost),
        "done": sum(one.obstacle == DONE and bool(_accepts(one)) for one in judged),
        "lost": [
            {"key": one.key, "file_name": one.seen and one.seen.image.file_name} | one.obstacle._asdict()
            for one in lost
            if one.obstacle
        ],
    }
