"""Two Cascades for one audit. Each trains on half of the images, and is asked only about the others."""

import shutil
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import torch

from lederr.config import load_config
from lederr.detectors.candidates import Scope
from lederr.detectors.rcnn.backbone import TimmBackbone
from lederr.detectors.rcnn.detector import CascadeDetector
from lederr.detectors.rcnn.examples import make_examples
from lederr.detectors.rcnn.folder import FINAL
from lederr.detectors.rcnn.frames import things_of
from lederr.detectors.rcnn.ranks import Ranks
from lederr.detectors.rcnn.settings import CascadeSettings, CascadeSize, InferenceSettings, Recipe, RuntimeSettings
from lederr.detectors.rcnn.training import new_card, saved_state, train_cascade
from lederr.structures import Dataset, Entry
from lederr.structures.boxes import areas
from lederr.structures.content import layer_hash
from lederr.structures.dataset import load_readable
from lederr.support.device import pick_device
from lederr.support.progress import say, track
from lederr.support.seeds import stable_hash
from lederr.support.shards import fingerprint
from lederr.support.workers import Workers

HALVES = 2
_IMAGES_FOR_SCALE = 100
_LEAST_SIDE, _LEAST_STEPS = 64, 100


@dataclass(frozen=True)
class Plan:
    """The settings of `configs/train.yaml` that suit the device."""

    recipe: Recipe
    inference: InferenceSettings
    runtime: RuntimeSettings
    size: CascadeSize
    device: torch.device

    @classmethod
    def of(cls, settings: CascadeSettings, min_area: int, seed: int) -> "Plan":
        device = pick_device(settings.device, "cascade.device")
        size = settings.cpu if device.type == "cpu" else settings.gpu
        keys = ["noise=human", f"data.min_area={min_area}", f"seed={seed}", *size.keys, *settings.overrides]
        config = load_config(keys, "train")
        recipe, inference = config.section("", Recipe), config.section("inference", InferenceSettings)
        TimmBackbone(recipe.model, recipe.composite.names, recipe.model.pretrained)  # a failed download shows now
        return cls(recipe, inference, config.section("runtime", RuntimeSettings), size, device)

    def recipe_for(self, dataset: Dataset) -> Recipe:
        recipe, sides, lengths = self.recipe, [np.zeros(0)], []
        for sample in load_readable(dataset.entries[:_IMAGES_FOR_SCALE]):
            sides.append(np.sqrt(areas(things_of(sample, dataset.classes, recipe.noise.min_area))))
            lengths += [max(sample.image.shape)] * len(sides[-1])
        fitting = np.median(self.size.object_side * np.array(lengths) / np.concatenate(sides).clip(1)) if lengths else 0
        max_side = recipe.crops.max_side or max(round(fitting), _LEAST_SIDE)
        wanted = max(round(self.size.epochs * len(dataset.entries) / HALVES / recipe.solver.batch), _LEAST_STEPS)
        solver = replace(recipe.solver, steps=min(wanted, recipe.solver.steps))
        return replace(recipe, crops=replace(recipe.crops, max_side=max_side), solver=solver)


def train_halves(
    dataset: Dataset, scope: Scope, plan: Plan, seed: int, least_labels: int, folder: Path
) -> list[CascadeDetector]:
    """For each half, the Cascade of the other; or none, with too little data. Those in `folder` are taken up again."""
    labels = 0
    names, halves, contents = dataset.classes.names, [list[Entry]() for _ in range(HALVES)], []
    pictured = [entry for entry in dataset.entries if entry.image.path]
    for entry in track(pictured, "Halving the images", len(pictured)):
        for sample in load_readable([entry]):
            contents.append((scope.identity(sample), layer_hash(sample.labels, names)))
            halves[stable_hash(seed, contents[-1][0]) % HALVES].append(entry)
            labels += len(things_of(sample, dataset.classes, plan.recipe.noise.min_area))
    if not all(halves) or labels < least_labels:
        return []
    recipe = plan.recipe_for(replace(dataset, entries=pictured))
    things = dataset.classes.things_by_name()
    runs = folder / fingerprint([recipe, dataset.task, names, things, contents], [one.image.path for one in pictured])
    for stale in set(folder.glob("[0-9a-f]" * len(runs.name))) - {runs}:  # `folder` may link to one with other things
        shutil.rmtree(stale, ignore_errors=True)
    return [_trained(dataset, halves[1 - half], recipe, plan, runs / str(half + 1)) for half in range(HALVES)]


def _trained(dataset: Dataset, entries: Sequence[Entry], recipe: Recipe, plan: Plan, out: Path) -> CascadeDetector:
    inference, ranks = plan.inference, Ranks(plan.device)
    if not (out / FINAL).exists():
        say(f"Cascade {out.name} of {HALVES}.")
        runtime, settings = plan.runtime, msgspec.to_builtins(recipe)
        examples = make_examples(replace(dataset, entries=entries), recipe, runtime.cache_mb)
        card, checkpoint = saved_state(out, settings) or (new_card(examples, settings, inference, ranks), None)
        try:
            train_cascade(examples, card, checkpoint, out, runtime, ranks)
        except SystemExit as stop:
            if stop.code == 128 + signal.SIGINT:  # as anywhere else in an audit, so that a notebook lives on
                raise KeyboardInterrupt from None
            raise
    detector = CascadeDetector(out, inference, str(plan.device))
    detector.fit(dataset, Workers(1))
    return detector
