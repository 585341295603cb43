"""The training images, decoded, and kept in memory while there is room."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.formats.images import read_image
from lederr.structures import Classes, Entry, Layer, Sample
from lederr.structures.boxes import Floats, box_array
from lederr.structures.maps import map_regions
from lederr.structures.masks import crop_boxes
from lederr.support.errors import InputError
from lederr.support.progress import say

_COARSE_SIDE = 512
_MOST_CELLS = 512 * 512  # of a plane of probabilities
_LARGEST_STRIDE = 4  # that of the network's finest features


def with_coarse_probabilities(sample: Sample) -> Sample:
    """A large frame's probabilities at the stride that most segmenters give. Its predicted classes stay exact.

    At full size they are nine tenths of the frame's memory. Training and audits both see them this way.
    """
    if sample.prediction is None or (planes := sample.prediction.probabilities) is None:
        return sample
    shape = np.array(planes.shape[1:])
    coarse = shape / 2 ** np.ceil(np.log2(shape.prod() / _MOST_CELLS) / 2)
    height, width = np.maximum(coarse, np.divide(sample.image.shape, _LARGEST_STRIDE)).round().astype(int).tolist()
    if height * width >= shape.prod():
        return sample
    planes = np.stack([cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in planes])
    return Sample(sample.image, sample.labels, Layer(class_map=sample.prediction.class_map, probabilities=planes))


@dataclass(frozen=True)
class TrainingFrame:
    sample: Sample
    pixels: NDArray[np.uint8] | None
    things: Floats  # (N, 4) the boxes of the labels that can get an error

    @property
    def size(self) -> int:
        """In bytes."""
        layers = [layer for layer in (self.sample.labels, self.sample.prediction) if layer is not None]
        arrays = [self.pixels, *(array for layer in layers for array in (layer.class_map, layer.probabilities))]
        return sum(array.nbytes for array in arrays if array is not None) + 1000 * (1 + len(self.things))


class TrainingFrames:
    """The next readable frame stands in for an unreadable one."""

    def __init__(
        self, entries: Sequence[Entry], classes: Classes, min_area: int, with_pixels: bool, cache_mb: int
    ) -> None:
        self._entries, self._classes, self._min_area, self._with_pixels = entries, classes, min_area, with_pixels
        self._room = cache_mb * 2**20
        self._kept: dict[int, TrainingFrame] = {}
        self._unreadable: dict[int, InputError] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, wanted: int) -> TrainingFrame:
        newly_unreadable = []
        for index in ((wanted + offset) % len(self) for offset in range(len(self))):
            if index in self._unreadable:
                continue
            try:
                frame = self._kept.get(index) or self._decode(index)
            except InputError as error:
                self._unreadable[index] = error
                newly_unreadable.append(error)
            else:
                for skipped in newly_unreadable:
                    say(f"Left out {skipped}")
                return frame
        first = self._unreadable[wanted]
        raise InputError(first.source, f"{first.cause}; no other training image can be read either")

    def _decode(self, index: int) -> TrainingFrame:
        sample = with_coarse_probabilities(self._entries[index].load())
        pixels = read_image(sample.image) if self._with_pixels else None
        frame = TrainingFrame(sample, pixels, things_of(sample, self._classes, self._min_area))
        if frame.size <= self._room:  # the order is random, so evicting would gain nothing
            self._room -= frame.size
            self._kept[index] = frame
        return frame


def things_of(sample: Sample, classes: Classes, min_area: int) -> Floats:
    """(N, 4) the boxes of the labels that can get an error."""
    things, class_map = classes.things, sample.labels.class_map
    if class_map is None:
        return box_array([label for label in sample.labels.regions if label.category in things and not label.crowd])
    step = max(1, max(class_map.shape) // _COARSE_SIDE)
    regions = map_regions(np.ascontiguousarray(class_map[::step, ::step]), things, min_area // step**2)
    return crop_boxes(crop for _, crop in regions) * step
