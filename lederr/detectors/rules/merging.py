"""One finding for one error, where rules and the learned detector speak of the same labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from lederr.detectors.rules.twins import Twins
from lederr.structures import Finding, Kind, Region
from lederr.structures.boxes import box_array
from lederr.structures.masks import Shape, mask_area, rle_of
from lederr.structures.nearby import findings_near
from lederr.structures.overlap import box_iou, region_iou, shared_area

_ONE_OBJECT, _A_COPY = 0.5, 0.85  # IoU

_Identity = tuple[object, ...]


@dataclass
class Suspicions:
    """What the rules hold against one image."""

    repeats: list[tuple[Region, Finding]] = field(default_factory=list)  # a label, and the removal of an exact copy
    twins: list[Twins] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # those that concern no second label

    def __bool__(self) -> bool:
        return bool(self.repeats or self.twins or self.findings)


def merged(learned: Sequence[Finding], suspicions: Suspicions, shape: Shape, names: Sequence[str]) -> list[Finding]:
    """A label that stays in place of its twin keeps no finding, so no set of fixes can take both."""
    findings = _one_for_each_error(learned, suspicions.findings, shape)
    if not suspicions.repeats and not suspicions.twins:
        return findings

    doubts = {_identity(one.region): one for one in sorted(findings, key=lambda one: one.score) if one.label}
    repeated = {_identity(label) for label, _ in suspicions.repeats}

    def weakness(label: Region) -> tuple[bool, float]:
        doubt = doubts.get(_identity(label))
        return _identity(label) not in repeated, doubt.score if doubt else 0

    # The more doubted twin is the extra one. Both findings are then about one label, and the higher remains.
    by_extra: dict[_Identity, list[Twins]] = defaultdict(list)
    for twins in suspicions.twins:
        if weakness(twins.stays) > weakness(twins.extra):
            twins = twins._replace(stays=twins.extra, extra=twins.stays)
        by_extra[_identity(twins.extra)].append(twins)
    settled = repeated | {_identity(label) for twins in suspicions.twins for label in (twins.stays, twins.extra)}
    return [
        *(one for one in findings if not one.label or _identity(one.region) not in settled),
        *(removal for _, removal in suspicions.repeats),
        *(_about_extra(pairs, None if key in repeated else doubts.get(key), names) for key, pairs in by_extra.items()),
    ]


def _one_for_each_error(learned: Sequence[Finding], ruled: Sequence[Finding], shape: Shape) -> list[Finding]:
    """A rule's finding takes the place of those about its error, if it scores higher than all of them."""
    if not ruled:
        return list(learned)
    every = [*learned, *sorted(ruled, key=lambda one: -one.score)]
    # By the position of the finding whose place it has: when it came, and the finding.
    held = {at: (at, one) for at, one in enumerate(learned)}
    for turn, near in enumerate(findings_near(every[len(learned) :], every), len(learned)):
        finding = every[turn]
        places = [at for at in near if at in held and _same_error(finding, held[at][1], shape)]
        places.sort(key=lambda at: held[at][0])
        if all(finding.score > held[at][1].score for at in places):
            place, kept = _sparing(turn, finding, {at: held.pop(at)[1] for at in places})
            held[place] = turn, kept
    return [finding for _, finding in held.values()]


def _sparing(place: int, finding: Finding, rivals: dict[int, Finding]) -> tuple[int, Finding]:
    """A rule's finding with its place, unless its fix takes the last label from an object that the reference sees."""
    for at, other in rivals.items():
        if other.label == finding.label and other.result:
            if other.pattern == "split" and not finding.result:  # the object's other labels go
                return at, other
            if other.added and finding.pattern == "stray_piece":
                return at, other.replace(score=finding.score)
    return place, finding


def _about_extra(pairs: Sequence[Twins], doubt: Finding | None, names: Sequence[str]) -> Finding:
    removal = max(pairs, key=lambda twins: twins.chance).removal(names)
    if doubt is None:
        return removal
    if copied := [twins for twins in pairs if _makes_a_copy(doubt, twins.stays)]:
        doubt = copied[0].removal(names).replace(score=doubt.score, evidence=doubt.evidence)
    if removal.score >= doubt.score:
        return removal.replace(evidence=doubt.evidence)
    return doubt.replace(pattern=doubt.pattern or removal.pattern) if doubt.kind is Kind.SPURIOUS else doubt


def _makes_a_copy(fix: Finding, twin: Region) -> bool:
    """Whether a label would get its twin's class, or be moved right onto it."""
    if fix.result is None or fix.result.category != twin.category:
        return False
    return fix.replacement is None or box_iou(box_array([fix.result]), box_array([twin]))[0, 0] >= _A_COPY


def _identity(label: Region) -> _Identity:
    """The same for a label and its exact copies."""
    return label.category, label.box, repr(label.outline)


def _same_error(first: Finding, second: Finding, shape: Shape) -> bool:
    if first.paint:
        overlap = region_iou([first.region], [second.region], shape, by_mask=True)[0, 0]
        sizes = [mask_area(rle_of(one.region, shape)) for one in (first, second)]
        return bool(shared_area(overlap, *sizes) >= _ONE_OBJECT * min(sizes))
    if first.label and second.label and first.label == second.label:
        return True
    is_new = [one.label is None or one.replacement is not None for one in (first, second)]
    return all(is_new) and bool(region_iou(first.results, second.results, shape, by_mask=False).max() >= _ONE_OBJECT)
