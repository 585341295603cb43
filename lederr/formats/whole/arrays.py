"""Labels as cleanlab's users hold them: one for each row, a list for each row, or a matrix of 0 and 1."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lederr.formats.classes import ClassList
from lederr.formats.limits import MAX_ARRAY_BYTES, check_bytes, check_classes
from lederr.formats.marks.mark import ClassName
from lederr.formats.marks.naming import Naming
from lederr.formats.rasters import is_array_file
from lederr.formats.reading import Format, Reading, Sign
from lederr.formats.text import shown
from lederr.formats.whole.array_writer import ColumnWriter, MatrixWriter
from lederr.formats.whole.labels import (
    UNTOLD,
    WholeLabels,
    known_categories,
    note_unlabelled,
    whole_image,
    whole_naming,
)
from lederr.formats.whole.row_images import images_of_rows
from lederr.formats.whole.values import as_array, is_fraction, label_in, mapped_array, shape_in
from lederr.structures import Dataset, Entry, Task
from lederr.support.errors import InputError
from lederr.support.progress import track

Labels = tuple[ClassName, ...] | None  # of one row; None for a faulty one
_FORMS = "give (N,) labels, or (N, C) of 0 and 1"
_SPARSEST = 10  # numbers with wider gaps than this are codes, and not positions


def read_label_array(reading: Reading) -> Dataset:
    array = mapped_array(reading.path)
    check_bytes(reading.path, array.nbytes, MAX_ARRAY_BYTES)
    return _from_array(reading, np.array(array), [reading.path])


def are_whole_labels(value: Any) -> bool:
    """Whether it is in memory what no label maps can be. A matrix could be one map."""
    if isinstance(value, list | tuple) and value and getattr(value[0], "ndim", 0) > 1:
        return False
    if (array := as_array(value)) is not None and array.dtype != object:
        is_lists = array.ndim == 2 and isinstance(value, list | tuple) and not _is_matrix(array)
        return bool(array.size) and (array.ndim == 1 or (is_lists and isinstance(value[0], list | tuple)))
    rows = value if isinstance(value, list | tuple) else array if array is not None and array.ndim == 1 else ()
    with suppress(ValueError):
        return any([_labels_in(row) for row in rows[:100]])  # noqa: C419 - each must be one
    return False


def whole_labels_from_memory(reading: Reading, value: Any) -> Dataset:
    array, is_list = as_array(value), isinstance(value, list | tuple)
    if array is not None and array.ndim == 1 and array.dtype == object:
        value, is_list = list(array), True
        array = as_array(value)
    if not is_list or (array is not None and (array.ndim > 2 or _is_matrix(array))):
        if array is None:
            raise InputError(reading.path, f"is a {type(value).__name__}; {_FORMS}, or a list of labels for each image")
        dataset = _from_array(reading, array, [], [str(name) for name in getattr(value, "columns", ())])
    else:
        rows = _rows(reading, value)  # not from `array`, in which None and NaN may have become text
        naming = _naming(reading, rows)
        if any(map(_is_several, value)):
            dataset = _dataset(reading, rows, naming, [], MatrixWriter(None))
        else:
            spelled = [row[0] if row else "" if not naming.is_numbered else -1 for row in rows]
            dataset = _dataset(reading, rows, naming, [], ColumnWriter(np.array(spelled), naming))
    return replace(dataset, path=None, format=CLASS_ARRAY.name)


def _is_matrix(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind in "biuf" and not _foreign(array).any()


def _foreign(matrix: NDArray[Any]) -> NDArray[np.bool_]:
    return (matrix != 0) & (matrix != 1) & (matrix != -1) & (matrix == matrix)


def _from_array(reading: Reading, array: NDArray[Any], files: list[Path], headings: Sequence[str] = ()) -> Dataset:
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(reading.path, f"has the shape {array.shape}; {_FORMS}")
    if array.size == len(array):
        column = array.ravel()
        rows = _rows(reading, (column.astype(int) if array.dtype == bool else column).tolist())
        naming = _naming(reading, rows)
        return _dataset(reading, rows, naming, files, ColumnWriter(array, naming))
    if not _is_matrix(array):
        odd = array[_foreign(array)][0] if array.dtype.kind in "biuf" else array.flat[0]
        cause = f"has the shape {array.shape} and holds {shown(str(odd))}; {_FORMS}. Probabilities go to --predictions"
        raise InputError(reading.path, cause)
    width = array.shape[1]
    check_classes(reading.path, width)
    listed = reading.class_list() or (ClassList(tuple(headings)) if len(set(headings)) == width else None)
    if listed and len(listed.names) != width:
        raise InputError(reading.path, f"has {width} columns, but {reading.class_file} lists {len(listed.names)} names")
    numbers = tuple(range(width))
    naming = whole_naming(reading, Counter[ClassName](numbers), listed and ClassList(listed.names, numbers))
    # With ids the classes are closed: there is no column for another.
    naming = replace(naming, classes=replace(naming.classes, ids=naming.classes.ids or numbers))
    images, columns = np.nonzero(array == 1)
    bounds, held = np.searchsorted(images, np.arange(len(array) + 1)).tolist(), columns.tolist()
    rows = [tuple(held[start:end]) for start, end in pairwise(bounds)]
    return _dataset(reading, rows, naming, files, MatrixWriter(array))


def _is_several(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) == 1


def _labels_in(value: Any) -> tuple[ClassName, ...]:
    items = (sorted(value, key=str) if isinstance(value, set | frozenset) else value) if _is_several(value) else [value]
    return tuple(name for name in map(label_in, items) if name is not None)


def _rows(reading: Reading, values: Sequence[Any]) -> list[Labels]:
    if 2 * sum(map(is_fraction, values[:1000])) > len(values[:1000]):
        raise InputError(reading.path, "holds fractions, which are no classes. Probabilities go to --predictions")
    rows: list[Labels] = []
    for row, value in enumerate(values):
        try:
            names = _labels_in(value)
            if reading.options.ignore in names:
                names = tuple(name for name in names if name != reading.options.ignore)
            if negative := [name for name in names if isinstance(name, int) and name < 0]:
                raise ValueError(f"{negative[0]} is no class; −1 or the value of --ignore means no label")
            rows.append(names)
        except ValueError as error:
            reading.bad_label(error, reading.path, f"row {row}")
            rows.append(None)
    return rows


def _naming(reading: Reading, rows: Sequence[Labels]) -> Naming:
    used = Counter(name for row in rows for name in row or ())
    listed, numbers = reading.class_list(), [name for name in used if isinstance(name, int)]
    if not listed and numbers and len(numbers) == len(used) and max(numbers) < _SPARSEST * len(numbers):
        used.update(own for own in range(max(numbers)) if own != reading.options.ignore)
    return whole_naming(reading, used, listed)


def _dataset(
    reading: Reading, rows: Sequence[Labels], naming: Naming, files: list[Path], writer: ColumnWriter | MatrixWriter
) -> Dataset:
    entries, holds_one = [], isinstance(writer, ColumnWriter)
    pixels = images_of_rows(reading, len(rows))
    for row, names in enumerate(track(rows, "Reading the labels", len(rows))):
        image = whole_image(reading, str(row), pixels[row])
        categories = known_categories(reading, naming, names or (), reading.path, f"row {row}")
        left_out = UNTOLD if names is None or len(categories) < len(names) else ()
        entries.append(Entry(image, WholeLabels(image, categories, (row,), left_out, holds_one)))
    note_unlabelled(reading, entries)
    return reading.dataset(Task.CLASSES, naming.classes, entries, files, writer)


def _is_label_array(reading: Reading) -> bool:
    """A matrix is a label map unless the task says otherwise."""
    task = reading.options.task
    return is_array_file(reading.path) and (task is Task.CLASSES or (not task and len(shape_in(reading.path)) == 1))


CLASS_ARRAY = Format(
    "class_array",
    "an array of classes",
    {Sign.FILE: _is_label_array},
    read_label_array,
    single_file=True,
    names_are_rows=True,
)
