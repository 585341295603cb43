"""Candidates in label maps: every labelled region, and the parts where the prediction differs."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache

import cv2
import numpy as np

from lederr.detectors.candidates.base import KINDS, MISSING, SPURIOUS, WRONG_CLASS, Candidates, Ints, Scope
from lederr.formats.images import readable_image
from lederr.structures import VOID, ClassMap, Finding, ImageInfo, Layer, Mask, Region, Sample
from lederr.structures.boxes import Floats
from lederr.structures.maps import (
    classes_in,
    commonest,
    components,
    difference,
    fill_from_around,
    paint_of,
    resized_plane,
)
from lederr.structures.masks import Crop, Shape, crop_boxes
from lederr.structures.overlap import crop_pairs, shared_area

ImageReader = Callable[[ImageInfo], np.ndarray | None]  # as `readable_image`

# Where a shape is sampled. Golden-ratio steps, as even ones fall into step with its width and skip whole columns.
_SPREAD = np.sort(np.arange(256) * 0.618034 % 1)
_SAME_ERROR = 0.3  # the share of the smaller of two candidates that lies in the other
# A prediction often finds only part of an object, so its parts may be smaller than a region.
_SHARE_OF_MIN_AREA = 0.6


class ShapeSource(IntEnum):
    LABEL = 0  # a whole labelled region
    PREDICTED = 1  # one predicted class, where the labels say another
    UNSUPPORTED = 2  # the part of a labelled thing that the prediction denies
    POSSIBLE = 3  # labelled stuff where a thing is likely enough, though perhaps not likeliest
    CERTAIN = 4  # labelled stuff where the reference is sure of a thing
    DRAWN = 5  # a shape that a detector drew


_THRESHOLDS = {ShapeSource.POSSIBLE: 0.25, ShapeSource.CERTAIN: 0.7}


def some_pixels(crop: Crop) -> tuple[Ints, Ints]:
    """The rows and columns, in the frame, of evenly spread pixels of `crop`."""
    flat = crop.mask.ravel().nonzero()[0]
    if len(flat) > len(_SPREAD):
        flat = flat[(_SPREAD * len(flat)).astype(np.intp)]
    ys, xs = np.divmod(flat, crop.mask.shape[1])
    return ys + crop.top, xs + crop.left


def probabilities_at(prediction: Layer, ys: Ints, xs: Ints, class_count: int) -> np.ndarray:
    """(C, n) at these pixels. A class map counts as certain probabilities."""
    assert prediction.class_map is not None
    if prediction.probabilities is None:
        return (prediction.class_map[ys, xs] == np.arange(class_count)[:, None]).astype(np.float32)
    (height, width), (_, rows, columns) = prediction.class_map.shape, prediction.probabilities.shape
    cells = _cells(height, rows)[ys] * columns + _cells(width, columns)[xs]
    return prediction.probabilities.reshape(class_count, -1).take(cells, axis=1)


def probabilities_of(prediction: Layer, ys: Ints, xs: Ints, *categories: int) -> list[np.ndarray]:
    """These classes' rows of `probabilities_at`. A class map may have thousands of others."""
    assert prediction.class_map is not None
    if prediction.probabilities is None:
        return [(prediction.class_map[ys, xs] == category).astype(np.float32) for category in categories]
    table = probabilities_at(prediction, ys, xs, len(prediction.probabilities))
    return [table[category] for category in categories]


def mean_probabilities(prediction: Layer, ys: Ints, xs: Ints, class_count: int) -> np.ndarray:
    """(C,) over these pixels, or zeros for none."""
    assert prediction.class_map is not None
    if prediction.probabilities is None:
        sums = np.bincount(prediction.class_map[ys, xs] - VOID, minlength=class_count + 1)[1:].astype(np.float32)
    else:
        sums = probabilities_at(prediction, ys, xs, class_count).sum(1)
    return sums / max(len(ys), 1)


@lru_cache(64)
def _cells(pixels: int, cells: int) -> Ints:
    """The cell of a coarser grid that holds each pixel's centre."""
    return (2 * np.arange(pixels) + 1) * cells // (2 * pixels)


