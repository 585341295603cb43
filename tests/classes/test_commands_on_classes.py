"""The commands after an audit of whole images."""

import csv

import numpy as np
import pytest
import yaml

import lederr
from lederr.commands.demo import demo
from tests.classes.sets import FORMS, NAMES, Rounds, labels_in, picture, written
from tests.formats.whole_builders import saved, softened

ONE_EACH = [[NAMES[at % 4]] for at in range(24)]
SEVERAL = [sorted({NAMES[at % 4], NAMES[at // 6]}) for at in range(24)]


@pytest.mark.parametrize(
    ("form", "labels"),
    [*((form, ONE_EACH) for form in FORMS[::2]), *((form, SEVERAL) for form in FORMS if form != "column")],
)
def test_accepting_the_injected_errors_restores_the_labels(tmp_path, form, labels):
    clean = written(tmp_path, form, labels)
    noisy = lederr.inject(clean, out=tmp_path / "noisy", task="classes", rate=0.5)
    kinds = {one["kind"] for one in noisy.findings}
    assert kinds == ({"wrong_class"} if labels is ONE_EACH else {"wrong_class", "missing", "spurious"})
    changed = {at for at, own in labels_in(noisy.labels).items() if own != labels[at]}
    assert len(changed) == len({one["file_name"] for one in noisy.findings})
    opened = lederr.Audit(noisy.folder)
    for one in noisy.findings:
        opened.judge(one["key"], "accept", reviewer="ada")
    log = lederr.fix(noisy.folder, out=(fixed := tmp_path / f"fixed{clean.suffix}"))
    assert (labels_in(fixed), log["not_applied"]) == (labels_in(clean), [])


def test_a_finding_meets_an_error_only_on_the_same_label_or_class(tmp_path):
    labels = written(tmp_path, "table", SEVERAL)
    truth, found = Rounds(tmp_path / "truth", labels), Rounds(tmp_path / "found", labels)
    truth.audit((1, "1", "2"), (2, None, "3"), (3, "3", None), (7, None, "0"))
    found.audit((1, "1", None), (2, None, "3"), (3, "0", None), (7, None, "2"))
    scores = lederr.evaluate(truth.folder, found.folder)
    assert [scores[name] for name in ("matched_by", "recall50", "precision_at_100", "kind_accuracy")] == [
        "class",
        50,
        0.5,
        0.5,
    ]


def test_the_demo_finds_its_errors_and_its_report_keeps_its_pictures(tmp_path):
    report, scores = demo(tmp_path, "classes", 0, ["report.top=3"])
    assert scores["errors"] > 10
    assert scores["AP"] > 90
    lederr.Audit(tmp_path).judge(report.findings[0]["key"], "accept", reviewer="ada")
    lederr.fix(tmp_path, out=tmp_path / "fixed.csv")
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<img"), page.count("Accepted</span>")) == (3, 1)
    assert "object" not in page.partition("</style>")[2]


@pytest.mark.parametrize("form", ["tree", "table", "column"])
def test_models_are_compared_by_accuracy(tmp_path, form):
    """The first repeats the labels. The second is right on the two corrected images, and wrong on one other."""
    case = Rounds(tmp_path, written(tmp_path, form, sorted(ONE_EACH)))
    fixed = case.accepted((0, "0", "1"), (6, "1", "2"), (23, "3", None))
    first = np.repeat(range(4), 6)
    second = np.r_[1, first[1:6], 2, 0, first[8:]]
    models = [saved(tmp_path / f"{name}.npy", softened(one, 4)) for name, one in (("a", first), ("b", second))]
    figures = lederr.compare(
        case.labels, fixed, models, task="classes", plot=tmp_path / "plot.svg" if form == "tree" else None
    )
    assert (figures["metric"], figures["images"], figures["corrected_images"]) == ("accuracy", 24, 3)
    scores = [model[side] for model in figures["models"] for side in ("original", "corrected")]
    assert scores == pytest.approx([100, 2100 / 23, 2100 / 24, 2200 / 23])


def test_any_of_an_images_labels_is_right_and_rows_must_pair_up(tmp_path):
    original, corrected = saved(tmp_path / "a.npy", [0, 0, 1, 1]), tmp_path / "b.csv"
    corrected.write_text("image,label\n0,0|1\n1,0\n2,1\n3,1\n")
    scores = saved(tmp_path / "scores.npy", softened([1, 0, 1, 2]))  # with a class that no label has
    [model] = lederr.compare(original, corrected, scores)["models"]
    assert (model["original"], model["corrected"]) == (50, 75)
    with pytest.raises(lederr.InputError, match="cannot be paired"):
        lederr.compare(original, saved(tmp_path / "c.npy", [0, 1, 1]), scores)


def test_a_sample_gives_the_error_rate(tmp_path):
    truth = np.arange(300) % 3
    labels = np.where(np.arange(300) % 10 == 0, (truth + 1) % 3, truth)
    report = lederr.audit(
        saved(tmp_path / "labels.npy", labels),
        predictions=saved(tmp_path / "p.npy", softened(truth)),
        out=tmp_path / "audit",
    )
    assert lederr.estimate(report.folder, draw=100)["unverified"]["wrong_class"] == pytest.approx(30, abs=6)
    opened = lederr.Audit(report.folder)
    for key, record in opened.sampled.items():
        is_wrong = record.kind != "missing" and record.image_number % 10 == 0
        opened.judge(key, "accept" if is_wrong else "reject", reviewer="ada")
    wrong = lederr.estimate(report.folder)["wrong_labels"]
    assert wrong["low"] <= 30 <= wrong["high"] < 70
    assert "Missing classes, a lower bound" in lederr.card(report.folder).read_text()


def test_an_images_other_labels_are_no_confusion(tmp_path):
    labels = written(tmp_path, "matrix", SEVERAL)
    scores = saved(tmp_path / "p.npy", np.load(labels) * np.linspace(0.8, 0.9, 4) + 0.01)
    report = lederr.audit(labels, predictions=scores, out=tmp_path / "audit")
    assert lederr.estimate(report.folder)["unverified"]["wrong_class"] == 0


def has_echo(report):
    return any("probably trained on them" in notice for notice in report.summary["notices"])


def test_a_model_that_repeats_every_label_gets_a_warning():
    labels = np.arange(400) % 3
    assert has_echo(lederr.audit(labels, predictions=softened(labels) ** 4 / (softened(labels) ** 4).sum(1)[:, None]))
    assert not has_echo(lederr.audit(labels, predictions=np.eye(3)[np.r_[1, 2, labels[2:]]] * 0.97 + 0.01))


def test_honest_probabilities_get_none_and_confident_learning_counts_as_cleanlab_does(shared_data, tmp_path):
    for name in ("mnist", "cifar10"):
        folder = shared_data / "classes" / name
        assert not has_echo(
            lederr.audit(folder / "labels.npy", predictions=folder / "probabilities.npy", out=tmp_path / name)
        )
    assert lederr.estimate(tmp_path / "cifar10")["unverified"]["wrong_class"] == pytest.approx(284, abs=3)


def test_a_card_has_no_sizes_and_lists_what_two_splits_share(tmp_path):
    for name, number in {"train/cat/a": 0, "train/train/b": 1, "val/cat/c": 2, "val/train/d": 0}.items():
        picture(tmp_path / "set" / f"{name}.png", number)
    case = Rounds(tmp_path, tmp_path / "set")
    case.accepted(("val/train/d.png", "train", "cat"))
    card = lederr.card(case.folder).read_text()
    assert yaml.safe_load(card.split("---")[1])["task_categories"] == ["image-classification"]
    assert "| Class | Images |\n| --- | --- |\n| cat | 2 |\n| train | 2 |" in card
    assert "| val/train/d.png | wrong_class | train | cat | 1 |" in card
    with (case.folder / "README.duplicates.csv").open() as stream:
        assert [row[:4] for row in csv.reader(stream)][1:] == [
            ["audit/train", "train/cat/a.png", "audit/val", "val/train/d.png"]
        ]


def test_what_needs_places_refuses(tmp_path):
    case = Rounds(tmp_path, written(tmp_path, "table", ONE_EACH))
    case.audit((0, "0", "1"))
    for refused in (
        lambda: lederr.export(case.folder, to="cvat", out=tmp_path / "sent"),
        lambda: lederr.import_(case.folder, tmp_path / "sent"),
        case.opened.to_fiftyone,
    ):
        with pytest.raises(lederr.InputError, match="not for classes of whole images"):
            refused()
