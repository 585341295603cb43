"""Train the sharpener on small windows around the labelled things."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from lederr.detectors.sharpening.frames import Frame, Frames
from lederr.detectors.sharpening.network import Network
from lederr.detectors.sharpening.settings import SharpenerSettings
from lederr.detectors.sharpening.sharpener import Sharpener
from lederr.structures.masks import Crop
from lederr.support.device import pick_device
from lederr.support.progress import progress
from lederr.support.seeds import generator, stable_hash
from lederr.support.weights import Weights, weights_of
from lederr.support.workers import Workers

_STEPS_WORTH_A_PROCESS = 150
_BATCH, _SIDE = 12, 64
_LEARNING_RATE = 4e-3
_IGNORED = -1


def train_sharpener(frames: Frames, settings: SharpenerSettings, device_name: str) -> Sharpener:
    return Sharpener.of(train_networks(frames, settings, device_name, Workers(1)), frames, device_name)


def train_networks(frames: Frames, settings: SharpenerSettings, device_name: str, workers: Workers) -> list[Weights]:
    """One for each fold."""
    is_thing = [one in frames.scope.classes.things for one in frames.classes]
    jobs = list(enumerate(frames.for_each_fold))
    is_long = _steps(jobs[0][1], settings) >= _STEPS_WORTH_A_PROCESS and pick_device(device_name).type == "cpu"
    return workers.together(partial(_train_fold, is_thing, settings, device_name, frames.seed), jobs, is_long)


def _steps(frames: Sequence[Frame], settings: SharpenerSettings) -> int:
    return min(int(np.ceil(settings.epochs * sum(len(frame.things) for frame in frames) / _BATCH)), settings.max_steps)


def _train_fold(
    is_thing: list[bool], settings: SharpenerSettings, device_name: str, seed: int, job: tuple[int, Sequence[Frame]]
) -> Weights:
    (fold, frames), device = job, pick_device(device_name)
    things, steps = [(frame, crop) for frame in frames for crop in frame.things], _steps(frames, settings)
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        progress("Learning fine outlines", steps) as advance,
    ):
        torch.manual_seed(stable_hash("sharpener", seed, fold))
        network = Network(len(is_thing)).to(device)
        _train(
            network, things, torch.tensor(is_thing, device=device), steps, generator("sharpener", seed, fold), advance
        )
    return weights_of(network)


def _train(
    network: Network,
    things: Sequence[tuple[Frame, Crop]],
    is_thing: Tensor,
    steps: int,
    rng: Generator,
    advance: Callable[[int], None],
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda at: min(10 * (at + 1) / steps, 1, (1 - at / steps) / 0.7)
    )
    for _ in range(steps):
        drawn = [things[at] for at in rng.integers(len(things), size=_BATCH)]
        windows = [_window(frame, thing, rng) for frame, thing in drawn]
        pixels, likeliest, chances, labels = (
            torch.from_numpy(np.stack(part)).to(is_thing.device) for part in zip(*windows, strict=True)
        )
        planes = pixels.new_zeros(*labels.shape, len(is_thing)).scatter_(3, likeliest.long(), chances / 255)
        logits = network(pixels.permute(0, 3, 1, 2), planes.permute(0, 3, 1, 2))
        optimiser.zero_grad()
        _loss(logits, labels.long(), is_thing).backward()
        optimiser.step()
        schedule.step()
        advance(1)


def _window(frame: Frame, thing: Crop, rng: Generator) -> list[np.ndarray]:
    """Around a pixel of `thing`, in another light, and perhaps mirrored. What a small frame lacks is ignored."""
    pixel = np.unravel_index(rng.choice(np.flatnonzero(thing.mask)), thing.mask.shape)
    corner = np.add(pixel, (thing.top, thing.left)) - _SIDE * rng.uniform(0.1, 0.9, 2)
    top, left = np.minimum(corner, np.subtract(frame.labels.shape, _SIDE)).clip(0).astype(int)
    window, way = np.s_[top : top + _SIDE, left : left + _SIDE], rng.choice([1, -1])
    parts = []
    for array, fill in (frame.pixels, 0), (frame.likeliest, 0), (frame.chances, 0), (frame.labels, _IGNORED):
        cut = array[window][:, ::way]
        parts.append(np.full((_SIDE, _SIDE, *array.shape[2:]), fill, array.dtype))
        parts[-1][: cut.shape[0], : cut.shape[1]] = cut
    gain, gamma = np.exp(rng.uniform(-0.5, 0.5, 2))
    tint = np.exp(rng.uniform(-0.1, 0.1, 3))
    return [(gain * tint * (parts[0] / 255) ** gamma).clip(0, 1).astype(np.float32), *parts[1:]]


def _loss(logits: Tensor, labels: Tensor, is_thing: Tensor) -> Tensor:
    """The overlap of things counts for each window, so a thin pole weighs as much as a car."""
    is_known = labels != _IGNORED
    seen = (logits.softmax(1) * is_thing[:, None, None]).sum(1) * is_known
    right = is_thing[labels] * is_known
    overlap = ((seen * right).sum((1, 2)) + 1) / ((seen + right * (1 - seen)).sum((1, 2)) + 1)
    return functional.cross_entropy(logits, labels, ignore_index=_IGNORED) + (1 - overlap).mean()
