"""Export, edit, import and `fix` give the labels that people made."""

import json

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.structures import Finding, Kind, Region
from tests.audits.world import ERRORS, NAMES, SIZE, SPARE, tidy, with_fix
from tests.exchange.tools import Cvat, stem, verdicts, whys
from tests.fixes.audits import audit_with
from tests.formats.builders import FORMS, photo, put, read, scene

SINGLES = [one for one in ERRORS if one != "double"]  # `fix` does not move two labels onto one object


@pytest.mark.parametrize("task", ["boxes", "instances", "semantic"])
def test_accepting_every_flag_gives_the_truth(audited, tool, task, tmp_path):
    world = audited(task)
    project = tool(world.folder, tmp_path / "sent")
    for finding in world.findings:
        project.judge(project.flag(finding), "accept")
    done = project.hand_in()
    assert (done["counts"]["accept"], done["counts"]["own_fixes"], done["remarks"]) == (len(world.findings), 0, [])
    assert tidy(world.fix()[1]) == tidy(world.truth) != tidy(world.labels)


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_mending_by_hand_as_suggested_is_a_plain_accept(audited, tool, task, tmp_path):
    world = audited(task)
    assert {one["kind"] for one in world.findings} == set(Kind)
    project = tool(world.folder, tmp_path / "sent")
    for finding in world.findings:
        project.mend(finding)
    assert project.hand_in(reviewer="ada")["remarks"] == []
    said = {key: (line["reviewer"], line["verdict"], line.get("edit")) for key, line in verdicts(world.folder).items()}
    assert said == {one["key"]: ("ada", "accept", None) for one in world.findings}
    assert tidy(world.fix()[1]) == tidy(world.truth)


@pytest.mark.parametrize("seed", range(3))
def test_any_edits_come_out_as_people_left_them(audited, tool, seed, tmp_path):
    world, rng = audited(seed=seed, errors=SINGLES), np.random.default_rng(seed)
    project, wanted = tool(world.folder, tmp_path / "sent"), list(world.labels)
    for _ in range(2):  # the second import takes back some of the first
        for image in project.images:
            for label in project.labels(image):
                action = rng.integers(7)
                if action in (0, 1):
                    project.move(image, label, (label.bbox + rng.choice([-3.5, 2.25], 4)).clip(0).tolist())
                if action in (1, 2):
                    project.rename(label, NAMES[rng.integers(3)])
                if action == 3:
                    project.delete(image, label)
            project.draw(image, "fox", [*rng.integers(0, 70, 2).tolist(), 7, 9])
            wanted[int(image[-1])] = [(one.label, one.bbox) for one in project.labels(image)]
        assert set(whys(project.hand_in())) <= {"withdrawn", "replaced"}
        assert tidy(world.fix()[1]) == tidy(wanted)


def test_a_change_at_a_finding_is_an_edit_and_elsewhere_a_fix_of_its_own(audited, tool, tmp_path):
    world = audited()
    project, misplaced, wrong = (
        tool(world.folder, tmp_path / "sent"),
        world.first("misplaced"),
        world.first("wrong_class"),
    )
    box = np.add(misplaced["suggested_bbox"], [0, 0, 3, 0]).tolist()
    project.move(stem(misplaced), project.label(stem(misplaced), misplaced["bbox"]), box)
    project.delete(stem(wrong), project.label(stem(wrong), wrong["bbox"]))
    project.draw("frame0", "dog", world.box_in(SPARE))
    assert project.hand_in()["counts"]["own_fixes"] == 2
    said = verdicts(world.folder)
    assert (said[misplaced["key"]]["edit"], said[wrong["key"]]["verdict"]) == ({"bbox": box}, "neither")
    changes = world.fix()[0]["changes"]
    assert sorted(one["kind"] for one in changes if one.get("drawn")) == ["missing", "spurious"]


