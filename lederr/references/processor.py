"""A Hugging Face image processor, with the place in the model's input where it puts the image."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn import functional

from lederr.references.images import Pixels
from lederr.structures.boxes import Floats
from lederr.structures.masks import Shape

_THINNEST = 32


class Processor:
    def __init__(self, name: str, may_pad: bool) -> None:
        self.own = own = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        # The whole image is brought to the size of a crop, which would leave the rim without a prediction, or to
        # that of padding which is not allowed.
        filled = own.crop_size if getattr(own, "do_center_crop", False) else None
        filled = filled or (None if may_pad or not own.do_pad else own.pad_size)
        size = dict(filled or own.size or {})
        self._options = {"do_center_crop": False, "do_resize": True, "size": size} if filled else {}
        self.window = _window(size) if filled or own.do_resize else None
        self.canvas = lru_cache(maxsize=4096)(self._canvas)

    def __call__(self, pixels: Pixels) -> Any:
        inputs = self.own(images=not_too_thin(pixels), return_tensors="pt", **self._options)
        inputs["pixel_values"] = inputs["pixel_values"].contiguous(memory_format=torch.channels_last)
        return inputs

    def _canvas(self, shape: Shape) -> Floats:
        """(4,) the corners of the model's input, in the pixels of an image of `shape`. Padding lies beyond its frame.

        Processors pad in several ways, and few say how. What a black and a white image have in common is padding.
        """
        black, white = (self(np.full((*shape, 3), value, np.uint8))["pixel_values"][0] for value in (0, 255))
        differs = (black != white).any(0).numpy()
        (left, right), (top, bottom) = (np.flatnonzero(differs.any(axis))[[0, -1]] + [0, 1] for axis in (0, 1))
        scale = shape[1] / (right - left), shape[0] / (bottom - top)
        return np.array([-left, -top, differs.shape[1] - left, differs.shape[0] - top]) * (scale * 2)

    def without_padding(self, planes: Tensor, shape: Shape) -> Tensor:
        """(N, h, w) planes over the model's input as planes over an image of `shape`, at about the same resolution."""
        corner, end = self.canvas(shape).reshape(2, 2)
        share = shape[::-1] / (end - corner)
        if np.allclose(share, 1):
            return planes
        shift = (shape[::-1] - corner - end) / (end - corner)
        to_source = planes.new_tensor([[[share[0], 0, shift[0]], [0, share[1], shift[1]]]])
        size = np.ceil(share[::-1] * planes.shape[1:]).astype(int).tolist()
        grid = functional.affine_grid(to_source, [1, len(planes), *size], align_corners=False)
        return functional.grid_sample(planes[None], grid, padding_mode="border", align_corners=False)[0]


def not_too_thin(pixels: Pixels) -> Image.Image:
    """A processor may shrink a thinner strip to nothing."""
    image = Image.fromarray(pixels)
    least = max(image.size) // _THINNEST
    return image.resize((max(image.width, least), max(image.height, least)))


def _window(size: dict[str, int]) -> Shape | None:
    """The size that every image is brought to. None for a model that takes whole frames of many sizes."""
    if size.get("height"):
        return size["height"], size["width"]
    if size.get("max_height"):
        return size["max_height"], size["max_width"]
    side = None if size.get("longest_edge") else size.get("shortest_edge")
    return (side, side) if side else None
