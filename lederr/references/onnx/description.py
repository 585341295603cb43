"""What an exporter says of its model: Ultralytics inside the file, and Hugging Face in files beside it."""

from ast import literal_eval
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lederr.formats.classes import read_class_list
from lederr.formats.limits import MAX_CLASSES
from lederr.references.settings import ReferenceSettings
from lederr.support.errors import InputError
from lederr.support.files import read_json_object

_CONFIG, _PROCESSOR = "config.json", "preprocessor_config.json"


@dataclass(frozen=True)
class Description:
    names: list[str]  # none where nothing names the classes
    side: int | None  # of the input, where the graph takes any
    metadata: Mapping[str, str]
    processor: Mapping[str, Any]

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
        return cls([by_id.get(own, "") for own in range(count)], side, metadata, processor)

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
