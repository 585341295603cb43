"""The size that images are worked on at, chosen from the labels so that no dataset needs a setting of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lederr.structures import ImageInfo
from lederr.structures.boxes import Floats
from lederr.structures.masks import Shape

TOKEN = 16  # working pixels under one backbone feature

BATCH_PIXELS = 4 * 160 * 160  # that a head trains on in one step
_LEAST_TOKENS = 4
_LEAST_SIDE = 192  # of the typical image; the backbone makes little of a smaller one
_MAP_SIDE = 768  # a larger label map is shrunk towards this, by half at most
_MOST_TIMES_TYPICAL = 4  # in pixels: a larger image is taken for a sharper photograph, not a wider view


@dataclass(frozen=True)
class Scale:
    zoom: float
    max_pixels: float

    @classmethod
    def choose(
        cls, images: Sequence[ImageInfo], object_sides: Floats, object_side: float, max_zoom: float, max_pixels: int
    ) -> "Scale":
        """Bring the median of `object_sides` to `object_side`. Label maps, which have none, stay near their size."""
        side = max(float(np.median([np.sqrt(image.width * image.height) for image in images])), 1)
        if len(object_sides):
            zoom = min(object_side / max(float(np.median(object_sides)), 1), max_zoom)
        else:
            zoom = float(np.clip(_MAP_SIDE / side, 0.5, 1))
        # Eighths of an octave: fixing a few labels should not change the size, and so the features.
        zoom = 2 ** (round(8 * np.log2(max(zoom, _LEAST_SIDE / side))) / 8)
        return cls(zoom, min(max_pixels, _MOST_TIMES_TYPICAL * (zoom * side) ** 2))

    def is_near(self, other: "Scale") -> bool:
        """Within an eighth of an octave, which one label can tip."""
        steps = np.log2([self.zoom / other.zoom, (self.max_pixels / other.max_pixels) ** 0.5])
        return bool(np.abs(steps).max() < 0.15)

    def shape(self, image: ImageInfo) -> Shape:
        """Whole tokens with no padding, so that the frame's edge is the edge of every array."""
        zoom = min(self.zoom, (self.max_pixels / max(image.width * image.height, 1)) ** 0.5)
        height, width = (max(round(side * zoom / TOKEN), _LEAST_TOKENS) * TOKEN for side in image.shape)
        return height, width
