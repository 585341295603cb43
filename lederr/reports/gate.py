"""`gate.md`: the result of `audit --fail-on`, short enough for a pull request."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from lederr.formats.faults import counted, printable
from lederr.reports.markdown import as_table
from lederr.reports.next_steps import free_output
from lederr.reports.patterns import title_of
from lederr.reports.reviewed import Said
from lederr.structures import Ranked

MARK = "<!-- lederr gate, format_version 1 -->"
ROWS_SHOWN = 10
_STATES = {True: "new", False: "still open", None: "not compared"}


class OpenFinding(NamedTuple):
    item: Ranked
    is_new: bool | None  # None where it could not be compared
    said: Said | None


@dataclass(frozen=True)
class GateResult:
    """Counts of the findings that score `fail_on` or more."""

    fail_on: float
    open: int
    new: int
    still_open: int
    gone: int | None  # None where that cannot be told
    settled: int
    accepted: int  # of the open
    unaudited_images: int
    has_record: bool  # of an earlier audit
    skipped_lines: int  # of the verdicts
    rows: Sequence[OpenFinding]

    def for_summary(self) -> dict[str, Any]:
        told = ("open", "new", "still_open", "gone", "settled", "unaudited_images")
        return {"fail_on": self.fail_on, "passed": not self.open} | {name: getattr(self, name) for name in told}


def gate_sentences(gate: Mapping[str, Any]) -> list[str]:
    """From the summary's `gate`. They hold no text of the user's."""
    scoring, count = f"a score of {gate['fail_on']:g} or more", gate["open"]
    parts = [f"{gate['new']:,} new", f"{gate['still_open']:,} still open"]
    if rest := count - gate["new"] - gate["still_open"]:
        parts.append(f"{rest:,} not compared")
    told = [
        f"{counted(count, 'finding')} with {scoring} {'is' if count == 1 else 'are'} open: {', '.join(parts)}."
        if count
        else f"No finding with {scoring} is open."
    ]
    if gate["gone"] is not None:
        told.append(f"Gone since the last audit: {gate['gone']:,}.")
    if gate["settled"]:
        told.append(f"Settled as right: {gate['settled']:,}.")
    if unaudited := gate["unaudited_images"]:
        told.append(f"{counted(unaudited, 'image')} could not be audited, so errors there do not count.")
    return told


def gate_page(folder: Path, summary: Mapping[str, Any], result: GateResult) -> str:
    """`folder` is spelled as it was given, so that the commands also work in the reader's own clone."""
    blocks = [
        f"{MARK}\n### Label audit: {'failed' if result.open else 'passed'}",
        " ".join(gate_sentences(summary["gate"])),
    ]
    if result.open:
        header = ["State", "Score", "Image", "Finding", "Verdict", "Key"]
        blocks.append(as_table([header, *(_row(one, summary) for one in result.rows)]))
    if notes := _notes(summary, result):
        blocks.append("\n".join(f"- {note}" for note in notes))

    def step(purpose: str, *words: object) -> None:
        # Unlike a fence, an indent cannot be closed by anything in a folder's name.
        blocks.extend([purpose, f"    {printable(shlex.join(map(str, ['lederr', *words])))}"])

    if result.open > result.accepted:
        step("Next, where you have run this audit: review, and commit the verdicts.", "review", folder)
    if result.accepted and summary["inputs"]["labels"]:
        purpose = "An accepted finding stays open until the labels hold its fix. Write them, and commit them in place:"
        step(purpose, "fix", folder, "--out", free_output(folder, summary))
    return "\n\n".join(blocks) + "\n"


def _row(one: OpenFinding, summary: Mapping[str, Any]) -> list[str]:
    item, verdict = one.item, one.said.word if one.said else ""
    title = title_of(item.finding, summary["classes"], summary["task"])
    return [
        _STATES[one.is_new],
        f"{item.finding.score:.2f}",
        *map(printable, (item.image.name, title, verdict, item.key)),
    ]


def _notes(summary: Mapping[str, Any], result: GateResult) -> list[str]:
    notes = []
    if more := result.open - len(result.rows):
        notes.append(f"{more:,} more are open. `findings.csv` has every finding.")
    if result.open and not result.has_record:
        notes.append("No earlier audit is on record, so every finding without a verdict counts as new.")
    if faults := sum(group["count"] for group in summary["faults"]):
        notes.append(f"The files have {counted(faults, 'fault')}, which `lederr check` lists.")
    if result.open and (lost := len(summary["verdicts"]["lost"])):
        notes.append(f"{counted(lost, 'verdict')} could not be carried over; `summary.json` says why.")
    if result.skipped_lines:
        notes.append("Some lines of `verdicts.jsonl` could not be read, and were skipped.")
    return notes
