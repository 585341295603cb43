"""A small U-Net that corrects the reference's log probabilities by the pixels. Untrained, it changes nothing."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lederr.references.selftrained.network import conv
from lederr.support.device import autocast

_WIDTH = 16
_SUMMARY = 8  # channels that stand for the probabilities of all classes
_FLOOR = 0.003  # so that a class which the reference rules out can still win


class Network(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        width = _WIDTH
        self.summary = nn.Conv2d(classes, _SUMMARY, 1)
        self.at1 = conv(3 + _SUMMARY, width)
        self.at2 = nn.Sequential(conv(width, 2 * width, stride=2), conv(2 * width, 2 * width))
        self.at4 = nn.Sequential(conv(2 * width, 3 * width, stride=2), *(conv(3 * width, 3 * width) for _ in range(2)))
        self.narrow4, self.mix2 = nn.Conv2d(3 * width, 2 * width, 1), conv(2 * width, 2 * width)
        self.narrow2, self.mix1 = nn.Conv2d(2 * width, width, 1), conv(width, width)
        self.correction = nn.Conv2d(width, classes, 1)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor, planes: Tensor) -> Tensor:
        """(N, C, h, w) logits, from (N, 3, h, w) pixels and (N, C, h, w) probabilities, both from 0 to 1."""
        with autocast(pixels.device):
            inputs = torch.cat([4 * pixels - 1.7, self.summary(4 * planes - 0.4).float()], 1)
            at1 = self.at1(inputs.contiguous(memory_format=torch.channels_last))
            at2 = self.at2(at1)
            at2 = self.mix2(_joined(at2, self.narrow4(self.at4(at2))))
            correction = self.correction(self.mix1(_joined(at1, self.narrow2(at2))))
        return (planes + _FLOOR).log() + correction.float()


def _joined(fine: Tensor, coarse: Tensor) -> Tensor:
    return fine + functional.interpolate(coarse, scale_factor=2, mode="bilinear")[..., : fine.shape[2], : fine.shape[3]]
