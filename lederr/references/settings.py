"""The `reference` and `voting` sections of the configuration; their YAML files explain each field."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from lederr.support.ranges import Count, Positive, Share


@dataclass(frozen=True)
class SelfSettings:
    backbone: str
    folds: Annotated[int, Meta(ge=2)]
    epochs: Positive
    min_steps: Count
    max_steps_cpu: Count | None
    max_steps_gpu: Count
    width: Annotated[int, Meta(ge=8)]
    object_side: Positive
    max_zoom: Positive
    max_pixels: Count
    cache_gb: Positive
    cache: Path | None
    # The key of saved predictions holds the `repr`, which must stay as it was in the first release.
    layers: Count | None = field(default=None, repr=False)
    retrain_at: Share = field(default=0.2, repr=False)


@dataclass(frozen=True)
class DetectronSettings:
    weights: Path | None
    classes: Path | None
    trust: bool


@dataclass(frozen=True)
class SamSettings:
    enabled: bool | None
    model: str
    top: Count


@dataclass(frozen=True)
class ReferenceSettings:
    device: str
    min_score: Share
    aliases: dict[str, str] = field(hash=False)
    pretrained: str | None
    self: SelfSettings
    detectron2: DetectronSettings
    sam: SamSettings
    max_side: Count = 2048
    classes: Path | None = None
    side: Annotated[int, Meta(ge=32, le=8192)] | None = None


@dataclass(frozen=True)
class SiglipSettings:
    enabled: bool
    model: str
    top: Count
    prompt: Annotated[str, Meta(pattern=r"\{\}")]


@dataclass(frozen=True)
class VotingSettings:
    threshold: Share
    min_weight: Share
    images: Count
    verdict_weight: Positive
    siglip: SiglipSettings
