"""Writes an array of labels again, in its own type and shape."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lederr.formats.marks.naming import Naming
from lederr.formats.reading import Changes
from lederr.formats.text import shown
from lederr.formats.whole.labels import Relabelling, stored_in
from lederr.structures import Dataset
from lederr.support.errors import InputError


@dataclass(frozen=True)
class ColumnWriter:
    array: NDArray[Any]  # (N,) or (N, 1)
    naming: Naming

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        source, is_text = dataset.path or "labels", self.array.dtype.kind in "US"
        values: dict[int, Any] = {}
        for entry, labels in changes:
            stored, categories = stored_in(entry), Relabelling.of(entry, labels).categories
            if len(categories) > 1:
                cause = f"holds one label a row, so row {entry.image.name} cannot get a second; use a matrix of 0 and 1"
                raise InputError(source, cause)
            if tuple(categories) == stored.categories:
                continue
            value = self.naming.spelled(dataset.classes.names[categories[0]]) if categories else "" if is_text else -1
            if isinstance(value, str) and not is_text:
                raise InputError(source, f"holds numbers, and the class {shown(value)} has none")
            values[stored.rows[0]] = str(value).encode() if self.array.dtype.kind == "S" else value
        new = np.array([*values.values()], self.array.dtype.kind if is_text else None)
        array = self.array.astype(_wide_enough(self.array, new))
        array.flat[[*values]] = new
        return _saved(array, out)


def _wide_enough(array: NDArray[Any], new: NDArray[Any]) -> np.dtype[Any]:
    if array.dtype.kind in "US":
        return new.dtype if new.size and new.itemsize > array.itemsize else array.dtype
    if np.array_equal(new.astype(array.dtype), new):
        return array.dtype
    wider = np.result_type(array.dtype, *map(np.min_scalar_type, (new.min(), new.max())))
    return np.dtype(np.int64) if wider.kind == "f" and array.dtype.kind != "f" else wider


@dataclass(frozen=True)
class MatrixWriter:
    array: NDArray[Any] | None  # (N, C); None for lists, which become one

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        if self.array is None:
            array = np.zeros((len(dataset.entries), len(dataset.classes)), np.uint8)
            for row, entry in zip(array, dataset.entries, strict=True):
                row[[*stored_in(entry).categories]] = 1
        else:
            array = self.array.copy("K")
        for entry, labels in changes:
            stored, categories = stored_in(entry), Relabelling.of(entry, labels).categories
            if max(categories, default=0) >= array.shape[1]:
                name = dataset.classes.names[max(categories)]
                raise InputError(dataset.path or "labels", f"has no column for the class {shown(name)}")
            array[stored.rows[0], [*stored.categories]] = 0
            array[stored.rows[0], categories] = 1
        return _saved(array, out)


def _saved(array: NDArray[Any], out: Path) -> Path:
    with out.open("wb") as stream:  # given a name, NumPy would add a suffix
        np.save(stream, array, allow_pickle=False)
    return Path()
