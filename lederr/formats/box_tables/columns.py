"""What a table's columns mean, by the names that TensorFlow, Roboflow, Open Images and people give them."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lederr.formats.names import folded
from lederr.structures.dataset import IMAGE_SUFFIXES

IMAGE_HEADINGS = (
    "filename", "imagefilename", "imagename", "imagefile", "imagepath", "filepath", "file", "image", "imgname",
    "imgpath", "img", "path", "fname", "imageid", "imgid", "frame",
)  # fmt: skip
_CLASSES = (
    "classname", "labelname", "categoryname", "class", "label", "category", "classes", "labels", "name", "classid",
    "categoryid", "labelid", "cls", "type", "object", "tag",
)  # fmt: skip
_QUADRILATERALS = ("x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3")
_CORNERS = (
    "xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom", "xtl ytl xbr ybr",
    "minx miny maxx maxy",
)  # fmt: skip
_STARTS = {
    **dict.fromkeys(("xmin ymin", "left top", "x1 y1"), ("xywh",)),
    **dict.fromkeys(("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre"), ("cxcywh",)),
    "x y": ("xywh", "cxcywh"),
}
_BOX_SIZES = ("bboxwidth bboxheight", "boxwidth boxheight", "w h", "width height")
_IMAGE_SIZES = ("imagewidth imageheight", "imgwidth imgheight", "imgw imgh", "width height")

Measure = Callable[[float, float, float, float], float]  # of a box's four numbers
_WIDTHS: tuple[Measure, ...] = (lambda x, y, u, v: u - x, lambda x, y, u, v: u - x + 1)
_HEIGHTS: tuple[Measure, ...] = (lambda x, y, u, v: v - y, lambda x, y, u, v: v - y + 1)
_AREAS: tuple[Measure, ...] = (lambda x, y, u, v: (u - x) * (v - y), lambda x, y, u, v: u * v)
_MEASURES = {"area": _AREAS} | {
    heading: own for pair in _BOX_SIZES for heading, own in zip(pair.split(), (_WIDTHS, _HEIGHTS), strict=True)
}


@dataclass(frozen=True)
class Columns:
    """Positions in a row."""

    count: int
    file: int
    name: int | None
    numbers: tuple[int, ...]  # four of a box, eight of its corners, or one that holds a list of four
    orders: tuple[str, ...]  # those in which the four may be given; none where any
    size: tuple[int, ...] = ()  # of the image
    angle: int | None = None
    crowd: int | None = None
    headings: tuple[str, ...] = ()  # none in a table without a header

    @property
    def possible_measures(self) -> dict[int, tuple[Measure, ...]]:
        """For the columns that may repeat a box's size: how they might follow from its numbers."""
        keys = enumerate(map(heading_key, self.headings) if len(self.numbers) == 4 else ())
        return {at: _MEASURES[key] for at, key in keys if key in _MEASURES and at not in self.numbers}

    @property
    def others(self) -> list[int]:
        known = {self.file, self.name, *self.numbers, *self.size, self.angle, self.crowd}
        return [at for at in range(self.count) if at not in known]


def heading_key(heading: str) -> str:
    return re.sub(r"^b?box(?!width|height)(?=.)", "", re.sub(r"[(\[].*|[\W_]", "", folded(heading)))


def columns_of(cells: Sequence[str]) -> Columns | None:
    """None unless the row is the header of a table of boxes."""
    keys = [heading_key(cell) for cell in cells]

    def first(choices: Sequence[str], taken: Sequence[int] = ()) -> tuple[int, ...]:
        found = (tuple(map(keys.index, names)) for names in map(str.split, choices) if set(names) <= set(keys))
        return next((places for places in found if not set(places) & set(taken)), ())

    orders: tuple[str, ...] = ("xyxy",)
    numbers = first(_QUADRILATERALS) or first(_CORNERS)
    if not numbers and (sides := first(_BOX_SIZES)) and (start := next((s for s in _STARTS if first([s])), None)):
        numbers, orders = first([start]) + sides, _STARTS[start]
    if not numbers:
        numbers, orders = first(("bbox", "box")), ()
    if not numbers or not (file := first(IMAGE_HEADINGS)):
        return None
    others = (_CLASSES, ("angle", "rotation", "theta"), ("isgroupof", "iscrowd"))
    name, angle, crowd = (next(iter(first(choices)), None) for choices in others)
    size = first(_IMAGE_SIZES, numbers)
    return Columns(len(cells), file[0], name, numbers, orders, size, angle, crowd, tuple(cells))


def names_image(cell: str) -> bool:
    return posixpath.splitext(cell)[1].lower() in IMAGE_SUFFIXES


def columns_without_header(cells: Sequence[str]) -> Columns | None:
    """keras-retinanet's, which Roboflow also exports: the file, two corners and the class's name."""
    if len(cells) < 6 or any(cells[6:]) or not names_image(cells[0]):
        return None
    numeric = [bool(re.fullmatch(r"[-+]?\d[\d.,\s]*", cell)) for cell in cells[1:6]]
    return Columns(6, 0, 5, (1, 2, 3, 4), ("xyxy",)) if numeric == [True] * 4 + [False] else None
