"""`lederr.train`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from lederr.audits.errors_json import read_report
from lederr.commands.options import PathName
from lederr.config import Config, load_config
from lederr.detectors.rcnn import require_detectron2
from lederr.detectors.rcnn.settings import Recipe, TrainingData, TrainJob
from lederr.evaluation.images import for_each
from lederr.scenes import write_scenes
from lederr.structures import Dataset, Finding, Task
from lederr.structures.finding import by_image
from lederr.support.errors import InputError
from lederr.support.files import read_json_object, refuse_overlap, write_json

_GROUPS = ("experiment", "ablation", "recipe", "model", "noise", "data")


def train(out: PathName | None = None, *, seed: int | None = None, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Train the Cascade into the folder `out`, or resume there, and evaluate it. Returns what `metrics.json` holds.

    `overrides` are Hydra's, such as `experiment=smoke`; `configs/train.yaml` lists the keys. Predictions that the
    data lacks are made first. With `download_only=true` it only fetches the pretrained models, and returns {}.
    """
    require_detectron2("train")
    from lederr.detectors.rcnn import download, entries, folder, ranks, splits, training, validation

    config = _compose(overrides, None if out is None else Path(out), seed)
    job, recipe = config.section("", TrainJob), config.section("", Recipe)
    if job.data.task:
        job.data.task.require_places("setting data.task", "`lederr train`")
    if job.download_only:
        download.download_models(job, recipe)
        return {}
    for paths in (job.train, job.validation):
        refuse_overlap(job.out, paths.labels, paths.images, paths.predictions)
    if job.to_predict and job.root:
        refuse_overlap(job.made_predictions, job.root / "predictions")
    fixed = training.fixed_settings(job, recipe, config.values)
    with ranks.join_ranks(job.runtime.device) as group, ExitStack() as cleanup:
        saved = folder.load_final(job.out) if job.eval_only else training.saved_state(job.out, fixed)
        finished, metrics_file = (job.out / folder.FINAL).exists(), job.out / folder.METRICS
        if all(group.gather(finished and not job.eval_only and metrics_file.exists())):
            group.say(f"{job.out} has finished already; eval_only=true evaluates it again.")
            return read_json_object(metrics_file)
        if not finished:
            training.check_start(job, recipe, saved, group)

        def prepare() -> splits.Splits:
            scratch = cleanup.enter_context(entries.scratch_folder(job.out, sweep=not job.eval_only))
            return splits.prepare_splits(_with_scenes(job) if job.train.scenes else job, recipe, not finished, scratch)

        to_learn, held = group.from_leader(prepare)
        known = _known_errors(job.validation.errors, held) if job.validation.errors else None
        if to_learn:
            training.train_run(job, recipe, to_learn, config.values, saved, group)
        metrics = {
            "format_version": folder.FORMAT_VERSION,
            "validation": validation.validate(job, recipe, held, known, group),
            "paper": {name: figure for name, figure in vars(job.paper).items() if figure is not None} or None,
            "training": folder.load_final(job.out)[1]["record"],
        }
        if group.leads:
            write_json(metrics_file, metrics, indent=2)
        return metrics


def _compose(overrides: Sequence[str], out: Path | None, seed: int | None) -> Config:
    from lederr.detectors.rcnn.folder import CONFIG, require_final

    values = load_config(overrides, "train").values
    if out is None and values["out"] is None and not values["download_only"]:
        raise InputError("setting out", "is not set; name the run's folder, as in: experiment=smoke out=runs/smoke")
    out = out or Path(str(values["out"]))
    if values["eval_only"]:
        # A finished run is evaluated with its own settings, and the given keys on top.
        require_final(out)
        keys = [word for word in overrides if word.partition("=")[0] not in _GROUPS]
        values |= load_config(keys, Path(CONFIG).stem, out.absolute()).values  # an earlier release's run lacks some
    return Config(values | {"out": str(out), "seed": values["seed"] if seed is None else seed})


def _with_scenes(job: TrainJob) -> TrainJob:
    task = job.data.task or Task.SEMANTIC
    scenes = write_scenes(job.out / "scenes", task, job.train.scenes, 0)
    paths = TrainingData(scenes.labels, scenes.images, scenes.predictions, scenes=0)
    return replace(job, train=paths, data=replace(job.data, task=task, classes=scenes.classes))


def _known_errors(report: Path, held: Dataset) -> list[list[Finding] | None]:
    known = for_each([entry.image for entry in held.entries], by_image(*read_report(report)))
    if all(errors is None for errors in known):
        raise InputError(report, f"names none of the images of {held.path}")
    return known
