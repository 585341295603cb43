"""From detections to findings, with detections made by hand."""

from dataclasses import replace

import numpy as np
import pytest

from tests.detectors.rcnn.tiny import NEEDS, settings

pytest.importorskip("detectron2", reason=NEEDS)

from lederr.detectors.candidates import Scope, propose
from lederr.detectors.rcnn.findings import to_findings
from lederr.detectors.rcnn.inference import CascadeOutput
from lederr.detectors.rcnn.probes import candidate_crops
from lederr.fixes.apply import apply_findings
from lederr.structures import Classes, ImageInfo, Kind, Layer, Region, Sample, Task
from lederr.structures.masks import paste

IMAGE = ImageInfo("a.png", 100, 100)
CLASSES = Classes(("road", "pole", "sign"), frozenset({1, 2}))
POLE, NEAR_POLE = (40, 10, 44, 90), (39, 12, 44, 88)


def findings(sample, task, box, snap=True, by_mask=True, covered=(0, 1, 2)):
    candidates = propose(
        [sample], Scope(task, CLASSES, frozenset(covered), by_mask and task is not Task.BOXES, False, 100)
    )
    masks = None if task is Task.BOXES else np.ones((1, 28, 28), np.float32)
    found = CascadeOutput(np.array([box], np.float32), np.array([0.75], np.float32), masks, None)
    return to_findings(
        found, candidates, candidate_crops(candidates, range(len(candidates))), replace(settings()[1], snap=snap)
    )


def road_with(category):
    class_map = np.zeros(IMAGE.shape, np.int16)
    class_map[10:90, 40:44] = category
    return Layer(class_map=class_map)


@pytest.mark.parametrize(
    ("given", "right", "kind"), [(0, 1, Kind.MISSING), (2, 1, Kind.WRONG_CLASS), (1, 0, Kind.SPURIOUS)]
)
def test_in_a_map_the_labels_and_the_prediction_give_the_kind_and_the_fix(given, right, kind):
    sample = Sample(IMAGE, road_with(given), road_with(right))
    (snapped,) = findings(sample, Task.SEMANTIC, NEAR_POLE)
    assert (snapped.kind, snapped.suggested, snapped.region.box, snapped.score) == (kind, right, POLE, 0.75)
    assert np.array_equal(apply_findings(sample.labels, [snapped], IMAGE.shape).class_map, sample.prediction.class_map)
    (own,) = findings(sample, Task.SEMANTIC, NEAR_POLE, snap=False)
    assert (own.kind, own.suggested, own.region.box) == (kind, right, NEAR_POLE)


def test_a_thing_that_the_reference_overlooks_is_painted_with_the_cascades_mask_on_stuff_alone():
    labels = road_with(0)
    labels.class_map[80:, 30:60], labels.class_map[:15] = 2, -1
    (found,) = findings(Sample(IMAGE, labels, labels), Task.SEMANTIC, POLE)
    assert (found.kind, found.suggested, found.region.box) == (Kind.MISSING, 2, (40, 15, 44, 80))
    assert "sign is a guess" in found.reason
    changed = apply_findings(labels, [found], IMAGE.shape).class_map != labels.class_map
    assert changed.sum() == changed[15:80, 40:44].sum() == 260


def test_a_faint_probability_names_the_class_of_an_overlooked_thing():
    planes = np.broadcast_to(np.array([0.9, 0.04, 0.06], np.float32)[:, None, None], (3, 50, 50))
    seen = Layer(class_map=road_with(0).class_map, probabilities=planes)
    (found,) = findings(Sample(IMAGE, road_with(0), seen), Task.SEMANTIC, POLE)
    assert (found.kind, found.suggested, "guess" in found.reason) == (Kind.MISSING, 2, False)


@pytest.mark.parametrize("task", [Task.BOXES, Task.INSTANCES])
def test_an_object_that_the_reference_overlooks_has_the_cascades_shape_and_its_neighbours_class(task):
    (found,) = findings(Sample(IMAGE, Layer((Region(2, (70, 70, 90, 90)),)), Layer()), task, POLE)
    assert (found.kind, found.suggested, found.region.box) == (Kind.MISSING, 2, POLE)
    assert bool(found.region.outline) == (task is Task.INSTANCES)


