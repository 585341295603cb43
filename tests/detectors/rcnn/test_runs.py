"""From files to a run, and from a run to an audit."""

import json
import pickle
import shutil
from dataclasses import replace

import pytest
import yaml

from lederr.commands.audit import audit
from lederr.commands.train import train
from lederr.config import CONFIG_DIR, load_config
from lederr.detectors.rcnn import load_run
from lederr.fixes.apply import apply_findings
from lederr.formats import write_predictions
from lederr.structures import Classes, Task
from lederr.support.errors import InputError
from lederr.support.workers import Workers
from tests.detectors.rcnn.tiny import NEEDS, SHORT, TINY, scenes_dataset
from tests.formats import builders
from tests.tasks import WITH_PLACES

pytest.importorskip("detectron2", reason=NEEDS)

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lederr.detectors.rcnn.settings import Recipe, TrainJob


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(folder, overrides=[*TINY, "data.task=boxes"])
    return folder


def findings_of(run, dataset):
    detector = load_run(run)
    detector.fit(dataset, Workers(1))
    samples = [entry.load() for entry in dataset.entries]
    return samples, pickle.loads(pickle.dumps(detector)).find(samples)


def fill_masks(run):
    """After a few steps it is chance whether the masks are all empty, and an empty mask is no finding."""
    state = torch.load(run / "model_final.pth")
    state["weights"].get("roi_heads.mask_head.predictor.bias", torch.zeros(1)).fill_(5)
    torch.save(state, run / "model_final.pth")


@pytest.mark.parametrize("task", WITH_PLACES)
@pytest.mark.parametrize("variant", [[], ["recipe=paper", "model.cascade=false", "composite.image=false"]])
def test_every_task_trains_and_gives_findings_that_can_be_applied(tmp_path, task, variant):
    metrics = train(tmp_path / "run", overrides=[*TINY, f"data.task={task}", "crops.max_side=160", *variant])
    assert metrics["validation"]["matched_by"] == ("box" if task is Task.BOXES else "mask")
    assert ("loss_cls_stage2" in metrics["training"]["losses"][0]) == (not variant)
    fill_masks(tmp_path / "run")
    samples, found = findings_of(tmp_path / "run", scenes_dataset(tmp_path / "audit", task, count=2))
    assert all(found)
    for sample, findings in zip(samples, found, strict=True):
        assert all(0 < finding.score <= 1 and finding.reason for finding in findings)
        apply_findings(sample.labels, findings, sample.image.shape)


def test_the_folder_holds_weights_metrics_config_and_pictures(run):
    assert json.loads((run / "metrics.json").read_text())["training"]["steps"] == 3
    assert load_config([], "config", run).values["solver"]["steps"] == 3
    assert not (run / "checkpoint.pth").exists()
    tags = EventAccumulator(str(run / "tensorboard")).Reload().Tags()
    assert "train/loss" in tags["scalars"]
    assert "composites/0" in tags["images"]


def test_the_weights_alone_audit_and_classes_map_by_name(run, tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(run / "model_final.pth", tmp_path / "run")
    dataset = scenes_dataset(tmp_path, "boxes", count=2)

    def ranked():
        out = tmp_path / "audit"
        given = {"images": tmp_path / "images", "predictions": tmp_path / "predictions.json"}
        audit(dataset.path, detector=tmp_path / "run", out=out, overrides=["report.top=0"], **given)
        return [
            (one["given"], one["bbox"], one["score"])
            for one in json.loads((out / "errors.json").read_text())["annotations"]
        ]

    before = ranked()
    for name, key in (("labels.json", "annotations"), ("predictions.json", None)):
        content = json.loads((tmp_path / name).read_text())
        for annotation in content[key] if key else content:
            annotation["category_id"] = 10 - annotation["category_id"]
        if key:
            content["categories"] = [one | {"id": 10 - one["id"]} for one in reversed(content["categories"])]
        (tmp_path / name).write_text(json.dumps(content))
    assert before
    assert ranked() == before


def test_another_task_or_an_unknown_class_is_refused(run, tmp_path):
    dataset = scenes_dataset(tmp_path, "boxes", count=1)
    with pytest.raises(InputError, match="trained for the task boxes"):
        load_run(run).fit(replace(dataset, task=Task.INSTANCES), Workers(1))
    with pytest.raises(InputError, match="not trained on the classes tram;"):
        load_run(run).fit(replace(dataset, classes=Classes.of_objects(["Ball", "tram"])), Workers(1))


def test_a_finished_run_is_evaluated_alone_and_never_overwritten(run):
    weights, first = (run / "model_final.pth").read_bytes(), json.loads((run / "metrics.json").read_text())
    assert train(run, overrides=["eval_only=true", "inference.min_score=1"])["validation"]["findings"] == 0
    assert train(run, overrides=["eval_only=true"])["validation"] == first["validation"]
    assert train(run, overrides=[*TINY, "data.task=boxes"]) == first
    with pytest.raises(InputError, match=r"other settings \(solver.steps was 3\)"):
        train(run, overrides=[*TINY, "data.task=boxes", "solver.steps=4"])
    assert (run / "model_final.pth").read_bytes() == weights


def test_a_run_of_the_first_release_is_evaluated_again(run, tmp_path):
    earlier = shutil.copytree(run, tmp_path / "run")
    config = yaml.safe_load((earlier / "config.yaml").read_text())
    later_keys = ("download_only", "reference", "run", "paper", "sharpener")
    (earlier / "config.yaml").write_text(yaml.safe_dump({key: config[key] for key in config if key not in later_keys}))
    assert train(earlier, overrides=["eval_only=true", "validation.max_images=1"])["validation"]["images"] == 1


@pytest.mark.parametrize(
    ("precision", "has_bf16", "dtype"),
    [("auto", True, "bfloat16"), ("fp32", True, "float32"), ("bf16", False, "float32"), ("fp16", True, "float32")],
)
def test_an_audit_computes_in_the_runs_precision_where_the_device_has_it(
    run, tmp_path, monkeypatch, precision, has_bf16, dtype
):
    state = torch.load(run / "model_final.pth")
    state["card"] = state["card"].replace('"precision":"auto"', f'"precision":"{precision}"')
    torch.save(state, tmp_path / "model_final.pth")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bf16)

    def first_layer(layer, inputs):
        raise InterruptedError(layer._conv_forward(inputs[..., :8, :8], layer.weight, None).dtype)

    monkeypatch.setattr(torch.nn.Conv2d, "forward", first_layer)
    with pytest.raises(InterruptedError, match=f"torch.{dtype}"):
        findings_of(tmp_path, scenes_dataset(tmp_path, "boxes", count=1))


