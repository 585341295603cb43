"""Findings that say the same thing, such as "car labelled as truck", and their name in plain words."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from lederr.structures import Finding, Kind, Task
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
_OF_WHOLE_IMAGES = {
    "duplicate": "images with one label twice",
    "labelled_two_ways": "one picture labelled in two ways",
    "unlabelled_image": "images without a label",
    "no_class": "images of none of the classes",
}
_MISPLACED = {"loose": "labelled too loosely", "tight": "labelled too tightly", "merged": "labelled several at once"}


class Pattern(NamedTuple):
    id: str
    title: str


@lru_cache(maxsize=1 << 16)
def pattern_of(task: str, kind: str, finer: str | None, given: str | None, suggested: str | None) -> Pattern:
    """`finer` is the finding's own `pattern`. Findings with one title are of one pattern."""
    named, titled = (_OF_WHOLE_IMAGES, _whole_title) if task == Task.CLASSES else (_OF_ANY_CLASS, _title)
    title = named.get(finer or "") or titled(Kind(kind), finer, given, suggested)
    return Pattern(str(stable_hash(title)), title)


def title_of(finding: Finding, names: Sequence[str], task: str) -> str:
    given, suggested = class_name(finding.given, names), class_name(finding.suggested, names)
    return pattern_of(task, finding.kind.value, finding.pattern, given, suggested).title


def _whole_title(kind: Kind, finer: str | None, given: str | None, suggested: str | None) -> str:
    if finer == "second_class":
        return f"{suggested} as a second class"
    return f"{given} as a label too many" if finer == "two_classes" else _title(kind, finer, given, suggested)


def _title(kind: Kind, finer: str | None, given: str | None, suggested: str | None) -> str:
    if kind is Kind.MISSING:
        return f"{suggested} not labelled"
    if kind is Kind.SPURIOUS and suggested is None:
        return f"{given} labelled where there is none"
    if kind is not Kind.MISPLACED:
        return f"{suggested or 'void'} labelled as {given}"
    return f"{given} {_MISPLACED.get(finer or '', 'labelled in the wrong place')}"
