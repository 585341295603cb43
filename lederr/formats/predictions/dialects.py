"""One image's predictions as detectors spell them in JSON, put into COCO's fields."""

from typing import Any

import msgspec

from lederr.formats.coco.document import NO_OUTLINE, CocoResult
from lederr.formats.options import BoxForm
from lederr.formats.text import shown, to_number
from lederr.structures import ImageInfo

_LISTS = ("predictions", "detections", "objects", "instances", "results", "annotations")
_COLUMNS = {
    "box": ("bboxes", "boxes", "pred_boxes", "xyxy"),
    "class": ("labels", "pred_classes", "classes", "class_ids", "class_id"),
    "name": ("class_name", "text_labels"),
    "score": ("scores", "confidences", "confidence"),
    "segmentation": ("masks", "pred_masks"),
}
_IMAGES = ("file_name", "filename", "image_path", "img_path", "image_name", "image", "path", "file", "image_id")
_CLASSES = ("category_id", "class_id", "class", "cls", "label", "category")
_NAMES = ("category_name", "class_name", "name", "class", "label", "category")
_CORNERS = (
    ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"),
    ("x1", "y1", "x2", "y2"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
)
_CENTRES = (("x", "y", "width", "height"), ("center_x", "center_y", "width", "height"))  # Roboflow, Darknet


def _first(record: dict[str, Any], keys: tuple[str, ...], kind: Any = object) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None and isinstance(record[key], kind)), None)


def image_named(value: Any) -> str | None:
    name = _first(value, _IMAGES, str | int) if isinstance(value, dict) else None
    return None if name is None else str(name)


def records_of(value: Any) -> list[Any] | None:
    """One for each object, from a list or from columns. None for a value that holds neither."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    if (listed := _first(value, _LISTS, list)) is not None:
        return records_of(listed)
    columns = {key: column for key, names in _COLUMNS.items() if (column := _first(value, names, list)) is not None}
    if not columns.keys() & {"box", "segmentation"}:
        return None
    if len({*map(len, columns.values())}) > 1:
        raise ValueError(f"its lists differ in length: {', '.join(str(len(one)) for one in columns.values())}")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def form_of(record: Any) -> BoxForm:
    """COCO's key promises COCO's form. Every other box is corners, or is turned into them."""
    return "xywh" if isinstance(record, dict) and isinstance(record.get("bbox"), list) else "xyxy"


def class_in(record: dict[str, Any]) -> tuple[Any, str | None, Any]:
    """A record's class, its name, and its score."""
    return _first(record, _CLASSES), _first(record, _NAMES, str), _first(record, ("score", "confidence", "conf"))


def as_result(record: Any, image: ImageInfo) -> CocoResult:
    """Raises ValueError for one in no known form."""
    if isinstance(record, list) and len(record) == 6:  # a row of YOLO's tensor
        return CocoResult(bbox=record[:4], score=to_number(record[4]), category_id=record[5])
    if not isinstance(record, dict):
        raise ValueError(f"{shown(record)} is no prediction")
    box = _first(record, ("bbox", "box", "xyxy", "rbox", "relative_coordinates"), list | dict) or record
    box = _spelled_box(box, is_nested=box is not record) if isinstance(box, dict) else box
    outline = record.get("segmentation") or _ring(record, box, image)
    category, name, score = class_in(record)
    result = CocoResult(
        category_id=category,
        category_name=name,
        bbox=box,
        score=None if score is None else to_number(score),
        segmentation=msgspec.Raw(msgspec.json.encode(outline)) if outline else NO_OUTLINE,
    )
    if not (box or outline) or (result.category_id is None and not result.category_name):
        raise ValueError(
            f"its keys {shown(list(record))} name no {'class' if box or outline else 'box'} in a known way"
        )
    return result


def _spelled_box(fields: dict[str, Any], is_nested: bool) -> list[Any] | None:
    for keys in _CORNERS:
        if all(key in fields for key in keys):
            return [fields[key] for key in keys]
    for keys in _CENTRES:
        if all(key in fields for key in keys):
            x, y, width, height = (to_number(fields[key]) for key in keys)
            if not (is_nested and "x" in keys):  # in a box of its own, `x` and `y` are its corner
                x, y = x - width / 2, y - height / 2
            return [x, y, x + width, y + height]
    return None


def _ring(record: dict[str, Any], box: list[Any] | None, image: ImageInfo) -> list[list[float]] | None:
    """Ultralytics' `segments` or four corners, or Roboflow's `points`."""
    segments, points = record.get("segments"), record.get("points")
    try:
        if isinstance(segments, dict):
            numbers = [value for point in zip(segments["x"], segments["y"], strict=True) for value in point]
        elif isinstance(points, list):
            numbers = [point[axis] for point in points for axis in "xy"]
        else:
            numbers = record.get("poly") or (box if box and len(box) == 8 else [])
        ring = [*map(to_number, numbers)]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{shown(segments or points)} is not a polygon") from error
    sides = (image.width, image.height) if max(ring, default=0) <= 1.5 else (1, 1)
    return [[value * sides[at % 2] for at, value in enumerate(ring)]] if ring else None
