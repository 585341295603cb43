"""What a user can say about how their files are read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lederr.structures import Task

BoxForm = Literal["xywh", "xyxy", "cxcywh", "xywh_normalised", "xyxy_normalised", "cxcywh_normalised"]
FifthNumber = Literal["degrees", "radians", "unused"]


@dataclass(frozen=True)
class DataOptions:
    """The `data` section of the configuration; `configs/data/default.yaml` explains each field."""

    task: Task | None
    classes: Path | None
    ignore: int | None
    only: tuple[str, ...] | None
    things: tuple[str, ...] | None
    min_area: int
    exif_rotation: bool | None = None
    audit_crowds: bool = False
    yolo_rows: Literal["pose", "oriented", "polygons"] | None = None
    label_boxes: BoxForm | None = None
    fifth_number: FifthNumber | None = None
    image_column: str | None = None
    label_column: str | tuple[str, ...] | None = None
    label_separator: Literal["bar", "semicolon", "comma", "space", "none"] | None = None
    prediction_classes: Path | None = None
    prediction_boxes: BoxForm | None = None
    prediction_ids: Literal["id", "name"] | None = None
    unpredicted: Literal["empty", "skip"] | None = None
    trust_predictions: bool = False
