"""`self` and SigLIP on whole images. Both start from the kept embeddings, so only a new image costs time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from lederr.formats.faults import counted
from lederr.references.settings import ReferenceSettings, SiglipSettings
from lederr.references.store import Coverage, Predicted
from lederr.references.whole.embeddings import embedded
from lederr.references.whole.probe import Probe
from lederr.structures import Dataset, ImageInfo
from lederr.structures.studied import image_key
from lederr.structures.whole import whole_prediction
from lederr.support.errors import InputError
from lederr.support.lazy import blocks
from lederr.support.seeds import stable_hash
from lederr.support.workers import Workers

_FEW_IMAGES = 5  # a class, on average
_BLOCK = 512


def run_probe(
    images: Mapping[int, ImageInfo],
    training: Dataset,
    models: Sequence[str],
    folder: Path,
    settings: ReferenceSettings,
    workers: Workers,
    seed: int,
) -> tuple[Coverage, Predicted]:
    """Predict `images` from the labels of `training`, with a probe on the embeddings of each of `models`."""
    keys, labels = {at: image_key(image) for at, image in images.items()}, defaultdict(list)
    wanted = {keys[at]: image for at, image in images.items()}
    for entry in training.entries:
        if entry.image.path and (regions := entry.labels.load().regions):
            wanted[key := image_key(entry.image)] = entry.image
            labels[key].append([label.category for label in regions])
    with ExitStack() as stack:
        stores = [stack.enter_context(embedded(name, wanted, folder, settings.device, workers)) for name in models]
        readable = {key for key in wanted if all(key in store for store in stores)}
        order = sorted(readable.intersection(labels), key=lambda key: stable_hash(seed, key))
        if len(order) < 2:
            cause = f"needs two or more different, readable and labelled images, and has {len(order)}"
            raise InputError("--reference self", cause)
        probe, stack = Probe(stores, {key: labels[key] for key in order}, len(training.classes)), stack.pop_all()

    def predicted() -> Predicted:
        with stack:
            seen = [at for at in images if keys[at] in readable]
            for at, chances in zip(seen, probe.predict([keys[at] for at in seen]), strict=True):
                yield at, whole_prediction(images[at], chances)

    classes = len({category for key in order for own in labels[key] for category in own})
    had = f"{len(order):,} images for {counted(classes, 'class')}"
    few = f"The reference `self` had only {had}, so expect false findings."
    return Coverage(probe.covered, False, (few,) * (len(order) < _FEW_IMAGES * classes)), predicted()


def run_siglip(
    images: Mapping[int, ImageInfo],
    names: Sequence[str],
    siglip: SiglipSettings,
    folder: Path,
    settings: ReferenceSettings,
    workers: Workers,
) -> tuple[Coverage, Predicted]:
    """From the class names alone."""
    from lederr.references.siglip import Siglip

    model, keys = Siglip(siglip, names, settings.device), {at: image_key(image) for at, image in images.items()}

    def predicted() -> Predicted:
        wanted = {keys[at]: image for at, image in images.items()}
        with embedded(siglip.model, wanted, folder, settings.device, workers) as store:
            seen = [at for at in images if keys[at] in store]
            for own in (seen[rows] for rows in blocks(len(seen), _BLOCK)):
                for at, chances in zip(own, model.of_vectors(store[[keys[at] for at in own]]), strict=True):
                    yield at, whole_prediction(images[at], chances)

    return Coverage(frozenset(range(len(names))), False), predicted()
