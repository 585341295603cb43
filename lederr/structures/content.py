"""What an image holds, apart from its name and the order of any file. Samples, folds and ties follow this alone."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, groupby
from operator import attrgetter

import msgspec
import numpy as np

from lederr.structures.dataset import Dataset, Entry, ImageInfo, Layer, Sample, Stored, Task
from lederr.structures.region import Region
from lederr.support.errors import InputError
from lederr.support.files import content_hash
from lederr.support.seeds import digest, stable_hash
from lederr.support.workers import Workers

ClassNames = Sequence[str]
_Holdings = tuple[ImageInfo, Stored, list[Stored | None]]  # an image, its labels, and each reference's prediction

# Formats differ in a corner's last digits, so corners are rounded, and at a point where no usual value lies.
_ROUNDING = 0.5037
_GLIMPSE_BYTES = 16384
_IMAGES_COMPARED = 64
_SCORE = attrgetter("score")


def _gists(names: ClassNames, regions: Sequence[Region]) -> list[tuple[object, ...]]:
    return [
        (
            -float(region.score),
            (int(left + _ROUNDING), int(top + _ROUNDING), int(right + _ROUNDING), int(bottom + _ROUNDING)),
            names[region.category],
            bool(region.crowd),
        )
        for region in regions
        for left, top, right, bottom in [region.box]
    ]


class InOrder(msgspec.Struct, frozen=True, gc=False, eq=False):
    """A stored layer whose regions load by falling score, then by shape and class."""

    stored: Stored
    names: ClassNames

    def load(self) -> Layer:
        layer = self.stored.load()
        regions = sorted(layer.regions, key=_SCORE, reverse=True)
        if len(set(map(_SCORE, regions))) < len(regions):
            ties = (list(equals) for _, equals in groupby(regions, _SCORE))
            regions = [one for equals in ties for one in (self._by_shape(equals) if len(equals) > 1 else equals)]
        return Layer(tuple(regions), layer.class_map, layer.probabilities)

    def _by_shape(self, regions: list[Region]) -> list[Region]:
        keys = _gists(self.names, regions)
        if len(set(keys)) < len(keys):
            keys = [(gist, one.box, _outline(one)) for gist, one in zip(keys, regions, strict=True)]
        return [regions[at] for at in sorted(range(len(keys)), key=keys.__getitem__)]


def _outline(region: Region) -> bytes:
    return msgspec.json.encode(region.outline, enc_hook=repr, order="sorted")


def in_order(entry: Entry, names: ClassNames) -> Entry:
    return Entry(entry.image, InOrder(entry.labels, names), entry.prediction and InOrder(entry.prediction, names))


def layer_hash(layer: Layer, names: ClassNames) -> str:
    """The same in every format, and however the classes are numbered."""
    if layer.class_map is None:
        return digest([msgspec.json.encode(sorted(_gists(names, layer.regions)))])
    codes = np.array([*(stable_hash(name) % 2**16 for name in names), 0], np.uint16)
    sureness = None if layer.probabilities is None else layer.probabilities[:, ::4, ::4].max(0).round(2)
    return digest([codes[layer.class_map[::2, ::2]], sureness])


def identity(sample: Sample, names: ClassNames) -> str:
    """From the prediction, which an edit to the labels leaves alone. Where that is blank, from the labels."""
    seen = sample.prediction
    if seen and seen.origin:
        return seen.origin
    is_blank = seen is None or not (seen.regions if seen.class_map is None else np.ptp(seen.class_map))
    return layer_hash(sample.labels if seen is None or is_blank else seen, names)


def have_own_pixels(entries: Sequence[Entry]) -> bool:
    """Whether no one picture stands in for many of the images, by a sample of them."""
    paths = (entry.image.path for entry in entries[:: len(entries) // _IMAGES_COMPARED + 1])
    uses = Counter(map(content_hash, filter(None, paths)))
    return 4 * max(uses.values(), default=1) <= uses.total()


def shuffled(dataset: Dataset, references: Sequence[Sequence[Stored | None]], seed: int, workers: Workers) -> list[int]:
    """The entries' positions in a random order. Each of `references` has a prediction or None for each entry.

    The cheapest trait comes first, and the next is read only for images that are still alike.
    """
    entries, names = dataset.entries, dataset.classes.names
    ranks = list(map(cache(partial(stable_hash, "order", seed)), (entry.image.shape for entry in entries)))
    alike = list(range(len(entries)))
    is_map = dataset.task is Task.SEMANTIC
    for trait in (_glimpse,) * is_map + (_labels, _predictions, _pixels):
        originals = _originals(alike, ranks, references) if is_map and trait is _predictions else alike
        read = list(dict.fromkeys(originals))
        holdings = [(entries[at].image, entries[at].labels, [layers[at] for layers in references]) for at in read]
        batches = workers.map(partial(_each, trait, names), holdings, "Sampling", 32 if is_map else 2048)
        values = dict(zip(read, chain.from_iterable(batches), strict=True))
        for at, original in zip(alike, originals, strict=True):
            ranks[at] = stable_hash(ranks[at], values[original])
        counts = Counter(ranks)
        alike = [at for at in alike if counts[ranks[at]] > 1]
    # What is left are copies. They must scatter too, or a sample would hold all of them or none.
    for at in alike:
        counts[ranks[at]] -= 1
        ranks[at] = stable_hash(ranks[at], counts[ranks[at]])
    return sorted(range(len(entries)), key=ranks.__getitem__)


def _originals(alike: list[int], ranks: list[int], references: Sequence[Sequence[Stored | None]]) -> list[int]:
    """For each, the first whose predictions are files with the same bytes. Hashing is far quicker than decoding."""
    firsts: dict[object, int] = {}

    def held(at: int) -> Iterator[object]:
        for layers in references:
            yield (
                content_hash(file)
                if (file := getattr(layers[at], "file", None))
                else None
                if layers[at] is None
                else at
            )

    return [firsts.setdefault((ranks[at], *held(at)), at) for at in alike]


def _each(
    trait: Callable[[_Holdings, ClassNames], object], names: ClassNames, batch: Sequence[_Holdings]
) -> list[object]:
    values = []
    for holdings in batch:
        try:
            values.append(trait(holdings, names))
        except (InputError, OSError):
            values.append(None)  # the audit reports it
    return values


def _glimpse(holdings: _Holdings, names: ClassNames) -> object:
    """The middle of the image's file, which spares decoding a label map."""
    if (path := holdings[0].path) is None:
        return None
    with path.open("rb") as stream:
        return stream.seek(path.stat().st_size // 2), digest([stream.read(_GLIMPSE_BYTES)])


def _labels(holdings: _Holdings, names: ClassNames) -> object:
    return _stored_hash(holdings[1], names)


def _predictions(holdings: _Holdings, names: ClassNames) -> object:
    return [stored and _stored_hash(stored, names) for stored in holdings[2]]


def _stored_hash(stored: Stored, names: ClassNames) -> str:
    """The hash ignores the order, so none is made."""
    return layer_hash((stored.stored if isinstance(stored, InOrder) else stored).load(), names)


def _pixels(holdings: _Holdings, names: ClassNames) -> object:
    return holdings[0].path and content_hash(holdings[0].path)
