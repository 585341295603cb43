"""Hydra's part: compose `configs/` with a user's overrides, and hand typed settings to the other layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lederr.support.errors import InputError

T = TypeVar("T")

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the folder inside the package; a checkout has it beside.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


@dataclass(frozen=True)
class Config:
    """A resolved configuration as plain values. The defaults live in `configs/` and nowhere else."""

    values: dict[str, Any]

    def section(self, key: str, settings: type[T], **given: Any) -> T:
        """The values under `key` (all of them for "") as the dataclass `settings`. `given` wins where not None."""
        values = (self.values[key] if key else self.values) | {k: v for k, v in given.items() if v is not None}
        try:
            return msgspec.convert(values, settings, strict=False, dec_hook=_to_path)
        except msgspec.ValidationError as error:
            raise InputError(f"setting {key}".strip(), str(error).replace("`$", f"`{key}")) from error


def _to_path(kind: type, value: Any) -> Path:
    if kind is not Path:
        raise NotImplementedError
    return Path(value if isinstance(value, Path) else str(value))


def _composed(folder: Path, name: str, *overrides: str) -> DictConfig:
    with initialize_config_dir(str(folder.resolve()), version_base="1.3"):
        return compose(name, list(overrides))


_shipped = lru_cache(maxsize=32)(_composed)  # composing takes longer than most small commands do


def load_config(overrides: Sequence[str] = (), name: str = "lederr", folder: Path = CONFIG_DIR) -> Config:
    try:
        composed = (_shipped if folder == CONFIG_DIR else _composed)(folder, name, *overrides)
        return Config(cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)))
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).split("Config search path")[0].split("To append to your config")[0].split("full_key")[0]
        raise InputError(" ".join(overrides) or name, " ".join(cause.split()) or str(error.__cause__)) from error
