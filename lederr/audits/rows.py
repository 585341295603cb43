"""Whether an array's row is still the one that was judged. Its number is all that names it."""

import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from lederr.audits.records import Rows

_MARK_LENGTH = 3
_WITNESSES = 64
_LEAST_INTACT = 0.75  # after a shuffle, at most half of the witnesses are, on average


def mark_of(values: Iterable[object]) -> str:
    """Stands for one row's labels, as the array spells them."""
    return f"{zlib.crc32(ascii(sorted(map(str, values))).encode()):08x}"[:_MARK_LENGTH]


class RowOrder:
    """A row's witnesses are the nearest rows that differ from a neighbour.

    Only those show a new order, where the array is sorted by class or has one class nearly throughout.
    """

    def __init__(self, marks: Sequence[str]) -> None:
        self._marks = marks
        self._telling = [at for at in range(len(marks)) if len({*marks[max(at - 1, 0) : at + 2]}) > 1]

    def around(self, row: int) -> Rows:
        start = max(min(bisect_left(self._telling, row) - _WITNESSES // 2, len(self._telling) - _WITNESSES), 0)
        rows = sorted({row, *self._telling[start : start + _WITNESSES]})
        runs = ([at for _, at in run] for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]))
        return Rows(len(self._marks), tuple((run[0], "".join(self._marks[run[0] : run[-1] + 1])) for run in runs))


def is_in_place(row: int, seen: Rows, mark_now: Callable[[int], str], is_fixed: Callable[[int], bool]) -> bool:
    """Whether the row and most of its witnesses have their labels still. One that a fix has changed tells nothing."""
    marks = {
        first + start // _MARK_LENGTH: run[start : start + _MARK_LENGTH]
        for first, run in seen.runs
        for start in range(0, len(run), _MARK_LENGTH)
    }
    if not all(0 <= at < seen.count for at in marks):
        return False
    others = [at for at, mark in marks.items() if mark_now(at) != mark]
    changed = [at for at in others if not is_fixed(at)]
    intact = len(marks) - len(others)
    return row not in changed and intact >= _LEAST_INTACT * (intact + len(changed))
