"""No cost grows with the square of the objects in an image or of the classes, nor with a mask's frame."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as replace_fields
from pycocotools import mask as coco_mask
from scipy.optimize import linear_sum_assignment

import lederr
from lederr.audits import carrying, first_release, following, recognition, same_claim
from lederr.benchmarks.shapes import SHAPES
from lederr.config import load_config
from lederr.detectors.candidates import Scope
from lederr.detectors.confident import Confident
from lederr.detectors.difference import Difference
from lederr.detectors.regions.profile import Profile
from lederr.detectors.regions.proposer import Proposer
from lederr.detectors.rules import merging, shapes
from lederr.estimates import unverified
from lederr.fixes import standing
from lederr.fixes.plan import Approval, fix_image
from lederr.formats import images, read_labels, read_predictions
from lederr.formats.options import DataOptions
from lederr.noise import learn_priors
from lederr.references.voting import weights
from lederr.references.voting.fusion import soft_labels, with_soft_labels
from lederr.structures import Classes, Finding, Kind, Region
from lederr.structures.boxes import box_array
from lederr.structures.masks import crop_of
from lederr.structures.overlap import box_iou
from lederr.structures.verdict import Judgement, Verdict
from lederr.support.workers import Workers
from tests.detectors.boxes import coco, results

OPTIONS = load_config([]).section("data", DataOptions)
CROWD = 1500
MIB = 2**20


def read(labels, predictions, folder=None):
    dataset = read_labels(labels, OPTIONS, folder)
    return dataset.with_predictions(read_predictions(predictions, dataset, OPTIONS))


def peak(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def calls_of(module, name, monkeypatch):
    calls, plain = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or plain(*given))
    return calls


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    return SHAPES["crowded_image"](tmp_path_factory.mktemp("crowd"), CROWD / 20_000)


@pytest.fixture(scope="module")
def crowd_findings(crowd):
    dataset = read(*crowd)
    sample = dataset.entries[0].load()
    (findings,) = Difference(Scope.of(dataset, 100), 0.003, 0).find([sample])
    assert len(findings) > CROWD / 2
    return sample, findings


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """A few images, and 4,000 classes, whose square takes 122 MiB."""
    dataset = read(*SHAPES["many_classes"](tmp_path_factory.mktemp("classes"), 4000 / 13_000))
    assert len(dataset.classes) == 4000
    predictions = replace(dataset.predictions, layers=dataset.predictions.layers[:150])
    return replace(dataset, entries=dataset.entries[:150], predictions=predictions)


def test_an_audit_with_two_voters_never_compares_all_of_a_crowd_with_all(crowd, monkeypatch):
    calls = calls_of(coco_mask, "iou", monkeypatch)
    overrides = ["run.processes=1", "regions.trees=1", "regions.max_copies=2"]
    assert lederr.audit(crowd[0], predictions=[crowd[1]] * 2, overrides=overrides).findings
    assert max(len(first) * len(second) for first, second, _ in calls) < CROWD**2 / 10


def test_a_fix_looks_only_at_the_labels_near_it(crowd_findings, monkeypatch):
    sample, findings = crowd_findings
    findings = standing.with_context(findings[:300], sample.labels, sample.image.shape)
    approvals = [Approval([str(number)], finding) for number, finding in enumerate(findings)]
    distances, overlaps = calls_of(standing, "_distance", monkeypatch), calls_of(standing, "box_iou", monkeypatch)
    _, results = fix_image(approvals, sample.labels, sample.image.shape, 0.7)
    assert sum(isinstance(result, Finding) for result in results) > 250
    assert len(distances) + sum(len(labels) for _, labels in overlaps) < 30 * len(approvals)


@pytest.fixture
def judged_crowd(tmp_path):
    """An image with 150 labels of the wrong class: its audit, verdicts on most of them, and a way to audit again."""
    rows = [(1, ("cat", "dog")[x < 300], (x, y, 16, 16)) for x in range(0, 600, 20) for y in range(0, 400, 20)]
    seen = [
        (1, name if x % 40 or y % 40 else {"cat": "dog", "dog": "cat"}[name], box)
        for _, name, box in rows
        for x, y in [box[:2]]
    ]
    (tmp_path / "labels.json").write_text(json.dumps(coco(rows)))
    (tmp_path / "seen.json").write_text(json.dumps(results(seen)))
    options = {"predictions": tmp_path / "seen.json", "detector": "difference", "out": tmp_path / "out"}
    overrides = ["report.top=0", "data.trust_predictions=true", "data.unpredicted=empty"]

    def audit(labels="labels.json"):
        return lederr.audit(tmp_path / labels, overrides=overrides, **options)

    keys = [one["key"] for one in audit().findings if one["kind"] == "wrong_class"]
    assert len(keys) == 150
    verdicts = [Judgement(key, "ada", (Verdict.ACCEPT, Verdict.REJECT)[at % 2]) for at, key in enumerate(keys[:120])]
    return lederr.Audit(tmp_path / "out"), verdicts, audit


def test_a_verdict_meets_only_what_lies_near_it(judged_crowd, tmp_path, monkeypatch):
    opened, verdicts, audit = judged_crowd
    opened.append(verdicts)
    spied = (standing, "_distance"), (carrying, "overlap"), (carrying, "is_same_claim"), (following.Follower, "are_one")
    calls = [calls_of(*one, monkeypatch) for one in spied]
    lederr.fix(opened.path, out=tmp_path / "all.json", min_score=0)
    lederr.fix(opened.path, out=tmp_path / "fixed.json")
    assert audit("fixed.json").summary["verdicts"] == {"carried": 120, "done": 60, "lost": []}
    assert max(map(len, calls)) < 12 * len(verdicts)


def test_so_does_one_from_a_review_that_was_left_open(judged_crowd, monkeypatch):
    opened, verdicts, _ = judged_crowd
    seen = [replace_fields(opened.seen(one.finding), audit="earlier") for one in verdicts]
    calls, repeats = calls_of(same_claim, "is_repeat", monkeypatch), opened._repeats
    assert [repeats.key_for(one) for one in seen] == [one.finding for one in verdicts]
    assert len(calls) < 4 * len(verdicts)


def test_the_first_releases_findings_read_their_image_once(judged_crowd, monkeypatch):
    opened, verdicts, _ = judged_crowd
    reads, contexts = (
        calls_of(*x, monkeypatch) for x in ((recognition, "readable_labels"), (first_release, "with_context"))
    )
    for record in (opened.record(one.finding) for one in verdicts):
        assert opened._first_release.completed(opened.report.images[0], record)[1].context == record.context
    assert len(reads) == max(len(labels.regions) for _, labels, _ in contexts) == 1


def test_a_rule_meets_only_the_findings_near_it(crowd_findings, monkeypatch):
    (sample, findings), calls = crowd_findings, calls_of(merging, "_same_error", monkeypatch)
    ruled = [Finding(Kind.SPURIOUS, one.region) for one in findings if one.label][:100]
    joined = merging.merged(findings, merging.Suspicions(findings=ruled), sample.image.shape, "abc")
    assert len(joined) == len(findings) and all(one in joined for one in ruled)
    assert len(calls) < 10 * len(ruled)


@pytest.mark.parametrize("count", [3, 4, 7, 8])
def test_the_median_of_a_labels_peers_comes_from_one_sorting(count):
    measures = np.random.default_rng(count).integers(5, size=(count, 4)).astype(float)
    for row, own in enumerate(measures):
        assert (shapes._median_without(np.sort(measures, 0), own) == np.median(np.delete(measures, row, 0), 0)).all()


def test_soft_labels_from_the_predictions_nearby_are_those_from_all(crowd_findings):
    sample, findings = crowd_findings
    plain = [soft_labels(sample.prediction, one, sample.image.shape) for one in findings[:60]]
    assert any(plain)
    assert [one.candidates for one in with_soft_labels(sample.prediction, findings[:60], sample.image.shape)] == plain


def test_claims_are_paired_in_blocks_as_well_as_all_at_once(monkeypatch):
    rng = np.random.default_rng(0)
    claims, labels = (
        [Region(0, (x, 0, x + 30, 30)) for x in rng.uniform(0, 3000, count).tolist()] for count in (300, 200)
    )
    strength = rng.random(len(claims))
    gains = (box_iou(box_array(claims), box_array(labels)) >= 0.5) * (1 + strength[:, None])
    monkeypatch.setattr(weights, "_GROUPS_AT_ONCE", 7)
    pairs = weights._pairs(claims, labels, strength)
    assert len(set(pairs.values())) == len(pairs)
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert sum(gains[pair] for pair in pairs.items()) == pytest.approx(best)


def test_a_mask_on_a_large_tile_takes_the_memory_of_its_box(tmp_path):
    sample = read(*SHAPES["large_tile"](tmp_path, 0.1)).entries[0].load()
    labels = sample.labels.regions[:4]
    assert {type(label.outline) for label in labels} == {list, dict}
    assert peak(lambda: [crop_of(label, sample.image.shape) for label in labels]) < np.prod(sample.image.shape) / 20


def test_priors_and_profiles_hold_only_the_pairs_of_classes_that_occur(classes):
    samples = [entry.load() for entry in classes.entries]
    assert peak(lambda: learn_priors(samples, classes.classes)) < 4 * MIB

    def profile():
        _, table = Proposer(Scope.of(classes, 100), 2, 0)(samples, [0] * len(samples))
        Profile.of(table, len(classes.classes)).describe(table)

    assert peak(profile) < 4 * MIB


def test_sparse_priors_and_profiles_are_those_of_the_full_tables(classes):
    def of_few(layer):
        return type(layer)(tuple(one.replace(category=one.category % 23) for one in layer.regions))

    samples = [
        type(one)(one.image, of_few(one.labels), of_few(one.prediction))
        for entry in classes.entries
        for one in [entry.load()]
    ]
    few = Classes.of_objects(map(str, range(25)))
    confused, present = np.zeros((25, 25)), np.zeros((len(samples), 26))
    for number, (labels, seen) in enumerate((one.labels.regions, one.prediction.regions) for one in samples):
        present[number, [label.category for label in labels]] = 1
        for row, column in np.argwhere(box_iou(box_array(labels), box_array(seen)) >= 0.5):
            confused[labels[row].category, seen[column].category] += seen[column].score
    together = present.T @ present * (1 - np.eye(26))
    others = (confused + confused.T) * (1 - np.eye(25)), together[:25, :25]
    first, second = (counts / (counts.sum(1, keepdims=True) + 1) for counts in others)
    priors = learn_priors(samples, few)
    np.testing.assert_allclose([priors.weights(row) for row in range(25)], first + second / 4 + 0.05 / 25)

    scope = replace(Scope.of(classes, 100), classes=few, covered=few.things)
    _, table = Proposer(scope, 2, 0)(samples, [0] * len(samples))
    labels = table.rows(table.is_label)
    columns = Profile.of(table, 25).describe(labels)
    company = present @ (together / (present.sum(0)[:, None] + 2)) / present.sum(1, keepdims=True)
    np.testing.assert_allclose(columns["company"], company[labels.sample, labels.given])
    np.testing.assert_allclose(columns["other_company"], company[labels.sample, labels.suggested])
    confusion, counts = np.zeros((26, 26)), np.bincount(labels.given, minlength=26)
    np.add.at(confusion, (labels.given, labels.suggested), labels["disagreement"])
    shares = ((confusion + confusion.T) / (counts[:, None] + counts + 5))[labels.given, labels.suggested]
    assert columns["confusion"].any()
    np.testing.assert_allclose(columns["confusion"], shares * (labels.suggested >= 0))


def test_confident_learning_holds_only_the_classes_that_are_seen(classes, monkeypatch):
    detector, figures = Confident(Scope.of(classes, 100), 0.01, 0), {}
    assert peak(lambda: detector.fit(classes, Workers(1))) < 4 * MIB
    assert peak(lambda: detector.find([entry.load() for entry in classes.entries])) < 4 * MIB

    def estimate():
        figures.update(unverified.confident_estimate(classes, [classes.predictions], 100, 1000, 0, Workers(1)))

    monkeypatch.setattr(unverified, "_MOST_CLASSES_LISTED", 100)
    assert peak(estimate) < 4 * MIB
    assert np.shape(figures["confusion"]) == (100, 100) and len(figures["classes"]) == 100
    assert np.sum(figures["confusion"]) - np.trace(figures["confusion"]) == pytest.approx(figures["wrong_class"], abs=1)
    assert figures["wrong_class"] > 1


def test_the_outliner_and_the_evidence_decode_an_image_once(tmp_path, monkeypatch):
    class SureOutliner:
        def predict_proba(self, features):
            return np.ones((len(features), 2))

    labels, predictions = SHAPES["many_planes"](tmp_path, 0.04)
    dataset = read(labels, predictions, labels)  # the maps serve as their own images
    calls = calls_of(images, "_as_rgb", monkeypatch)
    _, table = Proposer(Scope.of(dataset, 100), 1, 0, [SureOutliner()])([dataset.entries[0].load()], [0])
    assert len(calls) == 1 and np.isfinite(table["lightness"]).all()


def test_faint_boxes_come_in_the_number_that_the_scale_asks_for(tmp_path):
    _, predictions = SHAPES["faint_boxes"](tmp_path, 0.04)
    assert len(json.loads(predictions.read_bytes())) == 2000 * 12
