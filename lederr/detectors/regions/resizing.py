"""How far to believe that a label has the wrong size.

A reference that takes a part for the whole, or the whole for a part, errs about as often one way as the other. People
lean one way. So a difference in size counts for less, the more common the opposite difference is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lederr.detectors.evidence.table import Evidence
from lederr.structures.boxes import Floats

_MOST_DOUBT = 3  # in log odds
_LIKELY = 0.2
_FEW = 5  # a handful of cases shows no habit of the reference
_SECOND_OBJECT = 0.3  # the confidence from which a label may be around two objects, which has no opposite


@dataclass(frozen=True)
class Resizing:
    of_growing: float  # the log odds that a fix loses if all it does is to enlarge its label
    of_shrinking: float

    @classmethod
    def of(cls, given: Evidence, misplaced: Floats) -> "Resizing":
        """From the candidates of the labels as they were given, with their (N,) log odds of being misplaced."""
        resized = expit(misplaced) * _share_of_size(given)
        grown, shrunk = (resized[(resized > _LIKELY) & (way * given["moving_growth"] > 0)].sum() for way in (1, -1))
        opposites = shrunk / (grown + _FEW), grown / (shrunk + _FEW)
        return cls(*(_MOST_DOUBT * min(float(ratio), 1) ** 2 for ratio in opposites))

    def doubt(self, table: Evidence) -> Floats:
        """(N,) to take from the log odds of being misplaced."""
        most = np.where(table["moving_growth"] > 0, self.of_growing, self.of_shrinking)
        return most * _share_of_size(table) ** 2 * (table["second_part"] <= _SECOND_OBJECT)


def _share_of_size(table: Evidence) -> Floats:
    """(N,) 1 where the label lies within its fix or around it, and 0 where they only differ in place."""
    misfit = -np.log(table["moving_iou"].astype(float).clip(0.05, 0.99))
    return np.minimum(np.abs(table["moving_growth"]) / misfit, 1)
