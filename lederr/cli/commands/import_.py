"""`lederr import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lederr.cli import options
from lederr.support.progress import say

_VERDICTS = ("accept", "reject", "both", "neither", "unsure")
_OTHER_COUNTS = {
    "own_fixes": "Changes where no finding was",
    "known": "Recorded before",
    "left_open": "Findings left open",
}


def command(
    context: typer.Context,
    folder: options.AuditFolder,
    export: Annotated[Path, typer.Argument(metavar="EXPORT", help="CVAT's ZIP or XML, or Label Studio's JSON.")],
    reviewer: Annotated[
        str | None, typer.Option("--reviewer", metavar="NAME", help="Whose verdicts; by default the tool's name.")
    ] = None,
    reject_rest: Annotated[
        bool, typer.Option("--reject-rest", help="People saw every image in it: reject what they left alone.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Record what people changed in CVAT or Label Studio as verdicts."""
    from lederr.commands.import_ import import_

    done = import_(**options.keywords(context, "as_json"))
    if as_json:
        options.print_json(done)
        return
    for notice in done["notices"]:
        say(f"Notice: {notice}")
    print("\n".join(_summary(done)))


def _summary(done: dict[str, Any]) -> list[str]:
    from lederr.formats.faults import counted, printable

    counts, remarks = done["counts"], done["remarks"]
    verdicts = ", ".join(f"{counts[name]:,} {name}" for name in _VERDICTS if counts[name]) or "none"
    lines = [f"New verdicts of {done['reviewer']} in {counted(counts['images'], 'image')}: {verdicts}"]
    lines += [f"{title}: {counts[name]:,}" for name, title in _OTHER_COUNTS.items() if counts[name]]
    lines += [f"To look into: {len(remarks):,}"] * bool(remarks)
    return lines + [printable(f"  {one['key'] or '-'}  {one['file_name']}  {one['detail']}") for one in remarks]
