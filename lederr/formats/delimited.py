"""Rows of text with their places in it, so that some can be written anew and the rest handed back as it is."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lederr.formats.charsets import Text
from lederr.formats.text import plain

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 12
_LINE = re.compile(r"(?!\Z)[^\r\n]*(?:\r*\n|\r|\Z)")


class Span(NamedTuple):
    """Of a row."""

    line: int  # from 0
    start: int
    end: int  # after its line end


def top_of(content: str) -> Span:
    """What comes before the first row."""
    return Span(-1, 0, int(content.startswith("\ufeff")))


def split_rows(content: str, delimiter: str, after: Span) -> Iterator[tuple[Span, list[str]]]:
    """Raises ValueError for quotes that do not close."""
    start = end = after.end
    line = first = after.line + 1
    padding = re.compile(rf'" +(?=[\r\n{re.escape(delimiter)}]|\Z)')

    def lines() -> Iterator[str]:
        nonlocal end
        for found in _LINE.finditer(content, after.end):
            end = found.end()
            yield padding.sub('"', plain(found[0]))

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield Span(line, start, end), [cell.strip() for cell in cells]
            start, line = end, first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line + 1} is not valid CSV, perhaps for a stray quote: {error}") from error


def source_of(text: Text, span: Span) -> str:
    return text.content[span.start : span.end].rstrip("\r\n\x1a")


def with_cells(source: str, values: Mapping[int, str], delimiter: str) -> str:
    """A row's text with other values. A cell keeps its quotes, and gets some where it needs them."""
    escaped = re.escape(delimiter)
    cells = re.findall(rf'{escaped}( *)("(?:[^"]|"")*" *|[^{escaped}]*)', delimiter + source)
    cells += [("", "")] * (max(values, default=0) + 1 - len(cells))
    for at, value in values.items():
        margin, former = cells[at]
        is_quoted = former.startswith('"') or any(sign in value for sign in (delimiter, '"', "\n", "\r"))
        cells[at] = margin, '"' + value.replace('"', '""') + '"' if is_quoted else value
    return delimiter.join(margin + cell for margin, cell in cells)


def spliced(text: Text, replaced: Iterable[tuple[Span, Iterable[str]]], appended: Sequence[str] = ()) -> str:
    """With any number of rows in place of some, which are in the order of the text, and more rows at the end."""
    content, line_end, done = text.content, text.line_end, 0
    pieces: list[str] = []
    for span, rows in replaced:
        end = content[span.start + len(source_of(text, span)) : span.end].rstrip("\x1a") or line_end
        pieces += [content[done : span.start], *(row + end for row in rows)]
        done = span.end
    body = "".join([*pieces, content[done:]])
    if appended:
        body = body.rstrip("\r\n\x1a") + line_end + "".join(row + line_end for row in appended)
    return body if content.endswith(("\r", "\n")) else body.removesuffix(line_end)
