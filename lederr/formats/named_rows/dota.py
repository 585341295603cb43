"""DOTA's labels: four corners, the class, and whether the object is difficult."""

from collections.abc import Sequence

from lederr.formats.marks.mark import Mark, attempted
from lederr.formats.marks.shapes import Geometry, Polygon, Quadrilateral
from lederr.formats.named_rows.files import RowDialect, is_number
from lederr.formats.named_rows.signs import DOTA_HEADING, holds_dota
from lederr.formats.text import shown, spelled, to_number

_NUMBERS = 8


def _has_flag(words: Sequence[str]) -> bool:
    return len(words) > _NUMBERS + 1 and is_number(words[-1])


def _fields(words: Sequence[str]) -> tuple[slice, slice]:
    return slice(_NUMBERS, len(words) - _has_flag(words)), slice(_NUMBERS)


def _mark(place: int, words: Sequence[str]) -> Mark | None:
    if DOTA_HEADING.match(" ".join(words)):
        return None
    name = words[_fields(words)[0]]

    def corners() -> Geometry:
        if not name or (len(name) > 1 and is_number(name[0])):
            raise ValueError(f"{shown(' '.join(words))} is not four corners and a class")
        return Quadrilateral([to_number(word) for word in words[:_NUMBERS]])

    return Mark(place, " ".join(name) or None, attempted(corners))


def _numbers(geometry: Geometry, decimals: int) -> list[str]:
    assert isinstance(geometry, Polygon)
    return [spelled(number, decimals) for number in geometry.ring]


def _new_row(name: str, corners: list[str], other: Sequence[str]) -> list[str]:
    return [*corners, name, *["0"] * (_has_flag(other) or not other)]


DOTA = RowDialect("DOTA", holds_dota, _fields, _mark, _numbers, _new_row, "-").format("dota")
