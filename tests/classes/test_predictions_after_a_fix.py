"""The same predictions, for labels whose images have moved or gone since."""

import json

import numpy as np
import pytest

import lederr
from tests.classes.sets import picture

NAMES = "cat", "dog", "owl"
TRUTH = [1, 0, 0, 0, 0, 0, 2, 0, 1, 1, 1, 1, 1, 1, 1, 0, *[2] * 8]  # of three folders of eight; three are strays
SCORES = np.eye(3)[TRUTH] * 0.97 + 0.01
FILES = [f"{NAMES[at // 8]}/{at % 8}.png" for at in range(24)]
OWN = {"task": "classes", "overrides": ["run.processes=1"]}


@pytest.fixture
def tree(tmp_path):
    for number, name in enumerate(FILES):
        picture(tmp_path / "tree" / name, number)
    return tmp_path / "tree"


def given(folder, form):
    if form == "memory":
        return SCORES
    if form == "array":
        np.save(folder / "scores.npy", SCORES)
        return folder / "scores.npy"
    scores = {name: dict(zip(NAMES, row, strict=True)) for name, row in zip(FILES, SCORES.tolist(), strict=True)}
    if form == "results":
        scores = [
            {"file_name": name, "category_id": at, "bbox": [0, 0, 8, 8], "score": 0.98}
            for name, at in zip(FILES, TRUTH, strict=True)
        ]
    (folder / "scores.json").write_text(json.dumps(scores))
    return folder / "scores.json"


def doubts(report):
    return sorted((one["file_name"], one["suggested"]) for one in report.findings if one["score"] > 0.3)


def accept(report, name, out):
    key = next(one["key"] for one in report.findings if one["file_name"] == name)
    lederr.Audit(report.folder).judge(key, "accept", reviewer="ada")
    lederr.fix(report.folder, out=out)
    return out


@pytest.mark.parametrize("form", ["array", "memory", "names", "results"])
def test_they_follow_the_images_through_fixes_and_moves(tree, tmp_path, form, capsys):
    options = {"predictions": given(tmp_path, form), **OWN}
    first = lederr.audit(tree, out=tmp_path / "audit", **options)
    assert doubts(first) == [("cat/0.png", "dog"), ("cat/6.png", "owl"), ("dog/7.png", "cat")]
    fixed = accept(first, "cat/0.png", tmp_path / "fixed")
    assert ("no longer fit" in capsys.readouterr().err) == (form in ("array", "memory"))

    second = lederr.audit(fixed, out=tmp_path / "another", **options)  # the change log leads to the first
    assert doubts(second) == [("cat/6.png", "owl"), ("dog/7.png", "cat")]
    assert second.summary["counts"]["audited_images"] == 24

    moved = accept(second, "cat/6.png", tmp_path / "again").rename(tmp_path / "moved")
    (moved / "owl/0.png").rename(moved / "cat/0.png")  # under a name that was another's
    (moved / "cat/1.png").unlink()
    picture(moved / "cat/6.png", 99)
    third = lederr.audit(moved, out=second.folder, **options)
    assert doubts(third) == [("cat/0.png", "owl"), ("dog/7.png", "cat")]
    assert third.summary["counts"]["audited_images"] == 23


def test_they_follow_the_rows_of_a_table_until_the_record_is_deleted(tmp_path, capsys):
    table, options = tmp_path / "labels.csv", {"predictions": given(tmp_path, "array"), "out": tmp_path / "out", **OWN}
    rows = [f"{at}.jpg,{NAMES[at // 8]}" for at in range(24)]
    table.write_text("\n".join(["image,label", *rows]))
    first = lederr.audit(table, **options)
    accept(first, "0.jpg", tmp_path / "fixed.csv")
    assert "no longer fit" not in capsys.readouterr().err
    usual = lederr.estimate(first.folder)["unverified"]

    table.write_text("\n".join(["image,label", *rows[1:], rows[0]]))
    shifted = lederr.audit(table, **options)
    assert doubts(shifted) == doubts(first) == [("0.jpg", "dog"), ("15.jpg", "cat"), ("6.jpg", "owl")]
    assert lederr.estimate(first.folder)["unverified"] == usual

    [record] = first.folder.glob("predictions/.made-for/*")
    assert any(str(record) in notice for notice in shifted.summary["notices"])
    record.unlink()
    assert ("1.jpg", "dog") in doubts(lederr.audit(table, **options))
