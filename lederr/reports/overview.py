"""An audit's findings, counted by kind, pattern, class and score."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from lederr.reports.patterns import Pattern, pattern_of
from lederr.reports.reviewed import Reviewed, Tally
from lederr.structures import Kind
from lederr.structures.ranking import FindingTable, Variety

LIKELY_SCORE = 0.5
_MAIN_PATTERNS = 8
_BEST_OF_A_GROUP = 2
_WORTH_A_LOOK = 0.2  # five reviews for one error
_SCORE_BINS = 5


def least_worth_a_look(scores_are_chances: bool) -> float:
    return _WORTH_A_LOOK if scores_are_chances else LIKELY_SCORE


@dataclass
class Group:
    """The findings of one kind, or of one pattern."""

    findings: int = 0
    worth_a_look: int = 0
    tally: Tally = field(default_factory=Tally)
    first: list[int] = field(default_factory=list)  # the positions of its best few in the ranking


class Overview:
    def __init__(self, table: FindingTable, least: float, reviewed: Reviewed, task: str) -> None:
        """The `table` is by falling score. From a score of `least`, a finding is worth a look."""
        self.least, self.all = least, Group()
        self.classes = Counter[str]()
        kinds, patterns = defaultdict[str, Group](Group), defaultdict[Pattern, Group](Group)

        def groups_of(variety: Variety) -> tuple[Group, ...]:
            pattern = pattern_of(task, variety.kind, variety.pattern, variety.given, variety.suggested)
            return self.all, kinds[variety.kind], patterns[pattern]

        is_worth, firsts = table.scores >= least, _firsts(table)
        worth = np.bincount(table.variety[is_worth], minlength=len(table.varieties)).tolist()
        for code in sorted(firsts, key=firsts.__getitem__):
            variety = table.varieties[code]
            for group in groups_of(variety):
                group.findings += table.counts[variety]
                group.worth_a_look += worth[code]
                group.first = sorted(group.first + firsts[code])[:_BEST_OF_A_GROUP]
            if worth[code]:
                self.classes[variety.given or variety.suggested or "void"] += worth[code]
        self.waiting = self.all.worth_a_look
        for key, said in reviewed.findings.items():
            if (position := table.position(key)) is not None:
                self.waiting -= bool(is_worth[position])
                for group in groups_of(table.varieties[table.variety[position]]):
                    group.tally.add(said)
        self.images = int(np.count_nonzero(np.bincount(table.images[is_worth])))
        bins = np.bincount(
            (table.scores * _SCORE_BINS).clip(0, _SCORE_BINS - 1).astype(np.int8), minlength=_SCORE_BINS
        ).tolist()
        self.scores = [
            (f"{at / _SCORE_BINS:.1f} to {(at + 1) / _SCORE_BINS:.1f}", bins[at]) for at in reversed(range(_SCORE_BINS))
        ]
        self.kinds = [(Kind(kind), group) for kind, group in sorted(kinds.items(), key=_largest_first)]
        told = [(pattern, group) for pattern, group in patterns.items() if group.worth_a_look or group.tally.judged]
        self.patterns = sorted(told, key=_largest_first)

    @property
    def main_patterns(self) -> list[tuple[Pattern, Group]]:
        return self.patterns[:_MAIN_PATTERNS]


def _firsts(table: FindingTable) -> dict[int, list[int]]:
    """The first few positions of each variety that occurs."""
    positions, firsts = np.arange(len(table)), defaultdict(list)
    for _ in range(_BEST_OF_A_GROUP):
        first = np.full(len(table.varieties), len(table))
        np.minimum.at(first, table.variety, positions)
        for code in np.flatnonzero(first < len(table)).tolist():
            firsts[code].append(int(first[code]))
            positions[first[code]] = len(table)
    return firsts


def _largest_first(named: tuple[object, Group]) -> tuple[int, int]:
    return -named[1].worth_a_look, named[1].first[0]
