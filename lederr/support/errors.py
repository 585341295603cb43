"""The one exception that users see, and the record of a problem that does not stop a run."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path


class InputError(ValueError):
    """Bad input or usage. The command line prints it as one message and exits with status 2."""

    def __init__(self, source: Path | str, cause: str) -> None:
        super().__init__(str(source), cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Fault:
    """Something wrong with one file or annotation. Faults with an equal `cause` are reported as a group."""

    cause: str
    file: str
    detail: str = ""
    advice: str = ""

    @classmethod
    def unreadable(cls, error: InputError) -> "Fault":
        return cls("unreadable file", error.source, error.cause, "Repair or replace the file; it was left out.")


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say what to install, unless every one of `modules` can be imported."""
    absent = [module for module in modules if find_spec(module) is None]
    if absent:
        cause = f'needs {", ".join(absent)}. In lederr\'s checkout, run: pip install ".[{extra}]"'
        raise InputError(purpose, cause)


def has_models() -> bool:
    """Whether the `models` extra is installed."""
    return all(map(find_spec, ("torch", "torchvision", "transformers")))
