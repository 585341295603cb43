"""Which findings a reviewer goes through: filtered, in the learned order, or grouped by pattern."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import islice

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.audits.audit import Audit
from lederr.audits.errors_json import table_of
from lederr.audits.records import Record, is_drawn
from lederr.reports.patterns import Pattern, pattern_of
from lederr.review.shapes import Json
from lederr.structures import Task
from lederr.structures.ranking import FindingTable, Positions, Variety
from lederr.structures.verdict import with_a_look

_LEARNS_FROM = 10  # findings with a verdict
_LISTED = 100_000  # findings that a page gets at once, beside the judged ones
_ORDERED = 500  # keys; the page asks again long before it has used them up


class Filters(msgspec.Struct, frozen=True):
    kind: str | None = None
    category: str | None = msgspec.field(default=None, name="class")
    min_score: float | None = None
    max_score: float | None = None
    pattern: str | None = None  # its id
    image: int | None = None  # its number

    def let_through(self, table: FindingTable, task: Task) -> NDArray[np.bool_]:
        passes = table.of_varieties(partial(self._fits, task))
        if self.image is not None:
            passes &= table.images == self.image
        if self.min_score is not None:
            passes &= table.scores >= self.min_score
        if self.max_score is not None:
            passes &= table.scores <= self.max_score
        return passes

    def _fits(self, task: Task, variety: Variety) -> bool:
        return (
            (not self.kind or variety.kind == self.kind)
            and (not self.category or self.category in (variety.given, variety.suggested))
            and (not self.pattern or _pattern(task, variety).id == self.pattern)
        )


@dataclass(frozen=True)
class Queues:
    audit: Audit
    blind: bool

    def queue(self, filters: Filters, with_sample: bool, reviewer: str | None) -> Json:
        """The keys to go through. Sampled ones come first or not at all: a filter would tell how they were ranked.

        What the `reviewer` has drawn comes next.
        """
        filters = self._allowed(filters)
        first = list(self.audit.sampled) if with_sample and filters == Filters() else []
        table, (rows, unlisted) = self.audit.report.table, self._matching(filters)
        drawings = table_of(self._drawn_by(reviewer).values())
        drawn = drawings.keys_at(np.flatnonzero(filters.let_through(drawings, self.audit.task)))
        title = None
        if filters.pattern and len(rows):
            title = _pattern(self.audit.task, table.varieties[table.variety[rows[0]]]).title
        listed = {"keys": first + drawn + table.keys_at(rows), "sampled": len(first), "pattern": title}
        return listed | {"unlisted": unlisted} if unlisted else listed

    def learned(self, filters: Filters, reviewer: str) -> Json | None:
        """The best waiting `keys`, given all verdicts. None in blind mode, where the order would hint at the sides."""
        if self.blind:
            return None
        sampled, votes, filters = self.audit.sampled, self.audit.votes(self.audit.log()), self._allowed(filters)
        if sum(key not in sampled and not is_drawn(key) for key in with_a_look(votes)) < _LEARNS_FROM:
            return None
        records, forecast = self.audit.waiting(votes, reviewer)
        passes = filters.let_through(self.audit.report.table, self.audit.task)
        # Past the findings that are ranked again, the page has them in their order already.
        keys = (one.key for one in islice(records, _LISTED) if passes[one.position] and one.key not in sampled)
        return {"keys": list(islice(keys, _ORDERED)), "forecast": forecast._asdict()}

    def patterns(self, filters: Filters) -> Json:
        """Each pattern with its keys by falling score. Those that should hold the most errors come first."""
        filters, groups = self._with_floor(filters), defaultdict(list)
        table = self.audit.report.table
        patterns = [_pattern(self.audit.task, variety) for variety in table.varieties]
        rows = self._matching(filters)[0][: 0 if self.blind else None]
        for row, variety in zip(rows.tolist(), table.variety[rows].tolist(), strict=True):
            groups[patterns[variety]].append(row)
        listed = [
            pattern._asdict()
            | {"keys": table.keys_at(np.array(own)), "scores": table.scores[[own[-1], own[0]]].tolist()}
            for pattern, own in sorted(groups.items(), key=lambda group: -table.scores[group[1]].sum())
        ]
        return {"patterns": listed, "floor": filters.min_score}

    def _matching(self, filters: Filters) -> tuple[Positions, int]:
        """As many as a page can hold, and how many more there are."""
        table = self.audit.report.table
        passes = filters.let_through(table, self.audit.task)
        passes[table.positions(self.audit.sampled)] = False
        rows, most = np.flatnonzero(passes), _LISTED + len(self.audit.log().lines)
        return rows[:most], max(len(rows) - most, 0)

    def _allowed(self, filters: Filters) -> Filters:
        if self.blind:  # a kind or a score would tell which side is the label
            return Filters(category=filters.category)
        return self._with_floor(filters) if filters.pattern else filters

    def _with_floor(self, filters: Filters) -> Filters:
        """Unless a score is asked for, a pattern holds only what is worth a look: its tail is mostly right labels."""
        scores, worth_a_look = (
            self.audit.report.table.scores,
            self.audit.summary.get("counts", {}).get("worth_a_look", 0),
        )
        if (filters.min_score, filters.max_score) != (None, None) or not 0 < worth_a_look < len(scores):
            return filters
        return msgspec.structs.replace(filters, min_score=float(scores[worth_a_look - 1]))

    def _drawn_by(self, reviewer: str | None) -> dict[str, Record]:
        audit, log = self.audit, self.audit.log()
        drawn = (key for key in log.lines if is_drawn(key) and audit.present_key(key) == key)
        own = (key for key in drawn if reviewer in log.votes(audit.keys_of(key)))
        return {key: record for key in own if (record := audit.record(key))}


def _pattern(task: Task, variety: Variety) -> Pattern:
    return pattern_of(task, variety.kind, variety.pattern, variety.given, variety.suggested)
