import json
from itertools import product

import numpy as np
import pytest

from lederr.formats import read_predictions, write_predictions
from lederr.formats.memory import labels_from_memory, predictions_from_memory
from lederr.structures import VOID
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats.builders import found, predict, put, read, says, scene

IMAGES = scene(count=20)
EXPECTED = list(IMAGES.values())


@pytest.fixture
def dataset(tmp_path):
    return read(put(tmp_path / "labels.json", make.coco_document(IMAGES, "polygons")))


@pytest.fixture
def load(dataset, tmp_path):
    return lambda value, **options: predict(put(tmp_path / "model.json", value), dataset, **options)


def changed(**changes):
    return [result | {key: change(result) for key, change in changes.items()} for result in make.results(IMAGES)]


def text_files(folder, rows):
    for stem, labels in IMAGES.items():
        put(folder / "labels" / f"{stem}.txt", rows(labels))
    return folder


def test_a_results_list(load):
    predictions = load(make.results(IMAGES))
    assert found(predictions) == EXPECTED and not predictions.has_outlines and predictions.notices == []


def test_a_dataset_with_scores_joins_by_file_name_and_class_name(load):
    document = make.coco_document(dict(reversed(IMAGES.items())), "rle")
    for category in document["categories"]:
        category |= {"id": 10 - category["id"], "name": category["name"].upper()}
    for annotation in document["annotations"]:
        annotation |= {"score": 0.5, "category_id": 10 - annotation["category_id"], "bbox": None}
    predictions = load(document)
    assert found(predictions) == EXPECTED and predictions.has_outlines


@pytest.mark.parametrize(
    ("rows", "score", "notice"),
    [
        (lambda labels: make.yolo_rows(labels, ending=" 0.75"), 0.75, None),
        (lambda labels: make.yolo_rows(labels, polygons=True, ending=" 0.75"), 0.75, None),
        (make.yolo_rows, 1, "no confidence"),
        (lambda labels: make.yolo_rows(labels, ending=" 0.75 4"), 0.75, "track id"),
        (lambda labels: make.yolo_rows(labels, ending=" 4"), 1, "track id"),
        (lambda labels: make.yolo_rows(labels, polygons=True, ending=" 0.75 4"), 0.75, "track id"),
        (lambda labels: 2 * make.yolo_rows(labels, ending=" 0.75"), 0.75, "repeated row"),
    ],
)
def test_yolo_text(rows, score, notice, dataset, tmp_path):
    predictions = predict(text_files(tmp_path / "run", rows), dataset)
    assert found(predictions) == EXPECTED and predictions.layers[0].load().regions[0].score == score
    assert notice is None or says(predictions, notice)


def test_image_ids_that_are_stems(load):
    assert found(load(changed(image_id=lambda result: f"img{result['image_id'] - 1}"))) == EXPECTED


def test_numeric_stems(tmp_path):
    def load(stems, results, **options):
        labels = put(tmp_path / "labels.json", make.coco_document(dict(zip(stems, EXPECTED, strict=True))))
        return found(predict(put(tmp_path / "model.json", results), read(labels), **options))

    assert load([f"{100 + n:06}" for n in range(20)], changed(image_id=lambda r: 99 + r["image_id"])) == EXPECTED
    assert load([f"{n:06}" for n in range(20)], make.results(IMAGES)) == EXPECTED  # only the ids explain them all
    stems, by_stem = [str(20 - n) for n in range(20)], changed(image_id=lambda result: 21 - result["image_id"])
    with pytest.raises(InputError, match=r"is the id of .* and the name of"):
        load(stems, by_stem)
    assert load(stems, by_stem, prediction_ids="name") == EXPECTED
    assert load(stems, [result | {"file_name": f"{result['image_id']}.jpg"} for result in by_stem]) == EXPECTED


@pytest.mark.parametrize(
    "change",
    [
        {"category_id": lambda result: result["category_id"] - 1},
        {"category_id": lambda result: result["category_id"] + 1},
        {"bbox": lambda r: [*r["bbox"][:2], r["bbox"][0] + r["bbox"][2], r["bbox"][1] + r["bbox"][3]]},
        {"bbox": lambda r: [value / side for value, side in zip(r["bbox"], (100, 80) * 2, strict=True)]},
        {"bbox": lambda r: [r["bbox"][0] + r["bbox"][2] / 2, r["bbox"][1] + r["bbox"][3] / 2, *r["bbox"][2:]]},
        {"score": lambda _: 90},
    ],
)
def test_other_conventions_are_mapped_with_a_notice(change, load):
    predictions = load(changed(**change))
    assert found(predictions) == EXPECTED and says(predictions, "read as")
    assert predictions.layers[0].load().regions[0].score == 0.9


