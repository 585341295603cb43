import json

import numpy as np
import pytest
from PIL import Image
from scipy.special import softmax
from sklearn.metrics import average_precision_score

import lederr

NAMES = ["ant", "bee", "cat", "dog", "elk"]


def classifier(truth, skill=5.0, classes=5, seed=0):
    random = np.random.default_rng(seed)
    return softmax(skill * np.eye(classes)[truth] + random.normal(size=(len(truth), classes)), 1)


def claims(report, least=0.5):
    return {
        (one["file_name"], one["kind"], one["given"], one["suggested"])
        for one in report.findings
        if one["score"] >= least
    }


def best_scores(report, count):
    scores = np.zeros(count)
    np.maximum.at(scores, [int(one["file_name"]) for one in report.findings], [one["score"] for one in report.findings])
    return scores


@pytest.mark.parametrize("detector", ["regions", "difference", "confident"])
@pytest.mark.parametrize(("count", "classes"), [(12, 3), (200, 2), (400, 40)])
def test_flips_come_first_with_their_class_and_soft_labels(detector, count, classes):
    truth = np.arange(count) % classes
    labels, wrong = truth.copy(), range(1, count, 11)
    labels[wrong] = (truth[wrong] + 1) % classes
    report = lederr.audit(labels, predictions=classifier(truth, 9, classes), detector=detector)
    least = 0.3 if detector == "confident" else 0.5  # its thresholds halve the score of a flip that is not sure enough
    assert claims(report, least) == {(str(at), "wrong_class", str(labels[at]), str(truth[at])) for at in wrong}
    first = report.findings[0]
    assert first["bbox"] == [0, 0, 1, 1] and next(iter(first["candidates"])) == first["suggested"]


def test_the_pairs_that_a_dataset_confuses_are_learned():
    random, truth = np.random.default_rng(0), np.arange(3000) % 20
    is_wrong = random.random(len(truth)) < 0.05
    labels, scores = np.where(is_wrong, truth ^ 1, truth), classifier(truth, random.uniform(0, 12, (3000, 1)), 20)
    ours, plain = (
        average_precision_score(is_wrong, best_scores(lederr.audit(labels, predictions=scores, detector=name), 3000))
        for name in ("regions", "difference")
    )
    assert ours > plain + 0.02


def test_a_softmax_that_is_torn_between_other_classes_suggests_one():
    truth = np.arange(200) % 5
    scores = classifier(truth, 9)
    scores[0] = [0, 0.35, 0.33, 0.32, 0]
    scores[1:40] = 0.7 * scores[1:40] + 0.06  # so that a rest beyond the first two is usual
    assert claims(lederr.audit(truth, predictions=scores), 0.2) == {("0", "wrong_class", "0", "1")}


def test_a_shared_picture_lacks_a_class_and_a_strange_one_has_none():
    truth = np.arange(200) % 5
    scores = classifier(truth, 9)
    scores[0], scores[1], scores[2] = [0.5, 0, 0.5, 0, 0], 0.01, 0.2
    found = {one["file_name"]: one for one in lederr.audit(truth, predictions=scores).findings[::-1]}
    assert (found["0"]["kind"], found["0"]["suggested"]) == ("missing", "2")
    assert found["0"]["candidates"] == {"0": 0.5, "2": 0.5}
    assert [(found[at]["kind"], found[at]["pattern"]) for at in "12"] == [("spurious", "no_class")] * 2
    assert found["1"]["score"] > 0.5


def test_a_model_that_sees_several_classes_tells_a_second_class_from_a_wrong_one():
    truth = np.arange(200) % 5
    scores = np.eye(5)[truth] * 0.95 + 0.01
    scores[np.arange(10, 30), (truth[10:30] + 2) % 5] = 0.9
    labels = np.where(np.arange(200) == 0, 3, truth)
    second = {(str(at), "missing", None, str((truth[at] + 2) % 5)) for at in range(10, 30)}
    assert claims(lederr.audit(labels, predictions=scores)) == {("0", "wrong_class", "3", "0"), *second}


def test_with_several_labels_each_class_is_judged():
    random = np.random.default_rng(0)
    truth = random.random((300, 6)) < 0.3
    truth[:3] = [1, 1, 0, 0, 0, 0]
    labels, scores = truth.copy(), np.where(truth, 0.97, 0.02) + random.uniform(-0.01, 0.01, truth.shape)
    labels[0, 0], labels[1, 4], labels[2, 1:3] = 0, 1, (0, 1)
    assert claims(lederr.audit(labels.astype(int), predictions=scores)) == {
        ("0", "missing", None, "0"),
        ("1", "spurious", "4", None),
        ("2", "wrong_class", "2", "1"),
    }


