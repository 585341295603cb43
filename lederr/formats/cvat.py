"""CVAT for images 1.1: one XML file with an <image> for each frame, and a shape's geometry in its attributes."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from lederr.formats.classes import ClassList
from lederr.formats.limits import MAX_DATASET_BYTES, check_pixels
from lederr.formats.marks.collector import Collector, Source
from lederr.formats.marks.locating import look_near
from lederr.formats.marks.mark import Aside, Mark, attempted, box_around_points, class_name, geometry_of, points_of
from lederr.formats.marks.shapes import Bitmap, Ellipse, Geometry, Polygon, Rotated, Upright, box_or_rotated
from lederr.formats.marks.writer import Change
from lederr.formats.markup import XmlTree, attribute_of, part, tag_of, text_of, with_attributes
from lederr.formats.names import parts_of
from lederr.formats.reading import Format, Reading, Sign, Signs, Size, declared_size
from lederr.formats.text import read_start, shown, to_flag, to_integer, to_number
from lederr.structures import Dataset, ImageInfo
from lederr.support.errors import InputError

_ROOT = re.compile(r"\s*(<[?!](--.*?--|[^>]*)>\s*)*<annotations[\s>]", re.DOTALL)
_IMAGE_NAME = re.compile(r"""<image\s[^>]*?\bname=["']([^"']*)""")
_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_AXES = ("cx", "cy", "rx", "ry")
_WINDOW = ("left", "top", "width", "height")
_GEOMETRY = (*_CORNERS, *_AXES, *_WINDOW, "rle", "points", "rotation")
_WITHOUT_AREA = ("tag", "points", "polyline", "skeleton", "cuboid")


def is_cvat(file: Path) -> bool:
    start = read_start(file)
    return bool(_ROOT.match(start)) and ("<version" in start or "<image " in start)


def read_cvat(reading: Reading) -> Dataset:
    file, collector, keys = reading.path, Collector(reading, "CVAT", True, True), count()
    declared: dict[str, None] = {}

    def visit(tree: XmlTree, element: Element) -> None:
        if tag_of(element) == "meta":
            declared.update(dict.fromkeys(_declared_classes(element)))
        elif is_frame(element, file):
            if not (key := next(keys)):
                look_near(reading, file.parent, _IMAGE_NAME.findall(tree.text))
            name, size = name_and_size(element, key)
            image = collector.image(name, reading.find_image(name), size)
            if not image.width:
                reading.unreadable(InputError(file, f"the image {shown(name)} has no width and height"))
                return
            collector.add(Source(file, key, f"{name}, shape"), image, frame_marks(element, image))

    def classes() -> ClassList | None:
        used = [str(name) for name in collector.used]
        names = [name for name in declared if name in used or name not in collector.asides]
        return reading.class_list() or (ClassList(tuple(dict.fromkeys([*names, *sorted(used)]))) if names else None)

    XmlTree(file, MAX_DATASET_BYTES, visit)
    return collector.dataset(classes, _rewrite, as_folder=False)


def is_frame(element: Element, file: Path) -> bool:
    if tag_of(element) == "track":
        raise InputError(file, 'looks like "CVAT for video"; export the task as "CVAT for images 1.1"')
    return tag_of(element) == "image"


def name_and_size(frame: Element, number: int) -> tuple[str, Size | None]:
    """A project's export keeps each subset's images in a folder of that name."""
    name = "/".join([*parts_of(attribute_of(frame, "subset")), attribute_of(frame, "name") or f"frame_{number:06}"])
    return name, declared_size(attribute_of(frame, "width"), attribute_of(frame, "height"))


def _declared_classes(meta: Element) -> list[str]:
    """Without the points of skeletons, and labels that may only be drawn without area."""
    labels = (label for holder in meta.iter("labels") for label in holder if part(label, "parent") is None)
    return [
        name for label in labels if (name := text_of(label, "name")) and text_of(label, "type") not in _WITHOUT_AREA
    ]


def frame_marks(frame: Element, image: ImageInfo) -> list[Mark]:
    marks = []
    for place, element in enumerate(filter(tag_of, frame)):
        group = attribute_of(element, "group_id")
        flags = {attribute_of(child, "name").replace("_", "").lower(): text_of(child) for child in element}
        geometry, crowd = attempted(_geometry, element, image), to_flag(flags.get("iscrowd"))
        number = int(group[:18]) if group.isascii() and group.isdigit() else 0
        marks.append(Mark(place, class_name(attribute_of(element, "label")), geometry, crowd, number or None))
    return marks


def _geometry(element: Element, image: ImageInfo) -> Geometry | Aside:
    kind, value = tag_of(element), partial(attribute_of, element)
    if kind in ("polygon", "polyline", "points"):
        points = points_of([point.split(",") for point in value("points").strip("; ").split(";")])
        return Polygon(points.ravel().tolist()) if kind == "polygon" else Aside(kind, box_around_points(points))
    if kind in _WITHOUT_AREA:
        return Aside(kind)
    degrees = to_number(value("rotation") or 0)
    if kind == "box":
        left, top, right, bottom = (to_number(value(corner)) for corner in _CORNERS)
        return box_or_rotated((left, top, right, bottom), degrees)
    if kind == "ellipse":
        x, y, across, down = (to_number(value(axis)) for axis in _AXES)
        return Ellipse(x, y, 2 * abs(across), 2 * abs(down), degrees)
    if kind != "mask":
        raise ValueError(f"<{kind}> is no shape")
    left, top, width, height = (to_integer(value(side)) for side in _WINDOW)
    check_pixels("its mask", width, height)
    runs = [to_integer(run) for run in value("rle").split(",")]  # along the rows, from the background
    if min(*runs, width, height) < 0 or sum(runs) != width * height:
        raise ValueError(f"its run lengths do not add up to {width} × {height} pixels")
    return Bitmap.within(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width), left, top, image)


