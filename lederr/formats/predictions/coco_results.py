"""A COCO results list, or a COCO dataset with scores."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import msgspec

from lederr.formats.coco.document import CocoLabel, Document, Id, IdIndex, as_id, category_name, loose_id
from lederr.formats.coco.outlines import CHUNK, OutlineDecoder, has_outline, longest_side
from lederr.formats.faults import FaultCause, counted
from lederr.formats.geometry import box_around, four_numbers
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.long_results import LongResults, OutlineIndex
from lederr.formats.predictions.objects import ResultTable
from lederr.formats.text import shown, to_number
from lederr.structures import Dataset, ImageInfo, Layer, Task
from lederr.structures.boxes import to_xywh
from lederr.structures.dataset import image_stem
from lederr.structures.masks import rle_of
from lederr.support.errors import InputError

Key = tuple[Id | None, str | None]  # a result's image_id and file_name


def read_results(matching: Matching, document: Document | Sequence[CocoLabel] | LongResults) -> ResultTable:
    found = ResultTable("xywh")
    names: dict[Id | None, str] = {}
    if isinstance(document, Document):
        names = {
            as_id(image.id): image.file_name for image in document.images or () if isinstance(image.file_name, str)
        }
        found.class_names = {
            own: category_name(category)
            for category in document.categories or ()
            if (own := loose_id(category.id)) is not None
        }
    results = (document.annotations or []) if isinstance(document, Document) else document
    if not results and matching.trusted:
        return found
    if not results:
        raise InputError(matching.source, "holds no predictions: the list is empty")

    def key_of(result: CocoLabel) -> Key:
        own = result.image_id if type(result.image_id) is int else as_id(result.image_id)
        return own, result.file_name if type(result.file_name) is str else names.get(own)

    def chunks() -> Iterator[list[CocoLabel]]:
        return (list(results[start : start + CHUNK]) for start in range(0, len(results), CHUNK))

    masks, outlined, with_score = matching.dataset.task is Task.INSTANCES, False, 0
    keys: dict[Key, None] = {}
    for chunk in chunks():
        keys |= dict.fromkeys(map(key_of, chunk))
        with_score += sum(result.score is not None for result in chunk)
        outlined = outlined or (masks and any(map(has_outline, chunk)))
    positions = _positions(matching, list(dict.fromkeys([*keys, *names.items()])))
    found.seen = {at for at in positions.values() if at is not None}
    if not found.seen:
        raise matching.nothing_in_common([name or f"image_id {own!r}" for own, name in positions])

    images = [entry.image for entry in matching.dataset.entries]
    decoder = OutlineDecoder(side := longest_side(images), matching.source)
    if outlined and isinstance(results, LongResults):
        found.in_file = OutlineIndex(results, side)
    scored, unscored, foreign = 2 * with_score > len(results), 0, 0
    pairs = (zip(chunk, decoder.ordinary(chunk) if outlined else repeat(None), strict=False) for chunk in chunks())
    for place, (result, outline) in enumerate(chain.from_iterable(pairs)):
        at = positions[key := key_of(result)]
        if at is None and key != (None, None):
            foreign += 1
            continue
        try:
            category, box, score = result.category_id, result.bbox, result.score
            if at is None or (type(category) is not int and (category := loose_id(category)) is None):
                raise ValueError(f"image_id {shown(result.image_id)}, category_id {shown(result.category_id)}")
            if outlined or not box:
                outline, problem = decoder.checked(result, images[at], outline)
                if problem and not outline:
                    raise problem
            if not box and outline:
                box = to_xywh(box_around(outline))
            elif not _plain_box(box):
                box = four_numbers(box)
            if type(score) is not float:
                score = (
                    result.attributes.get("score") if score is None and isinstance(result.attributes, dict) else score
                )
                if score is None and scored:
                    raise ValueError("its score is absent or NaN")
                unscored += score is None
                score = 1.0 if score is None else to_number(score)
        except ValueError as error:
            matching.bad_label(error, matching.source, f"result {place}", FaultCause.BAD_PREDICTION)
            continue
        if found.in_file is not None:
            found.in_file.add(place, bool(outline))
        found.add(at, category, box, score, outline if masks and found.in_file is None else None)
    if foreign:
        matching.tell(f"left out {counted(foreign, 'prediction')} for images that the labels lack.")
    if unscored:
        matching.tell(f"no score in {counted(unscored, 'prediction')}; each counts as certain.")
    return found


def _plain_box(box: Any) -> bool:
    try:
        x, y, width, height = box
        return bool(abs(x) + abs(y) + abs(width) + abs(height) < 1e18)
    except (TypeError, ValueError, OverflowError):
        return False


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
