"""The images that a run trains on, and those that it is measured on. One process reads them for all ranks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from lederr.detectors.rcnn.entries import on_disk
from lederr.detectors.rcnn.predictions import discard_features, with_made_predictions
from lederr.detectors.rcnn.settings import DataPaths, Recipe, TrainJob
from lederr.formats import read_labels, read_predictions
from lederr.formats.files import existing
from lederr.structures import Dataset
from lederr.support.apart import call_apart
from lederr.support.errors import InputError
from lederr.support.progress import say

Splits = tuple[Dataset | None, Dataset]

# Starting a process takes a second, and inputs within these leave little behind in this one.
FEW_FILES, SMALL_FILE = 2000, 4 << 20


def prepare_splits(job: TrainJob, recipe: Recipe, to_train: bool, folder: Path) -> Splits:
    """Their entries lie in `folder`. Predictions that are lacking are made first."""
    work = partial(_write_splits, job, recipe, to_train, folder)
    return work() if _is_small(job) else call_apart(work, "preparing the dataset")


def _is_small(job: TrainJob) -> bool:
    paths = [path for one in (job.train, job.validation) for path in (one.labels, one.images, one.predictions) if path]
    files: Iterator[Path] = chain.from_iterable(path.rglob("*") for path in paths if path.is_dir())
    is_many = any(islice(files, FEW_FILES, None))
    return not is_many and all(path.stat().st_size <= SMALL_FILE for path in paths if path.is_file())


def _write_splits(job: TrainJob, recipe: Recipe, to_train: bool, folder: Path) -> Splits:
    training, held = _read_splits(job, recipe, to_train)
    discard_features(job)
    return on_disk(training, folder / "train") if training and to_train else None, on_disk(held, folder / "validation")


def _read_splits(job: TrainJob, recipe: Recipe, to_train: bool) -> Splits:
    if not job.validation.labels:
        # A block, not a random draw: neighbouring names are often frames of one video.
        whole = _labels("train", job, recipe)
        whole = _predicted("train", whole, whole, job, recipe)
        entries = sorted(whole.entries, key=lambda entry: entry.image.name)
        kept = max(1, len(entries) - round(job.validation.holdout * len(entries)))
        return replace(whole, entries=entries[:kept]), replace(whole, entries=entries[kept:])
    training = _labels("train", job, recipe) if to_train or "validation" in job.to_predict else None
    held = _labels("validation", job, recipe)
    if training and (held.task != training.task or set(held.classes.names) - set(training.classes.names)):
        raise InputError(job.validation.labels, "has another task, or more classes, than the training labels")
    predicted = _predicted("train", training, training, job, recipe) if training and to_train else None
    return predicted, _predicted("validation", held, training or held, job, recipe)


def labels_of(split: str, job: TrainJob) -> Path:
    if (labels := getattr(job, split).labels) is None:
        raise InputError(f"setting {split}.labels", "is not set; give its path, or choose an `experiment`")
    return existing(labels)


def _labels(split: str, job: TrainJob, recipe: Recipe) -> Dataset:
    source: DataPaths = getattr(job, split)
    dataset = read_labels(labels_of(split, job), job.data, source.images)
    dataset.task.require_places(labels_of(split, job), "`lederr train`")
    if (recipe.composite.image or split in job.to_predict) and not any(entry.image.path for entry in dataset.entries):
        raise InputError(source.images or labels_of(split, job), f"none of the images was found; set {split}.images")
    return dataset


def _predicted(split: str, dataset: Dataset, training: Dataset, job: TrainJob, recipe: Recipe) -> Dataset:
    """The images that have all that a composite needs."""
    source: DataPaths = getattr(job, split)
    if source.predictions is None or split in job.to_predict:
        dataset = with_made_predictions(split, dataset, training, job, recipe)
    else:
        dataset = dataset.with_predictions(read_predictions(source.predictions, dataset, job.data))
    predicted = (entry for entry in dataset.entries if entry.prediction is not None)
    usable = [entry for entry in predicted if entry.image.path is not None or not recipe.composite.image]
    if not usable:
        raise InputError(source.predictions or job.out, f"has no prediction for any usable image of {source.labels}")
    for notice in dataset.notices:
        say(notice)
    if left_out := len(dataset.entries) - len(usable):
        say(f"{source.labels}: left out {left_out} images that lack a prediction or their pixels.")
    if dataset.faults:
        say(f"{source.labels}: {len(dataset.faults)} faults; `lederr check` lists them.")
    return replace(dataset, entries=usable)
