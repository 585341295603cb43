"""A COCO results list, or a COCO dataset with scores."""

from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from lederr.formats.coco.document import CocoLabel, CocoResult, Document, Id, IdIndex, as_id, category_name, loose_id
from lederr.formats.coco.outlines import STRAY_SAMPLE, has_outline, in_chunks
from lederr.formats.names import spread
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.collector import ResultCollector
from lederr.formats.predictions.long_results import LongResults, OutlineIndex
from lederr.formats.predictions.objects import ResultTable
from lederr.structures import Dataset, ImageInfo, Layer
from lederr.structures.boxes import to_xywh
from lederr.structures.dataset import image_stem
from lederr.structures.masks import rle_of
from lederr.support.errors import InputError

Key = tuple[Id | None, str | None]  # a result's image_id and file_name


def is_coco(document: Document | Sequence[CocoLabel]) -> bool:
    """Other JSON decodes too, as every field may be absent."""
    if isinstance(document, Document):
        return document.annotations is not None or document.images is not None
    return not document or any(
        (one.image_id is not None or one.file_name is not None)
        and one.category_id is not None
        and not isinstance(one.bbox, dict)
        and (one.bbox or has_outline(one) or (isinstance(one, CocoResult) and (one.poly or one.rbox)))
        for one in spread(document, 16)
    )


def read_results(matching: Matching, document: Document | Sequence[CocoLabel] | LongResults) -> ResultTable:
    names: dict[Id | None, str] = {}
    class_names: dict[Id, str] = {}
    if isinstance(document, Document):
        names = {
            as_id(image.id): image.file_name for image in document.images or () if isinstance(image.file_name, str)
        }
        class_names = {
            own: category_name(category)
            for category in document.categories or ()
            if (own := loose_id(category.id)) is not None
        }
    results = (document.annotations or []) if isinstance(document, Document) else document
    if not results and matching.trusted:
        return ResultTable("xywh")
    if not results:
        raise InputError(matching.source, "holds no predictions: the list is empty")

    def key_of(result: CocoLabel) -> Key:
        own = result.image_id if type(result.image_id) is int else as_id(result.image_id)
        return own, result.file_name if type(result.file_name) is str else names.get(own)

    masks, outlined, with_score = matching.dataset.task.has_outlines, False, 0
    keys: dict[Key, int] = {}
    key_numbers = array("i")  # for each result
    for span in in_chunks(len(results), "Indexing the predictions"):
        chunk = results[span]
        key_numbers.extend([keys.setdefault(key, len(keys)) for key in map(key_of, chunk)])
        with_score += len([result for result in chunk if result.score is not None])
        outlined = outlined or (masks and any(map(has_outline, chunk)))
    positions = _positions(matching, list(dict.fromkeys([*keys, *names.items()])))
    seen = {at for at in positions.values() if at is not None}
    if not seen:
        raise matching.nothing_in_common([name or f"image_id {own!r}" for own, name in positions])

    entries = [positions[key] for key in keys]
    sample = ((place, entries[key_numbers[place]]) for place in spread(range(len(results)), STRAY_SAMPLE))
    placed = [(results[place : place + 1][0], at) for place, at in sample if at is not None]
    collector = ResultCollector(matching, "xywh", placed, outlined, scored=2 * with_score > len(results))
    collector.table.seen, collector.table.class_names = seen, class_names
    if collector.outlined and isinstance(results, LongResults):
        collector.table.in_file = OutlineIndex(results, collector.decoder)
    for span in in_chunks(len(results), "Reading the predictions"):
        collector.add(list(results[span]), map(entries.__getitem__, key_numbers[span]), matching.source, span.start)
    return collector.finished()


def _positions(matching: Matching, keys: list[Key]) -> dict[Key, int | None]:
    """By `file_name` where there is one. Else `image_id` is the image's id, or as Ultralytics writes it, its stem."""
    images = [entry.image for entry in matching.dataset.entries]
    ids = IdIndex(image.id for image in images)
    positions: dict[Key, int | None] = dict.fromkeys(keys)
    for own, name in keys:
        if name:
            at = ids.find(own)
            positions[own, name] = at if at is not None and images[at].name == name else matching.position(name)
    bare = [key for key in keys if key[0] is not None and not key[1]]
    own_ids = [own for own, _ in bare if own is not None]
    positions.update(zip(bare, _by_id_or_stem(matching, own_ids, images, ids), strict=True))
    return positions


def by_image_id(matching: Matching, values: list[Id]) -> list[int | None]:
    return list(_positions(matching, [(value, None) for value in values]).values())


def _by_id_or_stem(matching: Matching, values: list[Id], images: list[ImageInfo], ids: IdIndex) -> Sequence[int | None]:
    choice = matching.options.prediction_ids
    by_id = [ids.find(value) for value in values]
    if choice == "id" or not values:
        return by_id
    stems = (image_stem(name).rpartition("/")[2] for name in matching.names)
    numbered: dict[Id | None, set[str]] = {}
    for stem in stems:
        if stem.isdecimal():
            numbered.setdefault(loose_id(stem), set()).add(stem)
    spellings = [sorted(numbered.get(value, [str(value)])) for value in values]
    try:
        if twice := next((spelled for spelled in spellings if len(spelled) > 1), None):
            raise InputError(matching.source, f"image_id {int(twice[0])} could mean {twice[0]} or {twice[1]}")
        by_stem = [matching.position(spelled[0]) for spelled in spellings]
    except InputError:
        if choice is None and None not in by_id:
            return by_id
        raise
    if choice is None and by_id.count(None) < by_stem.count(None):
        return by_id
    for value, first, second in zip(values, by_id, by_stem, strict=True):
        if choice is None and first is not None and second is not None and first != second:
            raise InputError(
                matching.source,
                f"image_id {value!r} is the id of {images[first].name} and the name of {images[second].name}; "
                "pass data.prediction_ids=id or data.prediction_ids=name",
            )
    return by_id if choice is None and by_id.count(None) == by_stem.count(None) else by_stem


def write_results(dataset: Dataset, layers: Iterable[tuple[ImageInfo, Layer]], out: Path) -> None:
    """Each result also names its file, so that it cannot be taken for another image's."""
    ids = dataset.classes.ids or range(len(dataset.classes))
    with out.open("wb") as stream:
        opening = b"["
        for image, layer in layers:
            for region in layer.regions:
                result: dict[str, Any] = {
                    "image_id": image.stem if image.id is None else image.id,
                    "file_name": image.name,
                    "category_id": ids[region.category],
                    "bbox": to_xywh(region.box),
                    "score": float(region.score),
                }
                if region.outline:
                    result["segmentation"] = rle_of(region, image.shape)
                stream.write(opening + msgspec.json.encode(result))
                opening = b",\n"
        stream.write(b"[]\n" if opening == b"[" else b"]\n")
