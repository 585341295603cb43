"""The commands that fit the state of an audit's folder."""

import os
import shlex
from collections.abc import Mapping
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from lederr.formats.faults import counted
from lederr.formats.table import FORMATS
from lederr.reports.overview import Overview
from lederr.reports.reviewed import Reviewed

_LABELS_TO_DRAW = 300


class Step(NamedTuple):
    purpose: str
    command: str


def next_steps(folder: Path, summary: Mapping[str, Any], overview: Overview, reviewed: Reviewed) -> list[Step]:
    """The most pressing first. Paths are absolute, since a page cannot know where its reader's terminal is."""
    folder, steps = folder.resolve(), []
    has_file = bool(summary["inputs"]["labels"])  # `fix` and `estimate` read it again

    def step(purpose: str, command: str, *options: object) -> None:
        steps.append(Step(purpose, shlex.join(map(str, ["lederr", command, folder, *options]))))

    if reviewed.is_fix_due and has_file:
        purpose = "Write the accepted fixes to a copy of the labels. Your own files stay as they are."
        agree = ("--agree", reviewed.agree) if reviewed.agree else ()
        step(purpose, "fix", "--out", free_output(folder, summary), *agree)
    if overview.waiting and summary["command"] == "inject":
        step("Look through the errors in your browser.", "review")
    elif overview.waiting and overview.all.tally.judged:
        step(f"Go on with the review: {counted(overview.waiting, 'finding')} worth a look still to judge.", "review")
    elif overview.waiting:
        step("Go through the findings in your browser, and accept or reject each fix.", "review")
    elif overview.all.findings and not overview.all.tally.judged:
        step("To be thorough, go through the weak findings in your browser.", "review")
    elif overview.all.findings and has_file and not steps and summary["command"] == "audit":
        if reviewed.has_sample:
            step("All that was worth a look is judged. Estimate how many errors the dataset has.", "estimate")
        else:
            purpose = "All that was worth a look is judged. To learn what the audit missed, draw a sample to review."
            step(purpose, "estimate", "--draw", _LABELS_TO_DRAW)
    return steps


def free_output(folder: Path, summary: Mapping[str, Any]) -> Path:
    """An earlier output may have been edited, or be the labels of this audit."""
    is_file = any(form.name == summary["format"] and form.single_file for form in FORMATS)
    suffix = PureWindowsPath(summary["inputs"]["labels"]["path"]).suffix if is_file else ""
    paths = (folder / f"corrected{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))
