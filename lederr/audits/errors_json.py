"""A report: findings as a COCO dataset whose categories are the kinds. An audit's sample has this form too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.audits.files import ERRORS, FORMAT_VERSION, INDEX, check_version
from lederr.audits.index import Index, read_index
from lederr.audits.records import KIND_IDS, UNFLAGGED, ImageRecord, Record, class_indices, to_annotation
from lederr.formats.text import collector_paused
from lederr.structures import ImageInfo, Kind, Ranked, Task
from lederr.structures.ranking import FindingTable, Positions, Ranking
from lederr.support.errors import InputError
from lederr.support.files import Contents, contents, read_json_as
from lederr.support.lazy import Lazy, mapped

CATEGORIES = [{"id": KIND_IDS[kind], "name": kind.value, "supercategory": "error"} for kind in Kind]
INFO = {"description": "Suspected label errors, by falling score", "format_version": FORMAT_VERSION}
_RECORD = msgspec.json.Decoder(Record, strict=False)


class _Category(msgspec.Struct):
    id: Any
    name: Any


class _File(msgspec.Struct):
    images: list[ImageRecord]
    categories: list[_Category]
    annotations: list[msgspec.Raw]
    info: dict[str, Any] | None = None
    design: Any = None


@dataclass(frozen=True)
class ErrorReport:
    """With an index, each image and record is decoded anew when it is asked for. Count and filter by the `table`."""

    images: Sequence[ImageRecord] = ()
    records: Sequence[Record] = ()  # in the file's order
    annotations: Sequence[bytes | msgspec.Raw] = ()
    table: FindingTable = field(default_factory=lambda: FindingTable.of([]))
    design: Any = None  # in a sample only

    @classmethod
    def of_audit(cls, folder: Path) -> "ErrorReport":
        """It stays as it is now, whatever a later audit writes there."""
        text = contents(folder / ERRORS)
        index = read_index(folder / INDEX, text)
        return cls._indexed(text, index) if index else cls.read(folder / ERRORS)

    @classmethod
    def _indexed(cls, text: Contents, index: Index) -> "ErrorReport":
        def pieces(starts: NDArray[np.int64]) -> Lazy[bytes]:
            return Lazy(len(starts) - 1, lambda at: text[starts.item(at) : starts.item(at + 1) - 1])

        table, annotations = index.table, pieces(index.record_starts)

        def record(at: int) -> Record:
            found = _RECORD.decode(annotations[at])
            found.kind, found.image_number = table.varieties[table.variety.item(at)].kind, table.images.item(at)
            found.position = at
            return found

        images = mapped(msgspec.json.Decoder(ImageRecord).decode, pieces(index.image_starts))
        return cls(images, Lazy(len(table), record), annotations, table)

    @classmethod
    @collector_paused()
    def read(cls, path: Path) -> "ErrorReport":
        """Categories that are no kind of error count as spurious."""
        file = read_json_as(path, _File, "an error report")
        check_version(path, (file.info or {}).get("format_version", FORMAT_VERSION))
        try:
            numbers = {image.id: number for number, image in enumerate(file.images)}
            kinds = {one.id: one.name if one.name in KIND_IDS else Kind.SPURIOUS.value for one in file.categories}
            records = list(map(_RECORD.decode, file.annotations))
            for position, record in enumerate(records):
                record.key = str(record.id if record.key is None else record.key)
                record.kind, record.image_number = kinds[record.category_id], numbers[record.image_id]
                record.position = position
            table = table_of(records)
        except KeyError as error:
            raise InputError(path, f"is not an error report: it lacks the field or id {error}") from error
        except (TypeError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            raise InputError(path, f"is not an error report: {error}") from error
        return cls(file.images, records, file.annotations, table, file.design)

    def __contains__(self, key: object) -> bool:
        return key in self.table

    def record(self, key: str) -> Record | None:
        return None if (at := self.table.position(key)) is None else self.records[at]

    def at(self, positions: Positions) -> Lazy[Record]:
        return mapped(self.records.__getitem__, positions.tolist())

    def in_images_named(self, name: str) -> Sequence[Record]:
        return self.at(np.flatnonzero(np.isin(self.table.images, self.image_numbers(name))))

    def image_numbers(self, name: str) -> list[int]:
        return np.flatnonzero(self._name_hashes == hash(name)).tolist()

    @cached_property
    def _name_hashes(self) -> NDArray[np.int64]:
        return np.fromiter((hash(str(image.file_name)) for image in self.images), np.int64, len(self.images))

    @property
    def infos(self) -> Lazy[ImageInfo]:
        return mapped(lambda image: image.info, self.images)

    @property
    def ranking_hash(self) -> str:
        return self.table.hash

    def as_dict(self, record: Record) -> dict[str, Any]:
        added = {"kind": record.kind, "file_name": self.images[record.image_number].file_name}
        return msgspec.json.decode(self.annotations[record.position]) | added

    @collector_paused()
    def as_dicts(self) -> list[dict[str, Any]]:
        table, names = self.table, [image.file_name for image in self.images]
        rows = zip(self.annotations, table.variety.tolist(), table.images.tolist(), strict=True)
        return [
            msgspec.json.decode(text) | {"kind": table.varieties[variety].kind, "file_name": names[image]}
            for text, variety, image in rows
        ]

    def ranked(self, names: Sequence[str]) -> Ranking:
        indices = class_indices(names)

        def read(at: int) -> Ranked:
            one = self.records[at]
            image, is_unflagged = self.images[one.image_number].info, one.kind == UNFLAGGED
            return Ranked(one.image_number, image, one.finding(indices), one.key, one.stratum, is_unflagged)

        return Ranking(self.table, read)


def table_of(records: Iterable[Record]) -> FindingTable:
    return FindingTable.of((one.key, one.score, one.place, one.image_number, one.variety) for one in records)


def report_path(path: Path) -> Path:
    """A report's file, given that or an audit's folder."""
    return path / ERRORS if path.is_dir() else path


def read_report(path: Path, names: Sequence[str] = ()) -> tuple[list[ImageInfo], list[Ranked]]:
    report = ErrorReport.read(path)
    return list(report.infos), list(report.ranked(names))


def to_report(images: Sequence[ImageRecord], ranked: Sequence[Ranked], names: Sequence[str], task: Task) -> Any:
    return {
        "info": dict(INFO),
        "licenses": [],
        "images": [msgspec.Raw(msgspec.json.encode(image)) for image in images],
        "categories": CATEGORIES,
        "annotations": [
            {"id": number, "image_id": images[item.index].id, "key": item.key}
            | to_annotation(item.finding, item.image.shape, names, task)
            for number, item in enumerate(ranked, 1)
        ],
    }
