"""What every detector offers."""

from collections.abc import Sequence
from typing import Protocol

from lederr.structures import Dataset, Finding, Sample, Task
from lederr.structures.dataset import load_readable
from lederr.support.workers import Workers

_MAP_VALUES_A_BATCH = 48_000_000
_PAIRS_A_BATCH = 4_000_000  # of objects that may overlap
_NEIGHBOURS = 400  # that one object may overlap, however many its image has
_IMAGES_COUNTED = 16


class Detector(Protocol):
    """A fitted detector is pickled to the workers, unless it sets `in_process`, as one with its own threads does."""

    needs_images: bool
    notices: list[str]
    columns: tuple[str, ...]  # once fitted: the names of the values in each finding's `evidence`

    def fit(self, dataset: Dataset, workers: Workers) -> None:
        """Learn from a dataset whose entries all have a prediction, and are in a random order."""

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        """The findings for each of a batch of samples, which all have a prediction."""


def count_objects(sample: Sample) -> int:
    return len(sample.labels.regions) + len(sample.prediction.regions if sample.prediction else ())


def batch_size(dataset: Dataset) -> int:
    """Images in a batch: enough to spread the cost of each array operation, few enough to keep memory small."""
    if dataset.task is not Task.SEMANTIC:
        sampled = dataset.entries[:: len(dataset.entries) // _IMAGES_COUNTED + 1]
        pairs = [count * min(count, _NEIGHBOURS) for count in map(count_objects, load_readable(sampled))]
        fitting = _PAIRS_A_BATCH * len(pairs) // max(sum(pairs), 1)
        return max(min(fitting, 64 if dataset.task.has_outlines else 256), 1)
    largest = max((entry.image.width * entry.image.height for entry in dataset.entries), default=1)
    return max(min(_MAP_VALUES_A_BATCH // (largest * len(dataset.classes)), 32), 1)
