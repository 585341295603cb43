"""Labels of whole images as arrays, in files and in memory."""

from dataclasses import replace

import numpy as np
import pytest

import lederr
from lederr.formats import holds_one_label
from lederr.formats.memory import labels_from_memory
from lederr.support.errors import InputError
from tests.formats.builders import causes, options, put, read, says
from tests.formats.test_fuzzing import fuzz
from tests.formats.whole_builders import labelled, rewritten, saved, softened, tree

MATRIX = np.array([[1, 1, 0], [0, 0, 0], [0, 0, 1]])
IN_MATRIX = {"0": ["0", "1"], "1": [], "2": ["2"]}


@pytest.mark.parametrize(
    ("dtype", "widened"), [("i8", "i8"), (">i2", ">i2"), ("u1", "i2"), ("u8", "i8"), ("f4", "f4"), ("U1", "U1")]
)
@pytest.mark.parametrize("shape", [(3,), (3, 1)])
def test_one_label_a_row(dtype, widened, shape, tmp_path):
    file = saved(tmp_path / "a.npy", np.array([2, 0, 1]).astype(dtype).reshape(shape))
    dataset = read(file, task="classes" if shape[1:] else None)
    assert (dataset.format, labelled(dataset)) == ("class_array", {"0": ["2"], "1": ["0"], "2": ["1"]})
    assert dataset.entries[0].labels.load().regions[0].box == (0, 0, 1, 1) and holds_one_label(dataset.entries[0])
    out = np.load(rewritten(dataset, {"0": ["1"], "1": [None, "2"]}, tmp_path / "b.npy"))
    assert (out.dtype, out.shape, out.astype(int).ravel().tolist()) == (dtype, shape, [1, 2, 1])
    out = np.load(rewritten(dataset, {"0": [None]}, tmp_path / "b.npy"))
    assert (out.dtype, out.flat[0]) == (widened, "" if dtype == "U1" else -1)
    assert labelled(read(tmp_path / "b.npy", task="classes"))["0"] == []
    with pytest.raises(InputError, match="row 0 cannot get a second"):
        rewritten(dataset, {"0": ["2", "1"]}, tmp_path / "b.npy")


@pytest.mark.parametrize("dtype", ["U", "S"])
def test_names(dtype, tmp_path):
    file = saved(tmp_path / "a.npy", np.array(["dog", "cat", ""], dtype))
    assert read(file).classes.names == ("cat", "dog")
    dataset = read(file, classes=put(tmp_path / "names.txt", "dog\ncat\nguinea pig"))
    out = np.load(rewritten(dataset, {"2": ["guinea pig"]}, tmp_path / "b.npy"))
    assert out.dtype.kind == dtype and out.astype(str).tolist() == ["dog", "cat", "guinea pig"]


def test_no_label_and_bad_labels(tmp_path):
    values = [3, -1, np.nan, 0.5, -100, 1, 1, 1e300]
    dataset = read(file := saved(tmp_path / "a.npy", values))
    assert dataset.classes.names == ("0", "1", "2", "3") and says(dataset, "no label for 2 images")
    assert [fault.detail[:5] for fault in dataset.faults] == ["row 3", "row 4", "row 7"]
    assert len(read(file, ignore=-100).faults) == 2
    np.testing.assert_array_equal(np.load(rewritten(dataset, {"3": []}, tmp_path / "b.npy")), values)
    named = read(file, classes=put(tmp_path / "names.txt", "cat\ndog"))
    assert labelled(named)["5"] == ["dog"] and "unknown class" in causes(named)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_a_matrix_is_a_label_map_unless_the_task_or_the_scores_say_otherwise(dtype, tmp_path):
    file = saved(tmp_path / "labels.npy", MATRIX.astype(dtype))
    assert read(file).task == "semantic"
    assert lederr.check(file, predictions=saved(tmp_path / "labels_pred.npy", MATRIX))["task"] == "semantic"
    assert lederr.check(file, predictions=saved(tmp_path / "scores.npy", MATRIX * 0.8))["task"] == "classes"
    dataset = read(file, task="classes")
    assert labelled(dataset) == IN_MATRIX and not holds_one_label(dataset.entries[0])
    out = np.load(rewritten(dataset, {"0": ["2", None], "1": ["0", "1"]}, tmp_path / "b.npy"))
    assert out.dtype == dtype and out.tolist() == [[0, 0, 1], [1, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array(["a", None], object), "pickled"),
        (np.array([0.2, 0.7]), "fractions"),
        (softened([0, 1]), "Probabilities go to --predictions"),
        (np.zeros((2, 2, 2)), "has the shape"),
        (np.zeros(0), "has the shape"),
        (np.array([-1, -1]), "gives no image a label"),
        (np.array([1j]), "neither numbers nor text"),
    ],
)
def test_other_arrays_are_refused(array, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path / "a.npy", array), task=None if array.ndim == 1 else "classes")


