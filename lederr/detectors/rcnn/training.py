"""Start a run, or take it up where it stopped."""

import ctypes
import platform
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from lederr.composite import channel_statistics
from lederr.detectors.rcnn.card import RunCard
from lederr.detectors.rcnn.download import download_models
from lederr.detectors.rcnn.examples import ExampleStream, make_examples
from lederr.detectors.rcnn.folder import (
    CHECKPOINT,
    FINAL,
    SHARPENER,
    Saved,
    load_state,
    refuse_foreign_files,
    write_config,
)
from lederr.detectors.rcnn.ranks import Ranks
from lederr.detectors.rcnn.settings import InferenceSettings, Recipe, RuntimeSettings, TrainJob
from lederr.detectors.rcnn.splits import labels_of
from lederr.detectors.rcnn.trainer import Trainer
from lederr.detectors.sharpening.frames import MOST_FRAMES, frames_to_learn_from
from lederr.detectors.sharpening.training import train_sharpener
from lederr.structures import Dataset
from lederr.support.errors import InputError
from lederr.support.progress import track
from lederr.support.seeds import generator

_IMAGES_FOR_STATISTICS = 500
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def fixed_settings(job: TrainJob, recipe: Recipe, resolved: dict[str, Any]) -> dict[str, Any]:
    """Those that must stay as they are for the run to resume."""
    holdout = {"holdout": 0.0 if job.validation.labels else job.validation.holdout}
    reference: dict[str, Any] = {"model": None}
    if "train" in job.to_predict:
        reference = {key: resolved["reference"][key] for key in ("model", "min_score", "max_side", "aliases", "self")}
        reference["self"] = reference["self"] | {"cache": None}
    inputs = {"data": resolved["data"], "train": resolved["train"], "validation": holdout, "reference": reference}
    return msgspec.to_builtins(recipe) | inputs


def new_card(examples: ExampleStream, settings: dict[str, Any], inference: InferenceSettings, ranks: Ranks) -> RunCard:
    """The channel statistics come from a crop of each training image, or of a sample of them."""
    count = min(len(examples.frames), _IMAGES_FOR_STATISTICS)
    composites = (examples[number].composite for number in track(range(count), "Channel statistics", count))
    mean, deviation = ranks.from_leader(lambda: channel_statistics(composites))
    palette = dict(zip(examples.scope.classes.names, map(tuple, examples.painter.palette.tolist()), strict=True))
    recipe = examples.recipe
    network = recipe.composite, recipe.model, recipe.crops.max_side, recipe.noise.min_area
    return RunCard(examples.scope.task, palette, mean, deviation, *network, inference, settings)


def saved_state(out: Path, settings: dict[str, Any]) -> Saved | None:
    """What an earlier start of this same run left in `out`."""
    path = next((out / name for name in (FINAL, CHECKPOINT) if (out / name).exists()), None)
    if path is None:
        return None
    card, state = load_state(path)
    before, now = dict(_flat(card.trained_with)), dict(_flat(settings))
    changed = (f"{key} was {value}" for key, value in before.items() if now.get(key, value) != value)
    if named := ", ".join(islice(changed, 3)):
        raise InputError(out, f"holds a run with other settings ({named}); choose another `out`")
    return card, state


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, msgspec.json.encode(value).decode()


def check_start(job: TrainJob, recipe: Recipe, saved: Saved | None, ranks: Ranks) -> None:
    """Meet now what would otherwise fail after hours of predicting."""
    if recipe.solver.batch % ranks.count:
        cause = f"{recipe.solver.batch} crops cannot be shared evenly among {ranks.count} ranks"
        raise InputError("setting solver.batch", cause)
    refuse_foreign_files(job.out)
    if not job.train.scenes:
        labels_of("train", job)
    if saved is None:
        ranks.from_leader(lambda: download_models(job, recipe))


def train_run(
    job: TrainJob, recipe: Recipe, dataset: Dataset, resolved: dict[str, Any], saved: Saved | None, ranks: Ranks
) -> None:
    """`resolved` is the whole configuration, to be kept with the run."""
    examples = make_examples(dataset, recipe, job.runtime.cache_mb)
    card, checkpoint = saved or (new_card(examples, fixed_settings(job, recipe, resolved), job.inference, ranks), None)
    if saved and (dataset.task, dataset.classes.names) != (card.task, tuple(card.palette)):
        raise InputError(job.out, "holds a run that began on another task or other classes; choose another `out`")
    if ranks.leads:
        write_config(job.out, resolved)
    if checkpoint and SHARPENER in checkpoint:
        sharpener = checkpoint[SHARPENER]
    else:
        sharpener = ranks.from_leader(lambda: _train_sharpener(dataset, examples, ranks))
    train_cascade(examples, replace(card, inference=job.inference), checkpoint, job.out, job.runtime, ranks, sharpener)


def _train_sharpener(dataset: Dataset, examples: ExampleStream, ranks: Ranks) -> dict[str, Any] | None:
    recipe, scope = examples.recipe, examples.scope
    spread = dataset.entries[:: max(len(dataset.entries) // MOST_FRAMES, 1)]
    entries = [spread[at] for at in generator("sharpener", recipe.seed).permutation(len(spread)).tolist()]
    frames = frames_to_learn_from(entries, scope, recipe.sharpener, 1, recipe.seed) if recipe.composite.image else None
    return train_sharpener(frames, recipe.sharpener, str(ranks.device)).state() if frames else None


def train_cascade(
    examples: ExampleStream,
    card: RunCard,
    checkpoint: dict[str, Any] | None,
    out: Path,
    runtime: RuntimeSettings,
    ranks: Ranks,
    sharpener: dict[str, Any] | None = None,
) -> None:
    recipe = examples.recipe
    if ranks.device.type == "cpu" and platform.libc_ver()[0] == "glibc":
        # Else glibc returns each step's tensors to the kernel, only to fault them in again at the next.
        ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**30)
    trainer = Trainer(card, recipe, ranks, checkpoint)
    begun = f"Resuming at step {trainer.record.steps} of" if checkpoint else "Training for"
    hardware = f"{ranks.count} × {ranks.device.type} in {str(trainer.dtype).removeprefix('torch.')}"
    ranks.say(f"{begun} {recipe.solver.steps} steps on {len(examples.frames)} images, with {hardware}.")
    trainer.run(examples, out, runtime, {SHARPENER: sharpener})
