"""The files that hold a table: CSV, JSON lines, and a JSON list. Each gives rows of values, and writes some anew."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from lederr.formats.box_tables.columns import names_image
from lederr.formats.charsets import readable
from lederr.formats.delimited import (
    DELIMITERS,
    ROWS_ABOVE_HEADER,
    Span,
    source_of,
    spliced,
    split_rows,
    top_of,
    with_cells,
)
from lederr.formats.faults import Notes
from lederr.formats.huggingface.stores import json_lines
from lederr.formats.json_edits import Items, JsonText, Member
from lederr.formats.limits import MAX_DATASET_BYTES
from lederr.formats.text import LINE_END, read_exactly, read_start, shown
from lederr.formats.whole.tables.headings import image_rank
from lederr.support.errors import InputError

Row = tuple[int, list[Any]]  # its line or its place in the list, from 0; and a value for each heading, or more
Versions = list[dict[int, Any]]  # what stands in a row's place: copies of it, each with some other values
RowEdit = Callable[[int], Versions | None]  # by the row's number; None leaves it as it is

SAMPLE_ROWS = 5000
LINES_SUFFIXES = (".jsonl", ".ndjson")
_NO_HEADER = ("image", "label")
_PARSE = json.JSONDecoder(strict=False).raw_decode
_TOTAL = re.compile(r"(grand )?total:?", re.IGNORECASE)
_AS_FLOAT = re.compile(r"^(\d+)\.0$")  # how pandas spells a column of ids once one is missing
_BETWEEN = re.compile(r"[\s,]*")


class RowStore(Protocol):
    path: Path
    headings: list[str]
    noun: str  # for a row's number in a message

    def rows(self, notes: Notes) -> Iterator[Row]: ...

    def write(self, edit: RowEdit, headings: Sequence[str], target: Path) -> None:
        """`headings` start with the table's own."""


class Header(NamedTuple):
    delimiter: str
    headings: list[str]
    span: Span  # of no length where the table has none


def header_of(content: str, image_column: str | None) -> Header | None:
    """The first row that names the images' column, or that stands above an image's name."""
    found = (_header(content[: 1 << 20], delimiter, image_column) for delimiter in DELIMITERS)
    return min(filter(None, found), key=lambda header: (header.span.line, -len(header.headings)), default=None)


def _header(content: str, delimiter: str, image_column: str | None) -> Header | None:
    before, above = top_of(content), list[str]()
    with suppress(ValueError):
        for span, cells in islice(split_rows(content, delimiter, before), ROWS_ABOVE_HEADER):
            if len(cells) > 1 and any(map(names_image, cells)):
                if sum(map(bool, above)) > 1:
                    return Header(delimiter, above, before)
                is_pair = names_image(cells[0]) and not any(cells[2:])
                return Header(delimiter, [*_NO_HEADER], before._replace(start=before.end)) if is_pair else None
            if sum(map(bool, cells)) > 1 and any(image_rank(cell, image_column) is not None for cell in cells):
                return Header(delimiter, cells, span)
            if any(cells):
                before, above = span, cells
    return None


def first_row(content: str) -> Header | None:
    """For a table whose images' column is not known."""
    found: list[Header] = []
    for delimiter in DELIMITERS:
        with suppress(ValueError):
            rows = islice(split_rows(content[: 1 << 20], delimiter, top_of(content)), ROWS_ABOVE_HEADER)
            found += islice((Header(delimiter, cells, span) for span, cells in rows if any(cells[1:])), 1)
    # A comma inside cells may be a decimal mark; a semicolon or a tab hardly stands there.
    return min(found, key=lambda header: (header.span.line, header.delimiter == ","), default=None)


def _body(content: str, header: Header) -> Iterator[tuple[Span, list[str]]]:
    """Without blank rows, remarks, and the headers that joining files leaves inside."""
    count = len(header.headings)
    for span, cells in split_rows(content, header.delimiter, header.span):
        is_header = cells == header.headings and header.span.start < header.span.end
        if any(cells) and not is_header and not _is_remark(cells):
            yield span, cells + [""] * (count - len(cells))


def _is_remark(cells: list[str]) -> bool:
    first = cells[0]
    is_prose = first.startswith("#") or (len(cells) == 1 and (" " in first or not any(map(str.isalnum, first))))
    return (is_prose and not any(cells[1:]) and not names_image(first)) or (
        bool(_TOTAL.fullmatch(first)) and not any(map(names_image, cells))
    )


