"""Reading the predictions that a user gives. Those for whole images stay with the images that they were first read for.

A fix moves files between the classes' folders and drops rows, and the same predictions would then land on others.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from lederr.audits.audit import Audit, audits_behind
from lederr.audits.files import FORMAT_VERSION, MADE_FOR, PREDICTIONS
from lederr.evaluation.images import by_content
from lederr.formats import names_are_rows, read_predictions
from lederr.formats.memory import predictions_from_memory
from lederr.formats.options import DataOptions
from lederr.formats.predictions.former import Former
from lederr.formats.whole.labels import stored_in
from lederr.formats.whole.values import as_array
from lederr.structures import Dataset, ImageInfo, Predictions
from lederr.support.files import content_hash, read_json_as, write_json
from lederr.support.seeds import digest


class _MadeFor(msgspec.Struct):
    source: str
    is_by_order: bool
    images: list[tuple[str, str | None, tuple[int, ...]]]  # each one's name, `pixels_hash` and rows
    format_version: int = FORMAT_VERSION


class GivenPredictions:
    """Their records are sought in the `audit`, and in the one whose fix wrote the labels."""

    def __init__(self, dataset: Dataset, audit: Path | None = None) -> None:
        self._dataset, self._folders = dataset, [audit] if audit else []
        self._may_move = not dataset.task.has_places and not names_are_rows(dataset.format)
        if self._may_move and dataset.path:
            self._folders += audits_behind(dataset.path)
        self._read: dict[str, _MadeFor | Predictions] = {}  # by the record's name; the latter where there is none yet

    def read(self, source: Any, options: DataOptions, strict: bool = True, clip: bool = True) -> Predictions:
        """From a path, or from memory."""
        name = _record_name(source) if self._may_move else None
        record, former = self._recorded(name) if name else (None, None)
        if isinstance(source, str | PathLike):
            predictions = read_predictions(Path(source), self._dataset, options, strict, clip=clip, former=former)
        else:
            predictions = predictions_from_memory(source, self._dataset, options, strict, former)
        if name:
            self._read[name] = record or predictions
        return predictions

    def keep(self, audit: Audit) -> None:
        """In the finished audit of these labels, which knows the images' bytes."""
        for name, record in self._read.items():
            if isinstance(record, Predictions):
                both = zip(self._dataset.entries, audit.report.images, strict=True)
                images = [(entry.image.name, image.sha256, stored_in(entry).rows) for entry, image in both]
                record = _MadeFor(record.name, record.is_by_order, images)
            write_json(_records_in(audit.path) / name, record)

    def _recorded(self, name: str) -> tuple[_MadeFor | None, Former | None]:
        """No record where it shares no image with the labels; and no former images where they are still the same."""
        files = (_records_in(folder) / name for folder in self._folders)
        if (file := next(filter(Path.is_file, files), None)) is None:
            return None, None
        record, entries = _record_at(file), self._dataset.entries
        names, hashes, rows = zip(*record.images, strict=True)
        places = _places(names, hashes, [entry.image for entry in entries])
        if all(at is None for at in places):
            return None, None
        now = [(at, entry.image.name, stored_in(entry).rows) for at, entry in enumerate(entries)]
        is_same = now == list(zip(places, names, rows, strict=True))
        return record, None if is_same else Former(file, names, rows, places)


def given_by_order(audit: Audit) -> list[str]:
    """The names of the predictions that the folder's audits were given, and that name no images."""
    records = map(_record_at, sorted(_records_in(audit.path).glob("[!.]*.json")))
    return list(dict.fromkeys(record.source for record in records if record.is_by_order))


def _records_in(folder: Path) -> Path:
    return folder / PREDICTIONS / MADE_FOR


def _record_at(file: Path) -> _MadeFor:
    return read_json_as(file, _MadeFor, "a list of the images that some predictions were made for")


def _record_name(source: Any) -> str | None:
    """None for what is in memory and no array."""
    if isinstance(source, str | PathLike):
        return f"{content_hash(Path(source))[:16]}.json"
    array = as_array(source)
    return None if array is None or array.dtype == object else f"{digest([array.shape, array])[:16]}.json"


def _places(names: Sequence[str], hashes: Sequence[str | None], images: Sequence[ImageInfo]) -> list[int | None]:
    """Where each former image is among `images`. One that was saved again is known by its name."""
    numbered = [(ImageInfo(name, 1, 1), number) for number, name in enumerate(names)]
    places: dict[int | None, int] = {number: at for at, number in enumerate(by_content(images, numbered, hashes))}
    places.pop(None, None)
    taken = set(places.values())
    free = {image.name: at for at, image in enumerate(images) if at not in taken}
    return [places.get(number, free.get(name)) for number, name in enumerate(names)]
