"""Frames as the sharpener sees them. Nothing here needs torch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.composite import View
from lederr.detectors.candidates import Scope
from lederr.detectors.sharpening.settings import SharpenerSettings
from lederr.formats.images import readable_image
from lederr.structures import ClassMap, Entry, Layer, Sample, Task
from lederr.structures.content import identity
from lederr.structures.dataset import load_readable
from lederr.structures.maps import class_plane, map_regions
from lederr.structures.masks import Crop, Shape
from lederr.support.progress import track
from lederr.support.seeds import stable_hash

Planes = NDArray[np.float32]  # (C, h, w)

_MOST_PIXELS, _MOST_VALUES = 2**19, 24_000_000
_KEPT_CLASSES = 3  # of each pixel, so that a frame's size does not grow with the number of classes
MOST_FRAMES = 1000
_MARGIN = 4
_OUTLINED = 0.5  # the IoU from which the reference needs no help with a label


def sight(sample: Sample, classes: Sequence[int]) -> tuple[NDArray[np.uint8], Planes] | None:
    """The pixels, and the probabilities of `classes`, at the size that the network works in.

    None where the image cannot be read, or the prediction has no class or is finer than that.
    """
    prediction, shape = sample.prediction, sample.image.shape
    assert prediction is not None and prediction.class_map is not None
    most = min(_MOST_PIXELS, _MOST_VALUES / len(classes)) if classes else 0
    own = prediction.class_map if prediction.probabilities is None else prediction.probabilities[0]
    if own.size > most or (pixels := readable_image(sample.image)) is None:
        return None
    view = View.whole(shape, int(max(shape) * (most / np.prod(shape)) ** 0.5))
    return view.pixels(pixels), planes_of(prediction, classes, view.shape)


def planes_of(prediction: Layer, classes: Iterable[int], shape: Shape) -> Planes:
    return np.stack([class_plane(prediction, one, shape) for one in classes])


@dataclass(frozen=True)
class Frame:
    """Classes are numbered as the network's channels."""

    pixels: NDArray[np.uint8]
    likeliest: NDArray[np.int16]  # (h, w, 3) classes
    chances: NDArray[np.uint8]  # (h, w, 3) theirs, out of 255
    labels: ClassMap  # negative where the label is void, or of a class that the reference lacks
    things: Sequence[Crop]
    blurred: int  # how many of those the reference does not outline

    @classmethod
    def of(cls, sample: Sample, scope: Scope, classes: Sequence[int]) -> "Frame | None":
        if (seen := sight(sample, classes)) is None:
            return None
        pixels, planes = seen
        shape = pixels.shape[0], pixels.shape[1]
        channel = np.full(len(scope.classes) + 1, -1, np.int16)
        channel[list(classes)] = range(len(classes))
        labels = cv2.resize(channel[sample.labels.class_map], shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        least = max(round(scope.min_area * np.prod(shape) / np.prod(sample.image.shape)), 1)
        things = list(map_regions(labels, [at for at, one in enumerate(classes) if one in scope.classes.things], least))
        if not things:
            return None
        by_pixel = (255 * planes).round().astype(np.uint8).transpose(1, 2, 0)
        likeliest = np.argsort(by_pixel, 2, kind="stable")[..., : -_KEPT_CLASSES - 1 : -1].astype(np.int16)
        blurred = _count_blurred(things, labels, likeliest[..., 0], shape)
        chances = np.take_along_axis(by_pixel, likeliest, 2)
        return cls(pixels, likeliest, chances, labels, [crop for _, crop in things], blurred)


def _count_blurred(things: Iterable[tuple[int, Crop]], labels: ClassMap, predicted: ClassMap, shape: Shape) -> int:
    count = 0
    for category, crop in things:
        around = crop.padded(_MARGIN, shape)
        seen = (predicted[around.window] == category) & (around.mask | (labels[around.window] != category))
        count += bool(np.count_nonzero(seen & around.mask) < _OUTLINED * np.count_nonzero(seen | around.mask))
    return count


def fold_of(origin: str, seed: int, folds: int) -> int:
    return stable_hash(seed, origin) % folds


@dataclass(frozen=True)
class Frames:
    for_each_fold: Sequence[Sequence[Frame]]  # those of the other folds; with a single fold, all
    classes: Sequence[int]  # of the channels, in the order of their names, which no format changes
    scope: Scope
    seed: int


def frames_to_learn_from(
    entries: Sequence[Entry], scope: Scope, settings: SharpenerSettings, folds: int, seed: int
) -> Frames | None:
    """The first of `entries`. None where the reference outlines things so well that it is not worth the time."""
    if not (settings.enabled and scope.task is Task.SEMANTIC and scope.has_pixels and scope.classes.things):
        return None
    names, entries = scope.classes.names, entries[:MOST_FRAMES]
    classes, frames, room = sorted(scope.covered, key=names.__getitem__), [], settings.megapixels * 1e6
    for sample in load_readable(track(entries, "Measuring the outlines", len(entries))):
        if frame := Frame.of(sample, scope, classes):
            frames.append((fold_of(identity(sample, names), seed, folds), frame))
            if (room := room - frame.labels.size) < 0:
                break
    others = [[frame for own, frame in frames if own != fold or folds == 1] for fold in range(folds)]
    is_worth_it = all(others) and sum(frame.blurred for _, frame in frames) >= settings.min_blurred
    return Frames(others, classes, scope, seed) if is_worth_it else None
