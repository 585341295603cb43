"""Which verdicts an import gives, and what it leaves alone."""

import json
import zipfile

import pytest

import lederr
from tests.audits.world import SPARE, tidy, with_fix
from tests.exchange.tools import Cvat, Studio, stem, verdicts, whys
from tests.formats import tool_builders
from tests.formats.builders import NAMES, put, scene


def rejected(world):
    return {key: line.get("bulk", False) for key, line in verdicts(world.folder).items() if line["verdict"] == "reject"}


def test_a_finding_that_was_left_alone_is_rejected_only_where_somebody_looked(audited, tool, tmp_path):
    world = audited()
    project, finding = tool(world.folder, tmp_path / "sent"), world.findings[0]
    project.judge(project.flag(finding), "unsure")
    project.hand_in(only=[stem(finding)] if tool is Studio else None)
    beside = {one["key"]: False for one in world.findings[1:] if stem(one) == stem(finding)}
    assert rejected(world) == beside != {}
    project.hand_in(reject_rest=True)
    assert rejected(world) == {one["key"]: tool is Cvat for one in world.findings[1:]} | beside


def test_importing_again_adds_nothing_even_after_a_change_of_mind(audited, tool, tmp_path):
    world = audited()
    project, finding = tool(world.folder, tmp_path / "sent"), world.first("missing")
    project.mend(finding)
    project.draw("frame0", "dog", world.box_in(SPARE))
    project.hand_in(reviewer="ada")
    log = (world.folder / "verdicts.jsonl").read_bytes()
    assert project.hand_in(reviewer="ada")["remarks"] == []
    assert (world.folder / "verdicts.jsonl").read_bytes() == log
    lederr.Audit(world.folder).judge(finding["key"], "reject", reviewer="ada")
    assert whys(project.hand_in(reviewer="ada")) == ["kept"]
    assert verdicts(world.folder)[finding["key"]]["verdict"] == "reject"


def test_verdicts_that_were_given_meanwhile_stand(audited, tmp_path):
    world = audited()
    project, audit = Cvat(world.folder, tmp_path / "sent"), lederr.Audit(world.folder)
    own, disputed, skipped = [one for one in world.findings if stem(one) == "frame0"][:3]
    for finding, reviewer in ((own, "cvat"), (disputed, "bo"), (skipped, "bo")):
        audit.judge(finding["key"], "accept", reviewer=reviewer)
    for finding in (own, disputed):
        project.judge(project.flag(finding), "reject")
    remarks = {one["key"]: one["why"] for one in project.hand_in()["remarks"]}
    assert remarks == {own["key"]: "kept", disputed["key"]: "disputed", skipped["key"]: "kept"}
    assert {one["key"] for one in world.fix()[0]["changes"]} == {own["key"], skipped["key"]}


def test_work_comes_back_after_another_audit_of_changed_labels(audited, tool, tmp_path):
    world = audited()
    project, finding = tool(world.folder, tmp_path / "sent"), world.first("misplaced")
    number = world.number(finding)
    right = next(
        label
        for label in world.labels[number]
        if world.labels[number].count(label) == 1 and label in world.truth[number]
    )
    project.mend(finding)
    project.delete(stem(finding), project.label(stem(finding), right[1]))
    world.edit_elsewhere(number)
    world.audit(jitter=0.4)
    project.hand_in(only=[stem(finding)])
    wanted = [label for label in with_fix(world.labels[number], finding) if label != right]
    assert tidy([world.fix()[1][number]]) == tidy([wanted])
    waiting = lederr.Audit(world.folder).next(99, reviewer=tool.tool)
    assert (finding["file_name"], "misplaced") not in {(one["file_name"], one["kind"]) for one in waiting}
    world.audit(jitter=0.4)
    assert project.hand_in(only=[stem(finding)])["counts"]["known"] == len(verdicts(world.folder))
    assert tidy([world.fix()[1][number]]) == tidy([wanted])


