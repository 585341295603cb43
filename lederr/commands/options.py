"""The options that the commands share."""

import os
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from lederr.config import Config
from lederr.formats.options import DataOptions
from lederr.support.errors import InputError

PathName = str | PathLike[str]
Names = str | Sequence[str]
Model = PathName | Callable[[Any], Any]


def optional_path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name)


def references_in(reference: Any) -> list[Any]:
    """From a name, a path or a function, or from several."""
    several = (
        reference
        if isinstance(reference, Iterable) and not (isinstance(reference, str) or callable(reference))
        else [reference]
    )
    named = [os.fspath(one) if isinstance(one, PathLike) else one for one in several]
    if wrong := [one for one in named if not isinstance(one, str) and not callable(one)]:
        raise InputError("reference", f"must be a model's name or file, or a function, not {type(wrong[0]).__name__}")
    return named


def refuse_under_one(option: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise InputError(option, f"must be 1 or more, not {value}")


def names_in(names: Names | None) -> Sequence[str] | None:
    """From a list, or from one text with commas."""
    return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names


def data_options(
    config: Config, task: str | None, classes: PathName | None, ignore: int | None, only: Names | None
) -> DataOptions:
    """The `data` section, with the arguments on top."""
    only = names_in(only)
    return config.section("data", DataOptions, task=task, classes=optional_path(classes), ignore=ignore, only=only)
