"""What a report may know of the verdicts. It gets passed around, so no reviewer's name or note is among it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lederr.structures.verdict import Verdict, Votes, settle


class Said(NamedTuple):
    """What the reviewers of one finding settle."""

    verdict: Verdict | None  # None where they do not agree
    looked_at: bool  # by anyone; otherwise it was only judged along with its group
    is_edited: bool  # so what is written is not the suggested fix

    @classmethod
    def of(cls, votes: Votes) -> "Said":
        outcome, looked_at = settle(votes.values()), not all(line.bulk for line in votes.values())
        return cls(outcome.verdict, looked_at, bool(outcome.edit or outcome.edits_differ))

    @property
    def word(self) -> str:
        return self.verdict.value if self.verdict else "disputed"


@dataclass
class Tally:
    verdicts: Counter[Verdict | None] = field(default_factory=Counter)
    looked_at: int = 0
    accepted_on_sight: int = 0

    def add(self, said: Said) -> None:
        self.verdicts[said.verdict] += 1
        self.looked_at += said.looked_at
        self.accepted_on_sight += said.looked_at and said.verdict is Verdict.ACCEPT

    @property
    def judged(self) -> int:
        return self.verdicts.total()


class Written(NamedTuple):
    """What the last `fix` of these labels did."""

    path: str
    applied: int
    not_applied: int


@dataclass(frozen=True)
class Reviewed:
    findings: Mapping[str, Said] = field(default_factory=dict)  # by key
    reviewers: int = 0
    earlier: int = 0  # judged findings that this audit does not have
    sampled: int = 0  # judged labels of the sample that nothing flagged
    drawn: int = 0  # objects that a reviewer drew
    has_sample: bool = False
    is_fix_due: bool = False  # `fix` would write something that it has not
    agree: int | None = None  # the --agree of the last `fix`
    written: Written | None = None
