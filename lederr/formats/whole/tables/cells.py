"""How one cell holds its labels: one alone, several with a sign between them, or a list."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lederr.formats.classes import ClassList
from lederr.formats.marks.mark import ClassName
from lederr.formats.reading import Reading
from lederr.formats.text import shown
from lederr.formats.whole.tables.separators import parts_in, separator_of
from lederr.formats.whole.values import label_in, says_no_label

_CLOSING = {"[": "]", "(": ")", "{": "}"}
_NUMPY = re.compile(r"np\.\w+\(([^()]*)\)")  # how NumPy 2 prints a list's items
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_NUMBERS = re.compile(r"[\s\d.-]*")


def items_in(value: Any) -> list[Any] | None:
    """Of a list, also one that JSON, Python or NumPy printed. None for anything else."""
    if not isinstance(value, str) or not value or _CLOSING.get(value[0]) != value[-1]:
        return value if isinstance(value, list) else None
    body = _NUMPY.sub(r"\1", value[1:-1]).strip()
    if not body.startswith(("'", '"')):
        items = parts_in(body, " " if _NUMBERS.fullmatch(body) else ",")
        return items if value[0] == "[" or "," in body or not body else None  # `(none)` is a name
    pieces = _QUOTED.split(body)
    try:
        if "".join(pieces[::2]).strip(", \r\n"):
            raise SyntaxError
        with warnings.catch_warnings(action="ignore"):
            return [json.loads(piece) if piece[0] == '"' else ast.literal_eval(piece) for piece in pieces[1::2]]
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"{shown(value)} is not a list of labels") from error


@dataclass(frozen=True)
class CellCoding:
    separator: str | None = None  # with the space that follows it in the table
    is_list: bool = False
    brackets: str = ""  # of a list that is text
    quote: str = ""
    marks: tuple[Any, ...] = ()  # a list of 0 and 1: its length, and how it spells the two
    truths: bool = False  # the labels are JSON's true and false

    @property
    def holds_several(self) -> bool:
        return self.is_list or self.separator is not None

    def labels(self, value: Any) -> list[ClassName]:
        """Raises ValueError."""
        items = items_in(value) if self.is_list or isinstance(value, list) else None
        if items is not None and self.marks:
            return [at for at, item in enumerate(items) if item == self.marks[2]]
        if items is None and self.separator and isinstance(value, str) and not self.is_list:
            items = parts_in(value, self.separator[0])
        return [name for name in map(label_in, [value] if items is None else items) if name is not None]

    def value(self, names: Sequence[ClassName]) -> Any:
        """Raises ValueError for a name that could not be read again."""
        items: list[Any] = [name == "True" for name in names] if self.truths else [*names]
        if self.marks:
            length, off, on = self.marks
            items = [on if at in names else off for at in range(length)]
        if self.is_list and not self.brackets:
            value: Any = items
        elif self.is_list:
            spell = {'"': lambda text: json.dumps(text, ensure_ascii=False), "'": repr}.get(self.quote, str)
            body = (self.separator or ", ").join(spell(str(item)) for item in items)
            value = self.brackets[0] + body + "," * (self.brackets == "()" and len(items) == 1) + self.brackets[1]
        else:
            value = self.separator.join(map(str, items)) if self.separator else next(iter(items), None)
        if lost := {*map(str, names)} - {*map(str, self.labels(value))}:
            raise ValueError(f"the class {shown(min(lost))} cannot be written in the form of its cells")
        return value


def cell_coding(
    reading: Reading, file: Path, heading: str, values: Sequence[Any], listed: ClassList | None
) -> CellCoding:
    texts = Counter(value for value in values if isinstance(value, str) and not says_no_label(value))
    lists = [value for value in values if isinstance(value, list)]
    printed = {text: items for text in texts if (items := _sound_items(text)) is not None}
    if lists:
        return CellCoding(is_list=True, marks=_marks(lists))
    if 2 * sum(texts[text] for text in printed) > texts.total() or any(text[:2] in ("['", '["') for text in printed):
        model = max(printed, key=lambda text: len(printed[text]))
        between = _QUOTED.sub("x", model[1:-1]).strip()
        separator = (
            "," if re.search(r",\S", between) else " " if len(printed[model]) > 1 and "," not in between else ", "
        )
        quote = found[0][0] if (found := _QUOTED.search(model)) else ""
        return CellCoding(separator, True, model[0] + model[-1], quote, _marks([*printed.values()]))
    if sign := separator_of(reading, file, heading, texts, listed) if texts else None:
        is_spaced = sign != " " and any(f"{sign} " in text for text in texts)
        return CellCoding(sign + " " * is_spaced)
    return CellCoding(truths=any(isinstance(value, bool) for value in values))


def _sound_items(text: str) -> list[Any] | None:
    try:
        return items_in(text)
    except ValueError:
        return None


def _marks(lists: Sequence[list[Any]]) -> tuple[Any, ...]:
    """Lists of one length with only 0 and 1 have a place for each class."""
    if len(lengths := {*map(len, lists)}) > 1 or (length := lengths.pop()) < 2:
        return ()
    for off, on in ((0, 1), ("0", "1"), ("0.0", "1.0"), ("0.", "1.")):
        if all(item in (off, on) for items in lists for item in items):
            return length, off, on
    return ()
