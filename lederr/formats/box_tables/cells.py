"""A CSV file as spreadsheets save it: its rows with their places in the text, and their cells."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lederr.formats.box_tables.columns import Columns, Measure, columns_of, columns_without_header, names_image
from lederr.formats.delimited import DELIMITERS, ROWS_ABOVE_HEADER, Span, source_of, split_rows, top_of, with_cells
from lederr.formats.limits import MAX_DATASET_BYTES
from lederr.formats.text import read_exactly, shown, to_number
from lederr.support.errors import InputError

_ROWS_MEASURED = 200
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # its mark may be for decimals or for thousands
_DECIMALS = re.compile(r"[.,](?=\d*$)")
_THOUSANDS = {  # by the decimal mark
    mark: re.compile(rf"(?<=\d)[ '{other}](?=\d{{3}}(?!\d))") for mark, other in ((".", ","), (",", "."), (None, ""))
}
_BLANKS = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")


class TableForm(NamedTuple):
    delimiter: str
    columns: Columns
    body: Span  # the header's; of no length where there is none


def form_of(content: str) -> TableForm | None:
    """The delimiter is the one that makes some early row a header."""
    top = top_of(content)
    for delimiter in DELIMITERS:
        with suppress(ValueError):
            before = top
            for span, cells in islice(split_rows(content[: 1 << 16], delimiter, top), ROWS_ABOVE_HEADER):
                if columns := columns_of(cells):
                    return TableForm(delimiter, columns, span)
                if columns := columns_without_header(cells):
                    return TableForm(delimiter, columns, before)
                if not any(map(names_image, cells[:1])):  # else it is a row without a box, or a spoilt one
                    if sum(map(bool, cells)) > 3 or before.end < span.start:
                        break
                    before = span
    return None


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


class Table:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_exactly(path, MAX_DATASET_BYTES)
        if not (form := form_of(self.text.content)):
            raise InputError(path, "has no header that names an image and a box")
        self.delimiter, self.columns, self._body = form
        measures = self._measures()
        if measures.keys() >= {*self.columns.size}:  # `width` and `height` are the box's, and not the image's
            self.columns = replace(self.columns, size=())
        self.measures = {at: one for at, one in measures.items() if at not in self.columns.size}

    def _measures(self) -> dict[int, Measure]:
        """The columns that repeat the size of nearly every box."""
        possible, found = self.columns.possible_measures, dict[int, Measure]()
        rows = [cells for _, cells in islice(self.rows(), _ROWS_MEASURED)] if possible else []
        for at, measures in possible.items():
            pairs = []
            for cells in rows:
                with suppress(ValueError):
                    pairs.append((self.number(cells[at]), [self.number(cells[own]) for own in self.columns.numbers]))
            # A box that fills its image has the image's size too.
            pairs = [(value, box) for value, box in pairs if box[0] not in (0, 1) or box[1] not in (0, 1)]
            for measure in measures:
                fitting = sum(math.isclose(value, measure(*box), rel_tol=1e-3) for value, box in pairs)
                if fitting > 0.8 * len(pairs):
                    found.setdefault(at, measure)
        return found

    def rows(self) -> Iterator[tuple[Span, list[str]]]:
        """Without blank rows, remarks, and the headers that joining files leaves inside."""
        try:
            for span, cells in split_rows(self.text.content, self.delimiter, self._body):
                is_alone = len(cells) == 1 and not names_image(cells[0])
                is_remark = is_alone or (any(cells[:1]) and cells[0].startswith("#") and not any(cells[2:]))
                if any(cells) and not is_remark and tuple(cells) != self.columns.headings:
                    yield span, self._padded(cells)
        except ValueError as error:
            raise InputError(self.path, str(error)) from error

    def _padded(self, cells: list[str]) -> list[str]:
        return cells + [""] * (self.columns.count - len(cells))

    @cached_property
    def images(self) -> dict[str, list[Span]]:
        """Each image's rows, wherever they lie."""
        found = defaultdict(list)
        for span, cells in self.rows():
            found[cells[self.columns.file]].append(span)
        return dict(found)

    def source(self, span: Span) -> str:
        return source_of(self.text, span)

    def cells(self, span: Span) -> list[str]:
        return self._padded(next(split_rows(self.source(span), self.delimiter, Span(0, 0, 0)))[1])

    @cached_property
    def decimal_mark(self) -> str | None:
        """None where no number tells: in "1.200" beside whole numbers, the point may as well group thousands."""
        places = self.columns.numbers if len(self.columns.numbers) > 1 else ()
        cells = [row[at] for _, row in islice(self.rows(), 2000) for at in places]
        has_whole = any(cell.isdecimal() and cell != "0" for cell in cells)
        telling = (_DECIMALS.search(cell) for cell in cells if not (has_whole and _GROUPED.fullmatch(cell)))
        return next((mark for mark, _ in Counter(found[0] for found in telling if found).most_common()), None)

    def number(self, cell: str) -> float:
        mark, cell = self.decimal_mark, cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
        if mark is None and self.delimiter != "," and (found := _GROUPED.fullmatch(cell)):
            raise ValueError(f"the {found[1]!r} in {shown(cell)} may mark decimals or thousands")
        if not cell.startswith("0"):
            cell = _THOUSANDS[mark].sub("", cell)
        return to_number(cell.replace(mark, ".") if mark else cell)

    def with_cells(self, source: str, values: Mapping[int, str]) -> str:
        return with_cells(source, values, self.delimiter)
