"""Better shapes for a label map's candidates than the prediction's own, which is blurred and misses thin parts."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from lederr.detectors.candidates import Scope
from lederr.detectors.candidates.maps import ImageReader
from lederr.formats.images import readable_image
from lederr.structures import VOID, ClassMap, ImageInfo, Layer, Mask, Sample
from lederr.structures.maps import class_plane, classes_in, components, fill_from_around, map_regions
from lederr.structures.masks import Crop
from lederr.structures.overlap import crop_iou, shared_area
from lederr.support.seeds import generator

Plane = NDArray[np.float32]

_MARGIN = 10
_HINT = 0.3  # the probability from which an unlabelled thing is worth outlining
_POSSIBLE = 0.08  # no pixel below this probability is part of it
_PIXELS_A_REGION = 120
_LEAST_PIXELS = 2000
_FEATURES = 16


def labelled_pixels(sample: Sample, scope: Scope, seed: int) -> tuple[Plane, Mask]:
    """(n, F) for pixels in and around labelled things, seen as if those were unlabelled, and whether each is inside."""
    labels, classes = sample.labels.class_map, scope.classes
    assert labels is not None and sample.prediction is not None
    rng, colours = generator("outlines", seed), _colours(sample.image, scope, readable_image)
    features, inside = [np.zeros((0, _FEATURES), np.float32)], [np.zeros(0, bool)]
    for category, regions in groupby(map_regions(labels, classes.things, scope.min_area), lambda r: r[0]):
        plane = class_plane(sample.prediction, category, sample.image.shape)
        for _, crop in regions:
            around = crop.padded(_MARGIN, sample.image.shape)
            without = labels[around.window].copy()
            without[around.mask] = fill_from_around(labels, crop, classes)
            is_open = scope.is_open()[without] & (plane[around.window] > _POSSIBLE)
            if (plane[around.window][is_open] > _HINT).any():
                picked = rng.integers(np.count_nonzero(is_open), size=_PIXELS_A_REGION)
                described = _describe(plane[around.window], without, colours[around.window], category, is_open)
                features.append(described[picked])
                inside.append(around.mask[is_open][picked])
    return np.concatenate(features), np.concatenate(inside)


def learn_outlines(features: Plane, inside: Mask, seed: int) -> HistGradientBoostingClassifier | None:
    if min(np.count_nonzero(inside), np.count_nonzero(~inside)) < _LEAST_PIXELS:
        return None
    with threadpool_limits(1, "openmp"):
        classifier = HistGradientBoostingClassifier(
            max_iter=16, learning_rate=0.4, max_bins=63, l2_regularization=10, early_stopping=False, random_state=seed
        )
        return classifier.fit(features, inside)


def outline_unlabelled(
    samples: Sequence[tuple[int, Sample]],
    scope: Scope,
    classifier: HistGradientBoostingClassifier,
    read_image: ImageReader,
) -> list[tuple[int, Crop]]:
    """The shapes of the things that the prediction hints at on labelled stuff, each with its sample's number."""
    hints: list[tuple[Crop, Mask]] = []
    features, uses = [], []
    for image, versions in groupby(samples, lambda numbered: numbered[1].image):
        colours = _colours(image, scope, read_image)
        known: dict[object, int] = {}  # most hints are the same in all the corrupted copies of an image
        for number, sample in versions:
            for category, plane, hint, is_open in _hints(sample, scope):
                assert sample.labels.class_map is not None
                labels = sample.labels.class_map[hint.window]
                key = sample.prediction, category, hint.box, hint.mask.tobytes(), labels.tobytes()
                if known.setdefault(key, len(hints)) == len(hints):
                    features.append(_describe(plane, labels, colours[hint.window], category, is_open))
                    hints.append((hint, is_open))
                uses.append((number, known[key]))
    if not hints:
        return []
    ends = np.cumsum([len(described) for described in features])
    chances = np.split(classifier.predict_proba(np.concatenate(features))[:, 1], ends[:-1])
    shapes = [list(_outlines(*hint, chance, scope.min_area)) for hint, chance in zip(hints, chances, strict=True)]
    return [(number, shape) for number, hint in uses for shape in shapes[hint]]


