"""Predictions as the common detectors write them give what a plain results list gives."""

import numpy as np
import pytest
from PIL import Image

from lederr.formats.coco import document as coco_document
from lederr.formats.predictions import long_results
from lederr.structures import VOID
from lederr.structures.masks import rle_of
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats.builders import HEIGHT, NAMES, WIDTH, found, predict, put, read, says, scene

IMAGES = scene(count=6)
EXPECTED = list(IMAGES.values())
SHAPE = HEIGHT, WIDTH


@pytest.fixture
def dataset(tmp_path):
    return read(put(tmp_path / "labels.json", make.coco_document(IMAGES, "polygons")))


@pytest.fixture
def load(dataset, tmp_path):
    return lambda value, **options: predict(put(tmp_path / "model.json", value), dataset, **options)


def regions(predictions):
    return [region for layer in predictions.layers for region in layer.load().regions]


def assert_read(predictions, score=0.75):
    assert found(predictions) == EXPECTED and not predictions.faults
    assert {region.score for region in regions(predictions)} == {score}


def centred(box):
    return [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]]


def shares(numbers):
    return [round(value / (HEIGHT if at % 2 else WIDTH), 6) for at, value in enumerate(numbers)]


def points(box, count, *flag):
    x, y, width, height = shares(centred(box))
    return [v for step in np.linspace(-0.4, 0.4, count) for v in (x + step * width, y + step**2 * height, *flag)]


def mask(box):
    return make.painted([(0, box)], lambda *_: 1)


def results(fields):
    return [
        {"image_id": at, "category_id": category + 1, "score": 0.75} | fields(category, box)
        for at, labels in enumerate(IMAGES.values(), 1)
        for category, box in labels
    ]


def text_files(folder, row):
    for stem, labels in IMAGES.items():
        put(folder / f"{stem}.txt", "".join(" ".join(map(str, row(*label))) + "\n" for label in labels))
    return folder


ROWS = {
    "confidence second": (lambda c, box: [c, 0.75, *shares(centred(box))], "class, confidence and box"),
    "confidence before a polygon": (lambda c, box: [c, 0.75, *shares(make.ring(box))], "class, confidence and box"),
    "name, confidence, corners": (lambda c, box: [NAMES[c], 0.75, *box], "class, confidence and box"),
    "name of two words": (lambda c, box: [["bus", "c ar", "person"][c], *box, 0.75], "xyxy"),
    "tensor": (lambda c, box: [*map(float, box), 0.75, float(c)], "box, confidence and class"),
    "kitti": (lambda c, box: [NAMES[c], 0, 0, -10, *box, *[-1] * 7, 0.75], "KITTI"),
    "polygon in pixels": (lambda c, box: [c, *make.ring(box), 0.75], "cxcywh"),
    "track ids from 0": (lambda c, box: [c, *shares(centred(box)), 0.75, c], "track id"),
    "some track ids": (lambda c, box: [c, *shares(centred(box)), 0.75, *[7] * (c < 2)], "class ids"),
    "17 keypoints": (lambda c, box: [c, *shares(centred(box)), *points(box, 17, 0.6), 0.75], "keypoints"),
    "4 keypoints of two": (lambda c, box: [c, *shares(centred(box)), *points(box, 4), 0.75], "keypoints"),
    "3 keypoints of two": (lambda c, box: [c, *shares(centred(box)), *points(box, 3), 0.75], "keypoints"),
    "tracked keypoints": (lambda c, box: [c, *shares(centred(box)), *points(box, 4, 0.6), 0.75, c + 1], "track id"),
}


@pytest.mark.parametrize("form", ROWS)
def test_rows_of_text(form, dataset, tmp_path):
    row, notice = ROWS[form]
    predictions = predict(text_files(tmp_path / "model", row), dataset)
    assert_read(predictions)
    assert says(predictions, notice)


@pytest.mark.parametrize("after_box", [lambda box: [*points(box, 3, 0.6), 0.75], lambda _: [0.75, 4]])
def test_confidences_against_pose_labels_with_track_ids(after_box, tmp_path):
    root = make.yolo(tmp_path / "data", IMAGES)
    text_files(root / "labels" / "train", lambda c, box: [c, *shares(centred(box)), *points(box, 3, 2), c])
    put(root / "data.yaml", (root / "data.yaml").read_text() + "kpt_shape: [3, 3]\n")
    model = text_files(tmp_path / "model", lambda c, box: [c, *shares(centred(box)), *after_box(box)])
    assert_read(predict(model, read(root)))


