"""Predictions for whole images."""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lederr.formats import read_predictions, write_predictions
from lederr.formats.memory import labels_from_memory, predictions_from_memory
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.answers import read_answers
from lederr.formats.whole.given import each_model
from lederr.structures.whole import whole_prediction
from lederr.support.errors import InputError
from tests.formats.builders import options, predict, put, read, says
from tests.formats.test_fuzzing import fuzz
from tests.formats.whole_builders import saved, scores_of, softened, tree

NAMES = ["cat", "dog", "hen"]
TRUTH = np.random.default_rng(0).integers(0, 3, 60)
SCORES = softened(TRUTH)
BEST = SCORES * np.eye(3)[TRUTH]
FILES = [f"{at}a.jpg" for at in range(60)]
ROWS = list(zip(FILES, SCORES.tolist(), strict=True))


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    rows = "".join(f"{file},{NAMES[own]}\n" for file, own in zip(FILES, TRUTH, strict=True))
    return read(put(tmp_path_factory.mktemp("pets") / "labels.csv", "image,label\n" + rows))


def of(labels, scores, **changes):
    return predictions_from_memory(scores, labels_from_memory(labels, options(task="classes")), options(**changes))


def ranked(row):
    return [{"label": NAMES[at], "score": row[at]} for at in np.argsort(row)[::-1]]


def csv(header, rows, delimiter=","):
    return "\n".join([header, *(delimiter.join(map(str, row)) for row in rows)]).lstrip()


@pytest.mark.parametrize(
    ("array", "notice"),
    [
        (SCORES, "labels' order"),
        (np.asfortranarray(SCORES.astype(np.float16)), ""),
        (SCORES[:, None], ""),
        (np.log(SCORES), "logarithms"),
        (np.log(SCORES) + 4, "softmax"),
        (SCORES * 100, "percentages"),
        ((SCORES * 255).round().astype(np.uint8), "255"),
    ],
)
def test_arrays(array, notice, pets, tmp_path):
    np.savez(tmp_path / "a.npz", labels=TRUTH, pred_probs=array)
    for found in (predict(saved(tmp_path / "a.npy", array), pets), predict(tmp_path / "a.npz", pets)):
        assert scores_of(found) == pytest.approx(SCORES, abs=3e-3) and says(found, notice)
        assert (found.covered, found.has_outlines, found.faults) == ({0, 1, 2}, False, [])


def test_a_layer_is_small_and_is_the_whole_prediction():
    scores = np.random.default_rng(0).dirichlet(np.full(1000, 0.01), 5)
    dataset = labels_from_memory(np.eye(1000, dtype=bool)[:5], options(task="classes"))
    for entry, row in zip(dataset.with_predictions(of(np.eye(1000)[:5], scores)).entries, scores, strict=True):
        assert entry.prediction.load().regions == whole_prediction(entry.image, row).regions
        assert len(pickle.dumps(entry)) < 800


def test_several_labels_take_sigmoids():
    truth = np.random.default_rng(0).random((200, 4)) < [0.95, 0.5, 0.3, 0.1]
    logits = np.where(truth, 2, -2) + np.random.default_rng(1).normal(0, 1, truth.shape) + [3, 0, 0, 0]
    chances = 1 / (1 + np.exp(-logits))
    for scores in (logits, chances):
        assert scores_of(found := of(truth, scores), 4) == pytest.approx(chances, abs=1e-5)
        assert says(found, "sigmoid") == (scores is logits)
    with pytest.raises(InputError, match="does not line up"):
        of(truth, chances[::-1])


def test_one_score_for_two_classes():
    truth = TRUTH % 2
    both = softened(truth, 2)
    for scores in (both[:, 1], both[:, 1:], np.log(both[:, 1] / both[:, 0]), both[:, 1].tolist()):
        assert scores_of(of(truth, scores), 2) == pytest.approx(both, abs=1e-5)
    with pytest.raises(InputError, match="scores for 1 class, but the labels have 3"):
        of(TRUTH, SCORES[:, 0])


def test_classes_without_scores():
    for labels in (TRUTH, np.array(NAMES)[TRUTH]):
        for given in (labels, TRUTH.astype(float)):
            assert scores_of(found := of(labels, given)).tolist() == np.eye(3)[TRUTH].tolist()
            assert says(found, "each counts as certain")


def test_labels_that_count_from_one():
    assert scores_of(of(TRUTH + 1, SCORES), 4)[:, 1:] == pytest.approx(SCORES, abs=1e-5)


