"""Shapes as people get them wrong: too wide, too small, careless, two objects as one, and one as two."""

import cv2
import numpy as np
from numpy.random import Generator

from lederr.structures import Region
from lederr.structures.boxes import grown
from lederr.structures.masks import Crop, Shape, crop_of
from lederr.structures.overlap import region_union

_LEAST_IOU, _MOST_IOU = 0.25, 0.6  # of a loose or tight shape with the right one, unless the frame cuts it


def loose(label: Region, shape: Shape, rng: Generator) -> Region:
    growth = 1 / rng.uniform(_LEAST_IOU, _MOST_IOU)
    if not label.outline:
        return _resized(label, growth, shape, rng)
    if not (crop := crop_of(label, shape)).area:
        return label
    around = crop.padded(max(crop.mask.shape), shape)
    distance = cv2.distanceTransform((~around.mask).view(np.uint8), cv2.DIST_L2, 3)
    return _nearest(label, around, distance * _lopsided(distance.shape, rng), growth * crop.area, shape)


def tight(label: Region, shape: Shape, rng: Generator) -> Region:
    """Only a part of the object."""
    share = rng.uniform(_LEAST_IOU, _MOST_IOU)
    if not label.outline:
        return _resized(label, share, shape, rng)
    if not (crop := crop_of(label, shape).padded(1, shape)).area:
        return label
    depth = cv2.distanceTransform(crop.mask.view(np.uint8), cv2.DIST_L2, 3).clip(0, max(shape))  # it may fill the frame
    return _nearest(label, crop, -depth * _lopsided(depth.shape, rng) ** 2, share * crop.area, shape)


def rough(label: Region, shape: Shape, rng: Generator) -> Region:
    """A few hasty clicks around the object."""
    crop = crop_of(label, shape)
    points = np.argwhere(crop.mask)[:, ::-1] + (crop.left + 0.5, crop.top + 0.5)
    if not len(points):
        return label
    count, centre = rng.integers(3, 7), points.mean(0)
    angles = 2 * np.pi * (np.arange(count) + rng.uniform(-0.3, 0.3, count) + rng.random()) / count
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    reach = (((points - centre) @ directions.T).max(0) + 1) * rng.uniform(0.7, 1.7, count)
    corners = np.clip(centre + reach[:, None] * directions, 0, shape[::-1])
    return _drawn(label, crop_of(label.replace(outline=[corners.ravel().tolist()]), shape), shape)


def merged(label: Region, other: Region, shape: Shape) -> Region:
    """Two masks grow together, as one outline around both would have them."""
    both = region_union([label, other], shape)
    if not both.outline:
        return both
    if not (crop := crop_of(both, shape)).area:
        return both
    gap = max(min(crop.mask.shape) // 8, 1)
    around = crop.padded(2 * gap, shape)
    closed = cv2.morphologyEx(around.mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((2 * gap + 1,) * 2, np.uint8))
    return _drawn(label, Crop.tight(closed.view(bool), around.left, around.top), shape)


def split(label: Region, shape: Shape, rng: Generator) -> tuple[Region, Region]:
    """The two sides of a cut across the longer axis."""
    axis = int(np.subtract(label.box[2:], label.box[:2]).argmax())
    cut = round(label.box[axis] + rng.uniform(0.35, 0.65) * (label.box[axis + 2] - label.box[axis]), 2)
    if not label.outline:
        first, second = list(label.box), list(label.box)
        first[axis + 2] = second[axis] = cut
        return label.replace(box=tuple(first)), label.replace(box=tuple(second))
    crop = crop_of(label, shape)
    before = np.indices(crop.mask.shape)[1 - axis] + crop.box[axis] < cut
    return _drawn(label, crop.where(before), shape), _drawn(label, crop.where(~before), shape)


def _resized(label: Region, growth: float, shape: Shape, rng: Generator) -> Region:
    """The box with `growth` times its area, shared unevenly between its axes and their two sides."""
    along_x, before = rng.beta(2, 2), rng.beta(2, 2, 2)
    change = np.subtract(label.box[2:], label.box[:2]) * (growth ** np.array([along_x, 1 - along_x]) - 1)
    box = grown(np.array(label.box), np.concatenate([change * before, change * (1 - before)])).clip(0, shape[::-1] * 2)
    return label.replace(box=tuple(box.round(2).tolist())) if (box[2:] - box[:2] > 0.5).all() else label


def _lopsided(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    """Smooth factors around 1, so that no shape strays evenly all round."""
    return np.exp(cv2.resize(rng.normal(0, 0.5, (4, 4)).astype(np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC))


def _nearest(label: Region, crop: Crop, distance: np.ndarray, area: float, shape: Shape) -> Region:
    """The label as the `area` pixels of `crop`'s window with the least `distance`."""
    mask = distance <= np.quantile(distance, min(area / distance.size, 1))
    return _drawn(label, Crop.tight(mask, crop.left, crop.top), shape)


def _drawn(label: Region, crop: Crop, shape: Shape) -> Region:
    return label.replace(box=crop.box, outline=crop.rle(shape)) if crop.area else label