def test_a_flag_can_be_adjusted_or_given_a_class(audited, tool, tmp_path):
    world = audited()
    project = tool(world.folder, tmp_path / "sent")
    missing, wrong, spurious = map(world.first, ("missing", "wrong_class", "spurious"))
    box, third = np.add(missing["bbox"], 2).tolist(), ({*NAMES} - {wrong["given"], wrong["suggested"]}).pop()
    project.move(stem(missing), project.flag(missing), box)
    project.judge(project.flag(missing), "accept")
    project.rename(project.flag(wrong), third)
    project.move(stem(spurious), project.flag(spurious), [1, 1, 9, 9])
    assert whys(project.hand_in()) == ["flag_moved"]
    said = verdicts(world.folder)
    assert [said[one["key"]]["edit"] for one in (missing, wrong)] == [{"bbox": box}, {"class": third}]
    assert spurious["key"] not in said
    assert len(world.fix()[0]["changes"]) == 2


def test_an_accepted_move_and_a_class_by_hand_are_both_made(audited, tmp_path):
    world = audited()
    project, finding = Cvat(world.folder, tmp_path / "sent"), world.first("misplaced")
    other = NAMES[NAMES.index(finding["given"]) - 1]
    project.judge(project.flag(finding), "accept")
    project.rename(project.label(stem(finding), finding["bbox"]), other)
    project.hand_in()
    wanted = with_fix(world.labels[world.number(finding)], finding | {"suggested": other})
    assert tidy([world.fix()[1][world.number(finding)]]) == tidy([wanted])


def test_rounding_is_no_change(audited, tool, tmp_path):
    world = audited()
    project = tool(world.folder, tmp_path / "sent")
    for image in project.images:
        for shape in project.shapes(image):
            project.move(image, shape, np.add(shape.bbox, [0.4, -0.4, 0.1, 0.1]).tolist())
    done = project.hand_in()
    assert (done["counts"]["accept"], done["counts"]["own_fixes"], done["remarks"]) == (0, 0, [])


def test_a_painted_label_map_comes_out_as_painted(audited, tool, tmp_path):
    world = audited("semantic")
    project, wanted = tool(world.folder, tmp_path / "sent"), {}
    spurious, missing, wrong = map(world.first, ("spurious", "missing", "wrong_class"))
    for name in world.names:
        wanted[name] = np.array(Image.open(world.path / name))

    def fill(finding, value, margin=0):
        x, y, width, height = map(int, finding["bbox"])
        wanted[finding["file_name"]][y : y + height + margin, x : x + width] = value

    fill(wrong, NAMES.index(wrong["suggested"]) + 1)
    fill(missing, NAMES.index(missing["suggested"]) + 1, margin=-2)
    fill(spurious, 0)
    wanted["frame0.png"][-3:, -9:] = 2
    for name, values in wanted.items():  # the grass is left as it was: painted over, and not painted back
        for value, label in enumerate(NAMES, 1):
            project.paint(name[:-4], label, values == value)
    done = project.hand_in()
    assert (done["counts"]["accept"], done["counts"]["own_fixes"], done["remarks"]) == (3, 1, [])
    assert ["edit" in verdicts(world.folder)[one["key"]] for one in (wrong, spurious, missing)] == [False, False, True]
    world.fix()
    for name, values in wanted.items():
        assert np.array_equal(Image.open(world.out / name), values)


def test_an_erased_object_leaves_what_lies_around_it(audited, tmp_path):
    world = audited("semantic")
    project, values = Cvat(world.folder, tmp_path / "sent"), np.array(Image.open(world.path / "frame0.png"))
    name, (x, y, width, height) = world.labels[0][0]
    values[y : y + height, x : x + width] = 0
    project.paint("frame0", name, values == NAMES.index(name) + 1)
    project.hand_in()
    world.fix()
    assert np.array_equal(Image.open(world.out / "frame0.png"), values)


def first_label_is_spurious(sample):
    if sample.labels.class_map is None:
        return [Finding(Kind.SPURIOUS, sample.labels.regions[0])]
    area = Region(0, (2, 2, 9, 9), [[2, 2, 9, 2, 9, 9, 2, 9]])
    return [Finding(Kind.MISSING, area, 0, paint=(area,))]


