"""Run a model that someone else trained, and put its output in the dataset's classes."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lederr.formats.faults import some
from lederr.formats.reading import ReadDataset
from lederr.formats.synonyms import match_names
from lederr.references.images import Pixels, over_images
from lederr.references.loading import abilities_of, load_model, loader_of
from lederr.references.settings import ReferenceSettings
from lederr.references.store import Coverage, Predicted, map_layer
from lederr.structures import VOID, Dataset, ImageInfo, Layer, Region, Task
from lederr.structures.boxes import Floats
from lederr.structures.whole import class_scores, whole_prediction
from lederr.support.errors import InputError
from lederr.support.shards import Shards
from lederr.support.workers import Workers

_PLACEHOLDER = re.compile(r"(class[ _]?|unnamed )?\d+|item")  # the last is Ultralytics' with `single_cls`


def run_frozen(
    name: str,
    images: Mapping[int, ImageInfo],
    dataset: Dataset,
    shards: Shards,
    settings: ReferenceSettings,
    workers: Workers,
) -> tuple[Coverage, Predicted]:
    model = abilities_of(name, settings, shards.fingerprint, workers)
    _refuse_if_unfit(name, model.tasks, dataset.task)
    mapping, notices = _match(name, model.names, dataset, settings.aliases)
    task = dataset.task if dataset.task in model.tasks else Task.BOXES
    key, class_count, is_whole = shards.fingerprint, len(dataset.classes), dataset.task is Task.CLASSES

    def predict(image: ImageInfo, pixels: Pixels) -> Layer:
        model = load_model(name, settings, key)  # a worker loads its own
        if task is Task.SEMANTIC:
            return _our_map(model.probabilities(pixels), mapping, class_count)
        if task is Task.CLASSES:
            chances = _our_chances(model.chances(pixels), mapping, class_count, model.is_multi_label)
            return whole_prediction(image, chances)
        found = model.objects(pixels, settings.min_score, task is Task.INSTANCES)
        if strange := [one.category for one in found if one.category not in range(len(mapping))]:
            raise InputError(name, f"gives the class {strange[0]}, and {len(mapping)} names are known")
        layer = our_objects(found, mapping, pixels)
        return whole_prediction(image, class_scores([layer], class_count)[0]) if is_whole else layer

    coverage = Coverage(frozenset(mapping) - {VOID}, task.has_outlines, tuple(notices))
    return coverage, over_images(predict, images, name, workers, shards)


def _refuse_if_unfit(name: str, tasks: frozenset[Task], task: Task) -> None:
    """A detector's boxes also serve for masks, and its classes for whole images."""
    if task in tasks or (Task.BOXES in tasks and task is not Task.SEMANTIC):
        return
    does = "finds objects" if Task.BOXES in tasks else "gives label maps"
    does = "classifies whole images" if Task.CLASSES in tasks else does
    need = {
        Task.SEMANTIC: "label maps need a semantic segmenter",
        Task.CLASSES: "classes of whole images need a classifier or a detector",
    }
    raise InputError(name, f"{does}, and {need.get(task, 'these labels are objects')}; try --reference self")


def are_placeholders(names: Sequence[str]) -> bool:
    return all(map(_PLACEHOLDER.fullmatch, names))


def _match(
    name: str, theirs: Sequence[str], dataset: Dataset, aliases: Mapping[str, str]
) -> tuple[tuple[int, ...], list[str]]:
    """The dataset's class for each of the model's, and notices."""
    ours = dataset.classes.names
    mapping, notices = match_names(theirs, ours, aliases), []
    advice = "Map a name with +reference.aliases.THEIRS=OURS"
    is_nameless = are_placeholders(theirs) or are_placeholders(ours)
    if set(mapping) <= {VOID} and is_nameless and len(theirs) == len(ours):
        mapping = tuple(range(len(ours)))
        notices.append(f"{name} or the dataset has only numbers for class names, so classes match by their order.")
    if set(mapping) <= {VOID}:
        known = some(list(filter(None, theirs)))
        cause = f"shares no class name with the dataset (it has {known}; the dataset has {some(ours)})"
        raise InputError(name, f"{cause}. {advice}, or use --reference self")
    covered = set(mapping)
    if unknown := [label for index, label in enumerate(ours) if label and index not in covered]:
        notices.append(f"{name} has no class for {some(unknown)}, so it is not asked about them. {advice}.")
    elif loader_of(name).is_their_own and VOID not in covered and isinstance(dataset, ReadDataset):
        notices.append(
            f"{name} has just these labels' classes, so it may have trained on these images. There it repeats the "
            "labels' errors, which hides them. To find those too, add --reference self, or predict out of fold as "
            "docs/yolo.md shows."
        )
    return mapping, notices


def our_objects(found: Sequence[Region], mapping: Sequence[int], pixels: Pixels) -> Layer:
    height, width = pixels.shape[:2]
    regions = []
    for region in found:
        left, top, right, bottom = np.clip(region.box, 0, (width, height, width, height)).round(2).tolist()
        category = mapping[region.category]
        if category != VOID and right > left and bottom > top:
            regions.append(Region(category, (left, top, right, bottom), region.outline, round(region.score, 5)))
    return Layer(tuple(regions))


def _our_chances(
    theirs: NDArray[np.floating], mapping: Sequence[int], class_count: int, is_multi_label: bool
) -> Floats:
    """What it gives to classes that the dataset lacks stays unclaimed."""
    ours = np.zeros(class_count + 1)  # VOID indexes the last
    (np.maximum if is_multi_label else np.add).at(ours, list(mapping), theirs)
    return np.minimum(ours[:-1], 1)


def _our_map(theirs: NDArray[np.float32], mapping: Sequence[int], class_count: int) -> Layer:
    ours = np.zeros((class_count + 1, *theirs.shape[1:]), np.float32)  # VOID indexes the last plane
    for plane, category in zip(theirs, mapping, strict=False):
        ours[category] += plane
    # Where the model mostly sees a class that the dataset lacks, it makes no claim.
    return map_layer(np.minimum(ours[:-1], 1) * (ours[VOID] <= 0.5))
