"""A user's `best.pt` and its ONNX export, against what Ultralytics itself predicts."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.scenes import THINGS, write_scenes
from lederr.structures import Task
from tests.conftest import ROOT
from tests.references import tiny_yolos

LEAST = [f"reference.min_score={tiny_yolos.LEAST}"]


@pytest.fixture(scope="module", autouse=True)
def its_own_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("ultralytics")))
        yield


def run_python(*arguments, **options):
    offline = os.environ | {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0"}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=offline, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), Task.INSTANCES, 4, 0)


@pytest.fixture(scope="module")
def models(tmp_path_factory, scenes):
    folder = tmp_path_factory.mktemp("models")
    run_python(tiny_yolos.__file__, folder, scenes.images, *THINGS)
    return folder


@pytest.fixture
def predicted(tmp_path, scenes, read):
    def regions(model, task="instances"):
        out = tmp_path / f"{model.name}-{task}.json"
        lederr.predict(scenes.images, reference=model, labels=scenes.labels, task=task, out=out, overrides=LEAST)
        results = json.loads(out.read_text())
        return sorted(results, key=lambda one: (one["image_id"], -one["score"]))

    return regions


def table(results):
    return np.array([[one["image_id"], one["category_id"], one["score"], *one["bbox"]] for one in results])


@pytest.mark.parametrize("name", tiny_yolos.MODELS)
def test_a_checkpoint_and_its_export_predict_the_same(models, predicted, name):
    own, exported = (table(predicted(models / f"{name}{suffix}", "boxes")) for suffix in (".pt", ".onnx"))
    assert len(own) > 20 and len({*own[:, 1]}) > 1
    np.testing.assert_allclose(exported[:, :3], own[:, :3], atol=1e-3)
    np.testing.assert_allclose(exported[:, 3:], own[:, 3:], atol=0.1)


@pytest.mark.parametrize("name", ["segment", "obb", "suppressed"])
def test_so_are_their_outlines(models, predicted, name):
    from pycocotools import mask

    own, exported = (predicted(models / f"{name}{suffix}") for suffix in (".pt", ".onnx"))
    pairs = zip(own, exported, strict=True)
    overlaps = [mask.iou([first["segmentation"]], [second["segmentation"]], [0])[0, 0] for first, second in pairs]
    assert len(overlaps) > 10 and np.mean(overlaps) > 0.99
    assert np.median([mask.area(one["segmentation"]) / np.prod(one["bbox"][2:]) for one in own]) < 0.95


def test_they_are_what_ultralytics_saves_from_the_files(models, predicted, scenes):
    names = {image["id"]: Path(image["file_name"]).stem for image in json.loads(scenes.labels.read_text())["images"]}
    ours = table(predicted(models / "detect.pt"))
    for own_id, stem in names.items():
        theirs, rows = np.loadtxt(models / "detect/labels" / f"{stem}.txt", ndmin=2), ours[ours[:, 0] == own_id]
        theirs = theirs[(theirs[:, 3:5] > 0).all(1)]  # not those in the padding
        np.testing.assert_allclose(rows[:, 2], theirs[:, 5], atol=1e-4)
        np.testing.assert_allclose(rows[:, 5:7], theirs[:, 3:5] * (320, 240), atol=0.05)


@pytest.mark.parametrize(("suffix", "tolerance"), [(".pt", 1e-4), (".onnx", 5e-3)])
def test_a_classifier_gives_what_ultralytics_does(models, scenes, tmp_path, suffix, tolerance):
    theirs = np.array(json.loads((models / "classify.json").read_text()))
    out = lederr.predict(scenes.images, reference=models / f"classify{suffix}", out=tmp_path / "out.json")
    ours, files = np.zeros_like(theirs), sorted(file.name for file in scenes.images.iterdir())
    for result in json.loads(out.read_text()):
        ours[files.index(result["file_name"]), result["category_id"]] = result["score"]
    assert np.ptp(theirs, axis=0).max() > 0.03
    np.testing.assert_allclose(ours, theirs, atol=tolerance)


def test_the_named_file_runs_whatever_ultralytics_makes_of_its_name(models, predicted, tmp_path):
    for folder in ("ada's", "adas"):
        (tmp_path / folder).mkdir()
    shutil.copy(models / "detect.pt", own := tmp_path / "ada's/yolov5s.pt")
    for name in ("yolov5s.pt", "yolov5su.pt"):
        shutil.copy(models / "obb.pt", tmp_path / "adas" / name)
    assert predicted(own, "boxes") == predicted(models / "detect.pt", "boxes")


def test_an_audit_warns_of_a_model_with_the_very_classes_and_survives_a_bad_image(models, scenes, tmp_path):
    images = Path(shutil.copytree(scenes.images, tmp_path / "images"))
    (bad := min(images.iterdir())).write_bytes(b"no image")
    opener, printing, environment = Image.open, np.get_printoptions(), dict(os.environ)
    quick = {"detector": "difference", "task": "boxes", "overrides": LEAST}
    report = lederr.audit(scenes.labels, images=images, reference=models / "detect.pt", **quick)
    assert any("may have trained on these images" in notice for notice in report.summary["notices"])
    assert bad.name in json.dumps(report.summary["faults"]) and report.findings
    assert (Image.open, np.get_printoptions(), dict(os.environ)) == (opener, printing, environment)


def test_an_export_needs_neither_torch_nor_ultralytics(models, scenes, tmp_path):
    program = f"""
