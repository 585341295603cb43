"""What the labels give away: with `--reference none`, and beside the learned detector."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.detectors.rules.merging import Suspicions, merged
from lederr.detectors.rules.twins import Twins
from lederr.fixes.apply import apply_findings
from lederr.structures import Finding, Kind, Layer, Region
from tests.detectors.boxes import NAMES, coco, ordinary, results

BOX, NEARLY = (100, 300, 60, 60), (101, 300, 60, 61)
LOWER = {"segmentation": [[100, 300, 160, 360, 100, 360]]}
UPPER = {"segmentation": [[100, 300, 160, 300, 160, 360]]}


def alone(rows, **options):
    return lederr.audit(coco(rows), reference="none", **options).findings


def told(findings, least=0.0):
    return [(one["pattern"], one["annotation_id"]) for one in findings if one["score"] >= least]


def saved(folder, rows, images=None):
    (path := folder / "labels.json").write_text(json.dumps(coco(rows, images)))
    return path


def test_ordinary_labels_give_nothing():
    report = lederr.audit(coco(ordinary()), reference="none")
    assert report.findings == [] and report.summary["agreement"] is None
    assert report.summary["counts"]["audited_images"] == 30
    assert "No model was used" in report.summary["notices"][-1]


def test_each_extra_copy_is_found_and_the_first_stays():
    findings = alone([(1, "cat", BOX)] * 3 + [(2, "cat", BOX), (2, "cat", NEARLY), *ordinary()])
    assert sorted(told(findings[:2])) == [("duplicate", 2), ("duplicate", 3)]
    assert told(findings[2:]) == [("duplicate", 5)]
    assert {one["kind"] for one in findings} == {"spurious"}
    assert findings[1]["score"] == 0.999 > findings[2]["score"] > 0.9


def test_an_export_that_doubles_every_row_is_no_habit():
    assert [one["score"] for one in alone(ordinary() * 2)] == [0.999] * 120


def test_outlines_decide_where_labels_have_them():
    assert alone([(1, "cat", BOX, LOWER), (1, "cat", BOX, UPPER), (2, "cat", BOX, LOWER), (2, "dog", BOX, UPPER)]) == []
    turned = {"segmentation": [[160, 360, 100, 360, 100, 300]]}
    assert len(told(alone([(1, "cat", BOX, LOWER), (1, "cat", BOX, turned)]), 0.98)) == 1
    assert told(alone([(1, "cat", BOX), (1, "cat", BOX, LOWER)], task="instances")) == [("duplicate", 1)]


def test_crowds_are_left_alone():
    assert alone([(1, "cat", BOX, {"iscrowd": 1}), (1, "cat", BOX), *ordinary()]) == []


def test_a_close_pair_counts_for_less_in_a_class_that_crowds():
    pair = [(1, "cat", BOX), (1, "cat", (104, 300, 60, 60))]
    crowding = [(image, "cat", (left, 300, 60, 60)) for image in range(2, 30) for left in (100, 120)]
    assert alone(pair + ordinary())[0]["score"] > 0.6 > 0.2 > alone(pair + crowding + ordinary())[0]["score"]


def test_two_classes_on_one_shape_unless_that_is_the_habit():
    assert told(alone([(1, "cat", BOX), (1, "wire", BOX), *ordinary()]), 0.8) == [("two_classes", 2)]
    always = [(image, "wire", box) for image, name, box in ordinary() if name == "cat"]
    slip = [(1, "cat", BOX), (1, "dog", BOX)]
    assert told(alone(slip + always + ordinary()), 0.05) == [("two_classes", 2)]


@pytest.mark.parametrize("seen", ["cat", "dog"])
def test_the_reference_says_which_class_stays(seen):
    labels, predictions = [(1, "cat", BOX), (1, "dog", BOX), *ordinary(5)], [(1, seen, BOX), *ordinary(5)]
    [finding] = lederr.audit(coco(labels), predictions=results(predictions)).findings
    assert (finding["kind"], finding["pattern"]) == ("spurious", "two_classes") and finding["given"] != seen


def test_slivers_unless_the_class_is_thin():
    slanted = {"segmentation": [[100, 300, 160, 360, 159.5, 360]]}
    crossed = {"segmentation": [[100, 300, 160, 360, 160, 300, 100, 360]]}
    rows = [(1, "cat", (100, 300, 50, 1)), (2, "cat", (100, 300, 1, 1)), (3, "dog", BOX, slanted)]
    rows += [(4, "dog", BOX, crossed), *((image, "wire", (100, 400, 200, 1 + image % 2)) for image in range(1, 9))]
    findings = alone(rows + ordinary(), task="instances")
    assert sorted(told(findings)) == sorted(told(findings, 0.8)) == [("sliver", 1), ("sliver", 2), ("sliver", 3)]


def test_a_size_is_odd_only_for_its_class_and_its_image():
    huge, tiny = (1, "cat", (30, 100, 500, 370)), (2, "dog", (100, 300, 7, 7))
    findings = alone([huge, tiny, *ordinary()])
    assert sorted(told(findings, 0.2)) == [("odd_size", 1), ("odd_size", 2)] and findings[0]["score"] <= 0.6
    assert told(alone([huge, tiny, *ordinary(sizes=(6, 140))]), 0.1) == []
    from_afar = [(31, "dog", (100 * slot, 300, 7, 7)) for slot in range(1, 4)]
    assert alone(from_afar + ordinary()) == []


def test_fix_leaves_one_label_of_each_group_and_check_says_so(cli, tmp_path):
    sliver = [(3, "cat", (100, 300, 50, 1))] * 2
    labels = saved(tmp_path, [(1, "cat", BOX)] * 3 + [(2, "dog", BOX), (2, "dog", NEARLY), *sliver, *ordinary()])
    assert "Notice: 4 repeated labels (3 exact, 1 nearly so) in 1.png, 2.png, 3.png." in cli("check", labels).stdout
    cli("audit", labels, "--reference", "none", "--out", tmp_path / "audit")
    rows = list(csv.reader((tmp_path / "audit/findings.csv").read_text().splitlines()))
    assert [row[-1] for row in rows] == ["pattern", *["duplicate"] * 4]
    assert ">duplicate</span>" in (tmp_path / "audit/report.html").read_text()
    lederr.fix(tmp_path / "audit", out=tmp_path / "fixed.json", min_score=0)
    kept = [one["id"] for one in json.loads((tmp_path / "fixed.json").read_text())["annotations"]]
    assert kept[:4] == [1, 4, 6, 8] and len(kept) == 123
    assert lederr.check(tmp_path / "fixed.json")["notices"] == []


def test_only_keeps_its_classes():
    assert [one["given"] for one in alone([(1, "cat", BOX), (1, "dog", NEARLY)] * 2, only="dog")] == ["dog"] * 2


@pytest.mark.parametrize(
    "options",
    [
        {"predictions": results(ordinary(2))},
        {"reference": ["none", "self"]},
        {"detector": "difference"},
        {"overrides": ["rules.enabled=false"]},
    ],
)
def test_none_refuses_what_contradicts_it(options):
    with pytest.raises(lederr.InputError, match="--reference none"):
        lederr.audit(coco(ordinary(2)), **{"reference": "none"} | options)


def test_the_default_has_the_rules_where_the_reference_is_silent_and_a_baseline_has_not():
    wires = [(image, "wire", (300, 300, 50, 50)) for image in range(1, 9)]  # enough to show that it never sees one
    labels = coco([(1, "cat", BOX), wires[0], (9, "dog", BOX)] * 2 + wires[1:] + ordinary(8))

    def patterns(*overrides, **options):
        overrides = ["data.unpredicted=skip", *overrides]
        report = lederr.audit(labels, predictions=results(ordinary(8)), overrides=overrides, **options)
        return sorted((one.get("pattern") or "", one["annotation_id"]) for one in report.findings)

    assert patterns() == [("duplicate", 4), ("duplicate", 5), ("duplicate", 6)]
    assert patterns("rules.enabled=false") == patterns(detector="difference") == [("", 4)]


def test_the_order_of_labels_and_classes_changes_nothing():
    rows = [(1, "cat", BOX), (1, "dog", BOX), (2, "cat", BOX), (2, "dog", (300, 300, 60, 60))]
    rows += [(2, "cat", (102, 300, 60, 60)), (2, "dog", (302, 300, 60, 60)), *ordinary()]
    first, second = coco(rows), coco(rows[::-1])
    second["categories"].reverse()
    one, other = (lederr.audit(labels, reference="none").findings for labels in (first, second))
    assert len(one) == 3 and [(f["key"], f["score"]) for f in one] == [(f["key"], f["score"]) for f in other]


CAT, TWIN = Region(0, (0, 0, 50, 50), place=0), Region(0, (1, 0, 51, 50), place=1)


@pytest.mark.parametrize("twin", [TWIN, TWIN.replace(category=1)])
@pytest.mark.parametrize("scores", [(0.95, 0), (0, 0.95), (0.3, 0.2), (0.9, 0.95)])
@pytest.mark.parametrize("kind", [Kind.SPURIOUS, Kind.WRONG_CLASS])
def test_twins_get_one_finding_whatever_the_learned_detector_says(twin, scores, kind):
    learned = [
        Finding(kind, label, 1 - label.category if kind.gives_label else None, score=score)
        for label, score in zip((CAT, twin), scores, strict=True)
        if score
    ]
    [finding] = merged(learned, Suspicions(twins=[Twins(CAT, twin, 0.96, 0.6)]), (99, 99), NAMES)
    assert finding.score == max(*scores, 0.6)
    left = apply_findings(Layer((CAT, twin)), [finding], (99, 99)).regions
    assert left and len({label.category for label in left}) == len(left)


def test_a_twin_is_removed_rather_than_moved_onto_the_other():
    def fix_for(box):
        moved = Finding(Kind.MISPLACED, TWIN, 0, Region(0, box), score=0.9)
        [finding] = merged([moved], Suspicions(twins=[Twins(CAT, TWIN, 0.96, 0.6)]), (99, 99), NAMES)
        return finding.kind

    assert (fix_for(CAT.box), fix_for((30, 0, 80, 50))) == (Kind.SPURIOUS, Kind.MISPLACED)


def pictures(folder, copies, count):
    """Uncompressed, so that all have one size. `copies` hold one picture."""
    folder.mkdir()
    for number in range(1, count + 1):
        pixels = np.zeros((480, 640), np.uint8)
        pixels[0, 0] = 0 if number in copies else number
        Image.fromarray(pixels).save(folder / f"{number}.png", compress_level=0)
    return folder


def test_accepting_every_difference_makes_two_copies_agree(tmp_path):
    shared = [("cat", (20, 20, 50, 50))]
    first = [*shared, ("cat", (120, 20, 50, 50)), ("dog", (220, 20, 50, 50)), ("dog", (320, 20, 50, 50))]
    second = [*shared, ("dog", (120, 20, 50, 50)), ("dog", (245, 20, 50, 50)), ("cat", (420, 20, 50, 50))]
    labels = saved(tmp_path, [(image, *one) for image, own in enumerate((first, second, shared), 1) for one in own])
    options = {"images": pictures(tmp_path / "images", (1, 2), 3), "reference": "none"}
    findings = lederr.audit(labels, out=tmp_path / "audit", **options).findings
    assert sorted(one["kind"] for one in findings) == ["misplaced", "missing", "missing", "wrong_class"]
    assert all(one["pattern"] == "labelled_two_ways" and one["file_name"] not in one["reason"] for one in findings)
    lederr.fix(tmp_path / "audit", out=tmp_path / "fixed.json", min_score=0)
    fixed = json.loads((tmp_path / "fixed.json").read_text())["annotations"]
    one, other = (sorted((a["bbox"], a["category_id"]) for a in fixed if a["image_id"] == image) for image in (1, 2))
    assert one == other and len(one) == 5


def test_most_copies_win_and_a_placeholder_is_no_copy(tmp_path):
    images = pictures(tmp_path / "images", range(1, 9), 8)
    labels = saved(tmp_path, [(2, "dog", (300, 20, 50, 50)), *((image, "cat", BOX) for image in (1, 2, 3))])
    [finding] = lederr.audit(labels, images=images, reference="none").findings
    assert (finding["kind"], finding["annotation_id"], finding["score"]) == ("spurious", 1, 0.9)
    assert lederr.audit(saved(tmp_path, ordinary(8)), images=images, reference="none").findings == []


def test_label_maps_are_compared_between_copies_and_say_what_is_unseen(tmp_path):
    (maps := tmp_path / "maps").mkdir()
    values = np.zeros((480, 640), np.uint8)
    values[200:] = 1
    Image.fromarray(values).save(maps / "1.png")
    values[199], values[300:340, 100:140] = 1, 2
    Image.fromarray(values).save(maps / "2.png")
    shutil.copy(maps / "2.png", maps / "3.png")
    (classes := tmp_path / "classes.txt").write_text("sky\ngrass\ncat\n")
    options = {"reference": "none", "classes": classes, "overrides": ["data.things=[cat]"]}
    assert "Nothing was judged" in lederr.audit(maps, **options).summary["notices"][-1]
    report = lederr.audit(maps, images=pictures(tmp_path / "images", (1, 2), 3), out=tmp_path / "audit", **options)
    assert [(one["file_name"], one["kind"], one["bbox"]) for one in report.findings] == [
        ("1.png", "missing", [100, 300, 40, 40])
    ]
    lederr.fix(tmp_path / "audit", out=tmp_path / "fixed", min_score=0)
    assert (np.array(Image.open(tmp_path / "fixed/1.png")) == 2).sum() == 1600


def test_on_real_labels_little_scores_high(shared_data):
    for name in ("kitti/original.json", "formats/taco.json"):
        findings = lederr.audit(shared_data / name, reference="none").findings
        assert sum(one["score"] >= 0.5 for one in findings if one["image_id"] % 2) == 0


@pytest.mark.parametrize("is_blank", [False, True])
def test_copies_of_a_blank_picture_are_not_compared(tmp_path, is_blank):
    pixels = np.full((60, 80, 3), (90, 20, 30), np.uint8)
    pixels[30, 40, 0] += not is_blank
    images = [{"id": number, "file_name": f"{number}.png", "width": 80, "height": 60} for number in (1, 2, 3)]
    for image in images:
        Image.fromarray(pixels).save(tmp_path / image["file_name"])
    label = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 30, 30]}
    labels = {
        "images": images,
        "annotations": [label, label | {"id": 2, "image_id": 2, "bbox": [45, 10, 30, 30]}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    findings = lederr.audit(labels, images=tmp_path, reference="none").findings
    assert {one["pattern"] for one in findings} == (set() if is_blank else {"labelled_two_ways"})
