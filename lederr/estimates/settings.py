"""What a user can say about an estimate."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(gt=0, le=0.5)]


@dataclass(frozen=True)
class EstimateSettings:
    """The `estimate` section of the configuration; `configs/estimate/default.yaml` explains each field."""

    bands: tuple[Share, ...]
    least_rate: Share
    missing_share: Annotated[float, Meta(ge=0, le=100)]
    min_verdicts: Count
    threshold: Annotated[float, Meta(ge=0, le=1)]
    next_reviews: Count
    confident_images: Count
    confident_whole_images: Count
