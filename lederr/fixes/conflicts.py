"""Fixes of one image's objects that cannot both be made."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from lederr.fixes.apply import address
from lederr.fixes.edits import overlap
from lederr.structures import Finding
from lederr.structures.boxes import box_array
from lederr.structures.masks import Shape
from lederr.structures.overlap import box_pairs

Conflict = tuple[int, int, str]  # two positions among the findings, and the cause


def find_conflicts(findings: Sequence[Finding], shape: Shape, same_object_iou: float | None) -> Iterator[Conflict]:
    """Without `same_object_iou`, new labels may overlap as much as they like."""
    yield from _on_one_label(findings)
    if same_object_iou is not None:
        yield from _for_one_object(findings, shape, same_object_iou)


def _on_one_label(findings: Sequence[Finding]) -> Iterator[Conflict]:
    by_label: dict[object, list[int]] = {}
    for index, finding in enumerate(findings):
        if label := finding.label:
            by_label.setdefault(address(label), []).append(index)
    for indices in by_label.values():
        yield from ((first, second, "both change one label") for first, second in combinations(indices, 2))


def _for_one_object(findings: Sequence[Finding], shape: Shape, least_iou: float) -> Iterator[Conflict]:
    """Fixes that would leave two labels on one object."""
    kept = [index for index, finding in enumerate(findings) for _ in finding.results]
    regions = [region for finding in findings for region in finding.results]
    is_new = [findings[index].label is None or findings[index].replacement is not None for index in kept]
    pairs = box_pairs(boxes := box_array(regions), boxes)
    for one, other, _ in pairs.where((pairs.iou >= least_iou) & (pairs.rows < pairs.columns)).tuples():
        differ = regions[one].category != regions[other].category
        if kept[one] == kept[other] or (not differ and (findings[kept[one]].added or findings[kept[other]].added)):
            continue  # one label then serves both fixes
        # A new label may share its place with one of another class that was there before: a rider and a horse.
        may_double = is_new[one] + is_new[other] > differ
        if may_double and overlap(regions[one], regions[other], shape) >= least_iou:
            yield kept[one], kept[other], "both label one object"
