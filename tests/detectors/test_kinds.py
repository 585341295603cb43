"""Each kind of error, on cases small enough to check by eye. They are too small to learn from, so the rule ranks."""

import numpy as np
import pytest

import lederr

CAT, DOG = 1, 2
BOX, ELSEWHERE = [10, 10, 40, 40], [100, 100, 40, 40]


def audit_boxes(labels, predictions, **options):
    """The first image holds the case. In the others, labels and predictions agree."""
    agreed = [(image, category, BOX) for image in range(2, 12) for category in [1 + image % 2]]
    annotations = [{"image_id": 1, "category_id": category, "bbox": box, **extra} for category, box, extra in labels]
    annotations += [{"image_id": image, "category_id": category, "bbox": box} for image, category, box in agreed]
    results = [{"image_id": 1, "category_id": category, "bbox": box, "score": 0.9} for category, box in predictions]
    results += [
        {"image_id": image, "category_id": category, "bbox": box, "score": 1} for image, category, box in agreed
    ]
    coco = {
        "images": [{"id": image, "file_name": f"{image}.jpg", "width": 200, "height": 200} for image in range(1, 12)],
        "categories": [{"id": CAT, "name": "cat"}, {"id": DOG, "name": "dog"}],
        "annotations": [one | {"id": 100 + number} for number, one in enumerate(annotations)],
    }
    return lederr.audit(coco, predictions=results, **options)


def told(report):
    return [(one["category_id"], one["given"], one["suggested"]) for one in report.findings if one["score"] > 0.2]


@pytest.mark.parametrize(
    ("labels", "predictions", "expected"),
    [
        ([(CAT, BOX, {})], [(CAT, BOX)], []),
        ([], [(CAT, BOX), (CAT, [12, 12, 44, 44])], [(1, None, "cat")]),
        ([(CAT, BOX, {})], [(DOG, BOX)], [(2, "cat", "dog")]),
        ([(CAT, BOX, {}), (DOG, ELSEWHERE, {})], [(DOG, ELSEWHERE)], [(3, "cat", None)]),
        ([(CAT, BOX, {}), (CAT, BOX, {})], [(CAT, BOX)], [(3, "cat", None)]),
        ([(CAT, [28, 10, 40, 40], {})], [(CAT, BOX)], [(4, "cat", "cat")]),
        ([(CAT, [0, 0, 90, 90], {"iscrowd": 1})], [(CAT, BOX)], []),
    ],
    ids=["right", "missing", "wrong_class", "spurious", "duplicate", "misplaced", "in_a_crowd"],
)
def test_one_error_gives_one_finding(labels, predictions, expected):
    assert told(audit_boxes(labels, predictions)) == expected


def test_a_finding_names_its_label_and_its_fix_and_the_fallback_is_told():
    report = audit_boxes([(CAT, [28, 10, 40, 40], {})], [(CAT, BOX)])
    top = report.findings[0]
    assert (top["annotation_id"], top["bbox"], top["suggested_bbox"]) == (100, [28, 10, 40, 40], BOX)
    assert any("too little data" in notice for notice in report.summary["notices"])


@pytest.mark.parametrize(("support", "count"), [(0.3, 1), (0.6, 0), (0.8, 0)])
def test_in_a_small_dataset_a_label_stands_that_the_reference_finds_likelier_than_not(support, count):
    labels = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 200}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 20, 50, 50]}],
    }
    seen = [labels["annotations"][0] | {"score": support}]
    assert [one["kind"] for one in lederr.audit(labels, predictions=seen).findings] == ["spurious"] * count


def test_only_keeps_the_findings_that_give_or_suggest_the_class():
    report = audit_boxes([(CAT, BOX, {})], [(DOG, BOX), (CAT, ELSEWHERE)], only="dog")
    assert told(report) == [(2, "cat", "dog")]


def test_in_a_label_map_things_and_stuff_decide_the_kind(tmp_path):
    (tmp_path / "classes.txt").write_text("road\ncar\nsign\n")
    labels, prediction = np.zeros((2, 80, 120), np.uint8)
    labels[50:70, 5:25] = prediction[50:70, 5:25] = 1
    prediction[5:25, 5:25] = 1
    labels[5:25, 40:60], prediction[5:25, 40:60] = 1, 2
    labels[5:25, 80:100] = 2
    labels[50:70, 80:100], prediction[50:70, 80:100] = 255, 1
    options = {"classes": tmp_path / "classes.txt", "ignore": 255, "only": "car,sign"}
    report = lederr.audit({"a": labels}, predictions={"a": prediction}, **options)
    assert sorted(told(report)) == [(1, None, "car"), (2, "car", "sign"), (3, "sign", "road")]
    assert {one["area"] for one in report.findings} == {400}
