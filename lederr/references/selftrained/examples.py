"""Labelled images at the working size, and the random windows that a head trains on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.references.selftrained.features import StoredImage
from lederr.references.selftrained.scale import BATCH_PIXELS, TOKEN
from lederr.structures import VOID, Sample, Task
from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.masks import Shape, crop_of
from lederr.support.seeds import generator

_MASK_SIDE = 48
_ANCHORS_A_CLASS = 4


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """In a label map, `boxes` are single pixels of each class, which only steer the windows."""

    view: StoredImage
    shape: Shape
    boxes: Floats  # (N, 4) in working pixels
    categories: NDArray[np.int64]  # (N,)
    dense: Path | None = None  # an (H, W) class map, or (N, S, S) masks, each stretched over its box
    # Boxes that are neither object nor background.
    crowds: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    doubted: Floats = field(default_factory=lambda: np.zeros((0, 4)))

    def load_dense(self) -> NDArray[np.integer]:
        assert self.dense is not None
        return np.load(self.dense, mmap_mode="r")


def make_example(sample: Sample, task: Task, view: StoredImage, shape: Shape, dense: Path) -> LabelledImage:
    """Masks and maps go to the file `dense`."""
    if sample.labels.class_map is not None:
        class_map = cv2.resize(sample.labels.class_map, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        np.save(dense, class_map)
        random, present = generator(view.base.name), np.setdiff1d(class_map, [VOID])
        pixels = np.array([random.choice(np.flatnonzero(class_map == c), _ANCHORS_A_CLASS) for c in present], int)
        ys, xs = np.divmod(pixels.ravel(), shape[1])
        anchors = np.column_stack([xs, ys, xs + 1, ys + 1]).astype(float)
        return LabelledImage(view, shape, anchors, class_map[ys, xs].astype(np.int64), dense)

    frame = sample.image.shape
    regions = [region for region in sample.labels.regions if not region.crowd]
    crowds = box_array([region for region in sample.labels.regions if region.crowd])
    crops = [crop_of(region, frame) for region in regions] if task is Task.INSTANCES else []
    boxes = np.array([crop.box for crop in crops], float) if crops else box_array(regions)
    stretch = np.tile(np.divide(shape, frame)[::-1], 2)
    boxes = np.clip(boxes * stretch, 0, shape[::-1] * 2)
    kept = np.flatnonzero(areas(boxes) > 0)
    if crops:
        masks = [cv2.resize(crops[index].mask.astype(np.uint8) * 255, (_MASK_SIDE, _MASK_SIDE)) for index in kept]
        np.save(dense, np.array(masks, np.uint8).reshape(-1, _MASK_SIDE, _MASK_SIDE))
    categories = np.array([regions[index].category for index in kept], np.int64)
    return LabelledImage(view, shape, boxes[kept], categories, dense if crops else None, crowds * stretch)


@dataclass(frozen=True)
class TrainingWindow:
    """A part of an example, on the grid of tokens."""

    example: LabelledImage
    top: int
    left: int
    shape: Shape

    def cut(self, array: np.ndarray, stride: int = 1) -> np.ndarray:
        top, left = self.top // stride, self.left // stride
        return array[top : top + self.shape[0] // stride, left : left + self.shape[1] // stride]

    def shifted(self, boxes: Floats) -> Floats:
        return boxes - (self.left, self.top, self.left, self.top)


def batches(
    examples: Sequence[LabelledImage], sides: Sequence[int], random: np.random.Generator
) -> Iterator[list[TrainingWindow]]:
    """Endless batches, each of one size. Half the windows lie anywhere; half hold a label, more often a rare one."""
    anchors = [(example, index) for example in examples for index in range(len(example.boxes))]
    counts = Counter(example.categories[index] for example, index in anchors)
    chances = np.cumsum([counts[example.categories[index]] ** -0.5 for example, index in anchors])
    while True:
        side = int(random.choice(sides))
        picks = []
        for _ in range(max(round(BATCH_PIXELS / side**2), 2)):
            if anchors and random.random() < 0.5:
                example, index = anchors[int(np.searchsorted(chances, random.random() * chances[-1]))]
                centre = example.boxes[index].reshape(2, 2).mean(0)[::-1] + random.uniform(-0.5, 0.5, 2) * side
            else:
                example = examples[int(random.integers(len(examples)))]
                centre = side / 3 + random.random(2) * (np.array(example.shape) - side * 2 / 3)
            picks.append((example, centre))
        # Padding would put a false border inside the frame, so a small image shrinks its whole batch.
        height, width = np.min([(side, side), *(example.shape for example, _ in picks)], 0).tolist()
        yield [_window(example, centre, (height, width)) for example, centre in picks]


def _window(example: LabelledImage, centre: Floats, shape: Shape) -> TrainingWindow:
    corner = np.rint((centre - np.divide(shape, 2)) / TOKEN).astype(int) * TOKEN
    top, left = np.clip(corner, 0, np.subtract(example.shape, shape)).tolist()
    return TrainingWindow(example, top, left, shape)