def _rewrite(file: Path, changes: Mapping[int | str, Change], target: Path) -> None:
    keys = count()

    def visit(tree: XmlTree, frame: Element) -> None:
        if tag_of(frame) == "image" and (change := changes.get(next(keys))):
            elements = list(filter(tag_of, frame))

            def spell(former: Mark | None, mark: Mark) -> str:
                if former is None:
                    return _new(tree, frame, elements, mark)
                return _changed(tree.source(elements[mark.place]), former, mark)

            kept, added = change.applied(frame_marks(frame, change.image), spell)
            tree.replace_children(frame, {element: kept.get(at) for at, element in enumerate(elements)}, added)

    target.write_bytes(XmlTree(file, MAX_DATASET_BYTES, visit).edited())


def _changed(source: str, former: Mark, mark: Mark) -> str:
    if former.name != mark.name:
        source = with_attributes(source, {"label": str(mark.name)})
    if former.geometry is mark.geometry:
        return source
    tag, values = tag_and_values(geometry_of(mark))
    return with_attributes(source, dict.fromkeys(_GEOMETRY) | values, tag)


def _new(tree: XmlTree, frame: Element, siblings: list[Element], mark: Mark) -> str:
    """It has no <attribute>, so CVAT gives it its label's defaults."""
    tag, drawn = tag_and_values(geometry_of(mark))
    values = {"label": str(mark.name), "source": "manual", "occluded": "0"} | drawn | {"z_order": "0"}
    values |= {"group_id": str(mark.group)} if mark.group else {}
    is_short = any(tree.source(sibling).endswith("/>") for sibling in siblings)
    return with_attributes(f"<{tag}/>" if is_short else f"<{tag}>{tree.child_margin(frame)}</{tag}>", values)


def tag_and_values(geometry: Geometry) -> tuple[str, dict[str, str]]:
    if isinstance(geometry, Polygon):
        return "polygon", {"points": ";".join(f"{x:.2f},{y:.2f}" for x, y in geometry.points)}
    if isinstance(geometry, Bitmap):
        crop = geometry.crop
        runs = np.diff(np.flatnonzero(np.diff(crop.mask.ravel(), prepend=False)), prepend=0, append=crop.mask.size)
        window = zip(_WINDOW, map(str, (crop.left, crop.top, *crop.mask.shape[::-1])), strict=True)
        return "mask", {"rle": ", ".join(map(str, runs)), **dict(window)}
    assert isinstance(geometry, Upright | Rotated)
    if isinstance(geometry, Ellipse):
        numbers = dict(zip(_AXES, (geometry.x, geometry.y, geometry.width / 2, geometry.height / 2), strict=True))
    else:
        box = geometry.unturned if isinstance(geometry, Rotated) else geometry.rounded(2)
        numbers = dict(zip(_CORNERS, box, strict=True))
    if isinstance(geometry, Rotated) and geometry.degrees:
        numbers["rotation"] = geometry.degrees
    return "ellipse" if "cx" in numbers else "box", {name: f"{number:.2f}" for name, number in numbers.items()}


_SIGNS: Signs = {
    Sign.FILE: lambda reading: is_cvat(reading.path),
    Sign.RECORDS: lambda reading: list(filter(is_cvat, reading.files_ending(".xml")[:50])),
}
CVAT = Format("cvat", "CVAT for images", _SIGNS, read_cvat, single_file=True, numbers_classes=False)
