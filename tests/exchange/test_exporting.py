"""What goes to the tools."""

import json
import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import lederr
from lederr.audits.fiftyone_dataset import sample_fields
from lederr.cli.app import app
from tests.audits.world import SIZE
from tests.exchange.tools import Cvat, Studio, stem, verdicts


def test_the_best_unsettled_findings_go_out_with_all_labels_and_the_accepted_fixes(audited, tool, tmp_path):
    world = audited()
    audit, (accepted, refused, *_) = lederr.Audit(world.folder), world.findings
    audit.judge(accepted["key"], "accept", reviewer="ada")
    audit.judge(refused["key"], "reject", reviewer="ada")
    best = audit.next(len(world.findings) - 3, reviewer="ada")
    project = tool(world.folder, tmp_path / "sent", top=len(best))
    files = sorted((tmp_path / "sent/images").iterdir())
    assert list(project.images) == [file.stem[-6:] for file in files] == list(dict.fromkeys(map(stem, best)))
    keys = {one.key for image in project.images for one in project.shapes(image)} - {None}
    assert keys == {one["key"] for one in (accepted, *best)}
    for image, file in zip(project.images, files, strict=True):
        assert sorted((one.label, one.bbox) for one in project.labels(image)) == sorted(world.labels[int(image[-1])])
        assert file.read_bytes() == (world.root / f"images/{image}.png").read_bytes()
    project.hand_in(reject_rest=True)
    assert verdicts(world.folder)[accepted["key"]]["reviewer"] == "ada"


def test_cvat_gets_each_attribute_declared(audited, tmp_path):
    world = audited()
    project, finding = Cvat(world.folder, tmp_path / "sent"), world.first("wrong_class")
    flag = project.flag(finding)
    assert {one.get("name"): one.text for one in flag.raw} == {
        "verdict": "open",
        "suggestion": "Change {given} to {suggested}".format(**finding),
        "score": f"{finding['score']:.3f}",
        **{name: finding[name] for name in ("reason", "kind", "key")},
    }
    pasted = {one["name"]: one["attributes"] for one in json.loads((tmp_path / "sent/labels.json").read_text())}
    declared = project.root.findall(f"meta/task/labels/label[name='{flag.label}']/attributes/attribute/name")
    assert (
        [one["name"] for one in pasted[flag.label]] == [x.text for x in declared] == [x.get("name") for x in flag.raw]
    )


def test_label_studio_gets_a_control_for_each_result(audited, tmp_path):
    world = audited("instances")
    project = Studio(world.folder, tmp_path / "sent", image_url="https://example.org/set/")
    controls = {one.get("name"): one for one in ElementTree.parse(tmp_path / "sent/config.xml").iter()}
    results = [one for task in project.images.values() for one in task["predictions"][0]["result"]]
    assert all(controls[one["from_name"]].tag.lower() == one["type"] for one in results)
    assert {x for one in results for x in one["value"].get("labels", ())} <= {x.get("value") for x in controls["label"]}
    assert {x["reason"] for x in world.findings} <= {x for one in results for x in one["value"].get("text", ())}
    addresses = [f"https://example.org/set/{file.name}" for file in sorted((tmp_path / "sent/images").iterdir())]
    assert [task["data"]["image"] for task in project.images.values()] == addresses


def test_an_image_goes_out_as_the_labels_mean_it_or_not_at_all(audited, tmp_path):
    world = audited()
    Image.new("RGB", (SIZE[0] // 2, SIZE[1] // 2)).save(world.root / "images/frame0.png")
    (world.root / "images/frame1.png").unlink()
    project = Cvat(world.folder, tmp_path / "sent")
    assert [Image.open(file).size for file in (tmp_path / "sent/images").iterdir()] == [SIZE] * 3
    assert "frame1.png" in project.done["notices"][0]
    shutil.rmtree(world.root / "images")
    with pytest.raises(lederr.InputError, match="pass --images"):
        Cvat(world.folder, tmp_path / "again")
    assert not (tmp_path / "again").exists()


def test_bad_requests_write_nothing(audited, tmp_path):
    world = audited()
    bad = {
        "must be cvat or label-studio": {"to": "paint"},
        "1 or more": {"top": 0},
        "not an empty folder": {"out": world.root},
        "would write into the input": {"out": world.root / "images/sent"},
    }
    for cause, options in bad.items():
        with pytest.raises(lederr.InputError, match=cause):
            lederr.export(world.folder, **{"to": "cvat", "out": tmp_path / "sent"} | options)
    audit = lederr.Audit(world.folder)
    for finding in world.findings:
        audit.judge(finding["key"], "reject", reviewer="ada")
    with pytest.raises(lederr.InputError, match="no finding that waits for a verdict and is worth a look"):
        Cvat(world.folder, tmp_path / "sent", top=None)
    world.edit_elsewhere(0)
    with pytest.raises(lederr.InputError, match="has changed since the audit"):
        Cvat(world.folder, tmp_path / "sent")
    assert not (tmp_path / "sent").exists() and not (world.folder / "exports").exists()


def test_the_commands(audited, tmp_path):
    def cli(*words):
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    world, sent = audited(), tmp_path / "sent"
    assert "2 findings in" in cli("export", world.folder, "--to", "cvat", "--out", sent, "--top", 2).stdout
    file = sent / "annotations.xml"
    file.write_text(file.read_text().replace('"verdict">open', '"verdict">accept'))
    assert "New verdicts of ada in" in cli("import", world.folder, sent, "--reviewer", "ada").stdout
    assert [line["verdict"] for line in verdicts(world.folder).values()] == ["accept"] * 2


@pytest.mark.parametrize("task", ["instances", "semantic"])
def test_the_fields_of_fiftyones_samples(audited, task):
    world = audited(task)
    audit, best = lederr.Audit(world.folder), world.first("missing")
    audit.judge(best["key"], "accept", reviewer="ada")
    samples = list(sample_fields(audit, len(world.findings), None))
    assert [one["file_name"] for one in samples] == list(dict.fromkeys(one["file_name"] for one in world.findings))
    sample = next(one for one in samples if one["file_name"] == best["file_name"])
    finding, new = (next(x for x in sample[name] if x["key"] == best["key"]) for name in ("findings", "suggestions"))
    assert (finding["label"], finding["verdict"], finding["reason"]) == ("missing", "accept", best["reason"])
    assert (new["label"], new["mask"].sum()) == (best["suggested"], best["area"])
    assert np.allclose(np.multiply(new["bounding_box"], SIZE * 2), best["bbox"])
    if task == "semantic":
        assert np.array_equal(sample["labels"] - 1, Image.open(world.path / best["file_name"]))
    else:
        assert len(sample["labels"]) == len(world.labels[world.number(best)])


def test_without_fiftyone_the_message_says_what_to_install(audited, monkeypatch):
    monkeypatch.setitem(sys.modules, "fiftyone", None)
    with pytest.raises(lederr.InputError, match="pip install fiftyone"):
        lederr.Audit(audited().folder).to_fiftyone()