RESULTS = {
    "degrees": lambda _, box: {"bbox": [*centred(box)[:2], *centred(box)[:1:-1], -90]},
    "radians": lambda _, box: {"rbox": [*centred(box)[:2], *centred(box)[:1:-1], np.pi / 2]},
    "four corners": lambda _, box: {"bbox": make.ring(box)},
    "score in the box": lambda _, box: {"bbox": [*box, 0.75], "score": None},
    "confidence": lambda _, box: {"bbox": make.xywh(box), "score": None, "confidence": 0.75},
    "names alone": lambda c, box: {"bbox": make.xywh(box), "category_id": None, "label": NAMES[c]},
    "one id for all names": lambda c, box: {"bbox": make.xywh(box), "category_id": 0, "category_name": NAMES[c]},
    "names in another order": lambda c, box: {"bbox": make.xywh(box), "category_id": 3 - c, "class_name": NAMES[c]},
    "a box of zeros beside a mask": lambda _, box: {"bbox": [0.0] * 4, "segmentation": make.rle(mask(box))},
}


@pytest.mark.parametrize("form", RESULTS)
def test_fields_of_a_results_list(form, load):
    assert_read(load(results(RESULTS[form])))


@pytest.mark.parametrize("is_long", [False, True])
def test_oriented_results_keep_their_corners(is_long, load, monkeypatch):
    monkeypatch.setattr(long_results, "LONG_BYTES", 100 if is_long else 1 << 30)
    predictions = load(results(lambda _, box: {"rbox": [*centred(box), 0.0], "poly": make.ring(box)}))
    assert_read(predictions)
    assert all(region.outline == [make.ring(region.box)] for region in regions(predictions))


def test_names_win_over_ids(load):
    named = results(lambda c, box: {"bbox": make.xywh(box), "category_name": ["fox", "car", "person"][c]})
    predictions = load(named)
    assert found(predictions) == [[label for label in labels if label[0]] for labels in EXPECTED]
    assert predictions.covered == {1, 2} and says(predictions, "lack: fox") and says(predictions, "never predicts bus")


def test_names_that_the_labels_all_lack_leave_the_ids(load):
    predictions = load(results(lambda c, box: {"bbox": make.xywh(box), "category_name": f"LABEL_{c}"}))
    assert found(predictions) == EXPECTED and says(predictions, "so its ids are used")


@pytest.mark.parametrize(
    ("segmentation", "is_fault"),
    [
        (make.rle(np.zeros(SHAPE)), False),
        ({"size": SHAPE, "counts": [HEIGHT * WIDTH]}, False),
        ([[5, 5, 6, 6]], False),
        (make.rle(np.ones((8, 10))), True),
    ],
)
def test_the_box_stands_in_for_a_mask(segmentation, is_fault, load):
    given = results(lambda _, box: {"bbox": make.xywh(box), "segmentation": make.rle(mask(box))})
    given[0]["segmentation"] = segmentation
    predictions = load(given)
    assert found(predictions) == EXPECTED and predictions.has_outlines
    assert len(predictions.faults) == is_fault and says(predictions, "empty mask") != is_fault


@pytest.mark.parametrize("is_long", [False, True])
def test_run_lengths_along_rows(is_long, load, monkeypatch):
    monkeypatch.setattr(long_results, "LONG_BYTES", 100 if is_long else 1 << 30)
    predictions = load(
        results(lambda _, box: {"bbox": make.xywh(box), "segmentation": make.rle(mask(box).T) | {"size": SHAPE}})
    )
    assert {fault.cause for fault in predictions.faults} == {"run lengths counted along rows"}
    assert all(rle_of(one, SHAPE) == make.rle(mask(map(int, one.box))) for one in regions(predictions))


def columns(labels, classes, boxes, shape=list):
    return {classes: [c for c, _ in labels], "scores": [0.75] * len(labels), boxes: [shape(box) for _, box in labels]}


def each(fields):
    return lambda labels: [fields(*label) for label in labels]


