"""How well a reference agrees with the labels: too little to judge a class, or so well that it must have seen them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from lederr.detectors.agreement.by_class import advice, by_class, count_matches
from lederr.detectors.agreement.echo import echo_notices, measure_echo
from lederr.detectors.base import batch_size
from lederr.structures import Dataset, Entry, Predictions, Task
from lederr.structures.content import in_order
from lederr.support.workers import Workers

_IMAGES = {Task.BOXES: 1000, Task.INSTANCES: 400, Task.SEMANTIC: 32, Task.CLASSES: 2000}
_MATCHED_BY = {Task.SEMANTIC: "pixel", Task.CLASSES: "class"}


def measure_agreement(
    dataset: Dataset, suspects: Sequence[Predictions], min_area: int, order: Sequence[int], workers: Workers
) -> tuple[dict[str, Any], list[str]]:
    """The summary's `agreement` for the dataset's predictions, and notices. `suspects` may have seen the labels."""
    joint, names, size = dataset.predictions, dataset.classes.names, batch_size(dataset)
    assert joint is not None
    positions = order[: _IMAGES[dataset.task]]
    chosen = [dataset.entries[at] for at in positions]

    def sampled(predictions: Predictions) -> list[Entry]:
        layers = (predictions.layers[at] for at in positions)
        return [Entry(one.image, one.labels, layer) for one, layer in zip(chosen, layers, strict=True) if layer]

    by_mask = dataset.task is Task.INSTANCES and joint.has_outlines
    count = partial(count_matches, joint.covered, by_mask, min_area)
    ordered = [in_order(entry, names) for entry in chosen]
    images = workers.each_readable(count, ordered, "Measuring the agreement", size)
    matched_by = _MATCHED_BY.get(dataset.task, "mask" if by_mask else "box")
    agreement: dict[str, Any] = {"images": len(images), "matched_by": matched_by} | by_class(images, dataset.classes)
    notices = advice(agreement["classes"], dataset.task)
    for one in suspects:
        measure = partial(measure_echo, dataset.task, one.covered, min_area)
        echoes = workers.each_readable(measure, sampled(one), "Checking the reference", size)
        notices += echo_notices(dataset.task, one.name, echoes)
    return agreement, notices
