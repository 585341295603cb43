"""The section `sharpener`; `configs/sharpener/default.yaml` explains each field."""

from dataclasses import dataclass

from lederr.support.ranges import Count, Positive


@dataclass(frozen=True)
class SharpenerSettings:
    enabled: bool
    min_blurred: Count
    epochs: Positive
    max_steps: Count
    megapixels: Count
