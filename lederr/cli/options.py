"""The arguments and options that several commands share."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class TaskName(StrEnum):
    """`structures.Task` again, as importing that loads NumPy and would slow `--help`."""

    BOXES = "boxes"
    INSTANCES = "instances"
    SEMANTIC = "semantic"
    CLASSES = "classes"


_DATA = "Data options"

Labels = Annotated[Path, typer.Argument(metavar="LABELS", help="A label file or folder; its format is detected.")]
AuditFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `audit` or `inject` wrote.")]
Overrides = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Hydra overrides.")]
Images = Annotated[Path | None, typer.Option("--images", metavar="DIR", help="The folder of the images.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same input and seed give the same output.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Cluster = Annotated[str | None, typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run on.")]
Agree = Annotated[
    int | None,
    typer.Option("--agree", min=1, metavar="N", help="Reviewers who must give one verdict; by default a majority."),
]
TaskOption = Annotated[TaskName | None, typer.Option("--task", help="By default detected.", rich_help_panel=_DATA)]
ClassesFile = Annotated[
    Path | None,
    typer.Option("--classes", metavar="FILE", help="One class name a line, in id order.", rich_help_panel=_DATA),
]
Ignore = Annotated[
    int | None, typer.Option("--ignore", metavar="ID", help="A label map's void value.", rich_help_panel=_DATA)
]
Only = Annotated[
    str | None, typer.Option("--only", metavar="NAME,NAME", help="Keep to these classes.", rich_help_panel=_DATA)
]


def keywords(context: typer.Context, *without: str) -> dict[str, Any]:
    """What was typed, for the function that takes each option under the option's own name."""
    return {name: value for name, value in context.params.items() if value is not None and name not in without}


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))
