"""Seeded datasets of the unusual shapes in which a cost that grows with a square would show.

Each writes labels and predictions into a folder, and gives their paths. `scale` multiplies what is unusual in it.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lederr.structures import Region
from lederr.structures.boxes import Floats, bounds, to_xywh
from lederr.structures.masks import Shape, rle_of
from lederr.support.seeds import generator

Paths = tuple[Path, Path]
Scene = tuple[list[Region], list[Region]]  # one image's labels and predictions

_FRAME = 480, 640
_WRONG = 0.02  # the share of the labels that is left out, and the share that has another class


def faint_boxes(folder: Path, scale: float) -> Paths:
    """YOLO's validation output: 2,000 images with 300 boxes each, most of them faint and around a few objects."""
    rng, count = generator("faint boxes"), max(round(300 * scale), 8)

    def scene() -> Scene:
        boxes, classes = _boxes(8, _FRAME, 80, rng), rng.integers(80, size=8)
        labels, sure = _scene(boxes, classes, 80, _FRAME, rng)
        around = rng.integers(len(boxes), size=count - len(sure))
        faint = _jittered(boxes[around], 0.3, _FRAME, rng)
        guesses = np.where(rng.random(len(around)) < 0.5, classes[around], rng.integers(80, size=len(around)))
        scores = np.minimum(0.001 * (1 + rng.pareto(1, len(around))), 0.3)
        return labels, sure + _regions(faint, guesses, scores)

    return _write_objects(folder, [scene() for _ in range(2000)], _FRAME, 80)


def crowded_image(folder: Path, scale: float) -> Paths:
    """20,000 objects in one image, which grows with them."""
    rng, count, shape = generator("crowded image"), round(20_000 * scale), _square(6000, scale)
    scene = _scene(_boxes(count, shape, 24, rng), rng.integers(3, size=count), 3, shape, rng)
    return _write_objects(folder, [scene], shape, 3)


def large_tile(folder: Path, scale: float) -> Paths:
    """3,000 masks on a tile of 10,000 pixels a side, which grows with them. Half of the labels are polygons."""
    rng, count, shape = generator("large tile"), round(3000 * scale), _square(10_000, scale)
    labels, predictions = _scene(_boxes(count, shape, 60, rng), rng.integers(3, size=count), 3, shape, rng)
    labels = [_rounded(label, shape, as_polygon=at % 2 == 0) for at, label in enumerate(labels)]
    return _write_objects(folder, [(labels, [_rounded(one, shape, False) for one in predictions])], shape, 3)


def many_classes(folder: Path, scale: float) -> Paths:
    """13,000 classes, as in V3Det, on 4,000 images with 10 objects each."""
    rng, count = generator("many classes"), round(13_000 * scale)
    classes = rng.permutation(40_000).reshape(-1, 10) % count
    scenes = [_scene(_boxes(len(own), _FRAME, 60, rng), own, count, _FRAME, rng) for own in classes]
    return _write_objects(folder, scenes, _FRAME, count)


