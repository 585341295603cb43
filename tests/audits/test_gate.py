"""`audit --fail-on`, in one folder and in clones that have only what was committed."""

import html
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

import lederr
from lederr.audits import gate as gate_module
from lederr.audits.draft import Draft
from lederr.cli.app import main
from tests.audits import world as world_module
from tests.audits.world import NAMES, SPARE, World, cell_of
from tests.conftest import ROOT
from tests.docs import code_blocks
from tests.review.harness import write_verdicts

SCORE = 0.3
BOTH_FILES = ("verdicts.jsonl", "gate.jsonl")


def gate(world, jitter=0.0, **changes):
    return world.audit(jitter, **{"fail_on": SCORE} | changes).summary["gate"]


def counts(result):
    return tuple(result[name] for name in ("new", "still_open", "gone", "settled"))


def keys_in(folder, least=SCORE):
    return [one["key"] for one in lederr.Audit(folder).findings if one["score"] >= least]


def judge(folder, keys, verdict, reviewer="ada"):
    audit = lederr.Audit(folder)
    for key in keys:
        audit.judge(key, verdict, reviewer=reviewer)


def keep_only(world, *names):
    """Go on in another folder, as a clone does."""
    clone = world.folder.with_name(f"{world.folder.name}-clone")
    clone.mkdir()
    for name in names:
        shutil.copy(world.folder / name, clone)
    world.folder = clone


def page_of(world):
    return (world.folder / "gate.md").read_text("utf-8")


def test_only_a_settled_reject_or_both_closes_a_finding(tmp_path):
    world = World(tmp_path, "boxes")
    first = gate(world)
    keys = keys_in(world.folder)
    assert (first["passed"], first["open"], counts(first)) == (False, len(keys), (len(keys), 0, None, 0))
    judge(world.folder, keys[6:], "reject")
    for key, verdict in zip(keys, ["accept", "neither", "unsure", "reject", "reject", "both"], strict=False):
        judge(world.folder, [key], verdict)
    judge(world.folder, [keys[3]], "accept", "bob")
    judge(world.folder, [keys[4]], None)
    assert counts(gate(world)) == (0, 5, 0, len(keys) - 5)
    page = page_of(world)
    assert [key for key in keys if key in page] == keys[:5]
    assert f"| disputed | {keys[3]} |" in page
    assert f"lederr review {world.folder}\n" in page and f"lederr fix {world.folder} --out" in page

    judge(world.folder, keys[1:5], "reject")
    judge(world.folder, [keys[3]], "reject", "bob")
    assert (gate(world)["open"], "lederr review" in page_of(world)) == (1, False)
    world.take(world.fix()[1])
    last = gate(world)
    assert (last["passed"], counts(last)) == (True, (0, 0, 1, len(keys) - 1))
    assert "Label audit: passed" in page_of(world)


def test_a_finding_of_exactly_the_score_fails(tmp_path):
    world = World(tmp_path, "boxes", count=1, errors=("missing",))
    options = world.options() | {"out": None}
    report = lederr.audit(world.path, **options, fail_on=0)
    assert report.summary["gate"]["open"] == len(report.findings)
    for above, count in ((0, 1), (1e-6, 0)):
        result = lederr.audit(world.path, **options, fail_on=report.findings[0]["score"] + above).summary["gate"]
        assert (result["open"], result["passed"]) == (count, not count)
    assert not world.folder.exists()


@pytest.mark.parametrize("task", ["boxes", "instances", "semantic"])
def test_verdicts_alone_hold_in_a_clone_with_a_new_export_and_a_new_model(tmp_path, task):
    world = World(tmp_path, task)
    world.audit(jitter=0.2)
    accepted, *rejected = keys = keys_in(world.folder)
    judge(world.folder, [accepted], "accept")
    judge(world.folder, rejected, "reject")
    keep_only(world, "verdicts.jsonl")
    world.rename("hashed")
    world.edit_elsewhere(0)
    assert counts(gate(world, jitter=0.4)) == (1, 1, None, len(rejected))
    assert set(keys).isdisjoint(keys_in(world.folder))


@pytest.mark.parametrize("last", ["a gate", "an audit without a gate", "a gate in another clone"])
def test_what_is_new_since(tmp_path, last):
    world = World(tmp_path, "boxes", count=5)
    world.audit(jitter=0.3, fail_on=None if "without" in last else SCORE)
    before = [one for one in lederr.Audit(world.folder).findings if one["score"] >= SCORE]
    if "clone" in last:
        keep_only(world, "gate.jsonl")
    gone = sum(one["file_name"] in world.names[3:] for one in before)
    world.labels[3] = world.truth[3]
    for listed in (world.names, world.pixels, world.labels, world.truth):
        del listed[4]
    world.rename("new")
    world.edit_elsewhere(1)
    assert counts(gate(world, jitter=0.6)) == (1, len(before) - gone, gone, 0)
    [new] = [one for one in lederr.Audit(world.folder).findings if cell_of(one["bbox"]) == SPARE]
    assert next(line for line in page_of(world).splitlines() if ".png" in line).startswith("| new |")
    assert f"| {new['key']} |\n| still open |" in page_of(world)
    assert {one["key"] for one in before}.isdisjoint(keys_in(world.folder))


