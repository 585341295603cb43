"""The `lederr` command."""

import io
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from lederr import __version__
from lederr.support.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_COMMANDS = (
    "demo", "audit", "check", "review", "fix", "export", "import_", "estimate", "compare", "card",
    "inject", "predict", "train", "evaluate", "benchmark",
)  # fmt: skip
for _name in _COMMANDS:
    app.command(_name.removesuffix("_"))(import_module(f"lederr.cli.commands.{_name}").command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lederr {__version__}")
        raise typer.Exit


@app.callback()
def _lederr(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find wrong labels in detection and segmentation datasets."""


def main(arguments: list[str] | None = None) -> None:
    # Unwinding, unlike the default of dying at once, removes the drafts of half-written outputs.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # as on standard error, for names that the terminal cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="lederr")
    except InputError as error:
        print(f"lederr: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"lederr: {error.filename or 'error'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(2)
