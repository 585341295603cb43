"""The settings of `regions`, apart from it so that reading them does not load scikit-learn."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lederr.detectors.opinions.settings import OpinionSettings
from lederr.detectors.sharpening.settings import SharpenerSettings
from lederr.noise import NoiseSettings
from lederr.support.ranges import Count, Share


@dataclass(frozen=True)
class RegionsSettings:
    """The `regions` section of the configuration; `configs/regions/default.yaml` explains each field."""

    folds: Annotated[int, Meta(ge=2)]
    trees: Count
    rule_weight: Share
    hidden: tuple[str, ...]
    images: Count
    megapixels: Count
    labels: Count
    max_copies: Count
    min_labels: Count
    min_errors: Count
    noise: NoiseSettings
    opinions: OpinionSettings
    sharpener: SharpenerSettings
    retrain_at: Share
