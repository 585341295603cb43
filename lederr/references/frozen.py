"""Run a model that someone else trained, and put its output in the dataset's classes."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lederr.formats.faults import some
from lederr.references.images import Pixels, over_images
from lederr.references.loading import abilities_of, load_model
from lederr.references.names import match_classes
from lederr.references.settings import ReferenceSettings
from lederr.references.store import Coverage, Predicted, map_layer
from lederr.structures import VOID, Dataset, ImageInfo, Layer, Region, Task
from lederr.support.errors import InputError
from lederr.support.shards import Shards
from lederr.support.workers import Workers


def run_frozen(
    name: str,
    images: Mapping[int, ImageInfo],
    dataset: Dataset,
    shards: Shards,
    settings: ReferenceSettings,
    workers: Workers,
) -> tuple[Coverage, Predicted]:
    model = abilities_of(name, settings, shards.fingerprint, workers)
    if dataset.task is Task.SEMANTIC and Task.SEMANTIC not in model.tasks:
        raise InputError(name, "finds objects, and label maps need a semantic segmenter; try --reference self")
    if dataset.task is not Task.SEMANTIC and Task.BOXES not in model.tasks:
        raise InputError(name, "gives label maps, and these labels are objects; try --reference self")

    ours = dataset.classes.names
    mapping = match_classes(model.names, ours, settings.aliases)
    covered = frozenset(mapping) - {VOID}
    advice = "Map a name with +reference.aliases.THEIRS=OURS"
    if not covered:
        theirs = some(list(filter(None, model.names)))
        cause = f"shares no class name with the dataset (it has {theirs}; the dataset has {some(ours)})"
        raise InputError(name, f"{cause}. {advice}, or use --reference self")
    unknown = [label for index, label in enumerate(ours) if label and index not in covered]
    notices = (f"{name} has no class for {some(unknown)}, so it is not asked about them. {advice}.",)

    task = dataset.task if dataset.task in model.tasks else Task.BOXES
    key, class_count = shards.fingerprint, len(ours)

    def predict(image: ImageInfo, pixels: Pixels) -> Layer:
        model = load_model(name, settings, key)  # a worker loads its own
        if task is Task.SEMANTIC:
            return _our_map(model.probabilities(pixels), mapping, class_count)
        return our_objects(model.objects(pixels, settings.min_score, task is Task.INSTANCES), mapping, pixels)

    coverage = Coverage(covered, task is not Task.BOXES, notices if unknown else ())
    return coverage, over_images(predict, images, name, workers, shards)


def our_objects(found: Sequence[Region], mapping: Sequence[int], pixels: Pixels) -> Layer:
    height, width = pixels.shape[:2]
    regions = []
    for region in found:
        left, top, right, bottom = np.clip(region.box, 0, (width, height, width, height)).round(2).tolist()
        category = mapping[region.category]
        if category != VOID and right > left and bottom > top:
            regions.append(Region(category, (left, top, right, bottom), region.outline, round(region.score, 5)))
    return Layer(tuple(regions))


def _our_map(theirs: NDArray[np.float32], mapping: Sequence[int], class_count: int) -> Layer:
    ours = np.zeros((class_count + 1, *theirs.shape[1:]), np.float32)  # VOID indexes the last plane
    for plane, category in zip(theirs, mapping, strict=False):
        ours[category] += plane
    # Where the model mostly sees a class that the dataset lacks, it makes no claim.
    return map_layer(np.minimum(ours[:-1], 1) * (ours[VOID] <= 0.5))
