"""Which of an export's verdicts are new to the log, and what they would replace."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from lederr.audits.audit import Audit
from lederr.audits.exchange.answers import Reply
from lederr.audits.exchange.batch import Baseline
from lederr.audits.exchange.changes import Remark
from lederr.audits.records import is_drawn
from lederr.audits.verdicts import VerdictLog, append_verdicts
from lederr.structures.verdict import Judgement, Verdict, Votes, settle


class Recorder:
    """A reviewer's imported verdicts on an image follow their latest import of it. No other verdict is touched."""

    def __init__(self, audit: Audit, log: VerdictLog, reviewer: str) -> None:
        self._audit, self._reviewer, self._votes = audit, reviewer, audit.votes(log)
        self._time = datetime.now(UTC).isoformat(timespec="microseconds")
        self._lines: list[Judgement] = []
        self._standing = {line for votes in self._votes.values() for line in map(_said, votes.values())}
        self._imported: dict[str, dict[str, Judgement]] = defaultdict(dict)  # by image, then by key
        for line in log.in_order(log.lines):
            if line.via and line.reviewer == reviewer:
                self._imported[line.via][line.finding] = line
        self.counts = Counter(dict.fromkeys([*map(str, Verdict), "own_fixes", "withdrawn", "known"], 0))

    @property
    def votes_of_others(self) -> dict[str, Votes]:
        """Without this reviewer's imports, so that importing again starts from the same state."""
        return {
            key: {name: line for name, line in votes.items() if name != self._reviewer or not line.via}
            for key, votes in self._votes.items()
        }

    def take(self, base: Baseline, via: str, replies: Sequence[Reply]) -> list[Remark]:
        earlier, remarks = self._imported.get(via, {}), []
        wanted = {reply.claim.key: reply for reply in replies}
        for key, line in earlier.items():
            if key not in wanted and _said(line) in self._standing:
                self._add(Judgement(key, self._reviewer, None, self._time, via=via), "withdrawn")
                detail = f"This export no longer holds the {line.verdict} of an earlier one, which is withdrawn."
                remarks.append(Remark("withdrawn", detail, key))
        for key, reply in wanted.items():
            seen = base.seen(reply.claim)
            line = Judgement(
                key, self._reviewer, reply.verdict, self._time, reply.edit, None, None, seen, reply.is_bulk, via
            )
            votes = self._votes.get(self._audit.key_of_claim(key, seen), {})
            if remark := self._weigh(line, reply.is_implied, earlier.get(key), votes):
                remarks.append(remark)
        return remarks

    def _weigh(self, line: Judgement, is_implied: bool, earlier: Judgement | None, votes: Votes) -> Remark | None:
        key, own = line.finding, votes.get(self._reviewer)
        others = {name: one for name, one in votes.items() if name != self._reviewer}
        if own and _is_alike(own, line):
            self.counts["known"] += 1
            return _disagreement(line, others)
        is_overruled = earlier and _is_alike(earlier, line)
        is_outranked = is_implied and (own.via != line.via if own else others)
        if is_overruled or is_outranked or (own and not own.via):
            if is_implied and all(one.verdict is line.verdict for one in votes.values()):
                return None
            stands = f"{self._reviewer}'s {own.verdict}" if own else _listed(others) or "its withdrawal"
            return Remark("kept", f"The export's {line.verdict} is not recorded: {stands} stands.", key)
        self._add(line, "own_fixes" if is_drawn(key) and line.verdict is Verdict.ACCEPT else str(line.verdict))
        replaced = own and Remark("replaced", f"This {line.verdict} replaces an earlier import's {own.verdict}.", key)
        return _disagreement(line, others) or replaced

    def _add(self, line: Judgement, tally: str) -> None:
        self._lines.append(line)
        self.counts[tally] += 1

    def write(self) -> None:
        if self._lines:
            append_verdicts(self._audit.log_path, self._lines)


def _said(line: Judgement) -> object:
    return line.finding, line.reviewer, line.time, line.via


def _is_alike(first: Judgement, second: Judgement) -> bool:
    return (first.verdict, first.edit) == (second.verdict, second.edit) and (second.bulk or not first.bulk)


def _listed(votes: Votes) -> str:
    return ", ".join(f"{name}'s {line.verdict}" for name, line in votes.items())


def _disagreement(line: Judgement, others: Votes) -> Remark | None:
    outcome = settle([*others.values(), line])
    if outcome.verdict is line.verdict and not outcome.edits_differ:
        return None
    cause = "has another edit than" if outcome.edits_differ else "is against"
    return Remark("disputed", f"This {line.verdict} {cause} {_listed(others)}, so it does not settle it.", line.finding)
