"""What keeps a large audit out of memory must not show in a small one."""

import copy
import dataclasses
import json
import pickle
import shutil
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lederr
from lederr.audits import evidence, ranked_files
from lederr.commands import drafting
from lederr.estimates import figures
from lederr.formats import json_list
from lederr.formats.coco import document
from lederr.review import queues
from lederr.scenes import write_scenes
from lederr.structures import Task
from lederr.support import files, locks
from tests.estimates.audits import annotations, judge, planted_audit

OWN_FILES = ("errors.json", "findings.csv", "images.csv")


@pytest.fixture(params=[Task.BOXES, Task.INSTANCES])
def scenes(tmp_path, request):
    return write_scenes(tmp_path / "data", request.param, 12, seed=0)


def audit(scenes, out, *overrides):
    return lederr.audit(
        scenes.labels,
        predictions=scenes.predictions,
        detector="difference",
        out=out,
        overrides=["report.top=0", *overrides],
    )


def accept_and_fix(folder):
    opened = lederr.Audit(folder)
    for finding in opened.findings[::3]:
        opened.judge(finding["key"], "accept", reviewer="ada")
    lederr.fix(folder, out=folder / "fixed.json")
    return (folder / "fixed.json").read_bytes(), opened.next(99, reviewer="ada")


def test_small_pieces_give_the_same_files(scenes, tmp_path, monkeypatch):
    labels = json.loads(scenes.labels.read_text())
    labels["annotations"][2:2] = [None, labels["annotations"][0] | {"bbox": "none"}, *[labels["annotations"][1]] * 11]
    scenes.labels.write_text(json.dumps(labels))
    whole = audit(scenes, tmp_path / "whole")
    fixed = accept_and_fix(whole.folder)
    monkeypatch.setattr(drafting, "batch_size", lambda dataset: 5)
    monkeypatch.setattr(document, "BYTES_DECODED_AT_ONCE", 0)
    monkeypatch.setattr(ranked_files, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(files, "_MOST_BYTES_READ", 1)
    monkeypatch.setattr(evidence, "_ROWS_AT_ONCE", 4)
    monkeypatch.setattr(json_list, "_RECORDS_AT_ONCE", 3)
    pieces = audit(scenes, tmp_path / "pieces")
    for name in OWN_FILES:
        assert (pieces.folder / name).read_bytes() == (whole.folder / name).read_bytes()
    assert pieces.summary["faults"] == whole.summary["faults"] != []
    assert accept_and_fix(pieces.folder) == fixed
    saved = np.load(pieces.folder / "evidence.npz")
    assert saved["keys"].astype(str).tolist() == [one["key"] for one in pieces.findings]
    assert saved["values"][:, 0] == pytest.approx([one["score"] for one in pieces.findings], abs=1e-5)


@pytest.mark.parametrize(
    "damage", ["none", "absent", "empty", "cut", "zeroed", "another audit's", "the report was edited"]
)
def test_the_index_never_changes_what_a_folder_holds(scenes, tmp_path, damage):
    folder = audit(scenes, tmp_path / "out").folder
    index, report = folder / "errors.index", folder / "errors.json"
    if damage == "absent":
        index.unlink()
    elif damage in ("empty", "cut"):
        index.write_bytes(index.read_bytes()[: -9 if damage == "cut" else 0])
    elif damage == "zeroed":  # as a power cut can leave it
        head, _, arrays = index.read_bytes().partition(b"\n")
        index.write_bytes(head + b"\n" + bytes(len(arrays) // 2) + arrays[len(arrays) // 2 :])
    elif damage == "another audit's":
        shutil.copy(audit(scenes, tmp_path / "other", "report.min_score=0.5").folder / "errors.index", index)
    elif damage == "the report was edited":
        first, second = (one["key"] for one in json.loads(report.read_text())["annotations"][:2])
        report.write_text(report.read_text().replace(first, "?").replace(second, first).replace("?", second))
    stored, opened = json.loads(report.read_text())["annotations"], lederr.Audit(folder)
    assert [{key: one[key] for key in its} for one, its in zip(opened.findings, stored, strict=True)] == stored
    opened.judge(stored[0]["key"], "reject", reviewer="ada")
    assert json.loads((folder / "verdicts.jsonl").read_text())["seen"]["claim"]["bbox"] == stored[0]["bbox"]
    with pytest.raises(lederr.InputError, match="no finding"):
        opened.judge(stored[0]["key"] + "-and-longer-than-any", "reject", reviewer="ada")


def test_a_report_keeps_its_findings_though_they_are_read_late(scenes, tmp_path):
    first, expected = audit(scenes, tmp_path / "out"), lederr.Audit(tmp_path / "out").findings
    assert len(audit(scenes, tmp_path / "out", "report.min_score=0.5").findings) < len(expected)
    assert pickle.loads(pickle.dumps(first)) == copy.deepcopy(first) == dataclasses.replace(first) == first
    assert first.findings == dataclasses.asdict(first)["findings"] == expected


def test_findings_take_little_memory(tmp_path):
    def peak(count):
        boxes = [[x, y, 8, 8] for x in range(0, 100, 10) for y in range(0, 100, 10)]
        images = [{"id": at, "file_name": f"{at}.jpg", "width": 200, "height": 100} for at in range(count)]
        labels = [{"id": at, "image_id": at, "category_id": 1, "bbox": [150, 10, 20, 20]} for at in range(count)]
        results = [one | {"bbox": box, "score": 0.5} for one in labels for box in [one["bbox"], *boxes]]
        (tmp_path / "labels.json").write_text(
            json.dumps({"images": images, "annotations": labels, "categories": [{"id": 1, "name": "cat"}]})
        )
        (tmp_path / "results.json").write_text(json.dumps(results))
        options = {
            "predictions": tmp_path / "results.json",
            "detector": "difference",
            "overrides": ["report.top=0", "run.processes=1"],
        }
        tracemalloc.start()
        summary = lederr.audit(tmp_path / "labels.json", out=tmp_path / f"{count}", **options).summary
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert summary["counts"]["findings"] == 101 * count
        return most

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drafting, "batch_size", lambda dataset: 4)
        patch.setattr(ranked_files, "_BLOCK_BYTES", 100_000)
        peak(4)  # the imports
        assert (peak(80) - peak(20)) / 6000 < 700  # bytes for each


def test_a_page_gets_a_part_of_a_long_queue_and_the_rest_later(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(queues, "_LISTED", 4)
    opened = lederr.Audit(audit(scenes, tmp_path / "out").folder)
    keys, served = [one["key"] for one in opened.findings], queues.Queues(opened, blind=False)
    for judged in (0, 4):
        listed = served.queue(queues.Filters(), False, "ada")
        assert (listed["keys"], listed["unlisted"]) == (keys[: judged + 4], len(keys) - judged - 4)
        for key in listed["keys"]:
            opened.judge(key, "reject", reviewer="ada")


@pytest.mark.parametrize("from_the_top", [0, 15, 60])
def test_an_estimate_needs_only_the_top_of_each_stratum(tmp_path, monkeypatch, from_the_top):
    folder, wrong = planted_audit(tmp_path, count=3000)
    options = {"overrides": ["estimate.next_reviews=40", "estimate.min_verdicts=5"]}
    lederr.estimate(folder, draw=30, **options)
    listed = annotations(folder, "errors.json")
    judge(folder, [*annotations(folder, "sample.json"), *listed[:from_the_top], *listed[-3:]], wrong)
    relevant, sizes = figures._relevant, []
    monkeypatch.setattr(figures, "_relevant", lambda *given: sizes.append(len(kept := relevant(*given))) or kept)
    from_a_part = lederr.estimate(folder, **options)
    monkeypatch.setattr(figures, "_relevant", lambda table, *_: table.by_score())
    assert lederr.estimate(folder, **options) == from_a_part
    assert from_a_part["wrong_labels"]["estimate"] and sizes[0] < len(listed)


def when_drafted(monkeypatch, act):
    """Once, when an audit's findings lie in its shards."""
    rank, acts = drafting.Draft.rank, [act]
    monkeypatch.setattr(drafting.Draft, "rank", lambda draft: (acts and acts.pop()(), rank(draft)))


def test_two_audits_into_one_folder_take_turns(tmp_path, monkeypatch):
    scenes, out = write_scenes(tmp_path / "data", Task.BOXES, 6, seed=0), tmp_path / "out"
    stopped, later = threading.Event(), []
    monkeypatch.setattr(locks, "say", lambda message: stopped.set())

    def start_another():
        later.append(threads.submit(audit, scenes, out, "report.min_score=0.5"))
        later[0].add_done_callback(lambda _: stopped.set())
        assert stopped.wait(60)

    when_drafted(monkeypatch, start_another)
    with ThreadPoolExecutor(1) as threads:
        first = audit(scenes, out)
    assert len(first.findings) > len(later[0].result().findings)
    assert later[0].result().findings == lederr.Audit(out).findings


def test_an_audit_that_loses_its_shards_says_so_and_leaves_no_folder(tmp_path, monkeypatch):
    scenes, out = write_scenes(tmp_path / "data", Task.BOXES, 6, seed=0), tmp_path / "new" / "out"
    when_drafted(monkeypatch, lambda: shutil.rmtree(out / ".shards"))
    with pytest.raises(lederr.InputError, match=r"\.shard: was removed"):
        audit(scenes, out)
    assert not out.parent.exists()
