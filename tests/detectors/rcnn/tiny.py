"""Generated scenes and settings small enough for a test. Nothing here needs torch."""

from lederr.config import load_config
from lederr.detectors.rcnn.examples import make_examples
from lederr.detectors.rcnn.settings import InferenceSettings, Recipe
from lederr.formats import read_labels, read_predictions
from lederr.formats.options import DataOptions
from lederr.scenes import write_scenes
from lederr.structures import Task

NEEDS = "the Cascade needs detectron2; `make env` installs it where there is a conda tool"
TINY = [
    "experiment=smoke", "train.scenes=6", "validation.holdout=0.34", "crops.size=64", "solver.steps=3",
    "solver.batch=2", "model.width=8", "model.hidden=16", "model.proposals=10", "model.rois=8", "runtime.device=cpu",
]  # fmt: skip
SHORT = ["solver.steps=2", "solver.batch=2", "model=resnet18", "model.pretrained=false", "model.backbone=resnet10t"]
SHORT += ["model.levels=2", "model.width=8", "model.proposals=10", "crops.size=64", "crops.max_side=128"]
SHORT += ["validation.max_images=2", "runtime.workers=0", "runtime.device=cpu"]


def tiny_cascades(*keys):
    """An override for `--detector cascade`."""
    return f"cascade.overrides={[*SHORT, *keys]}"


def scenes_dataset(folder, task, count=4):
    scenes = write_scenes(folder, Task(task), count, seed=1)
    options = load_config(["experiment=smoke"], "train").section("data", DataOptions, task=task, classes=scenes.classes)
    dataset = read_labels(scenes.labels, options, scenes.images)
    return dataset.with_predictions(read_predictions(scenes.predictions, dataset, options))


def settings(*overrides):
    config = load_config(["experiment=smoke", *overrides], "train")
    return config.section("", Recipe), config.section("inference", InferenceSettings)


def examples_of(dataset, *overrides):
    return make_examples(dataset, settings(*overrides)[0], cache_mb=64)