def _shapes(sample: Sample, scope: Scope, thresholds: bool) -> Iterator[tuple[ShapeSource, Crop]]:
    assert sample.prediction is not None
    labels, predicted = sample.labels.class_map, sample.prediction.class_map
    assert labels is not None and predicted is not None
    things, least = scope.classes.things, max(round(scope.min_area * _SHARE_OF_MIN_AREA), 1)
    judged = scope.covered if scope.classes.only is None else scope.covered & things
    differs, labelled_stuff = difference(labels, predicted), labels != VOID
    for category in classes_in(labels[::2, ::2]):
        here = labels == category
        if category in things or category not in scope.covered:
            labelled_stuff &= ~here
        if category not in scope.covered:
            differs &= ~here
        for region in components(here, scope.min_area) if category in judged else ():
            yield ShapeSource.LABEL, region
            if category in things:
                for part in components(_denied(region, category, predicted, scope, least), least):
                    yield ShapeSource.UNSUPPORTED, Crop(region.left + part.left, region.top + part.top, part.mask)
    for category in judged.intersection(classes_in(predicted[::2, ::2])):
        yield from ((ShapeSource.PREDICTED, part) for part in components(differs & (predicted == category), least))
    if thresholds and sample.prediction.probabilities is not None:
        for category in sorted(things):
            plane = sample.prediction.probabilities[category]
            if plane.max() > _THRESHOLDS[ShapeSource.POSSIBLE]:
                plane = resized_plane(plane, sample.image.shape)
                for source, threshold in _THRESHOLDS.items():
                    yield from ((source, part) for part in components(labelled_stuff & (plane > threshold), least))


def _denied(region: Crop, category: int, predicted: ClassMap, scope: Scope, least: int) -> Mask:
    """The pixels of a labelled thing that the prediction denies, where that is neither next to none nor nearly all."""
    seen = predicted[region.window]
    own = region.mask & (seen == category)
    denied = region.mask & ~own & (seen != VOID)
    if not least <= np.count_nonzero(denied) < 0.95 * region.area:
        return denied[:0]
    other = denied & scope.classes.is_thing()[seen]
    if 2 * min(np.count_nonzero(own), np.count_nonzero(other)) < least:
        return denied
    # Two things that touch and have one label: each pixel goes to the nearer.
    to_own, to_other = (cv2.distanceTransform((~one).view(np.uint8), cv2.DIST_L2, 3) for one in (own, other))
    return region.mask & (to_other < to_own)


