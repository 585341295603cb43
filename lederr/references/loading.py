"""Which file runs which model. A new sort of model is a file here, and a line in LOADERS."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lederr.references.settings import ReferenceSettings
from lederr.structures import Region, Task
from lederr.support.errors import InputError, require_extra
from lederr.support.workers import Workers


class FrozenModel(Protocol):
    """Its classes are indices into `names`. `tasks` are those whose output it can give."""

    names: list[str]
    tasks: frozenset[Task]
    is_multi_label: bool  # of a classifier: its chances do not exclude each other

    def objects(self, pixels: NDArray[np.uint8], min_score: float, with_masks: bool) -> list[Region]: ...

    def probabilities(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(C, h, w) at any resolution."""

    def chances(self, pixels: NDArray[np.uint8]) -> NDArray[np.floating]:
        """(C,) for the whole image, from a classifier."""


_MODELS = ("torch", "torchvision", "timm", "transformers")


class Loader(NamedTuple):
    suffixes: tuple[str, ...]  # of the files that it takes; none takes any name
    module: str
    model: str  # what the module makes its FrozenModel with, from the name and the settings
    package: str = ""  # what it needs ...
    needs_extra: bool = True  # ... and whether also the `models` extra
    inputs: str = ""  # the module's function of the same two, where the named file is not the whole model
    is_their_own: bool = False  # people train such a model on the very dataset that they then audit

    def get(self, attribute: str) -> Any:
        """Imported late, as torch is optional and saved predictions need none."""
        return getattr(import_module(f"lederr.references.{self.module}"), attribute)


LOADERS = (
    Loader((".pt",), "ultralytics", "UltralyticsModel", "ultralytics", needs_extra=False, is_their_own=True),
    Loader((".onnx",), "onnx", "open_model", "onnxruntime", False, inputs="model_inputs", is_their_own=True),
    Loader((".yaml", ".yml"), "detectron", "DetectronModel", "detectron2", inputs="config_inputs"),
    Loader((), "huggingface", "open_model"),
)


def loader_of(name: str) -> Loader:
    return next(one for one in LOADERS if not one.suffixes or Path(name).suffix.lower() in one.suffixes)


def require_models(name: str) -> None:
    if (loader := loader_of(name)).is_their_own and not Path(name).is_file():
        raise InputError(name, "no such file")
    if loader.needs_extra:
        require_extra("models", f"--reference {name}", *_MODELS)
    if loader.package and not find_spec(loader.package):
        raise InputError(name, f"needs {loader.package}; docs/install.md says how to add it")


@lru_cache(maxsize=1)
def load_model(name: str, settings: ReferenceSettings, key: str) -> FrozenModel:
    """Once in each process. `key` tells apart the contents that a path has had."""
    loader = loader_of(name)
    return loader.get(loader.model)(name, settings)


class Abilities(NamedTuple):
    names: list[str]
    tasks: frozenset[Task]


def abilities_of(name: str, settings: ReferenceSettings, key: str, workers: Workers) -> Abilities:
    """Asked of a worker, so that a cluster's client never holds the model."""

    def ask() -> Abilities:
        model = load_model(name, settings, key)
        return Abilities(model.names, model.tasks)

    return workers.call(ask)


@contextmanager
def loading_from_hub(name: str) -> Iterator[None]:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    with loading(name):
        yield


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Hubs, configs and weight files fail in many ways, and each is the input's fault."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(name, f"cannot be loaded as a model: {cause}") from error
