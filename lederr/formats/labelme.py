"""LabelMe's JSON file for each image, also as AnyLabeling and X-AnyLabeling write it."""

import base64
import io
import math
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from lederr.formats.embedded import unpacked
from lederr.formats.images import opened
from lederr.formats.json_edits import Items, JsonText
from lederr.formats.marks.collector import Collector, Source
from lederr.formats.marks.locating import by_folder, image_named, look_near, stems_of
from lederr.formats.marks.mark import Aside, Mark, attempted, box_around_points, class_name, geometry_of, points_of
from lederr.formats.marks.shapes import Bitmap, Circle, Geometry, Polygon, Rotated, Upright
from lederr.formats.marks.writer import Change
from lederr.formats.names import parts_of, spread
from lederr.formats.reading import Format, Reading, Sign, declared_size
from lederr.formats.text import read_start, shown
from lederr.structures import Dataset, ImageInfo
from lederr.structures.dataset import IMAGE_SUFFIXES, image_stem
from lederr.support.errors import InputError
from lederr.support.progress import track

_OWN_KEYS = re.compile(r'"image(Path|Data)"\s*:|"shapes"\s*:\s*\[\s*\{.*?"points"\s*:', re.DOTALL)
_TURNED = ("oriented_rectangle", "rotation")  # LabelMe's name, and X-AnyLabeling's
_LINES = ("point", "points", "line", "linestrip", "cuboid")
_BLANK: dict[str, Any] = {"label": "", "points": [], "group_id": None, "description": "", "shape_type": "", "flags": {}}


def _is_labelme(file: Path) -> bool:
    start = read_start(file).lstrip()
    return start.startswith("{") and bool(_OWN_KEYS.search(start)) and not re.search(r'"images"\s*:', start)


def _label_files(reading: Reading) -> list[Path]:
    """In a folder that has some, also those that are too broken to tell; but not other programs' settings."""
    files = []
    for own in by_folder(reading.files_ending(".json") if reading.path.is_dir() else reading.files).values():
        files += own if any(map(_is_labelme, spread(own, 20))) else []
    return files


def read_labelme(reading: Reading) -> Dataset:
    collector, stems = Collector(reading, "LabelMe", True, True), stems_of(reading, reading.once(_label_files))
    taken = set(stems.values())
    for folder, files in by_folder(stems).items():
        paths = [_image_path(_document(reading, file, quiet=True)) for file in spread(files, 3)]
        names = [*(stems[file].rpartition("/")[2] for file in spread(files, 40)), *(path[-1] for path in paths)]
        look_near(reading, folder, names, [path[-2] for path in paths if len(path) > 1], beside=True)
        for file in track(files, "Reading JSON files", len(files)):
            if document := _document(reading, file):
                size = declared_size(document.get("imageWidth"), document.get("imageHeight"))
                image = collector.image(*_image(reading, document, stems[file], taken), size)
                collector.add(Source(file, 0, "shape"), image, _marks(document["shapes"], image))
    if reading.path.is_dir():
        collector.note_unlabelled("a JSON file")
    return collector.dataset(partial(reading.class_list, *by_folder(stems), reading.home), _rewrite, as_folder=True)


def _document(reading: Reading, file: Path, quiet: bool = False) -> dict[str, Any]:
    """Empty for a file that is not LabelMe's."""
    try:
        document = JsonText(file).document().value
        if isinstance(document, dict) and isinstance(document.get("shapes"), list):
            return document
        if isinstance(document, dict) and "imagePath" in document:
            raise InputError(file, f"its `shapes` are {shown(document.get('shapes'))}, not a list")
    except InputError as error:
        if not quiet:
            reading.unreadable(error)
    return {}


def _image_path(document: dict[str, Any]) -> list[str]:
    return parts_of(str(document.get("imagePath") or "")) or [""]


def _image(reading: Reading, document: dict[str, Any], stem: str, stems: Set[str]) -> tuple[str, Path | None]:
    """By the file's own stem first: `imagePath` is often left over from before a renaming."""
    declared, folder = _image_path(document)[-1], reading.folder
    suffix = own if (own := PurePosixPath(declared).suffix).lower() in IMAGE_SUFFIXES else ".jpg"
    if not (folder and folder.find(stem + suffix)):
        other = "/".join([*stem.split("/")[:-1], declared])
        if image_stem(other) not in stems and ((folder and folder.find(other)) or reading.known_name(other)):
            stem = image_stem(other)
        if not (folder and folder.find(stem + suffix)) and isinstance(data := document.get("imageData"), str) and data:
            with suppress(ValueError):
                data = base64.b64decode(data)
            if isinstance(data, bytes):
                return reading.known_name(stem + suffix) or stem + suffix, unpacked(data, stem, reading)
    return image_named(reading, stem, suffix)


