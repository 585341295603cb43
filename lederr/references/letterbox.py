"""An image inside a model's input, and the way back from the input's pixels to the image's."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.references.images import Pixels
from lederr.structures import Region
from lederr.structures.boxes import Floats, bounds
from lederr.structures.masks import Shape, paste, resampled

_GREY = 114  # what YOLO pads with in training


@dataclass(frozen=True)
class Letterbox:
    frame: Shape  # of the image
    size: Shape  # of the input
    inner: Shape  # of the image inside the input

    @classmethod
    def fitted(cls, frame: Shape, size: Shape) -> "Letterbox":
        """In its own proportions, in the middle."""
        scale = min(size[0] / frame[0], size[1] / frame[1])
        return cls(frame, size, (max(round(frame[0] * scale), 1), max(round(frame[1] * scale), 1)))

    @classmethod
    def stretched(cls, frame: Shape, size: Shape) -> "Letterbox":
        return cls(frame, size, size)

    @property
    def _corner(self) -> NDArray[np.int64]:
        return (np.subtract(self.size, self.inner) // 2)[::-1]

    def filled(self, pixels: Pixels) -> Pixels:
        canvas, (left, top) = np.full((*self.size, 3), _GREY, np.uint8), self._corner
        canvas[top : top + self.inner[0], left : left + self.inner[1]] = cv2.resize(pixels, self.inner[::-1])
        return canvas

    def back(self, points: NDArray[np.floating]) -> Floats:
        """Rows of x, y, x, y, ... in the input, as the same in the image."""
        scale = np.divide(self.frame, self.inner)[::-1]
        return ((points.reshape(-1, 2) - self._corner) * scale).reshape(points.shape)

    def masked(self, region: Region, chances: NDArray[np.float32]) -> Region | None:
        """`region` with the pixels inside its box that a plane of `chances` over the whole input makes likely."""
        box = np.clip(region.box, 0, self.frame[::-1] * 2)
        covers = self.back(np.array([0.0, 0.0, *self.size[::-1]]))
        width, height = np.ceil(box[2:] - box[:2]).clip(1).astype(int).tolist()
        crop, _ = paste(resampled(chances, covers, box, (height, width)), box, self.frame)
        return crop.region(region.category, self.frame, region.score) if crop.area else None


def turned(category: int, corners: list[float], score: float, with_outline: bool) -> Region:
    """An oriented box, from its four corners."""
    return Region(category, bounds([corners]), [corners] if with_outline else None, score)
