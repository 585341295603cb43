import json

import numpy as np
import pytest

from lederr import Audit
from lederr.commands.audit import audit
from lederr.references.voting.fusion import soft_labels
from lederr.references.voting.opinion import add_opinion, top_findings, weigh_opinion
from lederr.scenes import write_scenes
from lederr.structures import VOID, Classes, Dataset, Entry, Finding, ImageInfo, Kind, Layer, Predictions, Region, Task

COUNT = 30
CAT, DOG = 0, 1
LEFT, RIGHT, EXTRA = (10, 10, 50, 50), (100, 10, 160, 70), (20, 120, 70, 170)
LABELS = (Region(CAT, LEFT, place=0), Region(DOG, RIGHT, place=1))
IMAGES = [ImageInfo(f"{number}.jpg", 200, 200) for number in range(COUNT)]
CLASSES = Classes.of_objects(["cat", "dog"])
PETS = Dataset(Task.BOXES, CLASSES, [Entry(image, Layer(LABELS)) for image in IMAGES])


def reference(name, regions_of, covered=(CAT, DOG), has_outlines=False):
    layers = [None if (found := regions_of(number)) is None else Layer(tuple(found)) for number in range(COUNT)]
    return Predictions(name, layers, frozenset(covered), has_outlines)


def right(_number=0):
    return [label.replace(score=0.9, place=None) for label in LABELS]


def at_random(number):
    random = np.random.default_rng(number)
    corners = random.uniform(0, 150, (8, 2))
    return [Region(int(random.integers(2)), (x, y, x + 45, y + 45), score=random.random()) for x, y in corners]


def weights(panel):
    return {row["name"]: row["weight"] for row in panel.weights}


def score_at(panel, number, box, category):
    regions = panel.predictions.layers[number].load().regions
    return next(region.score for region in regions if (region.box, region.category) == (box, category))


def test_one_reference_passes_through(gather):
    only = reference("only", right)
    panel = gather(PETS, [only])
    assert panel.predictions is only
    assert weights(panel) == {"only": 1}
    assert not panel.has_soft_labels


def test_random_boxes_get_no_vote_even_in_a_majority(gather):
    panel = gather(PETS, [reference("noise", at_random), reference("noise", at_random), reference("good", right)])
    assert weights(panel)["good"] > 0.98
    assert [row["name"] for row in panel.weights] == ["noise", "2-noise", "good"]
    assert all({region.box for region in layer.regions} == {LEFT, RIGHT} for layer in panel.predictions.layers)
    assert "noise agrees too little" in panel.predictions.notices[0]


def test_over_prediction_and_oversight_both_cost_weight(gather):
    eager = reference("eager", lambda number: [*right(), Region(CAT, EXTRA, score=0.9)])
    lazy = reference("lazy", lambda number: right()[:1])
    rows = {row["name"]: row for row in gather(PETS, [reference("good", right), eager, lazy]).weights}
    assert rows["eager"]["precision"] < 0.75 * rows["good"]["precision"]
    assert rows["lazy"]["recall"] < 0.6 * rows["good"]["recall"]
    assert rows["good"]["weight"] > 1.3 * max(rows["eager"]["weight"], rows["lazy"]["weight"])
    assert sum(row["weight"] for row in rows.values()) == pytest.approx(1, abs=1e-3)


def test_a_reference_is_not_asked_about_what_it_does_not_cover(gather):
    whole = reference("whole", lambda number: right() if number else None)
    part = reference("part", lambda number: right()[:1] if number >= 10 else None, covered=[CAT])
    panel = gather(PETS, [whole, part])
    assert weights(panel)["part"] == pytest.approx(0.5, abs=0.05)
    assert panel.predictions.layers[0] is None
    assert min(score_at(panel, 5, LEFT, CAT), score_at(panel, 15, RIGHT, DOG)) > 0.9


def test_silence_counts_as_far_as_a_reference_sees_objects_of_that_size(gather):
    usually = reference("usually", lambda number: right() if number != 15 else [])
    large_only = reference("large only", lambda number: right()[1:] if number != 15 else [])
    assert score_at(gather(PETS, [reference("good", right), usually]), 15, LEFT, CAT) < 0.6
    panel = gather(PETS, [reference("good", right), large_only])
    assert score_at(panel, 15, LEFT, CAT) > score_at(panel, 15, RIGHT, DOG) + 0.1


def test_the_threshold_drops_a_lone_vote(gather):
    eager = reference("eager", lambda number: [*right(), Region(CAT, EXTRA, score=0.9)])
    panel = [reference("good", right), eager]
    assert len(gather(PETS, panel).predictions.layers[0].regions) == 3
    assert len(gather(PETS, panel, overrides=["voting.threshold=0.5"]).predictions.layers[0].regions) == 2