class CsvRows:
    noun = "line"

    def __init__(self, path: Path, find_header: Callable[[str], Header | None]) -> None:
        self.path, self._text = path, read_exactly(path, MAX_DATASET_BYTES)
        if not (header := find_header(self._text.content)):
            raise InputError(path, "is no table with a column of images and one of labels")
        self._header, self.headings = header, header.headings

    def _spans(self) -> Iterator[tuple[Span, list[str]]]:
        try:
            yield from _body(self._text.content, self._header)
        except ValueError as error:
            raise InputError(self.path, str(error)) from error

    def rows(self, notes: Notes) -> Iterator[Row]:
        return ((span.line, cells) for span, cells in self._spans())

    def write(self, edit: RowEdit, headings: Sequence[str], target: Path) -> None:
        def spelled(span: Span, values: Mapping[int, Any]) -> str:
            cells = {at: "" if value is None else str(value) for at, value in values.items()}
            return with_cells(source_of(self._text, span), cells, self._header.delimiter)

        top, new = self._header.span, dict(list(enumerate(headings))[len(self.headings) :])
        replaced = [(top, [spelled(top, new)])] if new else []
        for span, _ in self._spans():
            if (versions := edit(span.line)) is not None:
                replaced.append((span, [spelled(span, values) for values in versions]))
        target.write_bytes(self._text.encoded(spliced(self._text, replaced)))


class JsonRows:
    def __init__(self, path: Path) -> None:
        self.path, self._json = path, JsonText(path)
        self._is_list = self._json.content.startswith("[", self._json.start)
        self.noun = "item" if self._is_list else "line"
        self.headings = _keys(member.value for _, member in islice(self._members(Notes()), SAMPLE_ROWS))

    def _members(self, notes: Notes) -> Iterator[tuple[int, Member]]:
        if not self._is_list:
            yield from json_lines(self._json, self.path, notes)
            return
        for number, member in enumerate(self._json.records()):
            if isinstance(member.value, dict):
                yield number, member
            else:
                notes.unreadable(InputError(self.path, f"item {number + 1}: {shown(member.value)} is not an object"))

    def rows(self, notes: Notes) -> Iterator[Row]:
        return ((number, [*map(member.value.get, self.headings)]) for number, member in self._members(notes))

    def write(self, edit: RowEdit, headings: Sequence[str], target: Path) -> None:
        changed = [
            (number, member, [member.value | {headings[at]: own for at, own in values.items()} for values in versions])
            for number, member in self._members(Notes())
            if (versions := edit(number)) is not None
        ]
        if self._is_list:
            document = self._json.document()
            kept = {number: records[0] for number, _, records in changed if records}
            added = [record for *_, records in changed for record in records[1:]]
            self._json.write([(document, Items(document.value, kept, added, (one[0] for one in changed)))], target)
            return
        text = self._json.text
        replaced = []
        for number, member, records in changed:
            end = found.end() if (found := LINE_END.search(text.content, member.end)) else len(text.content)
            replaced.append((Span(number, member.at, end), [self._json.respelled(member, one) for one in records]))
        target.write_bytes(text.encoded(spliced(text, replaced)))


def _keys(records: Iterator[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def is_json(start: str) -> bool:
    return start.lstrip().startswith(("{", "["))


def open_rows(path: Path, image_column: str | None) -> RowStore:
    if is_json(read_start(path)) or path.suffix.lower() in LINES_SUFFIXES:
        return JsonRows(path)
    return CsvRows(path, lambda content: header_of(content, image_column) or first_row(content))


def first_rows(path: Path, image_column: str | None) -> tuple[list[str], list[list[Any]]]:
    """The headings and some rows, from the start of a file that may be anything. Nothing where it is no table."""
    start, is_lines = read_start(path), path.suffix.lower() in LINES_SUFFIXES
    if is_lines or is_json(start):
        records = list(islice(_first_records(start, is_lines), SAMPLE_ROWS))
        if len(records) == 1 and start.lstrip()[0] == "{" and not is_lines:
            return [], []
        headings = _keys(iter(records))
        return headings, [[*map(record.get, headings)] for record in records]
    rows = []
    if header := header_of(start, image_column):
        with suppress(ValueError):
            for _, cells in _body(start, header):
                rows.append(cells)
    # The start of a long file ends inside a row.
    return header.headings if header else [], rows[:-1] if len(start) > 1 << 13 and rows[1:] else rows


def _first_records(start: str, is_lines: bool) -> Iterator[dict[str, Any]]:
    text, at = start.lstrip().removeprefix("["), 0
    while (at := next(_BETWEEN.finditer(text, at)).end()) < len(text):
        try:
            value, at = _PARSE(text, at)
        except (ValueError, RecursionError):
            if not is_lines or (at := text.find("\n", at)) < 0:  # a spoilt line is only a fault
                return
            continue
        if isinstance(value, dict):
            yield value


def name_in(value: Any) -> str:
    """An image's name, or nothing."""
    is_name = type(value) in (str, int) or (type(value) is float and value.is_integer())
    return _AS_FLOAT.sub(r"\1", readable(str(value)).strip()) if is_name else ""