@pytest.mark.parametrize(("unlabelled", "is_flagged"), [(2, True), (100, False)])
def test_an_image_without_a_label_is_flagged_unless_that_is_usual(unlabelled, is_flagged):
    truth = np.arange(200) % 5
    report = lederr.audit(np.where(np.arange(200) < unlabelled, -1, truth), predictions=classifier(truth, 9))
    assert claims(report) == ({("0", "missing", None, "0"), ("1", "missing", None, "1")} if is_flagged else set())


def test_a_model_that_guesses_gets_no_weight():
    truth = np.arange(300) % 5
    labels, guesses = np.where(np.arange(300) == 7, 0, truth), classifier(np.random.default_rng(1).permutation(truth))
    report = lederr.audit(labels, predictions=[guesses, classifier(truth, 7)])
    assert claims(report) == {("7", "wrong_class", "0", "2")}
    bad, good = report.summary["references"]
    assert bad["weight"] < 0.1 and bad["accuracy"] < 0.3 and good["accuracy"] > 0.98


@pytest.mark.parametrize("detector", ["uncertainty", "cascade", "runs/mine"])
def test_a_detector_of_places_is_refused(detector):
    with pytest.raises(lederr.InputError, match="no detector for labels of whole images"):
        lederr.audit([0, 1], predictions=np.eye(2), detector=detector)


def picture(seed):
    cells = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(cells).resize((160, 120), Image.Resampling.BICUBIC)


@pytest.fixture
def tree(tmp_path):
    for at in range(30):
        (folder := tmp_path / "tree" / NAMES[at % 5]).mkdir(parents=True, exist_ok=True)
        picture(at).save(folder / f"{at}.png")
    return tmp_path / "tree"


def test_one_picture_under_two_classes_is_found_without_a_model(tree):
    picture(0).resize((80, 60)).save(tree / "ant/small.jpg", quality=70)
    picture(0).save(tree / "dog/again.jpg", quality=60)
    picture(1).save(tree / "bee/copy.png")
    Image.merge("RGB", picture(2).split()[::-1]).save(tree / "elk/other colours.png")
    for name in NAMES:
        Image.new("RGB", (160, 120)).save(tree / name / "placeholder.png")
    [found] = lederr.audit(tree, task="classes", reference="none").findings
    assert (found["file_name"], found["suggested"], found["pattern"]) == ("dog/again.jpg", "ant", "labelled_two_ways")
    assert found["score"] > 0.8 and "ant/0.png" in found["reason"]


@pytest.mark.parametrize(("seen", "wrong"), [("ant", "dog/again.png"), ("dog", "ant/0.png")])
def test_the_reference_decides_between_two_copies(tree, seen, wrong):
    picture(0).save(tree / "dog/again.png")
    names = [file.relative_to(tree).as_posix() for file in tree.glob("*/*")]
    scores = {name: {seen if name in ("ant/0.png", "dog/again.png") else name[:3]: 0.99} for name in names}
    (file := tree.parent / "scores.json").write_text(json.dumps(scores))
    [found] = [one for one in lederr.audit(tree, task="classes", predictions=file).findings if one["score"] > 0.2]
    assert (found["file_name"], found["suggested"], found["pattern"]) == (wrong, seen, "labelled_two_ways")


@pytest.mark.parametrize(("ways", "count"), [(6, 5), (7, 0)])
def test_a_picture_under_many_classes_is_a_placeholder(tmp_path, ways, count):
    for at in range(ways):
        (tmp_path / f"class {at}").mkdir()
        picture(0).save(tmp_path / f"class {at}" / "not available.png")
    assert len(lederr.audit(tmp_path, task="classes", reference="none").findings) == count


def test_where_the_classes_differ_by_a_speck_lookalikes_are_no_errors(tree):
    for at in range(30):
        (flawed := picture(at)).paste((0, 0, 0), (at, at, at + 3, at + 3))
        (tree / "flawed").mkdir(exist_ok=True)
        flawed.save(tree / "flawed" / f"{at}.png")
    report = lederr.audit(tree, task="classes", reference="none")
    assert not claims(report, 0.2)


@pytest.mark.parametrize(("name", "least"), [("cifar10", 50), ("mnist", 15)])
def test_the_errors_that_a_crowd_confirmed_come_early(shared_data, name, least):
    votes = json.loads((shared_data / "votes" / f"{name}.json").read_text())
    folder = shared_data / "classes" / name
    top = lederr.audit(folder / "labels.npy", predictions=folder / "probabilities.npy").findings[: len(votes)]
    errors = {str(one["id"]) for one in votes if one["votes"]["given"] < 3}
    assert len(errors & {one["file_name"] for one in top}) >= least
