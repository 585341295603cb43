"""The joint prediction of several references for whole images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lederr.fixes.apply import apply_findings
from lederr.references.voting.weights import SettledFindings
from lederr.references.whole.pools import EachClass, OneClass, images_to_fit_on, log_opinions, odds_opinions
from lederr.structures import Dataset, Layer, Predictions, Stored
from lederr.structures.boxes import Floats
from lederr.structures.whole import class_scores, has_one_label_each, sees_several, whole_prediction
from lederr.support.lazy import blocks
from lederr.support.progress import progress

UNNAMED = 0.6  # the share of the classes in a picture that we take a dataset with one label each to leave out

_BLOCK = 256


@dataclass(frozen=True)
class WholeVote:
    members: Sequence[Predictions]
    classes: int
    one_class: OneClass | None  # where the images have one label each
    each_class: EachClass | None
    seeing: Sequence[int]  # the members that `each_class` hears
    accuracies: Sequence[float]  # how often each member's first class is a label

    @classmethod
    def fit(
        cls, dataset: Dataset, members: Sequence[Predictions], order: Sequence[int], verdicts: SettledFindings
    ) -> "WholeVote":
        """On the first images in `order` that each member saw, with the accepted fixes made."""
        count = len(dataset.classes)
        seen = ([at for at in order if one.layers[at] is not None][: images_to_fit_on(count)] for one in members)
        chosen = list(dict.fromkeys(at for own in seen for at in own))
        labels = class_scores([_corrected(dataset, at, verdicts) for at in chosen], count)
        scores = [_scores(one, chosen, count) for one in members]
        is_single = has_one_label_each(labels)
        seeing = [at for at, own in enumerate(scores) if not is_single or sees_several(np.nan_to_num(own))]
        one_class = OneClass.fit(*log_opinions(_filled(members, scores)), labels) if is_single else None
        each_class = None
        if seeing:
            opinions = odds_opinions([scores[at] for at in seeing])
            each_class = EachClass.fit(*opinions, labels, UNNAMED if is_single else None)
        return cls(members, count, one_class, each_class, seeing, [_accuracy(own, labels) for own in scores])

    @property
    def weights(self) -> Floats:
        """(V,) each member's share."""
        pool = self.one_class or self.each_class
        assert pool is not None
        own = pool.weights.reshape(-1, 2)
        weights = (own.sum(1) if self.one_class else own[:, 0]) + 1e-9
        return weights / weights.sum()

    def layers(self, dataset: Dataset) -> list[Stored | None]:
        return list(self._layers(dataset))

    def _layers(self, dataset: Dataset) -> Iterator[Layer | None]:
        with progress("Voting", len(dataset.entries)) as advance:
            for rows in blocks(len(dataset.entries), _BLOCK):
                positions = range(len(dataset.entries))[rows]
                for at, chances in zip(positions, self._chances(positions), strict=True):
                    is_seen = any(one.layers[at] is not None for one in self.members)
                    yield whole_prediction(dataset.entries[at].image, chances) if is_seen else None
                advance(len(positions))

    def _chances(self, positions: Sequence[int]) -> Floats:
        scores = [_scores(one, positions, self.classes) for one in self.members]
        chances = np.zeros((len(positions), self.classes))
        if self.one_class:
            # What a member that knows every class leaves of 1 is its vote for none of them.
            whole = [at for at, one in enumerate(self.members) if len(one.covered) == self.classes]
            claimed = np.array([np.nan_to_num(own.sum(1), nan=1).clip(0, 1) for own in scores])
            for_none = (self.weights[whole, None] * (1 - claimed[whole])).sum(0)
            chances = self.one_class(log_opinions(_filled(self.members, scores))[0]) * (1 - for_none[:, None])
        if self.each_class:
            heard = [scores[at] for at in self.seeing]
            present = self.each_class(odds_opinions(heard)[0])
            surest = np.nan_to_num(heard).max(0)
            chances = np.maximum(chances, np.minimum(present, surest)) if self.one_class else present
        return chances


def _corrected(dataset: Dataset, at: int, verdicts: Mapping) -> Layer:
    entry, errors = dataset.entries[at], [finding for finding, is_error in verdicts.get(at, ()) if is_error]
    return apply_findings(entry.labels.load(), errors, entry.image.shape)


def _scores(member: Predictions, positions: Sequence[int], count: int) -> Floats:
    """(N, C), with NaN for an image that it never saw and a class that it does not know."""
    stored = [member.layers[at] for at in positions]
    scores = class_scores([Layer() if one is None else one.load() for one in stored], count)
    scores[[one is None for one in stored]] = np.nan
    scores[:, ~np.isin(np.arange(count), list(member.covered))] = np.nan
    return scores


def _filled(members: Sequence[Predictions], scores: Sequence[Floats]) -> list[Floats]:
    """The classes that a member does not know share what it leaves of 1."""
    filled = []
    for member, own in zip(members, scores, strict=True):
        left = (1 - np.nansum(own, 1, keepdims=True)).clip(0) / max(own.shape[1] - len(member.covered), 1)
        filled.append(np.where(np.isnan(own) & ~np.isnan(own).all(1, keepdims=True), left, own))
    return filled


def _accuracy(scores: Floats, labels: Floats) -> float:
    seen = np.flatnonzero(~np.isnan(scores).all(1))
    known = np.nan_to_num(scores[seen])
    return float((labels[seen, known.argmax(1)] * known.any(1)).sum() / max(len(seen), 1))
