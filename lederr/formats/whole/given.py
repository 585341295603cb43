"""What the predictions that a user gives tell about the labels, before either is read."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lederr.formats.limits import MAX_CLASSES
from lederr.formats.options import DataOptions
from lederr.formats.whole.predictions.agreement import class_numbers
from lederr.formats.whole.predictions.arrays import array_in
from lederr.formats.whole.predictions.documents import has_image_key
from lederr.formats.whole.predictions.rows import rows_in_order
from lederr.formats.whole.values import shape_in
from lederr.structures import Dataset, Task
from lederr.support.errors import InputError


def _shape(value: Any) -> tuple[int, ...]:
    """Of one array, in a file or in memory."""
    if isinstance(value, str | PathLike):
        with suppress(InputError, OSError):
            return () if (array := array_in(Path(value))) is None else array.shape
        return ()
    if isinstance(value, list | tuple):  # its first row tells, without a copy of all
        row = _shape(value[0]) if value else ()
        return (len(value), *row) if row or (value and isinstance(value[0], int | float | np.number)) else ()
    return () if hasattr(value, "columns") else tuple(getattr(value, "shape", ()))


def with_implied_task(options: DataOptions, labels: Any, predictions: Any) -> DataOptions:
    """A matrix of labels is no label map beside a matrix of scores that is not named after it."""
    if options.task or predictions is None:
        return options
    if isinstance(labels, str | PathLike):
        is_named_after = isinstance(predictions, str | PathLike) and Path(predictions).stem.startswith(
            Path(labels).stem
        )
        shape = () if is_named_after else shape_in(Path(labels))
    else:
        shape = _shape(labels)
    if len(shape) != 2:
        return options
    theirs = _shape(predictions)
    return replace(options, task=Task.CLASSES) if len(theirs) == 2 and shape in (theirs, (theirs[0], 1)) else options


def each_model(predictions: Any, dataset: Dataset) -> list[Any]:
    """A list holds several models' predictions, which then vote; or one model's, image by image."""
    is_several = isinstance(predictions, list | tuple) and predictions and _is_model(predictions, dataset)
    return list(predictions) if is_several else [] if predictions is None else [predictions]


def _is_model(items: Sequence[Any], dataset: Dataset) -> bool:
    """Whether the first item speaks of many images."""
    first, is_one_each = items[0], rows_in_order(dataset, len(items)) is not None
    if any(isinstance(item, str | PathLike) for item in items[:100]) or hasattr(first, "columns"):
        return True
    if isinstance(first, Mapping):
        return not is_one_each and not has_image_key(first) and "id" not in first
    if isinstance(first, list | tuple) and first and has_image_key(first[0]):
        return True
    shape = _shape(first) or ((len(first),) if isinstance(first, list | tuple) else ())
    fits = bool(shape) and rows_in_order(dataset, shape[0]) is not None
    if len(shape) > 1:
        return fits or not is_one_each
    # Rows of N scores are a transposed matrix, unless each may be a model's one score for two classes.
    return fits and not is_one_each and (len(dataset.classes) <= 2 or not _shape(first))


def _is_transposed(dataset: Dataset, rows: int, columns: int) -> bool:
    return not rows_in_order(dataset, rows) and bool(rows_in_order(dataset, columns))


def with_scored_classes(dataset: Dataset, sources: Sequence[Any], options: DataOptions) -> Dataset:
    """Labels that are numbers, without a class list, get a class for each column of an array of scores."""
    classes = dataset.classes
    if dataset.task is not Task.CLASSES or classes.ids or options.prediction_classes:
        return dataset
    shapes = [shape for shape in map(_shape, sources) if len(shape) == 2 and not _is_transposed(dataset, *shape)]
    width, numbers = max((shape[1] for shape in shapes), default=0), class_numbers(classes)
    if not numbers or not max(numbers) < width <= MAX_CLASSES:
        return dataset
    return replace(dataset, classes=classes.extended(str(own) for own in sorted({*range(width)} - {*numbers})))
