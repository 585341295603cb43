"""`lederr.predict`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lederr.commands.options import Model, Names, PathName, data_options, optional_path
from lederr.config import load_config
from lederr.formats import read_labels
from lederr.formats.classes import read_class_list
from lederr.formats.images import list_images
from lederr.formats.options import DataOptions
from lederr.references.function import name_of, run_function
from lederr.references.loading import abilities_of, require_models
from lederr.references.run import SELF, run_reference
from lederr.references.settings import ReferenceSettings
from lederr.references.store import model_identity
from lederr.structures import Classes, Dataset, Entry, ImageInfo, Layer, Task
from lederr.support.errors import InputError
from lederr.support.files import refuse_overlap
from lederr.support.progress import say
from lederr.support.workers import Workers


def predict(
    images: PathName,
    *,
    reference: Model,
    out: PathName,
    labels: PathName | None = None,
    label_images: PathName | None = None,
    cluster: str | None = None,
    task: str | None = None,
    classes: PathName | None = None,
    ignore: int | None = None,
    only: Names | None = None,
    seed: int = 0,
    overrides: Sequence[str] = (),
) -> Path:
    """Save a reference model's predictions for the folder `images`, and return `out`, which `audit` can take.

    `reference` is "self", or any model or function that `audit` takes. "self" trains on `labels`, whose images lie in
    `label_images` or else in `images`; it predicts a labelled image with a head that never saw it.
    `out` becomes a COCO results file, or for label maps a folder. If it is up to date, no model runs.
    """
    config = load_config(overrides)
    settings, options = (
        config.section("reference", ReferenceSettings),
        data_options(config, task, classes, ignore, only),
    )
    workers = config.section("run", Workers, cluster=cluster)
    name, images, out = name_of(reference) if callable(reference) else str(reference), Path(images), Path(out)
    labels, label_images = optional_path(labels), optional_path(label_images)
    model = Path(name) if name != SELF and not callable(reference) and Path(name).exists() else None
    lists = options.classes, settings.classes
    refuse_overlap(out, images, labels, label_images, *lists, model, settings.detectron2.weights)
    if name == SELF and labels is None:
        raise InputError("--reference self", "learns from labels; pass --labels LABELS")
    if callable(reference) and labels is None:
        raise InputError(name, "is a function, which has no class list; pass labels=LABELS")
    found = list_images(images)
    if labels is None:
        training = dataset = _unlabelled(found, name, settings, options, workers)
    else:
        training = read_labels(labels, options, label_images or (images if images.is_dir() else images.parent))
        dataset = replace(training, entries=_entries(found, training))
    if callable(reference):
        receipt = run_function(reference, dataset, out, settings, options, is_alone=True)
    else:
        receipt = run_reference(name, dataset, training, out, settings, workers, seed)
    for notice in receipt.coverage.notices:
        say(notice)
    for index in receipt.unseen:
        say(f"{dataset.entries[index].image.name} cannot be read, so it has no prediction.")
    return out


def _entries(found: Sequence[ImageInfo], training: Dataset) -> list[Entry]:
    """The labels' own entry for each image that has one, as that knows its id."""
    paths = {image.path.resolve(): image for image in found if image.path}
    labelled = [entry for entry in training.entries if entry.image.path and entry.image.path.resolve() in paths]
    known = {entry.image.path.resolve() for entry in labelled if entry.image.path}
    return [*labelled, *(Entry(image, Layer()) for path, image in paths.items() if path not in known)]


def _unlabelled(
    found: Sequence[ImageInfo], reference: str, settings: ReferenceSettings, options: DataOptions, workers: Workers
) -> Dataset:
    """Without labels, the classes are those of --classes, or else the model's own."""
    require_models(reference)
    model = abilities_of(reference, settings, model_identity(reference), workers)
    names = read_class_list(options.classes).names if options.classes else model.names
    tasks = Task.INSTANCES, Task.BOXES, Task.SEMANTIC, Task.CLASSES
    task = options.task or next(task for task in tasks if task in model.tasks)
    return Dataset(task, Classes.of_objects(names), [Entry(image, Layer()) for image in found])
