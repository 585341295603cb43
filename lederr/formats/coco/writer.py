"""Writes a COCO file again. Only the fields that a change touches differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from lederr.formats.coco.document import IdIndex, as_id, loose_id
from lederr.formats.coco.strays import Strays, along_rows, from_rows
from lederr.formats.coco.turned import TurnedBoxes, has_five
from lederr.formats.editing import Edits, shuffled
from lederr.formats.geometry import checked_outline, clipped, polygons_of
from lederr.formats.json_list import JsonList
from lederr.formats.names import spread
from lederr.formats.reading import Changes
from lederr.formats.text import to_flag
from lederr.structures import Dataset, ImageInfo, Region, Rle, Task
from lederr.structures.boxes import to_xywh
from lederr.structures.masks import mask_area, rle_of


@dataclass(frozen=True)
class CocoWriter:
    source: Path | bytes  # the file, or the JSON of a dataset that came from memory
    turned: TurnedBoxes | None = None
    strays: Strays | None = None

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        file = JsonList(self.source, "annotations")
        former = file.records
        editor, changed, added = _Editor(dataset, former, disguise, self), dict[int, Any](), list[dict[str, Any]]()
        for entry, labels in changes:
            edits = Edits.between(entry.labels.load(), labels)
            for place, region in edits.reclassed.items():
                changed[place] = former[place] | {"category_id": dataset.classes.ids[region.category]}
            for place, region in edits.reshaped.items():
                changed[place] = editor.reshaped(changed.get(place) or former[place], region, entry.image)
            changed |= dict.fromkeys(edits.removed)
            added += [editor.new(region, entry.image) for region in edits.added]
        is_recounted = bool(added) or None in changed.values()
        if disguise:  # all are written anew, as a record that kept its spelling would show which were changed
            kept = (changed.get(place, record) for place, record in enumerate(former) if changed.get(place, True))
            added, changed = [*kept, *added], dict.fromkeys(range(len(former)))
            added = _disguised(added, dataset) if is_recounted else added
        if is_recounted and added:
            _number(added, former, disguise)
        file.write(changed, added, out)
        return Path()


class _Editor:
    def __init__(self, dataset: Dataset, annotations: Sequence[Any], disguise: bool, writer: CocoWriter) -> None:
        self.dataset = dataset
        self.turned, self.strays = writer.turned, writer.strays
        self.disguise = disguise
        records = [record for record in spread(annotations, 2000) if isinstance(record, dict)]
        singles = [record for record in records if not to_flag(record.get("iscrowd"))] or records
        self.mask_forms = {type(record["segmentation"]) for record in singles if record.get("segmentation")}
        self.model = singles[0] if singles else {}

    def new(self, region: Region, image: ImageInfo) -> dict[str, Any]:
        """With the fields that the file's other annotations have, as trainers index them."""
        record = {key: value if self.disguise else _blank(value) for key, value in self.model.items()}
        category = self.dataset.classes.ids[region.category]
        record |= {"id": region.id, "image_id": image.id, "category_id": category, "bbox": None}
        if not self.disguise or region.crowd or "iscrowd" in record:
            record["iscrowd"] = int(region.crowd)
        if "segmentation" in record:
            record["segmentation"] = []
        record = self.reshaped(record, region, image, new=True)
        for derived in ("area", "bbox"):
            if self.disguise and self.model and derived not in self.model:
                del record[derived]
        return record

    def reshaped(self, record: dict[str, Any], region: Region, image: ImageInfo, new: bool = False) -> dict[str, Any]:
        """With the box of `region`, and with the outline and the area that go with it."""
        box = [int(value) if value.is_integer() else value for value in to_xywh(region.box)]
        area, model = round(box[2] * box[3], 8), (self.model if new else record).get("bbox")
        if self.turned and has_five(model):
            is_own = not new and self.dataset.task is Task.BOXES
            upright = [1, 1, 2, 2, record["bbox"][4] if self.turned.fifth == "unused" and not new else 0.0]
            box, area = self.turned.filling(region.box, record["bbox"] if is_own else upright, image)
        by_rows = self._is_by_rows(record, image)
        record = record | {"bbox": box, "area": area}
        if isinstance(record.get("attributes"), dict) and record["attributes"].get("rotation"):
            record["attributes"] = record["attributes"] | {"rotation": 0.0}
        former = record.get("segmentation")
        if former and self.dataset.task is Task.BOXES:  # the outline was not read: it moves with its box
            from lederr.noise.shapes import moved_region

            if not (outline := checked_outline(former, image)[0]):
                return record
            outline = from_rows(outline) if by_rows and isinstance(outline, dict) else outline
            region = moved_region(region.replace(outline=outline), clipped(region.box, image), image.shape)
        elif not (former or (self.dataset.task is Task.INSTANCES and region.outline) or (new and self.mask_forms)):
            return record
        forms = {type(former)} if former else self.mask_forms or {type(region.outline)}
        rle = rle_of(region, image.shape)
        if (dict in forms and (list not in forms or isinstance(region.outline, dict))) or (region.crowd and not former):
            listed = isinstance(former, dict) and isinstance(former.get("counts"), list)
            stored = along_rows(rle) if by_rows else rle
            record["segmentation"] = {**stored, "counts": _runs(stored)} if listed else stored
        else:
            rings = polygons_of(region, image.shape)
            flat = isinstance(former, list) and former and isinstance(former[0], int | float) and len(rings) == 1
            record["segmentation"] = rings[0] if flat else rings
        return record | {"area": mask_area(rle)}

    def _is_by_rows(self, record: dict[str, Any], image: ImageInfo) -> bool:
        """Whether its run lengths go along rows; for one without a mask, whether the others' do."""
        if not self.strays:
            return False
        outline = checked_outline(record.get("segmentation"), image)[0]
        return self.strays.is_by_rows(outline, record.get("bbox"), image) if outline else self.strays.mostly_by_rows