def test_verdicts_move_the_weights_and_no_box(gather):
    shifted = [region.replace(box=tuple(np.add(region.box, 2).tolist())) for region in right()]
    panel = [reference("plain", right), reference("keen", lambda number: [*shifted, Region(CAT, EXTRA, score=0.9)])]
    missing = Finding(Kind.MISSING, Region(CAT, EXTRA), CAT)
    before, accepted, rejected = (
        gather(PETS, panel, accepted=verdicts)
        for verdicts in (None, *([(index, missing, said) for index in range(20)] for said in (True, False)))
    )
    assert weights(rejected)["keen"] < weights(before)["keen"] < 0.5 < weights(accepted)["keen"]
    boxes = [{region.box for region in each.predictions.layers[0].regions} for each in (before, accepted, rejected)]
    assert boxes[0] == boxes[1] == boxes[2]


def test_a_split_vote_gives_soft_labels(gather):
    confused = reference("confused", lambda number: right() if number else [Region(DOG, LEFT, score=0.9)])
    panel = gather(PETS, [reference("good", right), confused])
    finding = Finding(Kind.WRONG_CLASS, LABELS[0], DOG)
    found = [soft_labels(layer.load(), finding, IMAGES[0].shape) for layer in panel.predictions.layers]
    assert panel.has_soft_labels
    assert found[0] == pytest.approx({CAT: 0.5, DOG: 0.5}, abs=0.05)
    assert found[1] == pytest.approx({CAT: 1}, abs=0.05)


def test_label_maps_vote(gather):
    truth = np.repeat(np.array([[CAT, DOG]], np.int16), 100, 1).repeat(200, 0)
    maps = Dataset(Task.SEMANTIC, CLASSES, [Entry(image, Layer(class_map=truth)) for image in IMAGES[:3]])
    coarse = np.stack([truth == CAT, truth == DOG])[:, ::4, ::4] * np.float32(0.8) + np.float32(0.1)
    layers = {
        "soft": Layer((), truth, coarse),
        "half": Layer(class_map=np.where(truth == CAT, truth, VOID).astype(np.int16)),
        "wrong": Layer(class_map=1 - truth),
    }
    panel = gather(maps, [Predictions(name, [layer] * 3, CLASSES.things, True) for name, layer in layers.items()])
    fused = panel.predictions.layers[0].load()
    assert weights(panel)["wrong"] < 0.01
    assert (fused.class_map == truth).all()
    assert fused.probabilities[CAT, 50, 20] > 0.94
    assert fused.probabilities[DOG, 50, 150] == pytest.approx(0.9), "a void pixel is no vote"
    found = soft_labels(fused, Finding(Kind.WRONG_CLASS, Region(DOG, (120, 0, 200, 50)), CAT), fused.class_map.shape)
    assert found == pytest.approx({DOG: 0.9, CAT: 0.1}, abs=0.01)


def test_an_opinion_is_weighed_against_guessing():
    assert weigh_opinion([(np.array([1.0, 0]), CAT), (np.array([0, 1.0]), DOG)]) == (1, 0.5)
    assert weigh_opinion([(np.array([1.0, 0]), CAT), (np.array([1.0, 0]), DOG)]) == (0.5, 0)
    assert weigh_opinion([]) == (0, 0)


def test_an_opinion_reorders_the_top_findings_alone():
    findings = [[Finding(Kind.MISSING, Region(CAT, EXTRA), CAT, score=score)] for score in (0.9, 0.8, 0.7)]
    top = top_findings(findings, 2)
    after = add_opinion(findings, top, {(0, 0): np.array([0.0, 1]), (1, 0): np.array([1.0, 0])}, 0.4)
    assert [found[0].score for found in after] == [0.8, 0.9, 0.7]
    assert after[0][0].candidates == {DOG: 0.4}


def test_an_audit_reports_weights_and_soft_labels(tmp_path):
    scenes = write_scenes(tmp_path, Task.INSTANCES, 12, seed=0)
    results = json.loads(scenes.predictions.read_text())
    (second := tmp_path / "second.json").write_text(json.dumps(results[::2]))
    audit(scenes.labels, predictions=[scenes.predictions, second], detector="difference", out=tmp_path / "out")
    first, other = json.loads((tmp_path / "out/summary.json").read_text())["references"]
    assert (first["name"], other["name"]) == ("predictions", "second")
    assert first["weight"] > other["weight"] > 0
    assert "Weights of the references" in (tmp_path / "out/report.html").read_text()
    annotations = json.loads((tmp_path / "out/errors.json").read_text())["annotations"]
    missing = [annotation for annotation in annotations if annotation["given"] is None]
    assert missing
    assert all(annotation["candidates"][annotation["suggested"]] > 0 for annotation in missing)


def test_verdicts_reach_the_vote_of_the_default_references(tmp_path, monkeypatch):
    scenes = write_scenes(tmp_path, Task.BOXES, 4, 0)
    shared = {"out": tmp_path / "audit", "detector": "difference", "overrides": ["report.top=0"]}
    findings = audit(scenes.labels, predictions=scenes.predictions, **shared).findings
    Audit(tmp_path / "audit").judge(findings[0]["key"], "reject", reviewer="a")

    def stop(*arguments):
        raise StopIteration(arguments[-1])

    monkeypatch.setattr("lederr.commands.audit.gather_predictions", stop)
    with pytest.raises(StopIteration) as stopped:
        audit(scenes.labels, **shared)
    assert [is_error for *_, is_error in stopped.value.value] == [False]
