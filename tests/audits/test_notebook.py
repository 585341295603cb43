"""What a notebook shows of an audit, and its DataFrame."""

import html
import json
import pickle
import re
import shutil
import sys

import pytest

import lederr
from lederr.audits.errors_json import ErrorReport
from tests.audits.world import World
from tests.docs import code_blocks

PICTURED = {"overrides": ["data.trust_predictions=true"]}


def cards_of(shown):
    """By key, in order: each card's text and its pictures."""
    cards = shown._repr_html_().split("<article")[1:]
    return {re.search('data-key="(.*?)"', one)[1]: (one, re.findall('src="(.*?)"', one)) for one in cards}


@pytest.mark.parametrize("task", ["boxes", "semantic"])
def test_the_top_findings_have_the_reports_pictures_with_or_without_a_folder(tmp_path, task):
    world = World(tmp_path, task)
    options = world.options() | PICTURED
    kept, in_memory = lederr.audit(world.path, **options), lederr.audit(world.path, **options | {"out": None})
    shutil.rmtree(tmp_path / "images")
    cards, page = cards_of(lederr.Audit(world.folder)), (world.folder / "report.html").read_text("utf-8")
    assert list(cards) == [one["key"] for one in kept.findings[:8]] and len(kept.findings) > 8
    assert all(len(pictures) == 2 and pictures[0] in page for _, pictures in cards.values())
    for report in (kept, in_memory, pickle.loads(pickle.dumps(in_memory))):
        assert [pictures for _, pictures in cards_of(report).values()] == [pictures for _, pictures in cards.values()]
        assert report.to_pandas().equals(lederr.Audit(world.folder).to_pandas())


def test_verdicts_show_at_once_and_only_the_top_is_decoded(tmp_path, monkeypatch):
    world = World(tmp_path, "boxes")
    report, audit = world.audit(), lederr.Audit(world.folder)
    first, second, third = audit.to_pandas(3).key
    audit.judge(first, "accept", reviewer="ada")
    audit.judge(second, "accept", reviewer="ada")
    audit.judge(second, "reject", reviewer="bob")
    monkeypatch.delattr(ErrorReport, "as_dicts")
    for shown in (audit, report):
        cards = cards_of(shown)
        assert ("Accepted" in cards[first][0], "Disputed" in cards[second][0]) == (True, True)
        assert "badge" not in cards[third][0] and cards[third][1] == []
        assert shown.to_pandas(3).verdict.tolist() == ["accept", "disputed", None]


def test_the_table_is_flat_and_agrees_with_the_findings(tmp_path, monkeypatch):
    world = World(tmp_path, "instances", count=8)
    report = world.audit()
    table = report.to_pandas()
    assert {"misplaced", "missing"} <= set(table.kind)
    for row, finding in zip(table.to_dict("records"), report.findings, strict=True):
        for name in ("key", "file_name", "kind", "pattern", "given", "suggested", "score", "reason", "annotation_id"):
            assert repr(row[name]) == repr(finding.get(name))
        assert [row[side] for side in ("x", "y", "width", "height")] == finding["bbox"]
        new = [row[f"suggested_{side}"] for side in ("x", "y", "width", "height")]
        assert new == pytest.approx(finding.get("suggested_bbox", [float("nan")] * 4), nan_ok=True)
    assert report.to_pandas(0).dtypes.equals(table.dtypes)
    with pytest.raises(lederr.InputError, match="0 or more"):
        report.to_pandas(-1)

    # A report keeps telling of its own audit, whatever its folder holds later.
    world.labels = world.truth
    world.write()
    assert "<b>0 findings" in world.audit(overrides=["report.min_score=0.3"])._repr_html_()
    assert (report.to_pandas().equals(table), report._repr_html_()) == (True, None)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(lederr.InputError, match="pip install pandas"):
        report.to_pandas()


def test_names_are_escaped_and_a_lost_report_costs_only_the_pictures(tmp_path):
    world = World(tmp_path, "boxes", count=1, with_images=False)
    world.names[0] = name = "<script>alert(1)</script>.png"
    world.folder = tmp_path / "<i>"
    world.write()
    shown = world.audit(**PICTURED)._repr_html_()
    assert html.escape(name) in shown and "<script" not in shown and "<i>" not in shown
    assert "Pass <code>images=</code>" in shown
    (world.folder / "report.html").write_text("<article>damaged")
    cards = cards_of(lederr.Audit(world.folder))
    assert len(cards) >= 3 and not any(pictures for _, pictures in cards.values())


def test_the_code_of_the_docs(tmp_path, monkeypatch):
    world = World(tmp_path, "boxes", count=2, errors=("missing",))
    world.predict().rename(tmp_path / "results.json")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in code_blocks("notebook.md", "python"):
        exec(block, names)
    before, after = (json.loads((tmp_path / name).read_text()) for name in ("labels.json", "corrected.json"))
    assert len(after["annotations"]) == len(before["annotations"]) + 1
    assert names["audit"].to_pandas().verdict.dropna().tolist() == ["reject"]
