"""KITTI's object labels: class, truncation, occlusion, angle, the box's corners, seven numbers in 3D, and a score."""

from collections.abc import Sequence

from lederr.formats.geometry import four_numbers
from lederr.formats.marks.mark import Mark, attempted
from lederr.formats.marks.shapes import Geometry, Upright
from lederr.formats.named_rows.files import RowDialect, is_number
from lederr.formats.named_rows.signs import holds_kitti
from lederr.formats.text import shown

_NUMBERS = 14  # without the score
_UNKNOWN_IN_3D = ["-1", "-1", "-1", "-1000", "-1000", "-1000", "-10"]  # as the development kit writes them


def _fields(words: Sequence[str]) -> tuple[slice, slice]:
    first = next((at for at, word in enumerate(words) if at and is_number(word)), len(words))
    return slice(first), slice(first + 3, first + 7)


def _mark(place: int, words: Sequence[str]) -> Mark:
    named, corners = _fields(words)

    def box() -> Geometry:
        if len(words) - named.stop not in (_NUMBERS, _NUMBERS + 1):
            raise ValueError(f"{shown(' '.join(words))} is not a class and {_NUMBERS} numbers")
        return Upright(four_numbers(words[corners]))

    name = " ".join(words[named])
    is_ignored = name.lower() == "dontcare"
    return Mark(place, None if is_ignored else name, attempted(box), crowd=is_ignored)


def _numbers(geometry: Geometry, decimals: int) -> list[str]:
    return [f"{corner:.2f}" for corner in Upright(geometry.extent).rounded(2)]


def _new_row(name: str, corners: list[str], other: Sequence[str]) -> list[str]:
    has_score = len(other) - _fields(other)[0].stop > _NUMBERS
    return [name, "0", "0", "-10", *corners, *_UNKNOWN_IN_3D, *["1"] * has_score]


KITTI = RowDialect("KITTI", holds_kitti, _fields, _mark, _numbers, _new_row, "_").format("kitti")
