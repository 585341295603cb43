"""How far a folder's review has come, and whether `fix` has caught up with it."""

from collections.abc import Mapping
from typing import Any

from lederr.audits import files
from lederr.audits.audit import Audit
from lederr.audits.records import is_drawn
from lederr.reports.reviewed import Reviewed, Said, Written
from lederr.structures.verdict import Verdict, Votes, settle

_NOT_ACCEPTED = {*Verdict, "unsettled"}  # as a change log's `why`


def review_state(audit: Audit) -> Reviewed:
    votes, findings = audit.votes(audit.log()), audit.report
    drawn = {key: votes.pop(key) for key in [*votes] if is_drawn(key)}
    elsewhere = {key for key in votes if key not in findings}
    unflagged = elsewhere & audit.sampled.keys()
    changes = _changes_to_these_labels(audit)
    agree = changes["agree"] if changes else None
    # To accept a label of the sample says that it is wrong. Only an edit gives it a fix.
    accepted = {
        key: said
        for key, said in (votes | drawn).items()
        if (outcome := settle(said.values(), agree)).verdict is Verdict.ACCEPT
        and (outcome.edit or key not in unflagged)
    }
    return Reviewed(
        findings={key: Said.of(said) for key, said in votes.items() if key not in elsewhere},
        reviewers=len({name for said in (votes | drawn).values() for name in said}),
        earlier=len(elsewhere - unflagged),
        sampled=len(unflagged),
        drawn=sum(settle(said.values()).verdict is Verdict.ACCEPT for said in drawn.values()),
        has_sample=bool(audit.sampled),
        is_fix_due=_differs(audit, votes, accepted, changes) if changes else _labels_lack_any(audit, accepted),
        agree=agree,
        written=_written(changes) if changes else None,
    )


def _changes_to_these_labels(audit: Audit) -> dict[str, Any] | None:
    """The last change log, unless other labels have been audited since."""
    if (changes := audit.latest_changes()) is None:
        return None
    is_later = _is_newer(audit, files.CHANGES, files.SUMMARY)
    return changes if is_later or changes["labels"]["sha256"] == audit.inputs.labels_sha256 else None


def _written(changes: Mapping[str, Any]) -> Written:
    left_out = sum(one["why"] not in (*_NOT_ACCEPTED, "done") for one in changes["not_applied"])
    return Written(changes["corrected"]["path"], len(changes["changes"]), left_out)


def _differs(
    audit: Audit, votes: Mapping[str, Votes], accepted: Mapping[str, Votes], changes: Mapping[str, Any]
) -> bool:
    """Whether a fix has been accepted, taken back, or perhaps edited or freed of a conflict since `changes`."""
    applied = {audit.present_key(one["key"]) for one in changes["changes"] if one["reviewed"]}
    tried = {audit.present_key(one["key"]) for one in changes["not_applied"] if one["why"] not in _NOT_ACCEPTED}
    unreviewed = {audit.present_key(one["key"]) for one in changes["changes"] if not one["reviewed"]}
    if not applied <= accepted.keys() <= applied | tried or not unreviewed.isdisjoint(votes):
        return True
    has_edits = any(line.edit for said in accepted.values() for line in said.values())
    had_edits = any(one["edited"] for one in changes["changes"])
    had_conflicts = bool(accepted) and any(one["why"] == "conflict" for one in changes["not_applied"])
    return (has_edits or had_edits or had_conflicts) and _is_newer(audit, files.VERDICTS, files.CHANGES)


def _labels_lack_any(audit: Audit, accepted: Mapping[str, Votes]) -> bool:
    carried = audit.summary.get("verdicts", {})
    lost = {audit.present_key(one["key"]) for one in carried.get("lost", ())}
    return len(accepted.keys() - lost) > carried.get("done", 0) or any(key in audit.report for key in accepted)


def _is_newer(audit: Audit, name: str, other: str) -> bool:
    return (audit.path / name).stat().st_mtime_ns > (audit.path / other).stat().st_mtime_ns
