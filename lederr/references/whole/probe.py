"""`self` for whole images: linear probes and nearest neighbours on frozen embeddings.

No image's own label counts towards its prediction. A ridge regression can leave out each example exactly, at no
further cost, so there are as many folds as images.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, softmax

from lederr.references.whole.pools import EachClass, OneClass, images_to_fit_on
from lederr.structures.boxes import Floats
from lederr.structures.whole import has_one_label_each
from lederr.support.lazy import blocks
from lederr.support.progress import progress

_BLOCK = 512
_RIDGE = 2.0
_KNEE = 0.2  # a probe's score counts in full up to about this, and then as its logarithm
_NEIGHBOURS, _MOST_SEARCHED = 20, 30_000
_NEARNESS = 0.05  # a neighbour that is less alike by this much counts 1/e as much
_STRANGE = 1.2, -5.0  # from deviations of strangeness to the log odds that an image is of no class


class Vectors(Protocol):
    def __getitem__(self, keys: Sequence[str], /) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class _Examples:
    rows: Mapping[str, int]
    targets: sparse.csr_array  # (N, C); copies of an image are one example, and share it among their labels
    weights: Floats  # (N,) higher for the rare classes

    @classmethod
    def of(cls, labels: Mapping[str, Sequence[Sequence[int]]], classes: int) -> "_Examples":
        cells = [
            (1 / len(copies), row, category)
            for row, copies in enumerate(labels.values())
            for own in copies
            for category in set(own)
        ]
        values, rows, columns = np.reshape(cells, (-1, 3)).T
        targets = sparse.csr_array((values, (rows.astype(int), columns.astype(int))), shape=(len(labels), classes))
        sizes = (targets @ targets.sum(0) + 1e-9 * len(labels)) / (targets.sum(1) + 1e-9)
        return cls({key: row for row, key in enumerate(labels)}, targets, sizes**-0.5 / (sizes**-0.5).mean())

    def batches(self, most: int | None = None) -> Iterator[tuple[list[str], slice]]:
        keys = list(self.rows)[:most]
        return ((keys[rows], rows) for rows in blocks(len(keys), _BLOCK))


class _Ridge:
    def __init__(self, vectors: Vectors, examples: _Examples) -> None:
        self._vectors, self._examples = vectors, examples
        totals = [vectors[keys].sum(0, np.float64) for keys, _ in examples.batches()]
        self._centre = np.sum(totals, 0) / len(examples.rows)
        gram, moments = _RIDGE * np.eye(len(self._centre) + 1), 0.0
        for keys, rows in examples.batches():
            inputs = self._inputs(self.directions(keys))
            weighted = inputs * examples.weights[rows, None]
            gram, moments = gram + weighted.T @ inputs, moments + (examples.targets[rows].T @ weighted).T
        self._inverse = np.linalg.inv(gram)
        self._solution = self._inverse @ moments

    def directions(self, keys: Sequence[str]) -> NDArray[np.float32]:
        offsets = self._vectors[keys] - self._centre
        return (offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-6)).astype(np.float32)

    @staticmethod
    def _inputs(directions: NDArray[np.float32]) -> Floats:
        return np.column_stack([directions, np.ones(len(directions))])

    def scores(self, directions: NDArray[np.float32], rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """(N, C) each as if its own example, at `rows` or −1, had been left out; and (N,) how unusual each is."""
        inputs = self._inputs(directions)
        leverage = (inputs @ self._inverse * inputs).sum(1, keepdims=True)
        own = leverage * (self._examples.weights[rows] * (rows >= 0))[:, None]
        scores = inputs @ self._solution - own * self._examples.targets[rows].toarray()
        return scores / (1 - own), (leverage / (1 - own))[:, 0]


class Probe:
    def __init__(self, embeddings: Sequence[Vectors], labels: Mapping[str, Sequence[Sequence[int]]], classes: int):
        """`labels` has the classes of each copy of each image, by its key, in a random order."""
        self._examples = examples = _Examples.of(labels, classes)
        self._ridges = [_Ridge(vectors, examples) for vectors in embeddings]
        self._searched = np.concatenate([self._joined(keys)[0] for keys, _ in examples.batches(_MOST_SEARCHED)])
        # With its only image left out, a class has no example, and its label would always be doubted.
        self._is_covered = (examples.targets > 0).sum(0) > 1
        self.covered = frozenset(np.flatnonzero(self._is_covered).tolist())

        parts = [self._opinions(keys) for keys, _ in examples.batches(images_to_fit_on(classes))]
        opinions, signs = map(np.concatenate, zip(*parts, strict=True))
        given = examples.targets[: len(opinions)].toarray()
        usual = np.array([*[2 / len(embeddings)] * len(embeddings), 0.3])
        pool = OneClass if has_one_label_each(given) else EachClass
        self._pool = pool.fit(opinions, usual, given * self._is_covered)
        self._usual_signs = np.median(signs, 0), signs.std(0) + 1e-3

    def _joined(self, keys: Sequence[str]) -> tuple[NDArray[np.float32], list[NDArray[np.float32]]]:
        directions = [ridge.directions(keys) for ridge in self._ridges]
        return np.hstack(directions) / np.float32(len(directions) ** 0.5), directions

    def _opinions(self, keys: Sequence[str]) -> tuple[Floats, Floats]:
        """(N, C, V) of each probe and of the neighbours; and (N, 2) signs that an image is of no class."""
        rows, (joined, directions) = np.array([self._examples.rows.get(key, -1) for key in keys]), self._joined(keys)
        probes, unusual = zip(*map(_Ridge.scores, self._ridges, directions, repeat(rows)), strict=True)
        alike = joined @ self._searched.T
        searched = np.flatnonzero((rows >= 0) & (rows < len(self._searched)))
        alike[searched, rows[searched]] = -np.inf
        count = min(_NEIGHBOURS, len(self._searched) - 1)
        nearest = np.argpartition(-alike, count - 1, 1)[:, :count]
        alike = np.take_along_axis(alike, nearest, 1)
        cells = softmax(alike / _NEARNESS, 1).ravel(), nearest.ravel(), np.arange(len(keys) + 1) * count
        neighbours = sparse.csr_array(cells, shape=(len(keys), len(self._examples.rows)))
        votes = (neighbours @ self._examples.targets).toarray()
        opinions = np.stack([*(np.arcsinh(scores / _KNEE) for scores in probes), np.log(votes + 0.03)], 2)
        return opinions, np.column_stack([np.mean(unusual, 0), -np.mean(probes, 0).max(1)])

    def predict(self, keys: Sequence[str]) -> Iterator[Floats]:
        """(C,) for each. Where the classes exclude each other, what it leaves of 1 is the chance of none."""
        with progress("self: predicting", len(keys)) as advance:
            for rows in blocks(len(keys), _BLOCK):
                opinions, signs = self._opinions(keys[rows])
                chances = self._pool(opinions) * self._is_covered
                if isinstance(self._pool, OneClass):
                    strangeness = ((signs - self._usual_signs[0]) / self._usual_signs[1]).sum(1, keepdims=True)
                    totals = chances.sum(1, keepdims=True).clip(1e-300)
                    chances *= expit(-np.polyval(_STRANGE, strangeness / 2**0.5)) / totals
                yield from chances
                advance(len(chances))
