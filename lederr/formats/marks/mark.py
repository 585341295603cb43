"""One record of a label file, and the objects that an image's records make."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from lederr.formats.marks.shapes import Geometry, Upright
from lederr.formats.text import shown, to_number
from lederr.structures import Box, ImageInfo, Polygons, Region, Rle
from lederr.structures.boxes import Floats, bounds
from lederr.structures.masks import as_text, rle_of

ClassName = str | int  # as the file spells it
ONLY_CLASS = "object"  # of labels that name none


class Aside(NamedTuple):
    """A record that has no area, such as a point, a line or a tag. It is kept, and not audited."""

    kind: str
    box: Box | None = None


class Mark(NamedTuple):
    place: int  # among its image's records; or its line, from 0
    name: ClassName | None  # None with `crowd` for an area that was left unlabelled on purpose
    geometry: Geometry | Aside | ValueError  # or why the record cannot be used
    crowd: bool = False
    group: int | None = None
    id: int | str | None = None


def attempted(read: Callable[..., Geometry | Aside], *arguments: Any) -> Geometry | Aside | ValueError:
    try:
        return read(*arguments)
    except ValueError as error:
        return error.with_traceback(None)  # which would keep the whole record in memory


def class_name(value: object) -> ClassName | None:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    usable = isinstance(value, int | str) and not isinstance(value, bool) and str(value).strip()
    return value if usable and isinstance(value, int | str) else None


def points_of(values: Any, counts: tuple[int, ...] = ()) -> Floats:
    """(N, 2) from pairs of numbers. `counts` are the numbers of points that the shape may have."""
    if not isinstance(values, list) or not values or any(not isinstance(p, list) or len(p) != 2 for p in values):
        raise ValueError(f"{shown(values)} is not a list of points")
    if counts and len(values) not in counts:
        raise ValueError(f"it has {len(values)} points, where its shape takes {counts[0]}")
    return np.array([[to_number(x), to_number(y)] for x, y in values])


def box_around_points(points: Floats) -> Box:
    return bounds([points.ravel().tolist()])


def objects_among(marks: Sequence[Mark]) -> list[list[Mark]]:
    """Outlines of one class in one group are one object. A single box in that group is the object's box."""
    groups: dict[object, list[Mark]] = defaultdict(list)
    for mark in marks:
        if isinstance(mark.geometry, Geometry) and mark.name is not None:
            groups[mark.place if mark.group is None else (mark.name, mark.group)].append(mark)
    objects = []
    for members in groups.values():
        is_one = sum(isinstance(member.geometry, Upright) for member in members) <= 1
        objects += [members] if is_one else [[member] for member in members]
    return sorted(objects, key=lambda members: members[0].place)


def geometry_of(mark: Mark) -> Geometry:
    assert isinstance(mark.geometry, Geometry)
    return mark.geometry


def joined(members: Sequence[Mark], image: ImageInfo) -> tuple[Box, Polygons | Rle | None]:
    """An object's box and outline."""
    shapes = [geometry_of(member) for member in members]
    if len(shapes) == 1:
        return shapes[0].extent, shapes[0].outline(image)
    parts = [Region(0, shape.extent, outline) for shape in shapes if (outline := shape.outline(image))]
    box = bounds([list(part.box) for part in parts])
    if all(isinstance(part.outline, list) for part in parts):
        return box, [ring for part in parts if isinstance(part.outline, list) for ring in part.outline]
    return box, as_text(coco_mask.merge([rle_of(part, image.shape) for part in parts]))
