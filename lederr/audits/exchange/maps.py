"""Compares a label map with the one that was sent, which went out as one mask for each class."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from lederr.audits.exchange.batch import Baseline, Offer
from lederr.audits.exchange.changes import Differences, Remark, described, edit_of
from lederr.fixes.edits import overlap
from lederr.structures import VOID, Classes, ClassMap, Finding, Kind, Mask, Region
from lederr.structures.maps import commonest, components, fill_from_around, kind_of_change
from lederr.structures.masks import Crop, crop_of
from lederr.structures.verdict import Verdict

_MENDED = 0.25  # the share of a finding's pixels from which a change is an answer to it


def compare_maps(
    base: Baseline, returned: Sequence[Region], said: Mapping[str, Verdict], is_whole: bool
) -> Differences:
    """`returned` have VOID for a class that the labels lack. Unless they are all there were, nothing is erased."""
    before, found = base.layer.class_map, Differences()
    assert before is not None
    after, erased = _painted(before, returned)
    labelled = before != VOID
    share = len(base.sent.labels) / max(int(np.count_nonzero(labelled)), 1)
    found.found = share * np.count_nonzero(labelled & ~erased)
    found.kept = share * np.count_nonzero(labelled & ~erased & (after == before))
    for area in (area for area in returned if area.category == VOID):
        detail = f"The shape {described(area)} is left out: the labels have no class {area.id!r}."
        found.remarks.append(Remark("unknown_class", detail))
        found.unclear.update(key for key, fix in base.fixes.items() if overlap(fix.region, area, base.image.shape))
    if is_whole:
        _fill(after, erased, base.batch.classes)
    changed = after != before
    if changed.any():
        left = changed.copy()
        for offer in sorted(base.sent.offers, key=lambda offer: (offer.key not in said, not offer.is_shown)):
            _answer(base, offer, said.get(offer.key, offer.settled), after, left, changed, found)
        found.own = list(_own_fixes(before, after, left, base.batch.classes))
    return found


def _painted(before: ClassMap, returned: Sequence[Region]) -> tuple[ClassMap, Mask]:
    """The map, and the pixels that no shape covers any more. Where two classes lie, the newer one counts."""
    after, erased = before.copy(), before != VOID
    for area in returned:
        crop = crop_of(area, (before.shape[0], before.shape[1]))
        erased[crop.window] &= ~crop.mask
        if area.category != VOID:
            after[crop.window][crop.mask & (before[crop.window] != area.category)] = area.category
    return after, erased


def _fill(after: ClassMap, erased: Mask, classes: Classes) -> None:
    """An erased object leaves what lies around it, as an accepted removal does. Erased stuff becomes void."""
    former, things = after.copy(), erased & classes.is_thing()[after]
    after[erased] = VOID
    for crop in components(things, 1):
        values = fill_from_around(after, crop, classes)
        after[crop.window][crop.mask] = np.where(values == former[crop.window][crop.mask], VOID, values)


def _answer(
    base: Baseline,
    offer: Offer,
    verdict: Verdict | None,
    after: ClassMap,
    left: Mask,
    changed: Mask,
    found: Differences,
) -> None:
    """Takes the changes that answer `offer` out of `left`."""
    before, shape = base.layer.class_map, base.image.shape
    assert before is not None
    areas = [(area.category, crop_of(area, shape)) for area in base.fixes[offer.key].paint]
    areas = [(category, crop.where(before[crop.window] != category)) for category, crop in areas]
    total = sum(crop.area for _, crop in areas)
    if not total or sum(np.count_nonzero(changed[crop.window] & crop.mask) for _, crop in areas) < _MENDED * total:
        return
    values = np.concatenate([after[crop.window][crop.mask & left[crop.window]] for _, crop in areas])
    is_open = verdict in (None, Verdict.ACCEPT) and len(values) >= _MENDED * total
    if is_open and len(values) == total and all((after[x.window][x.mask] == new).all() for new, x in areas):
        found.mended[offer.key], taken = offer.edit, [crop for _, crop in areas]
    elif is_open and offer.settled is None and (new := commonest(values)) != VOID:
        strokes = components(left & (after == new), 1)
        taken = [stroke for stroke in strokes if any((crop.over(stroke) & stroke.mask).any() for _, crop in areas)]
        whole = reduce(Crop.joined, taken)
        found.mended[offer.key] = edit_of(base.batch.names[new], whole.region(new, shape))
    else:
        found.overtaken.add(offer.key)
        return
    for crop in taken:
        left[crop.window] &= ~crop.mask


def _own_fixes(before: ClassMap, after: ClassMap, left: Mask, classes: Classes) -> Iterator[Finding]:
    """One for each class that became another."""
    for given, new in np.unique(np.column_stack([before[left], after[left]]), axis=0).tolist():
        area = Crop.tight(left & (before == given) & (after == new)).region(new, (before.shape[0], before.shape[1]))
        kind = Kind.MISSING if given == VOID else Kind.SPURIOUS if new == VOID else kind_of_change(given, new, classes)
        region = area.replace(category=given) if kind.takes_label else area
        yield Finding(kind, region, None if new == VOID else new, paint=(area,))