def _outlines(hint: Crop, is_open: Mask, chances: np.ndarray, min_area: int) -> Iterator[Crop]:
    canvas = np.zeros(is_open.shape, np.float32)
    canvas[is_open] = chances
    for part in components((cv2.blur(canvas, (3, 3)) > 0.42) & is_open, min_area // 2):
        shape = Crop(hint.left + part.left, hint.top + part.top, part.mask)
        if 4 * shared_area(crop_iou([shape], [hint]), shape.area, hint.area).item() > shape.area:
            yield shape


def _hints(sample: Sample, scope: Scope) -> Iterator[tuple[int, Plane, Crop, Mask]]:
    """Each hint's class, and in its window the probabilities, itself, and the pixels that it could take."""
    labels = sample.labels.class_map
    assert labels is not None and sample.prediction is not None
    stuff = scope.is_open().take(labels)
    for category in _hinted(sample.prediction, scope):
        plane = class_plane(sample.prediction, category, sample.image.shape)
        for crop in components(stuff & (plane > _HINT), scope.min_area // 2):
            hint = crop.padded(_MARGIN, sample.image.shape)
            border = cv2.dilate(hint.mask.view(np.uint8), np.ones((3, 3), np.uint8)) > hint.mask
            # What lies along a label of its class is that label's blurred edge.
            if 10 * np.count_nonzero(labels[hint.window][border] == category) <= np.count_nonzero(border):
                yield category, plane[hint.window], hint, stuff[hint.window] & (plane[hint.window] > _POSSIBLE)


def _hinted(prediction: Layer, scope: Scope) -> list[int]:
    """The things that may reach `_HINT` somewhere."""
    if prediction.probabilities is not None:
        return [one for one in sorted(scope.classes.things) if prediction.probabilities[one].max() > _HINT]
    assert prediction.class_map is not None
    return sorted(scope.classes.things.intersection(classes_in(prediction.class_map)))


def _colours(image: ImageInfo, scope: Scope, read_image: ImageReader) -> NDArray[np.uint8]:
    pixels = read_image(image) if scope.has_pixels else None
    return np.zeros((*image.shape, 3), np.uint8) if pixels is None else pixels


def _describe(plane: Plane, labels: ClassMap, colours: NDArray[np.uint8], category: int, chosen: Mask) -> Plane:
    """(n, F) for the `chosen` pixels of a window."""

    def blur(values: np.ndarray, side: int) -> Plane:
        return cv2.blur(values, (side, side))

    plane = np.ascontiguousarray(plane)
    maps = [
        plane,
        blur(plane, 5),
        blur(plane, 11),
        cv2.dilate(plane, np.ones((7, 7), np.uint8)),
        cv2.erode(plane, np.ones((5, 5), np.uint8)),
        cv2.Sobel(plane, -1, 0, 1),
        blur(chosen.astype(np.float32), 5),
        blur((labels == VOID).astype(np.float32), 5),
        labels,
    ]
    features = [np.full(np.count_nonzero(chosen), category), *(values[chosen] for values in maps)]
    # Where a pixel's colour lies between the mean colours of the likely and of the unlikely pixels near it.
    pixels = cv2.cvtColor(np.ascontiguousarray(colours), cv2.COLOR_RGB2RGBA).astype(np.float32)
    likely, unlikely = pixels * (plane**3 * chosen)[..., None], pixels * ((1 - plane) ** 3)[..., None]
    for side in (7, 17):
        near, far = (np.compress(chosen.ravel(), blur(one, side).reshape(-1, 4), 0) for one in (likely, unlikely))
        near, far = (255 * one / (one[:, 3:] + 0.02) for one in (near, far))
        apart = (near - far)[:, :3]
        contrast = np.einsum("ij,ij->i", apart, apart)
        position = np.zeros(plane.shape, np.float32)
        position[chosen] = np.einsum("ij,ij->i", (pixels[chosen] - far)[:, :3], apart) / (contrast + 20)
        features += [contrast, position[chosen], blur(position, 3)[chosen]]
    return np.stack(features, 1, dtype=np.float32)
