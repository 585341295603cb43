"""`compare`: score each model on the original and on the corrected labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from lederr.evaluation.accuracy import Accuracy, answer_image
from lederr.evaluation.average_precision import AveragePrecision, match_image
from lederr.evaluation.images import by_content, for_each
from lederr.evaluation.leaderboard import FEWEST_IMAGES, leaderboard
from lederr.evaluation.mean_iou import MeanIou, overlap_image
from lederr.formats import names_are_labels, names_are_rows
from lederr.formats.faults import counted
from lederr.structures import VOID, Classes, Dataset, Entry, Layer, Predictions, Region, Stored, Task
from lederr.structures.masks import Shape, rle_of
from lederr.support.errors import InputError
from lederr.support.seeds import generator
from lederr.support.workers import Workers

_BATCH = 32
_METRICS: dict[Task, tuple[Any, str]] = {
    Task.SEMANTIC: (MeanIou, "mIoU"),
    Task.CLASSES: (Accuracy, "accuracy"),
}  # objects have their AP

_Pair = tuple[Entry, Stored, list[Stored | None]]  # an original entry, its corrected labels, each model's prediction


@dataclass(frozen=True)
class CompareSettings:
    resamples: Annotated[int, Meta(ge=0)]


def with_classes_of(original: Dataset, corrected: Dataset) -> Dataset:
    """`original` with the classes that only `corrected` has, so that predictions of those are read too."""
    if _METRICS.get(original.task) != _METRICS.get(corrected.task):
        raise InputError(str(corrected.path), f"holds {corrected.task} labels, but {original.path} {original.task}")
    classes, theirs = original.classes.extended(corrected.classes.names), corrected.classes
    if classes.ids:
        free = {name: own for name, own in zip(theirs.names, theirs.ids, strict=False) if own not in classes.ids}
        added = tuple(free.get(name, name) for name in classes.names[len(original.classes) :])
        classes = replace(classes, ids=original.classes.ids + added)
    return replace(original, classes=classes)


def run_compare(
    original: Dataset,
    corrected: Dataset,
    models: Sequence[Predictions],
    references: Sequence[bool],
    settings: CompareSettings,
    seed: int,
    workers: Workers,
) -> dict[str, Any]:
    """All that `compare --json` prints.

    `original` has every class of `corrected`, and `models` follow it. `references` marks those that the audit used.
    """
    notices = [
        f"{labels.path} has {len(labels.faults):,} faults, which `lederr check` lists. Unusable labels are left out."
        for labels in (original, corrected)
        if labels.faults
    ]
    pairs = (_paired if original.task.has_places else _paired_whole)(original, corrected, models, notices)
    by_mask = original.task is corrected.task is Task.INSTANCES and all(model.has_outlines for model in models)
    scorer = _Scorer(original.classes, corrected.classes, by_mask, original.task)
    results = list(workers.each(scorer.image, pairs, "Matching", _BATCH))
    notices += [f"{result}. The image is left out." for result in results if isinstance(result, InputError)]
    images = [result for result in results if not isinstance(result, InputError)]
    if not images:
        raise InputError(str(corrected.path), f"no image could be compared: {results[0]}")

    changed = np.array([is_changed for is_changed, _ in images])
    metric, title = _METRICS.get(original.task, (AveragePrecision, "mask AP" if by_mask else "box AP"))
    categories = sorted(original.classes.only or range(len(original.classes)))
    scores = [
        [metric([scored[model][side] for _, scored in images], categories) for side in (0, 1)]
        for model in range(len(models))
    ]
    for model, predictions in enumerate(models):
        # The reader words this one for an audit.
        notices += [notice for notice in predictions.notices if "data.unpredicted" not in notice]
        if predictions.faults:
            notices.append(
                f"{predictions.name} has {len(predictions.faults):,} unusable predictions, which are left out."
            )
        if absent := sum(layers[model] is None for _, _, layers in pairs):
            notices.append(f"{predictions.name} has no prediction for {absent:,} images, whose labels count as missed.")
    if not changed.any():
        notices.append("The two sets of labels do not differ.")
    if len(images) < FEWEST_IMAGES:
        notices.append(f"Intervals need {FEWEST_IMAGES} images or more.")
    board = leaderboard(
        [model.name for model in models], scores, changed, settings.resamples, generator("compare", seed)
    )
    for row, is_reference in zip(board["models"], references, strict=True):
        row["reference"] = is_reference
    return {
        "metric": title,
        "images": len(images),
        "corrected_images": int(changed.sum()),
        **board,
        "warnings": [
            f"{row['name']} also served as the audit's reference, so the corrections favour it."
            for row in board["models"]
            if row["reference"]
        ],
        "notices": notices,
    }


def _paired(original: Dataset, corrected: Dataset, models: Sequence[Predictions], notices: list[str]) -> list[_Pair]:
    """The images that both have, joined by name, in the order of their ids: by that, pycocotools breaks ties."""
    namesakes = for_each([entry.image for entry in original.entries], ((one.image, one) for one in corrected.entries))
    pairs = [
        (entry, fixed.labels, [model.layers[index] for model in models])
        for index, (entry, fixed) in enumerate(zip(original.entries, namesakes, strict=True))
        if fixed and fixed.image.shape == entry.image.shape
    ]
    if not pairs:
        raise InputError(str(corrected.path), f"has no image of the same name and size as {original.path}")
    if unpaired := len(original.entries) + len(corrected.entries) - 2 * len(pairs):
        notices.append(f"{unpaired:,} images have no namesake of their size in the other labels, and are left out.")
    if all(isinstance(entry.image.id, int) for entry, _, _ in pairs):
        pairs.sort(key=lambda pair: int(pair[0].image.id or 0))
    return pairs


def _paired_whole(
    original: Dataset, corrected: Dataset, models: Sequence[Predictions], notices: list[str]
) -> list[_Pair]:
    """Every original image. One that lost its last label is in no folder or row, and pairs with no labels."""
    images, others = [entry.image for entry in original.entries], [(one.image, one.labels) for one in corrected.entries]
    if names_are_rows(corrected.format) and len(images) != len(others):
        cause = f"has {len(others):,} rows, but {original.path} {len(images):,} images, so they cannot be paired"
        raise InputError(str(corrected.path), cause)
    fixed = (by_content if names_are_labels(corrected.format) else for_each)(images, others)
    if (absent := sum(labels is None for labels in fixed)) == len(images):
        raise InputError(str(corrected.path), f"has none of the images of {original.path}")
    if absent:
        notices.append(f"The corrected labels lack {counted(absent, 'image')}, which only the original score counts.")
    if unpaired := len(others) - (len(images) - absent):
        notices.append(f"Left out {counted(unpaired, 'image')} that the original labels lack.")
    return [
        (entry, labels or Layer(), [model.layers[index] for model in models])
        for index, (entry, labels) in enumerate(zip(original.entries, fixed, strict=True))
    ]


class _Scorer:
    def __init__(self, classes: Classes, corrected: Classes, by_mask: bool, task: Task) -> None:
        self.count, self.by_mask, self.task = len(classes), by_mask, task
        self.renumbered = np.array([*map(classes.names.index, corrected.names), VOID], np.int16)

    def image(self, pair: _Pair) -> tuple[bool, list[list[Any]]]:
        """Whether its labels were changed, and each model's matches with the original and with the corrected."""
        entry, fixed, predictions = pair
        before, after, shape = entry.labels.load(), fixed.load(), entry.image.shape
        predicted = [Layer() if layer is None else layer.load() for layer in predictions]
        if before.class_map is not None and after.class_map is not None:
            maps = before.class_map, self.renumbered[after.class_map]
            overlaps = [[overlap_image(labels, layer.class_map, self.count) for labels in maps] for layer in predicted]
            return not np.array_equal(*maps), overlaps
        regions = tuple(one.replace(category=int(self.renumbered[one.category])) for one in after.regions)
        if not self.task.has_places:
            sides = before.regions, regions
            answers = [[answer_image(labels, layer.regions) for labels in sides] for layer in predicted]
            return len({frozenset(one.category for one in labels) for labels in sides}) > 1, answers
        matches = []
        for layer in predicted:
            first = match_image(before.regions, layer.regions, shape, self.by_mask)
            is_same = regions == before.regions
            matches.append([first, first if is_same else match_image(regions, layer.regions, shape, self.by_mask)])
        return self._content(before.regions, shape) != self._content(regions, shape), matches

    def _content(self, regions: Sequence[Region], shape: Shape) -> list[tuple[object, ...]]:
        """Order, ids and the rounding of another format are no correction."""
        return sorted(
            (one.category, one.crowd, rle_of(one, shape)["counts"] if self.by_mask else [round(x, 1) for x in one.box])
            for one in regions
        )
