"""Each known layout of outputs, from graphs that always find one crate, and graphs that we do not read."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import lederr

SIDE, NAMES = 64, ("ball", "crate", "cone")
CRATE = [50, 20, 100, 60]  # x, y, width and height in an image of 200 × 100
PADDED = np.array([16, 22.4, 48, 41.6])  # its corners in the input, with the image in the middle
STRETCHED = np.array([16, 12.8, 48, 51.2])
CENTRED, SHARES = [32, 32, 32, 19.2], [0.5, 0.5, 0.5, 0.6]
ANCHORS = 21 * (SIDE // 32) ** 2


def save(path, outputs, shape=(1, 3, SIDE, SIDE), kind=TensorProto.FLOAT, more=(), **metadata):
    arrays = {name: numpy_helper.from_array(np.array(values, np.float32)) for name, values in outputs.items()}
    nodes = [helper.make_node("Constant", [], [name], value=array) for name, array in arrays.items()]
    inputs = [helper.make_tensor_value_info("images", kind, shape)]
    inputs += [helper.make_tensor_value_info(name, TensorProto.INT64, sides) for name, sides in more]
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, array.dims) for name, array in arrays.items()]
    graph = helper.make_graph(nodes, "model", inputs, given)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return path


def anchors(count, *rows):
    """Two sure rows on the crate, among faint ones all over the input."""
    table = np.zeros((count, len(rows[0])))
    table[:, :4] = np.linspace(0, SIDE, count)[:, None]
    table[: len(rows)] = rows
    return table


def logit(chance):
    return np.log(chance / (1 - chance))


QUERIES = [[SHARES, [0.1] * 4, [0.2] * 4]]
WITH_NO_OBJECT = [np.log([[0.02, 0.9, 0.03, 0.05], *[[0.01, 0.01, 0.01, 0.97]] * 2]) + 3]
EACH_ALONE = [logit(np.array([[0.02, 0.9, 0.3], *[[0.01] * 3] * 2]))]
NAMED = {"names": dict(enumerate(NAMES))}
LAYOUTS = {
    "v8": ({"output0": [anchors(ANCHORS, [*CENTRED, 0.1, 0.9, 0], [*CENTRED, 0, 0.8, 0]).T]}, NAMED),
    "v8 without names": ({"output0": [anchors(ANCHORS, [*CENTRED, 0.1, 0.9, 0]).T]}, {}),
    "v8 in half precision, channels last": (
        {"output0": [anchors(ANCHORS, [*CENTRED, 0.1, 0.9, 0]).T]},
        NAMED | {"kind": TensorProto.FLOAT16, "shape": (1, SIDE, SIDE, 3)},
    ),
    "v5": ({"output0": [anchors(3 * ANCHORS, [*CENTRED, 0.95, 0, 0.9 / 0.95, 0], [9, 9, 4, 4, 0.01, 1, 0, 0])]}, NAMED),
    "v7": (
        {"output": [[0, *PADDED, 1, 0.9], [1, 0, 0, 9, 9, 0, 0.9]]},
        {"names": list(NAMES), "shape": (2, 3, 64, 64)},
    ),
    "v10": ({"output0": [[[*PADDED, 0.9, 1], *[[0, 0, 9, 9, 0.01, 2]] * 299]]}, NAMED),
    "any size": ({"output0": [[[*PADDED, 0.9, 1]]]}, NAMED | {"shape": ("n", 3, "h", "w"), "imgsz": [SIDE, SIDE]}),
    "DETR": ({"logits": WITH_NO_OBJECT, "pred_boxes": QUERIES}, NAMED | {"more": [("pixel_mask", (1, 8, 8))]}),
    "Deformable DETR": ({"logits": EACH_ALONE, "pred_boxes": QUERIES}, NAMED | {"shape": (1, 3, "h", "w")}),
    "RF-DETR": ({"dets": QUERIES, "labels": np.pad(EACH_ALONE, ((0, 0), (0, 0), (0, 1)), constant_values=-9)}, NAMED),
    "RT-DETR": (
        {"labels": [[1, 0]], "boxes": [[STRETCHED, [0, 0, 9, 9]]], "scores": [[0.9, 0.01]]},
        NAMED | {"more": [("orig_target_sizes", (1, 2))]},
    ),
    "Ultralytics' RT-DETR": ({"output0": [[[*SHARES, 0.9, 1]]]}, NAMED | {"head": "RTDETRDecoder"}),
    "its earlier form": ({"output0": [[[*SHARES, 0, 0.9, 0.1]]]}, NAMED | {"description": "Ultralytics rtdetr-l"}),
}


@pytest.fixture
def predict(tmp_path):
    (images := tmp_path / "images").mkdir()
    Image.new("RGB", (200, 100)).save(images / "a.png")
    (classes := tmp_path / "classes.txt").write_text("\n".join(NAMES))

    def results(model, *overrides):
        out = lederr.predict(images, reference=model, classes=classes, out=tmp_path / "out.json", overrides=overrides)
        return [(one["category_id"], one["bbox"], one["score"]) for one in json.loads(out.read_text())]

    return results


def crate(category=1):
    return [(category, pytest.approx(CRATE, abs=0.02), pytest.approx(0.9, abs=1e-4))]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_crate(tmp_path, predict, layout):
    outputs, options = LAYOUTS[layout]
    assert predict(save(tmp_path / "model.onnx", outputs, **options)) == crate()


def test_names_come_from_the_config_beside_it_or_from_a_list_and_a_change_to_either_counts(tmp_path, predict):
    (tmp_path / "onnx").mkdir()
    model, config = save(tmp_path / "onnx/model.onnx", LAYOUTS["DETR"][0]), tmp_path / "config.json"
    for category in (0, 2):
        config.write_text(json.dumps({"id2label": {"0": "N/A", "1": NAMES[category], "2": "yak"}}))
        assert predict(model) == crate(category)
    for category in (1, 0):
        (tmp_path / "theirs.txt").write_text(f"yak\n{NAMES[category]}s\ngnu\n")
        assert predict(model, f"reference.classes={tmp_path}/theirs.txt") == crate(category)


@pytest.mark.parametrize(
    ("outputs", "options", "message"),
    [
        ({"scores": [0.1, 0.9]}, {}, r"gives scores \[2\]. lederr reads the usual"),
        ({"output0": np.zeros((1, 3, 16, 16))}, {"task": "depth"}, "for the task depth"),
        ({"logits": np.zeros((1, 3, 16, 16))}, {}, r"gives logits \[1, 3, 16, 16\]"),
        ({"output": np.full((1, ANCHORS, 8), 0.5)}, NAMED, r"gives output \[1, 84, 8\]"),  # YOLOX: offsets from a grid
        ({"output0": np.full((1, 7, ANCHORS), 0.5)}, NAMED, r"gives output0 \[1, 7, 84\]"),  # shares of the input
        (LAYOUTS["v10"][0], {}, "does not name its classes"),
        (LAYOUTS["v8"][0], {"names": ["ball"]}, "has 3 classes, and 1 names are known"),
        (LAYOUTS["v8"][0], {"names": "__import__('os')"}, "cannot be loaded as a model"),
        (LAYOUTS["v8"][0], {"names": {10**9: "ball"}}, "the limit is"),
        (LAYOUTS["v8"][0], {"shape": (3, SIDE, SIDE)}, "not one batch of images"),
        (LAYOUTS["v8"][0], {"kind": TensorProto.UINT8}, "not one batch of images"),
        ({"output0": [[[*PADDED, 0.9, 7]]]}, NAMED, "gives the class 7, and 3 names are known"),
    ],
)
def test_another_graph_gets_one_message(tmp_path, predict, outputs, options, message):
    with pytest.raises(lederr.InputError, match=message):
        predict(save(tmp_path / "model.onnx", outputs, **options))


def test_so_does_a_file_that_is_no_graph(tmp_path, predict):
    (model := tmp_path / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(lederr.InputError, match="cannot be loaded as a model"):
        predict(model)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(["1", "2", "3"], {}), (["a", "SEDAN/AUTO", "b"], {"names": ["a", "SEDAN/AUTO", "N/A"]})]
)
def test_numbers_and_odd_words_are_names_too(tmp_path, predict, ours, theirs):
    (tmp_path / "classes.txt").write_text("\n".join(ours))
    assert predict(save(tmp_path / "model.onnx", LAYOUTS["v8"][0], **theirs)) == crate()
