"""What a dataset's own labels say about the reference's objects that have none."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from lederr.detectors.candidates.objects import MATCH
from lederr.detectors.evidence.table import Evidence
from lederr.structures.boxes import Floats

_SURENESS = 8  # the power of its confidence by which a prediction counts as sure
_APART = 0.3  # the overlap with a label, a crowd or a surer prediction under which a prediction stands alone
# With this share of the sure objects unlabelled, the trees learn from the labels that such objects need none.
_UNLABELLED_SHARES, _HABITS = (0.18, 0.3), (0, 0.9)
_DOUBT = 20  # the curve counts in full only with many more predictions than this on each side
_FAINTEST_SHARE = 0.02  # of the labelled predictions: below these, the curve would be a guess
_MOST_MODESTY = 3


@dataclass(frozen=True)
class Omissions:
    skipped: float = 0  # the share of the images without labels that seem to have been skipped, and not to be empty
    habit: float = 0  # from 0 to 1: how far leaving objects out is the rule here
    curve: tuple[float, float] = (1, 0)  # slope and intercept, from log odds of confidence to those of having a label
    faintest: float = 1  # the confidence from which the curve holds

    @classmethod
    def of(cls, given: Evidence) -> "Omissions":
        """From the candidates of the labels as they were given."""
        labelled = given["supporting_score"][given.is_label & (given["supporting_iou"] >= MATCH)].astype(float)
        others = given.rows(~given.is_label)
        unlabelled = others["disagreement"].astype(float)
        is_alone = np.max([others[name] for name in ("covered_by_own_class", "outranked", "in_crowd")], 0) < _APART
        is_alone &= np.isin(others.suggested, given.given[given.is_label])  # a class that nobody labels says nothing
        without, with_label = ((side**_SURENESS).sum() for side in (unlabelled[is_alone], labelled))
        habit = np.interp(without / max(without + with_label, 1e-9), _UNLABELLED_SHARES, _HABITS)
        if not len(labelled) or not len(unlabelled):
            return cls(_skipped(given), float(habit))
        faintest = float(np.quantile(labelled, _FAINTEST_SHARE))
        return cls(_skipped(given), float(habit), _curve(labelled, unlabelled), faintest)

    def modesty(self, confidence: Floats) -> Floats:
        """(N,) the log odds by which predictions of this confidence have a label more often than it says.

        It is never negative, as omissions make a reference that is right look too sure.
        """
        claimed, (slope, intercept) = _log_odds(confidence), self.curve
        return np.clip(slope * claimed + intercept - claimed, 0, _MOST_MODESTY) * (confidence >= self.faintest)


def _log_odds(confidence: Floats) -> Floats:
    return logit(confidence.clip(0.01, 0.999))


def _curve(labelled: Floats, unlabelled: Floats) -> tuple[float, float]:
    claimed = _log_odds(np.concatenate([labelled, unlabelled]))
    model = LogisticRegression().fit(claimed[:, None], np.arange(len(claimed)) < len(labelled))
    trust = 1 - _DOUBT / (min(len(labelled), len(unlabelled)) + _DOUBT)
    # Rounded, as the last digits vary with the number of threads.
    return round(1 + trust * (model.coef_.item() - 1), 2), round(trust * model.intercept_.item(), 2)


def _skipped(given: Evidence) -> float:
    sightings = np.bincount(given.sample, np.where(given.is_label, given["support"], given["disagreement"]) ** 2)
    is_bare = np.bincount(given.sample, given["image_bare"]) > 0
    in_bare, in_others = (np.minimum(sightings[side & (sightings > 0)], 1) for side in (is_bare, ~is_bare))
    if not len(in_others):
        return 0
    return min(float((in_bare.sum() + 0.5) / (len(in_bare) + 1) / max(in_others.mean(), 1e-3)), 1)
