"""A task's results. Those with one id are one region, whose place is in percent of the image's size."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from lederr.formats.label_studio.brush import decode_brush, encode_brush
from lederr.formats.marks.mark import Aside, ClassName, Mark, attempted, class_name, points_of
from lederr.formats.marks.shapes import Bitmap, Ellipse, Geometry, Polygon, Rotated, Upright
from lederr.formats.text import to_number
from lederr.structures import ImageInfo

Result = dict[str, Any]
GEOMETRY_KEYS = ("x", "y", "width", "height", "rotation", "radiusX", "radiusY", "points", "closed", "format", "rle")
_TOOLS = ("rectangle", "polygon", "ellipse", "brush", "magicwand")
_WITHOUT_AREA = ("keypoint", "vector")


class Annotation(NamedTuple):
    key: str  # of the task's list that holds it
    position: int
    results: list[Any]
    rivals: int  # the task's other annotations


def annotation_of(task: dict[str, Any]) -> Annotation | None:
    """The ground truth, or else the latest that was not skipped."""
    key = "annotations" if "annotations" in task else "completions"
    own = enumerate(task[key]) if isinstance(task.get(key), list) else ()
    done = {
        at: one for at, one in own if isinstance(one, dict) and not (one.get("was_cancelled") or one.get("skipped"))
    }
    if not done:
        return None
    at = max(done, key=lambda at: (bool(done[at].get("ground_truth")), _time(done[at]), at))
    results = done[at].get("result")
    return Annotation(key, at, results if isinstance(results, list) else [], len(done) - 1)


def _time(annotation: dict[str, Any]) -> str:
    return str(annotation.get("updated_at") or annotation.get("created_at") or "")


def tool_of(result: Result) -> str:
    """ "rectangle" for the types `rectangle` and `rectanglelabels`; empty for `labels`."""
    return str(result.get("type")).lower().removesuffix("labels")


def label_key(result: Result) -> str | None:
    return next((key for key, names in result["value"].items() if key.endswith("labels") and type(names) is list), None)


def regions_in(results: list[Any]) -> dict[int, dict[int, Result]]:
    """The position of each region's shape -> all its results by position. The others are about the whole image."""
    by_id: dict[object, dict[int, Result]] = defaultdict(dict)
    for at, result in enumerate(results):
        if isinstance(result, dict) and isinstance(result.get("value"), dict):
            own = result.get("id") if isinstance(result.get("id"), str) else at
            # Converters give all their shapes one id.
            is_taken = tool_of(result) in _TOOLS and any(tool_of(other) in _TOOLS for other in by_id[own].values())
            by_id[at if is_taken else own][at] = result
    regions = {}
    for members in by_id.values():
        shapes = [at for at, result in members.items() if tool_of(result) in (*_TOOLS, *_WITHOUT_AREA, "bitmask")]
        shapes += [
            at for at, result in members.items() if not tool_of(result) and result["value"].keys() & {*GEOMETRY_KEYS}
        ]
        if shapes:
            regions[shapes[0]] = members
    return dict(sorted(regions.items()))


def class_of(members: dict[int, Result]) -> ClassName | None:
    lists = (result["value"][key] for result in members.values() if (key := label_key(result)))
    return next((class_name(names[0]) for names in lists if names), None)


def marks_of(results: list[Any], image: ImageInfo) -> list[Mark]:
    marks = []
    for place, members in regions_in(results).items():
        own = members[place].get("id")
        geometry = attempted(_geometry, members[place], image)
        marks.append(Mark(place, class_of(members), geometry, id=own if type(own) in (str, int) else None))
    return marks


def kind_of(result: Result) -> type[Geometry]:
    """Rotated stands for every rectangle."""
    value = result["value"]
    return Bitmap if "rle" in value else Polygon if "points" in value else Ellipse if "radiusX" in value else Rotated


def _geometry(result: Result, image: ImageInfo) -> Geometry | Aside:
    value, scale, kind = result["value"], np.array([image.width, image.height]) / 100, kind_of(result)

    def pixels(across: str, down: str) -> list[float]:
        return (scale * (to_number(value.get(across)), to_number(value.get(down)))).tolist()

    if tool_of(result) == "bitmask":
        raise ValueError("bitmask regions are not read; brush regions are")
    if tool_of(result) in _WITHOUT_AREA:
        x, y = pixels("x", "y") if "x" in value else (0, 0)
        return Aside(tool_of(result), (x, y, x, y) if "x" in value else None)
    if kind is Bitmap:
        return Bitmap.within(decode_brush(value["rle"], image.shape), 0, 0, image)
    if kind is Polygon:
        return Polygon((points_of(value["points"]) * scale).round(2).ravel().tolist())
    (x, y), degrees = pixels("x", "y"), to_number(value.get("rotation") or 0)
    if kind is Ellipse:  # by its centre
        across, down = pixels("radiusX", "radiusY")
        return Ellipse(x, y, 2 * across, 2 * down, degrees)
    width, height = pixels("width", "height")
    if not degrees % 360:
        return Upright((round(x, 2), round(y, 2), round(x + width, 2), round(y + height, 2)))
    left, top = Rotated(0, 0, width, height, degrees).points[0].tolist()  # it turns about its first corner
    return Rotated(x - left, y - top, width, height, degrees)


def geometry_values(geometry: Geometry, image: ImageInfo) -> dict[str, Any]:
    def percent(*pixels: float) -> list[float]:
        return [round(100 * float(v) / (image.height if at % 2 else image.width), 8) for at, v in enumerate(pixels)]

    if isinstance(geometry, Bitmap):
        return {"format": "rle", "rle": encode_brush(geometry.crop.whole(image.shape))}
    if isinstance(geometry, Polygon):
        return {"points": [percent(x, y) for x, y in geometry.points.clip(0, (image.width, image.height))]}
    shape = geometry if isinstance(geometry, Rotated) else Rotated.within(geometry.extent)
    if isinstance(shape, Ellipse):
        keys, numbers = ("x", "y", "radiusX", "radiusY"), percent(shape.x, shape.y, shape.width / 2, shape.height / 2)
    else:
        keys, numbers = ("x", "y", "width", "height"), percent(*shape.points[0], shape.width, shape.height)
    return dict(zip(keys, numbers, strict=True)) | {"rotation": shape.degrees or 0}