def test_another_class_order_is_refused_with_the_option_to_pass(load, tmp_path):
    swapped = changed(category_id=lambda result: {1: 2, 2: 1, 3: 3}[result["category_id"]])
    with pytest.raises(InputError, match=r"data\.prediction_classes"):
        load(swapped)
    assert found(load(swapped, prediction_classes=put(tmp_path / "names.txt", "none\ncar\nbus\nperson"))) == EXPECTED


def test_voc_has_no_class_order_so_the_agreement_gives_one(tmp_path):
    dataset = read(make.voc(tmp_path / "voc", IMAGES))
    results = changed(category_id=lambda r: 4 - r["category_id"], image_id=lambda r: f"img{r['image_id'] - 1}")
    predictions = predict(put(tmp_path / "model.json", results), dataset)
    assert found(predictions) == [IMAGES[entry.image.stem] for entry in dataset.entries]


def test_boxes_that_fit_nothing_are_refused_or_noticed(load, dataset, tmp_path):
    with pytest.raises(InputError, match="does not line up"):
        load(changed(bbox=lambda result: [value / 3 for value in result["bbox"]]))
    assert says(read_predictions(tmp_path / "model.json", dataset, make.options(), strict=False), "does not line up")


def test_a_weak_model_is_not_refused(load):
    rng = np.random.default_rng(0)
    weak = changed(
        category_id=lambda result: result["category_id"] if rng.random() < 0.4 else int(rng.integers(1, 4)),
        bbox=lambda result: result["bbox"] if rng.random() < 0.4 else [5, 65, 10, 10],
    )
    assert load(weak).notices == []


@pytest.mark.parametrize(
    ("results", "message"), [([], "empty"), (changed(image_id=lambda r: r["image_id"] + 50), "no image in common")]
)
def test_nothing_to_compare_is_refused(results, message, load):
    with pytest.raises(InputError, match=message):
        load(results)


@pytest.mark.parametrize(
    ("kept", "option", "expected"), [(19, None, []), (10, None, None), (10, "empty", []), (19, "skip", None)]
)
def test_images_without_a_prediction(kept, option, expected, load):
    predictions = load([result for result in make.results(IMAGES) if result["image_id"] <= kept], unpredicted=option)
    assert found(predictions) == EXPECTED[:kept] + [expected] * (20 - kept)
    assert says(predictions, "not audited" if expected is None else "audited as empty")


def test_a_class_that_is_never_predicted_is_not_covered(load):
    assert load([result for result in make.results(IMAGES) if result["category_id"] != 2]).covered == {0, 2}


def test_a_malformed_result_is_a_fault(load):
    good = make.results(IMAGES)
    predictions = load([good[0] | {"bbox": [1, float("nan"), 3, 4]}, good[0] | {"score": float("nan")}, None, *good])
    assert found(predictions) == EXPECTED and len(predictions.faults) == 3


def test_written_results_are_read_back(dataset, tmp_path):
    write_predictions(
        dataset, [(entry.image, entry.labels.load()) for entry in dataset.entries[:5]], tmp_path / "p.json"
    )
    predictions = read_predictions(tmp_path / "p.json", dataset, make.options(), trusted=True)
    assert found(predictions) == EXPECTED[:5] + [[]] * 15 and predictions.has_outlines


def test_instance_id_masks_for_one_class(tmp_path):
    for stem, labels in scene().items():
        put(tmp_path / "labels" / f"{stem}.png", make.painted(labels, lambda _, serial: serial))
        put(tmp_path / "model" / f"{stem}_cp_masks.tif", make.painted(labels, lambda _, serial: 9 - serial))
    dataset = read(tmp_path / "labels", task="instances")
    assert found(predict(tmp_path / "model", dataset)) == list(make.objects(dataset).values())


def test_real_predictions(shared_data, tmp_path):
    dataset = read(shared_data / "coco" / "planted" / "boxes.json")
    path = shared_data / "coco" / "predictions" / "yolov8n-500-images.json"
    plain = predict(path, dataset)
    assert plain.layers.count(None) == 189
    as_80 = [r | {"category_id": dataset.classes.ids.index(r["category_id"])} for r in json.loads(path.read_bytes())]
    assert found(predict(put(tmp_path / "80.json", as_80), dataset)) == found(plain)
    ids = sorted(entry.image.id for entry in dataset.entries)
    shifted = [result | {"image_id": ids[ids.index(result["image_id"]) - 1]} for result in as_80]
    with pytest.raises(InputError, match="does not line up"):
        predict(put(tmp_path / "shifted.json", shifted), dataset)


