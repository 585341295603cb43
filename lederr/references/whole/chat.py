"""A chat model's vote on whole images. Its calls are few, so most go to the labels that the others doubt."""

from collections.abc import Sequence

import numpy as np

from lederr.formats.faults import counted
from lederr.references.chat.voter import ChatVoter
from lederr.references.whole.vote import Answers
from lederr.structures import Dataset, Entry, Layer, Predictions, Region, Stored
from lederr.structures.whole import frame_of

_NO, _YES = 0.1, 0.9


def chat_on_images(chat: ChatVoter, dataset: Dataset, others: Predictions, order: Sequence[int]) -> Answers:
    """A third of the images are the first in `order`, as its weight must not rest on doubtful labels alone."""
    entries = dataset.with_predictions(others).entries
    pictured = [at for at in order if entries[at].image.path]
    trials = pictured[: -(-chat.capacity // 3)]
    chosen = [*trials, *sorted(pictured[len(trials) :], key=lambda at: _margin(entries[at]))][: chat.capacity]
    layers: list[Stored | None] = [None] * len(entries)
    for at, votes in chat.votes((at, entries[at].image, _shortlist(entries[at])) for at in chosen):
        if asked := np.flatnonzero(~np.isnan(votes)).tolist():
            frame = frame_of(entries[at].image)
            layers[at] = Layer(tuple(Region(one, frame, score=_YES if votes[one] else _NO) for one in asked))
    notices = chat.notices
    if left := len(pictured) - len(chosen):
        notices.append(f"voting.chat.max_calls left {counted(left, 'image')} without {chat.name}'s vote.")
    return Answers(chat.name, layers, frozenset(range(len(dataset.classes))), False, notices=notices)


def _margin(entry: Entry) -> float:
    """By how much its weakest label is ahead of the best other class."""
    sample = entry.load()
    scores = {one.category: one.score for one in (sample.prediction or Layer()).regions}
    own = [scores.pop(category, 0) for category in {label.category for label in sample.labels.regions}]
    return min(own, default=0) - max(scores.values(), default=0)


def _shortlist(entry: Entry) -> list[int]:
    sample = entry.load()
    seen = sorted((sample.prediction or Layer()).regions, key=lambda one: -one.score)
    return list(dict.fromkeys(one.category for one in (*sample.labels.regions, *seen)))