def keyed(keys, numbers):
    return dict(zip(keys.split(), numbers, strict=True))


def ultralytics(category, box, scale=list):
    ring = scale(make.ring(box))
    shape = {"box": keyed("x1 y1 x2 y2", scale(box)), "segments": {"x": ring[::2], "y": ring[1::2]}}
    return {"name": NAMES[category], "class": 9 - category, "confidence": 0.75} | shape


def roboflow(category, box):
    corners = [keyed("x y", point) for point in np.reshape(make.ring(box), (4, 2)).tolist()]
    return keyed("x y width height", centred(box)) | {"class": NAMES[category], "confidence": 0.75, "points": corners}


def darknet(category, box):
    place = keyed("center_x center_y width height", shares(centred(box)))
    return {"class_id": category, "name": NAMES[category], "relative_coordinates": place, "confidence": 0.75}


# name -> (one image's JSON, whether it has outlines)
PAGES = {
    "mmdetection": (lambda labels: columns(labels, "labels", "bboxes"), False),
    "mmdetection masks": (lambda labels: columns(labels, "labels", "masks", lambda box: make.rle(mask(box))), True),
    "mmrotate": (lambda labels: columns(labels, "labels", "bboxes", lambda box: [*centred(box), np.pi]), False),
    "detectron2": (lambda labels: columns(labels, "pred_classes", "pred_boxes"), False),
    "ultralytics": (each(ultralytics), True),
    "ultralytics normalised": (each(lambda c, box: ultralytics(c, box, shares)), True),
    "ultralytics oriented": (
        each(lambda c, box: {"class": c, "confidence": 0.75, "box": keyed("x1 y1 x2 y2 x3 y3 x4 y4", make.ring(box))}),
        True,
    ),
    "transformers": (
        each(lambda c, b: {"label": NAMES[c], "score": 0.75, "box": keyed("xmin ymin xmax ymax", b)}),
        False,
    ),
    "sahi": (each(lambda c, b: {"image_id": None, "category_id": c, "score": 0.75, "bbox": make.xywh(b)}), False),
    "roboflow": (lambda labels: {"image": {"width": WIDTH}, "predictions": each(roboflow)(labels)}, True),
}


@pytest.mark.parametrize("form", PAGES)
def test_a_json_file_for_each_image(form, dataset, tmp_path):
    page, has_outlines = PAGES[form]
    for stem, labels in IMAGES.items():
        put(tmp_path / "run" / "preds" / f"{stem}.json", page(labels))
    make.photo(tmp_path / "run" / "vis" / "img0.jpg")
    predictions = predict(tmp_path / "run", dataset)
    assert_read(predictions)
    assert predictions.has_outlines == has_outlines
    for region in regions(predictions):
        assert rle_of(region, SHAPE) == make.rle(mask(map(round, region.box)))


@pytest.mark.parametrize(
    "document",
    [
        [{"filename": f"data/{stem}.jpg", "objects": each(darknet)(labels)} for stem, labels in IMAGES.items()],
        {f"{stem}.jpg": columns(labels, "labels", "boxes") for stem, labels in IMAGES.items()},
        [{"image_id": at} | columns(labels, "labels", "boxes") for at, labels in enumerate(IMAGES.values(), 1)],
        [{"image": stem} | ultralytics(*label) for stem, labels in IMAGES.items() for label in labels],
    ],
)
def test_one_json_file_image_by_image(document, load):
    assert_read(load(document))


def test_an_image_whose_file_is_broken_is_not_audited_and_an_empty_one_is(dataset, tmp_path):
    pages = {stem: columns(labels, "labels", "bboxes") for stem, labels in IMAGES.items()}
    pages |= {"img0": pages["img0"] | {"scores": [1]}, "img1": [{"where": 1}], "img2": columns([], "labels", "bboxes")}
    for stem, page in pages.items():
        put(tmp_path / "run" / f"{stem}.json", page)
    predictions = predict(tmp_path / "run", dataset)
    assert found(predictions) == [None, None, [], *EXPECTED[3:]] and len(predictions.faults) == 2


