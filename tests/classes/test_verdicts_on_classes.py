"""Verdicts on whole images, through fixes and later audits."""

import random
import shutil

import numpy as np
import pytest

import lederr
from tests.classes.sets import FORMS, NAMES, Rounds, labels_in, listed, picture, written

PLAIN = [[name] for name in NAMES]


def rounds(folder, form, *labels):
    """The `labels` come first, and then an image of each class."""
    return Rounds(folder, written(folder, form, [*map(list, labels), *PLAIN]))


def files(tree):
    return sorted(image.name for image, _ in listed(tree))


@pytest.mark.parametrize("form", ["tree", "table", "matrix"])
def test_all_fixes_of_one_image_are_made_and_no_class_comes_twice(tmp_path, form):
    case = rounds(tmp_path, form, "0", "0", "01", "01", "0", "01")
    claims = [(0, None, "1"), (0, None, "2"), (1, "0", "1"), (1, None, "2"), (2, "0", None), (2, None, "3")]
    fixed = labels_in(
        case.accepted(*claims, (3, "0", "1"), (4, "0", "1"), (4, None, "1"), (5, "0", "2"), (5, "1", "2"))
    )
    assert ["".join(fixed[at]) for at in range(6)] == ["012", "12", "13", "1", "1", "2"]
    assert case.whys == ["done"]
    assert case.log["counts"]["kinds"] == {"missing": 4, "wrong_class": 3, "spurious": 3, "misplaced": 0}
    assert case.audit(labels=case.fixed) == {"carried": 11, "done": 11, "lost": []}
    assert labels_in(case.fix()) == fixed


def test_an_edit_changes_the_class_only_and_fixes_that_contradict_are_listed(tmp_path):
    case = rounds(tmp_path, "table", "0", "0", "01", "0", "0")
    edited, clashing = [(0, "0", None), (1, None, "1")], [(2, "0", "1"), (2, "1", None), (3, "0", "1"), (3, "0", "2")]
    case.audit(*edited, *clashing, (4, "0", "1"))
    case.judge("accept", *edited, to="3")
    case.judge("accept", *clashing)
    case.judge("both", (4, "0", "1"))
    with pytest.raises(lederr.InputError, match="only a `class`"):
        case.opened.judge(case.key(edited[0]), "accept", reviewer="ada", edit={"bbox": [0, 0, 1, 1]})
    fixed = labels_in(case.fix())
    assert ["".join(fixed[at]) for at in range(5)] == ["3", "03", "01", "0", "0"]
    assert case.whys == ["both", *["conflict"] * 4]


def test_a_repeated_label_is_told_from_its_class(tmp_path):
    case = rounds(tmp_path, "table", "00", "00", "001")
    fixed = labels_in(case.accepted((0, "0", None, 1), (1, "0", "2"), (2, "0", None)))
    assert [fixed[at] for at in range(3)] == [["0"], ["2"], ["1"]]
    assert case.audit((0, "0", None), labels=case.fixed)["done"] == 3
    assert case.waiting() == ["0.png"]
    assert labels_in(case.fix()) == fixed


def test_a_second_class_for_a_column_is_listed_until_there_is_room(tmp_path):
    case = rounds(tmp_path, "column", "0", "0", "0")
    fixed = case.accepted((0, None, "1"), (1, None, "1"), (1, "0", None), (2, "0", "2"))
    assert np.load(fixed)[:3].tolist() == [0, 1, 2]
    assert case.whys == ["no_room"]
    assert "one label a row" in case.log["not_applied"][0]["detail"]
    assert np.load(case.accepted((0, "0", None), labels=fixed))[:3].tolist() == [1, 1, 2]


def test_a_label_that_was_changed_by_hand_keeps_its_change(tmp_path):
    case = rounds(tmp_path, "table", "0", [""])
    case.accepted((0, "0", "1"), (1, None, "1"))
    written(tmp_path, "table", [["2"], ["2"], *PLAIN])
    assert labels_in(case.fix()) == labels_in(case.labels)
    assert case.whys == ["label_not_found"] * 2


