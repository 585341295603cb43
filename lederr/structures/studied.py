"""What a model learned from, so that a later audit can tell whether to train it again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lederr.structures.dataset import ImageInfo, Layer, Sample
from lederr.support.files import content_hash
from lederr.support.seeds import digest, stable_hash

_TILES = 6  # a side, into which a label map is cut; each counts as one label


def image_key(image: ImageInfo) -> str:
    """The same for the same pixels, under any name."""
    return digest([image.path and content_hash(image.path), image.shape, image.exif_rotation])[:24]


@dataclass(frozen=True, eq=False)
class Studied:
    recipe: str  # a hash of all else that it depends on
    marks: NDArray[np.uint64]  # a hash of each image and of each label, sorted
    folds: dict[str, int]  # by `image_key`

    @classmethod
    def of(cls, recipe: str, samples: Iterable[tuple[int, Sample]], names: Sequence[str]) -> "Studied":
        """From samples with their folds."""
        marks, folds = [], {}
        for fold, sample in samples:
            folds[key := image_key(sample.image)] = fold
            marks += [stable_hash(key, label) for label in (None, *_labels(sample.labels, names))]
        return cls(recipe, np.unique(np.array(marks, np.uint64)), folds)

    @property
    def hash(self) -> str:
        return digest([self.recipe, self.marks, sorted(self.folds.items())])

    def serves(self, now: "Studied", most_change: float) -> bool:
        """Whether at most that share of the labels has come or gone, and no image has moved to another fold."""
        if self.recipe != now.recipe or any(now.folds.get(key, fold) != fold for key, fold in self.folds.items()):
            return False
        shared = len(np.intersect1d(self.marks, now.marks, assume_unique=True))
        return max(len(self.marks), len(now.marks)) - shared <= most_change * len(self.marks)


def _labels(layer: Layer, names: Sequence[str]) -> list[object]:
    if layer.class_map is None:
        return [(names[one.category], np.round(one.box, 1).tolist(), one.crowd, one.outline) for one in layer.regions]
    tiles = (tile for band in np.array_split(layer.class_map, _TILES) for tile in np.array_split(band, _TILES, 1))
    return [digest([number, tile]) for number, tile in enumerate(tiles)]
