"""The gate of `audit --fail-on`: which findings are open, and which of them the last gate knew."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from operator import neg
from pathlib import Path

from lederr.audits import files
from lederr.audits.audit import Audit
from lederr.audits.carrying import as_seen, heirs_among
from lederr.audits.claims import Claim, unjudged_claim
from lederr.audits.draft import Draft
from lederr.audits.following import Followed, Follower, by_image
from lederr.audits.gate_record import GateRecord, beyond_their_lines, read_gate_record
from lederr.audits.settings import ReportSettings
from lederr.audits.verdicts import VerdictLog
from lederr.config import load_config
from lederr.reports.gate import MARK, ROWS_SHOWN, GateResult, OpenFinding
from lederr.reports.reviewed import Said
from lederr.structures import Dataset
from lederr.structures.ranking import FindingTable
from lederr.structures.verdict import Verdict
from lederr.support.errors import InputError
from lederr.support.lazy import mapped

_MOST_RECORDED = 1000  # open findings: the record is meant to be committed
_SETTLING = (Verdict.REJECT, Verdict.BOTH)


@dataclass(frozen=True)
class Gate:
    fail_on: float
    unread: Collection[int] = ()  # the entries that the detector could not read
    needs_predictions: bool = True

    def unaudited(self, dataset: Dataset) -> set[str]:
        """The names of the images of which it can say nothing."""
        return {
            entry.image.name
            for at, entry in enumerate(dataset.entries)
            if at in self.unread or (self.needs_predictions and entry.prediction is None)
        }


class _Standing:
    """The findings of a table that reach a score. They lead it, so nothing here grows with the table."""

    def __init__(self, table: FindingTable, claims: Sequence[Claim], log: VerdictLog, least: float) -> None:
        self.count = bisect_right(table.scores, -least, key=neg)
        keys_at: dict[int, set[str]] = defaultdict(set)
        for claim in claims:
            for position in table.positions(claim.keys).tolist():
                if position < self.count:
                    keys_at[position].update(claim.keys)
        self.said = {at: Said.of(votes) for at, keys in keys_at.items() if (votes := log.votes(keys))}
        self.settled = {at for at, said in self.said.items() if said.verdict in _SETTLING}
        top = list(islice((at for at in range(self.count) if at not in self.settled), _MOST_RECORDED + 1))
        self.top, self.is_cut = top[:_MOST_RECORDED], len(top) > _MOST_RECORDED
        self.complete_from = math.nextafter(table.scores[top[-1]], 2) if self.is_cut else least


def checked_gate(fail_on: object, report: ReportSettings) -> Gate:
    if isinstance(fail_on, bool) or not isinstance(fail_on, Real) or not 0 <= (score := float(fail_on)) <= 1:
        raise InputError("--fail-on", f"must be a score between 0 and 1, not {fail_on!r}")
    # What scores under the default was never a finding, so 0 means any finding.
    if score < report.min_score and load_config().section("report", ReportSettings).min_score < report.min_score:
        cause = f"{score:g} lies under report.min_score={report.min_score:g}, which would hide findings from the gate"
        raise InputError("--fail-on", cause)
    return Gate(score)


def refuse_foreign_files(folder: Path) -> None:
    """Before any work: a gate replaces these two."""
    record, page = folder / files.GATE_RECORD, folder / files.GATE_PAGE
    is_ours = {record: read_gate_record(record) is not None, page: _is_our_page(page)}
    for path, ours in is_ours.items():
        if not ours and path.exists() and (path.is_dir() or path.stat().st_size):
            raise InputError(path, "was not written by `lederr audit --fail-on`; move it, or choose another --out")


def _is_our_page(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(MARK.encode())


def remove_gate_page(folder: Path) -> None:
    """After an audit without a gate, it would tell of other findings than the folder has."""
    if _is_our_page(page := folder / files.GATE_PAGE):
        page.unlink()


def hold_to_gate(
    gate: Gate, earlier: Audit, dataset: Dataset, draft: Draft, claims: Sequence[Claim]
) -> tuple[GateResult, GateRecord]:
    """The `claims` have been carried over to the `draft`."""
    log, unaudited = earlier.log(), gate.unaudited(dataset)
    now = _Standing(draft.table, claims, log, gate.fail_on)
    before = read_gate_record(earlier.path / files.GATE_RECORD) or _record_of(earlier, claims, log, gate.fail_on)
    known = before.open if before else ()
    found, unmatched = _found_again(known, now, earlier, dataset, draft)
    unseen, gone = [], 0
    for claim in unmatched:
        *_, seen = claim.seen.values()
        if seen.image.file_name in unaudited:  # nobody has looked, so it stays on record
            unseen.append(claim)
        else:
            gone += seen.claim.score >= gate.fail_on

    # One that has a verdict is not new, whatever is on record. Beneath the record's reach, nothing can be said.
    reach, scores = before.complete_from if before else 0, draft.table.scores
    known_at = {at for at in (*found, *now.said) if at not in now.settled}
    new_at = {at for at in now.top if at not in known_at and scores[at] >= reach}
    shown = sorted(now.top, key=lambda at: at not in new_at)[:ROWS_SHOWN]
    result = GateResult(
        fail_on=gate.fail_on,
        open=now.count - len(now.settled),
        new=len(new_at),
        still_open=len(known_at),
        gone=None if before is None or (now.is_cut and gone) else gone,
        settled=len(now.settled),
        accepted=sum(said.verdict is Verdict.ACCEPT for said in now.said.values()),
        unaudited_images=len(unaudited),
        has_record=before is not None,
        skipped_lines=len(log.notices),
        rows=[
            OpenFinding(draft[at], True if at in new_at else False if at in known_at else None, now.said.get(at))
            for at in shown
        ],
    )
    still_there = [unjudged_claim(as_seen(draft[at], draft)) for at in now.top]
    return result, GateRecord(now.complete_from, still_there + unseen, beyond_their_lines(claims, log))


def _record_of(earlier: Audit, claims: Sequence[Claim], log: VerdictLog, fail_on: float) -> GateRecord | None:
    """What a gate would have recorded of the folder's last audit, which had none."""
    if not (earlier.path / files.ERRORS).exists():
        return None
    then = _Standing(earlier.report.table, claims, log, fail_on)
    keys = (earlier.report.table.keys[at].decode() for at in then.top)
    known = [unjudged_claim(seen) for key in keys if (seen := earlier.seen(key))]
    return GateRecord(then.complete_from, known)


