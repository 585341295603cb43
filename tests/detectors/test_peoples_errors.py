"""What `regions` makes of the errors that people make, and of a reference's blind spots."""

import numpy as np
import pytest

import lederr
from lederr.detectors.candidates import Scope
from lederr.detectors.regions.patterns import PatternedCandidates
from lederr.structures import Classes, ImageInfo, Layer, Region, Sample, Task
from lederr.structures.boxes import from_xywh
from tests.detectors.boxes import NAMES, coco, ordinary, results

QUICK = ["regions.folds=2", "regions.trees=30", "regions.max_copies=6", "run.processes=1"]
PAIR = (100, 300, 50, 50), (152, 300, 50, 50)
WHOLE, HALVES = (100, 300, 70, 60), ((100, 300, 33, 60), (137, 300, 33, 60))
SEEN, SMALL = (100, 300, 50, 50), (300, 400, 11, 11)
MERGED, SPLIT, LOOSE, TIGHT, UNLABELLED, FORGOTTEN, INVENTED, IN_A_CROWD = range(1, 9)  # images


@pytest.fixture(scope="module")
def report():
    usual, rng = ordinary(120), np.random.default_rng(0)
    labels = [row for row in usual if row[0] != UNLABELLED] + [
        (MERGED, "cat", (100, 300, 102, 50)),
        *((SPLIT, "cat", half) for half in HALVES),
        (LOOSE, "cat", (85, 285, 84, 80)),
        (TIGHT, "cat", (108, 308, 32, 32)),
        (INVENTED, "cat", SEEN),
        *((image, "wire", (80, 280, 200, 100), {"iscrowd": 1}) for image in range(IN_A_CROWD, 16)),
        *((image, "cat", SMALL) for image in range(20, 120)),  # the reference sees none of these
    ]
    objects = [*usual, *((MERGED, "cat", one) for one in PAIR), (SPLIT, "cat", WHOLE)]
    objects += [(image, "cat", SEEN) for image in (LOOSE, TIGHT, FORGOTTEN, IN_A_CROWD)]
    placed = results((image, name, (box + rng.normal(0, 1.5, 4)).tolist()) for image, name, box in objects)
    seen = [one | {"score": rng.uniform(0.8, 0.98)} for one in placed]
    return lederr.audit(coco(labels, [UNLABELLED]), predictions=seen, overrides=QUICK)


def likely(report, image, least=0.2):
    return [one for one in report.findings if one["image_id"] == image and one["score"] >= least]


def told(report, image):
    return sorted((one["kind"], one.get("pattern")) for one in likely(report, image))


def test_each_error_is_named_by_its_pattern(report):
    assert told(report, LOOSE) == [("misplaced", "loose")]
    assert told(report, TIGHT) == [("misplaced", "tight")]
    assert told(report, SPLIT) == [("misplaced", "split"), ("spurious", "split")]
    assert told(report, UNLABELLED) == [("missing", "unlabelled_image")] * 4
    assert told(report, FORGOTTEN) == [("missing", None)]


def test_the_halves_of_a_split_object_have_one_score(report):
    grows, goes = likely(report, SPLIT)
    assert grows["score"] == goes["score"]


def test_a_merged_label_gives_one_finding_with_both_objects(report):
    [finding] = likely(report, MERGED)
    assert finding["pattern"] == "merged"
    boxes = sorted([finding["suggested_bbox"], *(one["bbox"] for one in finding["added"])])
    assert np.abs(np.subtract(boxes, PAIR)).max() < 6


def test_silence_counts_only_where_the_reference_sees_such_objects(report):
    [invented] = likely(report, INVENTED)
    unseen = [one["score"] for one in report.findings if one["bbox"] == list(SMALL)]
    assert invented["kind"] == "spurious" and invented["score"] > 2 * max(unseen, default=0)


def test_a_crowd_that_nothing_predicts_holds_for_every_class(report):
    assert likely(report, IN_A_CROWD, 0.1) == []


def test_the_summary_counts_a_short_list(report):
    counts = report.summary["counts"]
    assert report.summary["scores_are_chances"]
    assert 11 <= counts["worth_a_look"] == sum(one["score"] >= 0.2 for one in report.findings) < 20


