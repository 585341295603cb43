"""The pixels judge shapes, even where the reference has learned the labels' errors."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

import lederr
from lederr.detectors.candidates import Scope
from lederr.detectors.candidates.base import MISPLACED
from lederr.detectors.opinions.opinion import Opinion, Trust, mask_opinion
from lederr.detectors.regions.patterns import PatternedCandidates
from lederr.structures import Classes, ImageInfo, Layer, Region, Sample, Task
from lederr.structures.boxes import from_xywh
from lederr.structures.masks import Crop
from lederr.structures.overlap import paired_iou
from tests.detectors.boxes import coco, results

QUICK = ["regions.folds=2", "regions.trees=20", "regions.max_copies=4", "run.processes=1", "report.top=0"]
WITHOUT_SAM = [*QUICK, "regions.opinions.sam.enabled=false", "regions.opinions.inspector.max_steps=120"]
NO_MODELS = "import sys; sys.modules.update(transformers=None); from lederr.cli.app import main; main()"


def write_discs(folder, images, with_masks):
    """Eight discs an image, of which the first in every third image is drawn far too wide. Gives their true boxes."""
    rng, rows, truth = np.random.default_rng(0), [], {}
    for image in range(1, images + 1):
        pixels = rng.integers(20, 70, (480, 640, 3), np.uint8)
        for slot in range(8):
            x, y, radius = 80 + 160 * (slot % 4), 120 + 240 * (slot // 4), int(rng.integers(16, 40))
            cv2.circle(pixels, (x, y), radius, rng.integers(150, 255, 3).tolist(), cv2.FILLED)
            if slot == 0 and image % 3 == 0:
                truth[len(rows) + 1] = x - radius, y - radius, x + radius, y + radius
                radius = round(1.6 * radius)
            ring = {"segmentation": [cv2.ellipse2Poly((x, y), (radius, radius), 0, 0, 345, 15).ravel().tolist()]}
            rows.append((image, "cat", (x - radius, y - radius, 2 * radius, 2 * radius), ring if with_masks else {}))
        cv2.imwrite(str(folder / f"{image}.png"), pixels)
    (folder / "labels.json").write_text(json.dumps(coco(rows)))
    (folder / "echo.json").write_text(json.dumps(results(rows)))
    return truth


def audit(folder, overrides, out=None):
    return lederr.audit(
        folder / "labels.json", predictions=folder / "echo.json", images=folder, overrides=overrides, out=out
    )


def assert_mended(findings, truth):
    top = findings[: len(truth)]
    assert {one["annotation_id"] for one in top} == set(truth)
    assert {(one["kind"], one["pattern"]) for one in top} == {("misplaced", "loose")}
    boxes = np.array([(from_xywh(one["suggested_bbox"]), truth[one["annotation_id"]]) for one in top], float)
    assert paired_iou(boxes[:, 0], boxes[:, 1]).min() > 0.55


@pytest.mark.parametrize("with_masks", [False, True])
def test_the_inspector_finds_and_redraws_loose_shapes_and_survives_a_broken_image(with_masks, tmp_path):
    pytest.importorskip("torch", reason="needs the `models` extra")
    truth = write_discs(tmp_path, 31, with_masks)
    (tmp_path / "31.png").write_bytes((tmp_path / "31.png").read_bytes()[:900])
    findings = audit(tmp_path, WITHOUT_SAM).findings
    assert_mended(findings, truth)
    assert ("suggested_segmentation" in findings[0]) == with_masks


def test_the_inspector_is_kept_until_enough_labels_change(tmp_path, monkeypatch):
    training = pytest.importorskip("lederr.detectors.opinions.training", reason="needs the `models` extra")
    write_discs(tmp_path, 26, with_masks=False)
    train, calls, labels = training._train, [], json.loads((tmp_path / "labels.json").read_text())
    monkeypatch.setattr(training, "_train", lambda *given: calls.append(None) or train(*given))

    def audit_with_moved(count):
        for label in labels["annotations"][:count]:
            label["bbox"][0] += 1
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        overrides = [*WITHOUT_SAM, "regions.trees=4", "regions.opinions.inspector.max_steps=2"]
        return audit(tmp_path, overrides, tmp_path.with_name(f"{tmp_path.name}-audit")).findings

    assert audit_with_moved(0) == audit_with_moved(0)
    audit_with_moved(30)
    assert len(calls) == 2
    audit_with_moved(60)
    assert len(calls) == 4


def test_sam_does_so_too_unless_the_images_are_too_many_for_its_time(tmp_path):
    pytest.importorskip("transformers", reason="needs the `models` extra")
    truth = write_discs(tmp_path, 14, with_masks=True)
    alone = [*QUICK, "regions.opinions.inspector.enabled=false"]
    alone += ["regions.opinions.min_labels=100", "regions.max_copies=12"]
    small, out = [*alone, "regions.opinions.sam.side=256"], tmp_path.with_name(f"{tmp_path.name}-audit")
    findings = audit(tmp_path, small, out).findings
    assert_mended(findings, truth)
    assert findings[0]["reason"].startswith("Segment Anything")
    with pytest.MonkeyPatch.context() as patch:  # its masks were kept
        patch.setattr("lederr.detectors.opinions.sam.load_sam", None)
        assert audit(tmp_path, small, out).findings == findings
    findings = audit(tmp_path, [*alone, "regions.opinions.sam.easy_images=1"]).findings
    assert not any("Segment Anything" in one["reason"] for one in findings)


def test_without_torch_the_audit_runs_and_says_what_the_extra_adds(tmp_path):
    write_discs(tmp_path, 26, with_masks=False)
    arguments = ["labels.json", "--predictions", "echo.json", "--images", ".", "--out", f"{tmp_path}-audit", *QUICK]
    command = [sys.executable, "-c", NO_MODELS, "audit", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "With the `models` extra" in done.stderr


def test_a_viewer_that_sees_nothing_leaves_the_fix_to_the_reference():
    image = ImageInfo("a.png", 80, 50)
    label, seen = (Crop(10, 10, np.ones((side, side), bool)).region(0, image.shape, 0.9) for side in (30, 23))
    scope = Scope(Task.INSTANCES, Classes.of_objects(["cat"]), frozenset([0]), True, True, 1)
    candidates = PatternedCandidates([Sample(image, Layer((label,)), Layer((seen,)))], scope)
    [shape] = mask_opinion([label], [Crop.tight(np.zeros(image.shape, bool))], image.shape).shapes
    candidates.redraw(0, shape, "A viewer")
    assert candidates.finding(0, 0.5, MISPLACED).replacement.outline == seen.outline


@pytest.mark.parametrize(("reference", "viewer", "fix"), [(20, 26, 20), (26, 20, 20)])
def test_of_two_outlines_the_fix_is_the_one_less_like_the_label(reference, viewer, fix):
    image = ImageInfo("a.png", 80, 50)
    squares = {side: Crop(10, 10, np.ones((side, side), bool)).region(0, image.shape, 0.9) for side in (30, 26, 20)}
    scope = Scope(Task.INSTANCES, Classes.of_objects(["cat"]), frozenset([0]), True, True, 1)
    candidates = PatternedCandidates([Sample(image, Layer((squares[30],)), Layer((squares[reference],)))], scope)
    candidates.redraw(0, squares[viewer], "A viewer")
    assert candidates.finding(0, 0.5, MISPLACED).replacement.outline == squares[fix].outline


def test_a_sharp_viewer_clears_a_usual_label_as_far_as_a_blurred_one_does():
    usual = Opinion(np.array([0.9]), np.zeros(1), ())
    blurred, sharp = (Trust(separation, -np.log(0.9), 0.7, 0).log_odds(usual) for separation in (1.5, 4))
    assert sharp == pytest.approx(blurred) and sharp < -5


def test_the_inspector_does_not_turn_a_thin_box_inside_out(monkeypatch):
    pytest.importorskip("torch", reason="needs the `models` extra")
    from lederr.detectors.opinions import inspector

    inward = np.full((1, 4), -0.4)
    monkeypatch.setattr(inspector, "_seen", lambda *_: (inward, inward, None))
    image = inspector.Pyramid(np.zeros((50, 80, 3), np.uint8), 1)
    [shape] = inspector.inspect(None, None, image, [Region(0, (10, 10, 10.5, 40))]).shapes
    assert shape.box[0] < shape.box[2]
