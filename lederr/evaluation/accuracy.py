"""Top-1 accuracy under any weighting of the images."""

from collections.abc import Sequence

import numpy as np

from lederr.structures import Region
from lederr.structures.boxes import Floats

Answered = tuple[frozenset[int], bool]  # an image's classes, and whether the model's first is among them


def answer_image(labels: Sequence[Region], predictions: Sequence[Region]) -> Answered:
    classes = frozenset(label.category for label in labels)
    first = max(predictions, key=lambda one: (one.score, -one.category), default=None)
    return classes, first is not None and first.category in classes


class Accuracy:
    """One model on one set of labels, over the images that have a class of `categories`."""

    def __init__(self, images: Sequence[Answered], categories: Sequence[int]) -> None:
        wanted = frozenset(categories)
        self._counted = np.array([not wanted.isdisjoint(classes) for classes, _ in images], float)
        self._right = self._counted * [is_right for _, is_right in images]

    def __call__(self, weights: Floats) -> Floats:
        """(B,) in percent, for (B, I) `weights`."""
        counted = weights @ self._counted
        return 100 * (weights @ self._right) / np.where(counted > 0, counted, np.nan)
