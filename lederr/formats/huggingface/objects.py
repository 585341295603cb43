"""A row's objects: a list for each field, as the `datasets` library prefers, or a record for each object."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from lederr.formats.geometry import checked_outline, clipped, four_numbers
from lederr.formats.json_edits import Items
from lederr.formats.marks.box_forms import BoxCoding, Specimen
from lederr.formats.marks.class_fields import ClassFields
from lederr.formats.marks.mark import ONLY_CLASS, Mark, attempted, class_name, geometry_of
from lederr.formats.marks.shapes import Geometry, Upright
from lederr.formats.marks.writer import Change
from lederr.formats.text import shown, to_flag, to_number
from lederr.noise.shapes import moved_region
from lederr.structures import ImageInfo, Region
from lederr.structures.masks import mask_area, rle_of

Record = dict[str, Any]
BOX_KEYS = ("bbox", "bboxes", "boxes", "box")
_CLASS_KEYS = (
    "category", "categories", "label", "labels", "category_id", "category_ids", "class", "classes", "class_id",
    "class_labels", "name",
)  # fmt: skip
_ID_KEYS = ("id", "bbox_id")
_CROWD_KEYS = ("iscrowd", "is_crowd")


@dataclass(frozen=True)
class Fields:
    """Where a dataset's rows keep their objects."""

    holder: str | None  # None where the lists are columns of the row itself
    box: str
    model: Record  # one of the objects
    as_lists: bool

    @classmethod
    def of(cls, row: Record) -> "Fields | None":
        """None for a row without objects."""
        for holder, value in (*row.items(), (None, row)):
            first: Any = value[0] if isinstance(value, list) and value else value
            box = next((key for key in BOX_KEYS if isinstance(first, dict) and isinstance(first.get(key), list)), None)
            if box and first is not value:
                return cls(holder, box, first, as_lists=False)
            if box and value[box] and all(isinstance(one, list) for one in value[box][:1]):
                lists = {key: own for key, own in value.items() if isinstance(own, list)}
                own_keys = (box, *_CLASS_KEYS, *_ID_KEYS, *_CROWD_KEYS, "area", "segmentation")
                model = {key: own[0] for key, own in lists.items() if own and (holder or key in own_keys)}
                return cls(holder, box, model, as_lists=True)
        return None

    def _key(self, choices: Sequence[str]) -> str | None:
        return next((key for key in choices if key in self.model), None)

    @property
    def category(self) -> str | None:
        return self._key(_CLASS_KEYS)

    @property
    def id(self) -> str | None:
        return key if (key := self._key(_ID_KEYS)) and type(self.model[key]) is int else None

    def _held(self, row: Record) -> Any:
        return row.get(self.holder) if self.holder else row

    def _lists(self, row: Record) -> dict[str, list[Any]]:
        """Those with an item for each box. Raises ValueError unless the classes are among them."""
        held = self._held(row) or {}
        if not isinstance(held, dict) or not isinstance(boxes := held.get(self.box) or [], list):
            raise ValueError(f"its objects are {shown(held)}")
        keys = dict.fromkeys([*self.model, *(held if self.holder else ())])
        lists = {key: own for key in keys if isinstance(own := held.get(key) or [], list) and len(own) == len(boxes)}
        if self.category and self.category not in lists:
            raise ValueError(f"its `{self.box}` and `{self.category}` differ in length")
        return {key: own for key, own in lists.items() if own or key in self.model}

    def objects(self, row: Record) -> list[Record]:
        if self.as_lists:
            lists = self._lists(row)
            return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]
        if not isinstance(held := self._held(row) or [], list):
            raise ValueError(f"its objects are {shown(held)}")
        return [one if isinstance(one, dict) else {} for one in held]

    def with_objects(self, row: Record, kept: dict[int, Record], added: list[Record]) -> Record:
        held, gone = self._held(row), range(len(self.objects(row)))
        if not self.as_lists:
            return row | {str(self.holder): Items(held or [], kept, added, gone)}
        lists = {
            key: Items(own, {at: one[key] for at, one in kept.items()}, [one.get(key) for one in added], gone)
            for key, own in self._lists(row).items()
        }
        return row | ({self.holder: (held or {}) | lists} if self.holder else lists)

    def specimens(self, objects: Sequence[Record], image: ImageInfo) -> list[Specimen]:
        specimens, size = [], (image.width, image.height) if image.width else None
        for one in objects:
            with suppress(ValueError):
                specimens.append(Specimen(four_numbers(one.get(self.box)), size, to_number(one.get("area") or 0)))
        return specimens

    def marks(self, objects: Sequence[Record], coding: BoxCoding, image: ImageInfo) -> list[Mark]:
        def box(one: Record) -> Geometry:
            return Upright(coding.box(four_numbers(one.get(self.box)), image))

        marks = []
        for place, one in enumerate(objects):
            name = class_name(one.get(self.category)) if self.category else ONLY_CLASS
            crowd = name is not None and any(to_flag(one.get(key)) for key in _CROWD_KEYS)
            own = one.get(self.id or "")
            marks.append(Mark(place, name, attempted(box, one), crowd, id=own if type(own) is int else None))
        return marks