@pytest.mark.parametrize(
    ("names", "widths"),
    [
        (["x/002.jpg", "x/000.jpg", "y/1.png", "cover.jpg"], [11, 12, 10]),
        (["img10.jpg", "img9.jpg", "IMG11.jpg"], [11, 10, 12]),
        (["1.jpg", "2.jpg", "3.jpg"], [10, 11, 12]),
        (["0.jpg", "2.jpg"], [10, 1, 11]),
        (["1.jpg", "2.jpg"], None),
        (["a.jpg", "b.jpg", "c.jpg", "d.jpg"], None),
    ],
)
def test_images_go_by_row_number_or_in_order(names, widths, tmp_path):
    file, images = saved(tmp_path / "a.npy", [0, 1, 0]), tree(tmp_path / "images", *names)
    if widths is None:
        with pytest.raises(InputError, match="images for 3 rows"):
            read(file, images)
        return
    dataset = read(file, images)
    assert [(entry.image.name, entry.image.width) for entry in dataset.entries] == list(zip("012", widths, strict=True))
    assert says(dataset, "natural order") == (len(names) == 3)


def test_in_memory(tmp_path):
    pd = pytest.importorskip("pandas")
    numbers = ([1, -1, 0], (1, None, 0), np.array([1, np.nan, 0]), pd.Series([1, None, 0], [7, 8, 9], "Int64"))
    for value in numbers:
        dataset = labels_from_memory(value, options())
        assert labelled(dataset) == {"0": ["1"], "1": [], "2": ["0"]} and holds_one_label(dataset.entries[0])
    assert np.load(rewritten(dataset, {"1": ["1"]}, tmp_path / "a.npy")).tolist() == [1, 1, 0]
    for value in (
        ["dog", np.nan, "cat"],
        pd.Series(["dog", None, "cat"]),
        pd.Series(["dog", None, "cat"], dtype="category"),
    ):
        assert labelled(labels_from_memory(value, options())) == {"0": ["dog"], "1": [], "2": ["cat"]}
    for value in ([[0, 1], [], [2]], pd.Series([[0, 1], [], [2]]), [np.array([0, 1]), (), {2}]):
        assert labelled(dataset := labels_from_memory(value, options())) == IN_MATRIX
    assert np.load(rewritten(dataset, {}, tmp_path / "a.npy")).tolist() == MATRIX.tolist()
    assert not holds_one_label(labels_from_memory([[0], [1]], options()).entries[0])
    for value in (MATRIX, MATRIX.tolist()):
        assert labelled(labels_from_memory(value, options(task="classes"))) == IN_MATRIX
        with pytest.raises(InputError, match='task="classes"'):
            labels_from_memory(value, options())
    frame = pd.DataFrame(MATRIX, columns=["hen", "cat", "dog"])
    assert labelled(labels_from_memory(frame, options(task="classes")))["0"] == ["hen", "cat"]
    with pytest.raises(InputError, match="is a dict"):
        labels_from_memory({"a": 1}, options(task="classes"))


def test_a_class_that_only_the_scores_have_can_be_written(tmp_path):
    file, scores = saved(tmp_path / "a.npy", np.uint8([0, 1, 0])), saved(tmp_path / "p.npy", softened([0, 1, 299], 300))
    names = list(lederr.check(file, predictions=scores)["classes"])
    assert names == [str(at) for at in range(300)]
    dataset = read(file)
    assert not dataset.classes.ids  # so an audit's folder extends them by name
    dataset = replace(dataset, classes=dataset.classes.extended(names))
    assert np.load(rewritten(dataset, {"2": ["299"]}, tmp_path / "b.npy")).tolist() == [0, 1, 299]


@pytest.mark.parametrize("array", [np.array([0, 2, 1]), np.array(["cat", "dog"]), MATRIX], ids=["i", "U", "matrix"])
def test_damaged_arrays(array, tmp_path):
    def use():
        dataset = read(file, task="classes")
        rewritten(dataset, {"0": [None], "1": dataset.classes.names[-1:]}, tmp_path / "b.npy")

    file = saved(tmp_path / "a.npy", array)
    fuzz(str(array), [file], use)
