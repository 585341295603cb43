"""Training examples: crop a frame, inject errors, paint. Nothing here needs torch."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lederr.composite import Composite, Painter, View, make_palette
from lederr.composite.objects import pixels_of
from lederr.detectors.candidates import Scope, propose
from lederr.detectors.rcnn.frames import TrainingFrame, TrainingFrames
from lederr.detectors.rcnn.probes import Probes, candidate_crops, quality
from lederr.detectors.rcnn.settings import Recipe
from lederr.noise import Priors, inject, learn_priors
from lederr.structures import Dataset, Layer, Region, Sample, Task
from lederr.structures.boxes import Floats, box_array
from lederr.structures.dataset import load_readable
from lederr.structures.masks import Crop, Shape
from lederr.support.seeds import generator

_DRAWS_FOR_AN_ERROR = 3
_IMAGES_FOR_PRIORS = 500
_CERTAIN_SHARE = 0.1  # of the crops go without probabilities, so that the run can also audit with class maps


@dataclass(frozen=True)
class Example:
    composite: Composite
    boxes: Floats  # (E, 4) the injected errors
    masks: NDArray[np.bool_] | None  # (E, H, W)
    probes: Probes
    quality: Floats  # for each probed region, the share of COCO's IoU thresholds at which it is an error


@dataclass(frozen=True)
class ExampleStream:
    """An endless sequence. Each example depends on the seed and its number alone."""

    frames: TrainingFrames
    scope: Scope
    recipe: Recipe
    painter: Painter
    priors: Priors | None = None

    def __getitem__(self, number: int) -> Example:
        epoch, position = divmod(number, len(self.frames))
        frame = self.frames[int(_order(len(self.frames), self.recipe.seed, epoch)[position])]
        rng, crops = generator("example", self.recipe.seed, number), self.recipe.crops
        focused = rng.random() < crops.focus
        if crops.copies is None:
            view, sample, errors = self._with_fresh_errors(frame, number, focused, rng)
        else:
            view, sample, errors = self._from_copy(frame, epoch % crops.copies, focused, rng)
        assert sample.prediction is not None
        if sample.prediction.probabilities is not None and rng.random() < _CERTAIN_SHARE:
            sample = Sample(sample.image, sample.labels, Layer(class_map=sample.prediction.class_map))
        pixels = None if frame.pixels is None else _jittered(view.pixels(frame.pixels), crops.jitter, rng)
        return self._example(self.painter.paint(sample, pixels), sample, errors)

    def _example(self, composite: Composite, sample: Sample, errors: list[Region]) -> Example:
        shape = sample.image.shape
        errors = [error for error in errors if error.box[2] > error.box[0] and error.box[3] > error.box[1]]
        pixels = [pixels_of(error, shape, outlines=True) for error in errors]
        masks = None if self.scope.task is Task.BOXES else _stacked(pixels, shape)
        if not self.recipe.model.uses_regions:
            return Example(composite, box_array(errors), masks, Probes.none(), np.zeros(0))
        candidates = propose([sample], self.scope)
        crops = candidate_crops(candidates, rows := np.arange(len(candidates)))
        targets = quality(candidates, crops, errors, pixels)
        return Example(composite, box_array(errors), masks, Probes.of(candidates, rows, crops), targets)

    def _with_fresh_errors(
        self, frame: TrainingFrame, number: int, focused: bool, rng: Generator
    ) -> tuple[View, Sample, list[Region]]:
        """Injecting into the crop alone makes the cost independent of the frame's size."""
        view = self._view(frame.sample.image.shape, frame.things if focused else frame.things[:0], rng)
        clean = view.sample(frame.sample)
        for draw in range(_DRAWS_FOR_AN_ERROR if focused else 1):
            sample, errors = self._inject(clean, number * _DRAWS_FOR_AN_ERROR + draw)
            if errors:
                break
        return view, sample, errors

    def _from_copy(
        self, frame: TrainingFrame, copy: int, focused: bool, rng: Generator
    ) -> tuple[View, Sample, list[Region]]:
        sample, errors = self._inject(frame.sample, copy)
        view = self._view(sample.image.shape, box_array(errors if focused else []), rng)
        return view, view.sample(sample), [shown for shown in map(view.region, errors) if shown is not None]

    def _inject(self, sample: Sample, copy: int) -> tuple[Sample, list[Region]]:
        recipe, scope = self.recipe, self.scope
        noisy, findings = inject(sample, scope.task, scope.classes, recipe.noise, recipe.seed, copy, self.priors)
        return noisy, [finding.region for finding in findings]

    def _view(self, frame: Shape, boxes: Floats, rng: Generator) -> View:
        """A crop with one of the (N, 4) `boxes` near its middle, or anywhere if there are none."""
        crops, limit = self.recipe.crops, np.array(frame[::-1])
        scale = View.whole(frame, crops.max_side).scale[0] * np.exp(rng.uniform(*np.log(sorted(crops.zoom))))
        size = np.minimum(max(round(crops.size / scale), 1), limit)
        corner = rng.uniform(0, limit - size + 1)
        if len(boxes):
            corner = rng.choice(boxes).reshape(2, 2).mean(axis=0) - size * rng.uniform(0.25, 0.75, 2)
        left, top = corner.clip(0, limit - size).astype(int).tolist()
        width, height = np.where(size < limit, crops.size, (size * scale).round().clip(1, crops.size)).astype(int)
        box = left, top, left + int(size[0]), top + int(size[1])
        return View(frame, box, (int(height), int(width)), mirrored=crops.mirror and rng.random() < 0.5)


def make_examples(dataset: Dataset, recipe: Recipe, cache_mb: int) -> ExampleStream:
    classes, entries = dataset.classes, dataset.entries
    painter = Painter(recipe.composite, make_palette(len(classes)), outlines=dataset.task is not Task.BOXES)
    frames = TrainingFrames(entries, classes, recipe.noise.min_area, recipe.composite.image, cache_mb)
    some = replace(dataset, entries=entries[:: max(1, len(entries) // _IMAGES_FOR_PRIORS)])
    priors = learn_priors(load_readable(some.entries), classes) if recipe.noise.realistic else None
    return ExampleStream(frames, Scope.of(some, recipe.noise.min_area), recipe, painter, priors)


@lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return generator("order", seed, epoch).permutation(count)


def _jittered(pixels: NDArray[np.uint8], strength: float, rng: Generator) -> NDArray[np.uint8]:
    gain, gamma = np.exp(rng.uniform(-strength, strength, 2))
    return cv2.LUT(pixels, (255 * gain * np.linspace(0, 1, 256) ** gamma).round().clip(0, 255).astype(np.uint8))


def _stacked(crops: list[Crop], shape: Shape) -> NDArray[np.bool_]:
    masks = np.zeros((len(crops), *shape), bool)
    for mask, crop in zip(masks, crops, strict=True):
        mask[crop.window] = crop.mask
    return masks
