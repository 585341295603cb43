"""Features are computed once and kept on disk, so memory does not follow the dataset."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lederr.references.images import Pixels
from lederr.references.selftrained.backbone import Features, extract, resized
from lederr.references.selftrained.scale import Scale
from lederr.structures import ImageInfo
from lederr.support.files import atomic, content_hash
from lederr.support.seeds import stable_hash


@dataclass(frozen=True, eq=False)
class WorkingImage:
    """One image as a head sees it, at the working size."""

    pixels: Pixels
    features: Features


@dataclass(frozen=True)
class StoredImage:
    """A view's two files."""

    base: Path

    @property
    def files(self) -> list[Path]:
        return [self._file("pixels"), self._file("features")]

    def exists(self) -> bool:
        """A file that was cut short counts as absent."""
        try:
            self.load()
        except (OSError, ValueError, EOFError):
            return False
        return True

    def save(self, view: WorkingImage) -> None:
        for part, array in (("pixels", view.pixels), ("features", view.features)):
            with atomic(self._file(part)) as draft:
                np.save(draft, array)

    def load(self) -> WorkingImage:
        """Mapped, not read: a training crop touches only its own rows."""
        return WorkingImage(
            np.load(self._file("pixels"), mmap_mode="r"), np.load(self._file("features"), mmap_mode="r")
        )

    def _file(self, part: str) -> Path:
        return self.base.with_suffix(f".{part}.npy")


@dataclass(frozen=True)
class Extractor:
    backbone: str
    layers: int | None
    device: str
    scale: Scale
    folder: Path  # of this backbone's stored views

    def stored(self, image: ImageInfo) -> StoredImage:
        """Named after what it is made from, so copies of an image share it."""
        assert image.path is not None
        made_from = content_hash(image.path), self.scale.shape(image), image.exif_rotation
        return StoredImage(self.folder / f"{stable_hash(*made_from):016x}")

    def __call__(self, image: ImageInfo, pixels: Pixels) -> WorkingImage:
        shape = self.scale.shape(image)
        return WorkingImage(resized(pixels, shape), extract(self.backbone, self.layers, self.device, pixels, shape))
