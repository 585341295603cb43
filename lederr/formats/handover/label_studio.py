"""Tasks for Label Studio. The labels go in as a prediction, so an annotation shows that somebody did the task."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from lederr.formats.handover.forms import (
    CHOICES,
    FLAG_LABELS,
    IMAGES,
    OWN_COLOURS,
    Flag,
    Incoming,
    Outgoing,
    Setup,
    Tool,
    ToolShape,
)
from lederr.formats.json_edits import JsonText
from lederr.formats.label_studio.addresses import UPLOAD_MARK
from lederr.formats.label_studio.reader import address_of, is_export, size_among
from lederr.formats.label_studio.results import Result, annotation_of, geometry_values, marks_of, regions_in
from lederr.formats.marks.mark import geometry_of
from lederr.formats.marks.shapes import Bitmap, Polygon, Upright
from lederr.structures import ImageInfo, Task
from lederr.support.files import write_text

_LOCAL_FILES = f"/data/local-files/?d={IMAGES}"
_CONTROLS = {Upright: "rectangle", Polygon: "polygon", Bitmap: "brush"}
_TOOLS = {Task.BOXES: ["rectangle"], Task.INSTANCES: [*_CONTROLS.values()], Task.SEMANTIC: ["brush", "polygon"]}
_HOTKEYS = ("a", "x", "q")
# Label Studio has no groups and no hidden fields, but it keeps a region's id.
_PART = re.compile(r"lederr-\d+-of-(\d{1,9})")
_FLAG = re.compile(r"lederr-\d+-for-(.+)")


def _write(folder: Path, setup: Setup, images: Iterable[Outgoing]) -> None:
    write_text(folder / "config.xml", _config(setup))
    with (folder / "tasks.json").open("wb") as stream:
        stream.write(b"[")
        for number, one in enumerate(images):
            stream.write(b",\n"[not number :] + msgspec.json.encode(_task(one, setup.image_url or _LOCAL_FILES)))
        stream.write(b"\n]\n")


def _config(setup: Setup) -> str:
    view = Element("View", style="display: flex; gap: 1em")
    SubElement(SubElement(view, "View", style="flex: 3"), "Image", name="image", value="$image", zoomControl="true")
    side = SubElement(view, "View", style="flex: 1; min-width: 14em")
    SubElement(side, "Text", name="findings", value="$findings")
    on_flags = {"toName": "image", "perRegion": "true", "whenTagName": "label"}
    on_flags |= {"visibleWhen": "region-selected", "whenLabelValue": ",".join(FLAG_LABELS.values())}
    verdict = SubElement(side, "Choices", on_flags, name="verdict", choice="single", showInline="true")
    for choice, hotkey in zip(CHOICES, _HOTKEYS, strict=True):
        SubElement(verdict, "Choice", value=choice, hotkey=hotkey)
    SubElement(side, "TextArea", on_flags, name="finding", editable="false", maxSubmissions="1")
    labels = SubElement(side, "Labels", name="label", toName="image")
    for name in (*setup.classes, *OWN_COLOURS):
        SubElement(
            labels, "Label", {"value": name} | ({"background": OWN_COLOURS[name]} if name in OWN_COLOURS else {})
        )
    for tool in _TOOLS[setup.task]:
        SubElement(side, tool.capitalize(), name=tool, toName="image")
    indent(view)
    return tostring(view, "unicode") + "\n"


def _task(one: Outgoing, folder_url: str) -> dict[str, Any]:
    flags = {flag.key: flag for _, flag in one.shapes if flag and not flag.verdict}.values()
    data = {
        "image": f"{folder_url.rstrip('/')}/{quote(one.file_name)}",
        "findings": "\n".join(f"{flag.suggestion} ({flag.score})" for flag in flags),
    }
    results = [result for shape in one.shapes for result in _results(shape, one.image)]
    score = max(float(flag.score) for flag in flags)
    return {"data": data, "predictions": [{"model_version": "lederr", "score": score, "result": results}]}


def _results(shape: ToolShape, image: ImageInfo) -> Iterator[Result]:
    """A region's results share its id, and each repeats its geometry."""
    (mark, flag), geometry = shape, geometry_of(shape.mark)
    own = f"lederr-{mark.place}" + (f"-for-{flag.key}" if flag else f"-of-{mark.group}" if mark.group else "")
    place = geometry_values(geometry, image) | ({"closed": True} if isinstance(geometry, Polygon) else {})
    control = _CONTROLS[type(geometry)]
    answers: list[tuple[str, str, Result]] = [(control, control, {}), ("label", "labels", {"labels": [mark.name]})]
    if flag:
        lines = [flag.suggestion, flag.reason, f"Kind: {flag.kind}. Score: {flag.score}. Key: {flag.key}"]
        answers.append(("finding", "textarea", {"text": list(filter(None, lines))}))
        answers += [("verdict", "choices", {"choices": [flag.verdict]})] if flag.verdict else []
    size = {"original_width": image.width, "original_height": image.height, "image_rotation": 0}
    for name, kind, value in answers:
        yield {"id": own, "from_name": name, "to_name": "image", "type": kind, **size, "value": place | value}


def _read(file: Path, take: Callable[[Incoming], None]) -> None:
    for number, member in enumerate(JsonText(file).records(), 1):
        task = member.value if isinstance(member.value, dict) else {}
        if not (annotation := annotation_of(task)):
            continue
        try:
            path = address_of(task, annotation.results)
        except ValueError:
            path = f"task {task.get('id', number)}"  # which is then listed as no image of the audit
        size = size_among(members[place] for place, members in regions_in(annotation.results).items())
        shapes = partial(_shapes, annotation.results)
        take(Incoming([path, UPLOAD_MARK.sub("", path)], size, shapes, True, annotation.rivals))


def _shapes(results: list[Any], image: ImageInfo) -> list[ToolShape]:
    shapes, regions = [], regions_in(results)
    for mark in marks_of(results, image):
        part, flagged = _PART.fullmatch(str(mark.id)), _FLAG.fullmatch(str(mark.id))
        said = [
            one["value"].get("choices") for one in regions[mark.place].values() if one.get("from_name") == "verdict"
        ]
        verdict = next((str(choices[0]).lower() for choices in said if choices and isinstance(choices, list)), "")
        flag = Flag(flagged[1] if flagged else "", verdict) if mark.name in FLAG_LABELS.values() else None
        shapes.append(ToolShape(mark._replace(group=int(part[1]) if part else None), flag))
    return shapes


_STEPS = """\
In Label Studio, create a new project: paste config.xml as its labeling interface, and import tasks.json.
The server must reach images/; docs/cvat.md says how. When the work is done, export the project as JSON."""
LABEL_STUDIO_TOOL = Tool("label-studio", _write, is_export, _read, _STEPS)
