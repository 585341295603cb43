"""Labels and predictions of whole images, as regions that cover the frame. An image without pixels is 1 × 1."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lederr.structures.dataset import ImageInfo, Layer
from lederr.structures.region import Box, Region

MOST_PREDICTED = 20  # classes of one image, so that memory does not follow the length of the class list
FAINTEST = 1e-5  # a class with a lower score is not kept
SHOWS_THE_SAME = " shows the same picture, and is labelled "  # in a reason, between an image's name and a class
_MOST_WITH_SEVERAL = 0.1


def frame_of(image: ImageInfo) -> Box:
    return 0.0, 0.0, float(image.width), float(image.height)


def whole_labels(image: ImageInfo, categories: Iterable[int]) -> Layer:
    return Layer(tuple(Region(category, frame_of(image), place=at) for at, category in enumerate(categories)))


def whole_prediction(image: ImageInfo, scores: NDArray[np.floating]) -> Layer:
    """From a (C,) score from 0 to 1 for each class. They sum to 1 at most only where the classes exclude each other."""
    best = np.argsort(-scores, kind="stable")[:MOST_PREDICTED]
    kept = zip(best.tolist(), scores[best].tolist(), strict=True)
    return Layer(
        tuple(Region(at, frame_of(image), score=float(f"{score:.6g}")) for at, score in kept if score >= FAINTEST)
    )


def has_one_label_each(labels: NDArray[np.floating]) -> bool:
    """Whether the rows of this (N, C) table of labels have one class as a rule."""
    counts = np.count_nonzero(labels, axis=1)
    return bool((counts > 1).sum() <= _MOST_WITH_SEVERAL * (counts > 0).sum())


def sees_several(scores: NDArray[np.floating]) -> bool:
    """Whether a model's (N, C) scores leave room for several classes in an image, as a softmax does not."""
    return bool((scores.sum(1) > 1.2).sum() > 0.02 * scores.any(1).sum())


def class_scores(layers: Sequence[Layer], count: int) -> NDArray[np.float64]:
    """(N, C) the highest score of each class in each layer, which may hold detections. A label scores 1."""
    scores = np.zeros((len(layers), count))
    for row, layer in zip(scores, layers, strict=True):
        for region in layer.regions:
            row[region.category] = max(row[region.category], region.score)
    return scores