@pytest.mark.parametrize("form", ["yolo polygons", "voc boxes", "coco rle", "instance ids", "cityscapes semantic"])
def test_other_formats_go_out_unchanged_and_take_a_change(form, tmp_path):
    build, task = FORMS[form]
    labels = build(tmp_path / "data", scene())
    for entry in read(labels, task=task).entries:
        photo(tmp_path / "pictures" / f"{entry.image.stem}.jpg")
    folder = audit_with(tmp_path / "audit", labels, first_label_is_spurious, task=task)
    project = Cvat(folder, tmp_path / "sent", images=tmp_path / "pictures")
    assert project.hand_in()["counts"]["left_open"] == 3
    image = next(iter(project.images))
    project.draw(image, name := project.labels(image)[-1].label, [40, 66, 12, 9])
    project.hand_in()
    log = lederr.fix(folder, out=tmp_path / "fixed")
    assert {(one["corrected"], *one["bbox"]) for one in log["changes"]} == {(name, 40, 66, 12, 9)}


def coco_audit(root, annotations, findings_of, names=("cat", "dog")):
    Image.new("RGB", SIZE).save(put(root / "images/a.png", ""))
    document = {
        "images": [{"id": 1, "file_name": "a.png", "width": SIZE[0], "height": SIZE[1]}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        "annotations": [{"id": n, "image_id": 1, "category_id": 1} | one for n, one in enumerate(annotations, 1)],
    }
    return audit_with(root / "audit", put(root / "labels.json", json.dumps(document)), findings_of)


def fixed(folder):
    lederr.fix(folder, out=(out := folder.with_name("fixed.json")))
    return json.loads(out.read_text())["annotations"]


def test_parts_crowds_and_odd_names_survive(tool, tmp_path):
    parts = [[-3, 5, 20.123, 5, 20, 20], [30, 5, 50, 5, 50, 20]]
    annotations = [
        {"bbox": [100, 50, 9, 9], "segmentation": [[100, 50, 109, 50, 109, 59]]},
        {"bbox": [0, 5, 50, 15], "segmentation": parts},
        {"bbox": [60, 5, 30, 30], "segmentation": [[60, 5, 90, 5, 90, 35]], "iscrowd": 1},
    ]
    folder = coco_audit(tmp_path, annotations, first_label_is_spurious, ['<b>"ça" & $x\x01', "lederr: crowd"])
    project = tool(folder, tmp_path / "sent")
    assert project.hand_in()["remarks"] == []
    flag, _, one, other, crowd = project.shapes("a")
    assert (one.label, crowd.label) == ('<b>"ça" & \N{FULLWIDTH DOLLAR SIGN}x\\x01', "lederr: crowd")
    for part in (one, other):
        project.rename(part, "lederr: crowd (1)")
    project.delete("a", crowd)
    project.judge(flag, "accept")
    assert whys(project.hand_in()) == ["crowd", "replaced"][: 1 + (tool is not Cvat)]
    assert [(one["id"], one["category_id"]) for one in fixed(folder)] == [(2, 2), (3, 1)]
    assert fixed(folder)[0]["segmentation"] == parts


@pytest.mark.parametrize(("second", "verdict"), [([32, 10, 18, 20], "accept"), ([35, 10, 15, 20], "neither")])
def test_a_merged_label_is_split_as_drawn(second, verdict, tmp_path):
    def split(sample):
        parts = Region(0, (10, 10, 28, 30)), Region(0, (32, 10, 50, 30))
        return [Finding(Kind.MISPLACED, sample.labels.regions[0], 0, parts[0], added=parts[1:])]

    project = Cvat(folder := coco_audit(tmp_path, [{"bbox": [10, 10, 40, 20]}], split), tmp_path / "sent")
    project.move("a", project.labels("a")[0], [10, 10, 18, 20])
    project.draw("a", "cat", second)
    project.hand_in()
    assert verdicts(folder)[project.shapes("a")[0].key]["verdict"] == verdict
    assert [one["bbox"] for one in fixed(folder)] == [[10, 10, 18, 20], second]


def test_deleting_one_double_and_accepting_the_other_leaves_one(tmp_path):
    folder = coco_audit(tmp_path, [{"bbox": [10, 10, 40, 40]}, {"bbox": [12, 10, 40, 40]}], first_label_is_spurious)
    project = Cvat(folder, tmp_path / "sent")
    project.judge(project.shapes("a")[0], "accept")
    project.delete("a", project.labels("a")[1])
    assert whys(project.hand_in()) == ["contradiction"]
    assert [one["id"] for one in fixed(folder)] == [1]


def test_deleting_an_images_only_label_with_its_flag_counts_once_another_image_is_back(tool, tmp_path):
    labels = FORMS["coco boxes"][0](tmp_path / "data", {name: labels[:1] for name, labels in scene(count=2).items()})
    for name in ("img0", "img1"):
        photo(tmp_path / f"pictures/{name}.jpg")
    folder = audit_with(tmp_path / "audit", labels, first_label_is_spurious)
    project = tool(folder, tmp_path / "sent", images=tmp_path / "pictures")
    for shape in project.shapes("img0"):
        project.delete("img0", shape)
    assert whys(project.hand_in(only=["img0"])) == ["emptied"]
    assert project.hand_in()["counts"]["accept"] == 1
    assert len(fixed(folder)) == 1


@pytest.mark.parametrize("task", ["boxes", "semantic"])
def test_a_flag_whose_label_was_renamed_in_the_tool_stays_open(audited, task, tmp_path):
    world = audited(task)
    project, finding = Cvat(world.folder, tmp_path / "sent"), world.first("missing")
    project.rename(project.flag(finding), "to do")
    assert whys(project.hand_in(reject_rest=True)) == ["unknown_class"]
    assert {one["key"] for one in world.findings} - verdicts(world.folder).keys() == {finding["key"]}


def test_what_cannot_be_a_fix_is_listed(audited, tmp_path):
    world = audited()
    project, finding = Cvat(world.folder, tmp_path / "sent"), world.first("missing")
    project.rename(project.labels("frame0")[0], "unicorn")
    project.move("frame1", project.labels("frame1")[0], [5, 5, 0, 0])
    project.draw("frame2", "lederr: missing", [1, 1, 5, 5])
    for name in ("cat", "dog"):
        project.draw("frame3", name, [130, 60, 10, 10])
    project.judge(project.flag(finding), "perhaps")
    done = project.hand_in()
    assert whys(done) == ["bad_shape", "bad_verdict", "conflict", "conflict", "unknown_class", "unknown_flag"]
    assert tidy(world.fix()[1]) == tidy(world.labels)


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_a_suggested_shape_that_is_given_a_class_replaces_its_label(audited, tool, task, tmp_path):
    world = audited(task)
    project, finding = tool(world.folder, tmp_path / "sent"), world.first("misplaced")
    other, number = NAMES[NAMES.index(finding["given"]) - 1], world.number(finding)
    project.rename(project.flag(finding), other)
    assert project.hand_in()["counts"]["own_fixes"] == 0
    assert tidy([world.fix()[1][number]]) == tidy([with_fix(world.labels[number], finding | {"suggested": other})])


def test_so_do_the_parts_of_a_merged_label(tmp_path):
    def split(sample):
        parts = Region(0, (10, 10, 28, 30)), Region(0, (32, 10, 50, 30))
        return [Finding(Kind.MISPLACED, sample.labels.regions[0], 0, parts[0], added=parts[1:])]

    project = Cvat(folder := coco_audit(tmp_path, [{"bbox": [10, 10, 40, 20]}], split), tmp_path / "sent")
    for flag, name in zip(project.shapes("a"), ("cat", "dog"), strict=False):
        project.rename(flag, name)
    project.hand_in()
    assert [(one["category_id"], one["bbox"][::2]) for one in fixed(folder)] == [(1, [10, 18]), (2, [32, 18])]


def test_shapes_that_reach_outside_the_image_are_no_change_in_the_teams_own_export(tmp_path):
    shapes = (
        '<box label="cat" xtl="0" ytl="5" xbr="60" ybr="25" rotation="40"/>'
        '<polygon label="dog" points="100,10;170,30;100,60"/><ellipse label="cat" cx="5" cy="60" rx="20" ry="10"/>'
    )
    image = f'<image name="a.png" width="160" height="80">{shapes}</image>'
    labels = put(tmp_path / "annotations.xml", f"<annotations>{image}</annotations>")
    lederr.import_(folder := audit_with(tmp_path / "audit", labels, first_label_is_spurious), labels)
    assert verdicts(folder) == {}
