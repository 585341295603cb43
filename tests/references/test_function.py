"""A Python function as the reference: whatever form it answers in, the audit is that of the same saved predictions."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
import torch
from detectron2.structures import Boxes, Instances
from PIL import Image
from pycocotools import mask as coco_mask

import lederr
from lederr.scenes import THINGS, write_scenes
from lederr.structures import Task

QUICK = {"detector": "difference", "overrides": ["reference.sam.enabled=false"]}


@dataclass
class Detections:
    """With the fields of supervision's."""

    xyxy: np.ndarray
    mask: np.ndarray | None
    confidence: np.ndarray
    class_id: np.ndarray
    data: dict


def corners(results):
    return np.array([[*one["bbox"][:2], *np.add(one["bbox"][:2], one["bbox"][2:])] for one in results]).reshape(-1, 4)


def column(results, key):
    return np.array([one[key] for one in results])


def masks(results):
    return np.array([coco_mask.decode(one["segmentation"]) for one in results]).reshape(-1, 240, 320)


def tensors(results):
    columns = corners(results), column(results, "score"), column(results, "category_id").astype(int)
    return tuple(map(torch.tensor, columns))


def pipeline(results):
    boxes = (dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)) for box in corners(results))
    return [{"label": one["name"].upper(), "score": one["score"], "box": next(boxes)} for one in results]


def instances(results):
    boxes, scores, labels = tensors(results)
    fields = {"scores": scores, "pred_classes": labels, "pred_masks": torch.tensor(masks(results)).bool()}
    return {"instances": Instances((240, 320), pred_boxes=Boxes(boxes), **fields)}


def torchvision(results):
    boxes, scores, labels = tensors(results)
    soft = torch.tensor(masks(results))[:, None] * 0.8 + 0.1
    return [{"boxes": boxes.requires_grad_(), "scores": scores, "labels": labels, "masks": soft.bfloat16()}]


def supervision(results):
    names = {"class_name": column(results, "name")}
    shuffled = 7 - column(results, "category_id")
    return Detections(corners(results), masks(results) > 0, column(results, "score"), shuffled, names)


BOXES = {
    "COCO's": lambda results: [{key: one[key] for key in ("bbox", "category_id", "score")} for one in results] or None,
    "by name": lambda results: [
        {"bbox": tuple(one["bbox"]), "label": one["name"], "score": one["score"]} for one in results
    ],
    "a pipeline's": pipeline,
    "a generator": lambda results: iter(pipeline(results)),
    "rows, from class 0": lambda results: np.column_stack(
        [corners(results), column(results, "score"), column(results, "category_id") - 1]
    ),
}
MASKS = {
    "detectron2's": instances,
    "torchvision's": torchvision,
    "supervision's": supervision,
    "masks alone": lambda results: [
        {"label": one["name"], "score": np.float64(one["score"]), "mask": Image.fromarray(255 * mask)}
        for one, mask in zip(results, masks(results), strict=True)
    ],
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """For a task: its scenes, the answer for each image's pixels, and the findings from the saved predictions."""
    made = {}

    def of(task):
        if task not in made:
            scenes = write_scenes(tmp_path_factory.mktemp(task), Task(task), 12, 3)
            given = {"images": scenes.images, "classes": scenes.classes, **QUICK}
            findings = lederr.audit(scenes.labels, predictions=scenes.predictions, **given).findings
            made[task] = scenes.labels, given, answers(scenes, task), claims(findings)
        return made[task]

    return of


def answers(scenes, task):
    def key(name):
        return np.asarray(Image.open(scenes.images / name).convert("RGB")).tobytes()

    if task == "semantic":
        stems = {image.stem: image.name for image in scenes.images.iterdir()}
        return {key(stems[file.stem]): np.load(file)["probabilities"] for file in scenes.predictions.iterdir()}
    labels, found = json.loads(scenes.labels.read_text()), defaultdict(list)
    names = {one["id"]: one["name"] for one in labels["categories"]}
    for result in json.loads(scenes.predictions.read_text()):
        found[result["image_id"]].append(result | {"name": names[result["category_id"]]})
    return {key(image["file_name"]): found[image["id"]] for image in labels["images"]}


def claims(findings):
    assert findings
    return sorted((one["file_name"], one["kind"], round(one["score"], 2)) for one in findings)


@pytest.mark.parametrize(("task", "form"), [*(("boxes", one) for one in BOXES), *(("instances", one) for one in MASKS)])
def test_detections_in_any_form(world, task, form):
    labels, given, answer, expected = world(task)
    report = lederr.audit(labels, reference=lambda pixels: (BOXES | MASKS)[form](answer[pixels.tobytes()]), **given)
    assert claims(report.findings) == expected


def test_probabilities_or_a_class_map_and_a_changed_function_counts(world, tmp_path):
    labels, given, answer, expected = world("semantic")

    def audited(form):
        return lederr.audit(labels, reference=lambda rgb: form(answer[rgb.tobytes()]), out=tmp_path, **given).findings

    assert claims(audited(lambda planes: torch.tensor(planes / 255)[None])) == expected
    certain = claims(audited(lambda planes: planes.argmax(0)))
    assert certain != expected
    assert claims(audited(lambda planes: Image.fromarray(planes.argmax(0).astype(np.uint8)))) == certain
    assert lederr.estimate(tmp_path)["unverified"]


def test_finding_nothing_is_an_answer_and_functions_vote(world):
    labels, given, answer, _ = world("boxes")
    seen = next(iter(answer))

    def once(pixels):
        return pipeline(answer[seen]) if pixels.tobytes() == seen else []

    def always(pixels):
        return pipeline(answer[pixels.tobytes()])

    voters = lederr.audit(labels, reference=[once, always], **given).summary["references"]
    assert [(one["name"], one["images"]) for one in voters] == [("once", 12), ("always", 12)]


def test_its_names_take_aliases(world):
    labels, given, answer, expected = world("boxes")

    def foreign(pixels):
        return [
            one | {"label": one["label"].replace(THINGS[0].upper(), "Kugel")}
            for one in pipeline(answer[pixels.tobytes()])
        ]

    given = given | {"overrides": [f"+reference.aliases.kugel={THINGS[0]}"]}
    assert claims(lederr.audit(labels, reference=foreign, **given).findings) == expected


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("a ball", "a str holds no detections"),
        ([{"score": 1}], "name no box"),
        (np.zeros((240, 320), int), "is no prediction"),
        ({"boxes": [[0, 0, 9, 9]], "labels": [1, 2]}, "differ in length"),
        ([{"label": "ball", "mask": np.ones((28, 28))}], r"a mask has the shape \(28, 28\)"),
    ],
)
def test_a_bad_answer_ends_the_run_at_once(world, answer, message):
    labels, given, *_ = world("instances")
    calls = []
    with pytest.raises(lederr.InputError, match=rf"lambda, for \S+: .*{message}"):
        lederr.audit(labels, reference=lambda pixels: calls.append(1) or answer, **given)
    assert len(calls) <= 4