def _marks(shapes: list[Any], image: ImageInfo) -> list[Mark]:
    marks = []
    for place, shape in enumerate(shapes):
        shape = shape if isinstance(shape, dict) else {}
        name, group, geometry = (
            class_name(shape.get("label")),
            shape.get("group_id"),
            attempted(_geometry, shape, image),
        )
        if name == "__ignore__":
            marks.append(Mark(place, None, geometry, crowd=True))
        elif name == "_background_":
            marks.append(Mark(place, None, Aside(name)))
        else:
            marks.append(Mark(place, name, geometry, group=group if type(group) is int else None))
    return marks


def _geometry(shape: dict[str, Any], image: ImageInfo) -> Geometry | Aside:
    kind, points = str(shape.get("shape_type") or "polygon").strip().lower(), partial(points_of, shape.get("points"))
    if kind in _LINES:
        return Aside(kind, box_around_points(points()))
    if kind in ("polygon", "quadrilateral"):
        return Polygon(points().ravel().tolist())
    if kind == "rectangle":  # by two corners in any order, or by all four
        return Upright(box_around_points(points((2, 4))))
    if kind in _TURNED:
        return Rotated.through(points((4,)))
    if kind == "circle":
        centre, rim = points((2,)).tolist()
        return Circle(centre[0], centre[1], 2 * math.dist(centre, rim), 2 * math.dist(centre, rim))
    if kind == "mask":
        left, top = points((2,))[0].round().astype(int).tolist()
        with opened(io.BytesIO(base64.b64decode(str(shape.get("mask")))), "its mask") as picture:
            return Bitmap.within(np.asarray(picture.convert("L")) > 0, left, top, image)
    raise ValueError(f"its shape_type is {shown(kind)}")


def _rewrite(file: Path, changes: Mapping[int | str, Change], target: Path) -> None:
    text, change = JsonText(file), changes[0]
    root = text.document()
    shapes = root.value["shapes"]
    models = [shape for shape in shapes if isinstance(shape, dict)]

    def spell(former: Mark | None, mark: Mark) -> Any:
        if former == mark:
            return shapes[mark.place]
        if former is None:
            keys = [key for key in models[0] if key in _BLANK or key == "mask"] if models else _BLANK
            shape = {key: _BLANK.get(key) for key in keys} | {"label": str(mark.name)}
            shape |= {} if mark.group is None else {"group_id": mark.group}
        else:
            shape = shapes[mark.place] | ({} if former.name == mark.name else {"label": str(mark.name)})
        if former and former.geometry is mark.geometry:
            return shape
        same_kind = former and type(former.geometry) is type(mark.geometry)
        return shape | _drawn(geometry_of(mark), [shape] if same_kind else models)

    items = Items(shapes, *change.applied(_marks(shapes, change.image), spell), range(len(shapes)))
    text.write([(root, root.value | {"shapes": items})], target)


def _drawn(geometry: Geometry, models: list[dict[str, Any]]) -> dict[str, Any]:
    """A shape's fields, in the dialect of `models`."""
    fields: dict[str, Any] = {}
    if isinstance(geometry, Upright):
        four = any(
            m.get("shape_type") == "rectangle" and isinstance(p := m.get("points"), list) and len(p) == 4
            for m in models
        )
        kind, points = "rectangle", Rotated.within(geometry.box).points[:: 1 if four else 2]
    elif isinstance(geometry, Circle):
        kind, points = "circle", np.array([(geometry.x, geometry.y), (geometry.x + geometry.width / 2, geometry.y)])
    elif isinstance(geometry, Rotated):
        is_x = any(model.get("shape_type") == _TURNED[1] or "difficult" in model for model in models)
        kind, points = _TURNED[is_x], geometry.points
        fields = {"direction": math.radians(geometry.degrees)} if is_x else {}
    elif isinstance(geometry, Bitmap):
        Image.fromarray(geometry.crop.mask.astype(np.uint8)).save(stream := io.BytesIO(), "PNG")
        kind, points = "mask", np.reshape(geometry.extent, (2, 2)) - [[0], [1]]  # the second is the last pixel
        fields = {"mask": base64.b64encode(stream.getvalue()).decode()}
    else:
        assert isinstance(geometry, Polygon)
        kind, points = "polygon", geometry.points
    return {"points": (points.round(4) + 0.0).tolist(), "shape_type": kind} | fields


_SIGNS = dict.fromkeys((Sign.FILE, Sign.RECORDS), lambda reading: bool(reading.once(_label_files)))
LABELME = Format("labelme", "LabelMe", _SIGNS, read_labelme, numbers_classes=False)
