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
from lederr.support.lazy import blocks
from lederr.support.seeds import generator
from lederr.support.workers import Workers

_LOOKS = np.dtype([("hash", np.uint64), ("greys", np.uint8, 256), ("colours", np.uint8, 48), ("is_picture", bool)])
_MASKS, _MASK_BITS = 16, 16  # of the perceptual hash's 64 bits
_WINDOW = 16  # of the images that agree under one mask, each is held against so many
_MOST_BITS = 10
_LEAST_CORRELATION = 0.985
_MOST_SHIFT = 24  # of any colour
_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Group:
    positions: list[int]
    is_exact: bool  # nothing that was measured tells them apart


def lookalikes(images: Sequence[ImageInfo], workers: Workers) -> list[Group]:
    found = np.flatnonzero([image.path is not None for image in images])
    batches = workers.map(_looks_of, [images[at] for at in found.tolist()], "Comparing images", 64)
    looks = np.concatenate([np.zeros(0, _LOOKS), *batches])
    found, looks = found[looks["is_picture"]], looks[looks["is_picture"]]
    pairs = _candidates(looks["hash"])
    parts = (pairs[rows] for rows in blocks(len(pairs), _PAIRS_AT_ONCE))
    links = np.concatenate([pairs[:0], *(part[_are_alike(*looks[part.T])] for part in parts)]).T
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
            small = Image.fromarray(pixels).resize((32, 32), Image.Resampling.BICUBIC)
            greys, colours = np.asarray(small.convert("L").reduce(2)).ravel(), np.asarray(small.reduce(8)).ravel()
            is_picture = np.ptp(greys) > 8  # one flat colour stands in for any image
            looks[at] = np.packbits(imagehash.phash(small).hash).view(np.uint64)[0], greys, colours, is_picture
    return looks


def _candidates(hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """(K, 2) pairs. Close hashes nearly always agree in the bits of one of a few random masks."""
    random, codes = generator("lookalikes"), np.zeros(0, np.intp)
    for _ in range(_MASKS):
        masked = hashes & np.uint64(sum(1 << bit for bit in random.choice(64, _MASK_BITS, replace=False).tolist()))
        order, found = np.lexsort((hashes, masked)), [codes]
        for step in range(1, _WINDOW + 1):
            agree = np.flatnonzero(masked[order[:-step]] == masked[order[step:]])
            first, second = order[agree], order[agree + step]
            differing = np.unpackbits((hashes[first] ^ hashes[second]).view(np.uint8)).reshape(-1, 64).sum(1)
            found.append((first * len(hashes) + second)[differing <= _MOST_BITS])
        codes = np.unique(np.concatenate(found))
    return np.column_stack(np.divmod(codes, max(len(hashes), 1)))


def _are_alike(first: NDArray[np.void], second: NDArray[np.void]) -> NDArray[np.bool_]:
    one, other = (looks["greys"] - looks["greys"].mean(1, keepdims=True) for looks in (first, second))
    correlation = (one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)
    shifts = abs(first["colours"].astype(int) - second["colours"])
    return (correlation >= _LEAST_CORRELATION) & (shifts.max(1) <= _MOST_SHIFT)
