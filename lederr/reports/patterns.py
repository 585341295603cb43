"""Findings that say the same thing, such as "car labelled as truck", and their name in plain words."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from lederr.structures import Finding, Kind
from lederr.structures.finding import class_name
from lederr.support.seeds import stable_hash

_OF_ANY_CLASS = {
    "duplicate": "objects labelled twice",
    "two_classes": "one shape with two classes",
    "sliver": "slivers",
    "odd_size": "labels of an odd size",
    "hole": "masks with holes",
    "stray_piece": "masks with stray pieces",
    "labelled_two_ways": "one image labelled in two ways",
    "split": "one object labelled as several",
    "unlabelled_image": "objects in images that have no labels",
    "unlabelled_part": "objects in images that are mostly unlabelled",
}
_MISPLACED = {"loose": "labelled too loosely", "tight": "labelled too tightly", "merged": "labelled several at once"}


class Pattern(NamedTuple):
    id: str
    title: str


@lru_cache(maxsize=1 << 16)
def pattern_of(kind: str, finer: str | None, given: str | None, suggested: str | None) -> Pattern:
    """`finer` is the finding's own `pattern`. Findings with one title are of one pattern."""
    title = _OF_ANY_CLASS.get(finer or "") or _title(Kind(kind), finer, given, suggested)
    return Pattern(str(stable_hash(title)), title)


def title_of(finding: Finding, names: Sequence[str]) -> str:
    given, suggested = class_name(finding.given, names), class_name(finding.suggested, names)
    return pattern_of(finding.kind.value, finding.pattern, given, suggested).title


def _title(kind: Kind, finer: str | None, given: str | None, suggested: str | None) -> str:
    if kind is Kind.MISSING:
        return f"{suggested} not labelled"
    if kind is Kind.SPURIOUS and suggested is None:
        return f"{given} labelled where there is none"
    if kind is not Kind.MISPLACED:
        return f"{suggested or 'void'} labelled as {given}"
    return f"{given} {_MISPLACED.get(finer or '', 'labelled in the wrong place')}"
