"""What verdicts are about. A claim outlasts the audit that made it, and may get a new key from each later one."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from lederr.audits.files import FORMAT_VERSION, check_version
from lederr.audits.records import UNFLAGGED, Seen, is_drawn, is_whole
from lederr.audits.verdicts import VerdictLog
from lederr.support.errors import InputError
from lederr.support.files import read_json_object, write_json


class Claim(msgspec.Struct):
    keys: list[str]  # oldest first
    seen: dict[str, Seen] = {}  # for the keys that have been judged
    audits: set[str] = set()  # those that had it among their findings


def unjudged_claim(seen: Seen) -> Claim:
    return Claim([seen.claim.key], {seen.claim.key: seen}, {seen.audit})


def read_claims(path: Path) -> list[Claim]:
    if not path.exists():
        return []
    stored = read_json_object(path)
    check_version(path, stored.get("format_version"))
    try:
        return msgspec.convert(stored.get("claims"), list[Claim])
    except msgspec.ValidationError as error:
        raise InputError(path, f"was not written by `lederr audit`: {error}") from error


def write_claims(path: Path, claims: Sequence[Claim]) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, "claims": msgspec.to_builtins(claims, order="deterministic")})


def judged_claims(stored: Sequence[Claim], log: VerdictLog, in_report: Callable[[str], Seen | None]) -> list[Claim]:
    """Every claim that has or had a line in `log`. What was seen is `stored`, in the line, or `in_report`."""
    known = {key for claim in stored for key in claim.keys}
    claims = [Claim(claim.keys, dict(claim.seen), set(claim.audits)) for claim in stored]
    claims += [Claim([key]) for key in log.lines if key not in known]
    for claim in claims:
        for key in claim.keys:
            if key in log.lines and key not in claim.seen and (seen := seen_in_lines(log, key) or in_report(key)):
                claim.seen[key] = seen
                claim.audits.add(seen.audit)
    return claims


class PastFinding(NamedTuple):
    """One that was judged, and that the latest audit does not have."""

    keys: list[str]
    judged_key: str
    seen: Seen


def past_findings(claims: Sequence[Claim], present: Container[str]) -> list[PastFinding]:
    gone = (claim for claim in claims if not any(key in present for key in claim.keys))
    past = (PastFinding(one.keys, key, seen) for one in gone for key, seen in list(one.seen.items())[-1:])
    found = (one for one in past if one.seen.claim.kind != UNFLAGGED and not is_drawn(one.judged_key))
    return [one for one in found if one.judged_key in one.keys]


def seen_in_lines(log: VerdictLog, key: str) -> Seen | None:
    for line in reversed(log.in_order([key])):
        with suppress(msgspec.ValidationError):  # the verdict counts without it
            if is_whole(seen := msgspec.convert(line.seen, Seen)):
                return seen
    return None
