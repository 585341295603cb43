"""Tells whether cells such as `clear primary` and `golden retriever` hold two labels or one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from lederr.formats.classes import ClassList, class_finder
from lederr.formats.reading import Reading
from lederr.formats.text import shown
from lederr.formats.whole.tables.headings import is_plural
from lederr.support.errors import InputError

_SIGNS = {"bar": "|", "semicolon": ";", "comma": ",", "space": " "}
_WHOLE_NUMBER = re.compile(r"-?\d+,0+")  # as a spreadsheet with decimal commas spells it


def parts_in(cell: str, separator: str) -> list[str]:
    return cell.split() if separator == " " else [part for part in map(str.strip, cell.split(separator)) if part]


def separator_of(
    reading: Reading, file: Path, heading: str, cells: Mapping[str, int], listed: ClassList | None
) -> str | None:
    """None where each cell is one label. `cells` counts the distinct ones."""
    if chosen := reading.options.label_separator:
        return _SIGNS.get(chosen)
    if all(map(_WHOLE_NUMBER.fullmatch, cells)):
        return None
    for word, sign in _SIGNS.items():
        if not (joined := [cell for cell in cells if len(parts_in(cell, sign)) > 1]):
            continue
        splits = _by_list(joined, sign, listed) if listed else None
        is_guess = splits is None and sign in ", "
        if splits is None:
            splits = _by_use(cells, joined, sign, is_plural(heading)) if is_guess else True
        example = shown(max(joined, key=cells.__getitem__))
        if splits is None:
            remedy = f"pass data.label_separator={word} for several, or data.label_separator=none for one"
            raise InputError(file, f"{example} in the column {heading!r} may be one label or several; {remedy}")
        if is_guess and (splits or sign == "," or is_plural(heading)):
            taken, other = ("several labels", "none") if splits else ("one label", word)
            reading.notice(f"A cell such as {example} is read as {taken}; data.label_separator={other} says otherwise.")
        if splits:
            return sign
        if sign == ",":  # names with commas have spaces too
            break
    return None


def _by_list(joined: list[str], sign: str, listed: ClassList) -> bool | None:
    find = class_finder(listed.names)
    whole = sum(find(cell) is not None for cell in joined)
    apart = sum(all(find(part) is not None for part in parts_in(cell, sign)) for cell in joined if find(cell) is None)
    return apart > whole if apart or whole else None


def _by_use(cells: Mapping[str, int], joined: list[str], sign: str, is_plural: bool) -> bool | None:
    """A label turns up alone and beside others. A word of a name keeps to that name."""
    parts = {cell: set(parts_in(cell, sign)) for cell in cells}
    uses = Counter(part for own in parts.values() for part in own)
    if all(map(str.isdecimal, uses)):
        return True

    def share(test: Callable[[Iterable[bool]], bool]) -> float:
        return sum(test(uses[part] > 1 for part in parts[cell]) for cell in joined) / len(joined)

    repeat = sum(cells[cell] for cell in joined) >= 2 * len(joined)
    if sign == ",":
        return True if share(any) > 0.5 or (is_plural and not repeat) else False if repeat else None
    words = {part for cell in joined for part in parts[cell]}
    mostly_alone = 2 * len(words & cells.keys()) > len(words)
    lengths = {len(own) for own in parts.values()}
    if share(all) <= 0.5 and not mostly_alone:
        return None if is_plural and (not repeat or share(all) > 0.3) and len(uses) < 100 else False
    if is_plural or (len(joined) > 1 and mostly_alone) or (len(lengths) > 2 and len(cells) >= 2 * len(uses)):
        return True
    return False if len(lengths) == 1 else None  # `red car` and `blue bus` are names
