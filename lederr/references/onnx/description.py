"""What an exporter says of its model: Ultralytics inside the file, and Hugging Face in files beside it."""

from ast import literal_eval
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lederr.formats.classes import read_class_list
from lederr.formats.limits import MAX_CLASSES
from lederr.references.settings import ReferenceSettings
from lederr.support.errors import InputError
from lederr.support.files import read_json_object

_CONFIG, _PROCESSOR = "config.json", "preprocessor_config.json"
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


@dataclass(frozen=True)
class Description:
    names: list[str]  # none where nothing names the classes
    side: int | None  # of the input, where the graph takes any
    metadata: Mapping[str, str]
    processor: Mapping[str, Any]
    is_multi_label: bool

    @classmethod
    def of(cls, model: Path, metadata: Mapping[str, str], settings: ReferenceSettings) -> "Description":
        files = side_files(model)
        config, processor = (read_json_object(files[name]) if name in files else {} for name in (_CONFIG, _PROCESSOR))
        if settings.classes:
            listed = read_class_list(settings.classes)
            names: Any = dict(zip(listed.ids, listed.names, strict=True)) if listed.ids else listed.names
        else:
            names = literal_eval(metadata["names"]) if "names" in metadata else config.get("id2label", {})
        by_id = {int(own): str(name) for own, name in (names.items() if isinstance(names, dict) else enumerate(names))}
        if (count := max(by_id, default=-1) + 1) > MAX_CLASSES:
            raise InputError(model, f"numbers its classes up to {count - 1:,}; the limit is {MAX_CLASSES:,}")
        side = settings.side or max(literal_eval(metadata.get("imgsz", "[]")), default=None)
        by_id = {own: name for own, name in by_id.items() if name != "N/A"}  # DETR's word for an unused id
        is_multi_label = config.get("problem_type") == "multi_label_classification"
        return cls([by_id.get(own, "") for own in range(count)], side, metadata, processor, is_multi_label)

    def normalised(self, image: NDArray[np.floating]) -> NDArray[np.floating]:
        """From (H, W, 3) values between 0 and 1."""
        mean, deviation = (self.processor.get(key) or usual for key, usual in _IMAGENET.items())
        return (image - mean) / deviation if self.processor.get("do_normalize", True) else image

    def names_for(self, model: str, count: int | None) -> list[str]:
        """Those of an output with `count` classes, if that shows. Bare numbers could be a dataset's real names."""
        remedy = "List them in a file, and pass reference.classes=FILE"
        if not self.names and not count:
            raise InputError(model, f"does not name its classes. {remedy}")
        if self.names and count not in (None, len(self.names)):
            raise InputError(model, f"has {count} classes, and {len(self.names)} names are known. {remedy}")
        return self.names or [f"unnamed {own}" for own in range(count or 0)]


def side_files(model: Path) -> dict[str, Path]:
    """Its configs and its outlying weights. A repository on the hub keeps the model in a subfolder."""
    home = model.absolute().parent
    files = {name: (home.parent if home.name == "onnx" else home) / name for name in (_CONFIG, _PROCESSOR)}
    files |= {
        name: home / name for name in (*files, f"{model.name}.data", f"{model.name}_data") if (home / name).is_file()
    }
    return {name: file for name, file in files.items() if file.is_file()}