def _found_again(
    known: Sequence[Claim], now: _Standing, earlier: Audit, dataset: Dataset, draft: Draft
) -> tuple[set[int], list[Claim]]:
    """The positions of the findings that make a `known` claim again, and the claims that none makes."""
    table, rows = draft.table, defaultdict[int, list[int]](list)
    positions = ((key, table.position(key)) for claim in known for key in claim.keys)
    by_key = {key: at for key, at in positions if at is not None and at < now.count}
    found, left = set(by_key.values()), [claim for claim in known if by_key.keys().isdisjoint(claim.keys)]
    for at in sorted({*now.top, *now.settled}):
        rows[int(table.images[at])].append(at)
    if not (left and rows):
        return found, left
    # An image that was deleted is sought among these alone, and not in the labels of a million others.
    indices = list(rows)
    part = replace(dataset, entries=[dataset.entries[index] for index in indices])
    hashes = mapped(lambda index: draft.images[index].sha256, indices)
    follower = Follower(earlier, part, draft.scribe.min_area, hashes, is_part=True)
    # All are followed, since a merged record can have one claim under two keys.
    followed = [one for one in follower.follow(known, VerdictLog({}, [])) if by_key.keys().isdisjoint(one.claim.keys)]
    heirs: dict[int, Followed] = {}
    for index, here in by_image(followed).items():
        heirs |= heirs_among(here, {at: draft[at] for at in rows[indices[index]] if at not in found}, follower)
    made_again = set(heirs.values())
    return found | heirs.keys(), [one.claim for one in followed if one not in made_again]
