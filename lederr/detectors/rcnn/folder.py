"""A run's folder. Each weights file holds the run's card, and only tensors and plain values."""

import pickle
from pathlib import Path
from typing import Any

import msgspec
import torch
import yaml

from lederr.detectors.rcnn import CHECKPOINT, FINAL
from lederr.detectors.rcnn.card import RunCard
from lederr.support.errors import InputError
from lederr.support.files import atomic, write_text

FORMAT_VERSION = 1
METRICS = "metrics.json"
CONFIG = "config.yaml"
SHARPENER = "sharpener"  # in a weights file. It is None where the run has none, and absent in older runs

Saved = tuple[RunCard, dict[str, Any]]  # what a weights file holds

_HEADING = "# The resolved settings of this lederr training run.\n"


def refuse_foreign_files(run: Path) -> None:
    ours = (run / CONFIG).is_file() and (run / CONFIG).read_bytes().startswith(_HEADING.encode())
    for name in (CONFIG, METRICS):
        if (run / name).exists() and not ours:
            raise InputError(run / name, "is not from a lederr run and would be overwritten; choose another `out`")


def write_config(run: Path, resolved: dict[str, Any]) -> None:
    write_text(run / CONFIG, _HEADING + yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True))


def save_state(path: Path, card: RunCard, **state: Any) -> None:
    with atomic(path) as draft, draft.open("wb") as stream:
        torch.save({"format_version": FORMAT_VERSION, "card": msgspec.json.encode(card).decode(), **state}, stream)


def load_state(path: Path) -> Saved:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        version = state["format_version"] if isinstance(state, dict) else None
        if version == FORMAT_VERSION:
            return msgspec.json.decode(state["card"], type=RunCard), state
    except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError, msgspec.DecodeError) as error:
        raise InputError(path, "is damaged, or was not written by `lederr train`") from error
    raise InputError(path, f"has format version {version}, and this lederr reads version {FORMAT_VERSION}")


def require_final(run: Path) -> None:
    if (run / FINAL).is_file():
        return
    if (run / CHECKPOINT).is_file():
        raise InputError(run, "has not finished training; repeat its training command to resume it")
    raise InputError(run, f"is not a training run: it has no {FINAL}")


def load_final(run: Path) -> Saved:
    require_final(run)
    return load_state(run / FINAL)
