"""The parts of a COCO file, decoded straight into structs whose fields take whatever a tool wrote."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from lederr.formats.charsets import readable
from lederr.formats.text import parse_json, shown, to_integer
from lederr.support.errors import InputError
from lederr.support.lazy import mapped

Id = int | str
BYTES_DECODED_AT_ONCE = 32 << 20
NO_OUTLINE = msgspec.Raw(b"null")


class CocoImage(msgspec.Struct, gc=False):
    id: Any = None
    file_name: Any = None
    width: Any = None
    height: Any = None
    coco_url: Any = None  # LVIS has no `file_name`
    neg_category_ids: Any = None
    not_exhaustive_category_ids: Any = None


class CocoLabel(msgspec.Struct, gc=False):
    """A label or a result. Its mask is decoded only if the task needs it."""

    id: Any = None
    image_id: Any = None
    category_id: Any = None
    bbox: Any = None
    segmentation: msgspec.Raw = NO_OUTLINE
    iscrowd: Any = None
    attributes: Any = None
    score: Any = None
    file_name: Any = None
    segments_info: Any = None


class CocoResult(CocoLabel, gc=False):
    """With what some detectors write in place of COCO's fields, or beside them."""

    category_name: Any = None  # SAHI
    class_name: Any = None
    category: Any = None
    label: Any = None
    name: Any = None
    confidence: Any = None
    poly: Any = None  # Ultralytics' oriented boxes
    rbox: Any = None


class Category(msgspec.Struct, gc=False):
    id: Any = None
    name: Any = None
    supercategory: Any = None
    isthing: Any = None


class Document(msgspec.Struct):
    images: list[CocoImage] | None = None
    annotations: Sequence[CocoLabel] | None = None
    categories: list[Category] | None = None


class _LongDocument(msgspec.Struct):
    images: list[CocoImage] | None = None
    annotations: list[msgspec.Raw] | None = None
    categories: list[Category] | None = None


_DECODER = msgspec.json.Decoder(Document | list[CocoResult])
_LONG_DECODER = msgspec.json.Decoder(_LongDocument | list[msgspec.Raw])


def decode_document(data: bytes, source: Path | str) -> Document | Sequence[CocoLabel]:
    """A dataset, or a results list."""
    try:
        return _decoded(data, source)
    except MemoryError as error:
        raise InputError(source, "does not fit in memory") from error
    except (msgspec.DecodeError, RecursionError):
        value = parse_json(data, source)
    # NaN becomes null and a stray item an empty record, so that each is one fault and every place stays.
    if isinstance(value, list):
        value = _records(value)
    elif isinstance(value, dict) and (given := value.get("annotations")) is not None:
        if not isinstance(given, list | dict):  # LIVECell's first release keys them by id
            raise InputError(source, f"its `annotations` are {shown(given)}, not a list")
        value["annotations"] = _records(list(given.values()) if isinstance(given, dict) else given)
    try:
        return _decoded(msgspec.json.encode(value), source)
    except UnicodeEncodeError:  # an escape of half a character
        return decode_document(readable(json.dumps(value, ensure_ascii=False)).encode(), source)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(source, f"is not in COCO's form: {error}") from error


def _decoded(data: bytes, source: Path | str) -> Document | Sequence[CocoLabel]:
    """A long file's labels are decoded as they are asked for, since as objects they take four times its size."""
    if len(data) <= BYTES_DECODED_AT_ONCE:
        return _DECODER.decode(data)

    def lazily(texts: Sequence[msgspec.Raw], kind: type[CocoLabel]) -> Sequence[CocoLabel]:
        decode = msgspec.json.Decoder(kind).decode

        def label(text: msgspec.Raw) -> CocoLabel:
            try:
                return decode(text)
            except (msgspec.DecodeError, RecursionError):
                return decode(msgspec.json.encode(_records([parse_json(bytes(text), source)])[0]))

        return mapped(label, texts)

    if isinstance(found := _LONG_DECODER.decode(data), list):
        return lazily(found, CocoResult)
    annotations = None if found.annotations is None else lazily(found.annotations, CocoLabel)
    return Document(found.images, annotations, found.categories)


def _records(items: list[Any]) -> list[dict[str, Any]]:
    return [item if isinstance(item, dict) else {} for item in items]


def as_id(value: Any) -> Id | None:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def loose_id(value: Any) -> Id | None:
    """Equal for 7, 7.0 and "7"."""
    if not isinstance(value, str):
        return as_id(value)
    try:
        return int(value) if value.strip().isdecimal() else to_integer(value)
    except ValueError:
        return value.strip()


class IdIndex(dict[Any, int]):
    """Id -> position. `find` also takes an id in another type than the one it was listed in."""

    def __init__(self, ids: Iterable[Any]) -> None:
        super().__init__((own, position) for position, own in enumerate(ids) if own is not None)
        for own, position in [item for item in self.items() if isinstance(item[0], str)]:
            self.setdefault(loose_id(own), position)

    def find(self, value: Any) -> int | None:
        position = self.get(as_id(value))
        return self.get(loose_id(value)) if position is None else position


def unique_ids(records: Sequence[CocoImage | Category], source: Path | str, section: str) -> list[Id]:
    places: dict[Id, int] = {}
    for place, record in enumerate(records):
        own = record.id if type(record.id) is int else as_id(record.id)
        if own is None:
            raise InputError(source, f"{section}[{place}] has the id {shown(record.id)}; it needs a number or a text")
        if places.setdefault(own, place) != place:
            both = f"{section}[{places[own]}] and {section}[{place}]"
            raise InputError(source, f"repeated id {shown(own)} in {both}: an annotation could mean either")
    return list(places)


def category_name(category: Category) -> str:
    name = category.name if isinstance(category.name, str | int | float) else ""
    return str(name).strip() or str(category.id)