def test_coco_91_ids_against_labels_with_80(shared_data, tmp_path):
    document = json.loads((shared_data / "coco" / "planted" / "boxes.json").read_bytes())
    path = shared_data / "coco" / "predictions" / "yolov8n-500-images.json"
    expected = found(predict(path, read(put(tmp_path / "91.json", document))))
    position = {category["id"]: at for at, category in enumerate(document["categories"])}
    for record, key in [(c, "id") for c in document["categories"]] + [
        (a, "category_id") for a in document["annotations"]
    ]:
        record[key] = position[record[key]]
    assert found(predict(path, read(put(tmp_path / "80.json", document)))) == expected


def soft(class_map):
    return np.moveaxis(np.eye(4, dtype=np.float32)[class_map], 2, 0) * 0.8 + 0.05


MAP_FORMS = {
    "png": lambda path, classes: put(path.with_suffix(".png"), classes.astype(np.uint8)),
    "png with an ending": lambda path, classes: put(path.with_name(f"{path.name}_pred.png"), classes.astype(np.uint8)),
    "png from one": lambda path, classes: put(path.with_suffix(".png"), classes.astype(np.uint8) + 1),
    "npy classes": lambda path, classes: np.save(path, classes.astype(np.int64)),
    "first": lambda path, classes: np.save(path, soft(classes)),
    "last": lambda path, classes: np.save(path, np.moveaxis(soft(classes), 0, 2)),
    "batch of one": lambda path, classes: np.save(path, soft(classes)[None].astype(np.float16)),
    "logits": lambda path, classes: np.savez(path, logits=np.log(soft(classes)) + 7, size=[80, 100]),
    "uint8": lambda path, classes: np.savez(path, (soft(classes) * 255).round().astype(np.uint8)),
}


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("form", MAP_FORMS)
def test_forms_of_predicted_maps(form, step, tmp_path):
    dataset = read(make.label_maps(tmp_path, scene()))
    (tmp_path / "model").mkdir()
    for entry in dataset.entries[:2]:
        MAP_FORMS[form](tmp_path / "model" / entry.image.stem, entry.labels.load().class_map[::step, ::step])
    predictions = predict(tmp_path / "model", dataset)
    layer, truth = predictions.layers[0].load(), dataset.entries[0].labels.load().class_map
    assert layer.class_map.dtype == np.int16 and np.mean(layer.class_map == truth) >= (1 if step == 1 else 0.97)
    if "png" not in form and "classes" not in form:
        assert np.allclose(layer.probabilities, soft(truth[::step, ::step]), atol=0.01)
    assert predictions.layers[2] is None and predictions.covered == {0, 1, 2, 3}


def test_maps_in_memory_and_written_back(tmp_path):
    truth = np.stack([make.painted(labels, lambda category, _: category + 1) for labels in scene().values()])
    dataset = labels_from_memory(truth, make.options())
    scores = np.stack([soft(class_map) for class_map in truth])
    scores[:, :, :5] = 0
    layers = [layer.load() for layer in predictions_from_memory(scores, dataset, make.options()).layers]
    write_predictions(dataset, zip((entry.image for entry in dataset.entries), layers, strict=True), tmp_path / "out")
    class_map = predict(tmp_path / "out", dataset).layers[1].load().class_map
    assert (class_map[:5] == VOID).all() and np.array_equal(class_map[5:], truth[1, 5:])


def test_a_binary_model(tmp_path):
    for stem, labels in scene().items():
        mask = make.painted(labels, lambda *_: 1)
        put(tmp_path / "ones" / f"{stem}.png", mask)
        put(tmp_path / "white" / f"{stem}.png", 255 * mask)
        put(tmp_path / "sigmoid" / f"{stem}.tif", (0.1 + 0.8 * mask).astype(np.float32))
    for labels, model in product(("ones", "white"), ("ones", "white", "sigmoid")):
        layer = predict(tmp_path / model, read(tmp_path / labels)).layers[2].load()
        assert np.array_equal(layer.class_map, mask), (labels, model)


def test_an_array_is_never_unpickled(tmp_path):
    dataset = read(make.label_maps(tmp_path, scene()))
    np.save(tmp_path / "img0.npy", np.array([{}], object))
    with pytest.raises(InputError, match="not numbers"):
        predict(tmp_path / "img0.npy", dataset)