def test_objects_in_a_merged_label_are_not_missing_however_sure_they_are():
    seen = Layer(tuple(Region(0, from_xywh(box), score=0.9) for box in PAIR))
    sample = Sample(ImageInfo("1.png", 640, 480), Layer((Region(0, (100, 300, 202, 350)),)), seen)
    scope = Scope(Task.BOXES, Classes.of_objects(NAMES), frozenset({0}), by_mask=False, has_pixels=False, min_area=1)
    [[finding]] = PatternedCandidates([sample], scope).findings(np.array([0.05, 0.7, 0.6]), 0.01)
    assert (finding.pattern, finding.score, len(finding.results)) == ("merged", 0.6, 2)


def test_an_ablation_says_which_columns_it_could_not_hide():
    rows, overrides = ordinary(60), [*QUICK, "regions.hidden=[visibility,visiblity]"]
    notices = lederr.audit(coco(rows), predictions=results(rows), overrides=overrides).summary["notices"]
    assert "regions.hidden names columns that this audit does not have: visiblity." in notices


def missing_scores(labels, seen):
    findings = lederr.audit(coco(labels), predictions=seen, overrides=QUICK).findings
    return [one["score"] for one in findings if one["kind"] == "missing" and one["bbox"][1] >= 300]


def test_objects_that_people_skip_as_a_rule_are_still_worth_a_look():
    usual = ordinary(120)
    skipped = [(image, "cat", (x, 300, 22, 25)) for image in range(1, 121) for x in (100, 300)]
    faint = [(image, "dog", (500, 300, 50, 50)) for image in (1, 2, 3)]
    scores = missing_scores(usual, results(usual, 0.97) + results(skipped, 0.95) + results(faint, 0.03))
    assert sum(score >= 0.2 for score in scores) == len(skipped)


def test_a_class_that_nobody_labels_does_not_raise_the_others_omissions():
    usual, unsure = ordinary(120), [(image, "cat", SEEN) for image in (1, 2, 3)]
    wires = [(image, "wire", (x, 150, 60, 25)) for image in range(1, 121) for x in (100, 300)]
    assert max(missing_scores(usual, results(usual + wires) + results(unsure, 0.5))) < 0.2


def test_a_modest_references_word_counts_as_its_record_warrants():
    usual, rng = ordinary(120), np.random.default_rng(0)
    faint = [(image, "dog", (400, 150, 50, 50)) for image in range(1, 121)]
    forgotten = [(image, "cat", SEEN) for image in (1, 2, 3)]

    def scores_where_labelled_objects_get(confidence):
        sure = [one | {"score": confidence + rng.uniform(-0.03, 0.03)} for one in results(usual)]
        return missing_scores(usual, sure + results(forgotten, 0.5) + results(faint, 0.1))

    assert min(scores_where_labelled_objects_get(0.5)) >= 0.2 > max(scores_where_labelled_objects_get(0.95))


def test_an_image_with_only_a_crowd_was_not_skipped():
    usual, skipped = ordinary(120), range(121, 141)
    crowd = [(141, "wire", (400, 20, 100, 100), {"iscrowd": 1})]
    unlabelled = results(((image, "cat", SEEN) for image in (*skipped, 141)), 0.6)
    report = lederr.audit(coco(usual + crowd, skipped), predictions=results(usual) + unlabelled, overrides=QUICK)
    [in_skipped], [beside_a_crowd] = likely(report, 121, 0), likely(report, 141, 0)
    assert in_skipped["score"] > 1.5 * beside_a_crowd["score"]


def test_a_wrong_size_counts_for_less_where_its_opposite_is_as_common():
    usual, wide = ordinary(300), (85, 285, 80, 80)

    def loose_over_shifted(in_other_images):
        pairs, rng = [(wide, SEEN), ((125, 305, 50, 50), SEEN), in_other_images] * 15, np.random.default_rng(0)
        labels, seen = (
            [(image, "cat", (pair[side] + rng.normal(0, 2, 4)).tolist()) for image, pair in enumerate(pairs, 1)]
            for side in (0, 1)
        )
        report = lederr.audit(coco(usual + labels), predictions=results(usual + seen), overrides=QUICK)
        loose, shifted = ([likely(report, image, 0)[0] for image in range(first, 46, 3)] for first in (1, 2))
        assert {one["kind"] for one in loose + shifted} == {"misplaced"}
        return np.mean([one["score"] for one in loose]) / np.mean([one["score"] for one in shifted])

    assert loose_over_shifted((SEEN, wide)) < 0.8 * loose_over_shifted((SEEN, SEEN))
