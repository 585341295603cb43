"""Which image a row of predictions is for: by its position, or by a name."""

from collections.abc import Sequence
from functools import cached_property

from lederr.formats.faults import counted
from lederr.formats.names import NameIndex
from lederr.formats.predictions.agreement import Matching
from lederr.structures import Dataset
from lederr.support.errors import InputError


def rows_in_order(dataset: Dataset, count: int) -> dict[int, int] | None:
    """Entry -> row."""
    return _in_order([getattr(entry.labels, "rows", (at,)) for at, entry in enumerate(dataset.entries)], count)


def _in_order(rows: Sequence[Sequence[int]], count: int) -> dict[int, int] | None:
    """An image with several labels has one row, or one for each of its files or rows."""
    if count == len(rows):
        return {at: at for at in range(count)}
    return {at: own[0] for at, own in enumerate(rows)} if count == max(map(max, rows)) + 1 else None


def required_order(matching: Matching, count: int, width: int = 0) -> dict[int, int]:
    dataset, former = matching.dataset, matching.former
    if former and (rows := _in_order(former.rows, count)):
        matching.tell(
            "it names no images, and the labels' have changed since an audit first read it, so each row stays with the "
            f"image that it was for then. If its rows are in the labels' present order, delete {former.record}."
        )
        return dict(sorted((at, rows[number]) for number, at in enumerate(former.entries) if at is not None))
    if rows := rows_in_order(dataset, count):
        if dataset.entries[0].image.name != "0":
            examples = ", ".join(entry.image.name for entry in dataset.entries[:2])
            matching.tell(f"it names no images, so its rows are taken in the labels' order: {examples} and so on.")
        return rows
    sizes = f"has {counted(count, 'row')}, but the labels have {counted(len(dataset.entries), 'image')}"
    if width and rows_in_order(dataset, width):
        raise InputError(matching.source, f"{sizes}: it is transposed. Give it a row for each image")
    raise InputError(matching.source, f"{sizes}. Give a row for each in their order, or a table that names the images")


class ImageNames:
    """Finds entries by name, and remembers the names that it could not find."""

    def __init__(self, matching: Matching) -> None:
        self._matching, self._entries = matching, matching.dataset.entries
        names = matching.names[: len(self._entries)]
        self._known: dict[str, int | None] = {name: at for at, name in enumerate(names)}
        self._foreign: list[str] = []
        self._has_found = False

    @cached_property
    def _files(self) -> NameIndex:
        """An array's rows are named by their numbers, and their files otherwise."""
        return NameIndex([str(entry.image.path or "") for entry in self._entries])

    def find(self, name: str) -> int | None:
        if name not in self._known:
            at = self._matching.position(name)
            if at is None and self._entries[0].image.name == "0" and len(fitting := self._files.find(name)) == 1:
                at = fitting[0]
            self._known[name] = at
            self._foreign += [name] * (at is None)
        self._has_found |= self._known[name] is not None
        return self._known[name]

    def finish(self) -> None:
        if self._foreign and not self._has_found:
            raise self._matching.nothing_in_common(self._foreign)
        if self._foreign:
            self._matching.tell(f"left out {counted(len(self._foreign), 'image')} that the labels lack.")