def test_json_in_no_known_form_is_refused_with_its_keys(load, dataset, tmp_path):
    with pytest.raises(InputError, match="holds the keys 'mAP'"):
        load({"mAP": 0.5})
    for stem in IMAGES:
        put(tmp_path / "run" / f"{stem}.json", {"shapes": []})
    with pytest.raises(InputError, match=r"img0\.json: holds no predictions in a known form, but the keys 'shapes'"):
        predict(tmp_path / "run", dataset)


def test_long_json_is_not_taken_for_coco_for_its_length(load, monkeypatch):
    monkeypatch.setattr(coco_document, "BYTES_DECODED_AT_ONCE", 0)
    with pytest.raises(InputError, match="holds the keys 'mAP'"):
        load({"mAP": 0.5})


def class_maps(source):
    return np.stack([layer.load().class_map for layer in source])


@pytest.fixture
def label_maps(tmp_path):
    return read(make.label_maps(tmp_path / "data", IMAGES))


@pytest.mark.parametrize(
    ("first", "spell"),
    [(0, int), (0, lambda value: value + 1), (0, ["background", *NAMES, "hen"].__getitem__), (1, int)],
)
def test_a_class_map_as_a_mask_for_each_class(first, spell, label_maps, tmp_path):
    truth = class_maps(entry.labels for entry in label_maps.entries)
    masks = [
        {"file_name": f"datasets/val/{stem}.jpg", "category_id": spell(value), "segmentation": make.rle(own == value)}
        for stem, own in zip(IMAGES, truth, strict=True)
        for value in range(first, 5)
    ]
    predictions = predict(put(tmp_path / "sem_seg_predictions.json", masks), label_maps)
    assert np.array_equal(class_maps(predictions.layers), np.where(truth < first, VOID, truth))
    assert not predictions.faults


def test_boxes_cannot_judge_label_maps(label_maps, tmp_path):
    boxes = [result | {"file_name": f"img{result['image_id'] - 1}.jpg"} for result in make.results(IMAGES)]
    with pytest.raises(InputError, match="boxes without masks"):
        predict(put(tmp_path / "model.json", boxes), label_maps)


CITYSCAPES = [(128, 64, 128), (0, 60, 100), (0, 0, 142), (220, 20, 60)]
VOC = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0)]
OWN = [(0, 0, 0), (255, 0, 0), (9, 200, 9), (9, 9, 200)]


def painted(folder, palette, name="{}.png"):
    for stem, labels in IMAGES.items():
        put(folder / name.format(stem), np.array(palette, np.uint8)[make.painted(labels, lambda c, _: c + 1)])
    return folder


def assert_agrees(predictions, dataset):
    assert np.array_equal(class_maps(predictions.layers), class_maps(entry.labels for entry in dataset.entries))


@pytest.mark.parametrize("order", [1, -1])
def test_cityscapes_colours(order, tmp_path):
    dataset = read(make.cityscapes(tmp_path / "city", IMAGES, kinds=["labelIds"]))
    model = painted(tmp_path / "model", [colour[::order] for colour in CITYSCAPES], "ulm_{}_000019_leftImg8bit.png")
    assert_agrees(predictions := predict(model, dataset), dataset)
    assert says(predictions, "Cityscapes'") and says(predictions, "blue, green, red") == (order < 0)


def test_voc_colours_and_those_of_the_labels_palette(label_maps, tmp_path):
    assert_agrees(predict(painted(tmp_path / "voc", VOC), label_maps), label_maps)
    for file in (tmp_path / "data" / "labels").iterdir():
        with Image.open(file) as image:
            image.putpalette(np.ravel(OWN).tolist())
            image.save(file)
    dataset = read(tmp_path / "data" / "labels")
    assert_agrees(predict(painted(tmp_path / "own", OWN), dataset), dataset)


def test_other_colours_need_their_table(label_maps, tmp_path):
    with pytest.raises(InputError, match=r"no known palette.*\(9, 200, 9\).*data\.prediction_classes"):
        predict(painted(tmp_path / "model", OWN), label_maps)
    rows = [f"{name} {r} {g} {b}" for name, (r, g, b) in zip(["background", *NAMES], OWN, strict=True)]
    table = put(tmp_path / "colours.txt", "\n".join(reversed(rows)))
    assert_agrees(predict(tmp_path / "model", label_maps, prediction_classes=table), label_maps)
