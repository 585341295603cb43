"""Images that show the same picture, perhaps saved again or at another size."""

from collections.abc import Sequence
from dataclasses import dataclass

import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lederr.formats.images import readable_image
from lederr.structures import ImageInfo
from lederr.support.workers import Workers

_LOOKS = np.dtype([("bands", np.uint16, 16), ("colours", np.uint8, 8 * 8 * 3), ("is_picture", bool)])
_MOST_BITS = 28  # of the perceptual hash's 256
_MOST_SHIFT, _MOST_LOCAL_SHIFT = 14, 48  # of the colours: on average, and anywhere
_WINDOW = 16  # of the images that agree in one band, each is held against so many
_ONES = np.array([value.bit_count() for value in range(1 << 16)], np.uint8)


@dataclass(frozen=True)
class Group:
    positions: list[int]
    is_exact: bool  # nothing that was measured tells them apart


def lookalikes(images: Sequence[ImageInfo], workers: Workers) -> list[Group]:
    """Close hashes nearly always share one of their 16 bands, so only images that do are compared."""
    found = np.flatnonzero([image.path is not None for image in images])
    batches = workers.map(_looks_of, [images[at] for at in found.tolist()], "Comparing images", 64)
    looks = np.concatenate([np.zeros(0, _LOOKS), *batches])
    found, looks = found[looks["is_picture"]], looks[looks["is_picture"]]
    links = np.hstack([np.zeros((2, 0), np.intp), *(_links(looks, band) for band in range(16))])
    graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(len(looks),) * 2)
    owners = connected_components(graph, directed=False)[1]
    shared = np.flatnonzero(np.bincount(owners)[owners] > 1)
    shared = shared[np.argsort(owners[shared], kind="stable")]
    groups = np.split(shared, np.flatnonzero(np.diff(owners[shared])) + 1) if len(shared) else []
    return [Group(found[rows].tolist(), bool((looks[rows] == looks[rows[0]]).all())) for rows in groups]


def _looks_of(images: Sequence[ImageInfo]) -> NDArray[np.void]:
    looks = np.zeros(len(images), _LOOKS)
    for at, image in enumerate(images):
        if (pixels := readable_image(image)) is not None:
            small = Image.fromarray(pixels).resize((64, 64), Image.Resampling.BICUBIC)
            bands = np.packbits(imagehash.phash(small, 16).hash).view(np.uint16)
            is_picture = np.ptp(np.asarray(small), (0, 1)).max() > 8  # one flat colour stands in for any image
            looks[at] = bands, np.asarray(small.reduce(8)).ravel(), is_picture
    return looks


def _links(looks: NDArray[np.void], band: int) -> NDArray[np.intp]:
    """(2, K) pairs that agree in this band, and are alike."""
    bands, pairs = looks["bands"], [np.zeros((2, 0), np.intp)]
    order = np.lexsort((bands[:, band - 2], bands[:, band - 1], bands[:, band]))
    for step in range(1, _WINDOW + 1):
        pair = np.stack([order[:-step], order[step:]])
        pair = pair[:, bands[pair[0], band] == bands[pair[1], band]]
        pair = pair[:, _ONES[bands[pair[0]] ^ bands[pair[1]]].sum(1) <= _MOST_BITS]
        shifts = abs(looks["colours"][pair[0]].astype(np.int16) - looks["colours"][pair[1]])
        pairs.append(pair[:, (shifts.mean(1) <= _MOST_SHIFT) & (shifts.max(1) <= _MOST_LOCAL_SHIFT)])
    return np.hstack(pairs)