class MapCandidates(Candidates):
    def __init__(
        self, samples: Sequence[Sample], scope: Scope, drawn: Sequence[tuple[int, Crop]] = (), thresholds: bool = True
    ) -> None:
        """`drawn` adds shapes, each with its sample's position, as the last candidates.

        Without `thresholds` there are no POSSIBLE and CERTAIN shapes.
        """
        self.samples, self.scope = samples, scope
        self.read_image: ImageReader = readable_image  # whoever has decoded the images already puts its own here
        found = [
            (source, index, crop)
            for index, one in enumerate(samples)
            for source, crop in _shapes(one, scope, thresholds)
        ]
        found.sort(key=lambda item: item[0] is not ShapeSource.LABEL)
        found += [(ShapeSource.DRAWN, index, crop) for index, crop in drawn]
        self.source = np.array([source for source, _, _ in found], np.intp)
        self.sample = np.array([index for _, index, _ in found], np.intp)
        self.crops = [crop for _, _, crop in found]
        self.boxes, self.area = crop_boxes(self.crops), np.array([crop.area for crop in self.crops], float)
        self.is_label = self.source == ShapeSource.LABEL

        count, rows = len(scope.classes), np.arange(len(found))
        self.original = self._originals()
        self.pixels: list[tuple[Ints, Ints]] = []
        self.given = np.zeros(len(found), np.intp)
        self.mean: Floats = np.zeros((len(found), count))  # (N, C) probabilities over each candidate
        for index, original in enumerate(self.original):
            (labels, prediction), is_new = self.layers(index), original == index
            self.pixels.append(pixels := some_pixels(self.crops[index]) if is_new else self.pixels[original])
            self.given[index] = commonest(labels[pixels])
            self.mean[index] = mean_probabilities(prediction, *pixels, count) if is_new else self.mean[original]

        others, is_thing = self.mean.copy(), scope.classes.is_thing()[:-1]
        others[rows, self.given] = 0
        self.suggested = others.argmax(1)
        self.best_thing, self.best_stuff = (others * is_thing).argmax(1), (others * ~is_thing).argmax(1)
        sees_thing, sees_stuff = (others * is_thing).any(1), (others * ~is_thing).any(1)
        given_thing = is_thing[self.given]
        self.allowed = np.zeros((len(found), len(KINDS)), bool)
        self.allowed[:, MISSING] = ~given_thing & sees_thing
        self.allowed[:, SPURIOUS] = given_thing
        self.allowed[:, WRONG_CLASS] = np.where(given_thing, sees_thing, sees_stuff)
        self.kinds = np.where(is_thing[self.suggested] == given_thing, WRONG_CLASS, MISSING)
        self.kinds[given_thing & ~(is_thing[self.suggested] & sees_thing)] = SPURIOUS
        # Parts disagree by construction, so they are held to the probability of the class that they propose.
        weight = np.select([self.is_label, self.source == ShapeSource.PREDICTED], [1, 0.9], 0.5)
        doubt = np.where(self.is_label, others.sum(1), others.max(1))
        self.disagreement = (weight * doubt * np.minimum(self.area / scope.min_area, 1)).clip(0, 1)

    def _originals(self) -> list[int]:
        """For each candidate, an earlier one with the same pixels, image and prediction; or else itself.

        Most shapes are the same in all the corrupted copies of an image, and what is seen there is measured once.
        """
        firsts: dict[object, int] = {}
        originals = []
        for index, (number, crop, area) in enumerate(zip(self.sample.tolist(), self.crops, self.area, strict=True)):
            sample = self.samples[number]
            first = firsts.setdefault((sample.prediction, sample.image, crop.box, area), index)
            originals.append(first if first < index and (self.crops[first].mask == crop.mask).all() else index)
        return originals

    def layers(self, index: int) -> tuple[ClassMap, Layer]:
        """The label map and the prediction of the candidate's sample."""
        sample = self.samples[self.sample[index]]
        assert sample.labels.class_map is not None and sample.prediction is not None
        return sample.labels.class_map, sample.prediction

    def _shape(self, index: int) -> Shape:
        return self.samples[self.sample[index]].image.shape

    def region(self, index: int) -> Region:
        return self.crops[index].region(int(self.given[index]), self._shape(index))

    def label(self, index: int) -> Region:
        """A whole label has a place, which is its first pixel."""
        crop, width = self.crops[index], self._shape(index)[1]
        place = crop.top * width + crop.left + int(crop.mask[0].argmax()) if self.is_label[index] else None
        return self.region(index).replace(place=place)

    def without_label(self, index: int) -> ClassMap:
        """(n,) for each of the candidate's pixels, what is there if its label is not."""
        (labels, prediction), crop = self.layers(index), self.crops[index]
        assert prediction.class_map is not None
        values = prediction.class_map[crop.window][crop.mask]
        if not (unusable := (values == self.given[index]) | (values == VOID)).any():
            return values
        return np.where(unusable, fill_from_around(labels, crop, self.scope.classes), values)

    def claimed(self, index: int, kind: int) -> Crop:
        """The pixels that the candidate's fix of this kind paints."""
        return self.crops[index]

    def finding(self, index: int, score: float, kind: int) -> Finding:
        crop, given, classes = self.crops[index], int(self.given[index]), self.scope.classes
        if kind == SPURIOUS:
            values = self.without_label(index)
            suggested = commonest(values)
        else:
            wants_thing = kind == MISSING or given in classes.things
            suggested = int((self.best_thing if wants_thing else self.best_stuff)[index])
            values = np.full(crop.area, suggested, np.int16)

        shape = self._shape(index)
        region = crop.region(suggested, shape) if kind == MISSING else self.label(index)
        reason = f"The reference gives the label {classes.names[given]} {self.mean[index, given]:.0%} here"
        if suggested not in (VOID, given):
            reason += f", and {classes.names[suggested]} {self.mean[index, suggested]:.0%}"
        is_plain = (values == suggested).all()  # then the region's outline serves, and is not encoded again
        paint = (Region(suggested, region.box, region.outline),) if is_plain else paint_of(crop, values, shape)
        return Finding(KINDS[kind], region, suggested, paint=paint, score=score, reason=f"{reason}.")

    def same_error(self, indices: Ints, kinds: Ints) -> Ints:
        crops, clashes = list(map(self.claimed, indices.tolist(), kinds.tolist())), [np.zeros((0, 2), np.intp)]
        for part in self.by_sample(indices):
            own = crops[part]
            (rows, columns, ious), area = crop_pairs(own), np.array([crop.area for crop in own], float)
            is_same = shared_area(ious, area[rows], area[columns]) > _SAME_ERROR * np.minimum(area[rows], area[columns])
            clashes.append(part.start + np.column_stack([rows, columns])[is_same])
        return np.vstack(clashes)
