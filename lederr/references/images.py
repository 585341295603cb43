"""Run a model over images."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lederr.formats.images import read_image
from lederr.structures import Dataset, ImageInfo
from lederr.support.errors import InputError
from lederr.support.shards import Shards
from lederr.support.workers import Workers

K = TypeVar("K")
T = TypeVar("T")
Pixels = NDArray[np.uint8]  # (H, W, 3) RGB

_BATCH = 4


def require_images(reference: str, dataset: Dataset) -> None:
    if not any(entry.image.path for entry in dataset.entries):
        raise InputError(f"--reference {reference}", "needs the images, and none was found; pass --images DIR")


def over_images(
    work: Callable[[ImageInfo, Pixels], T],
    images: Mapping[K, ImageInfo],
    label: str,
    workers: Workers,
    keep: Shards | None = None,
) -> Iterator[tuple[K, T]]:
    """Each key with what `work` makes of its image. An image that cannot be read is left out."""

    def run(batch: Sequence[tuple[K, ImageInfo]]) -> list[tuple[K, T]]:
        done = []
        for key, image in batch:
            try:
                pixels = read_image(image)
            except InputError:
                continue
            done.append((key, work(image, pixels)))
        return done

    return chain.from_iterable(workers.map(run, list(images.items()), label, _BATCH, keep))