def test_a_bad_row_is_a_fault():
    scores = SCORES.copy()
    scores[3, 0], scores[5, 1] = np.nan, 7
    found = of(TRUTH, scores)
    assert [at for at, layer in enumerate(found.layers) if layer is None] == [3, 5] and len(found.faults) == 2


def test_a_tree_takes_image_folders_rows_and_columns(tmp_path):
    names = sorted(map(str, range(11)))
    dataset = read(root := tree(tmp_path / "in", *(f"{name}/a.jpg" for name in names)))
    by_position, by_number = np.eye(11), np.eye(11)[[*map(int, names)]]
    for scores in (by_position, by_number):
        assert scores_of(predict(saved(tmp_path / "a.npy", scores), dataset), 11).tolist() == by_position.tolist()
    (root / "1/b.jpg").hardlink_to(root / "0/a.jpg")
    (root / "0/b.jpg").hardlink_to(root / "0/a.jpg")
    for rows in ([0, 0, 1, 1, *range(2, 11)], [0, 0, 1, *range(2, 11)]):
        found = predict(saved(tmp_path / "a.npy", by_position[rows]), read(root))
        assert scores_of(found, 11).argmax(1).tolist() == [0, 0, *range(1, 11)]


FORMS = {
    "wide.csv": csv("image,hen,cats,Dog,fold,label", ([f, h, c, d, 0, 1] for f, (c, d, h) in ROWS[::-1])),
    "affixed.csv": csv(",file,loss,prob_cat,prob_dog,prob_hen", ([0, f"/data/{f}", 0.5, *row] for f, row in ROWS)),
    "numbered.csv": csv("id;p0;p1;p2", ([f[:-4], *row] for f, row in ROWS), ";").replace(".", ","),
    "savetxt.csv": csv("", SCORES),
    "pandas.csv": csv(",0,1,2", ([at, *row] for at, row in enumerate(SCORES))),
    "long.csv": csv("image,label,score", ([f, one["label"], one["score"]] for f, row in ROWS for one in ranked(row))),
    "printed.csv": csv("image\tpred\tprobs", ([f, "cat", row] for f, row in ROWS), "\t"),
    "pipeline.csv": csv("image\tpredictions", ([f, ranked(row)] for f, row in ROWS), "\t"),
    "wide.jsonl": "\n".join(json.dumps({"file_name": f, **dict(zip(NAMES, row, strict=True))}) for f, row in ROWS),
    "lists.jsonl": "\n".join(json.dumps({"image": f, "labels": NAMES, "scores": row}) for f, row in ROWS),
    "pipeline.jsonl": "\n".join(json.dumps({"file_name": f, "predictions": ranked(row)}) for f, row in ROWS),
    "pipeline.json": {f: ranked(row) for f, row in ROWS},
    "batch.json": [ranked(row) for _, row in ROWS],
    "by_name.json": {f: dict(zip(NAMES, row, strict=True)) for f, row in ROWS},
    "logits.json": {f: dict(zip(NAMES, np.log(row) + 5, strict=True)) for f, row in ROWS},
    "rows.json": dict(ROWS),
    "unnamed.json": {f: [{"label": f"LABEL_{at}", "score": p} for at, p in enumerate(row)] for f, row in ROWS},
    "boxless.json": [{"image_id": f, "category_id": at, "score": p} for f, row in ROWS for at, p in enumerate(row)],
    "results.json": [
        {"image_id": f[:-4], "category_id": at, "bbox": [50, 60, 70, 80], "score": p * share}
        for f, row in ROWS for at, p in enumerate(row) for share in (0.5, 1, 0.2)
    ],
    "objects.json": [
        {"image": f, "boxes": [[5, 5, 9, 9]] * 3, "labels": [0, 1, 2], "scores": row} for f, row in ROWS
    ],
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_tables_and_json(form, pets, tmp_path):
    found = predict(put(tmp_path / form, FORMS[form]), pets)
    assert scores_of(found) == pytest.approx(SCORES, abs=1e-5) and not found.faults
    assert found.layers[0].load().regions[0].box == (0, 0, 1, 1)
    if form.endswith(".json"):
        assert scores_of(predictions_from_memory(FORMS[form], pets, options())) == pytest.approx(SCORES, abs=1e-5)


def test_the_best_class_alone_and_one_score(pets, tmp_path):
    rows = ([f, "cat", NAMES[np.argmax(row)], f"{max(row):.3%}"] for f, row in ROWS)
    found = predict(put(tmp_path / "a.csv", csv("image,label,prediction,confidence", rows)), pets)
    assert scores_of(found) == pytest.approx(BEST, abs=1e-5)
    dataset = labels_from_memory(["cat", "dog"], options())
    for heading, first in (("target", 0.25), ("score", 0.25), ("dog", 0.25), ("p_cat", 0.75)):
        found = predict(put(tmp_path / "a.csv", f"id,{heading}\n1,0.5\n0,0.25\n"), dataset)
        assert scores_of(found, 2)[0].tolist() == [1 - first, first]


@pytest.mark.parametrize(
    "content",
    [
        lambda row: "".join(f"{at} 0.5 0.5 0.2 0.2 {p * share}\n" for at, p in enumerate(row) for share in (0.5, 1)),
        lambda row: "".join(f"{p:.6f} {name}\n" for name, p in zip(NAMES, row, strict=True)),
        ranked,
    ],
)
def test_a_file_for_each_image(content, pets, tmp_path):
    for file, row in ROWS:
        put(tmp_path / "labels" / f"{file[:-4]}.{'json' if content is ranked else 'txt'}", content(row))
    assert scores_of(predict(tmp_path, pets)) == pytest.approx(SCORES, abs=1e-5)


def test_a_data_frame(pets):
    pd = pytest.importorskip("pandas")
    lists = pd.DataFrame({"image": FILES, "probs": list(SCORES)})
    for frame in (pd.DataFrame(SCORES), lists, pd.DataFrame(SCORES, FILES, NAMES).iloc[::-1, ::-1]):
        assert scores_of(predictions_from_memory(frame, pets, options())) == pytest.approx(SCORES, abs=1e-5)


def test_missing_foreign_and_bad_rows(pets, tmp_path):
    rows = [*([f, *row] for f, row in ROWS[2:]), ["other.jpg", 1, 0, 0], [FILES[1], "x", 0, 1]]
    found = predict(put(tmp_path / "a.csv", csv("image,cat,dog,fox", rows)), pets)
    assert found.layers[:2] == [None, None] and found.covered == {0, 1} and "line 61" in found.faults[0].detail
    assert says(found, "1 image that the labels lack") and says(found, "fox")
    by_name = FORMS["pipeline.json"] | {FILES[0]: [{"label": "cat", "score": None}]}
    assert predict(put(tmp_path / "a.json", by_name), pets).layers[0] is None
    with pytest.raises(InputError, match="no image in common"):
        predict(put(tmp_path / "a.csv", "image,cat,dog\nother.jpg,1,0"), pets)


def test_the_models_class_list(pets, tmp_path):
    scores = np.column_stack([SCORES[:, ::-1], np.zeros(60)])
    file, listed = saved(tmp_path / "a.npy", scores), put(tmp_path / "names.txt", "Hen\ndogs\ncat\nfox")
    with pytest.raises(InputError, match=r"scores for 4 classes, but the labels have 3.*data\.prediction_classes"):
        predict(file, pets)
    assert scores_of(predict(file, pets, prediction_classes=listed)) == pytest.approx(SCORES, abs=1e-5)


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (SCORES[1:], "has 59 rows, but the labels have 60 images"),
        (SCORES.T, "transposed"),
        (SCORES * np.nan, "NaN"),
        (np.zeros((60, 3, 3)), "shape"),
    ],
)
def test_another_shape_is_refused(scores, cause):
    with pytest.raises(InputError, match=cause):
        of(TRUTH, scores, trust_predictions=True)


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (SCORES[::-1], "rows are in the labels' order"),
        (np.roll(SCORES, 1, 1), "lies on"),
        (SCORES[:, [1, 0, 2]], "lies on"),
    ],
)
def test_another_order_is_refused(scores, cause, pets, tmp_path):
    file = saved(tmp_path / "a.npy", scores)
    with pytest.raises(InputError, match=f"does not line up.*{cause}"):
        predict(file, pets)
    for found in (predict(file, pets, trust_predictions=True), read_predictions(file, pets, options(), strict=False)):
        assert says(found, "does not line up") and scores_of(found) == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize(("count", "classes", "errors"), [(12, 3, 6), (24, 2, 6), (30, 3, 10), (1000, 100, 930)])
