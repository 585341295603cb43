"""Which of an export's verdicts are new to the log, and what they would replace."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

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
        self._standing = {line for votes in self._votes.values() for line in map(_identity, votes.values())}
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
            if key not in wanted and _identity(line) in self._standing:
                self._add(Judgement(key, self._reviewer, None, self._time, via=via), "withdrawn")
                detail = f"This export no longer holds the {line.verdict} of an earlier one, which is withdrawn."
                remarks.append(Remark("withdrawn", detail, key))
        for key, reply in wanted.items():
            seen = base.seen(reply.claim)
            said = Judgement(key, self._reviewer, reply.verdict, self._time, reply.edit)
            line = replace(said, seen=seen, bulk=reply.is_bulk, via=via)
            votes = self._votes.get(self._audit.key_of_claim(key, seen), {})
            remarks += filter(None, self._weigh(line, reply.is_implied, earlier.get(key), votes))
        return remarks

    def _weigh(
        self, line: Judgement, is_implied: bool, earlier: Judgement | None, votes: Votes
    ) -> Iterator[Remark | None]:
        key, own = line.finding, votes.get(self._reviewer)
        others = {name: one for name, one in votes.items() if name != self._reviewer}
        is_overruled = earlier and _holds(earlier, line)  # it was imported, and has been changed since
        is_outranked = is_implied and (own.via != line.via if own else others)
        if own and _holds(own, line):
            self.counts["known"] += 1
            yield _disagreement(line, others)
        elif is_overruled or is_outranked or (own and not own.via):
            if not is_implied or any(one.verdict is not line.verdict for one in votes.values()):
                stands = _listed({self._reviewer: own} if own else others) or "its withdrawal"
                yield Remark("kept", f"The export's {line.verdict} is not recorded: {stands} stands.", key)
        else:
            self._add(line, "own_fixes" if is_drawn(key) and line.verdict is Verdict.ACCEPT else str(line.verdict))
            if own and (own.verdict, own.edit) != (line.verdict, line.edit):
                yield Remark("replaced", f"This {line.verdict} replaces an earlier import's {own.verdict}.", key)
            yield _disagreement(line, others)

    def _add(self, line: Judgement, tally: str) -> None:
        self._lines.append(line)
        self.counts[tally] += 1

    def write(self) -> None:
        if self._lines:
            append_verdicts(self._audit.log_path, self._lines)


def _identity(line: Judgement) -> object:
    return line.finding, line.reviewer, line.time, line.via


def _holds(stored: Judgement, new: Judgement) -> bool:
    """Whether `new` would add nothing to it."""
    return (stored.verdict, stored.edit) == (new.verdict, new.edit) and (new.bulk or not stored.bulk)


def _listed(votes: Votes) -> str:
    return ", ".join(f"{name}'s {line.verdict}" for name, line in votes.items())


def _disagreement(line: Judgement, others: Votes) -> Remark | None:
    outcome = settle([*others.values(), line])
    if outcome.verdict is line.verdict and not outcome.edits_differ:
        return None
    cause = "has another edit than" if outcome.edits_differ else "is against"
    return Remark("disputed", f"This {line.verdict} {cause} {_listed(others)}, so it does not settle it.", line.finding)
