"""Label maps whose reference is too blurred to outline their poles, and regions that lie beside their objects."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

import lederr
from lederr.commands.train import train
from lederr.scenes import THINGS, write_scenes
from lederr.structures import Task
from tests.detectors.rcnn.tiny import NEEDS, SHORT

QUICK = ["regions.max_copies=4", "regions.folds=2", "regions.trees=20", "report.top=0", "run.processes=1"]
SHARP = ["regions.sharpener.min_blurred=50", "regions.sharpener.max_steps=40"]
FRAMES, SHAPE, POLES = 24, (70, 190), 5
NO_MODELS = "import sys; sys.modules.update(transformers=None); from lederr.cli.app import main; main()"


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """Each frame's first pole is unlabelled in every fourth frame. `truth` has them all."""
    folder, rng = tmp_path_factory.mktemp("street"), np.random.default_rng(0)
    for name in ("images", "labels", "predictions", "truth"):
        (folder / name).mkdir()
    (folder / "classes.txt").write_text("sky\npole\n")
    for number in range(FRAMES):
        truth = np.zeros(SHAPE, np.uint8)
        for left in 15 + 36 * np.arange(POLES) + rng.integers(0, 10, POLES):
            truth[rng.integers(2, 10) : rng.integers(60, 68), left : left + 3] = 1
        pixels = rng.normal(np.where(truth, 60, 170), 12).clip(0, 255).astype(np.uint8)
        pole = (cv2.blur(truth.astype(np.float32), (11, 5)) * rng.uniform(2, 3))[::2, ::2]
        cv2.imwrite(folder / "images" / f"{number}.png", pixels)
        cv2.imwrite(folder / "truth" / f"{number}.png", truth)
        cv2.imwrite(folder / "labels" / f"{number}.png", truth * (np.arange(SHAPE[1]) > 40 * (number % 4 == 0) - 1))
        np.savez(folder / "predictions" / f"{number}.npz", probabilities=np.stack([1 - pole, pole]))
    return folder


def options(street):
    return {name: street / name for name in ("images", "predictions")} | {"classes": street / "classes.txt"}


def outlined_poles(street, report):
    """How many of the six unlabelled poles are among the top six findings, at IoU 0.8."""
    count = 0
    for one in report.findings[:6]:
        given, right = (cv2.imread(street / name / one["file_name"], 0) > 0 for name in ("labels", "truth"))
        found, pole = coco_mask.decode(one["segmentation"]) > 0, right & ~given
        count += one["kind"] == "missing" and (found & pole).sum() > 0.8 * (found | pole).sum()
    return count


def test_an_audit_learns_to_outline_what_the_reference_blurs(street):
    pytest.importorskip("torch")
    report = lederr.audit(street / "labels", only="pole", overrides=[*QUICK, *SHARP], **options(street))
    assert outlined_poles(street, report) == 6
    plain = lederr.audit(street / "labels", only="pole", detector="difference", overrides=QUICK, **options(street))
    assert outlined_poles(street, plain) == 0


def test_a_training_run_keeps_its_sharpener(street, tmp_path):
    pytest.importorskip("detectron2", reason=NEEDS)
    data = [f"train.labels={street}/truth", f"train.images={street}/images", f"train.predictions={street}/predictions"]
    data += [f"data.classes={street}/classes.txt", "data.only=[pole]", "inference.rule_weight=1"]
    train(tmp_path, overrides=[*SHORT, *data, *(key.removeprefix("regions.") for key in SHARP)])
    report = lederr.audit(street / "labels", only="pole", detector=tmp_path, overrides=QUICK, **options(street))
    assert outlined_poles(street, report) == 6


def test_without_the_models_extra_a_notice_says_what_is_lost(street, tmp_path):
    given = [word for name, path in options(street).items() for word in (f"--{name}", path)]
    command = [sys.executable, "-c", NO_MODELS, "audit", street / "labels", *given, "--only", "pole", "--out", tmp_path]
    subprocess.run([*command, *QUICK, *SHARP], check=True, capture_output=True)
    assert "thin things would be outlined too" in (tmp_path / "summary.json").read_text()


def test_a_reference_that_claims_nothing_leaves_nothing_to_sharpen(tmp_path):
    scenes = write_scenes(tmp_path, Task.SEMANTIC, 2, 1)
    (void := tmp_path / "void").mkdir()
    for path in scenes.labels.glob("*.png"):
        cv2.imwrite(void / path.name, np.full_like(cv2.imread(path, 0), 255))
    given = {"images": scenes.images, "predictions": void, "classes": scenes.classes, "only": THINGS}
    assert not lederr.audit(scenes.labels, overrides=[*QUICK, "data.trust_predictions=true"], **given).findings


def test_a_shifted_region_gives_one_finding_that_moves_it_back(tmp_path):
    scenes = write_scenes(tmp_path / "scenes", Task.SEMANTIC, 40, 1)
    shared = {"classes": scenes.classes, "only": THINGS}
    shifts = ["noise.mix={drop:0,flip:0,spawn:0,shift:1}", "report.top=0"]
    noisy = lederr.inject(scenes.labels, out=tmp_path / "truth", rate=0.1, overrides=shifts, **shared)
    report = lederr.audit(noisy.labels, predictions=scenes.predictions, out=tmp_path / "out", overrides=QUICK, **shared)
    scores = lederr.evaluate(noisy.folder, report.folder)
    assert scores["recall50"] > 80 and scores["kind_accuracy"] > 0.7

    def wrong_pixels(folder):
        pairs = ((cv2.imread(path, 0), cv2.imread(folder / path.name, 0)) for path in scenes.labels.glob("*.png"))
        return sum(np.count_nonzero(right != given) for right, given in pairs)

    lederr.fix(report.folder, out=tmp_path / "fixed", min_score=0.2, kinds=["misplaced"])
    assert wrong_pixels(tmp_path / "fixed") < 0.5 * wrong_pixels(noisy.labels)
