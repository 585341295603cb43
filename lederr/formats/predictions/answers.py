"""What a Python function returns for each image: a library's own objects, tensors, arrays or plain values."""

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.arrays import load_map
from lederr.formats.predictions.class_masks import place_class_masks
from lederr.formats.predictions.dialects import as_result, records_of
from lederr.formats.predictions.image_json import read_paired_files
from lederr.formats.predictions.maps import place_maps
from lederr.formats.predictions.objects import place_detections
from lederr.formats.text import dump_json, parse_json
from lederr.formats.whole.predictions.claims import claims_in
from lederr.formats.whole.predictions.collector import collecting
from lederr.formats.whole.values import on_host
from lederr.structures import ImageInfo, Predictions, Task
from lederr.structures.masks import Crop
from lederr.support.errors import InputError

_MASK_KEYS = ("mask", "masks", "pred_masks", "segmentation")
_EXPECTED = "Return dicts with a bbox, a class and a score; or boxes, scores and labels; or for label maps an array"
_EXPECTED_SCORES = "Return a score for each class, a dict from names to scores, a class's name or index, or detections"


def read_answers(matching: Matching, answers: Iterable[tuple[int, Any]], scratch: Path) -> Predictions:
    """`answers` come with their entry's index. They wait in `scratch`, and the first bad one ends the reading."""
    if matching.dataset.task is Task.CLASSES:
        return _read_scores(matching, answers, scratch)
    entries, files = matching.dataset.entries, dict[int, Path]()
    is_semantic = matching.dataset.task is Task.SEMANTIC
    for at, answer in answers:
        source = f"{matching.source}, for {entries[at].image.name}"
        if is_semantic and _is_array(whole := _alone(answer)):
            load_map(array := _array(whole), source)
            files[at] = scratch / f"{at}.npz"
            np.savez_compressed(files[at], array)
        else:
            files[at] = scratch / f"{at}.json"
            files[at].write_bytes(_as_json(answer, entries[at].image, source))
    if not files:
        raise InputError(matching.dataset.path or "images", "none of the images can be read")
    if maps := {entries[at].image.name: file for at, file in files.items() if file.suffix == ".npz"}:
        return place_maps(matching, maps)
    table = read_paired_files(matching, files)
    return place_class_masks(matching, table) if is_semantic else place_detections(matching, table)


def _read_scores(matching: Matching, answers: Iterable[tuple[int, Any]], scratch: Path) -> Predictions:
    at = None
    with collecting(matching, scratch) as collector:
        for at, answer in answers:
            image = matching.dataset.entries[at].image
            try:
                collector.add(at, claims_in(_scores_in(_alone(answer), image)))
            except ValueError as error:
                raise InputError(f"{matching.source}, for {image.name}", f"{error}. {_EXPECTED_SCORES}") from error
        if at is None:
            raise InputError(matching.dataset.path or "images", "none of the images can be read")
        return collector.finished()


def _scores_in(answer: Any, image: ImageInfo) -> Any:
    if hasattr(answer, "orig_shape") and getattr(answer, "probs", None) is not None:  # its summary has only five
        return [
            {"class": at, "name": answer.names[at], "score": score}
            for at, score in enumerate(_array(answer.probs.data).tolist())
        ]
    if isinstance(answer, Mapping) and all(getattr(own, "ndim", 0) == 0 for own in answer.values()):
        return {key: _plain(own, image) for key, own in answer.items()}  # a class may be called `mask`
    return answer if _is_array(answer) else _plain(answer, image)


def _as_json(answer: Any, image: ImageInfo, source: str) -> bytes:
    try:
        text = dump_json(_plain(_alone(answer), image), source)
        if (records := records_of(parse_json(text, source))) is None:
            raise ValueError(f"a {type(answer).__name__} holds no detections in a known form")
        for record in records:
            as_result(record, image)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(source, f"{error}. {_EXPECTED}") from error
    return text


def _alone(answer: Any) -> Any:
    """torchvision, detectron2, transformers and Ultralytics answer for a batch."""
    if not isinstance(answer, list) or len(answer) != 1:
        return [] if answer is None else answer
    (first,) = answer
    has_lists = isinstance(first, Mapping) and {"boxes", "instances"} & {*first}
    return first if has_lists or hasattr(first, "summary") or getattr(first, "ndim", 0) > 1 else answer


def _plain(value: Any, image: ImageInfo) -> Any:
    if hasattr(value, "summary") and hasattr(value, "orig_shape"):  # Ultralytics' Results
        return value.summary()
    if hasattr(value, "get_fields"):  # detectron2's Instances
        return records_of(_plain(value.get_fields(), image))
    if is_dataclass(value) and hasattr(value, "xyxy"):  # supervision's Detections
        fields = vars(value)
        value = fields | fields.get("data", {}) | {"masks": fields.get("mask"), "mask": None}
    if isinstance(value, Mapping):
        plain = {key: _plain(one, image) for key, one in value.items() if key not in _MASK_KEYS}
        for key in _MASK_KEYS:
            if (masks := value.get(key)) is not None:
                plain[key if key.endswith("s") else "segmentation"] = (
                    [_outline(mask, image) for mask in masks] if key.endswith("s") else _outline(masks, image)
                )
        return plain
    if isinstance(value, list | tuple):
        return [_plain(one, image) for one in value]
    value = getattr(value, "tensor", value)  # detectron2's Boxes
    return _array(value).tolist() if _is_array(value) else value


def _outline(mask: Any, image: ImageInfo) -> Any:
    """Polygons and run lengths stay as they are."""
    if not _is_array(mask):
        return mask
    pixels = _array(mask)
    if pixels.shape not in (image.shape, (1, *image.shape)):
        raise ValueError(f"a mask has the shape {pixels.shape}, and its image {image.shape}")
    return Crop.tight(pixels.reshape(image.shape) > 0.5).rle(image.shape)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or isinstance(value, Image.Image)


def _array(value: Any) -> np.ndarray:
    return np.asarray(on_host(value))
