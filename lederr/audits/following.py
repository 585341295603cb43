"""Following what was judged into the labels as they are now."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice

from lederr.audits.audit import Audit
from lederr.audits.claims import Claim
from lederr.audits.recognition import ImageFinder, NearbyLabels, class_changes, in_shares
from lederr.audits.records import UNFLAGGED, ImageRecord, Seen, class_indices, is_drawn
from lederr.audits.same_claim import is_repeat
from lederr.audits.verdicts import VerdictLog
from lederr.audits.whole_images import WholeImageFinder
from lederr.fixes.edits import place_of, resized, resized_region, without_outlines
from lederr.fixes.plan import Approval, Care, Standing, fix_image, standings
from lederr.fixes.standing import CHANGED, DONE, ON_IT, Objects, Obstacle, map_context
from lederr.fixes.whole import fix_whole_image, whole_standings
from lederr.formats import holds_one_label, is_left_out
from lederr.structures import VOID, Box, Dataset, Finding, Layer, Task
from lederr.structures.boxes import from_xywh
from lederr.structures.finding import class_name
from lederr.structures.nearby import findings_near
from lederr.structures.verdict import Edit, Verdict, Votes

_WITNESSES = 1000
_SLACK_OF_A_RESIZE = 2
_NOT_KEPT = Obstacle("gone", "The latest audit has no such finding, and what was judged was not kept.")
_NO_IMAGE = Obstacle("gone", "Its image is no longer among the labels', or cannot be told from another.")
_NO_ROW = Obstacle("gone", "The array has another length or order, or this row other labels. It may be another image.")
_LEFT_OUT = Obstacle("left_out", "A faulty label may be this object's. Mend it first: `lederr check` lists it.")


@dataclass(eq=False)
class Followed:
    """A claim in the present labels. `seen` is what was judged under `key`.

    If anyone accepted it, that is what one of them drew, or else what the last to take a look saw.
    """

    claim: Claim
    votes: Votes
    key: str
    seen: Seen | None
    index: int = -1  # its entry
    finding: Finding | None = None  # in that entry's size and classes
    obstacle: Obstacle | None = None
    classes: dict[str | None, int] = field(default_factory=dict)  # by the names that were seen

    @property
    def is_unflagged(self) -> bool:
        return self.seen is not None and self.seen.claim.kind == UNFLAGGED

    @property
    def care(self) -> Care:
        return max(
            (Care.BULK if line.bulk else Care.LOOKED_AT for line in self.votes.values()), default=Care.UNREVIEWED
        )


class Follower:
    def __init__(
        self, audit: Audit, dataset: Dataset, min_area: int, hashes: Sequence[str | None] = (), is_part: bool = False
    ) -> None:
        """A `dataset` that `is_part` of the labels has only some entries, so the audit's images are no guide to it."""
        self._audit, self.dataset = audit, dataset
        self._finder = ImageFinder(dataset, min_area, () if is_part else audit.report.images, hashes)
        self._is_as_audited = not is_part and audit.has_audited(dataset)
        self._found: dict[object, int | None] = {}
        self._fixed: dict[str, list[Box]] = defaultdict(list)
        self._whole = None if dataset.task.has_places else WholeImageFinder(dataset, hashes, _unreviewed_images(audit))

    def follow(self, claims: Sequence[Claim], log: VerdictLog) -> list[Followed]:
        """Claims that turn out to be one, as those from two copies of a folder can, are joined."""
        followed = [self._unplaced(claim, log) for claim in claims]
        for one in followed:
            if one.seen and self._whole:
                self._whole.expect(one.seen, one.votes)
            elif seen := one.seen:
                boxes = [seen.claim.suggested_bbox or seen.claim.bbox, *(part.bbox for part in seen.claim.added)]
                corners = [*map(from_xywh, boxes), *_edited_boxes(one.votes, seen.image)]
                self._fixed[seen.image.file_name] += in_shares(corners, seen.image.shape).tolist()
        kept: list[Followed] = []
        homes: list[int] = []  # for each claim so far: where it went in `kept`
        for one, near in zip(followed, _earlier_nearby([*map(self._placed, followed)]), strict=True):
            at = next((at for at in sorted({homes[other] for other in near}) if self.are_one(kept[at], one)), None)
            homes.append(len(kept) if at is None else at)
            if at is None:
                kept.append(one)
            else:
                first, second = kept[at].claim, one.claim
                joined = Claim(first.keys + second.keys, first.seen | second.seen, first.audits | second.audits)
                kept[at] = self._placed(self._unplaced(joined, log))
        return kept

    def standings(self, index: int, approvals: Sequence[Approval], labels: Layer) -> list[Standing]:
        """Whether each fix of one entry is still to be made, or why not."""
        shape = self.dataset.entries[index].image.shape
        return whole_standings(approvals, labels, shape) if self._whole else standings(approvals, labels, shape, ON_IT)

    def fixed(
        self, index: int, approvals: Sequence[Approval], labels: Layer, same_object_iou: float, distinct: bool = False
    ) -> tuple[Layer, list[Standing]]:
        """One entry's corrected labels, and what became of each fix."""
        entry = self.dataset.entries[index]
        if self._whole:
            return fix_whole_image(approvals, labels, entry.image.shape, holds_one_label(entry))
        return fix_image(approvals, labels, entry.image.shape, same_object_iou, distinct)

    def unjudged(self, key: str) -> Followed:
        seen = self._audit.seen(key)
        return self._placed(Followed(Claim([key], audits={seen.audit} if seen else set()), {}, key, seen))

    def approval(self, one: Followed, edit: Edit | None) -> Approval | Obstacle:
        """The claim's fix with the reviewers' `edit`, as far as the labels can take it at all."""
        if one.finding is None or one.seen is None:
            return one.obstacle or _NOT_KEPT
        edit, entry = edit or Edit(), self.dataset.entries[one.index]
        for name in sorted({*one.seen.claim.classes_written, *filter(None, [edit.category])}):
            if self.present_name(one.seen, name) is None:
                return _in_doubt(name)
            if name not in one.classes:
                return Obstacle("bad_edit", f"The labels have no class {name!r}.")
        try:
            place = place_of(edit, one.seen.image.info) if self.dataset.task.has_places else None
        except ValueError as error:
            return Obstacle("bad_edit", str(error))
        place = place and resized_region(place, one.seen.image.shape, entry.image.shape)
        if place and not self.dataset.task.has_outlines:
            place = place.replace(outline=None)
        keys, category = [one.key, *one.claim.keys], one.classes.get(edit.category)
        approval = Approval(
            keys, one.finding, category, place, one.care, self.slack(one), one.seen.audit, is_drawn(one.key)
        )
        new = approval.mended(entry.image.shape).new_labels if one.finding.new_labels else ()
        return _LEFT_OUT if any(is_left_out(entry, label) for label in new) else approval

    def slack(self, one: Followed) -> float:
        assert one.seen is not None
        before, now = one.seen.image.shape, self.dataset.entries[one.index].image.shape
        return 1 if before == now else _SLACK_OF_A_RESIZE * max(now[0] / before[0], now[1] / before[1], 1)

    def objects(self, one: Followed) -> Objects:
        return Objects(self.dataset.entries[one.index].image.shape, self.slack(one))

    def present_name(self, seen: Seen, name: str) -> str | None:
        """None for a class that is in doubt."""
        name = dict(seen.renamed).get(name, name)
        return self.class_changes.get(name, name)

    @cached_property
    def class_changes(self) -> dict[str, str | None]:
        before, classes = self._audit.class_names, self.dataset.classes
        if not classes.ids:  # the labels spell their classes out
            return class_changes({one: one for one in before}, {one: one for one in classes.names}, self._witnesses())
        # The first release kept no ids, so positions stand in.
        ids = self._audit.summary.get("class_ids")
        now = dict(zip(classes.names, classes.ids if ids else range(len(classes)), strict=True))
        return class_changes(dict(zip(before, ids or range(len(before)), strict=True)), now, self._witnesses())

    def _witnesses(self) -> Iterator[tuple[str, str | None]]:
        """The class of some labels that the audit flagged, and that of the label with their shape now."""
        report, names = self._audit.report, self.dataset.classes.names
        labels_of = lru_cache(8)(lambda index: NearbyLabels(self.dataset.entries[index]))
        for record in islice((record for record in report.records if record.given), _WITNESSES):
            image = self._audit.image_as_seen(record.image_number)
            if record.given is None or (index := self._index_of(image, is_ours=True)) is None:
                continue
            entry = self.dataset.entries[index]
            labels = labels_of(index).around(finding := resized(record.finding({}), image.shape, entry.image.shape))
            if labels.class_map is not None:
                beneath = map_context(finding, labels.class_map).beneath
                present = [class_name(max(beneath, key=beneath.__getitem__, default=VOID), names)]
            else:
                is_same = Objects(entry.image.shape).is_same
                present = [
                    names[x.category] for x in labels.regions if is_same(finding.region, x.replace(category=VOID))
                ]
            yield record.given, record.given if record.given in present else next(iter(present), None)

    def _unplaced(self, claim: Claim, log: VerdictLog) -> Followed:
        votes, lines = log.votes(claim.keys), log.in_order(claim.keys)
        lines.sort(
            key=lambda line: (
                line.finding in claim.seen,
                votes.get(line.reviewer) is line,
                line.verdict is Verdict.ACCEPT,
                not line.bulk,
                is_drawn(line.finding),
            )
        )
        key = lines[-1].finding if lines else [*claim.keys, *claim.seen][-1]  # its lines may have been deleted
        return Followed(claim, votes, key, claim.seen.get(key))

    def _placed(self, one: Followed) -> Followed:
        if (seen := one.seen) is None:
            one.obstacle = _NOT_KEPT
            return one
        if (index := self._index_of(seen.image, self._audit.has_followed(one.key))) is None:
            is_done = self._whole and self._whole.went_with_its_image(seen, one.votes)
            one.obstacle = DONE if is_done else _NO_ROW if seen.image.rows and not seen.image.sha256 else _NO_IMAGE
            return one
        one.index, one.classes = index, self._classes(seen)
        finding = seen.claim.finding(one.classes)
        if seen.claim.given and self.present_name(seen, seen.claim.given) is None:
            one.obstacle = _in_doubt(seen.claim.given)
        elif not one.is_unflagged and bool(finding.paint) != (self.dataset.task is Task.SEMANTIC):
            one.obstacle = CHANGED
        else:
            if not self.dataset.task.has_outlines:
                finding = without_outlines(finding)
            one.finding = resized(finding, seen.image.shape, self.dataset.entries[index].image.shape)
        return one

    def _classes(self, seen: Seen) -> dict[str | None, int]:
        if not seen.renamed and not self.class_changes:
            return self._indices
        names = {*self.dataset.classes.names, *self.class_changes, *dict(seen.renamed)}
        return {name: self._indices[now] for name in names if (now := self.present_name(seen, name)) in self._indices}

    @cached_property
    def _indices(self) -> dict[str | None, int]:
        return class_indices(self.dataset.classes.names)

    @cached_property
    def _by_name(self) -> dict[object, list[int]]:
        """Of the images that have not been through any change since the audit."""
        count = min(len(self._audit.report.images), len(self.dataset.entries)) if self._is_as_audited else 0
        positions: dict[object, list[int]] = defaultdict(list)
        for at in reversed(range(count)):
            positions[self.dataset.entries[at].image.name].append(at)
        return positions

    def _index_of(self, image: ImageRecord, is_ours: bool) -> int | None:
        if (image.classes is None) != self.dataset.task.has_places:
            return None
        spelled, listed = _spelled(image), self._audit.report.images
        if self._whole:
            if spelled not in self._found:
                self._found[spelled] = self._whole.find(image)
            return self._found[spelled]
        for at in self._by_name.get(image.file_name, ()):
            if _spelled(listed[at]) == spelled:
                return at
        if (spelled, is_ours) not in self._found:
            fixed = in_shares(self._fixed[image.file_name], (1, 1))
            self._found[spelled, is_ours] = self._finder.find(image, fixed, is_ours)
        return self._found[spelled, is_ours]

    def are_one(self, first: Followed, second: Followed) -> bool:
        one, other = first.finding, second.finding
        if not (one and other) or first.claim.audits & second.claim.audits or first.is_unflagged or second.is_unflagged:
            return False
        if is_drawn(first.key) or is_drawn(second.key):  # rejecting a poor suggestion must not take a drawing back
            return False
        return is_repeat(one, other, self.objects(first))


