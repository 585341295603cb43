"""Train the inspector: misdraw a label's box, and learn to put it back."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from lederr.detectors.opinions.care import care
from lederr.detectors.opinions.crops import OUTWARD, SIDE, Pyramid, moved, seen_area, sizes
from lederr.detectors.opinions.inspector import FOLDS, Framing, inspect
from lederr.detectors.opinions.network import Network, Sight
from lederr.detectors.opinions.settings import OpinionSettings
from lederr.formats.images import read_image
from lederr.structures import Classes, Region, Sample
from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.masks import crop_of, resampled
from lederr.structures.overlap import paired_iou
from lederr.support.device import pick_device
from lederr.support.errors import InputError
from lederr.support.optimiser import Optimiser
from lederr.support.progress import progress
from lederr.support.seeds import generator, stable_hash
from lederr.support.weights import Weights, weights_of
from lederr.support.workers import Workers

_BATCH = 64
_LEAST_STEPS, _STEPS_WORTH_A_PROCESS = 100, 250
_LEARNING_RATE = 6e-3
_OBJECT_SIDE = 30  # images shrink until the median label has this side
_MOST_LABELS = 20_000
_MASK_SIDE = 48
_MISSES = 0.55  # the IoU under which a box counts as wrong
_REWEIGH_AT = (0.35, 0.65)  # of the schedule


@dataclass(frozen=True)
class _Image:
    pyramid: Pyramid
    labels: Sequence[Region]
    masks: Sequence[np.ndarray]  # each stretched over its box; none for boxes


def train_inspector(
    samples: Sequence[tuple[int, Sample]],
    classes: Classes,
    with_masks: bool,
    settings: OpinionSettings,
    seed: int,
    workers: Workers,
) -> dict[str, Any] | None:
    """The state of an `Inspector`, from samples with their folds, and with only the labels to learn from.

    None if a fold has no readable image.
    """
    boxes = box_array([label for _, one in samples for label in one.labels.regions])
    side = max(float(np.median(np.sqrt(areas(boxes)))), 1)
    framing = Framing(min(_OBJECT_SIDE / side, 1), side, np.argsort(np.argsort(classes.names)).tolist())
    folds = [(fold, [sample for own, sample in samples if own % FOLDS != fold]) for fold in range(FOLDS)]
    steps = min(settings.inspector.epochs * len(boxes) / FOLDS / _BATCH, settings.inspector.max_steps)
    is_long = steps >= _STEPS_WORTH_A_PROCESS and pick_device(settings.device).type == "cpu"
    weights = workers.together(partial(_train_fold, framing, with_masks, settings, seed), folds, is_long)
    return None if None in weights else {"framing": astuple(framing), "weights": weights}


def _train_fold(
    framing: Framing, with_masks: bool, settings: OpinionSettings, seed: int, job: tuple[int, Sequence[Sample]]
) -> Weights | None:
    (fold, samples), own, device = job, settings.inspector, pick_device(settings.device)
    if not (images := _load(samples, framing.zoom, with_masks, own.megapixels * 1e6 / FOLDS)):
        return None
    wanted = own.epochs * sum(len(image.labels) for image in images) / _BATCH
    steps = min(max(round(wanted), _LEAST_STEPS), own.max_steps)
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        progress("Learning shapes", steps) as advance,
    ):
        torch.manual_seed(stable_hash("inspector", seed, fold))
        network = Network(len(framing.classes), with_masks).to(device, memory_format=torch.channels_last)
        _train(network, framing, images, steps, generator("inspector", seed, fold), advance)
    return weights_of(network)


def _load(samples: Sequence[Sample], zoom: float, with_masks: bool, most_pixels: float) -> list[_Image]:
    images, pixels, count = [], 0, 0
    for sample in samples:
        if pixels > most_pixels or count > _MOST_LABELS:
            break
        try:
            pyramid, labels = Pyramid(read_image(sample.image), zoom), sample.labels.regions
        except InputError:
            continue
        crops = [(label, crop_of(label, sample.image.shape)) for label in labels if with_masks]
        labels = tuple(label.replace(box=crop.box) for label, crop in crops if crop.area) if with_masks else labels
        masks = [cv2.resize(crop.mask * np.uint8(255), (_MASK_SIDE,) * 2) for _, crop in crops if crop.area]
        if labels:
            images.append(_Image(pyramid, labels, masks))
            pixels, count = pixels + pyramid.levels[0].size // 3, count + len(labels)
    return images


def _train(
    network: Network,
    framing: Framing,
    images: Sequence[_Image],
    steps: int,
    rng: Generator,
    advance: Callable[[int], None],
) -> None:
    device, owners = next(network.parameters()).device, [image for image in images for _ in image.labels]
    labels, masks = [one for image in images for one in image.labels], [one for image in images for one in image.masks]
    boxes, categories = box_array(labels), np.array([label.category for label in labels])
    frames = np.array([(image.pyramid.width, image.pyramid.height) * 2 for image in owners])
    optimiser = Optimiser(network, _LEARNING_RATE, steps)
    chances = None
    for step in range(steps):
        if step in [int(share * steps) for share in _REWEIGH_AT] and not masks:
            chances = _belief(network, framing, images)
        drawn = rng.choice(len(labels), _BATCH, p=chances)
        right = boxes[drawn]
        shown = moved(right, _misdrawing(rng)).clip(0, frames[drawn])
        views, log_sizes, classes = framing.inputs(
            [owners[at].pyramid for at in drawn], shown, categories[drawn], device
        )
        moves = views.new_tensor(((right - shown) * OUTWARD / np.tile(sizes(shown), 2)).clip(-1, 1))
        outlines = views.new_zeros(_BATCH, 1, 1)
        if masks:
            parts = zip(drawn, seen_area(shown), strict=True)
            seen = [resampled(masks[at], boxes[at], area, (SIDE, SIDE)) for at, area in parts]
            outlines = views.new_tensor(np.stack(seen))
        views = views * (1 + 0.1 * torch.randn_like(views[:, :1, :1])) + 0.15 * torch.randn_like(views[:, :1, :1])
        if step & 1:
            views, outlines, moves = views.flip(2), outlines.flip(2), moves[:, [2, 1, 0, 3]]
        if step & 2:
            views, outlines, moves = views.flip(1), outlines.flip(1), moves[:, [0, 3, 2, 1]]
        is_wrong = views.new_tensor(paired_iou(shown, right) < _MISSES)
        optimiser.step(_loss(network(views, log_sizes, classes), moves, is_wrong, outlines / 255))
        advance(1)


def _misdrawing(rng: Generator) -> Floats:
    """(BATCH, 4) moves: all slightly off, and some also loose, tight or shifted."""
    lot = rng.random((_BATCH, 1))
    moves = rng.normal(0, 0.09, (_BATCH, 4)) * rng.random((_BATCH, 1))
    moves += (lot < 0.33) * rng.uniform(0.07, 0.9, (_BATCH, 1)) * rng.random((_BATCH, 4))
    moves -= ((lot > 0.33) & (lot < 0.47)) * rng.uniform(0.1, 0.45, (_BATCH, 1)) * rng.random((_BATCH, 4))
    return moves + (lot > 0.89) * np.tile(rng.normal(0, 0.25, (_BATCH, 2)), 2) * OUTWARD


def _loss(sight: Sight, moves: Tensor, is_wrong: Tensor, outlines: Tensor) -> Tensor:
    """Student's t forgives a side that is far off, so the network follows the careful labels, not the mean of all."""
    likeliest = 2 * torch.log1p(((sight.moves - moves) / sight.strays) ** 2 / 3) + sight.strays.log()
    total = 0.6 * likeliest.mean() + 4 * ((sight.moves_if_wrong - moves).abs().mean(1) * is_wrong).mean()
    if sight.masks is None:
        return total
    return total + 6 * functional.binary_cross_entropy_with_logits(sight.masks, outlines)


def _belief(network: Network, framing: Framing, images: Sequence[_Image]) -> Floats:
    """For each label, its share of the lessons from now on. Those that look misdrawn would teach their error."""
    network.eval()
    weights = np.concatenate(care([-inspect(network, framing, one.pyramid, one.labels).growth for one in images]))
    network.train()
    return weights / weights.sum()
