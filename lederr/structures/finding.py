"""A suspected or injected label error, with its fix."""

import hashlib
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

import msgspec

from lederr.structures.dataset import ImageInfo
from lederr.structures.region import VOID, Region


class Kind(StrEnum):
    """Every fix takes a label away, puts one in, or both."""

    MISSING = "missing"
    WRONG_CLASS = "wrong_class"
    SPURIOUS = "spurious"
    MISPLACED = "misplaced"

    @property
    def takes_label(self) -> bool:
        return self is not Kind.MISSING

    @property
    def gives_label(self) -> bool:
        return self is not Kind.SPURIOUS

    @property
    def words(self) -> str:
        return self.value.replace("_", " ")

    def headline(self, given: str | None, suggested: str | None) -> str:
        classes = f"{given} → {suggested}" if self is Kind.WRONG_CLASS else given or suggested
        return f"{self.words.capitalize()}: {classes}"


class Context(msgspec.Struct, frozen=True, gc=False):
    """The labels at a finding's place when it was made. They tell later whether its fix is still to be made."""

    neighbours: tuple[Region, ...] = ()  # the boxes of the other labels on its object
    copies: int = 1  # labels that cannot be told from its own, with that one; 0 where it is not known
    beneath: dict[int, int] = {}  # in a label map: class -> pixels
    touching: int = 0  # in a label map: the pixels of its class that border on it
    after: tuple[str, ...] = ()  # the keys of the fixes that left the labels here as they are
    displaced: tuple[int, ...] = ()  # for a move in a label map: the classes at its new place
    is_repeat: bool = False  # of a whole image's label: an earlier one has its class


class Finding(msgspec.Struct, frozen=True, gc=False):
    """`region` is the label as given, or for `missing` the object to add.

    An object is fixed by putting `results` in place of `label`. A label map is fixed by writing `paint`.
    """

    kind: Kind
    region: Region
    suggested: int | None = None
    replacement: Region | None = None
    paint: tuple[Region, ...] = ()  # disjoint areas, each with the class to write there, which may be VOID
    score: float = 1.0
    reason: str = ""
    candidates: dict[int, float] | None = None  # class -> likelihood, where references voted
    evidence: bytes = b""  # float32: a value for each of the detector's named columns
    context: Context | None = None
    pattern: str | None = None  # a finer name than the kind, such as "duplicate"
    added: tuple[Region, ...] = ()  # where one label holds several objects: those beside `replacement`

    @property
    def label(self) -> Region | None:
        return self.region if self.kind.takes_label else None

    @property
    def given(self) -> int | None:
        return self.region.category if self.kind.takes_label else None

    @property
    def outcome(self) -> Region:
        """The class and geometry after the fix. For a label that is removed, its place."""
        shape = self.replacement or self.region
        category = self.region.category if self.suggested is None else self.suggested
        return self.region.replace(category=category, box=shape.box, outline=shape.outline)

    @property
    def result(self) -> Region | None:
        return self.outcome if self.kind.gives_label else None

    @property
    def results(self) -> tuple[Region, ...]:
        """Every label that the fix leaves."""
        return (self.outcome, *self.added) if self.kind.gives_label else ()

    @property
    def new_labels(self) -> tuple[Region, ...]:
        """The objects that the fix adds."""
        return () if self.paint else self.added if self.kind.takes_label else self.results

    def key(self, image: str, names: Sequence[str]) -> str:
        """A hash of the image's name, the label, the kind and the fix. Verdicts depend on it: never change it."""
        regions = [self.region, *filter(None, [self.replacement]), *self.added, *self.paint]
        parts = [image, self.kind.value, class_name(self.suggested, names)]
        spelled = [(class_name(one.category, names), [f"{x:.2f}" for x in one.box], one.outline) for one in regions]
        return hashlib.blake2b(msgspec.json.encode([parts, spelled], order="sorted"), digest_size=8).hexdigest()

    def replace(self, **changes: Any) -> "Finding":
        return msgspec.structs.replace(self, **changes)


class Ranked(msgspec.Struct, frozen=True, gc=False):
    """A finding with its image's position in the dataset, and the key that verdicts name it by."""

    index: int
    image: ImageInfo
    finding: Finding
    key: str
    stratum: str | None = None  # where it was drawn for a sample
    unflagged: bool = False  # a drawn label that nothing flagged: the finding is only its region

    def replace(self, **changes: Any) -> "Ranked":
        return msgspec.structs.replace(self, **changes)


def class_name(category: int | None, names: Sequence[str]) -> str | None:
    return None if category is None or category == VOID else names[category]


def by_image(images: Sequence[ImageInfo], ranked: Iterable[Ranked]) -> list[tuple[ImageInfo, list[Finding]]]:
    grouped: list[tuple[ImageInfo, list[Finding]]] = [(image, []) for image in images]
    for item in ranked:
        grouped[item.index][1].append(item.finding)
    return grouped


def key_names(images: Sequence[ImageInfo]) -> list[str]:
    """What stands for each image in its findings' keys: its stem, unless another image has that too."""
    owners: dict[str, set[str]] = {}
    for image in images:
        owners.setdefault(image.stem, set()).add(image.name)
    return [image.stem if len(owners[image.stem]) == 1 else image.name for image in images]
