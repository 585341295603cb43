"""A task for CVAT. It keeps only the attributes that the task's labels declare, so those are written too."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lederr.formats.cvat import frame_marks, is_cvat, is_frame, name_and_size, tag_and_values
from lederr.formats.handover.forms import (
    CHOICES,
    FLAG_LABELS,
    OWN_COLOURS,
    Flag,
    Incoming,
    Outgoing,
    Setup,
    Tool,
    ToolShape,
)
from lederr.formats.limits import MAX_DATASET_BYTES
from lederr.formats.marks.mark import geometry_of
from lederr.formats.markup import XmlTree, attribute_of, tag_of, text_of
from lederr.structures import ImageInfo
from lederr.support.files import write_json

_OPEN = "open"  # a radio button always has a value
_ATTRIBUTES = ("verdict", "suggestion", "reason", "score", "kind", "key")


def _write(folder: Path, setup: Setup, images: Iterable[Outgoing]) -> None:
    labels = [_label(name) for name in (*setup.classes, *OWN_COLOURS)]
    write_json(folder / "labels.json", labels, indent=2)
    with (folder / "annotations.xml").open("w", encoding="utf-8", newline="") as stream:
        stream.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        stream.write(_spelled(_meta(labels)))
        stream.writelines(_spelled(_frame(number, one)) for number, one in enumerate(images))
        stream.write("</annotations>\n")


def _label(name: str) -> dict[str, Any]:
    attributes = [
        {"name": own, "mutable": False, "input_type": form, "default_value": values[0], "values": values}
        for own in _ATTRIBUTES
        for form, values in [("radio", [_OPEN, *CHOICES]) if own == "verdict" else ("text", [""])]
    ]
    colour = {"color": OWN_COLOURS[name]} if name in OWN_COLOURS else {}
    return {"name": name, **colour, "type": "any", "attributes": attributes if name in FLAG_LABELS.values() else []}


def _meta(labels: list[dict[str, Any]]) -> Element:
    def fill(parent: Element, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            child = SubElement(parent, name)
            if name in ("labels", "attributes"):
                for item in value:
                    fill(SubElement(child, name[:-1]), item)
            else:
                child.text = "\n".join(value) if isinstance(value, list) else str(value)

    fill(SubElement(meta := Element("meta"), "task"), {"name": "lederr", "mode": "annotation", "labels": labels})
    return meta


def _frame(number: int, one: Outgoing) -> Element:
    frame = Element("image", id=str(number), name=one.file_name, width=str(one.image.width))
    frame.set("height", str(one.image.height))
    for mark, flag in one.shapes:
        tag, place = tag_and_values(geometry_of(mark))
        values = {"label": str(mark.name), "source": "file", "occluded": "0"} | place | {"z_order": "0"}
        shape = SubElement(frame, tag, values | ({"group_id": str(mark.group)} if mark.group else {}))
        for name in _ATTRIBUTES if flag else ():
            SubElement(shape, "attribute", name=name).text = getattr(flag, name) or (_OPEN if name == "verdict" else "")
    return frame


def _spelled(element: Element) -> str:
    indent(element, level=1)
    return f"  {tostring(element, 'unicode', short_empty_elements=False)}\n"


def _read(file: Path, take: Callable[[Incoming], None]) -> None:
    numbers = count()

    def visit(tree: XmlTree, element: Element) -> None:
        if is_frame(element, file):
            name, size = name_and_size(element, next(numbers))
            take(Incoming([name], size, partial(_shapes, element)))

    XmlTree(file, MAX_DATASET_BYTES, visit)


def _shapes(frame: Element, image: ImageInfo) -> list[ToolShape]:
    shapes = []
    for mark, element in zip(frame_marks(frame, image), filter(tag_of, frame), strict=True):
        values = {attribute_of(child, "name"): text_of(child) for child in element}
        verdict = values.get("verdict", "").lower()
        flag = Flag(values.get("key", ""), "" if verdict == _OPEN else verdict)
        shapes.append(ToolShape(mark, flag if mark.name in FLAG_LABELS.values() else None))
    return shapes


_STEPS = """\
In CVAT, create a new task: paste labels.json under Labels, Raw, and add the files of images/.
Upload annotations.xml to it as "CVAT 1.1". When the work is done, export it as "CVAT for images 1.1"."""
CVAT_TOOL = Tool("cvat", _write, is_cvat, _read, _STEPS)