def test_nothing_is_missing_in_a_crowd_or_under_a_label_that_the_reference_cannot_judge():
    assert findings(Sample(IMAGE, Layer((Region(1, (0, 0, 99, 99), crowd=True),)), Layer()), Task.BOXES, POLE) == []
    assert findings(Sample(IMAGE, Layer((Region(1, POLE),)), Layer()), Task.BOXES, POLE, covered={2}) == []


def test_a_region_beside_its_object_is_moved():
    labels, seen = road_with(0), road_with(0)
    labels.class_map[20:40, 20:40] = seen.class_map[20:40, 30:50] = 2
    (found,) = findings(Sample(IMAGE, labels, seen), Task.SEMANTIC, (20, 20, 40, 40))
    assert (found.kind, found.region.box, found.replacement.box) == (Kind.MISPLACED, (20, 20, 40, 40), (30, 20, 50, 40))
    assert np.array_equal(apply_findings(labels, [found], IMAGE.shape).class_map, seen.class_map)


@pytest.mark.parametrize("snap", [True, False])
def test_a_wrong_object_is_named_by_its_label(snap):
    label = Region(2, POLE, place=7)
    (found,) = findings(
        Sample(IMAGE, Layer((label,)), Layer((Region(1, POLE, score=0.9),))), Task.BOXES, NEAR_POLE, snap
    )
    assert (found.kind, found.region, found.suggested) == (Kind.WRONG_CLASS, label, 1)


@pytest.mark.parametrize(("snap", "box"), [(True, POLE), (False, NEAR_POLE)])
def test_a_missing_object_takes_the_predicted_class(snap, box):
    (found,) = findings(Sample(IMAGE, Layer(), Layer((Region(1, POLE, score=0.9),))), Task.BOXES, NEAR_POLE, snap)
    assert (found.kind, found.region.box, found.suggested) == (Kind.MISSING, box, 1)


def test_a_missing_instance_gets_the_cascades_mask_where_the_reference_has_only_a_box():
    sample = Sample(IMAGE, Layer(), Layer((Region(1, POLE, score=0.9),)))
    (found,) = findings(sample, Task.INSTANCES, NEAR_POLE, by_mask=False)
    assert (found.kind, found.region.box, found.region.outline["size"]) == (Kind.MISSING, NEAR_POLE, [100, 100])


def test_a_mask_is_stretched_over_its_box_and_cut_at_the_frame():
    right_half = np.repeat([[0, 1]], 14, axis=1).repeat(28, axis=0).astype(np.float32)
    assert paste(right_half, np.array([20, 10, 60, 30], np.float32), IMAGE.shape)[0].box == (40, 10, 60, 30)
    assert paste(right_half, np.array([70, -10, 110, 30], np.float32), IMAGE.shape)[0].box == (90, 0, 100, 30)


def test_no_fix_paints_over_stuff_that_the_reference_does_not_know():
    labels, seen = road_with(0), road_with(0)
    assert findings(Sample(IMAGE, labels, labels), Task.SEMANTIC, POLE, covered=(1, 2)) == []
    assert findings(Sample(IMAGE, labels, road_with(1)), Task.SEMANTIC, POLE, covered=(1, 2)) == []
    labels.class_map[20:40, 20:40] = seen.class_map[20:40, 30:50] = 2
    found = findings(Sample(IMAGE, labels, seen), Task.SEMANTIC, (20, 20, 40, 40), covered=(1, 2))
    assert (apply_findings(labels, found, IMAGE.shape).class_map[labels.class_map == 0] == 0).all()


@pytest.mark.parametrize(("in_log_odds", "score"), [(True, 0.75), (False, 0.45**0.5)])
def test_a_regions_score_is_a_mean_of_the_heads_and_the_plain_rules(in_log_odds, score):
    sample = Sample(IMAGE, Layer(), Layer((Region(1, POLE, score=0.9),)))
    candidates = propose([sample], Scope(Task.BOXES, CLASSES, frozenset({1}), False, False, 100))
    found = CascadeOutput(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), None, np.array([0.5], np.float32))
    (finding,) = to_findings(found, candidates, [], replace(settings()[1], in_log_odds=in_log_odds))
    assert finding.score == pytest.approx(score)
