"""Pictures of a finding: the labels and the prediction around it."""

import colorsys
import contextlib
from functools import lru_cache
from itertools import cycle

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.formats.images import read_image
from lederr.structures import VOID, Box, Finding, ImageInfo, Layer, Region, Sample
from lederr.structures.masks import Shape, crop_of
from lederr.support.errors import InputError

Picture = NDArray[np.uint8]
Colour = tuple[int, int, int]

# Three of Okabe and Ito's colours, which colour-blind eyes tell apart.
GIVEN: Colour = (230, 159, 0)
SUGGESTED: Colour = (86, 180, 233)
_NEXT_PART: Colour = (0, 158, 115)  # in one colour, the masks of two objects would look like that of both
_OTHERS: Colour = (235, 235, 235)
_PANEL = (300, 240)
_LEAST_SCORE_SHOWN = 0.3


@lru_cache(1)
def class_colours(count: int) -> Picture:
    """(C + 1, 3) distinct colours. VOID indexes the last, which is black."""
    hues = [colorsys.hsv_to_rgb(index * 0.618 % 1, 0.75, 1 - 0.3 * (index % 2)) for index in range(count)]
    return (255 * np.array([*hues, (0, 0, 0)])).astype(np.uint8)


def context_box(box: Box, shape: Shape, aspect: float) -> tuple[int, int, int, int]:
    """A window in the frame around `box`, of the given width to height where the frame allows it."""
    height = 1.6 * max(box[3] - box[1], (box[2] - box[0]) / aspect, 40)
    size = np.minimum([height * aspect, height], shape[::-1]).astype(int)
    corner = np.clip((np.add(box[:2], box[2:]) - size) / 2, 0, np.subtract(shape[::-1], size)).astype(int)
    return int(corner[0]), int(corner[1]), int(corner[0] + size[0]), int(corner[1] + size[1])


def pixels_or_grey(image: ImageInfo) -> Picture:
    """(H, W, 3) the image, or plain grey where it cannot be had."""
    with contextlib.suppress(InputError):
        return read_image(image)
    return np.broadcast_to(np.uint8(70), (*image.shape, 3))


def whole_picture(pixels: Picture) -> Picture:
    return _Panel(pixels, (0, 0, pixels.shape[1], pixels.shape[0])).canvas


def side_by_side(sample: Sample, pixels: Picture, finding: Finding, class_count: int) -> tuple[Picture, Picture]:
    """The labels with the given label picked out, and the prediction with the fix picked out."""
    parts = finding.replacement or finding.region, *finding.added
    corners = np.array([region.box for region in (finding.region, *parts)])
    extent = (*corners[:, :2].min(0), *corners[:, 2:].max(0))
    window = context_box(extent, sample.image.shape, _PANEL[0] / _PANEL[1])
    given, predicted = (_Panel(pixels, window) for _ in range(2))
    given.draw_layer(sample.labels, class_count)
    predicted.draw_layer(sample.prediction or Layer(), class_count)
    is_map = sample.labels.class_map is not None
    if finding.label or is_map:
        given.outline(finding.region, GIVEN, 2)
    if finding.result or is_map:
        for part, colour in zip(parts, cycle([SUGGESTED, _NEXT_PART])):
            predicted.outline(part, colour, 2)
    return given.canvas, predicted.canvas


class _Panel:
    def __init__(self, pixels: Picture, window: tuple[int, int, int, int]) -> None:
        left, top, right, bottom = self.window = window
        self.shape = pixels.shape[0], pixels.shape[1]
        self.scale = min(_PANEL[0] / (right - left), _PANEL[1] / (bottom - top))
        size = max(round((right - left) * self.scale), 1), max(round((bottom - top) * self.scale), 1)
        method = cv2.INTER_AREA if self.scale < 1 else cv2.INTER_CUBIC
        self.canvas = cv2.resize(np.ascontiguousarray(pixels[top:bottom, left:right]), size, interpolation=method)

    def draw_layer(self, layer: Layer, class_count: int) -> None:
        left, top, right, bottom = self.window
        if layer.class_map is not None:
            part = layer.class_map[top:bottom, left:right]
            part = cv2.resize(part, self.canvas.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            tinted = cv2.addWeighted(self.canvas, 0.68, class_colours(class_count)[part], 0.32, 0)
            np.copyto(self.canvas, tinted, where=(part != VOID)[..., None])
        plain = self.canvas.copy()
        for region in layer.regions:
            x0, y0, x1, y1 = region.box
            if region.score >= _LEAST_SCORE_SHOWN and x0 < right and x1 > left and y0 < bottom and y1 > top:
                self.outline(region, _OTHERS, 1)
        self.canvas = cv2.addWeighted(self.canvas, 0.6, plain, 0.4, 0)

    def outline(self, region: Region, colour: Colour, thickness: int) -> None:
        x0, y0, x1, y1 = region.box
        rings = [np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)]
        if region.outline and (crop := crop_of(region, self.shape)).area:
            contours, _ = cv2.findContours(crop.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            rings = [np.add(contour[:, 0], (crop.left + 0.5, crop.top + 0.5)) for contour in contours]
        points = [((ring - self.window[:2]) * self.scale).round().astype(np.int32) for ring in rings]
        if thickness > 1:
            cv2.polylines(self.canvas, points, True, (0, 0, 0), thickness + 1, cv2.LINE_AA)
        cv2.polylines(self.canvas, points, True, colour, thickness, cv2.LINE_AA)