class Unsafe:
    def __reduce__(self):
        return pytest.fail, ("the weights file was unpickled",)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("other.txt", b"", "is not a training run"),
        ("checkpoint.pth", b"", "has not finished"),
        ("model_final.pth", b"", "is damaged"),
        ("model_final.pth", b"PK\x03\x04 cut short", "is damaged"),
        ("model_final.pth", {"model": {}}, "not written by `lederr train`"),
        ("model_final.pth", {"format_version": 1, "card": Unsafe()}, "not written by `lederr train`"),
        ("model_final.pth", {"format_version": 2}, "format version 2"),
    ],
)
def test_a_bad_run_folder_gets_one_message(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content) if isinstance(content, bytes) else torch.save(content, tmp_path / name)
    with pytest.raises(InputError, match=cause):
        load_run(tmp_path)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ([], "train.labels: is not set"),
        (["experiment=nothing"], "experiment/nothing"),
        ([*TINY, "solver.batch=0"], "solver.batch"),
        ([*TINY, "inference.overlap=600"], "overlap"),
        ([*TINY, "model.backbone=nothing"], "nothing cannot be loaded"),
        ([*TINY, "solver.learning_rate=1e30"], "diverged"),
        ([*TINY, "validation.errors=errors.json"], "validation.labels must be set"),
        (["eval_only=true"], "is not a training run"),
    ],
)
def test_a_bad_setting_gets_one_message(tmp_path, overrides, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, overrides=overrides)


def test_someone_elses_config_is_not_overwritten(tmp_path):
    (tmp_path / "config.yaml").write_text("mine: true")
    with pytest.raises(InputError, match="not from a lederr run"):
        train(tmp_path, overrides=TINY)
    assert (tmp_path / "config.yaml").read_text() == "mine: true"


@pytest.mark.parametrize("path", [*CONFIG_DIR.glob("experiment/*.yaml"), *CONFIG_DIR.glob("ablation/*.yaml")], ids=str)
def test_every_preset_is_valid(path):
    base = ["experiment=camvid_short"] if path.parent.name == "ablation" else []
    config = load_config([*base, f"{path.parent.name}={path.stem}", "out=run"], "train")
    job = config.section("", TrainJob)
    assert job.train.scenes or (job.train.labels and job.train.predictions)
    assert config.section("", Recipe).solver.steps


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_coco_trains_and_is_evaluated(shared_data, tmp_path, task):
    data = ["experiment=coco_cpu", f"root='{shared_data}/coco'", f"data.task={task}", "validation.holdout=0.98"]
    metrics = train(tmp_path, overrides=[*data, *SHORT, "noise.rate=0.9"])
    assert metrics["validation"]["errors"]
    assert metrics["validation"]["findings"]


@pytest.mark.parametrize("experiment", ["cityscapes", "cityscapes_instances"])
def test_files_in_the_cityscapes_layout_train_and_audit(tmp_path, experiment):
    root, task = tmp_path / "cityscapes", "instances" if "instances" in experiment else "semantic"
    for split in ("train", "val"):
        builders.cityscapes(root, builders.scene(), split)
        dataset = builders.read(root / "gtFine" / split, task=task)
        predictions = root / "predictions" / (f"{split}.json" if task == "instances" else split)
        write_predictions(dataset, [(entry.image, entry.labels.load()) for entry in dataset.entries], predictions)
    data = [f"experiment={experiment}", f"root='{root}'", "noise.rate=0.9"]
    assert train(tmp_path / "run", overrides=[*data, *SHORT])["validation"]["errors"]
    out = tmp_path / "audit"
    audit(root / "gtFine" / "val", predictions=predictions, task=task, detector=tmp_path / "run", out=out)
    assert json.loads((out / "errors.json").read_text())["annotations"]
