"""COCO boxes, polygons and run-length masks."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any

from lederr.formats.classes import make_classes, tidied
from lederr.formats.coco.annotations import AnnotationReader
from lederr.formats.coco.document import (
    Category,
    CocoLabel,
    Document,
    Id,
    IdIndex,
    category_name,
    decode_document,
    loose_id,
    unique_ids,
)
from lederr.formats.coco.federated import with_coverage
from lederr.formats.coco.images import coco_images
from lederr.formats.coco.outlines import has_outline
from lederr.formats.coco.writer import CocoWriter
from lederr.formats.faults import counted
from lederr.formats.geometry import four_numbers
from lederr.formats.names import spread
from lederr.formats.reading import Format, Reading, Sign, Size, declared_size
from lederr.formats.text import parse_json, read_json_bytes, read_start
from lederr.structures import Classes, Dataset, Entry, Task
from lederr.structures.boxes import from_xywh
from lederr.support.errors import InputError

_KEYS = ('"annotations"', '"images"', '"categories"', '"licenses"')


def is_json(reading: Reading) -> bool:
    return reading.path.suffix.lower() == ".json" or read_start(reading.path).lstrip().startswith(("{", "["))


def _nearest_documents(reading: Reading) -> list[Path]:
    documents = reading.files_ending(".json")
    depth = min((len(file.parts) for file in documents), default=0)
    nearest = [file for file in documents if len(file.parts) == depth][:50]
    return [file for file in nearest if any(map(read_start(file).__contains__, _KEYS))]


def read_document(reading: Reading) -> Document:
    document = decode_document(read_json_bytes(reading.path), reading.path)
    if not isinstance(document, Document):
        raise InputError(reading.path, "is a list, not a COCO dataset; a results list goes to --predictions")
    if document.images is None:
        raise InputError(reading.path, "is not a COCO dataset, as it has no `images`, and is in no other known format")
    return document


def read_coco(reading: Reading, data: bytes | None = None) -> Dataset:
    """`data` is the JSON of a dataset that is in no file."""
    document = reading.once(read_document) if data is None else decode_document(data, reading.path)
    assert isinstance(document, Document)
    records, annotations = document.images or [], document.annotations or []
    document.annotations = None
    ids = unique_ids(records, reading.path, "images")
    classes = coco_classes(reading, document.categories, lambda: (loose_id(a.category_id) for a in annotations))
    sample = spread(annotations, 5000)
    task = _task(reading, annotations, sample)

    image_index = IdIndex(ids)

    @cache
    def by_image() -> dict[int | None, list[CocoLabel]]:
        groups = defaultdict(list)
        for annotation in annotations:
            groups[image_index.find(annotation.image_id)].append(annotation)
        return groups

    images = coco_images(reading, records, ids, lambda at: _extent(by_image()[at]))
    reader = AnnotationReader(reading, classes, images, image_index, task is Task.INSTANCES, sample)
    layers = reader.layers(annotations)
    _note_single_crowds(reading, reader.crowds, len(annotations))
    entries = list(map(Entry, images, map(with_coverage, layers, records, repeat(IdIndex(classes.ids)))))
    writer = CocoWriter(data or reading.path, reader.turned, reader.decoder.strays)
    return reading.dataset(task, classes, entries, [] if data else [reading.path], writer)


def _task(reading: Reading, annotations: Sequence[CocoLabel], sample: list[CocoLabel]) -> Task:
    outlined = sum(map(has_outline, sample))
    if outlined and 2 * outlined >= len(sample):
        return reading.task("COCO", Task.INSTANCES, Task.BOXES)
    task = reading.task("COCO", Task.BOXES, Task.INSTANCES)
    if outlined and reading.options.task is None:
        reading.notice("Most annotations have no mask, so boxes are audited; --task instances audits the masks.")
    elif annotations and task is Task.INSTANCES and not any(map(has_outline, annotations)):
        reading.notice("No annotation has a mask; the boxes stand in.")
    return task


def coco_classes(reading: Reading, categories: list[Category] | None, used: Callable[[], Iterable[Any]]) -> Classes:
    """In the order of their ids. A category that only groups the others, as Roboflow writes, is left out."""
    if not categories:
        numbers = sorted(filter(lambda own: own is not None, set(used())), key=lambda own: (isinstance(own, str), own))
        listed = reading.class_list()
        if listed:
            first = 0 if 0 in numbers else 1
            return make_classes(listed.names, range(first, first + len(listed.names)), reading.options)
        reading.notice("The file lists no categories, so they are named by their ids; --classes names them.")
        return make_classes([str(own) for own in numbers], numbers, reading.options)
    if reading.options.classes:
        reading.notice("--classes is not used, as the file names its categories.")
    pairs = list(zip(unique_ids(categories, reading.path, "categories"), categories, strict=True))
    pairs = _without_stand_ins(pairs, lambda own: loose_id(own) in used())
    if all(isinstance(loose_id(own), int) for own, _ in pairs):
        pairs.sort(key=lambda pair: loose_id(pair[0]) or 0)
    return make_classes([category_name(category) for _, category in pairs], [own for own, _ in pairs], reading.options)


def _without_stand_ins(pairs: list[tuple[Id, Category]], is_used: Callable[[Id], bool]) -> list[tuple[Id, Category]]:
    """A class keeps its name against a namesake that groups it, or that no label uses."""
    parents = Counter(_group_of(category) for _, category in pairs)
    namesakes = defaultdict(list)
    for own, category in pairs:
        namesakes[tidied(category_name(category))].append((own, category))
    kept = dict(pairs)
    for name, same in namesakes.items():
        for at, (own, category) in enumerate(same):
            members = parents[name] - (_group_of(category) == name)
            others = [pair for pair in same if pair[0] != own and pair[0] in kept]
            groups_namesake = _group_of(category) != name and any(_group_of(one) == name for _, one in others)
            groups_all = 0 < members == len(pairs) - 1 and (own == pairs[0][0] or groups_namesake)
            if not (groups_all or groups_namesake or (others and at == 0)):
                continue
            if is_used(own):
                if groups_namesake:
                    kept[own] = Category(own, f"{name} ({own})")
            elif groups_all or groups_namesake or any(is_used(other) for other, _ in others):
                del kept[own]
    return list(kept.items())


def _group_of(category: Category) -> str | None:
    return tidied(category.supercategory) if isinstance(category.supercategory, str) else None


def _extent(annotations: list[CocoLabel]) -> Size:
    """The size of an image's masks, or else the smallest that holds its boxes."""
    width = height = 1.0
    for annotation in annotations:
        try:
            outline = parse_json(bytes(annotation.segmentation), "segmentation")
            if isinstance(outline, dict) and (size := declared_size(*outline["size"][::-1])):
                return size
            _, _, right, bottom = from_xywh(four_numbers(annotation.bbox))
            width, height = max(width, right), max(height, bottom)
        except (ValueError, KeyError, TypeError):
            continue
    return math.ceil(width), math.ceil(height)


def _note_single_crowds(reading: Reading, crowds: Counter[bool], labels: int) -> None:
    """One label in a hundred is a crowd in COCO. CVAT, known by its `attributes`, marks every painted mask so."""
    many = 10 * crowds.total() > labels or crowds[True]
    if many and not reading.options.audit_crowds:
        reading.notice(
            f"iscrowd is 1 in {counted(crowds.total(), 'annotation')}, and crowds are not audited. If these are single "
            "objects, as in CVAT's exports, pass data.audit_crowds=true."
        )


COCO = Format("coco", "COCO", {Sign.FILE: is_json, Sign.CONTENT: _nearest_documents}, read_coco, single_file=True)
