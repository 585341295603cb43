"""Compute features, train a head for each fold, and predict every image with a head that never saw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypedDict

import numpy as np
import torch

from lederr.references.images import Pixels, over_images
from lederr.references.selftrained.backbone import extract
from lederr.references.selftrained.examples import LabelledImage, make_example
from lederr.references.selftrained.features import Extractor, StoredImage
from lederr.references.selftrained.label_maps import MapHead
from lederr.references.selftrained.network import Head
from lederr.references.selftrained.objects import ObjectHead
from lederr.references.selftrained.plan import SOURCE, Plan, count_steps
from lederr.references.selftrained.scale import TOKEN
from lederr.references.selftrained.training import train
from lederr.references.settings import ReferenceSettings, SelfSettings
from lederr.references.store import Coverage, Predicted, model_identity
from lederr.structures import Dataset, ImageInfo, Layer, Task
from lederr.structures.dataset import load_readable
from lederr.structures.studied import image_key
from lederr.support.device import pick_device
from lederr.support.errors import InputError
from lederr.support.files import prune
from lederr.support.progress import progress
from lederr.support.seeds import stable_hash
from lederr.support.shards import Shards, write_shard
from lederr.support.weights import Weights, weights_of, with_weights
from lederr.support.workers import Workers

_FEW_IMAGES = 20
_WORTH_A_HEAD = 0.1
_STEPS_WORTH_A_PROCESS = 250


class TrainedHead(TypedDict):
    weights: Weights
    depth: int  # of the features
    seen: list[str]  # the `image_key` of each image that it trained on
    classes: list[int]  # that these have labels of


def run_self(
    images: Mapping[int, ImageInfo],
    training: Dataset,
    plan: Plan,
    shards: Shards,
    settings: ReferenceSettings,
    workers: Workers,
) -> tuple[Coverage, Predicted]:
    """Predict `images` from the labels of `training`. Heads that the `plan` has already are not trained again."""
    own = settings.self
    folder = (own.cache or plan.folder) / f"features-{stable_hash(model_identity(own.backbone), own.layers):016x}"
    extractor = Extractor(own.backbone, own.layers, settings.device, plan.scale, folder)
    keys, seen = set(map(image_key, images.values())), {fold: set(head["seen"]) for fold, head in plan.heads().items()}
    if not seen or keys.intersection(*seen.values()):
        examples = prepare(training, plan, extractor, shards.folder, settings, workers)
        _train_heads(plan, _heads_due(keys, list(examples), seen, own.folds), examples, training, settings, workers)
    trained: list[TrainedHead] = list(plan.heads().values())
    count = len({key for head in trained for key in head["seen"]})
    few = (f"The reference `self` learned from only {count} images, so expect false findings.",)
    classes = frozenset(category for head in trained for category in head["classes"])
    coverage = Coverage(classes, training.task is not Task.BOXES, few if count < _FEW_IMAGES else ())
    heads = [
        (
            frozenset(one["seen"]),
            with_weights(new_head(training.task, len(training.classes), [], one["depth"], own), one["weights"]),
        )
        for one in trained
    ]
    return coverage, over_images(
        _Predictor(extractor, heads, settings.min_score), images, "self: predicting", workers, shards
    )


def _heads_due(wanted: set[str], examples: Sequence[str], seen: Mapping[int, set[str]], folds: int) -> list[int]:
    """The folds with a `wanted` image that their head has `seen`, or that have no head yet."""
    parts = {fold: wanted.intersection(examples[fold::folds]) for fold in range(folds)}
    # Any head may predict an image that none trains on. Many such images earn one more, trained on every example.
    outsiders = wanted.difference(examples)
    parts[folds] = outsiders if len(outsiders) > _WORTH_A_HEAD * len(wanted) else set()
    due = [fold for fold, part in parts.items() if part and (fold not in seen or part & seen[fold])]
    # An image that is no longer an example may be known to every head.
    return due or [folds]


@dataclass(frozen=True)
class _Predictor:
    extractor: Extractor
    heads: Sequence[tuple[frozenset[str], Head]]  # each with the images that it has seen
    min_score: float

    def __call__(self, image: ImageInfo, pixels: Pixels) -> Layer:
        key, stored = image_key(image), self.extractor.stored(image)
        head = next(head for seen, head in reversed(self.heads) if key not in seen)
        view = stored.load() if stored.exists() else self.extractor(image, pixels)
        return head.to(pick_device(self.extractor.device)).predict(view, image.shape, self.min_score)


def _train_heads(
    plan: Plan,
    folds: Sequence[int],
    examples: Mapping[str, LabelledImage],
    training: Dataset,
    settings: ReferenceSettings,
    workers: Workers,
) -> None:
    own, device = settings.self, pick_device(settings.device)
    if len(examples) < 2:
        raise InputError(SOURCE, f"needs two or more readable, labelled images, and has {len(examples)}")
    if not any(len(example.categories) for example in examples.values()):
        raise InputError(SOURCE, "the images have no labels to learn from")
    most = own.max_steps_cpu if device.type == "cpu" else own.max_steps_gpu
    jobs = []
    for fold in folds:
        others = {key: one for position, (key, one) in enumerate(examples.items()) if position % own.folds != fold}
        steps = count_steps([one.shape for one in others.values()], own, most)
        jobs.append(_Job(others, steps, stable_hash(plan.seed, fold), plan.head_path(fold)))
    work = partial(_train_head, training.task, len(training.classes), settings)
    workers.together(work, jobs, is_long=any(job.steps >= _STEPS_WORTH_A_PROCESS for job in jobs))


@dataclass(frozen=True)
class _Job:
    examples: Mapping[str, LabelledImage]
    steps: int
    seed: int
    out: Path


def _train_head(task: Task, classes: int, settings: ReferenceSettings, job: _Job) -> None:
    examples, device = list(job.examples.values()), pick_device(settings.device)
    depth = examples[0].view.load().features.shape[2]
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        progress("self: training", job.steps) as advance,
    ):
        torch.manual_seed(job.seed)
        head = new_head(task, classes, examples, depth, settings.self).to(device, memory_format=torch.channels_last)
        train(head, examples, job.steps, job.seed, advance)
    taught = np.unique(np.concatenate([example.categories for example in examples])).tolist()
    write_shard(job.out, TrainedHead(weights=weights_of(head), depth=depth, seen=list(job.examples), classes=taught))


def new_head(task: Task, classes: int, examples: Sequence[LabelledImage], depth: int, settings: SelfSettings) -> Head:
    if task is Task.SEMANTIC:
        return MapHead(examples, depth, settings.width, classes)
    return ObjectHead(examples, depth, settings.width, classes, with_masks=task is Task.INSTANCES)


def prepare(
    training: Dataset, plan: Plan, extractor: Extractor, work: Path, settings: ReferenceSettings, workers: Workers
) -> dict[str, LabelledImage]:
    """The examples that fit the disk, by `image_key`, in the plan's order."""
    own = settings.self
    # This also meets a bad backbone here, and not in a worker.
    depth = extract(own.backbone, own.layers, settings.device, np.zeros((64, 64, 3), np.uint8), (64, 64)).shape[2]
    sizes = [np.prod(plan.scale.shape(entry.image)) * (5 + 2 * depth / TOKEN**2) for entry in plan.entries]
    fitting = max(int(np.searchsorted(np.cumsum(sizes), own.cache_gb * 1e9)), own.folds)
    chosen = {extractor.stored(entry.image): entry for entry in plan.entries[:fitting]}
    if own.cache is None:
        _keep_only(chosen, plan.folder)
    absent = {stored: entry.image for stored, entry in chosen.items() if not stored.exists()}
    for stored, view in over_images(extractor, absent, "self: features", workers):
        stored.save(view)

    examples = {}
    for position, (stored, entry) in enumerate(chosen.items()):
        for sample in load_readable([entry] if stored.exists() else []):
            shape, dense = plan.scale.shape(sample.image), work / f"labels-{position}.npy"
            examples[image_key(entry.image)] = make_example(sample, training.task, stored, shape, dense)
    return examples


def _keep_only(views: Mapping[StoredImage, object], folder: Path) -> None:
    wanted = {file for view in views for file in view.files}
    for features in folder.glob("features-*"):
        prune(features, wanted)