def many_planes(folder: Path, scale: float) -> Paths:
    """Eight label maps of 512 pixels a side, with a plane of probabilities for each of 150 classes, as in ADE20K."""
    rng, count, shape = generator("many planes"), max(round(150 * scale), 4), (512, 512)
    paths, stuff = (folder / "labels", folder / "predictions"), max(count // 4, 2)
    for path in paths:
        path.mkdir(parents=True)
    (paths[0] / "classes.txt").write_text("".join(f"class {number}\n" for number in range(count)))
    things = stuff + rng.permutation(8 * 30).reshape(8, 30) % (count - stuff)
    for number, classes in enumerate(things):
        bands = (4 * number + np.arange(shape[0]) * 4 // shape[0]) % stuff
        given, seen = (
            _painted(np.repeat(bands, shape[1]).reshape(shape).astype(np.uint8), regions)
            for regions in _scene(_boxes(len(classes), shape, 36, rng), classes, count, shape, rng)
        )
        cv2.imwrite(str(paths[0] / f"{number}.png"), given)
        planes = [
            cv2.blur((seen == category) * np.uint8(200), (7, 7)) + np.uint8(50 // count) for category in range(count)
        ]
        np.savez_compressed(paths[1] / f"{number}.npz", probabilities=np.stack(planes))
    return paths


SHAPES: dict[str, Callable[[Path, float], Paths]] = {
    write.__name__: write for write in (faint_boxes, crowded_image, large_tile, many_classes, many_planes)
}


def _square(side: int, scale: float) -> Shape:
    return round(side * scale**0.5), round(side * scale**0.5)


def _boxes(count: int, shape: Shape, side: float, rng: Generator) -> Floats:
    sizes = np.minimum(side * np.exp(rng.normal(0, 0.3, (count, 2))), shape[::-1])
    corners = rng.random((count, 2)) * (shape[::-1] - sizes)
    return np.hstack([corners, corners + sizes])


def _jittered(boxes: Floats, spread: float, shape: Shape, rng: Generator) -> Floats:
    sizes = boxes[:, 2:] - boxes[:, :2]
    centres = (boxes[:, :2] + sizes * rng.normal(0.5, spread, sizes.shape)).clip(2, np.subtract(shape[::-1], 2))
    halves = sizes * np.exp(rng.normal(0, spread, sizes.shape)) / 2
    return np.hstack([centres - halves, centres + halves]).clip(0, shape[::-1] * 2)


def _regions(boxes: Floats, classes: NDArray[np.integer], scores: Floats) -> list[Region]:
    rows = zip(classes.tolist(), boxes.round(2).tolist(), scores.round(4).tolist(), strict=True)
    return [Region(category, tuple(box), score=score) for category, box, score in rows]


def _scene(boxes: Floats, classes: NDArray[np.integer], class_count: int, shape: Shape, rng: Generator) -> Scene:
    """Labels with a few errors, and a good model's predictions."""
    fate = rng.random(len(boxes))
    given = np.where(fate > 1 - _WRONG, rng.integers(class_count, size=len(boxes)), classes)
    labels = _regions(boxes[fate > _WRONG], given[fate > _WRONG], np.ones(np.count_nonzero(fate > _WRONG)))
    return labels, _regions(_jittered(boxes, 0.04, shape, rng), classes, rng.beta(6, 1.5, len(boxes)))


def _ellipse(region: Region) -> Floats:
    """(16, 2) corners."""
    start, end = np.reshape(region.box, (2, 2))
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    return (start + end + (end - start) * np.column_stack([np.cos(angles), np.sin(angles)])) / 2


def _rounded(region: Region, shape: Shape, as_polygon: bool) -> Region:
    rings = [_ellipse(region).round(2).ravel().tolist()]
    region = region.replace(box=bounds(rings), outline=rings)
    return region if as_polygon else region.replace(outline=rle_of(region, shape))


def _painted(class_map: NDArray[np.uint8], regions: Iterable[Region]) -> NDArray[np.uint8]:
    for region in regions:
        cv2.fillPoly(class_map, [_ellipse(region).round().astype(np.int32)], region.category)
    return class_map


def _write_objects(folder: Path, scenes: list[Scene], shape: Shape, class_count: int) -> Paths:
    def records(side: int) -> Iterable[tuple[Region, dict[str, Any]]]:
        for image, scene in enumerate(scenes, 1):
            for one in scene[side]:
                outline = {"segmentation": one.outline} if one.outline else {}
                yield one, {"image_id": image, "category_id": one.category + 1, "bbox": to_xywh(one.box), **outline}

    frame = {"height": shape[0], "width": shape[1]}
    labels = {
        "images": [{"id": number, "file_name": f"{number}.jpg", **frame} for number in range(1, len(scenes) + 1)],
        "categories": [{"id": number, "name": f"class {number}"} for number in range(1, class_count + 1)],
        "annotations": [{"id": number, **record} for number, (_, record) in enumerate(records(0), 1)],
    }
    paths = folder / "labels.json", folder / "predictions.json"
    folder.mkdir(parents=True, exist_ok=True)
    paths[0].write_bytes(msgspec.json.encode(labels))
    paths[1].write_bytes(msgspec.json.encode([record | {"score": one.score} for one, record in records(1)]))
    return paths
