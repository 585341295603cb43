"""Train one head."""

from collections.abc import Callable, Sequence

import torch

from lederr.references.selftrained.examples import LabelledImage, TrainingWindow, batches
from lederr.references.selftrained.features import WorkingImage
from lederr.references.selftrained.network import Head
from lederr.references.selftrained.scale import TOKEN
from lederr.support.seeds import generator

_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 0.05


def train(head: Head, examples: Sequence[LabelledImage], steps: int, seed: int, advance: Callable[[int], None]) -> None:
    random = generator(seed)
    optimiser = torch.optim.AdamW(
        head.parameters(), _LEARNING_RATE, (0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate((step + 0.5) / steps))
    stream = batches(examples, head.sides, random)
    doubts = {min(step, steps // 2) for step in head.doubts_at}
    head.train()
    for step in range(steps):
        if step in doubts:
            examples = head.eval().doubt(examples)
            stream = batches(examples, head.sides, random)
            head.train()
        windows = next(stream)
        loss = head.loss(head.maps([_view(window) for window in windows]), windows, random)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 5.0)
        optimiser.step()
        schedule.step()
        advance(1)
    head.eval()


def _rate(done: float) -> float:
    """Warm up, hold, then fall to nothing."""
    return max(min(done / 0.05, 1, (1 - done) / 0.6), 0)


def _view(window: TrainingWindow) -> WorkingImage:
    whole = window.example.view.load()
    return WorkingImage(window.cut(whole.pixels), window.cut(whole.features, TOKEN))
