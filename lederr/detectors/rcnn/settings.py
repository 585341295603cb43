"""The sections of `configs/train.yaml`, which explains each field."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from lederr.composite import ChannelGroups
from lederr.detectors.sharpening.settings import SharpenerSettings
from lederr.formats.options import DataOptions
from lederr.noise import NoiseSettings
from lederr.references.settings import ReferenceSettings
from lederr.support.ranges import Count, Positive, Share
from lederr.support.workers import Workers

NonNegative = Annotated[int, Meta(ge=0)]
SideLength = Annotated[int, Meta(ge=64)]


@dataclass(frozen=True)
class ModelSettings:
    backbone: str
    pretrained: bool
    levels: Annotated[int, Meta(ge=2, le=4)]
    cascade: bool
    width: Count
    hidden: Count
    mask_convs: NonNegative
    smallest_anchor: Count
    proposals: Count
    rois: Count
    roi_samples: NonNegative
    region_proposals: bool
    region_head: bool

    @property
    def uses_regions(self) -> bool:
        return self.region_proposals or self.region_head


@dataclass(frozen=True)
class CropSettings:
    size: SideLength
    zoom: tuple[Positive, Positive]
    mirror: bool
    jitter: Share
    max_side: SideLength | None
    copies: Count | None
    focus: Share


@dataclass(frozen=True)
class SolverSettings:
    steps: Count
    batch: Count
    learning_rate: Positive
    weight_decay: Share
    warmup: Share
    precision: Literal["auto", "fp32", "bf16", "fp16"]


@dataclass(frozen=True)
class InferenceSettings:
    tile: SideLength
    overlap: NonNegative
    min_score: Share
    snap: bool
    rule_weight: Share
    in_log_odds: bool = False  # older runs lack it, and keep their scores

    def __post_init__(self) -> None:
        if 2 * self.overlap > self.tile:
            raise ValueError("the overlap must be at most half of the tile")


@dataclass(frozen=True)
class RuntimeSettings:
    device: Literal["auto", "cpu", "cuda"]
    workers: NonNegative
    cache_mb: NonNegative
    checkpoint_every: Count
    log_every: Count
    pictures_every: Count


@dataclass(frozen=True)
class Recipe:
    """Every setting that decides the weights."""

    seed: int
    noise: NoiseSettings
    composite: ChannelGroups
    crops: CropSettings
    model: ModelSettings
    solver: SolverSettings
    sharpener: SharpenerSettings


@dataclass(frozen=True)
class CascadeSize:
    object_side: Count
    epochs: Positive
    keys: tuple[str, ...]


@dataclass(frozen=True)
class CascadeSettings:
    """An audit's section `cascade`; `configs/cascade/default.yaml` explains each field."""

    device: str
    overrides: tuple[str, ...]
    cpu: CascadeSize
    gpu: CascadeSize


@dataclass(frozen=True)
class DataPaths:
    labels: Path | None
    images: Path | None
    predictions: Path | None


@dataclass(frozen=True)
class TrainingData(DataPaths):
    scenes: NonNegative


@dataclass(frozen=True)
class ValidationData(DataPaths):
    errors: Path | None
    holdout: Annotated[float, Meta(ge=0, lt=1)]
    max_images: NonNegative

    def __post_init__(self) -> None:
        if self.labels is None and (self.images or self.predictions or self.errors):
            raise ValueError("validation.labels must be set with its images, predictions or errors")


@dataclass(frozen=True)
class NamedReference(ReferenceSettings):
    model: str = field(kw_only=True)


@dataclass(frozen=True)
class PaperFigures:
    AP: float | None
    recall50: float | None


@dataclass(frozen=True)
class TrainJob:
    """The top level of `configs/train.yaml`, apart from the recipe."""

    out: Path
    root: Path | None
    eval_only: bool
    download_only: bool
    data: DataOptions
    train: TrainingData
    validation: ValidationData
    inference: InferenceSettings
    runtime: RuntimeSettings
    reference: NamedReference
    run: Workers
    paper: PaperFigures

    @property
    def made_predictions(self) -> Path:
        return self.out / "predictions"

    @property
    def to_predict(self) -> list[str]:
        """The splits that have no predictions. Only in an experiment's usual place is an absent path no mistake."""

        def lacks(path: Path | None) -> bool:
            return path is None or bool(self.root and path.parent == self.root / "predictions" and not path.exists())

        splits = {"train": not self.train.scenes, "validation": self.validation.labels}
        return [split for split, is_read in splits.items() if is_read and lacks(getattr(self, split).predictions)]
