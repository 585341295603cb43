"""The order in which an audit's findings are reviewed."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lederr.audits.claims import PastFinding
from lederr.audits.errors_json import ErrorReport
from lederr.audits.evidence import Evidence
from lederr.audits.records import ImageRecord, Record
from lederr.learning.order import in_order, learned_odds
from lederr.learning.traits import Suspect, traits_of
from lederr.structures.ranking import Positions
from lederr.structures.verdict import Verdict, Votes, with_a_look

FORECAST_REVIEWS = 100
_RANKED_AGAIN = 100_000  # findings; the rest follow in the audit's order
_IS_REAL = {Verdict.ACCEPT: 1, Verdict.NEITHER: 1, Verdict.REJECT: 0, Verdict.BOTH: 0}


class Forecast(NamedTuple):
    """The real errors to expect among the findings that a reviewer has yet to judge."""

    reviews: int
    in_reviews: float  # in the next `reviews`
    remaining: float


class Waiting(NamedTuple):
    records: Iterator[Record]
    forecast: Forecast


class Queue:
    def __init__(self, report: ErrorReport, read: Callable[[Positions], Evidence], past: Sequence[PastFinding]) -> None:
        """Without the `past` findings only the rejected would teach a later audit, as the accepted have been fixed."""
        self._all, self._records = report.records, report.records[:_RANKED_AGAIN]
        evidence = read(np.arange(len(self._records)))
        keys = [record.key for record in self._records]
        self._rows = {key: row for row, key in enumerate(keys)}
        self._rows |= {key: row for row, one in enumerate(past, len(keys)) for key in one.keys}
        keys += [evidence.key_among(one.keys) for one in past]
        sights = [(record, report.images[record.image_number]) for record in self._records]
        sights += [(one.seen.claim, one.seen.image) for one in past]
        suspects = [_suspect(*sight, evidence.patterns.get(key, "")) for key, sight in zip(keys, sights, strict=True)]
        self._traits = traits_of(suspects, evidence.of(keys, evidence.columns)) if suspects else None

    def waiting(self, votes: Mapping[str, Votes], reviewer: str, sampled: Collection[str]) -> Waiting:
        """The sample's verdicts teach nothing: what else is reviewed must not depend on them, for `estimate`."""
        if self._traits is None:
            return Waiting(iter(()), Forecast(0, 0, 0))
        truths = {
            self._rows[key]: fmean(real)
            for key, said in with_a_look(votes).items()
            if key in self._rows and key not in sampled
            if (real := [_IS_REAL[line.verdict] for line in said.values() if line.verdict in _IS_REAL])
        }
        own = {key for key, said in votes.items() if reviewer in said}
        rows = np.setdiff1d(np.arange(len(self._records)), [self._rows[key] for key in own if key in self._rows], True)
        odds = learned_odds(self._traits, truths)
        order = in_order(self._traits, odds, rows, truths, len(own))
        soon = list(islice(order, FORECAST_REVIEWS))
        forecast = Forecast(len(soon), float(expit(odds[soon]).sum()), float(expit(odds[rows]).sum()))
        rest = map(self._all.__getitem__, range(len(self._records), len(self._all)))
        tail = (record for record in rest if record.key not in own)
        return Waiting(chain(map(self._records.__getitem__, chain(soon, order)), tail), forecast)


def _suspect(record: Record, image: ImageRecord, pattern: str) -> Suspect:
    category = record.given or record.suggested
    return Suspect(record.score, record.kind, pattern, category, record.suggested, str(image.file_name))
