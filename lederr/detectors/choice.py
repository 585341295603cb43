"""The detector that a name or a training run's folder stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lederr.detectors.base import Detector
from lederr.detectors.candidates import Scope
from lederr.detectors.difference import Difference
from lederr.detectors.rcnn import is_run, load_run, regions_with_cascade
from lederr.detectors.rcnn.settings import CascadeSettings
from lederr.detectors.regions.settings import RegionsSettings
from lederr.detectors.rules.detector import Rules
from lederr.detectors.rules.settings import RulesSettings
from lederr.support.errors import InputError

NAMES = ("regions", "difference", "confident", "uncertainty")
DEFAULT = NAMES[0]
CASCADE = "cascade"

Maker = Callable[[Scope], Detector | Rules]


@dataclass(frozen=True)
class DetectorSettings:
    regions: RegionsSettings
    rules: RulesSettings
    cascade: CascadeSettings


def is_trained_run(name: str) -> bool:
    """Runs were called `cascade` before the detector was, so such a folder wins."""
    return name not in NAMES and (name != CASCADE or is_run(Path(name)))


def whole_image_detector(name: str, settings: DetectorSettings, min_score: float) -> Maker:
    from lederr.detectors.whole.baselines import ConfidentMargin, Margin
    from lederr.detectors.whole.detector import WholeImages

    if name == DEFAULT:
        learned = partial(WholeImages, min_score=min_score)
        return lambda scope: Rules(scope, learned(scope)) if settings.rules.enabled else learned(scope)
    if (baseline := {"difference": Margin, "confident": ConfidentMargin}.get(name)) is None:
        raise InputError(name, f"is no detector for labels of whole images. Choose {DEFAULT}, difference or confident.")
    return partial(baseline, min_score=min_score)


def trained_run(name: str) -> Detector:
    if not Path(name).is_dir():
        cause = f"is no detector. Choose one of {', '.join(NAMES)}, {CASCADE}, or the folder of a `lederr train` run."
        raise InputError(name, cause)
    return load_run(Path(name))


def named_detector(
    name: str, settings: DetectorSettings, folder: Path, min_score: float, seed: int, kept: Path | None = None
) -> Maker:
    """What it lacks shows now, before the long work that gives the scope. `cascade` keeps its runs in `folder`,
    and the small networks go to `kept`.

    The rules join only our own two, so that each baseline stays what it was published as.
    """
    # Each import loads a part of scikit-learn, which takes a second.
    if name in (DEFAULT, CASCADE):
        from lederr.detectors.regions.detector import Regions

        regions, cascade, rules = settings.regions, settings.cascade, settings.rules
        make = Regions if name == DEFAULT else regions_with_cascade(cascade, regions.noise.min_area, seed, folder)
        learned = partial(make, min_score=min_score, seed=seed, settings=regions, kept=kept)
        return lambda scope: Rules(scope, learned(scope)) if rules.enabled else learned(scope)
    baseline = Difference
    if name == "uncertainty":
        from lederr.detectors.uncertainty import Uncertainty

        baseline = Uncertainty
    elif name == "confident":
        from lederr.detectors.confident import Confident

        baseline = Confident
    return partial(baseline, min_score=min_score, seed=seed)