def test_many_errors_are_not_refused(count, classes, errors):
    truth = np.arange(count) % classes
    labels = truth.copy()
    labels[:errors] = (truth[:errors] + np.random.default_rng(0).integers(1, classes, errors)) % classes
    assert not says(of(labels, softened(truth, classes)), "line up")


def test_a_rare_class_need_never_come_first():
    truth = np.random.default_rng(0).random(1000) < 0.05
    scores = np.random.default_rng(1).random(1000) * 0.2 + 0.15 * truth
    assert not says(of(truth, scores), "line up")
    with pytest.raises(InputError, match="does not line up"):
        of(truth, scores[::-1])


def test_what_was_written_is_read_back_exactly(pets, tmp_path):
    root = tree(tmp_path / "in", "0/1.jpg", "0/1.png", "10/1.jpg", "2/1.jpg")
    for dataset in (pets, read(root), labels_from_memory([2, 2, 1, 0] * 9, options())):
        rows = np.resize([[1e-5, 0.123456789, 1], [0, 0, 0], [0.5, 2e-5, 0]], (len(dataset.entries), 3))
        layers = [(e.image, whole_prediction(e.image, row)) for e, row in zip(dataset.entries, rows, strict=True)]
        write_predictions(dataset, layers, tmp_path / "a.json")
        found = read_predictions(tmp_path / "a.json", dataset, options(), trusted=True)
        assert [layer.load().regions for layer in found.layers] == [layer.regions for _, layer in layers]
        assert not found.notices


