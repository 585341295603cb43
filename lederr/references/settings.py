"""The `reference` and `voting` sections of the configuration; their YAML files explain each field."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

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
    enabled: bool | None
    model: str
    top: Count
    prompt: Annotated[str, Meta(pattern=r"\{\}")]


@dataclass(frozen=True)
class ChatSettings:
    url: str | None
    model: str | None
    top: Count
    names: Annotated[int, Meta(ge=2)]
    batch: Count
    side: Annotated[int, Meta(ge=32, le=4096)]
    max_calls: Count
    parallel: Annotated[int, Meta(ge=1, le=64)]
    timeout: Annotated[float, Meta(gt=0, le=86400)]
    retries: Annotated[int, Meta(ge=0, le=20)]
    max_tokens: Count
    temperature: Annotated[float, Meta(ge=0)] | None

    def __post_init__(self) -> None:
        """Settings are stored and shown, so none may hold a secret. For that reason no message quotes the address."""
        if self.url and any(sign in self.url for sign in "@?#"):
            raise ValueError("`url` may hold no user, password or query; a key goes in the variable LEDERR_CHAT_KEY")
        if self.url and not _is_address(self.url):
            raise ValueError("`url` must be an address such as http://localhost:8000/v1")

    @property
    def enabled(self) -> bool:
        return bool(self.url and self.model)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and all("!" <= sign <= "~" for sign in url)


@dataclass(frozen=True)
class VotingSettings:
    threshold: Share
    min_weight: Share
    images: Count
    verdict_weight: Positive
    siglip: SiglipSettings
    chat: ChatSettings
