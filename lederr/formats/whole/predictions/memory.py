"""Predictions for whole images that a program already holds."""

from collections.abc import Mapping
from typing import Any

from lederr.formats.coco.document import decode_document
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.coco_results import read_results
from lederr.formats.text import dump_json
from lederr.formats.whole.predictions.arrays import place_array
from lederr.formats.whole.predictions.documents import place_document
from lederr.formats.whole.predictions.listed import place_listed
from lederr.formats.whole.predictions.tables import place_table
from lederr.formats.whole.values import as_array
from lederr.structures import Predictions


def scores_from_memory(matching: Matching, value: Any) -> Predictions:
    value = getattr(value, "dataset", value)
    if hasattr(value, "itertuples"):  # a DataFrame, whose index may name the images
        frame = value if value.index.dtype.kind in "iu" else value.reset_index()

        return place_table(matching, [*map(str, frame.columns)], lambda: enumerate(map(list, frame.itertuples(False))))
    if _is_coco(value):
        document = decode_document(dump_json(value, "predictions"), "predictions")
        return place_listed(matching, read_results(matching, document), is_detector=True)
    if not isinstance(value, list | tuple) and (array := as_array(value)) is not None:
        return place_document(matching, array.tolist()) if array.dtype == object else place_array(matching, array)
    return place_document(matching, value)


def _is_coco(value: Any) -> bool:
    if isinstance(value, Mapping):
        return isinstance(value.get("annotations"), list)
    first = value[0] if isinstance(value, list | tuple) and value else None
    return isinstance(first, Mapping) and "category_id" in first and not {"bbox", "segmentation"}.isdisjoint(first)
