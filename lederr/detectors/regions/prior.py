"""What is believed before any learning, in log odds. Injected errors cannot teach it, as the real ones hide it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from lederr.detectors.candidates.objects import MATCH
from lederr.detectors.evidence.table import Evidence
from lederr.detectors.regions.omissions import Omissions
from lederr.structures import Task
from lederr.structures.boxes import Floats

_FAINTEST, _SUREST = 0.02, 0.999
# A sure prediction without a label is often a matter of definition, or a mistake that the reference always makes.
_UNLABELLED_OBJECT = -1.3
# Only labelled objects can be dropped, and those that people overlook are of another sort.
_TRUST_IN_DROPS = 0.75
_UNMATCHED_LABEL = 0.6  # where the reference sees all such objects
_BLIND = 0.3  # where it sees fewer than this, the odds that its silence gives fall in proportion
_UNLABELLED_PART = 0.6  # for each unit of log odds by which the image's other objects lack their labels
_UNLABELLED_IMAGE = 3
# With a reference that supports few labels, the trees take its misses for errors and learn to doubt its sightings.
_WEAK_SUPPORT, _FALLBACKS = (0.3, 0.55), (0.8, 0)


def plain_log_odds(table: Evidence) -> Floats:
    return logit(table["disagreement"].astype(float).clip(_FAINTEST, _SUREST))


@dataclass(frozen=True)
class Prior:
    applies: bool  # to objects only
    omissions: Omissions
    fallback: float  # how much of all else gives way to the plain rule
    hidden: Collection[str]

    @classmethod
    def of(cls, given: Evidence, task: Task, hidden: Collection[str]) -> "Prior":
        if task is Task.SEMANTIC:
            return cls(False, Omissions(), 0, hidden)
        fallback = np.interp(given["support"][given.is_label].mean(), _WEAK_SUPPORT, _FALLBACKS)
        return cls(True, Omissions.of(given), float(fallback), hidden)

    @property
    def trust_in_drops(self) -> float:
        """The share of their say that the trees keep on an object without a label."""
        return _TRUST_IN_DROPS * (1 - self.omissions.habit) if self.applies else 1

    def shift(self, table: Evidence) -> Floats:
        """(N,) to add to each candidate's log odds."""
        if not self.applies:
            return np.zeros(len(table))
        visibility = 1 if "visibility" in self.hidden else table["visibility"]
        silence = _UNMATCHED_LABEL * visibility + np.log(np.minimum(visibility / _BLIND, 1))
        of_label = silence * expit(12 * (MATCH - table["own_fit"]))
        unusual = 1 - self.omissions.habit  # where every image lacks labels, that one does says little
        part = unusual * _UNLABELLED_PART * logit(table["image_unlabelled"].clip(0.5, 0.95))
        whole = _UNLABELLED_IMAGE * self.omissions.skipped * table["image_bare"]
        of_object = unusual * _UNLABELLED_OBJECT + self.omissions.modesty(table["disagreement"].astype(float))
        of_object += np.maximum(part, whole) * ("image_unlabelled" not in self.hidden)
        return np.where(table.is_label, of_label, of_object)