def _runs(rle: Rle) -> list[int]:
    pixels = coco_mask.decode(rle).ravel(order="F")
    return np.diff(np.flatnonzero(np.diff(pixels, prepend=0)), prepend=0, append=pixels.size).tolist()


def _blank(value: Any) -> Any:
    """A value of the same form that claims nothing: keypoints of zeros, attributes that are false."""
    if isinstance(value, dict):
        return {key: _blank(item) for key, item in value.items()}
    if isinstance(value, list):
        return [0] * len(value) if all(isinstance(item, int | float) for item in value) else []
    return None if value is None else type(value)()


def _disguised(annotations: list[Any], dataset: Dataset) -> list[Any]:
    """Image by image, in a random order within each."""
    index = IdIndex(entry.image.id for entry in dataset.entries)
    groups: dict[int | None, list[Any]] = {}
    for record in annotations:
        groups.setdefault(index.find(record.get("image_id")) if isinstance(record, dict) else None, []).append(record)
    ordered = [r for at, entry in enumerate(dataset.entries) for r in shuffled(groups.get(at, []), entry.image)]
    return ordered + groups.get(None, [])


def _number(unnumbered: list[Any], former: Sequence[Any], afresh: bool) -> None:
    """Give ids in the file's own type. A restored label keeps its id where no other has taken it."""
    former_ids = [own for record in former if isinstance(record, dict) if (own := as_id(record.get("id"))) is not None]
    spell = str if former_ids and all(isinstance(own, str) for own in former_ids) else int
    taken = set() if afresh else set(map(loose_id, former_ids))
    wished = [] if afresh else [loose_id(record["id"]) for record in unnumbered]
    last = max((own for own in (*taken, *wished) if isinstance(own, int)), default=0)
    for record in unnumbered:
        if not isinstance(record, dict):
            continue
        if afresh or record["id"] is None or loose_id(record["id"]) in taken:
            last += 1
            record["id"] = spell(last)
        taken.add(loose_id(record["id"]))
