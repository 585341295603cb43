"""A row of scores for each image, and a column for each of the model's classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lederr.formats.classes import class_finder, read_class_list
from lederr.formats.coco.document import Id
from lederr.formats.faults import FaultCause, counted, some
from lederr.formats.names import spread
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.objects import fill_unpredicted
from lederr.formats.whole.predictions.agreement import (
    Labelled,
    Surest,
    class_numbers,
    class_pairs,
    exclude_each_other,
    judge,
    labelled_sample,
    matched_classes,
)
from lederr.formats.whole.predictions.packing import PackedScores, in_classes, packed_rows
from lederr.formats.whole.predictions.scales import SLACK, scale_of
from lederr.structures import Predictions, Stored
from lederr.structures.boxes import Floats
from lederr.support.errors import InputError
from lederr.support.lazy import blocks

_SCORES_AT_ONCE = 1 << 21


def place_matrix(
    matching: Matching, matrix: NDArray[Any], rows: dict[int, int], names: Sequence[str] = (), is_by_order: bool = False
) -> Predictions:
    """`rows` has each predicted entry's row of the (N, K) `matrix`, which may lie on disk. `names` are its columns'."""
    entries, count = matching.dataset.entries, len(matching.dataset.classes)
    sample = labelled_sample(matching, list(rows))
    is_binary = matrix.shape[1] == 1 and count == 2
    some_rows = _values(matrix, spread(list(rows.values()), max(20, _SCORES_AT_ONCE // 8 // matrix.shape[1])))
    if not len(some_rows := some_rows[(some_rows < np.inf).all(1)]):
        raise InputError(matching.source, "holds no usable prediction, but NaN or infinity")
    scale = scale_of(matching, some_rows, exclude_each_other(sample), matrix.dtype == np.uint8)
    if is_binary:
        ours = matching.dataset.classes.names
        names = ours[::-1] if names and class_finder(ours)(names[0]) == 0 else ours
        matching.tell(f"its one score is read as that of the class {names[1]!r}.")

    def scores_of(own: Sequence[int]) -> tuple[Floats, NDArray[np.bool_]]:
        """And which rows are sound."""
        values = _values(matrix, [rows[at] for at in own])
        values[~(is_sound := (values < np.inf).all(1))] = 0
        scores = scale(values)
        is_sound &= (scores.min(1) >= -SLACK) & (scores.max(1) <= 1 + SLACK)
        scores = np.clip(scores, 0, 1)
        return np.hstack([1 - scores, scores]) if is_binary else scores, is_sound

    surest = {one.at: _surest(*scores_of([one.at])) for one in sample}.__getitem__
    width = matrix.shape[1] + is_binary
    mapping = _columns(matching, width, names, sample, surest)
    if left := [names[at] if names else at for at in range(width) if at not in mapping]:
        matching.tell(f"left out {counted(len(left), 'class')} that the labels lack: {some(left)}.")
    layers: list[Stored | None] = [None] * len(entries)
    predicted, unsound = list(rows), []
    for block in blocks(len(predicted), _SCORES_AT_ONCE // max(width, count)):
        scores, is_sound = scores_of(predicted[block])
        for at, pairs, sound in zip(
            predicted[block], packed_rows(in_classes(scores, mapping, count)), is_sound, strict=True
        ):
            layers[at] = PackedScores(entries[at].image, pairs)
            unsound += [at] * (not sound)
    fill_unseen(matching, layers)
    for at in unsound:
        detail = f"the scores for {entries[at].image.name} hold NaN, or lie outside the others' range"
        matching.fault(FaultCause.BAD_PREDICTION, matching.source, detail)
        layers[at] = None
    judge(matching, sample, surest, mapping, layers, is_by_order)
    covered = frozenset(mapping.values())
    return Predictions(matching.source.stem, layers, covered, False, matching.faults, matching.notices, is_by_order)


def fill_unseen(matching: Matching, layers: list[Stored | None]) -> None:
    """A classifier has a score for each image that it saw."""
    options = replace(matching.options, unpredicted=matching.options.unpredicted or "skip")
    fill_unpredicted(replace(matching, options=options), layers)


def _values(matrix: NDArray[Any], rows: Sequence[int]) -> Floats:
    return np.asarray(matrix[rows], np.float64)


def _surest(scores: Floats, is_sound: NDArray[np.bool_]) -> list[Id]:
    likely = np.flatnonzero(scores[0] >= 0.5).tolist()
    return [int(scores[0].argmax()), *likely] if is_sound[0] and scores[0].any() else []


def _columns(
    matching: Matching, width: int, names: Sequence[str], sample: Sequence[Labelled], surest: Surest
) -> dict[Id, int]:
    if file := matching.options.prediction_classes:
        if len((listed := read_class_list(file)).names) != width:
            cause = f"has {counted(width, 'column')}, but {file} lists {counted(len(listed.names), 'class')}"
            raise InputError(matching.source, cause)
        ids = listed.ids or range(width)
        by_id = matched_classes(matching, ids, {}, [], surest)
        return {column: by_id[own] for column, own in enumerate(ids) if own in by_id}
    if names:
        return matched_classes(matching, range(width), dict(enumerate(names)), sample, surest)
    plain, *others = _readings(matching, width)
    pairs = class_pairs(sample, surest, plain)

    def agreed(mapping: dict[Id, int]) -> int:
        return sum(count for (own, label), count in pairs.items() if mapping.get(own) == label)

    if others and agreed(others[0]) > 1.5 * agreed(plain) + 2 and not matching.options.trust_predictions:
        ordered = [matching.dataset.classes.names[at] for _, at in sorted(others[0].items())]
        matching.tell(f"its columns are read as {some(ordered)}, which agrees better with the labels.")
        return others[0]
    return plain


def _readings(matching: Matching, width: int) -> list[dict[Id, int]]:
    """Of columns without names: as the classes' positions, or their numbers. The plainest comes first."""
    classes = matching.dataset.classes
    numbers, readings = class_numbers(classes), list[dict[Id, int]]()
    if numbers and max(numbers) < width:
        readings.append({own: at for at, own in enumerate(numbers)})
    if width == len(classes):
        # ImageFolder sorts its folders as text: 0, 1, 10, 2.
        is_first = not classes.ids and list(classes.names) == sorted(classes.names)
        readings.insert(0 if is_first else len(readings), {at: at for at in range(width)})
    if not readings and numbers and max(numbers) == width and not _is_used(matching, numbers, 0):
        matching.tell("the labels count from 1, so its first column is read as class 1.")
        readings.append({own - 1: at for at, own in enumerate(numbers) if own})
    if not readings:
        sizes = f"has scores for {counted(width, 'class')}, but the labels have {len(classes)}: {some(classes.names)}"
        raise InputError(matching.source, f"{sizes}. List the model's classes in data.prediction_classes=FILE")
    return readings


def _is_used(matching: Matching, numbers: Sequence[int], number: int) -> bool:
    labels = (label for entry in matching.dataset.entries for label in entry.labels.load().regions)
    return number in numbers and any(numbers[label.category] == number for label in labels)