import sys
import lederr
model = {str(models / "segment.onnx")!r}
report = lederr.audit({str(scenes.labels)!r}, images={str(scenes.images)!r}, reference=model, detector="difference")
assert not {{'torch', 'ultralytics'}} & {{*sys.modules}}
print(len(report.findings))"""
    assert int(run_python("-c", program)) > 0


def test_the_recipe_predicts_each_image_with_a_model_that_did_not_train_on_it(models, scenes, tmp_path):
    coco = json.loads(scenes.labels.read_text())
    for number, image in enumerate(coco["images"]):
        split = tmp_path / "export" / ("train" if number else "valid")
        for part in ("images", "labels"):
            (split / part).mkdir(parents=True, exist_ok=True)
        shutil.copy(scenes.images / image["file_name"], split / "images")
        boxes = [
            (one["category_id"] - 1, *one["bbox"]) for one in coco["annotations"] if one["image_id"] == image["id"]
        ]
        rows = [f"{own} {(x + w / 2) / 320} {(y + h / 2) / 240} {w / 320} {h / 240}\n" for own, x, y, w, h in boxes]
        (split / "labels" / image["file_name"]).with_suffix(".txt").write_text("".join(rows))
    data = tmp_path / "export/data.yaml"
    data.write_text(json.dumps({"train": "../train/images", "val": "../valid/images", "names": THINGS}))
    recipe = re.search(r"```python\n(.*?)```", (ROOT / "docs/yolo.md").read_text(), re.S)[1]
    settings = {"model": str(models / "detect.pt"), "epochs": 1, "imgsz": 64, "workers": 0, "plots": False}
    # Ultralytics fetches a font for its plots, even where it draws none.
    (Path(os.environ["YOLO_CONFIG_DIR"]) / "Ultralytics/Arial.ttf").touch()
    run_python("-c", re.sub("FOLDS, TRAINING = .*", f"FOLDS, TRAINING = 2, {settings}", recipe), cwd=tmp_path)

    for fold in (tmp_path / "folds/0", tmp_path / "folds/1"):
        seen = {Path(line).stem for line in (fold / "train.txt").read_text().splitlines()}
        held = {Path(line).stem for line in (fold / "held.txt").read_text().splitlines()}
        assert len(seen) == len(held) == 2 and not seen & held
    overrides = ["data.trust_predictions=true"]  # as it has learned nothing
    report = lederr.audit(data, predictions=tmp_path / "folds/predictions.json", overrides=overrides)
    assert report.summary["references"][0]["images"] == 4


class Trap:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return os.mkdir, (str(self.mark),)


@pytest.mark.parametrize("content", ["code", "weights alone", "cut short", "empty", "absent"])
def test_another_file_gets_one_message_and_runs_no_code(models, scenes, tmp_path, monkeypatch, content):
    import torch

    monkeypatch.chdir(tmp_path)
    file, mark = Path("yolo11n.pt"), tmp_path / "ran"  # a name that Ultralytics would fetch
    if content in ("code", "weights alone"):
        torch.save({"model": Trap(mark)} if content == "code" else {"weight": torch.ones(1)}, file)
    elif content != "absent":
        file.write_bytes((models / "detect.pt").read_bytes()[: 5000 * (content == "cut short")])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(lederr.InputError, match="no such file" if content == "absent" else "is damaged, or is no"):
        lederr.audit(scenes.labels, images=scenes.images, reference=str(file))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
