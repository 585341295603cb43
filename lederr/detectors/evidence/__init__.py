"""Named columns about candidates. A source is a file here with `applies` and `columns`, and a place in SOURCES."""

from typing import Protocol

import numpy as np

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.base import Ints
from lederr.detectors.evidence import geometry, images, labels, maps, objects, pixels
from lederr.detectors.evidence.table import OF_AN_OBJECT, Columns, Evidence, Raises


class EvidenceSource(Protocol):
    def applies(self, scope: Scope) -> bool: ...

    def columns(self, candidates: Candidates) -> Columns:
        """(N,) values by name, NaN where unknown. Every batch of a dataset has the same names."""


SOURCES: tuple[EvidenceSource, ...] = (geometry, images, labels, maps, objects, pixels)


def tabulate(candidates: Candidates, folds: Ints) -> Evidence:
    """The plain rule's score, and the columns of each source that applies. `folds` has the fold of each sample."""
    columns: Columns = {Raises("disagreement", *OF_AN_OBJECT): candidates.disagreement}
    for source in SOURCES:
        if source.applies(candidates.scope):
            columns |= source.columns(candidates)
    return Evidence(
        tuple(columns),
        np.ascontiguousarray(np.array(list(columns.values()), np.float32).T),
        candidates.sample,
        folds[candidates.sample],
        candidates.is_label,
        candidates.given,
        candidates.suggested,
        candidates.allowed,
    )
