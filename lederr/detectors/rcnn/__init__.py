"""The paper's detector: a one-class Cascade Mask R-CNN on composites. Importing this package loads no torch."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from lederr.detectors.base import Detector
from lederr.detectors.rcnn.settings import CascadeSettings
from lederr.support.errors import InputError, require_extra

FINAL = "model_final.pth"
CHECKPOINT = "checkpoint.pth"


def is_run(folder: Path) -> bool:
    return (folder / FINAL).is_file() or (folder / CHECKPOINT).is_file()


def require_detectron2(purpose: str) -> None:
    if find_spec("detectron2") is None:
        cause = "needs detectron2. `make env` installs it where micromamba, mamba or conda is on the PATH"
        raise InputError(purpose, f"{cause}; docs/install.md gives the other ways")
    require_extra("models", purpose, "torch", "timm", "tensorboard")


def load_run(run_dir: Path) -> Detector:
    """The detector that `lederr train` left in `run_dir`."""
    require_detectron2(str(run_dir))
    from lederr.detectors.rcnn.detector import CascadeDetector

    return CascadeDetector(run_dir)


def regions_with_cascade(settings: CascadeSettings, min_area: int, seed: int, folder: Path) -> Callable[..., Detector]:
    """It takes the arguments of `Regions`."""
    require_detectron2("--detector cascade")
    from lederr.detectors.rcnn.halves import Plan
    from lederr.detectors.rcnn.in_audit import RegionsWithCascade

    return partial(RegionsWithCascade, plan=Plan.of(settings, min_area, seed), folder=folder)
