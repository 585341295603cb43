"""Train one head."""

from collections.abc import Callable, Sequence

from lederr.references.selftrained.examples import LabelledImage, TrainingWindow, batches
from lederr.references.selftrained.features import WorkingImage
from lederr.references.selftrained.network import Head
from lederr.references.selftrained.scale import TOKEN
from lederr.support.optimiser import Optimiser
from lederr.support.seeds import generator

_LEARNING_RATE = 5e-3


def train(head: Head, examples: Sequence[LabelledImage], steps: int, seed: int, advance: Callable[[int], None]) -> None:
    random = generator(seed)
    optimiser = Optimiser(head, _LEARNING_RATE, steps)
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
        optimiser.step(loss, most_norm=5)
        advance(1)
    head.eval()


def _view(window: TrainingWindow) -> WorkingImage:
    whole = window.example.view.load()
    return WorkingImage(window.cut(whole.pixels), window.cut(whole.features, TOKEN))