def test_verdicts_follow_files_between_folders_and_never_pass_to_a_namesake(tmp_path):
    case = rounds(tmp_path, "tree")
    original = case.labels
    case.audit((0, "0", None), (1, "1", "2"), (3, "3", "1"))
    case.judge("accept", (0, "0", None), (1, "1", "2"))
    case.judge("reject", (3, "3", "1"))
    assert files(case.fix()) == ["2/0.png", "2/0_2.png", "3/0.png"]
    assert case.audit((2, "2", "0"), (3, "3", "1"), labels=case.fixed) == {"carried": 3, "done": 2, "lost": []}
    assert case.waiting() == ["2/0.png"]
    case.judge("accept", (2, "2", "0"))
    assert files(case.fix()) == ["0/0.png", "2/0_2.png", "3/0.png"]  # in the place of the one that was removed
    assert case.audit(labels=case.fixed) == {"carried": 4, "done": 3, "lost": []}
    assert labels_in(case.fix()) == {1: ["2"], 2: ["0"], 3: ["3"]}
    assert case.audit(labels=original) == {"carried": 4, "done": 0, "lost": []}
    assert labels_in(case.fix()) == {1: ["2"], 2: ["0"], 3: ["3"]}


def test_another_picture_under_a_judged_name_gets_no_fix(tmp_path):
    case = rounds(tmp_path, "tree")
    case.audit((0, "0", None), (1, "1", "2"))
    case.judge("accept", (0, "0", None), (1, "1", "2"))
    picture(case.labels / "0" / "0.png", 9)
    (case.labels / "1" / "0.png").rename(case.labels / "1" / "renamed.png")
    assert files(case.fix()) == ["0/0.png", "2/0.png", "2/renamed.png", "3/0.png"]
    assert case.whys == ["gone"]


def test_copies_of_a_picture_have_their_own_verdicts_even_in_a_clone(tmp_path):
    case = rounds(tmp_path, "tree")
    original = case.labels
    for name in ("0/a.png", "0/b.png", "1/a.png", "2/a.png"):
        picture(original / name, 7)
    fixed = case.accepted(("0/a.png", "0", None), ("1/a.png", "1", "2"))
    assert [name for name in files(fixed) if "0.png" not in name] == ["0/b.png", "2/a.png", "2/a_2.png"]
    clone = Rounds(tmp_path / "clone", fixed)
    clone.folder.mkdir(parents=True)
    shutil.copy(case.folder / "verdicts.jsonl", clone.folder)
    assert clone.audit() == {"carried": 2, "done": 2, "lost": []}
    assert files(clone.fix()) == files(fixed)
    later = case.accepted(("2/a.png", "2", "0"), labels=fixed)
    assert "0/a.png" in files(later)
    assert case.audit(labels=later) == {"carried": 3, "done": 3, "lost": []}
    assert files(case.fix()) == files(later)


def test_a_class_is_followed_when_its_folder_is_renamed(tmp_path):
    case = rounds(tmp_path, "tree", "0")
    case.accepted((0, "0", "1"))
    (case.labels / "0").rename(case.labels / "zero")
    assert case.audit()["lost"] == []
    assert labels_in(case.fix()) == {0: ["1"], 1: ["zero"], 2: ["1"], 3: ["2"], 4: ["3"]}


