"""Predictions as one array, with its rows in the labels' order."""

import math
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.arrays import ARRAY_SUFFIXES, read_array
from lederr.formats.whole.predictions.collector import place_values
from lederr.formats.whole.predictions.matrix import place_matrix
from lederr.formats.whole.predictions.rows import required_order
from lederr.formats.whole.values import is_fraction, mapped_array, shape_in
from lederr.structures import Predictions
from lederr.support.errors import InputError


def array_in(path: Path) -> NDArray[Any] | None:
    """None for a file of another kind."""
    if path.suffix.lower() not in ARRAY_SUFFIXES or not path.is_file():
        return None
    return mapped_array(path) if shape_in(path) else read_array(path)


def place_array(matching: Matching, array: NDArray[Any]) -> Predictions:
    while array.ndim > 2 and 1 in array.shape[1:]:  # batches of one, stacked
        array = array.squeeze(array.shape.index(1, 1))
    is_numbers = array.dtype.kind in "biuf"
    if array.ndim not in (1, 2) or not array.size or (array.ndim == 2 and not is_numbers):
        raise InputError(matching.source, f"holds {array.dtype} values of shape {array.shape}, not (N, C) scores")
    matrix = array.reshape(len(array), -1)
    rows = required_order(matching, *matrix.shape)
    if matrix.shape[1] > 1:
        return place_matrix(matching, matrix, rows, is_by_order=True)
    values = matrix[:, 0].tolist()
    if array.dtype.kind == "f" and any(map(is_fraction, values)):
        return place_matrix(matching, matrix, rows, is_by_order=True)
    classes = [int(value) if is_numbers and math.isfinite(value) else value for value in values]
    return place_values(matching, ((at, f"row {row}", classes[row]) for at, row in rows.items()), is_by_order=True)
