"""From one image as it came back to its verdicts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from lederr.audits.exchange.batch import Baseline, Offer
from lederr.audits.exchange.changes import Differences, Remark, edit_of, is_same_shape
from lederr.audits.exchange.flags import flag_geometries, shows_suggestion
from lederr.audits.exchange.maps import compare_maps
from lederr.audits.exchange.objects import compare_objects
from lederr.audits.records import DRAWN, Record, to_annotation
from lederr.fixes.plan import fix_image
from lederr.fixes.standing import Obstacle, with_context
from lederr.formats.faults import counted
from lederr.formats.handover.forms import CROWD, ToolShape
from lederr.formats.handover.regions import region_of
from lederr.formats.marks.mark import Aside, Mark, objects_among
from lederr.formats.marks.shapes import EmptyMask
from lederr.structures import VOID, Finding, Region, Task
from lederr.structures.masks import mask_area, rle_of
from lederr.structures.verdict import Edit, Verdict
from lederr.support.seeds import stable_hash


class Reply(NamedTuple):
    claim: Record
    verdict: Verdict
    edit: Edit | None = None
    is_implied: bool = False  # by its having been left alone
    is_bulk: bool = False


@dataclass
class ReturnedImage:
    """`categories` maps the tool's labels to classes."""

    base: Baseline
    categories: Mapping[str, int]
    remarks: list[Remark] = field(default_factory=list, init=False)
    asides: Counter[str] = field(default_factory=Counter, init=False)
    differences: Differences = field(default_factory=Differences, init=False)
    _flags: dict[str, list[ToolShape]] = field(default_factory=lambda: defaultdict(list), init=False)
    _said: dict[str, Verdict] = field(default_factory=dict, init=False)
    _in_doubt: set[str] = field(default_factory=set, init=False)
    _is_whole: bool = field(default=True, init=False)

    def compare(self, shapes: Sequence[ToolShape]) -> None:
        for shape in shapes:
            if shape.flag:
                self._flags[shape.flag.key].append(shape)
        self._read_verdicts()
        regions = self._regions([mark for mark, flag in shapes if not flag])
        compare = compare_maps if self.base.batch.task is Task.SEMANTIC else compare_objects
        self.differences = compare(self.base, regions, self._said, self._is_whole)
        self.remarks += self.differences.remarks
        self._in_doubt |= self.differences.unclear

    @property
    def is_unrelated(self) -> bool:
        """Nothing that it held came back, as where the labels were never loaded into the tool."""
        offers, fixes = self.base.sent.offers, self.base.fixes
        if self.differences.found or any(offer.key in self._flags for offer in offers):
            return False
        if any(offer.is_shown for offer in offers):
            return not any(fixes[key].result for key in self.differences.mended)
        return any(fix.label for fix in self.differences.own)

    @property
    def is_cleared_as_suggested(self) -> bool:
        """Its flags asked for every removal, and nothing else has changed."""
        shown = {offer.key for offer in self.base.sent.offers if offer.is_shown}
        return bool(shown) and not self.differences.own and self.differences.mended.keys() <= shown

    def replies(self, is_submitted: bool, reject_rest: bool) -> list[Reply]:
        found = self.differences
        is_looked_at = bool(is_submitted or self._said or found.mended or found.own)
        replies = [Reply(self._claim(fix), Verdict.ACCEPT) for fix in self._with_context(found.own)]
        for offer in self.base.sent.offers:
            if reply := self._reply(offer):
                replies.append(reply)
            elif self._is_left_alone(offer) and (is_looked_at or reject_rest):
                replies.append(Reply(offer.claim, Verdict.REJECT, is_implied=True, is_bulk=not is_looked_at))
        return replies

    def note_obstacles(self, replies: Sequence[Reply], same_object_iou: float) -> None:
        """Try the fixes now, while people still remember the image."""
        base, accepted = self.base, [reply for reply in replies if reply.verdict is Verdict.ACCEPT]
        if not accepted:
            return
        keys = {reply.claim.key for reply in replies}
        earlier = [one for one in base.sent.offers if one.settled is Verdict.ACCEPT and one.key not in keys]
        approvals = [base.approval(one.claim, one.edit) for one in accepted]
        approvals += [base.approval(one.claim, one.edit) for one in earlier]
        results = fix_image(approvals, base.layer, base.image.shape, same_object_iou)[1]
        for reply, result in zip(accepted, results, strict=False):
            if isinstance(result, Obstacle):
                self.remarks.append(
                    Remark(result.why, f"`fix` will not make this one. {result.detail}", reply.claim.key)
                )

    def _read_verdicts(self) -> None:
        offers = {offer.key: offer for offer in self.base.sent.offers}
        for key, shapes in self._flags.items():
            if key not in offers:
                detail = (
                    f"{counted(len(shapes), 'shape')} with a finding's label, but of no finding here. Give a class."
                )
                self.remarks.append(Remark("unknown_flag", detail, key or None))
                continue
            words = {flag.verdict for _, flag in shapes if flag} - {"", offers[key].settled}
            if len(words) > 1 or not words <= {*Verdict}:
                self._in_doubt.add(key)
                self.remarks.append(Remark("bad_verdict", f"Its verdict reads {' and '.join(sorted(words))}.", key))
            elif words:
                self._said[key] = Verdict(words.pop())

    def _regions(self, marks: Sequence[Mark]) -> list[Region]:
        """A region's `id` is its label in the tool."""
        for mark in marks:
            if isinstance(mark.geometry, Aside):
                self.asides[mark.geometry.kind] += 1
            elif isinstance(mark.geometry, EmptyMask):
                continue  # to rub all of it out is to remove it
            elif isinstance(mark.geometry, ValueError) or mark.name is None:
                self._note_unusable(mark, mark.geometry if mark.name else "it has no class")
        regions = []
        for members in objects_among(marks):
            try:
                region, name = self._region(members), str(members[0].name)
            except ValueError as error:
                self._note_unusable(members[0], error)
                continue
            category = self.categories.get(name, self.categories.get(name.strip(), VOID))
            regions.append(region.replace(category=category, id=name, crowd=region.crowd or name == CROWD))
        return regions

    def _region(self, members: list[Mark]) -> Region:
        region = region_of(members, self.base.image)
        if self.base.batch.task is Task.BOXES:
            return region.replace(outline=None)
        if isinstance(region.outline, list) and not mask_area(rle_of(region, self.base.image.shape)):
            raise ValueError("it covers no pixel")
        return region

    def _note_unusable(self, mark: Mark, cause: object) -> None:
        self._is_whole = False
        detail = f"Shape {mark.place + 1} cannot be used: {cause}. So no label of this image counts as removed."
        self.remarks.append(Remark("bad_shape", detail))

    def _reply(self, offer: Offer) -> Reply | None:
        found, key, said = self.differences, offer.key, self._said.get(offer.key)
        if key in found.mended:
            return Reply(offer.claim, Verdict.ACCEPT, found.mended[key])
        if said is Verdict.ACCEPT and key in found.spared:
            self.remarks.append(Remark("contradiction", "Its twin was removed instead, so this label stays.", key))
            return Reply(offer.claim, Verdict.REJECT)
        if said in (Verdict.ACCEPT, None) and key in found.overtaken:
            if said:
                detail = "It was accepted, but the labels there were changed in another way; the change counts."
                self.remarks.append(Remark("contradiction", detail, key))
            is_answered = offer.is_shown and offer.settled is None
            return Reply(offer.claim, Verdict.NEITHER, is_implied=not said) if is_answered else None
        edit = self._reshaped(offer) if said in (Verdict.ACCEPT, None) else None
        return Reply(offer.claim, said, edit) if said else None

    def _reshaped(self, offer: Offer) -> Edit | None:
        """An accepted suggestion may have been adjusted. Any other flag that moved was probably taken for its label."""
        fix, image = self.base.fixes[offer.key], self.base.image
        if not (shapes := self._flags.get(offer.key)):
            return None
        try:
            sent = [self._region([Mark(0, "", part)]) for part in flag_geometries(fix, image)]
            back = [self._region([mark]) for mark, _ in shapes if not isinstance(mark.geometry, Aside | ValueError)]
        except ValueError:
            return None
        if not (moved := [one for one in back if not any(is_same_shape(own, one, image.shape) for own in sent)]):
            return None
        if offer.key in self._said and shows_suggestion(fix) and len(sent) == len(back) == 1:
            return edit_of(None, moved[0])
        self._in_doubt.add(offer.key)
        detail = "Its flag was reshaped, which changes no label. Only an accepted suggestion can be adjusted so."
        self.remarks.append(Remark("flag_moved", detail, offer.key))
        return None

    def _is_left_alone(self, offer: Offer) -> bool:
        return offer.is_shown and offer.settled is None and offer.key not in self._in_doubt and self._is_whole

    def _with_context(self, fixes: Sequence[Finding]) -> list[Finding]:
        return with_context(fixes, self.base.layer, self.base.image.shape) if fixes else []

    def _claim(self, fix: Finding) -> Record:
        """The same change to the same labels has the same key, whoever makes it."""
        batch, image = self.base.batch, self.base.image
        number = stable_hash(batch.labels_sha256, image.id, fix.region.place, fix.key(image.name, batch.names))
        own = {"key": f"{DRAWN}{number:x}", "kind": fix.kind.value}
        return msgspec.convert(to_annotation(fix, image.shape, batch.names, batch.task) | own, Record).without_report()
