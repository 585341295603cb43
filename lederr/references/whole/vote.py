"""The joint prediction of several references for whole images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lederr.fixes.apply import apply_findings
from lederr.references.voting.weights import SettledFindings
from lederr.references.whole.pools import EachClass, OneClass, images_to_fit_on, log_opinions, odds_opinions
from lederr.structures import Dataset, Entry, Finding, Layer, Predictions
from lederr.structures.boxes import Floats
from lederr.structures.whole import class_scores, has_one_label_each, sees_several, whole_prediction
from lederr.support.lazy import blocks
from lederr.support.progress import progress

UNNAMED = 0.6  # the share of the classes in a picture that we take a dataset with one label each to leave out

_BLOCK = 256


class Answers(Predictions):
    """A layer holds the classes that its image was asked about, and says nothing of the others."""


class _Scores(NamedTuple):
    """One member's, as (N, C) tables. A row is NaN for an image that it never saw."""

    said: Floats  # with NaN for a class that it does not know, or was not asked about
    filled: Floats  # with a value there that favours none

    @classmethod
    def of(cls, member: Predictions, positions: Sequence[int], count: int) -> "_Scores":
        stored = [member.layers[at] for at in positions]
        said = class_scores([Layer() if one is None else one.load() for one in stored], count)
        is_answer, is_unseen = isinstance(member, Answers), np.array([one is None for one in stored], bool)[:, None]
        is_known = said > 0 if is_answer else np.isin(np.arange(count), list(member.covered))[None]
        totals, known = (said * is_known).sum(1, keepdims=True), is_known.sum(1, keepdims=True)
        # A label is always asked about, so a mere question must count for nothing.
        usual = totals / known.clip(1) if is_answer else (1 - totals).clip(0) / (count - known).clip(1)
        return cls(*(np.where(is_unseen, np.nan, np.where(is_known, said, other)) for other in (np.nan, usual)))


@dataclass(frozen=True)
class WholeVote:
    members: Sequence[Predictions]
    classes: int
    one_class: OneClass | None  # where the images have one label each
    each_class: EachClass | None
    seeing: Sequence[int]  # the members that `each_class` hears
    accuracies: Sequence[float]  # how often each member's likeliest class is a label

    @classmethod
    def fit(
        cls, dataset: Dataset, members: Sequence[Predictions], order: Sequence[int], verdicts: SettledFindings
    ) -> "WholeVote":
        """On the first images in `order` that each member saw, with the accepted fixes made."""
        count = len(dataset.classes)
        seen = ([at for at in order if one.layers[at] is not None][: images_to_fit_on(count)] for one in members)
        chosen = list(dict.fromkeys(at for own in seen for at in own))
        labels = class_scores([_corrected(dataset.entries[at], verdicts.get(at, ())) for at in chosen], count)
        scores, is_single = [_Scores.of(one, chosen, count) for one in members], has_one_label_each(labels)
        seeing = [
            at
            for at, (member, own) in enumerate(zip(members, scores, strict=True))
            if not is_single or isinstance(member, Answers) or sees_several(np.nan_to_num(own.said))
        ]
        one_class = OneClass.fit(*log_opinions([own.filled for own in scores]), labels) if is_single else None
        each_class = None
        if seeing:
            opinions = odds_opinions([_heard(members[at], scores[at]) for at in seeing])
            each_class = EachClass.fit(*opinions, labels, UNNAMED if is_single else None)
        return cls(members, count, one_class, each_class, seeing, [_accuracy(own.said, labels) for own in scores])

    @property
    def weights(self) -> Floats:
        """(V,) each member's share."""
        pool = self.one_class or self.each_class
        assert pool is not None
        own = pool.weights.reshape(-1, 2)
        weights = (own.sum(1) if self.one_class else own[:, 0]) + 1e-9
        return weights / weights.sum()

    def layers(self, dataset: Dataset) -> Iterator[Layer | None]:
        """One for each entry; None where no member saw the image."""
        with progress("Voting", len(dataset.entries)) as advance:
            for rows in blocks(len(dataset.entries), _BLOCK):
                positions = range(len(dataset.entries))[rows]
                for at, chances in zip(positions, self._chances(positions), strict=True):
                    is_seen = any(one.layers[at] is not None for one in self.members)
                    yield whole_prediction(dataset.entries[at].image, chances) if is_seen else None
                advance(len(positions))

    def _chances(self, positions: Sequence[int]) -> Floats:
        scores = [_Scores.of(one, positions, self.classes) for one in self.members]
        chances = np.zeros((len(positions), self.classes))
        if self.one_class:
            # What a member leaves of 1 is its vote for none of the classes.
            for_none = self.weights @ np.nan_to_num([1 - own.filled.sum(1) for own in scores]).clip(0)
            chances = self.one_class(log_opinions([own.filled for own in scores])[0]) * (1 - for_none[:, None])
        if self.each_class:
            present = self.each_class(odds_opinions([_heard(self.members[at], scores[at]) for at in self.seeing])[0])
            surest = np.nan_to_num([scores[at].said for at in self.seeing]).max(0)
            chances = np.maximum(chances, np.minimum(present, surest)) if self.one_class else present
        return chances


def _heard(member: Predictions, scores: _Scores) -> Floats:
    return scores.filled if isinstance(member, Answers) else scores.said


def _corrected(entry: Entry, verdicts: Sequence[tuple[Finding, bool]]) -> Layer:
    errors = [finding for finding, is_error in verdicts if is_error]
    return apply_findings(entry.labels.load(), errors, entry.image.shape)


def _accuracy(scores: Floats, labels: Floats) -> float:
    """Classes that tie for the first place share it."""
    seen = ~np.isnan(scores).all(1)
    known = np.nan_to_num(scores[seen])
    firsts = known == known.max(1, keepdims=True)
    return float(((labels[seen] * firsts).sum(1) / firsts.sum(1)).sum() / max(seen.sum(), 1))
