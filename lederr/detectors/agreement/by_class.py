"""The reference's recall and precision against the labels, for each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lederr.formats.faults import some
from lederr.structures import VOID, Classes, ClassMap, Entry, Region, Task
from lederr.structures.maps import map_regions
from lederr.structures.masks import Shape
from lederr.structures.overlap import mostly_within, region_pairs

# What was labelled, predicted, and both: in objects, or in a label map's pixels.
_COUNTS = np.dtype(
    [("category", int), ("confidence", float), ("labels", int), ("labelled", int), ("predicted", int), ("both", int)]
)
Counts = NDArray[np.void]

_MATCH = 0.5
_CONFIDENCES = np.arange(20) / 20
_POOR_F1 = 0.5
_LABELS_TO_TELL = 20


def count_matches(covered: frozenset[int], by_mask: bool, min_area: int, entry: Entry) -> Counts:
    """Of one image, for the classes that the reference predicts."""
    labels, prediction = (sample := entry.load()).labels, sample.prediction
    assert prediction is not None
    if labels.class_map is not None and prediction.class_map is not None:
        rows = _in_maps(labels.class_map, prediction.class_map, min_area)
    else:
        rows = _among_objects(labels.regions, prediction.regions, entry.image.shape, by_mask)
    return np.array([row for row in rows if row[0] in covered], _COUNTS)


def _among_objects(
    labels: Sequence[Region], predictions: Sequence[Region], shape: Shape, by_mask: bool
) -> list[tuple[float, ...]]:
    """As in COCO's AP50: `predictions` come by falling score, and each takes the best label that is left."""
    objects, crowds = [one for one in labels if not one.crowd], [one for one in labels if one.crowd]
    rows: list[tuple[float, ...]] = [(one.category, 1, 1, 1, 0, 0) for one in objects]
    pairs = region_pairs(predictions, objects, shape, by_mask).at_least(_MATCH).of_one_class(predictions, objects)
    matches = pairs.best_first().one_to_one()
    for row, (seen, in_crowd) in enumerate(zip(predictions, mostly_within(predictions, crowds).tolist(), strict=True)):
        if row in matches or not in_crowd:
            rows.append((seen.category, seen.score, 0, 0, 1, int(row in matches)))
    return rows


def _in_maps(labels: ClassMap, prediction: ClassMap, min_area: int) -> list[tuple[float, ...]]:
    given, seen = (values[labels != VOID] - VOID for values in (labels, prediction))
    size = max(given.max(initial=0), seen.max(initial=0)) + 1
    pixels = np.column_stack([np.bincount(one, minlength=size)[1:] for one in (given, seen, given[given == seen])])
    regions = map_regions(labels, np.flatnonzero(pixels[:, 0]).tolist(), min_area)
    return [
        *((category, 1, 1, 0, 0, 0) for category, _ in regions),
        *((category, 1, 0, *counts) for category, counts in enumerate(pixels.tolist()) if any(counts)),
    ]


def by_class(images: Sequence[Counts], classes: Classes) -> dict[str, Any]:
    """Models are not calibrated alike, so predictions count from the confidence at which they agree best in all."""
    rows = np.concatenate([np.zeros(0, _COUNTS), *images])

    def totals(confidence: float) -> NDArray[np.float64]:
        """(4, C) labels, and how much was labelled, predicted and both."""
        kept = rows[rows["confidence"] >= confidence]
        fields = "labels", "labelled", "predicted", "both"
        return np.array([np.bincount(kept["category"], kept[name], len(classes)) for name in fields])

    confidence = max(_CONFIDENCES, key=lambda least: _f1(*totals(least)[1:].sum(1)))
    table = [
        {
            "name": name,
            "labels": int(labels),
            "recall": round(both / labelled, 3),
            "precision": round(both / predicted, 3) if predicted else None,
            "f1": round(f1 := _f1(labelled, predicted, both), 3),
            "poor": f1 < _POOR_F1 and labels >= _LABELS_TO_TELL,
        }
        for category, (name, counts) in enumerate(zip(classes.names, totals(confidence).T.tolist(), strict=True))
        for labels, labelled, predicted, both in [counts]
        if labels and (classes.only is None or category in classes.only)
    ]
    return {"min_confidence": float(confidence), "classes": sorted(table, key=lambda row: (row["f1"], row["name"]))}


def _f1(labelled: float, predicted: float, both: float) -> float:
    return 2 * both / max(labelled + predicted, 1)


def advice(classes: Sequence[dict[str, Any]], task: Task) -> list[str]:
    """A notice for the classes that the reference misses, and one for those of which it sees far more."""
    poor = sorted((row for row in classes if row["poor"]), key=lambda row: -row["labels"])
    missed = [row for row in poor if row["recall"] < _POOR_F1]
    notices = []
    if missed:
        named = some(f"{row['name']} ({row['recall']:.0%})" for row in missed)
        notices.append(
            f"The reference finds few of the labels of {named}. Expect false findings there, and errors that it cannot "
            "see. Add a stronger model with --predictions or --reference, or keep to the other classes with --only."
        )
    if overseen := [row for row in poor if row not in missed]:
        named = some(f"{row['name']} ({row['precision']:.0%})" for row in overseen)
        notices.append(
            f"Few of the reference's predictions of {named} have a label. Review some `missing` findings there: either "
            "the labels are far from complete, or the model draws the class more widely, and another should be used."
            if task.has_places
            else f"Few of the images that the reference takes for {named} have that label. Review some findings that "
            "suggest it: either the labels often lack the class, or the model takes it more widely."
        )
    return notices
