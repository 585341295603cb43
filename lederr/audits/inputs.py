"""Where an audit's inputs lie, and reading its labels again as it read them."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lederr.config import Config
from lederr.formats import names_are_labels, read_labels
from lederr.formats.options import DataOptions
from lederr.formats.text import read_lines
from lederr.structures import Dataset, ImageInfo, Task
from lederr.support.errors import InputError
from lederr.support.files import content_hash


def labels_hash(dataset: Dataset) -> str:
    """The labels' version: a hash of every file that they were read from, or of only its name where it is an image."""
    assert dataset.path is not None
    if names_are_labels(dataset.format):
        # Two files may be one image, so the images' names count too.
        files = sorted("/".join(file.parts[len(dataset.path.parts) :]) for file in dataset.files)
        names = [*files, "", *sorted(entry.image.name for entry in dataset.entries)]
        return hashlib.sha256("\0".join(names).encode(errors="backslashreplace")).hexdigest()
    return content_hash(dataset.path, list(dataset.files) or None)


def describe_inputs(
    out: Path, dataset: Dataset, images: Path | None, predictions: Sequence[Path], classes: Path | None
) -> dict[str, Any]:
    def located(path: Path) -> dict[str, Any]:
        absolute = path.absolute()
        same_drive = absolute.anchor == out.absolute().anchor
        return {"path": str(absolute), "relative": os.path.relpath(absolute, out) if same_drive else str(absolute)}

    return {
        "labels": dataset.path and located(dataset.path) | {"sha256": labels_hash(dataset)},
        "images": images and located(images),
        "predictions": [located(path) | {"sha256": content_hash(path)} for path in predictions],
        "classes": located(classes) | {"lines": read_lines(classes)} if classes and classes.is_file() else None,
    }


@dataclass(frozen=True)
class Inputs:
    folder: Path
    summary: dict[str, Any]

    @property
    def labels(self) -> Path | None:
        return self._locate(self._recorded("labels"))

    @property
    def images(self) -> Path | None:
        return self._locate(self._recorded("images"))

    @property
    def predictions(self) -> list[Path]:
        """Those of --predictions."""
        return list(filter(None, map(self._locate, self._recorded("predictions"))))

    @property
    def labels_sha256(self) -> str | None:
        return self._recorded("labels").get("sha256")

    @property
    def prediction_hashes(self) -> list[str]:
        return [recorded["sha256"] for recorded in self._recorded("predictions")]

    def options(self, config: Config, task: Task) -> DataOptions:
        """The audit's data options. One that a later release added takes its default."""
        stored = self.summary["settings"]["data"] | {"task": task.value}
        for key in ("classes", "prediction_classes"):
            if stored.get(key):
                stored[key] = (
                    config.values["data"][key] or self._locate(self._recorded(key)) or self._moved(stored[key])
                )
        return config.section("data", DataOptions, **stored)

    def read_labels(self, options: DataOptions, known: Sequence[ImageInfo], images: Path | None = None) -> Dataset:
        """The labels as they are now. The `known` images give the sizes of those that cannot be found."""
        if self.labels is None:
            raise InputError(self.folder, "holds an audit of labels in memory, so there is no label file to open")
        images = images or self.images
        with self._with_class_list(options) as listed:
            dataset = read_labels(
                self.labels, listed, images if images and images.is_dir() else None, known, self.summary.get("format")
            )
        # Where the labels name their own classes, one whose last label has gone can come back.
        is_open = self.summary["command"] == "inject" or not dataset.classes.ids
        return replace(dataset, classes=dataset.classes.extended(self.summary["classes"])) if is_open else dataset

    @contextmanager
    def _with_class_list(self, options: DataOptions) -> Iterator[DataOptions]:
        """With the audit's own copy of --classes, where that file did not come along."""
        if options.classes is None or options.classes.exists():
            yield options
            return
        lines = self._recorded("classes").get("lines")
        if lines is None:  # the first release kept only the names, and none for void
            lines = list(self.summary["classes"])
            if options.task is Task.SEMANTIC and options.ignore in range(len(lines)):
                lines.insert(options.ignore or 0, "void")
        with TemporaryDirectory() as scratch:
            copy = Path(scratch, "classes.txt")
            copy.write_text("\n".join(lines), encoding="utf-8")
            yield replace(options, classes=copy)

    def _recorded(self, name: str) -> Any:
        return self.summary.get("inputs", {}).get(name) or {}

    def _locate(self, recorded: dict[str, str]) -> Path | None:
        """If the folder has moved along with an input, the copy beside it wins."""
        if not recorded:
            return None
        beside = Path(os.path.normpath(self.folder.absolute() / recorded["relative"].replace("\\", os.sep)))
        return beside if beside.exists() else Path(recorded["path"])

    def _moved(self, path: str) -> Path:
        """A file of which only the absolute path was kept: where it lies if it has moved along with the labels."""
        labels = self._recorded("labels")
        if not labels or Path(path).anchor != Path(labels["path"]).anchor:
            return Path(path)
        relative = str(Path(labels["relative"], os.path.relpath(path, labels["path"])))
        return self._locate({"path": path, "relative": relative}) or Path(path)
