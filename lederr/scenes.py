"""Generated scenes with labels and a simulated model's predictions, for the demo, `smoke` and the tests."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from lederr.structures import Task
from lederr.structures.boxes import to_xywh
from lederr.structures.masks import Crop
from lederr.support.files import write_json, write_text
from lederr.support.seeds import generator

SHAPE = HEIGHT, WIDTH = 240, 320
STUFF = ("sky", "grass")
THINGS = ("ball", "crate", "cone", "star")
_COLOURS = np.array([(214, 72, 66), (176, 124, 72), (242, 140, 44), (250, 214, 74)])
_CORNERS = (24, 4, 3, 10)
_CLOSE_UP = 96  # pixels across

_Object = tuple[int, Crop, float]  # thing, visible pixels, confidence


@dataclass(frozen=True)
class Scenes:
    labels: Path
    images: Path
    predictions: Path
    classes: Path | None  # label maps only; COCO names its own


def write_scenes(folder: Path, task: Task, count: int, seed: int) -> Scenes:
    """Write `count` scenes: as COCO files for boxes and instances, as label and probability maps for `semantic`."""
    if task == Task.CLASSES:
        return _write_single_shapes(folder, count, seed)
    scenes = Scenes(folder / "labels.json", folder / "images", folder / "predictions.json", None)
    if task == Task.SEMANTIC:
        scenes = Scenes(folder / "labels", folder / "images", folder / "predictions", folder / "classes.txt")
        scenes.labels.mkdir(parents=True, exist_ok=True)
        scenes.predictions.mkdir(exist_ok=True)
        write_text(folder / "classes.txt", "\n".join(STUFF + THINGS) + "\n")
    scenes.images.mkdir(parents=True, exist_ok=True)

    images: list[dict[str, Any]] = []
    labels: list[dict[str, Any]] = []
    results: list[dict[str, Any]] = []
    for number in range(1, count + 1):
        rng, stem = generator("scene", seed, number), f"scene_{number:04}"
        pixels, ground, objects = _draw_scene(rng)
        predicted = _simulate_model(objects, rng)
        Image.fromarray(pixels).save(scenes.images / f"{stem}.jpg", quality=92)
        if task == Task.SEMANTIC:
            Image.fromarray(_class_map(ground, objects)).save(scenes.labels / f"{stem}.png")
            np.savez_compressed(scenes.predictions / f"{stem}.npz", probabilities=_probabilities(ground, predicted))
            continue
        images.append({"id": number, "file_name": f"{stem}.jpg", "width": WIDTH, "height": HEIGHT})
        for thing, crop, _ in objects:
            labels.append(_coco(number, thing, crop, task) | {"id": len(labels) + 1, "area": crop.area, "iscrowd": 0})
        results.extend(_coco(number, thing, crop, task) | {"score": score} for thing, crop, score in predicted)
    if task != Task.SEMANTIC:
        categories = [{"id": thing, "name": name} for thing, name in enumerate(THINGS, 1)]
        write_json(scenes.labels, {"images": images, "annotations": labels, "categories": categories})
        write_json(scenes.predictions, results)
    return scenes


def _write_single_shapes(folder: Path, count: int, seed: int) -> Scenes:
    """A table of close-ups, and an array of probabilities."""
    scenes = Scenes(folder / "labels.csv", folder / "images", folder / "probabilities.npy", None)
    scenes.images.mkdir(parents=True, exist_ok=True)
    rows, scores = ["image,label"], []
    for number in range(1, count + 1):
        rng, name = generator("scene", seed, number), f"scene_{number:04}.jpg"
        pixels, _, [(thing, crop, _)] = _draw_scene(rng, count=1)
        middle = np.add(crop.box[:2], crop.box[2:]) // 2
        left, top = np.clip(middle - _CLOSE_UP // 2, 0, np.subtract(SHAPE[::-1], _CLOSE_UP)).astype(int)
        Image.fromarray(pixels[top : top + _CLOSE_UP, left : left + _CLOSE_UP]).save(scenes.images / name, quality=92)
        rows.append(f"{name},{THINGS[thing]}")
        scores.append(np.exp(rng.normal([4 * (one == THINGS[thing]) for one in sorted(THINGS)], 1.2)))
    write_text(scenes.labels, "\n".join(rows) + "\n")
    np.save(scenes.predictions, np.divide(scores, np.sum(scores, 1, keepdims=True)))
    return scenes


def _draw_scene(rng: Generator, count: int = 0) -> tuple[NDArray[np.uint8], NDArray[np.uint8], list[_Object]]:
    """The (H, W, 3) picture, its (H, W) stuff, and its objects: `count`, or else a few."""
    ys, xs = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    horizon = rng.uniform(60, 110) + 10 * np.sin(xs / rng.uniform(40, 90) + rng.uniform(0, 6))
    ground = (ys > horizon).astype(np.uint8)
    pixels = np.array([(128, 178, 226), (84, 138, 82)], np.float32)[ground] * (0.85 + 0.35 * ys / HEIGHT)[..., None]
    owner = np.full(SHAPE, -1)
    things = rng.integers(len(THINGS), size=count or rng.integers(4, 9)).tolist()
    for index, thing in enumerate(things):
        crop = _draw_shape(thing, rng)
        light = np.linspace(1.12, 0.78, len(crop.mask))[:, None, None] * (_COLOURS[thing] + rng.normal(0, 12, 3))
        np.copyto(pixels[crop.window], light, where=crop.mask[..., None], casting="same_kind")
        owner[crop.window][crop.mask] = index
    pixels = cv2.GaussianBlur(pixels, (3, 3), 0.6) + 3 * rng.standard_normal((*SHAPE, 1), np.float32)
    visible = [(thing, Crop.tight(owner == index), 1.0) for index, thing in enumerate(things)]
    return pixels.clip(0, 255).astype(np.uint8), ground, [found for found in visible if found[1].area >= 30]


def _draw_shape(thing: int, rng: Generator) -> Crop:
    corners = _CORNERS[thing]
    angles = 2 * np.pi * (np.arange(corners) + 0.5) / corners + np.pi / 2 + rng.normal(0, 0.12)
    radii = rng.uniform(14, 34) * np.resize([1, 0.5] if THINGS[thing] == "star" else [1], corners)
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.uniform((10, 50), (310, 230))
    return Crop.tight(cv2.fillPoly(np.zeros(SHAPE, np.uint8), [points.round().astype(np.int32)], 1).view(bool))


def _simulate_model(objects: list[_Object], rng: Generator) -> list[_Object]:
    """A model that is unsure of small objects, overlooks and confuses some, and sees a few that are not there."""
    predicted = []
    for thing, crop, _ in objects:
        confidence = rng.beta(1 + crop.area**0.5 / 4, 1.2)
        if rng.random() < 0.03:
            continue
        if rng.random() < 0.04:
            thing, confidence = (thing + 1) % len(THINGS), confidence * 0.6
        left, top = np.clip(np.add(crop.box[:2], rng.integers(-1, 2, 2)), 0, np.subtract(SHAPE, crop.mask.shape)[::-1])
        predicted.append((thing, Crop(int(left), int(top), crop.mask), round(confidence, 3)))
    for thing in rng.integers(len(THINGS), size=rng.poisson(0.7)).tolist():
        predicted.append((thing, _draw_shape(thing, rng), round(rng.beta(2, 4), 3)))
    return predicted


def _coco(image_id: int, thing: int, crop: Crop, task: Task) -> dict[str, Any]:
    annotation = {"image_id": image_id, "category_id": thing + 1, "bbox": to_xywh(crop.box)}
    return annotation | {"segmentation": crop.rle(SHAPE)} if task == Task.INSTANCES else annotation


def _class_map(ground: NDArray[np.uint8], objects: list[_Object]) -> NDArray[np.uint8]:
    class_map = ground.copy()
    for thing, crop, _ in objects:
        class_map[crop.window][crop.mask] = len(STUFF) + thing
    return class_map


def _probabilities(ground: NDArray[np.uint8], predicted: list[_Object]) -> NDArray[np.uint8]:
    """(C, H / 2, W / 2), as a segmenter gives them at a lower resolution."""
    planes = (ground == np.arange(len(STUFF + THINGS))[:, None, None]).astype(np.float32)
    for thing, crop, confidence in predicted:
        under = planes[:, *crop.window]
        under *= 1 - confidence * crop.mask
        under[len(STUFF) + thing] += confidence * crop.mask
    halved = [cv2.resize(plane, (WIDTH // 2, HEIGHT // 2), interpolation=cv2.INTER_AREA) for plane in planes]
    return (255 * np.stack(halved)).round().astype(np.uint8)
