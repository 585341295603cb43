"""Confident learning (arXiv 1911.00068), implemented from its description. Its tables are sparse, for many classes."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

UNSURE = -1

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]


def highest(rows: Indices, columns: Indices, values: Floats, shape: tuple[int, int]) -> csr_array:
    """A table with the highest of the `values` that are given for each cell."""
    order = np.argsort(-values, kind="stable")
    firsts = order[np.unique((rows * shape[1] + columns)[order], return_index=True)[1]]
    return csr_array((values[firsts], (rows[firsts], columns[firsts])), shape=shape)


def of_given(given: Indices, probabilities: csr_array) -> Floats:
    """(N,) from (N,) classes and (N, C) probabilities."""
    cells = probabilities.tocoo()
    return np.bincount(cells.row, cells.data * (cells.col == given[cells.row]), len(given))


def class_thresholds(given: Indices, probabilities: csr_array) -> Floats:
    """(C,) each class's mean probability where it is given, from (N,) classes and (N, C) probabilities.

    A class that is never given, or that the model never believes in, gets infinity: nothing is confidently of it.
    """
    count = probabilities.shape[1]
    sums = np.bincount(given, of_given(given, probabilities), count)
    return np.where(sums > 0, sums / np.maximum(np.bincount(given, minlength=count), 1), np.inf)


def confident_classes(probabilities: csr_array, thresholds: Floats) -> Indices:
    """(N,) the likeliest of the classes that reach their threshold, or UNSURE where none does."""
    cells = probabilities.tocoo()
    reached = cells.data >= thresholds[cells.col] * (1 - 1e-6)  # a mean of equal values can round to just above them
    order = np.lexsort((cells.col, -cells.data))
    order = order[reached[order]]
    rows, firsts = np.unique(cells.row[order], return_index=True)
    classes = np.full(probabilities.shape[0], UNSURE)
    classes[rows] = cells.col[order[firsts]]
    return classes


def confident_joint(given: Indices, probabilities: csr_array) -> csr_array:
    """(C, C) labels with the row's class as given, and confidently of the column's class."""
    count = probabilities.shape[1]
    confident = confident_classes(probabilities, class_thresholds(given, probabilities))
    rows, columns = given[confident != UNSURE], confident[confident != UNSURE]
    return csr_array((np.ones(len(rows), int), (rows, columns)), shape=(count, count))


def calibrated(joint: csr_array, class_counts: NDArray[np.number]) -> csr_array:
    """(C, C) the joint with each row scaled to its class's count. A row without evidence goes to the diagonal."""
    totals, classes = joint.sum(1), np.arange(joint.shape[0])
    cells = (joint + coo_array((1.0 * (totals == 0), (classes, classes)))).tocoo()
    cells.data *= (class_counts / np.maximum(totals, 1))[cells.row]
    return cells.tocsr()
