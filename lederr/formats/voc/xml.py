"""One image's XML file. VOC counts pixels from 1 and includes the last, so `xmin` is the box's left edge plus one."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from lederr.formats.editing import Edits, Output, shuffled
from lederr.formats.limits import MAX_POLYGON_POINTS, OverLimit
from lederr.formats.marks.shapes import Rotated
from lederr.formats.markup import XmlTree, part, tag_of, text_of
from lederr.formats.packing import PackedLayer
from lederr.formats.text import spelled, to_number
from lederr.noise.shapes import moved_region
from lederr.structures import Box, ImageInfo, Layer, Region
from lederr.support.errors import InputError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_TURNED = ("cx", "cy", "w", "h", "angle")
_COORDINATE = re.compile(r"([xy])\d*")


def read_xml(path: Path) -> XmlTree:
    markup = XmlTree(path)
    if tag_of(markup.root) != "annotation":
        raise InputError(path, f"is not a Pascal VOC file: its root is <{tag_of(markup.root)}>, not <annotation>")
    return markup


def objects(root: Element) -> list[Element]:
    return [child for child in root if tag_of(child) == "object"]


def _coordinates(polygon: Element | None) -> Iterator[tuple[str, Element]]:
    """Roboflow's <x1>, <y1>, ... and LabelMe's <pt><x>, <y>."""
    for element in () if polygon is None else polygon.iter():
        if match := _COORDINATE.fullmatch(tag_of(element)):
            yield match[1], element


def _turned_box(element: Element) -> Rotated | None:
    """roLabelImg's <robndbox>."""
    if not any(texts := [text_of(element, "robndbox", tag) for tag in _TURNED]):
        return None
    x, y, width, height, radians = map(to_number, texts)
    return Rotated(x, y, width, height, math.degrees(radians))


def corners_of(element: Element) -> Box:
    """As the file spells them."""
    if any(texts := [text_of(element, "bndbox", corner) for corner in _CORNERS]):
        left, top, right, bottom = map(to_number, texts)
        return left, top, right, bottom
    if turned := _turned_box(element):
        left, top, right, bottom = turned.extent
        return left + 1, top + 1, right, bottom
    points = [(axis, to_number(text_of(value))) for axis, value in _coordinates(part(element, "polygon"))]
    if len(points) > 2 * MAX_POLYGON_POINTS:
        raise OverLimit(f"has a polygon past the limit of {MAX_POLYGON_POINTS:,} points")
    xs, ys = ([value for axis, value in points if axis == wanted] for wanted in "xy")
    if not xs or not ys:
        raise ValueError("it has neither a <bndbox> nor a <polygon>")
    return min(xs), min(ys), max(xs), max(ys)


def box_of(corners: Box) -> Box:
    """A corner at 0, from a tool that counts from 0, lies on the frame's edge."""
    left, top = (max(start - 1, min(start, 0)) for start in corners[:2])
    return round(left, 8), round(top, 8), corners[2], corners[3]


class XmlFile(PackedLayer, frozen=True, gc=False, eq=False):
    path: Path
    decimals: int  # 0 where the dataset's corners are whole, as many trainers read them with int()

    def rewrite(self, image: ImageInfo, labels: Layer, output: Output) -> None:
        if not (edits := Edits.between(self.load(), labels)):
            return
        markup = read_xml(self.path)
        elements, added = objects(markup.root), []
        for place, region in edits.reclassed.items():
            _set(elements[place], "name", output.classes.names[region.category])
        for place, region in edits.reshaped.items():
            if not _turn(elements[place], region.box, image) or part(elements[place], "bndbox") is not None:
                self._move(elements[place], region.box)
        for region in edits.added:
            added.append(element := Element("".join(markup.root.tag.rpartition("}")[:2]) + "object"))
            _set(element, "name", output.classes.names[region.category])
            for tag, value in (("pose", "Unspecified"), ("truncated", "0"), ("difficult", "0"), ("occluded", "0")):
                if part(elements[0], tag) is not None if elements else tag != "occluded":
                    _set(element, tag, value)
            self._move(element, region.box)
        changed = {elements[at]: at not in edits.removed for at in (*edits.reclassed, *edits.reshaped, *edits.removed)}
        if output.disguise:
            kept = [element for element in elements if changed.get(element, True) and len(element)]
            changed, added = changed | dict.fromkeys(kept, False), shuffled(kept + added, image)
        output.target(self.path).write_bytes(markup.with_children(changed, added))

    def _move(self, element: Element, box: Box) -> None:
        left, top, right, bottom = (round(value, self.decimals) for value in box)
        corners = min(left + 1, right), min(top + 1, bottom), right, bottom
        if points := list(_coordinates(part(element, "polygon"))):
            with suppress(ValueError):
                former = corners_of(element)
                for axis, value in points:
                    at = "xy".index(axis)
                    share = (to_number(text_of(value)) - former[at]) / (former[at + 2] - former[at] or 1)
                    value.text = spelled(corners[at] + share * (corners[at + 2] - corners[at]), self.decimals)
        if not points or part(element, "bndbox") is not None:
            bndbox = _set(element, "bndbox", None)
            for tag, corner in zip(_CORNERS, corners, strict=True):
                _set(bndbox, tag, spelled(corner, self.decimals))


def _turn(element: Element, box: Box, image: ImageInfo) -> bool:
    """Fit a <robndbox> into `box`. False where the object has no sound one."""
    with suppress(ValueError):
        if former := _turned_box(element):
            stretched = moved_region(Region(0, box, former.outline(image)), box, image.shape)
            new = Rotated.fitted(stretched, image, former)
            for tag, value in zip(
                _TURNED, (new.x, new.y, new.width, new.height, math.radians(new.degrees)), strict=True
            ):
                _set(_set(element, "robndbox", None), tag, spelled(value, 6))
            return True
    return False


def _set(parent: Element, tag: str, text: str | None) -> Element:
    element = part(parent, tag)
    if element is None:
        element = SubElement(parent, "".join(parent.tag.rpartition("}")[:2]) + tag)
    element.text = element.text if text is None else text
    return element
