"""An image's highest scores, in a few hundred bytes however many classes there are."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from lederr.structures import ImageInfo, Layer
from lederr.structures.boxes import Floats
from lederr.structures.whole import FAINTEST, MOST_PREDICTED, whole_prediction

_PAIR = np.dtype([("category", "<u2"), ("score", "<f8")])


class PackedScores(msgspec.Struct, frozen=True, gc=False, eq=False):
    image: ImageInfo
    pairs: bytes

    def load(self) -> Layer:
        pairs = np.frombuffer(self.pairs, _PAIR)
        scores = np.zeros(int(pairs["category"].max(initial=0)) + 1)
        scores[pairs["category"]] = pairs["score"]
        return whole_prediction(self.image, scores)


def in_classes(scores: Floats, mapping: Mapping[Any, int], count: int) -> Floats:
    """(N, count) from a model's columns, of which several may be one class."""
    columns, categories = [*mapping], [*mapping.values()]
    if columns == categories and len(columns) == count == scores.shape[1]:
        return scores
    own = np.zeros((len(scores), count))
    if len(set(categories)) == len(categories):
        own[:, categories] = scores[:, columns]
    else:
        np.maximum.at(own.T, categories, scores[:, columns].T)
    return own


def packed_rows(scores: Floats) -> list[bytes]:
    """From (N, C) scores of the labels' classes."""
    best = np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    if scores.shape[1] > MOST_PREDICTED:
        best = np.argpartition(-scores, MOST_PREDICTED - 1, axis=1)[:, :MOST_PREDICTED]
    pairs = np.empty(best.shape, _PAIR)
    pairs["category"], pairs["score"] = best, np.take_along_axis(scores, best, 1)
    kept = pairs["score"] >= FAINTEST
    data, ends = pairs[kept].tobytes(), (np.cumsum(kept.sum(1)) * _PAIR.itemsize).tolist()
    return [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]
