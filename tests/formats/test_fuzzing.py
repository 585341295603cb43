"""A damaged file ends in a result or an InputError. LEDERR_FUZZ=1000 runs that many rounds on each format."""

import json
import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

from lederr.formats import write_labels
from lederr.formats.checks import inspect_entries
from lederr.formats.faults import group_faults
from lederr.structures import Layer, Region
from lederr.structures.dataset import load_readable
from lederr.structures.masks import crop_of
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats.builders import FORMS, put, read, scene

ROUNDS = int(os.environ.get("LEDERR_FUZZ", "12"))
VALUES = [
    None, True, -1, 0, 0.5, 1e9, 1e300, 10**30, float("nan"), "", "x", "7", "\ud800", "\0", "../a", "x" * 300,
    [], [[]], [None], [1, 2], [[1, 2]], ["a"] * 4, [True] * 4, {}, {"a": 1}, {"counts": "0", "size": 1},
]  # fmt: skip
WORDS = [
    b"", b"-1", b"0", b"1.5", b"99999", b"1e999", b"nan", b"9" * 5000, b"x", b"\n", b"\xff", b"\0", b"[", b"{}", b":",
    b"&", b"<a/>", b"*a", b"..", b"/", b"1,5", "²".encode(), b"~", b"[[1]]",
]  # fmt: skip


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from slots(value[key])


def damaged(file, rng):
    data = file.read_bytes()
    if file.suffix == ".json" and rng.random() < 0.85:
        document = json.loads(data)
        # By field name, or polygon coordinates would take nearly every draw.
        fields = {}
        for holder, key in slots(document):
            fields.setdefault(key if isinstance(key, str) else type(holder[key]), []).append((holder, key))
        for name in rng.sample(list(fields), rng.randint(1, 2)):
            holder, key = rng.choice(fields[name])
            holder[key] = rng.choice(VALUES)
        return json.dumps(document).encode()
    if file.suffix not in (".png", ".jpg", ".npy", ".npz") and rng.random() < 0.8:
        word = rng.choice(list(re.finditer(rb"[\w.]+", data)))
        return data[: word.start()] + rng.choice(WORDS) + data[word.end() :]
    at = rng.randrange(len(data))
    return data[:at] + rng.choice([b"", rng.randbytes(1) + data[at + 1 :], data[at + 5 :]])


def use(dataset, out):
    """All that a command does with what was read."""
    json.dumps(group_faults([*dataset.faults, *inspect_entries(dataset.entries).faults]), ensure_ascii=False).encode()
    changes = []
    for entry in dataset.entries:
        for sample in load_readable([entry]):
            for layer in filter(None, (sample.labels, sample.prediction)):
                for region in layer.regions if max(sample.image.shape) < 1000 else ():
                    assert (
                        0 <= region.category < len(dataset.classes) and np.isfinite([*region.box, region.score]).all()
                    )
                    crop_of(region, sample.image.shape)
            if sample.labels.class_map is not None:
                changes.append((entry, Layer(class_map=sample.labels.class_map[::-1].copy())))
            elif dataset.classes.names:
                moved = [region.replace(category=0, box=(1, 1, 9, 9), outline=None) for region in sample.labels.regions]
                changes.append((entry, Layer((*moved[:2], Region(0, (2, 70, 9, 78))))))
    if dataset.predictions is None:
        write_labels(dataset, changes, out, disguise=True)


def fuzz(name, files, attempt):
    for round_number in range(ROUNDS):
        rng = random.Random(f"{name} {round_number}")
        file = rng.choice(files)
        intact = file.read_bytes()
        file.write_bytes(damaged(file, rng))
        with suppress(InputError):
            attempt()
        file.write_bytes(intact)


@pytest.mark.parametrize("form", FORMS)
def test_damaged_labels(form, tmp_path):
    builder, task = FORMS[form]
    path = builder(tmp_path / "in", scene(count=2))
    files = sorted(file for file in (tmp_path / "in").rglob("*") if file.is_file())
    files += 3 * [file for file in files if file.suffix not in (".jpg", ".png")]
    fuzz(form, files, lambda: use(read(path, task=task), tmp_path / "out"))


def other_predictions(images):
    """File name -> content, in forms beside COCO's and Ultralytics' text."""
    masks = make.coco_document(images, "rle")["annotations"]
    box = {"x1": 5, "y1": 5, "x2": 30, "y2": 20}
    outlined = {"name": "car", "confidence": 0.5, "box": box, "segments": {"x": [5, 30, 9], "y": [5, 5, 20]}}
    centred = {"x": 9, "y": 9, "width": 5, "height": 5, "class": "car", "points": [{"x": 1, "y": 2}] * 3}
    turned = {"category_name": "car", "bbox": None, "rbox": [20, 20, 9, 9, 0.3], "poly": make.ring((5, 5, 30, 20))}
    return {
        "columns/img0.json": {
            "labels": [1],
            "scores": [0.5],
            "bboxes": [[5, 5, 9, 9, 1]],
            "masks": [masks[0]["segmentation"]],
        },
        "records/img0.json": [outlined, centred],
        "by_name.json": {"img0.jpg": {"predictions": [outlined]}, "img1.jpg": [[5, 5, 30, 20, 0.5, 1]]},
        "turned.json": [result | turned for result in make.results(images)],
        "pose/img0.txt": "car 0.5 0.5 0.4 0.4 0.5 0.5 0.9 0.6 0.6 0.9 0.8\n" * 2,
        "semantic.json": [mask | {"file_name": f"img{mask['image_id'] - 1}.jpg", "bbox": None} for mask in masks],
    }


@pytest.mark.parametrize("form", other_predictions(scene(count=2)))
def test_damaged_predictions_of_other_tools(form, tmp_path):
    images = scene(count=2)
    dataset = read(make.label_maps(tmp_path, images) if "semantic" in form else make.coco(tmp_path, images, "polygons"))
    file = put(tmp_path / form, other_predictions(images)[form])
    fuzz(form, [file], lambda: use(dataset.with_predictions(make.predict(file, dataset)), None))


@pytest.mark.parametrize("form", ["results.json", "dataset.json", "img0.txt", "img0.png", "img0.npy", "img0.npz"])
def test_damaged_predictions(form, tmp_path):
    images, file = scene(count=2), tmp_path / form
    if file.suffix in (".json", ".txt"):
        dataset = read(make.coco(tmp_path / "in", images, "polygons"))
        rows = make.yolo_rows(images["img0"], polygons=True, ending=" 0.5")
        put(
            file,
            {"results.json": make.results(images), "dataset.json": make.coco_document(images, "rle")}.get(form, rows),
        )
    else:
        dataset = read(make.label_maps(tmp_path / "in", images))
        classes = dataset.entries[0].labels.load().class_map.astype(np.uint8)
        save = {".png": put, ".npy": np.save, ".npz": np.savez_compressed}[file.suffix]
        save(file, classes if file.suffix == ".png" else np.eye(4, dtype=np.float32)[classes[::16, ::16]])
    fuzz(form, [file], lambda: use(dataset.with_predictions(make.predict(file, dataset)), None))
