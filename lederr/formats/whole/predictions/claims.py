"""What a model says of one image, as libraries and people spell it: a row of scores, or classes with their scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lederr.formats.box_tables.columns import heading_key
from lederr.formats.marks.mark import ClassName
from lederr.formats.predictions.dialects import class_in, records_of
from lederr.formats.text import shown, to_number
from lederr.formats.whole.values import as_array, is_fraction, label_in
from lederr.structures.boxes import Floats

_SCORE = ("score", "confidence", "conf", "probability", "prob", "proba", "logit")
_CLASS = ("labels", "label", "classname", "class", "classid", "category", "categoryname", "categoryid", "labelname")
SCORE_KEYS = ("probabilities", "probs", "predprobs", "softmax", "scores", "confidences", "logits", *_SCORE)
CLASS_KEYS = (
    "predictions", "prediction", "preds", "pred", "predicted", "predictedlabel", "predictedclass", "predlabel",
    "predclass", "ypred", "top1", *_CLASS, "target",
)  # fmt: skip
_PLACES = {"bbox", "box", "xyxy", "rbox", "x", "x1", "xmin", "x_min", "relative_coordinates", "segmentation"}


class Claim(NamedTuple):
    category: ClassName | None
    name: str | None
    score: float | None
    is_object: bool = False


Claims = Floats | list[Claim]


def claims_in(value: Any) -> Claims:
    """From plain values or arrays. Raises ValueError."""
    if isinstance(value, Mapping):
        return _in_mapping(value)
    if (array := as_array(value)) is not None and array.dtype.kind in "biuf" and array.size:
        return _in_numbers(array)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, list | tuple):
        if value and len(value) == 1 and isinstance(value[0], list) and not _is_pair(value[0]):  # a batch of one
            return claims_in(value[0])
        return [*map(_claim, [value] if value and _is_pair(value) else value or ())]
    if isinstance(value, float) or is_fraction(value):
        return np.array([to_number(value) if isinstance(value, str) else value])
    return [] if (name := label_in(value)) is None else [Claim(name, None, None)]


def _in_numbers(array: np.ndarray) -> Claims:
    if array.ndim == 2 and array.shape[1] == 6 and (len(array) > 1 or _is_detection(array[0])):
        return [Claim(label_in(row[5]), None, to_number(row[4]), True) for row in array.tolist()]
    if array.ndim == 2 and array.shape[1] == 2 and len(array) > 1 and not (array[:, 0] % 1).any():
        return [Claim(label_in(own), None, to_number(score)) for own, score in array.tolist()]
    if array.size != max(array.shape, default=1):
        raise ValueError(f"the shape {array.shape} is not that of one score for each class")
    if array.size == 1 and array.dtype.kind != "f":
        return claims_in(int(array.item()))
    return array.astype(np.float64).ravel()


def _is_detection(row: np.ndarray) -> bool:
    """A row of YOLO's tensor, and not a batch of one with six classes."""
    return bool(float(row[5]).is_integer() and 0 <= row[4] <= 1 and (row[2:4] > np.maximum(row[:2], 1)).all())


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str) and _is_number(value[1])


def _is_number(value: Any) -> bool:
    array = as_array(value) if getattr(value, "ndim", None) == 0 else None
    return isinstance(value, int | float) or (array is not None and array.dtype.kind in "iuf")


def _score(value: Any) -> float:
    return to_number(float(value) if _is_number(value) and not isinstance(value, int) else value)


def _claim(item: Any) -> Claim:
    if _is_pair(item):
        return Claim(item[0], None, _score(item[1]))
    if not isinstance(item, Mapping):
        if (name := label_in(item)) is None:
            raise ValueError(f"{shown(item)} is no class")
        return Claim(name, None, None)
    category, name, score = class_in(dict(item))
    if (category := label_in(category)) is None and not name:
        raise ValueError(f"its keys {shown(list(item))} name no class in a known way")
    score = _first(item, SCORE_KEYS) if score is None else score
    if score is None and any(key in item for key in _SCORE):
        raise ValueError("its score is null")
    return Claim(category, name, None if score is None else _score(score), not _PLACES.isdisjoint(item))


def _first(record: Mapping[Any, Any], keys: tuple[str, ...]) -> Any:
    given = {heading_key(str(key)): value for key, value in record.items()}
    return next((given[key] for key in keys if given.get(key) is not None), None)


def _in_mapping(record: Mapping[Any, Any]) -> Claims:
    classes, scores = _first(record, CLASS_KEYS), _first(record, SCORE_KEYS)
    is_record = (classes is not None and scores is not None) or (len(record) == 1 and not (classes is scores is None))
    if not is_record and all(map(_is_number, record.values())):
        return [Claim(label_in(key), None, _score(score)) for key, score in record.items()]
    if (records := records_of(dict(record))) is not None and all(isinstance(one, dict) for one in records):
        return [*map(_claim, records)]
    if classes is None and class_in(dict(record))[1] is None:
        if scores is None:
            raise ValueError(f"its keys {shown(list(record))} name neither a class nor scores")
        return claims_in(scores)
    if classes is None or _is_number(scores):
        names = {key: record[key] for key in record if key in _PLACES or key in ("name", "class_name", "category_name")}
        return [_claim({"label": classes} | ({} if scores is None else {"score": scores}) | names)]
    if scores is None:
        return claims_in(classes)
    names_in, scores_in = _flat(classes), _flat(scores)
    if len(names_in) != len(scores_in) or isinstance(scores, Mapping):
        return claims_in(scores)  # a score for each class, beside the best one
    return [Claim(label_in(name), None, _score(score)) for name, score in zip(names_in, scores_in, strict=True)]


def _flat(value: Any) -> list[Any]:
    return [value] if (array := as_array(value)) is None else array.ravel().tolist()
