"""Where an image has one label as a rule: is it right, of another class, of none, or not the only one?

People confuse some pairs of classes far more than others. The errors that are plain to see show which, and a doubtful
label of such a pair then scores higher. The design is ours.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from lederr.detectors.base import batch_size
from lederr.detectors.rules.twins import TWO_CLASSES
from lederr.detectors.whole.claims import NO_CLASS, SECOND_CLASS, UNLABELLED, Beliefs, Claim, tables
from lederr.references.whole.pools import EachClass, OneClass, log_opinions, odds_opinions
from lederr.references.whole.vote import UNNAMED
from lederr.structures import Dataset, Entry, Kind
from lederr.structures.boxes import Floats
from lederr.structures.dataset import load_readable
from lederr.structures.whole import sees_several
from lederr.support.workers import Workers

_PLAIN = np.exp(7.5)  # an error is plain to see where another class is this many times as likely
_USUAL_SLIPS = 4  # as many plain errors as this, spread over all the other classes, are each class's prior
_STRANGE_FROM = 0.95  # a quantile of strangeness, at which ...
_STRAYS = 0.1  # ... an image of no class is this much as likely as a wrong class
_WEAKER_SIGN, _STRANGEST = np.array([0, 2]), 6  # in log odds: a hard image has flat scores too
_ROUNDING = 2e-3  # of the sum of an image's scores
_BESIDE_THE_LABEL = 0.06  # the chance that a class which shares a softmax with the label is in the picture too
_RULES_SHARE = 0.25  # of the plain margin, as odds make too much of scores that are all but zero
_EXTRA_LABEL_ODDS = 0.05
_MEANT_UNLABELLED = 0.05  # where more images than this have no label, that is by design


@dataclass(frozen=True)
class OneLabel:
    pool: OneClass
    presence: EachClass | None  # where the reference can see several classes at once
    shares: Floats  # (C,) of the labels
    usual_strangeness: Floats  # (2,)
    unlabelled: float
    slips: sparse.csr_array  # (C, C) the plain errors, by the given class and the right one

    @classmethod
    def fit(cls, dataset: Dataset, labels: Floats, scores: Floats, workers: Workers) -> "OneLabel":
        """From the (N, C) tables of a sample of the dataset."""
        count, pool = labels.shape[1], OneClass.fit(*log_opinions([scores]), labels)
        presence = EachClass.fit(*odds_opinions([scores]), labels, UNNAMED) if sees_several(scores) else None
        strangeness = _strangeness(scores)
        usual = np.quantile(strangeness, _STRANGE_FROM, 0, method="lower") if len(scores) else np.zeros(2)
        shares, unlabelled = (labels.sum(0) + 1) / (labels.sum() + count), (~labels.any(1)).sum() / (len(labels) + 20)
        judge = cls(pool, presence, shares, usual, unlabelled, sparse.csr_array((count, count)))
        batches = workers.map(partial(_slips_in, judge), dataset.entries, "Learning", batch_size(dataset))
        return replace(judge, slips=sum(batches, judge.slips))

    def chances(self, scores: Floats) -> Floats:
        return self.pool(log_opinions([scores])[0]) + 1e-30

    def __call__(self, labels: Floats, scores: Floats, min_score: float) -> Iterator[Beliefs]:
        chances, is_given = self.chances(scores), labels > 0
        given = np.where(is_given, chances, -1).argmax(1)  # of several labels, the likeliest
        own = np.take_along_axis(chances, given[:, None], 1)
        plain = _plain_errors(chances, is_given)
        # An image's own error must not speak for itself.
        slips = (self.slips[given].toarray() - plain).clip(0) + _USUAL_SLIPS / max(labels.shape[1] - 1, 1)
        flips = slips / ((self.slips.sum(0) - plain).clip(0) + _USUAL_SLIPS)
        rate = self.pool.error_rate
        wrong = rate / (1 - rate) * flips * chances / own * ~is_given
        strange = (_strangeness(scores) - self.usual_strangeness - _WEAKER_SIGN).max(1).clip(max=_STRANGEST)
        may_stray = (scores.sum(1) < 1 - _ROUNDING) | (strange > 0)  # a softmax that is torn still names a class
        stray = rate * _STRAYS * np.exp(strange) * self.shares[given] / own[:, 0]
        if self.presence:
            beside = np.minimum(self.presence.errors(self.presence(odds_opinions([scores])[0]), is_given), scores)
            unseen = 1 - np.take_along_axis(scores, given[:, None], 1)
            wrong, stray = wrong * unseen, stray * unseen[:, 0]
        else:
            beside = _BESIDE_THE_LABEL * chances * np.minimum(4 * own / chances, 1)
        doubts = 1 - 1 / (1 + wrong.sum(1) + stray)
        margins = (np.where(is_given, 0, scores).max(1) - (scores * is_given).max(1)).clip(0)
        doubts += _RULES_SHARE * (np.maximum(margins, stray / (1 + stray)) - doubts)
        for row, first in enumerate(given.tolist()):
            if not is_given[row].any():
                best, likely = int(chances[row].argmax()), 1 / (1 + (self.unlabelled / _MEANT_UNLABELLED) ** 2)
                yield Beliefs(scores[row], [Claim(Kind.MISSING, None, best, likely * scores[row, best], UNLABELLED)])
                continue
            right, doubt = int(np.where(is_given[row], -1, wrong[row]).argmax()), doubts[row]
            claims = [Claim(Kind.SPURIOUS, first, None, doubt, NO_CLASS)]
            if (chances[row, right] >= expit(strange[row]) or not may_stray[row]) and not is_given[row, right]:
                claims = [Claim(Kind.WRONG_CLASS, first, right, doubt)]
            others = beside[row] * ~is_given[row]
            for other in np.flatnonzero(others >= min_score).tolist():
                second = Claim(Kind.MISSING, None, other, others[other], SECOND_CLASS)
                if other != claims[0].suggested:
                    claims.append(second)
                elif (1 - doubt) * others[other] > doubt:  # one finding for one class
                    claims[0] = second._replace(score=(1 - doubt) * others[other])
            claims += self._extra_labels(np.flatnonzero(is_given[row]), first, scores[row], chances[row])
            yield Beliefs(scores[row], claims)

    def _extra_labels(self, given: NDArray[np.intp], first: int, scores: Floats, chances: Floats) -> Iterator[Claim]:
        for other in given[given != first].tolist():
            odds = _EXTRA_LABEL_ODDS * chances[first] / chances[other] * (1 - scores[other])
            yield Claim(Kind.SPURIOUS, other, None, odds / (1 + odds), TWO_CLASSES)


def _strangeness(scores: Floats) -> Floats:
    """(N, 2) in log odds: what the reference gives to no class at all, and what to none of its first two."""
    firsts = np.sort(scores, 1)[:, -2:].sum(1)
    return logit((1 - np.column_stack([scores.sum(1), firsts])).clip([_ROUNDING, 0.02], 0.99))


def _plain_errors(chances: Floats, is_given: NDArray[np.bool_]) -> Floats:
    """(N, C) from 0 to 1: how plainly an image with one label is of each other class."""
    is_single = is_given.sum(1, keepdims=True) == 1
    odds = chances * ~is_given * is_single / ((chances * is_given).sum(1, keepdims=True) + 1e-30) / _PLAIN
    return odds / (1 + odds.sum(1, keepdims=True)) * (odds > 1e-3)


def _slips_in(judge: OneLabel, entries: Sequence[Entry]) -> sparse.csr_array:
    labels, scores = tables(list(load_readable(entries)), len(judge.shares))
    return sparse.csr_array(labels).T @ sparse.csr_array(_plain_errors(judge.chances(scores), labels > 0))
