"""Label maps: their regions, their differences, and what to write where a region goes."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.structures.dataset import Classes, Layer
from lederr.structures.finding import Kind
from lederr.structures.masks import Crop, Shape
from lederr.structures.region import VOID, ClassMap, Mask, Region

_SMALL = 128 * 128
_FEW_CLASSES = 16  # to look for each of so many is quicker than to count which are there
_SPECKLED = 0.02  # the share of the pixels that differ from their neighbour


def components(mask: Mask, min_area: int) -> Iterator[Crop]:
    """The 8-connected parts of `mask` that have at least `min_area` pixels."""
    if not mask.size:
        return
    # Tracing outlines and filling the few large ones is several times quicker than labelling every pixel.
    pixels = _without_specks(np.ascontiguousarray(mask), min_area).view(np.uint8)
    for contour in reversed(cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]):
        left, top, width, height = cv2.boundingRect(contour)
        if width * height >= min_area and cv2.contourArea(contour, oriented=True) <= 0:  # holes run the other way
            part = pixels[top : top + height, left : left + width].copy()
            start = int(contour[0, 0, 0]) - left, int(contour[0, 0, 1]) - top
            if cv2.floodFill(part, None, start, 2, flags=8)[0] >= min_area:
                yield Crop(left, top, part == 2)


def _without_specks(mask: Mask, min_area: int) -> Mask:
    """Where a mask is speckled, as an unsure model's is, labelling its pixels beats tracing thousands of outlines."""
    if mask.size < _SMALL or np.count_nonzero((rows := mask[::16])[:, 1:] != rows[:, :-1]) < _SPECKLED * rows.size:
        return mask
    places = np.flatnonzero(mask)
    parts = cv2.connectedComponents(mask.view(np.uint8))[1].ravel()[places]
    large = np.zeros(mask.size, bool)
    large[places[(np.bincount(parts) >= min_area)[parts]]] = True
    return large.reshape(mask.shape)


def classes_in(class_map: ClassMap) -> list[int]:
    """Those that have a pixel, without VOID."""
    return np.flatnonzero(np.bincount(class_map.ravel() - VOID)[1:]).tolist()


def map_regions(class_map: ClassMap, categories: Iterable[int], min_area: int) -> Iterator[tuple[int, Crop]]:
    """Each region of each of `categories`, with its class."""
    wanted = set(categories)
    for category in sorted(wanted if len(wanted) <= _FEW_CLASSES else wanted.intersection(classes_in(class_map))):
        for crop in components(class_map == category, min_area):
            yield category, crop


def difference(labels: ClassMap, prediction: ClassMap) -> Mask:
    """(H, W) pixels where the two maps disagree. Void is no claim, so it never disagrees."""
    return (labels != prediction) & (labels != VOID) & (prediction != VOID)


def fill_from_around(class_map: ClassMap, crop: Crop, classes: Classes) -> ClassMap:
    """(N,) a class for each pixel of `crop`: that of the nearest stuff around it, else of the nearest label."""
    around = crop.padded(8, (class_map.shape[0], class_map.shape[1]))
    values = class_map[around.window]
    labelled = ~around.mask & (values != VOID)
    for sources in (labelled & ~classes.is_thing()[values], labelled):
        if sources.any():
            _, nearest = cv2.distanceTransformWithLabels(
                (~sources).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
            )
            return values[sources][nearest[around.mask] - 1]
    return np.full(crop.area, VOID, np.int16)


def paint_of(crop: Crop, values: ClassMap, shape: Shape) -> tuple[Region, ...]:
    """A finding's `paint` that writes the (N,) `values` to the pixels of `crop`."""
    canvas = np.zeros(crop.mask.shape, np.int16)
    canvas[crop.mask] = values
    return tuple(crop.where(canvas == value).region(value, shape) for value in np.unique(values).tolist())


def kind_of_change(given: int, right: int, classes: Classes) -> Kind:
    """Stuff that should be a thing is missing, a thing that should be stuff is spurious."""
    if right in classes.things and given not in classes.things:
        return Kind.MISSING
    if given in classes.things and right not in classes.things:
        return Kind.SPURIOUS
    return Kind.WRONG_CLASS


def resized_plane(plane: NDArray[np.float32], shape: Shape) -> NDArray[np.float32]:
    """(H, W) one class's probabilities at the image's size."""
    return plane if plane.shape == shape else cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_LINEAR)


def class_plane(prediction: Layer, category: int, shape: Shape) -> NDArray[np.float32]:
    """(H, W) a class's probability. A class map has that `shape` already, and is blurred: its borders are rough."""
    if prediction.probabilities is None:
        return cv2.blur(np.asarray(prediction.class_map == category, np.float32), (5, 5))
    return resized_plane(prediction.probabilities[category], shape)


def most_likely(probabilities: NDArray[np.float32], shape: Shape) -> ClassMap:
    """(H, W) the likeliest class of (C, h, w) probabilities. One plane at a time, to keep memory flat."""
    best, winner = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int16)
    for category, plane in enumerate(probabilities):
        plane = resized_plane(plane, shape)
        np.maximum(winner, (plane > best) * np.int16(category), out=winner)  # several times quicker than a masked copy
        np.maximum(best, plane, out=best)
    return winner


def commonest(values: ClassMap) -> int:
    """The most frequent of (N,) classes, which may be VOID."""
    return int(np.bincount(values - VOID).argmax()) + VOID
