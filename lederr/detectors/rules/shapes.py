"""Labels whose shape no object of their class has: slivers, sizes that are far out, and flawed masks."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from lederr.detectors.rules.flaws import REASONS, flaws_of
from lederr.detectors.rules.habits import Habits
from lederr.detectors.rules.labels import ELONGATION, SIZE, SIZE_IN_FRAME, THICKNESS, THIN, Labels
from lederr.structures import Finding, Kind, Region
from lederr.structures.boxes import Floats, touches_edge
from lederr.structures.masks import Shape, mask_area, rle_of
from lederr.structures.overlap import region_pairs, region_union

# What is left of a score where the frame's edge may have made the shape thin, or small.
_CUT_THIN, _CUT_SMALL = 0.9, 0.4
# For each measure, the factor beyond the usual range within which none of the chances below is over 0.
_HARMLESS = np.array([1.5, 1.5, 2.4, 2.9])


def odd_shapes(labels: Labels, habits: Habits, names: Sequence[str]) -> Iterator[Finding]:
    """At most one finding for each label. No rule can draw the right shape, so the fix removes the label."""
    measures, low, high = labels.measures, habits.low[labels.category], habits.high[labels.category]
    under, over = measures < low / _HARMLESS, measures > high * _HARMLESS
    if not (outside := under | over).any():
        return
    is_odd = (outside[:, SIZE] & outside[:, SIZE_IN_FRAME]) | over[:, ELONGATION]
    is_odd |= under[:, THICKNESS] & (measures[:, THICKNESS] < THIN)
    if not (rows := is_odd.nonzero()[0].tolist()):
        return
    is_cut = touches_edge(labels.boxes, labels.shape[1], labels.shape[0])
    ranked = cache(lambda category: np.sort(measures[labels.category == category], 0))
    for row in rows:
        label, own = labels.regions[row], measures[row]
        peers = ranked(label.category)
        # An image may be a close-up, or show the class from afar: its other labels widen what is usual.
        company = _median_without(peers, own) if len(peers) > 2 else np.clip(own, low[row], high[row])
        least, most = np.minimum(low[row], company), np.maximum(high[row], company)
        name, sides = names[label.category], labels.boxes[row, 2:] - labels.boxes[row, :2]
        is_large = own[SIZE] > most[SIZE]
        sliver = _sliver_chance(own, least, most) * (_CUT_THIN if is_cut[row] else 1)
        odd_size = _size_chance(own, least, most) * (_CUT_SMALL if is_cut[row] and not is_large else 1)
        if sliver > 0 and sliver >= odd_size:
            reason = f"It is {sides.max():.0f} pixels long and {own[THICKNESS]:.1f} thick, far too thin for {name}."
            yield Finding(Kind.SPURIOUS, label, score=float(sliver), reason=reason, pattern="sliver")
        elif odd_size > 0:
            reason = (
                f"At {sides[0]:.0f} × {sides[1]:.0f} pixels it is far too {'large' if is_large else 'small'} for "
                f"{name}, whose labels are mostly {low[row, SIZE]:.0f} to {high[row, SIZE]:.0f} pixels across."
            )
            yield Finding(Kind.SPURIOUS, label, score=float(odd_size), reason=reason, pattern="odd_size")


def _median_without(ranked: Floats, own: Floats) -> Floats:
    """(4,) of (n, 4) sorted columns, with one value, `own`, left out of each."""
    middle = np.array([len(ranked) - 2, len(ranked) - 1]) // 2
    return np.where(ranked[middle] < own, ranked[middle], ranked[middle + 1]).mean(0)


def flawed_masks(labels: Labels, habits: Habits, names: Sequence[str]) -> Iterator[Finding]:
    flawed = []
    for label in labels.regions:
        rarity = habits.flaws.get(label.category)
        for pattern, chance, mended in flaws_of(label, labels.shape) if rarity else ():
            if rarity and pattern in rarity:
                first, *others = (crop.region(label.category, labels.shape) for crop in mended)
                reason, score = REASONS[pattern].format(names[label.category]), chance * rarity[pattern]
                found = Finding(Kind.MISPLACED, label, label.category, first, score=score, reason=reason)
                flawed.append(found.replace(pattern=pattern, added=tuple(others)))
    rings = _rings_around_others([one for one in flawed if one.pattern == "hole"], labels)
    yield from (one for one in flawed if id(one) not in rings)


def _rings_around_others(holes: Sequence[Finding], labels: Labels) -> set[int]:
    """The `id` of each of those findings whose label is one."""
    if not holes:
        return set()
    outlined = [label for label in labels.regions if label.outline]
    met = region_pairs([one.outcome for one in holes], outlined, labels.shape, by_mask=True).by_row(len(holes))
    return {
        id(one)
        for one, columns in zip(holes, met, strict=True)
        if _is_a_ring(one.region, one.outcome, [outlined[at] for at in columns], labels.shape)
    }


def _is_a_ring(label: Region, whole: Region, near: Sequence[Region], shape: Shape) -> bool:
    """Whether half of `whole` is other labels in the hole. A raster of instances would lose those to the fix."""

    def area(*regions: Region) -> int:
        return mask_area(rle_of(region_union(regions, shape), shape))

    others = [other for other in near if other is not label]
    hollow, unlabelled = area(whole) - area(label), area(whole, *others) - area(label, *others)
    return 2 * (hollow - unlabelled) >= area(whole)


def _sliver_chance(own: Floats, least: Floats, most: Floats) -> float:
    """A shape that is next to no pixels thick, or a needle, in a class that has neither."""
    thinner = np.interp(least[THICKNESS] / own[THICKNESS], (2.5, 4, 6), (0, 0.7, 1))
    thin = np.interp(own[THICKNESS], (1, 2, THIN), (0.95, 0.6, 0))
    needle = np.interp(own[ELONGATION] / most[ELONGATION], (3, 6, 20), (0, 0.15, 0.8))
    return float(max(thin * thinner, needle))


def _size_chance(own: Floats, least: Floats, most: Floats) -> float:
    """By how many widths of the usual range the size is outside it. It must be odd in pixels and for its frame."""
    if not least[SIZE]:
        return 0
    sizes, low, high = np.log2([values[[SIZE, SIZE_IN_FRAME]] for values in (own, least, most)])
    beyond = np.maximum(low - sizes, sizes - high) / np.maximum(high - low, 1.5)
    return float(np.interp(beyond.min(), (0.4, 1, 2), (0, 0.2, 0.6)))