def by_image(followed: Iterable[Followed]) -> dict[int, list[Followed]]:
    groups = defaultdict(list)
    for one in followed:
        if one.finding:
            groups[one.index].append(one)
    return groups


def _earlier_nearby(followed: Sequence[Followed]) -> list[Sequence[int]]:
    """For each, the positions of those before it that it may be one with."""
    by_image: dict[int, dict[int, Finding]] = defaultdict(dict)
    for at, one in enumerate(followed):
        if one.finding:
            by_image[one.index][at] = one.finding
    earlier: list[Sequence[int]] = [()] * len(followed)
    for here in (here for here in by_image.values() if len(here) > 1):
        positions, findings = list(here), list(here.values())
        for at, near in zip(positions, findings_near(findings, findings), strict=True):
            earlier[at] = [positions[other] for other in near if positions[other] < at]
    return earlier


def _edited_boxes(votes: Votes, image: ImageRecord) -> Iterator[Box]:
    for line in votes.values():
        with suppress(ValueError):  # `approval` reports it
            if line.edit and (place := place_of(line.edit, image.info)):
                yield place.box


def _spelled(image: ImageRecord) -> object:
    return str(image.id), image.traits


def _unreviewed_images(audit: Audit) -> set[str]:
    changes = (audit.latest_changes() or {}).get("changes", ())
    return {change["file_name"] for change in changes if not change["reviewed"]}


def _in_doubt(name: str) -> Obstacle:
    return Obstacle(
        "class_changed", f"The class list was edited, and {name!r} has moved in it. Check it, and audit again."
    )
