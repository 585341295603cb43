"""One image's text file: a row for each object, in shares of the image's width and height."""

import re
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lederr.formats.charsets import Text
from lederr.formats.editing import Edits, Output, shuffled
from lederr.formats.faults import FaultCause, Notes
from lederr.formats.geometry import bridged, polygons_of
from lederr.formats.limits import MAX_POLYGON_POINTS, OverLimit
from lederr.formats.packing import PackedLayer
from lederr.formats.text import LINE_END, plain, read_exactly, read_start, read_text, shown, to_integer, to_number
from lederr.structures import Box, ImageInfo, Layer, Region, Task

_FIRST_WORD = re.compile(r"^([\s\ufeff]*)[^\s,;]+")
_ROW = re.compile(r"^\s*\d[\d.eE+-]*([ \t,;]+[+-]?\.?\d[\d.eE+-]*){4}", re.MULTILINE)
_SHORTEST_POLYGON = 6


class RowForm(Enum):
    """What a row of more numbers than a box holds."""

    POLYGONS = auto()
    ORIENTED = auto()
    POSE = auto()


class TextRow(NamedTuple):
    line: int  # from 0
    class_id: int
    numbers: Sequence[float]

    @property
    def long(self) -> bool:
        return len(self.numbers) >= _SHORTEST_POLYGON


def words_of(line: str) -> list[str]:
    """Split at spaces, tabs or semicolons; or at commas, where they cannot be decimal ones."""
    words = [word for word in (word.strip(',"') for word in line.partition("#")[0].replace(";", " ").split()) if word]
    if len(words) != 1 or "," not in words[0]:
        return words
    if "." not in words[0] and words[0].count(",") > 4:
        raise OverLimit(f"the commas in {shown(line)} may mark decimals or columns; separate the columns by spaces")
    return [word.strip('"') for word in words[0].split(",")]


def looks_like_rows(path: Path) -> bool:
    return bool(_ROW.search(read_start(path)[:2000]))


def read_rows(
    path: Path, notes: Notes, cause: FaultCause = FaultCause.MALFORMED, split: Callable[[str], list[str]] = words_of
) -> tuple[list[TextRow], list[TextRow]]:
    """The sound rows, and what can be read of the broken ones, which become faults."""
    rows, broken = [], []
    for number, line in enumerate(read_text(path).split("\n")):
        class_id, numbers = -1, array("d")
        try:
            if not (words := split(line)):
                continue
            if len(words) > 2 * MAX_POLYGON_POINTS + 3:
                raise OverLimit(f"a polygon of {len(words) // 2:,} points is past the limit of {MAX_POLYGON_POINTS:,}")
            with suppress(ValueError):
                class_id = to_integer(words[0])
            if len(words) < 5:
                raise ValueError(f"{shown(line)} is not a class and four numbers")
            numbers = array("d", map(to_share, words[1:]))
            rows.append(TextRow(number, to_integer(words[0]) if class_id < 0 else class_id, numbers))
        except ValueError as error:
            notes.bad_label(error, path, f"line {number + 1}", cause)
            broken.append(TextRow(number, class_id, numbers))
    return rows, broken


def to_share(word: str) -> float:
    """No share reaches a thousand, so a comma is a decimal one."""
    return to_number(word.replace(",", "."))


def refuse_pixels(numbers: Sequence[float]) -> None:
    if 2 * sum(number > 2 for number in numbers) > len(numbers) or min(numbers[2:4]) > 2:
        values = " ".join(f"{number:g}" for number in numbers[:4])
        raise OverLimit(
            f"{values} are pixel values; YOLO rows hold shares of the image's width and height, from 0 to 1"
        )


def in_pixels(shares: Sequence[float], image: ImageInfo) -> list[float]:
    """Rounded to a hundredth of a pixel, which takes away the error of the file's six decimals."""
    return [round(share * (image.height if at % 2 else image.width), 2) for at, share in enumerate(shares)]


def box_of(numbers: Sequence[float], image: ImageInfo) -> Box:
    x, y, width, height = numbers[:4]
    left, top, right, bottom = in_pixels([x - width / 2, y - height / 2, x + width / 2, y + height / 2], image)
    return left, top, right, bottom


class TextFile(PackedLayer, frozen=True, gc=False, eq=False):
    path: Path  # need not exist
    shape: RowForm | None  # of the dataset's long rows; None where it has only boxes
    task: Task
    keypoint_numbers: int = 0

    def rewrite(self, image: ImageInfo, labels: Layer, output: Output) -> None:
        if not (edits := Edits.between(self.load(), labels)):
            return
        text = read_exactly(self.path) if self.path.exists() else Text("", "utf-8")
        mark = "\ufeff" * text.content.startswith("\ufeff")
        parts = LINE_END.split(text.content.removeprefix(mark).removesuffix("\x1a"))
        lines, ends = parts[::2], [*parts[1::2], text.line_end * bool(parts[-1])]
        for place, region in edits.reshaped.items():
            row, sign, comment = lines[place].partition("#")
            lines[place] = self._row(region, image, words_of(plain(row))) + (sign and f" #{comment}")
        for place, region in edits.reclassed.items():
            lines[place] = _FIRST_WORD.sub(rf"\g<1>{region.category}", lines[place])
        lines = [line + ends[place] for place, line in enumerate(lines) if place not in edits.removed]
        lines += [self._row(region, image, []) + text.line_end for region in edits.added]
        lines = shuffled([*filter(str.strip, lines)], image) if output.disguise else lines
        output.target(self.path).write_bytes(text.encoded(mark + "".join(lines)))

    def _row(self, region: Region, image: ImageInfo, former: list[str]) -> str:
        """In the form of the `former` row, with whatever followed its geometry; a new one in the dataset's form."""
        size = np.array([image.width, image.height])
        outlined = self.shape in (RowForm.POLYGONS, RowForm.ORIENTED) and not 0 < len(former) <= _SHORTEST_POLYGON
        start, end = np.clip(np.reshape(region.box, (2, 2)) / size, 0, 1)
        if not outlined:
            shares, rest = [*(start + end) / 2, *end - start], former[5:] if former else ["0"] * self.keypoint_numbers
        else:
            count = (len(former) - 1) // 2 * 2
            if former and self.task is Task.BOXES:  # the outline was not read: it moves with its box
                points = np.reshape([to_share(word) for word in former[1 : count + 1]], (-1, 2))
                points = start + (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9) * (end - start)
            else:
                points = np.reshape(bridged(polygons_of(region, image.shape)), (-1, 2))
                if self.shape is RowForm.ORIENTED and len(points) != 4:
                    import cv2

                    points = cv2.boxPoints(cv2.minAreaRect(points.astype(np.float32)))
                points = points / size if self.shape is RowForm.ORIENTED else np.clip(points / size, 0, 1)
            shares, rest = points.ravel().tolist(), former[count + 1 :] if former else []
        return " ".join([str(region.category), *(f"{share:.6f}" for share in shares), *rest])