def answered(dataset, answers, scratch):
    return read_answers(Matching(source=Path("model"), dataset=dataset, options=options()), enumerate(answers), scratch)


class Tensor(np.ndarray):
    detach = cpu = float = lambda self: self

    def is_floating_point(self):
        return self.dtype.kind == "f"


def classified(row):
    probs, names = SimpleNamespace(data=row[::-1].view(Tensor)), dict(enumerate(NAMES[::-1]))
    return [SimpleNamespace(probs=probs, names=names, orig_shape=(1, 1), summary=list)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda row: row, SCORES),
        (lambda row: row.tolist(), SCORES),
        (lambda row: (np.log(row) + 9)[None].view(Tensor), SCORES),
        (lambda row: {"logits": np.log(row)[None].view(Tensor) + 9}, SCORES),
        (lambda row: dict(zip(NAMES, row.astype(np.float32), strict=True)), SCORES),
        (lambda row: dict(enumerate(row)), SCORES),
        (lambda row: list(zip(NAMES, row, strict=True)), SCORES),
        (ranked, SCORES),
        (lambda row: [ranked(row)], SCORES),
        (classified, SCORES),
        (lambda row: ranked(row)[0], BEST),
        (lambda row: (NAMES[row.argmax()], row.max()), BEST),
        (lambda row: NAMES[row.argmax()], BEST > 0),
        (lambda row: row.argmax(), BEST > 0),
        (lambda row: [{"boxes": np.ones((3, 4)), "labels": np.arange(3), "scores": row}], SCORES),
        (lambda row: [{"bbox": [1, 2, 3, 4], "class": at, "score": p} for at, p in enumerate(row)], SCORES),
        (lambda row: np.array([[5, 5, 20, 20, row.max(), row.argmax()]]), BEST),
    ],
)
def test_a_functions_answers(answer, expected, pets, tmp_path):
    assert scores_of(answered(pets, map(answer, SCORES), tmp_path)) == pytest.approx(expected * 1.0, abs=1e-5)


@pytest.mark.parametrize("answer", [object(), np.zeros((4, 4)), {"a": "b"}, np.zeros(2), "cat"])
def test_a_bad_answer_names_its_image(answer, pets, tmp_path):
    with pytest.raises(InputError, match=r"model, for 1a\.jpg: .*Return a score for each class"):
        answered(pets, [SCORES[0], answer], tmp_path)


def test_a_list_is_several_models_or_one_models_rows(pets):
    by_name, results = FORMS["pipeline.json"], FORMS["results.json"]
    for one in (SCORES, SCORES.tolist(), list(SCORES), list(SCORES[:, None]), FORMS["batch.json"], by_name, results):
        assert len(each_model(one, pets)) == 1
    for one in (SCORES, SCORES.tolist(), FORMS["batch.json"], by_name, results, "a.npy"):
        assert len(each_model([one, one], pets)) == 2
    assert len(each_model([np.ones(4), np.ones(4)], labels_from_memory([0, 1, 0, 1], options()))) == 2


@pytest.mark.parametrize("form", ["wide.csv", "long.csv", "pipeline.csv", "lists.jsonl", "pipeline.json", "a.npy"])
def test_damaged_predictions(form, pets, tmp_path):
    def use():
        for layer in filter(None, predict(file, pets).layers):
            assert all(0 < region.score <= 1 for region in layer.load().regions)

    content = FORMS.get(form, "")
    content = dict(list(content.items())[:3]) if isinstance(content, dict) else "\n".join(content.split("\n")[:4])
    file = put(tmp_path / form, content) if content else saved(tmp_path / form, SCORES.astype(np.float16))
    fuzz(form, [file], use)
