"""Compares an image's objects with those that were sent. It goes by class and shape, since CVAT keeps no ids."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from lederr.audits.exchange.batch import Baseline, Offer
from lederr.audits.exchange.changes import ROUNDING, Differences, Remark, described, edit_of, is_same_shape
from lederr.audits.exchange.flags import flag_regions, shows_suggestion
from lederr.fixes.edits import edited_object
from lederr.fixes.standing import NEAR, ON_IT, near_labels
from lederr.formats.handover.regions import as_sent
from lederr.structures import VOID, Finding, Kind, Region
from lederr.structures.boxes import box_array, grown
from lederr.structures.overlap import box_pairs
from lederr.structures.verdict import Verdict

_MOVED = 0.3  # IoU from which a new shape may be an old one of its class, redrawn


def compare_objects(
    base: Baseline, returned: Sequence[Region], said: Mapping[str, Verdict], is_whole: bool
) -> Differences:
    """`returned` have VOID for a class that the labels lack. Unless they are all there were, nothing is removed."""
    return _Comparison(base, returned, said).differences(is_whole)


class _Comparison:
    def __init__(self, base: Baseline, returned: Sequence[Region], said: Mapping[str, Verdict]) -> None:
        self._base, self._said, self._shape, self._found = base, said, base.image.shape, Differences()
        self._labels, self._sent = base.sent.labels, [as_sent(label, base.image) for label in base.sent.labels]
        self._new = dict(enumerate(returned))  # those that stand for no label yet
        self._now: dict[int, Region | None] = {}  # by a label's position
        self._offers: dict[int | None, list[Offer]] = defaultdict(list)  # likewise; None for the missing objects
        positions = {label.place: at for at, label in enumerate(self._labels)}
        for offer in base.sent.offers:
            label = base.fixes[offer.key].label
            self._offers[positions.get(label.place, -1) if label else None].append(offer)

    def differences(self, is_whole: bool) -> Differences:
        self._pair_equal_shapes()
        self._take_relabelled_frames()
        self._give_way_to_relabelled_suggestions()
        self._take_splits()
        drawn_for = self._pair_moved_shapes()
        self._found.found = len(self._now)
        for at in range(len(self._labels)):
            if at in self._now or is_whole:
                self._note_label(at, self._now.get(at))
        for at, region in self._new.items():
            if self._is_usable(region):
                self._note(None, region, drawn_for.get(at, []))
        self._note_overtaken_additions()
        return self._found

    def _pair_equal_shapes(self) -> None:
        """Of two equal labels, the one that is gone is the one that a finding would remove."""
        sent, back = box_array(self._sent), box_array([*self._new.values()])
        pairs = box_pairs(grown(sent, 0.5), grown(back, 0.5))
        apart = np.abs(sent[pairs.rows] - back[pairs.columns]).max(1, initial=0)
        ranked = [
            (self._has_other_class(at, self._new[other]), self._is_to_go(at), distance, at, other)
            for at, other, distance in pairs._replace(iou=apart).where(apart <= ROUNDING).tuples()
        ]
        for *_, at, other in sorted(ranked):
            is_free = at not in self._now and other in self._new
            forms = self._sent[at], self._labels[at]  # in the team's own project, it was never cut to the frame
            if is_free and any(is_same_shape(form, self._new[other], self._shape) for form in forms):
                label, region = self._labels[at], self._new.pop(other)
                is_other = self._has_other_class(at, region)
                self._now[at] = label.replace(category=region.category, id=region.id) if is_other else label

    def _has_other_class(self, at: int, region: Region) -> bool:
        return not (self._labels[at].crowd and region.crowd) and self._labels[at].category != region.category

    def _is_to_go(self, at: int) -> bool:
        return any(not self._base.fixes[one.key].result and self._is_open(one) for one in self._offers[at])

    def _is_open(self, offer: Offer) -> bool:
        """Whether nobody has turned it down, here or earlier."""
        return self._said.get(offer.key, offer.settled) in (None, Verdict.ACCEPT)

    def _take_relabelled_frames(self) -> None:
        """Whoever gives a class to the frame around a label means that label."""
        for at, label in enumerate(self._labels):
            fixes = (self._base.fixes[offer.key] for offer in self._offers[at] if offer.is_shown)
            for frame in (flag_regions(fix, self._base.image)[0] for fix in fixes if not shows_suggestion(fix)):
                same = (other for other, region in self._new.items() if is_same_shape(frame, region, self._shape))
                if self._now.get(at, label) is label and (other := next(same, None)) is not None:
                    region = self._new.pop(other)
                    if at not in self._now or region.category != label.category:
                        self._now[at] = label.replace(category=region.category, id=region.id)

    def _give_way_to_relabelled_suggestions(self) -> None:
        """Whoever gives a class to the shapes that were suggested for a label means them to replace it."""
        for at, label in enumerate(self._labels):
            for offer in (offer for offer in self._offers[at] if offer.is_shown and self._is_open(offer)):
                fix = self._base.fixes[offer.key]
                if fix.replacement and self._now.get(at) is label and all(map(self._was_given_a_class, fix.results)):
                    del self._now[at]

    def _was_given_a_class(self, suggested: Region) -> bool:
        return any(self._has_shape_of(suggested, region) for region in self._new.values())

    def _take_splits(self) -> None:
        """A merged label that has become just the suggested parts."""
        for at in range(len(self._labels)):
            for offer in filter(self._is_open, self._offers[at]):
                if (fix := self._base.fixes[offer.key]).added and at not in self._now:
                    parts = {next((n for n, x in self._new.items() if self._is(y, x)), -1) for y in fix.results}
                    if len(parts - {-1}) == len(fix.results):
                        self._new = {other: region for other, region in self._new.items() if other not in parts}
                        self._found.mended[offer.key], self._now[at] = offer.edit, self._labels[at]
                        self._found.overtaken.update(one.key for one in self._offers[at] if one is not offer)

    def _is(self, wanted: Region | None, region: Region | None) -> bool:
        if wanted is None or region is None:
            return wanted is region
        return wanted.category == region.category and self._has_shape_of(wanted, region)

    def _has_shape_of(self, wanted: Region, region: Region) -> bool:
        return is_same_shape(as_sent(wanted, self._base.image), as_sent(region, self._base.image), self._shape)

    def _pair_moved_shapes(self) -> dict[int, list[Offer]]:
        """Returns the `missing` finding that each of some new shapes was drawn for."""
        fixes, gone = self._base.fixes, [at for at in range(len(self._labels)) if at not in self._now]
        anchors: list[tuple[int | Offer, Region]] = [(at, self._labels[at]) for at in gone]
        anchors += [(at, fixes[one.key].outcome) for at in gone for one in self._offers[at]]
        anchors += [(one, fixes[one.key].region) for one in self._offers[None] if self._is_open(one)]
        others, ranked = list(self._new), []
        pairs = box_pairs(box_array([region for _, region in anchors]), box_array([*self._new.values()]))
        for row, column, iou in pairs.tuples():
            owner, anchor = anchors[row]
            if iou >= (_MOVED if anchor.category == self._new[others[column]].category else NEAR):
                # A label that is redrawn keeps its id and its attributes, which a new one would lack.
                ranked.append((not (isinstance(owner, int) and iou >= NEAR), -iou, row, others[column]))
        drawn_for: dict[int, list[Offer]] = {}
        for *_, row, other in sorted(ranked):
            owner = anchors[row][0]
            if other not in self._new or other in drawn_for:
                continue
            if isinstance(owner, int) and owner not in self._now:
                self._now[owner] = self._new.pop(other)
            elif isinstance(owner, Offer) and not any(own[0] is owner for own in drawn_for.values()):
                drawn_for[other] = [owner]
        return drawn_for

    def _note_label(self, at: int, region: Region | None) -> None:
        label, offers = self._labels[at], self._offers[at]
        if region is label:
            self._found.kept += 1
        elif label.crowd:
            self._found.remarks.append(Remark("crowd", f"The crowd {described(label)} was changed; it stays as it is."))
        elif region is None or self._is_usable(region):
            self._note(label, region, [offer for offer in offers if self._is_open(offer)])
            self._found.overtaken.update(offer.key for offer in offers if offer.key not in self._found.mended)
            if region is None and not self._is_to_go(at):
                self._spare_twins(label)
        else:
            self._found.unclear.update(offer.key for offer in offers)

    def _spare_twins(self, gone: Region) -> None:
        for at, label in enumerate(self._labels):
            is_alike = self._now.get(at) is label and label.category == gone.category
            if is_alike and self._is_to_go(at) and near_labels(label, [gone], ON_IT):
                self._found.spared.update(one.key for one in self._offers[at] if not self._base.fixes[one.key].result)

    def _is_usable(self, region: Region) -> bool:
        if region.crowd:
            self._found.remarks.append(Remark("crowd", f"The crowd {described(region)} is new; it is not added."))
        elif region.category == VOID:
            detail = f"The shape {described(region)} is left out: the labels have no class {region.id!r}."
            self._found.remarks.append(Remark("unknown_class", detail))
        return not region.crowd and region.category != VOID

    def _note(self, label: Region | None, region: Region | None, offers: Sequence[Offer]) -> None:
        """As a finding's own fix, or as an edit of one, or else as a fix that nobody suggested."""
        fixes, own = self._base.fixes, self._own_fix(label, region)
        offers = [offer for offer in offers if not fixes[offer.key].added]
        if exact := next((offer for offer in offers if self._is(fixes[offer.key].result, region)), None):
            self._found.mended[exact.key] = exact.edit
        elif region and (waiting := [offer for offer in offers if offer.settled is None]):
            offer = max(waiting, key=lambda x: (x.key in self._said, x.is_shown, fixes[x.key].kind is own.kind))
            self._note_edit(offer, own, region)
        else:
            self._found.own.append(own)

    def _own_fix(self, label: Region | None, region: Region | None) -> Finding:
        if label is None:
            assert region is not None
            return Finding(Kind.MISSING, region.replace(id=None), region.category)
        removal = Finding(Kind.SPURIOUS, label)
        if region is None:
            return removal
        is_moved = (region.box, region.outline) != (label.box, label.outline)
        return edited_object(removal, region.category, region if is_moved else None, self._shape)

    def _note_edit(self, offer: Offer, own: Finding, region: Region) -> None:
        """With `accept`, the class or the shape that was left alone follows the suggestion."""
        fix, follows = self._base.fixes[offer.key], offer.key in self._said and own.label is not None
        has_class = region.category == fix.outcome.category or (follows and region.category == own.given)
        is_unmoved = own.label is not None and own.replacement is None
        has_shape = self._has_shape_of(fix.outcome, region) or (follows and is_unmoved)
        place = None if has_shape else region.replace(outline=None) if is_unmoved else region
        self._found.mended[offer.key] = edit_of(None if has_class else self._base.batch.names[region.category], place)
        if follows and not fix.result:
            detail = "Its removal was accepted, but the label was changed; the change counts."
            self._found.remarks.append(Remark("contradiction", detail, offer.key))

    def _note_overtaken_additions(self) -> None:
        changed = [region for at, region in self._now.items() if region and region is not self._labels[at]]
        changed += self._new.values()
        for offer in self._offers[None] if changed else ():
            near = near_labels(self._base.fixes[offer.key].region, changed, NEAR)
            if near and offer.key not in self._found.mended:
                is_unknown = all(region.category == VOID for region in near)
                (self._found.unclear if is_unknown else self._found.overtaken).add(offer.key)