def test_a_withdrawal_under_a_later_key_holds_in_a_clone(tmp_path):
    world = World(tmp_path, "boxes", errors=("missing",))
    world.audit(jitter=0.3)
    judge(world.folder, keys_in(world.folder), "reject")
    assert gate(world, jitter=0.3)["passed"]
    judge(world.folder, keys_in(world.folder)[:1], None)
    keep_only(world, "verdicts.jsonl")
    assert gate(world, jitter=0.3)["open"] == 1


def test_a_line_with_only_a_key_holds_in_a_clone_and_with_the_record_under_any_key(tmp_path):
    world = World(tmp_path, "boxes")
    world.audit()
    write_verdicts(world.folder, *((key, "ada", "reject") for key in keys_in(world.folder)))
    keep_only(world, "verdicts.jsonl")
    summary = world.audit(fail_on=SCORE).summary
    assert (summary["gate"]["passed"], summary["verdicts"]["lost"]) == (True, [])
    gate(world)
    keep_only(world, *BOTH_FILES)
    world.rename("new")
    assert gate(world, jitter=0.5)["passed"]


def test_the_record_takes_a_renamed_class_into_a_clone(tmp_path, monkeypatch):
    world = World(tmp_path, "boxes")
    world.audit()
    judge(world.folder, keys_in(world.folder), "reject")
    monkeypatch.setattr(world_module, "NAMES", tuple(name.upper() for name in NAMES))
    for images in (world.labels, world.truth):
        images[:] = [[(name.upper(), bbox) for name, bbox in listed] for listed in images]
    world.write()
    assert gate(world)["passed"]
    keep_only(world, *BOTH_FILES)
    assert gate(world, jitter=0.5)["passed"]


def test_records_of_two_branches_can_be_joined_and_an_unchanged_audit_changes_nothing(tmp_path):
    world = World(tmp_path, "boxes")
    count, record = gate(world, jitter=0.3)["open"], world.folder / "gate.jsonl"
    ours, options = record.read_bytes(), world.options(jitter=0.3) | {"fail_on": SCORE}
    lederr.audit(world.path, **options)
    theirs = record.read_bytes()
    record.write_bytes(b"<<<<<<< HEAD\n%b=======\r\n%b>>>>>>> main\n" % (ours, theirs))
    assert counts(lederr.audit(world.path, **options).summary["gate"]) == (0, count, 0, 0)
    assert record.read_bytes() == theirs != ours


def test_beyond_the_record_nothing_is_called_new_and_little_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(gate_module, "_MOST_RECORDED", 3)
    world = World(tmp_path, "boxes", count=12, errors=("missing",))
    decoded, decode = set(), Draft.__getitem__
    monkeypatch.setattr(Draft, "__getitem__", lambda draft, row: decoded.add(row) or decode(draft, row))
    options = world.options() | {"fail_on": SCORE}
    assert lederr.audit(world.path, **options).summary["gate"]["open"] == 36
    assert decoded == {0, 1, 2}
    judge(world.folder, keys_in(world.folder)[:2], "reject")
    assert counts(lederr.audit(world.path, **options).summary["gate"]) == (0, 1, 0, 2)
    assert "34 findings with a score of 0.3 or more are open: 0 new, 1 still open, 33 not compared." in page_of(world)


def test_findings_in_an_image_that_was_not_audited_are_neither_gone_nor_new_afterwards(tmp_path):
    world = World(tmp_path, "semantic")
    count, options = gate(world)["open"], world.options() | {"fail_on": SCORE}
    Path(options["predictions"], world.names[1]).unlink()
    Path(options["predictions"], world.names[2]).write_bytes(b"no picture")
    result = lederr.audit(world.path, **options | {"overrides": ["report.top=0"]}).summary["gate"]
    assert (result["unaudited_images"], result["gone"], result["open"] < count) == (2, 0, True)
    assert "2 images could not be audited" in page_of(world)
    assert counts(gate(world)) == (0, count, 0, 0)
    assert gate(world, predictions=None, reference="none", detector="regions")["unaudited_images"] == 0


