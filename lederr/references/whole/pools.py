"""Several opinions on an image's classes as one, weighed by how well they explain labels of which some are wrong.

An opinion is an (N, C) table of numbers that rise with its belief in a class. V of them are stacked as (N, C, V).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from lederr.structures.boxes import Floats
from lederr.structures.whole import FAINTEST

_CELLS = 2_000_000  # images times classes, to fit on
_FLOORS = FAINTEST, 0.02
_USUAL_ERRORS, _LABELS_WORTH = 0.05, 20  # the prior on a rate of errors, and how many labels it counts as
# With a lower rate, the chances grow flat to explain the errors, which then no longer stand out.
_RATES = logit(_USUAL_ERRORS), logit(0.4)


def images_to_fit_on(classes: int) -> int:
    return max(min(_CELLS // classes, 20_000), 200)


def log_opinions(scores: Sequence[Floats]) -> tuple[Floats, Floats]:
    """From each voter's (N, C) scores, with the weights to start from. A row of NaN says nothing.

    Each voter gives two. One is deaf to faint scores, whose size means little in an overconfident network.
    """
    opinions = [np.nan_to_num(np.log(own + floor)) for own in scores for floor in _FLOORS]
    return np.stack(opinions, 2), np.tile([1 / len(scores), 0], len(scores))


def odds_opinions(scores: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The same for classes that do not exclude each other. The second is 1 where the voter said nothing."""
    opinions = [part for own in scores for part in (np.nan_to_num(logit(own.clip(1e-3, 1 - 1e-3))), np.isnan(own))]
    return np.stack(opinions, 2), np.tile([1 / len(scores), 0], len(scores))


@dataclass(frozen=True)
class OneClass:
    """Each image has one right class."""

    weights: Floats  # (V,)
    biases: Floats  # (C,)
    error_rate: float

    @classmethod
    def fit(cls, opinions: Floats, usual: Floats, labels: Floats) -> "OneClass":
        """`labels` is (N, C). Only the images with one count."""
        is_single = np.count_nonzero(labels, axis=1) == 1
        opinions, given, others = opinions[is_single], labels[is_single] > 0, max(labels.shape[1] - 1, 1)

        def loss(logits: Floats, rates: Floats) -> tuple[float, Floats, Floats]:
            chances = softmax(logits, 1)
            own, rate = chances[given], rates[0]
            likelihood = (1 - rate) * own + rate * (1 - own) / others
            pull = (1 - rate - rate / others) * own / likelihood
            by_rate = ((own - (1 - own) / others) / likelihood).sum()
            return -np.log(likelihood).sum(), pull[:, None] * (chances - given), np.array([by_rate])

        weights, biases, (rate,) = _fitted(loss, opinions, usual, [(0, None)] * len(usual), [_RATES])
        return cls(weights, biases, float(rate))

    def __call__(self, opinions: Floats) -> Floats:
        """(N, C) chances, which sum to 1."""
        return softmax(opinions @ self.weights + self.biases, 1)


@dataclass(frozen=True)
class EachClass:
    """Each class is in an image or not, whatever the others are."""

    weights: Floats
    biases: Floats
    missed: float  # the chance that a class in the picture has no label
    invented: float  # and that one which is not there has

    @classmethod
    def fit(cls, opinions: Floats, usual: Floats, labels: Floats, missed: float | None = None) -> "EachClass":
        """`missed` is given where the labels were never meant to name every class."""
        given = labels > 0
        common = (given.sum() + 1) / ((~given).sum() + 1)  # turns a share of the labels into one of the empty cells

        def loss(logits: Floats, rates: Floats) -> tuple[float, Floats, Floats]:
            chances, invented = expit(logits), rates[1] * min(common, 1)
            labelled = (1 - rates[0]) * chances + invented * (1 - chances)
            likelihood = np.where(given, labelled, 1 - labelled)
            slope = np.where(given, -1, 1) / likelihood
            by_rates = np.array([-(slope * chances).sum(), (slope * (1 - chances)).sum() * min(common, 1)])
            return -np.log(likelihood).sum(), slope * (1 - rates[0] - invented) * chances * (1 - chances), by_rates

        bounds = [(0 if weight else None, None) for weight in usual]
        rates = [_RATES if missed is None else (logit(missed),) * 2, _RATES]
        weights, biases, (lost, made_up) = _fitted(loss, opinions, usual, bounds, rates)
        return cls(weights, biases, float(lost), float(made_up * min(common, 1)))

    def __call__(self, opinions: Floats) -> Floats:
        """(N, C) the chance that each class is in the picture, before its label is seen."""
        return expit(opinions @ self.weights + self.biases)

    def errors(self, chances: Floats, given: NDArray[np.bool_]) -> Floats:
        """(N, C) the chance that the label, or the lack of one, is wrong."""
        wrong = np.where(given, self.invented * (1 - chances), self.missed * chances)
        return wrong / (wrong + np.where(given, (1 - self.missed) * chances, (1 - self.invented) * (1 - chances)))


def _fitted(
    loss: Callable[[Floats, Floats], tuple[float, Floats, Floats]],
    opinions: Floats,
    usual: Floats,
    bounds: Sequence[tuple[float | None, float | None]],
    rate_bounds: Sequence[tuple[float, float]],
) -> tuple[Floats, Floats, Floats]:
    """The weights, biases and rates with the least `loss`, which also gives its slopes by the logits and the rates."""
    _, classes, count = opinions.shape
    centres = opinions.mean((0, 1)) if len(opinions) else np.zeros(count)  # which makes the search far shorter
    centred = opinions - centres

    def parts(values: Floats) -> tuple[Floats, float, Floats, Floats]:
        weights, (shared,), biases, rates = np.split(values, [count, count + 1, count + 1 + classes])
        return weights, shared, biases, expit(rates)

    def objective(values: Floats) -> tuple[float, Floats]:
        weights, shared, biases, rates = parts(values)
        value, by_logits, by_rates = loss(centred @ weights + shared + biases, rates)
        value += ((weights - usual) ** 2).sum() / 2 + (biases**2).sum() / 2 + float(shared - centres @ usual) ** 2 / 200
        value -= _LABELS_WORTH * (_USUAL_ERRORS * np.log(rates) + (1 - _USUAL_ERRORS) * np.log(1 - rates)).sum()
        slopes: list[Floats] = [
            by_logits.ravel() @ centred.reshape(-1, count) + weights - usual,
            np.array([by_logits.sum() + (shared - centres @ usual) / 100]),
            by_logits.sum(0) + biases,
            by_rates * rates * (1 - rates) + _LABELS_WORTH * (rates - _USUAL_ERRORS),
        ]
        return value, np.concatenate(slopes)

    rates = [np.clip(logit(_USUAL_ERRORS), *limits) for limits in rate_bounds]
    start = np.concatenate([usual, [centres @ usual], np.zeros(classes), rates])
    limits = [*bounds, *[(None, None)] * (1 + classes), *rate_bounds]
    weights, shared, biases, fitted = parts(
        minimize(objective, start, jac=True, bounds=limits, options={"maxiter": 80}).x
    )
    return weights, biases + shared - centres @ weights, fitted
