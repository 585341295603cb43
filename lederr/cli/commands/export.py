"""`lederr export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from lederr.cli import options
from lederr.support.progress import say


def command(
    context: typer.Context,
    folder: options.AuditFolder,
    to: Annotated[str, typer.Option("--to", metavar="TOOL", help="cvat or label-studio.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new folder for the tool's files.")],
    top: Annotated[
        int | None, typer.Option("--top", metavar="N", help="How many findings; by default up to 200 worth a look.")
    ] = None,
    images: options.Images = None,
    image_url: Annotated[
        str | None, typer.Option("--image-url", metavar="URL", help="Where Label Studio will find the folder images/.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write the best findings, with their images and labels, for CVAT or Label Studio."""
    from lederr.commands.export import export
    from lederr.formats.faults import counted
    from lederr.formats.handover.tools import TOOLS

    done = export(**options.keywords(context, "as_json"))
    if as_json:
        options.print_json(done)
        return
    for notice in done["notices"]:
        say(f"Notice: {notice}")
    print(f"{counted(done['counts']['findings'], 'finding')} in {counted(done['counts']['images'], 'image')}: {out}")
    print(f"{TOOLS[to].steps}\nThen run: lederr import {shlex.quote(str(folder))} EXPORT")
