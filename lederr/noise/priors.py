"""Which classes of a dataset really get confused."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lederr.structures import VOID, Classes, Layer, Sample
from lederr.structures.boxes import Floats, box_array
from lederr.structures.maps import classes_in
from lederr.structures.overlap import box_pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Counts = tuple[np.ndarray, np.ndarray, np.ndarray]  # values, with their rows and their columns
_NOTHING: _Counts = np.zeros(0), np.zeros(0, int), np.zeros(0, int)


@dataclass(frozen=True)
class Priors:
    confusion: "csr_array"  # (C, C) weights: how readily the row's class is taken for the column's
    least: float = 0  # the weight that every pair has on top of that

    def weights(self, category: int) -> Floats:
        """(C,) one row."""
        weights = np.full(self.confusion.shape[1], self.least, float)
        row = slice(*self.confusion.indptr[category : category + 2])
        weights[self.confusion.indices[row]] += self.confusion.data[row]
        return weights


def learn_priors(samples: Iterable[Sample], classes: Classes) -> Priors:
    """Classes get confused as the reference confuses them; without one, as often as they share an image."""
    from scipy import sparse  # only here, as `fix` and `review` import this package and would wait for it

    def summed(parts: list[_Counts], row_count: int) -> "csr_array":
        values, rows, columns = map(np.concatenate, zip(_NOTHING, *parts, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(row_count, len(classes)))

    confusions, presences = [], []
    for number, sample in enumerate(samples):
        present = _present(sample.labels)
        presences.append((np.ones(len(present)), np.full(len(present), number), present))
        if sample.prediction is not None:
            confusions.append(_confusions(sample.labels, sample.prediction, len(classes)))
    confused, presence = summed(confusions, len(classes)), summed(presences, len(presences))
    shares = _shares_of_others(confused + confused.T) + 0.25 * _shares_of_others(presence.T @ presence)
    return Priors(shares, 0.05 / len(classes))


def _present(labels: Layer) -> np.ndarray:
    if labels.class_map is None:
        return np.array(list({region.category for region in labels.regions}), int)
    return np.array(classes_in(labels.class_map[::4, ::4]), int)


def _confusions(labels: Layer, prediction: Layer, count: int) -> _Counts:
    """How much of the column's class is predicted on labels of the row's."""
    if labels.class_map is None:
        pairs = box_pairs(box_array(labels.regions), box_array(prediction.regions)).at_least(0.5)
        seen = [prediction.regions[column] for column in pairs.columns.tolist()]
        given = np.array([labels.regions[row].category for row in pairs.rows.tolist()], int)
        return np.array([one.score for one in seen], float), given, np.array([one.category for one in seen], int)
    if prediction.class_map is None:
        return _NOTHING
    first, second = labels.class_map[::4, ::4].astype(int), prediction.class_map[::4, ::4]
    codes, pixels = np.unique((first * count + second)[(first != VOID) & (second != VOID)], return_counts=True)
    return pixels, codes // count, codes % count


def _shares_of_others(counts: "csr_array") -> "csr_array":
    others = counts.tocoo()
    others.data = others.data * (others.row != others.col)
    others.data /= np.bincount(others.row, others.data)[others.row] + 1
    return others.tocsr()
