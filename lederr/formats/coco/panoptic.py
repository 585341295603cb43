"""COCO panoptic: a JSON file that lists each image's segments, and a folder of PNGs that hold their ids."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lederr.formats.classes import make_classes
from lederr.formats.coco.document import CocoLabel, IdIndex, loose_id, unique_ids
from lederr.formats.coco.images import coco_images
from lederr.formats.coco.reader import coco_classes, is_json, read_document
from lederr.formats.editing import Edits, Output, TreeWriter, shuffled
from lederr.formats.faults import FaultCause, LabelError, Notes, some
from lederr.formats.geometry import box_around
from lederr.formats.images import ImageFolder
from lederr.formats.json_list import JsonList
from lederr.formats.left_out import LeftOut
from lederr.formats.names import child, spread
from lederr.formats.rasters import COLOUR as _COLOUR
from lederr.formats.rasters import MaskFile, Values, look_up, mask_size, read_raster, value_counts, write_raster
from lederr.formats.reading import Changes, Format, Reading, Sign
from lederr.formats.segments import edit_segments, left_out_segments, segment_region, segments
from lederr.formats.text import shown, to_flag, to_integer
from lederr.structures import VOID, Classes, ClassMap, Dataset, Entry, ImageInfo, Layer, Task
from lederr.structures.boxes import to_xywh
from lederr.structures.masks import mask_area
from lederr.support.errors import InputError
from lederr.support.seeds import generator

Segments = dict[int, tuple[int, bool]]  # id -> class, crowd


def _swapped(values: Values) -> Values:
    """A colour's id, or an id's colour: red is the id's lowest byte."""
    return (values & 255) << 16 | values & 0xFF00 | values >> 16 & 255


class PanopticFile(MaskFile, frozen=True, gc=False):
    path: Path
    place: int  # among the file's annotations
    listed: Segments
    semantic: bool
    faulty: tuple[int, ...]  # the ids of its records that were left out

    def ids(self) -> Values:
        raster = read_raster(self.path)
        return _swapped(raster.colours()) if raster.rgb else raster.values

    def load(self, notes: Notes | None = None) -> Layer:
        ids = self.ids()
        if notes and (odd := (value_counts(ids).keys() ^ self.listed.keys()) - {0}):
            notes.fault(FaultCause.UNLISTED_SEGMENT, self.path, f"id {some(sorted(odd))}")
        return self._layer(ids)

    def _unlisted(self, ids: Values) -> set[int]:
        return value_counts(ids).keys() - {0, *self.listed}

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        ids = self.ids()
        undrawn = (LeftOut(self.listed[own][0]) for own in self.listed.keys() - value_counts(ids).keys())
        return *left_out_segments(ids, self._unlisted(ids)), *undrawn

    def _layer(self, ids: Values) -> Layer:
        if self.semantic:
            categories = np.array([*(category for category, _ in self.listed.values()), VOID], np.int16)
            return Layer(class_map=categories[look_up(ids, tuple(self.listed))])
        found = ((own, rle, self.listed[own]) for own, rle in segments(ids) if own in self.listed)
        return Layer(tuple(segment_region(category, own, rle, crowd) for own, rle, (category, crowd) in found))

    def edited(self, image: ImageInfo, labels: Layer, things: frozenset[int]) -> tuple[Values, Segments]:
        ids = self.ids()
        random = generator("segment ids", image.stem)
        unlisted = self._unlisted(ids)
        used = {*unlisted, *self.listed, *self.faulty}

        def fresh(wished: object, taken: Collection[int]) -> int:
            while not isinstance(wished, int) or wished in taken or wished in used or not 0 < wished < _COLOUR:
                wished = int(random.integers(1, _COLOUR))
            return wished

        if labels.class_map is None:
            stuff = [own for own, (category, _) in self.listed.items() if category not in things]
            edits = Edits.between(self._layer(ids), labels)
            ids, changed = edit_segments(ids, edits, 0, lambda region, taken: fresh(region.id, taken), unlisted, stuff)
            return ids, self.listed | {own: (region.category, region.crowd) for own, region in changed.items()}

        from lederr.structures.maps import components

        before = self._layer(ids).class_map
        ids, listed, after = ids.astype(np.int64), dict(self.listed), labels.class_map
        changed_pixels = before != after
        for own in np.unique(ids[changed_pixels]).tolist():
            if own in listed and (category := _whole(after, ids == own)) in things and listed[own][0] in things:
                listed[own] = category, listed[own][1]  # an object that changed its class stays one object
                changed_pixels &= ids != own
        ids[changed_pixels] = 0
        for category in set(np.unique(after[changed_pixels]).tolist()) - {VOID}:
            for part in components(changed_pixels & (after == category), 1):
                same = [own for own, (other, _) in listed.items() if other == category and category not in things]
                own = same[0] if same else fresh(None, listed)
                listed.setdefault(own, (category, False))
                ids[part.window][part.mask] = own
        return ids, listed


def _whole(class_map: ClassMap, mask: Any) -> int:
    """The one class under `mask`, or VOID where there are several."""
    under = class_map[mask]
    return int(under[0]) if (under == under[0]).all() else VOID