def test_an_image_whose_labels_never_reached_the_tool_loses_none(audited, tool, tmp_path):
    world = audited()
    project = tool(world.folder, tmp_path / "sent")
    for shape in project.shapes("frame0"):
        project.delete("frame0", shape)
    assert whys(project.hand_in(only=["frame0"], reject_rest=True)) == ["emptied"]
    assert verdicts(world.folder) == {}


def test_a_bad_export_records_nothing(audited, tmp_path):
    world, other = audited(), audited(name="other", seed=2)
    project = Cvat(world.folder, tmp_path / "sent")
    project.judge(project.flag(world.findings[0]), "accept")
    with pytest.raises(lederr.InputError, match="twice"):
        project.hand_in(only=[*project.images, "frame0"])
    with pytest.raises(lederr.InputError, match=r"sent\.zip: .* not exported from"):
        lederr.import_(other.folder, archive := project.save(list(project.images)))
    with zipfile.ZipFile(archive) as packed:
        text = packed.read("annotations.xml").decode()
    bad = {
        "is not valid XML": put(tmp_path / "cut.xml", text[:-300]),
        "CVAT for video": put(tmp_path / "video.xml", text.replace("</annotations>", "<track/></annotations>")),
        "cannot be unpacked": put(tmp_path / "cut.zip", "PK"),
        "is no export": world.path,
        "no such file": tmp_path / "absent.zip",
    }
    for cause, path in bad.items():
        with pytest.raises(lederr.InputError, match=cause):
            lederr.import_(world.folder, path)
    (batch,) = (world.folder / "exports").iterdir()
    batch.write_text(json.dumps(json.loads(batch.read_text()) | {"format_version": 99}))
    with pytest.raises(lederr.InputError, match="format_version 99"):
        project.hand_in()
    assert verdicts(world.folder) == verdicts(other.folder) == {}


@pytest.fixture(params=[tool_builders.cvat, tool_builders.label_studio])
def own_project(request, tmp_path):
    """Writes the team's export. The audit in `tmp_path` knows that each image's first label has another class."""
    images = scene(count=4)
    results = [
        {"image_id": stem, "category_id": NAMES[(category + (not at)) % 3], "score": 0.9}
        | {"bbox": [box[0], box[1], box[2] - box[0], box[3] - box[1]]}
        for stem, labels in images.items()
        for at, (category, box) in enumerate(labels)
    ]
    options = {"detector": "difference", "overrides": ["report.top=0"], "out": tmp_path / "audit"}
    lederr.audit(
        request.param(tmp_path / "v1", images), predictions=put(tmp_path / "p.json", json.dumps(results)), **options
    )
    return lambda changed: request.param(tmp_path / "v2", changed)


def test_a_teams_own_export_gives_its_changes_and_no_rejects(own_project, tmp_path):
    images = scene(count=4) | {"other": []}
    (category, box), (_, gone), *rest = images["img1"]
    images["img1"] = [((category + 1) % 3, (*box[:3], box[3] + 3)), *rest]
    done = lederr.import_(tmp_path / "audit", export := own_project(images), reject_rest=True)
    assert [done["counts"][name] for name in ("images", "accept", "own_fixes", "reject")] == [4, 1, 1, 0]
    assert "other.jpg" in done["notices"][0]
    assert lederr.import_(tmp_path / "audit", export)["counts"]["known"] == len(verdicts(tmp_path / "audit")) == 2
    changes = lederr.fix(tmp_path / "audit", out=tmp_path / "fixed")["changes"]
    assert {(one["kind"], *one["bbox"][:2]) for one in changes} == {("wrong_class", *box[:2]), ("spurious", *gone[:2])}


def test_other_labels_or_other_images_are_refused(own_project, tmp_path):
    with pytest.raises(lederr.InputError, match="no correction of them"):
        lederr.import_(tmp_path / "audit", own_project(scene(seed=5, count=4)))
    with pytest.raises(lederr.InputError, match="none of its images is in this audit"):
        lederr.import_(tmp_path / "audit", own_project({"elsewhere": scene()["img0"]}))
    assert verdicts(tmp_path / "audit") == {}
