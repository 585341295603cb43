"""`audit --detector cascade`."""

import json
import signal

import numpy as np
import pytest

import lederr
from lederr.commands.train import train
from lederr.scenes import THINGS, write_scenes
from lederr.structures import Task
from tests.detectors.rcnn.tiny import NEEDS, TINY, tiny_cascades
from tests.tasks import WITH_PLACES

pytest.importorskip("detectron2", reason=NEEDS)

from lederr.detectors.rcnn import halves
from lederr.detectors.rcnn.detector import CascadeDetector
from lederr.detectors.rcnn.trainer import Trainer

QUICK = ["regions.max_copies=2", "regions.folds=2", "regions.trees=4", "regions.min_labels=1", "regions.min_errors=1"]
QUICK += ["report.top=0", "run.processes=1", "reference.sam.enabled=false", tiny_cascades()]


def audit(scenes, out, *overrides, **options):
    given = {"images": scenes.images, "predictions": scenes.predictions, "classes": scenes.classes, "only": THINGS}
    return lederr.audit(scenes.labels, detector="cascade", out=out, overrides=[*QUICK, *overrides], **given | options)


@pytest.mark.parametrize("task", WITH_PLACES)
def test_each_image_is_scored_by_weights_that_never_saw_it(tmp_path, monkeypatch, task):
    trained_on, scored, learn, detect = {}, set(), halves.train_cascade, CascadeDetector.detect

    def note_training(examples, card, checkpoint, out, *more):
        trained_on[out.name] = {examples.frames[at].sample.image.name for at in range(len(examples.frames))}
        learn(examples, card, checkpoint, out, *more)

    def note_scoring(self, sample, *more):
        scored.add((self.run.name, sample.image.name))
        return detect(self, sample, *more)

    monkeypatch.setattr(halves, "train_cascade", note_training)
    monkeypatch.setattr(CascadeDetector, "detect", note_scoring)
    report = audit(write_scenes(tmp_path, task, 8, 2), tmp_path / "out")
    assert len(scored) == len(trained_on["1"] | trained_on["2"]) == 8
    assert not any(image in trained_on[run] for run, image in scored)

    evidence = np.load(tmp_path / "out" / "evidence.npz")
    region_scores = evidence["values"][:, evidence["columns"].tolist().index("cascade_region")]
    assert len(set(region_scores[np.isfinite(region_scores)])) > 5
    assert report.summary["detector"] == "cascade"


def test_the_cascades_are_kept_until_the_labels_change(tmp_path):
    scenes, out = write_scenes(tmp_path, Task.BOXES, 8, 2), tmp_path / "out"

    def weights():
        return {path: path.stat().st_mtime_ns for path in out.glob(".cascade/*/*/model_final.pth")}

    first, kept = audit(scenes, out).findings, weights()
    assert audit(scenes, out).findings == first
    assert weights() == kept and len(kept) == 2
    labels = json.loads(scenes.labels.read_text())
    scenes.labels.write_text(json.dumps(labels | {"annotations": labels["annotations"][1:]}))
    (out / ".cascade/not_ours").mkdir()  # as where `.cascade` is a link to a larger disk
    audit(scenes, out)
    assert (out / ".cascade/not_ours").exists()
    assert len(weights()) == 2 and not weights().keys() & kept.keys()


@pytest.mark.parametrize(("number", "stop"), [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)])
def test_a_stopped_audit_resumes_to_the_same_findings(tmp_path, monkeypatch, number, stop):
    scenes, step = write_scenes(tmp_path, Task.BOXES, 8, 2), Trainer.step
    with monkeypatch.context() as patch, pytest.raises(stop):
        patch.setattr(Trainer, "step", lambda *given: signal.raise_signal(number) or step(*given))
        audit(scenes, tmp_path / "out")
    assert list(tmp_path.glob("out/.cascade/*/1/checkpoint.pth"))
    assert audit(scenes, tmp_path / "out").findings == audit(scenes, None).findings


def test_a_run_of_that_name_wins_and_another_folder_does_not(tmp_path, monkeypatch):
    scenes = write_scenes(tmp_path / "scenes", Task.BOXES, 1, 1)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cascade").mkdir()
    assert any("too little data to train the Cascade" in one for one in audit(scenes, None).summary["notices"])
    train("cascade", overrides=[*TINY, "data.task=boxes", "solver.steps=1", "validation.max_images=0"])
    assert not any("too little" in one for one in audit(scenes, None).summary["notices"])


@pytest.mark.parametrize(
    ("overrides", "options", "cause"),
    [
        ([], {"images": None}, "needs the images"),
        (["cascade.overrides=['solver.step=1']"], {"predictions": None}, "solver.step"),
        ([tiny_cascades("model.backbone=nothing")], {"predictions": None}, "nothing cannot be loaded"),
    ],
)
def test_what_it_lacks_is_named_before_any_reference_runs(tmp_path, overrides, options, cause):
    scenes = write_scenes(tmp_path, Task.BOXES, 2, 1)
    scenes.images.rename(tmp_path / "elsewhere")
    with pytest.raises(lederr.InputError, match=cause):
        audit(scenes, tmp_path / "out", *overrides, **{"images": tmp_path / "elsewhere"} | options)
    assert not (tmp_path / "out" / "predictions").exists()
