"""The reference's predictions, for a run that is given none. They lie in the run's folder, and are made once."""

import shutil
from dataclasses import replace

import msgspec
import numpy as np

from lederr.detectors.rcnn.settings import Recipe, TrainJob
from lederr.references.run import run_reference
from lederr.references.selftrained.plan import MOST_STEPS_ON_A_CPU
from lederr.references.store import read_saved
from lederr.structures import VOID, Dataset, Entry, Layer, Stored, Task
from lederr.support.progress import say


def with_made_predictions(split: str, dataset: Dataset, training: Dataset, job: TrainJob, recipe: Recipe) -> Dataset:
    """`self` learns from `training`, and predicts each image with a head that never saw it."""
    own, name = job.reference.self, job.reference.model
    # A short trial of the Cascade should not wait hours for its reference.
    most = max(recipe.solver.steps, own.min_steps)
    on_a_cpu = min(own.max_steps_cpu or MOST_STEPS_ON_A_CPU, most)
    own = replace(own, max_steps_cpu=on_a_cpu, max_steps_gpu=min(own.max_steps_gpu, most))
    own = replace(own, cache=own.cache or job.made_predictions / ".features")  # both splits' heads train on these
    device = job.runtime.device if job.reference.device == "auto" else job.reference.device
    settings = replace(job.reference, self=own, device=device)
    out = job.made_predictions / (split if dataset.task is Task.SEMANTIC else f"{split}.json")
    say(f"{split}.predictions: there are none, so those of {name} are kept in {out}.")
    dataset = _in_classes_of(training, dataset)
    receipt = run_reference(name, dataset, training, out, settings, job.run, recipe.seed)
    return dataset.with_predictions(read_saved(name, out, receipt, dataset, job.data))


def discard_features(job: TrainJob) -> None:
    shutil.rmtree(job.made_predictions / ".features", ignore_errors=True)


class _Renumbered(msgspec.Struct, frozen=True, gc=False, eq=False):
    stored: Stored
    categories: tuple[int, ...]

    def load(self) -> Layer:
        layer = self.stored.load()
        if layer.class_map is not None:
            return Layer(class_map=np.array([*self.categories, VOID], np.int16)[layer.class_map])
        return Layer(tuple(region.replace(category=self.categories[region.category]) for region in layer.regions))


def _in_classes_of(training: Dataset, dataset: Dataset) -> Dataset:
    """A validation set may list fewer classes, or number them otherwise."""
    if dataset.classes.names == training.classes.names:
        return dataset
    categories = tuple(map(training.classes.names.index, dataset.classes.names))
    entries = [Entry(entry.image, _Renumbered(entry.labels, categories)) for entry in dataset.entries]
    return replace(dataset, classes=training.classes, entries=entries)
