"""`gate.jsonl`: what a gate knew, for an audit in a clone that has nothing else but the verdicts.

It has a line for each claim, in a fixed order, so that git can merge two of them by keeping the lines of both.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lederr.audits.claims import Claim, seen_in_lines
from lederr.audits.files import FORMAT_VERSION, check_version
from lederr.audits.records import Seen, is_whole
from lederr.audits.verdicts import VerdictLog
from lederr.support.errors import InputError


@dataclass(frozen=True)
class GateRecord:
    complete_from: float  # every open finding of this score or more is among the `open`
    open: Sequence[Claim]
    judged: Sequence[Claim] = ()  # of which audits have learned more than their verdicts' lines say


class _Line(msgspec.Struct, omit_defaults=True):
    format_version: int
    complete_from: float | None = None
    open: Claim | None = None
    judged: Claim | None = None


def read_gate_record(path: Path) -> GateRecord | None:
    """None where there is none. Other lines, such as the marks of a merge conflict, are skipped."""
    try:
        texts = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    lines, decoder = [], msgspec.json.Decoder(_Line)
    for text in texts:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            lines.append(decoder.decode(text))
    for line in lines:
        check_version(path, line.format_version)
    if not (floors := [line.complete_from for line in lines if line.complete_from is not None]):
        return None
    return GateRecord(max(floors), _once(line.open for line in lines), _once(line.judged for line in lines))


def _once(claims: Iterable[Claim | None]) -> list[Claim]:
    """A merge leaves both branches' lines about one key."""
    kept, taken = [], set[str]()
    for claim in filter(None, claims):
        if claim.keys and claim.seen and all(map(is_whole, claim.seen.values())) and taken.isdisjoint(claim.keys):
            kept.append(claim)
            taken.update(claim.keys)
    return kept


def gate_record_text(record: GateRecord) -> bytes:
    lines = [_Line(FORMAT_VERSION, record.complete_from)]
    lines += [_Line(FORMAT_VERSION, open=one) for one in sorted(record.open, key=lambda one: one.keys)]
    lines += [_Line(FORMAT_VERSION, judged=one) for one in sorted(record.judged, key=lambda one: one.keys)]
    return msgspec.json.Encoder(order="deterministic").encode_lines(lines)


def beyond_their_lines(claims: Iterable[Claim], log: VerdictLog) -> list[Claim]:
    """Those that the `log` alone might not lead to again, as after a class was renamed or for a line without `seen`."""

    def known_by(seen: Seen | None) -> object:
        return seen and (seen.image.traits, seen.renamed)

    kept = []
    for claim in claims:
        keys = [key for key in claim.keys if key in log.lines]
        seen = {key: claim.seen[key] for key in keys if key in claim.seen}
        if seen and (len(keys) > 1 or known_by(seen[keys[0]]) != known_by(seen_in_lines(log, keys[0]))):
            kept.append(Claim(keys, seen, {one.audit for one in seen.values()}))
    return kept


def with_recorded(stored: Sequence[Claim], path: Path, log: VerdictLog) -> Sequence[Claim]:
    """The folder's own claims, and what the record at `path` knows of verdicts that no audit here has followed."""
    followed = {key for claim in stored if claim.seen for key in claim.keys}
    if log.lines.keys() <= followed or (record := read_gate_record(path)) is None:
        return stored
    added = [one for one in record.judged if followed.isdisjoint(one.keys) and any(map(log.lines.get, one.keys))]
    keys = {key for claim in added for key in claim.keys}
    return [*(claim for claim in stored if keys.isdisjoint(claim.keys)), *added]
