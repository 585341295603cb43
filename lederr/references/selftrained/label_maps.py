"""The head for label maps: class probabilities at half the working size."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lederr.references.selftrained.examples import LabelledImage, TrainingWindow
from lederr.references.selftrained.features import WorkingImage
from lederr.references.selftrained.network import Head, Maps, Trunk
from lederr.references.store import map_layer
from lederr.structures import VOID, Layer
from lederr.structures.masks import Shape

_BALANCE = 0.25  # a class's weight is its share of the pixels to the power of minus this
_DOUBT = 0.05  # the chance that is set aside for a pixel's label being wrong


class MapHead(Head):
    sides = (128, 160, 192)

    def __init__(self, examples: Sequence[LabelledImage], features: int, width: int, classes: int) -> None:
        super().__init__()
        counts = (np.bincount(e.load_dense()[::2, ::2].ravel() + 1, minlength=classes + 1)[1:] for e in examples)
        pixels = sum(counts, np.zeros(classes))
        shares = (pixels + 1e-9) / (np.sum(pixels) + 1e-9)
        weights = np.maximum(shares, 1e-4) ** -_BALANCE
        # VOID indexes the last weight.
        self.register_buffer("weights", torch.tensor([*(weights / (weights @ shares)), 0], dtype=torch.float32))
        self.trunk = Trunk(features, width, with_detail=True)
        self.from_detail = nn.Conv2d(width // 2, classes, 1)
        self.from_coarse = nn.Conv2d(2 * width, classes, 1)
        self.floor = 0.0

    def loss(self, maps: Maps, windows: Sequence[TrainingWindow], random: np.random.Generator) -> Tensor:
        labels = self.tensor(np.stack([window.cut(window.example.load_dense()) for window in windows]), torch.long)
        # Each output answers for the four pixels under it, which keeps the edges of thin things in place.
        labels = torch.stack([labels[:, y::2, x::2] for y in (0, 1) for x in (0, 1)], 3)
        chances = self._logits(maps).log_softmax(3).gather(3, labels.masked_fill(labels == VOID, 0))
        if self.floor:
            chances = (chances.exp() + self.floor).log()
        weights = self.weights[labels]
        return -(chances * weights).sum() / weights.sum().clamp(min=1)

    @torch.inference_mode()
    def predict(self, view: WorkingImage, shape: Shape, min_score: float) -> Layer:
        logits = self._logits(self.maps([view]))[0]
        return map_layer(logits.softmax(2).permute(2, 0, 1).contiguous().cpu().numpy())

    def doubt(self, examples: Sequence[LabelledImage]) -> Sequence[LabelledImage]:
        """From now on a label that the head finds very unlikely pulls at it less, not more."""
        self.floor = _DOUBT
        return examples

    def _logits(self, maps: Maps) -> Tensor:
        """(B, H / 2, W / 2, C)"""
        assert maps.detail is not None
        coarse = functional.interpolate(self.from_coarse(maps.coarse.float()), scale_factor=8.0, mode="bilinear")
        return (self.from_detail(maps.detail.float()) + coarse).permute(0, 2, 3, 1)