@pytest.mark.parametrize(
    "labels",
    [np.arange(400) * 7919 % 401 % 2, np.arange(400) // 100, (np.arange(400) % 37 == 0).astype(int)],
    ids=["mixed", "sorted", "lopsided"],
)
def test_rows_keep_their_verdicts_through_edits_but_not_in_another_order(tmp_path, labels):
    np.save(path := tmp_path / "labels.npy", labels)
    case, claims = (
        Rounds(tmp_path, path),
        [(row, str(labels[row]), str(int(not labels[row]))) for row in range(5, 400, 30)],
    )
    fixed = np.load(case.accepted(*claims))
    for other in (labels[1:], np.roll(labels, 1), np.random.default_rng(0).permutation(labels)):
        np.save(path, other)
        assert np.array_equal(np.load(case.fix()), other)
    assert len(case.audit()["lost"]) == len(claims)
    assert np.array_equal(np.load(case.fix()), other)
    labels = labels.copy()
    labels[[50, 250]] = fixed[[50, 250]] = 1 - np.minimum(labels[[50, 250]], 1)
    np.save(path, labels)
    assert case.audit() == {"carried": len(claims), "done": 0, "lost": []}
    assert np.array_equal(np.load(case.fix()), fixed)


def test_nothing_is_written_into_or_over_a_tree(tmp_path):
    case = rounds(tmp_path / "data", "tree")
    case.accepted((0, "0", "1"))
    for out in (case.labels, case.labels / "fixed", case.labels / "0", tmp_path):
        with pytest.raises(lederr.InputError, match="the input"):
            lederr.fix(case.folder, out=out)
    with pytest.raises(lederr.InputError, match="would write into the input"):
        lederr.audit(case.labels, task="classes", reference="none", out=case.labels / "audit")
    assert labels_in(case.labels) == dict(enumerate(PLAIN))


def test_the_version_of_a_tree_follows_its_names_alone(tmp_path):
    def version():
        case.audit()
        return case.opened.summary["inputs"]["labels"]["sha256"]

    case = rounds(tmp_path, "tree")
    first = version()
    picture(case.labels / "0" / "0.png", 9)
    assert version() == first
    (case.labels / "0" / "0.png").rename(case.labels / "1" / "1.png")
    assert version() != first


def random_claim(rng, number, own, form):
    """What the image has is taken away, or what it lacks is given, or both."""
    given = rng.choice([*own, None] if form != "column" or not own else own)
    lacking = [name for name in NAMES if name not in own]
    return number, given, rng.choice([*lacking, *[None] * bool(given)] or [None])


@pytest.mark.parametrize("form", FORMS)
def test_random_rounds_come_to_what_a_model_of_sets_does(tmp_path, form, seed=0):
    rng = random.Random(seed)
    most = 1 if form == "column" else 2
    model = {number: set(rng.sample(NAMES, rng.randint(1, most))) for number in range(12)}
    case = rounds(tmp_path, form, *map(sorted, model.values()))
    original, versions = case.labels, []
    for _ in range(4):
        present = [number for number, own in model.items() if own or form in ("column", "matrix")]
        claims = {random_claim(rng, at, sorted(model[at]), form) for at in rng.choices(present, k=16)}
        claims = sorted((one for one in claims if any(one[1:])), key=str)
        claims = list(
            {(at, given or (form != "column" and new)): (at, given, new) for at, given, new in claims}.values()
        )
        assert [one for one in case.audit(*claims)["lost"] if one["why"] != "label_not_found"] == []
        for number, given, suggested in claims:
            verdict = rng.choice(["accept", "accept", "accept", "reject", "unsure"])
            taken = {one[1] for one in claims if one[0] == number}
            edit = (
                rng.choice([None] * 6 + [name for name in NAMES if name not in taken]) if verdict == "accept" else None
            )
            case.judge(verdict, (number, given, suggested), to=edit)
            if verdict == "accept":
                model[number] = (model[number] | {edit or suggested}) - {given, None}
        wanted = {number: sorted(own) for number, own in model.items() if own} | dict(enumerate(PLAIN, len(model)))
        assert labels_in(case.fix()) == wanted
        assert set(case.whys) <= {"done", "unsure"}
        versions.append(case.fixed)
        case.labels = case.fixed
    for labels in (versions[-1], original, versions[1]):
        case.audit(labels=labels)
        assert labels_in(case.fix()) == wanted
        assert labels != versions[-1] or not case.log["changes"]