@pytest.mark.parametrize(
    ("score", "overrides", "cause"),
    [
        *((score, [], "between 0 and 1") for score in (float("nan"), -0.1, 50, True, "0.5")),
        (0.5, ["report.min_score=0.6"], "would hide findings"),
    ],
)
def test_a_bad_score_is_refused_before_the_labels_are_read(tmp_path, score, overrides, cause):
    with pytest.raises(lederr.InputError, match=f"--fail-on: .*{cause}"):
        lederr.audit(tmp_path / "absent.json", out=tmp_path / "out", fail_on=score, overrides=overrides)
    assert not (tmp_path / "out").exists()


def test_bad_input_has_another_status_than_an_open_finding(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # pytest keeps its own handlers
    with pytest.raises(SystemExit) as ended:
        main(["audit", "labels.json", "--out", str(tmp_path / "out"), "--fail-on", "nan"])
    assert (ended.value.code, "--fail-on: must be a score" in capsys.readouterr().err) == (2, True)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gate.md", "My notes", "was not written by"),
        ("gate.jsonl", '{"mine": 1}', "was not written by"),
        ("gate.jsonl", '{"format_version": 99}', "Upgrade"),
    ],
)
def test_a_file_that_is_not_ours_stays(tmp_path, name, content, cause):
    world = World(tmp_path, "boxes")
    world.folder.mkdir()
    (world.folder / name).write_text(content)
    with pytest.raises(lederr.InputError, match=cause):
        gate(world)
    world.audit()
    assert (world.folder / name).read_text() == content


def test_names_stay_text_and_the_summary_goes_with_its_audit(tmp_path):
    world = World(tmp_path, "boxes", count=1, with_images=False)
    world.names[0] = name = "<img src=x>|[a](b) *c* `d` $e$.png"
    world.folder = tmp_path / "``` <b>\n# x"
    world.write()
    gate(world)
    shown = MarkdownIt("commonmark").enable("table").render(page_of(world))
    assert f"<td>{html.escape(name, quote=False)}</td>" in shown
    assert not any(tag in shown for tag in ("<img", "<a ", "<b>", "<h1"))
    assert "gate" not in world.audit().summary
    assert [path.name for path in world.folder.glob("gate.*")] == ["gate.jsonl"]


def git(folder, *words):
    settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, "-c", "user.name=ada", "-c", "user.email=ada@example.org", *words]
    return subprocess.run(command, env=os.environ | settings, check=True, capture_output=True, text=True).stdout


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Change")


def run_job(repository, clone):
    """The job's shell lines after the install, each as GitHub runs it. Gives their statuses and the job's summary."""
    git(repository, "clone", ".", clone)
    [workflow] = map(yaml.safe_load, code_blocks("ci.md", "yaml"))
    install, *lines = [step["run"] for step in workflow["jobs"]["audit"]["steps"] if "run" in step]
    assert install.startswith("pip install ./")
    summary, path = clone.with_suffix(".md"), f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"GITHUB_STEP_SUMMARY": str(summary), "PATH": path, "PYTHONPATH": str(ROOT)}
    steps = [subprocess.run(["bash", "-ec", line], cwd=clone, env=environment, capture_output=True) for line in lines]
    assert not any(b"Traceback" in step.stderr for step in steps)
    return [step.returncode for step in steps], summary.read_text("utf-8")


def test_the_job_of_the_docs_in_real_clones(tmp_path):
    world = World(laptop := tmp_path / "laptop", "boxes", count=2, errors=("missing", "wrong_class"))
    for language in ("gitignore", "gitattributes"):
        (laptop / f".{language}").write_text(*code_blocks("ci.md", language))
    results = world.predict(jitter=0.3).rename(laptop / "results.json")
    gate(world, jitter=0.3, fail_on=0.5)
    keys = keys_in(world.folder, 0.5)
    git(laptop, "init", "-b", "main")
    judge(world.folder, keys[:1], "reject")
    commit(laptop)
    assert git(laptop, "ls-files", "audit").split() == ["audit/gate.jsonl", "audit/verdicts.jsonl"]
    statuses, summary = run_job(laptop, tmp_path / "first")
    assert (statuses, f"0 new, {len(keys) - 1} still open" in summary) == ([1, 0], True)
    assert "\n    lederr review audit\n" in summary
    assert len(keys_in(tmp_path / "first" / "audit", 0.5)) == len(keys) > 2

    for branch, reviewer, own in (("one", "ada", keys[1:2]), ("two", "bob", keys[2:])):
        git(laptop, "switch", "-c", branch, "main")
        judge(world.folder, own, "reject", reviewer)
        commit(laptop)
    git(laptop, "merge", "one")
    world.rename("hashed")
    world.predict(jitter=0.3).replace(results)
    commit(laptop)
    statuses, summary = run_job(laptop, tmp_path / "second")
    assert (statuses, "Label audit: passed" in summary) == ([0, 0], True)
    assert json.loads((tmp_path / "second/audit/summary.json").read_text())["gate"]["settled"] == len(keys)
