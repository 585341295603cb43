"""One table, with the labels that each of its rows gives."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from lederr.formats.classes import ClassList
from lederr.formats.faults import Notes
from lederr.formats.marks.mark import ClassName
from lederr.formats.reading import Reading
from lederr.formats.text import shown, to_integer
from lederr.formats.whole.tables.cells import CellCoding, cell_coding
from lederr.formats.whole.tables.columns import flag_in, label_columns
from lederr.formats.whole.tables.stores import SAMPLE_ROWS, Row, name_in, open_rows
from lederr.support.errors import InputError


class LabelTable:
    def __init__(self, reading: Reading, path: Path, listed: ClassList | None) -> None:
        self.store = store = open_rows(path, reading.options.image_column)
        if not (sample := [values for _, values in islice(store.rows(Notes()), SAMPLE_ROWS)]):
            raise InputError(path, "has no row beneath its header")
        self.columns = label_columns(path, store.headings, sample, reading.options)
        self.coding = CellCoding()
        if (at := self.columns.label) is not None:
            values = [own[at] for _, own in store.rows(Notes())]
            self.coding = cell_coding(reading, path, store.headings[at], values, listed)

    @property
    def holds_several(self) -> bool:
        """In one row."""
        return self.columns.label is None or self.coding.holds_several

    @property
    def declared(self) -> list[ClassName]:
        """The classes that have a place in each row, in their order."""
        marked = range(self.coding.marks[0] if self.coding.marks else 0)
        return [*(self.store.headings[at] for at in self.columns.flags), *marked]

    def rows(self, notes: Notes) -> Iterator[tuple[str, Row]]:
        """Each with its image's name."""
        return ((name_in(row[1][self.columns.image]), row) for row in self.store.rows(notes))

    def place(self, number: int) -> str:
        return f"{self.store.noun} {number + 1}"

    def labels(self, values: list[Any]) -> list[ClassName]:
        """Raises ValueError."""
        headings = self.store.headings
        if any(values[len(headings) :]):
            raise ValueError("it has more cells than the header; put several labels in quotes")
        if self.columns.label is not None:
            return self.coding.labels(values[self.columns.label])
        flags = {at: flag_in(values[at]) for at in self.columns.flags}
        if odd := [at for at, flag in flags.items() if flag is None]:
            raise ValueError(f"{shown(values[odd[0]])} under {headings[odd[0]]!r} is neither 0 nor 1")
        return [headings[at] for at, flag in flags.items() if flag]

    def number_beside(self, values: list[Any]) -> int | None:
        """The label's number, where a second column gives it."""
        for at in self.columns.twins:
            try:
                return to_integer(values[at])
            except ValueError:
                continue
        return None