@dataclass
class RowEditor:
    fields: Fields
    coding: BoxCoding
    last_id: int  # of the whole dataset
    class_fields: ClassFields

    def changed(self, row: Record, change: Change) -> Record:
        fields, objects = self.fields, self.fields.objects(row)

        def spell(former: Mark | None, mark: Mark) -> Record:
            one = objects[mark.place] if former else self._new(row)
            if fields.category and (former is None or former.name != mark.name):
                one = one | self.class_fields.of(mark.name) | {fields.category: mark.name}
            if former is None or former.geometry is not mark.geometry:
                one = self._moved(one, mark, change)
            return one

        return fields.with_objects(row, *change.applied(fields.marks(objects, self.coding, change.image), spell))

    def renumbered(self, row: Record, numbers: Iterator[int]) -> Record:
        """So that a new object's id does not stand out."""
        try:
            objects = self.fields.objects(row)
        except ValueError:
            return row
        key = self.fields.id
        kept = {at: one | {key: next(numbers)} for at, one in enumerate(objects) if key}
        return self.fields.with_objects(row, kept, []) if kept else row

    def _new(self, row: Record) -> Record:
        one = {key: _blank(value) for key, value in self.fields.model.items()}
        self.last_id += 1
        one |= {self.fields.id: self.last_id} if self.fields.id else {}
        return one | ({"image_id": row["image_id"]} if "image_id" in one and "image_id" in row else {})

    def _moved(self, one: Record, mark: Mark, change: Change) -> Record:
        image, model = change.image, self.fields.model
        is_whole = change.manner.are_whole and all(type(number) is int for number in model[self.fields.box])
        left, top, right, bottom = box = Upright(geometry_of(mark).extent).rounded(change.decimals)
        numbers, area = self.coding.numbers(box, image), (right - left) * (bottom - top)
        moved: Record = {self.fields.box: [round(number) for number in numbers] if is_whole else numbers}
        if isinstance(outline := checked_outline(one.get("segmentation"), image)[0], list):  # it moves with its box
            region = moved_region(Region(0, box, outline), clipped(box, image), image.shape)
            assert isinstance(region.outline, list)
            moved["segmentation"] = _shaped_like(one["segmentation"], chain.from_iterable(region.outline))
            area = mask_area(rle_of(region, image.shape))
        if "area" in one:
            area /= image.width * image.height if self.coding.in_shares and 0 < (model.get("area") or 0) < 1 else 1
            moved["area"] = round(area) if type(model.get("area")) is int else round(float(area), 6)
        return one | moved


def _shaped_like(former: Any, numbers: Iterator[float]) -> Any:
    if isinstance(former, list):
        return [_shaped_like(item, numbers) for item in former]
    return round(next(numbers, 0)) if type(former) is int else next(numbers, 0.0)


def _blank(value: Any) -> Any:
    """Of the same type, as Arrow gives a column one."""
    if isinstance(value, dict):
        return {key: _blank(item) for key, item in value.items()}
    return type(value)() if isinstance(value, int | float | str | list) else None
