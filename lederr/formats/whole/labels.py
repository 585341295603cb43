"""What the formats of whole images share: an image's stored labels, their classes, and what became of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from lederr.formats.classes import ClassList
from lederr.formats.editing import Edits
from lederr.formats.faults import FaultCause, counted
from lederr.formats.left_out import LeftOut
from lederr.formats.marks.mark import ClassName
from lederr.formats.marks.naming import Naming, name_classes
from lederr.formats.reading import Reading
from lederr.formats.text import shown
from lederr.structures import Entry, ImageInfo, Layer
from lederr.structures.whole import whole_labels
from lederr.support.errors import InputError

UNTOLD = (LeftOut(),)  # a faulty label, which may be of any class


class WholeLabels(msgspec.Struct, frozen=True, gc=False, eq=False):
    image: ImageInfo
    categories: tuple[int, ...]  # by place
    rows: tuple[int, ...]  # the image's positions among all the files or rows, as a trainer lists them
    left_out: tuple[LeftOut, ...] = ()
    holds_one: bool = False

    def load(self) -> Layer:
        return whole_labels(self.image, self.categories)


def holds_one_label(entry: Entry) -> bool:
    """Whether its file has no room for a second class."""
    return getattr(entry.labels, "holds_one", False)


def stored_in(entry: Entry) -> WholeLabels:
    assert isinstance(entry.labels, WholeLabels)
    return entry.labels


def whole_image(reading: Reading, name: str, file: Path | None) -> ImageInfo:
    return reading.measured(name, file) or ImageInfo(name, 1, 1)


def whole_naming(reading: Reading, used: Counter[ClassName], listed: ClassList | None) -> Naming:
    """Without a class list the classes get no ids, so that others can join them by name."""
    if not used and not listed:
        error = reading.nothing_usable("gives no image a label")
        raise InputError(error.source, error.cause)  # its form is known, so it is no lookalike
    naming = name_classes(reading, used, listed)
    if used and all(category is None for category in naming.categories.values()):
        cause = f"has none of the classes that {reading.class_file} lists, but {shown(next(iter(used)))} and the like"
        raise InputError(reading.path, cause)
    return naming if reading.class_file else replace(naming, classes=replace(naming.classes, ids=()))


def known_categories(
    reading: Reading, naming: Naming, names: Iterable[ClassName], file: Path | str, place: str
) -> tuple[int, ...]:
    categories = []
    for name in names:
        if (category := naming.categories.get(name)) is None:
            reading.fault(FaultCause.UNKNOWN_CLASS, file, f"{place}: {shown(name)}")
        else:
            categories.append(category)
    return tuple(categories)


def note_unlabelled(reading: Reading, entries: Sequence[Entry]) -> None:
    if count := sum(not (stored_in(entry).categories or stored_in(entry).left_out) for entry in entries):
        reading.notice(f"There is no label for {counted(count, 'image')}.")


class Relabelling(NamedTuple):
    """An image's new classes. None is given twice, unless it stood twice before."""

    places: list[int | None]  # for each former label: its class now, or None where it is removed
    added: list[int]

    @classmethod
    def of(cls, entry: Entry, labels: Layer) -> "Relabelling":
        edits = Edits.between(entry.labels.load(), labels)
        freed = [*edits.reclassed, *sorted(edits.removed)]
        places = [None if at in freed else own for at, own in enumerate(stored_in(entry).categories)]
        added: list[int] = []
        for at, region in edits.reclassed.items():
            places[at] = None if region.category in places else region.category
        for category in (region.category for region in edits.added):
            if category not in places and None in places:  # a new label takes a removed one's place
                places[places.index(None)] = category
            elif category not in (*places, *added):
                added.append(category)
        return cls(places, added)

    @property
    def categories(self) -> list[int]:
        return [category for category in (*self.places, *self.added) if category is not None]