def test_its_own_error_stays_its_own_and_names_the_image(world):
    labels, given, *_ = world("boxes")
    with pytest.raises(ZeroDivisionError, match=r"the image \S+, as an RGB array of \(240, 320, 3\)"):
        lederr.audit(labels, reference=lambda pixels: 1 // 0, **given)
    with pytest.raises(lederr.InputError, match="or a function, not int"):
        lederr.audit(labels, reference=3, **given)


@pytest.fixture
def saved(tmp_path):
    """What `predict` saves of a function for two red images, whose label maps have two classes."""
    for name, colour in (("a", (250, 0, 0)), ("b", (200, 0, 0))):
        for folder, image in (("images", Image.new("RGB", (8, 8), colour)), ("labels", Image.new("L", (8, 8), 1))):
            (tmp_path / folder).mkdir(exist_ok=True)
            image.save(tmp_path / folder / f"{name}.png")
    (classes := tmp_path / "classes.txt").write_text("road\ncar")
    given = {"labels": tmp_path / "labels", "classes": classes, "task": "semantic", "out": tmp_path / "out"}
    return lambda function: lederr.predict(tmp_path / "images", reference=function, **given)


def test_a_class_that_the_labels_lack_makes_no_claim_and_an_image_may_have_no_map(saved):
    planes = np.array([[[0.1, 0.2]] * 2, [[0.9, 0]] * 2, [[0, 0.8]] * 2])
    (file,) = saved(lambda rgb: [planes] if rgb.max() == 250 else None).iterdir()
    assert np.load(file)["probabilities"][:, 0].tolist() == [[26, 0], [230, 0]]


@pytest.mark.parametrize("form", [lambda model: model.predict, lambda model: partial(model, imgsz=32)])
def test_ultralytics_gets_bgr_however_its_model_is_named(saved, form):
    class Model:
        __module__ = "ultralytics.engine.model"

        def predict(self, bgr, **options):
            return (bgr[..., 2] > 0).astype(int)

        __call__ = predict

    assert np.array(Image.open(saved(form(Model())) / "a.png")).all()


def test_the_users_own_predictions_in_the_folder_are_not_overwritten(world, tmp_path):
    labels, given, answer, _ = world("boxes")

    def best(pixels):
        return pipeline(answer[pixels.tobytes()])[:2]

    (tmp_path / "predictions").mkdir()
    (own := tmp_path / "predictions/best.json").write_text("mine")
    lederr.audit(labels, reference=best, out=tmp_path, **given)
    earlier = own.with_name("lederr-best.json")
    written = earlier.stat().st_mtime_ns
    lederr.audit(labels, reference=best, predictions=earlier, out=tmp_path, **given)
    assert (own.read_text(), earlier.stat().st_mtime_ns) == ("mine", written)
    assert [path.name for path in lederr.Audit(tmp_path).saved_predictions()] == ["lederr-lederr-best.json"]


def test_nor_are_those_of_self_by_a_namesake(world, tmp_path):
    labels, given, answer, _ = world("boxes")

    def self(pixels):
        return pipeline(answer[pixels.tobytes()])

    lederr.audit(labels, reference=self, out=tmp_path, **given)
    assert not (tmp_path / "predictions/self.json").exists()