@dataclass(frozen=True)
class _PanopticWriter:
    source: Path
    tree: TreeWriter
    things: frozenset[int]

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        entrance = self.tree(dataset, (), out, disguise)
        output = Output(self.tree.root, out, dataset.classes, disguise)
        file = JsonList(self.source, "annotations")
        records = {}
        for entry, labels in changes:
            stored = entry.labels
            assert isinstance(stored, PanopticFile)
            ids, listed = stored.edited(entry.image, labels, self.things)
            record = records[stored.place] = file.records[stored.place]
            infos = _segments_info(record["segments_info"], stored, ids, listed, dataset.classes)
            record["segments_info"] = shuffled(infos, entry.image) if disguise else infos
            write_raster(_swapped(ids) | _COLOUR, output.target(stored.path))
        file.write(records, (), output.target(self.source))
        return entrance


def _segments_info(
    former: list[Any], stored: PanopticFile, ids: Values, listed: Segments, classes: Classes
) -> list[Any]:
    before, after = dict(segments(stored.ids())), dict(segments(ids))
    records: list[Any] = [
        *former,
        *({"id": new, "iscrowd": int(listed[new][1])} for new in listed if new not in stored.listed),
    ]
    kept = []
    for record in records:
        own: Any = loose_id(record.get("id")) if isinstance(record, dict) else None
        if own in listed and (own in before or own not in stored.listed):
            if own not in after:
                continue
            if listed[own] != stored.listed.get(own):
                record["category_id"] = classes.ids[listed[own][0]]
            if after[own] != before.get(own):
                record |= {"bbox": [*map(int, to_xywh(box_around(after[own])))], "area": mask_area(after[own])}
        kept.append(record)
    return kept


def _listed(reading: Reading, annotation: CocoLabel, place: int, categories: IdIndex) -> Segments:
    listed: Segments = {}
    for number, record in enumerate(annotation.segments_info):
        try:
            if not isinstance(record, dict):
                raise ValueError(f"{shown(record)} is not a segment")
            if (category := categories.find(record.get("category_id"))) is None:
                raise LabelError(FaultCause.UNKNOWN_CLASS, f"category_id {shown(record.get('category_id'))}")
            if (own := to_integer(record.get("id"))) in listed:
                raise LabelError(FaultCause.REPEATED_ID, f"id {own}")
            listed[own] = category, to_flag(record.get("iscrowd")) and not reading.options.audit_crowds
        except ValueError as error:
            reading.bad_label(error, reading.path, f"annotations[{place}].segments_info[{number}]")
    return listed


def _has_segments(reading: Reading) -> bool:
    annotations = (reading.once(read_document).annotations or []) if is_json(reading) else []
    return any(annotation.segments_info is not None for annotation in spread(annotations, 10))


def read_panoptic(reading: Reading) -> Dataset:
    document = reading.once(read_document)
    path, records, annotations = reading.path, document.images or [], document.annotations or []
    task = reading.task("COCO panoptic", Task.INSTANCES, Task.SEMANTIC)
    home = child(path.parent, path.stem, "panoptic", "panoptic_masks", "masks")
    if not home or not home.is_dir():
        raise InputError(path, f"is a COCO panoptic file, whose PNGs belong in the folder {path.with_suffix('')}")
    if not document.categories:
        raise InputError(path, "lists no categories")
    masks = ImageFolder(home)
    classes = coco_classes(reading, document.categories, lambda: {loose_id(c.id) for c in document.categories or ()})
    categories = IdIndex(classes.ids)
    stuff = {categories.find(c.id) for c in document.categories if c.isthing is not None and not to_flag(c.isthing)}
    things = classes.things - stuff
    if task is Task.SEMANTIC:
        classes = make_classes(classes.names, classes.ids, reading.options, lambda: things)

    ids = unique_ids(records, path, "images")
    index = IdIndex(ids)
    stored: dict[int, PanopticFile] = {}
    sizes = {}
    for place, annotation in enumerate(annotations):
        at, name = index.find(annotation.image_id), annotation.file_name
        if at is None:
            reading.fault(
                FaultCause.UNKNOWN_IMAGE, path, f"annotations[{place}]: image_id {shown(annotation.image_id)}"
            )
        elif at in stored or not isinstance(annotation.segments_info, list):
            reading.fault(FaultCause.MALFORMED, path, f"annotations[{place}]: an image takes one list of segments")
        elif len(found := masks.find(str(name or records[at].file_name))) != 1:
            reading.unreadable(InputError(home / str(name), "no such file"))
        elif size := mask_size(found[0], reading):
            sizes[at] = size
            listed = _listed(reading, annotation, place, categories)
            named = (loose_id(record.get("id")) for record in annotation.segments_info if isinstance(record, dict))
            faulty = tuple(own for own in named if isinstance(own, int) and own not in listed)
            stored[at] = PanopticFile(found[0], place, listed, task is Task.SEMANTIC, faulty)
    entries = []
    for at, image in enumerate(coco_images(reading, records, ids, lambda at: sizes.get(at, (1, 1)))):
        if at not in stored:
            reading.fault(FaultCause.MISSING_LABELS, path, image.name)
        elif sizes[at] != (image.width, image.height):
            detail = f"has {sizes[at][0]} × {sizes[at][1]} pixels, its image {image.width} × {image.height}"
            reading.fault(FaultCause.WRONG_SIZE, stored[at].path, detail)
        else:
            entries.append(Entry(image, stored[at]))
    writer = _PanopticWriter(path, TreeWriter(path.parent, path, masks.files), things)
    return reading.dataset(task, classes, entries, [path, *masks.files], writer)


PANOPTIC = Format("coco_panoptic", "COCO panoptic", {Sign.FILE: _has_segments}, read_panoptic, exclusive=True)
