"""A dataset is a list of light entries. Loading one gives a sample, so memory follows the samples in use."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.structures.region import ClassMap, Region
from lederr.support.errors import Fault, InputError

IMAGE_SUFFIXES = frozenset({".bmp", ".gif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


class Task(StrEnum):
    BOXES = "boxes"
    INSTANCES = "instances"
    SEMANTIC = "semantic"
    CLASSES = "classes"  # of whole images: each label is a region that covers its image

    @property
    def has_outlines(self) -> bool:
        return self in (Task.INSTANCES, Task.SEMANTIC)

    @property
    def has_places(self) -> bool:
        """Whether a label's shape says anything."""
        return self is not Task.CLASSES

    def require_places(self, source: Path | str, user: str) -> None:
        if not self.has_places:
            raise InputError(source, f"{user} is for boxes, instances and label maps, not for classes of whole images")


@dataclass(frozen=True)
class Classes:
    """`things` can be dropped and spawned; in a label map the rest is stuff. `only` limits the findings."""

    names: tuple[str, ...]
    things: frozenset[int]
    only: frozenset[int] | None = None
    ids: tuple[int | str, ...] = ()  # each class's id in the user's files; empty where that is its index

    @classmethod
    def of_objects(cls, names: Iterable[str]) -> "Classes":
        names = tuple(names)
        return cls(names, frozenset(range(len(names))))

    def __len__(self) -> int:
        return len(self.names)

    def extended(self, names: Iterable[str]) -> "Classes":
        """These classes, and after them those of `names` that are not among them, as things."""
        added = tuple(name for name in names if name not in self.names)
        things = self.things | frozenset(range(len(self), len(self) + len(added)))
        return Classes(self.names + added, things, self.only, self.ids and self.ids + added)

    def things_by_name(self) -> list[int]:
        return self.thing_order.tolist()

    def is_thing(self) -> NDArray[np.bool_]:
        """(C + 1,) look-up table. VOID indexes its last element, which is False."""
        return self._is_thing

    # These are kept, as they are asked for with each label and there may be thousands of classes.
    @cached_property
    def thing_order(self) -> NDArray[np.intp]:
        """An order to draw from that does not depend on how a format numbers its classes."""
        return np.array(sorted(self.things, key=self.names.__getitem__), np.intp)

    @cached_property
    def _is_thing(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self) + 1), list(self.things))


def image_stem(name: str) -> str:
    """A relative name without its image suffix: what joins an image across files, and seeds its errors."""
    name = name.replace("\\", "/").removeprefix("./")
    stem, suffix = posixpath.splitext(name)
    return stem if suffix.lower() in IMAGE_SUFFIXES else name


class ImageInfo(msgspec.Struct, frozen=True, gc=False):
    name: str  # the user's `file_name`, or the path relative to the dataset's folder
    width: int
    height: int
    id: int | str | None = None
    path: Path | None = None  # the pixels, where they were found
    exif_rotation: bool = True  # whether to obey an EXIF rotation where the size cannot tell

    @property
    def stem(self) -> str:
        return image_stem(self.name)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


class Layer(msgspec.Struct, frozen=True, gc=False, eq=False):
    """What the labels, or one model, say about one image: objects, or a map at the image's size."""

    regions: tuple[Region, ...] = ()
    class_map: ClassMap | None = None
    probabilities: NDArray[np.float32] | None = None  # (C, h, w) beside `class_map`, at the model's own resolution
    origin: str | None = None  # of a refined prediction: the identity of the sample that it was made from

    def load(self) -> "Layer":
        return self


class Stored(Protocol):
    """A layer, or a small picklable recipe that reads one. `load` raises InputError for a bad file."""

    def load(self) -> Layer: ...


class Sample(msgspec.Struct, frozen=True, gc=False, eq=False):
    image: ImageInfo
    labels: Layer
    prediction: Layer | None = None  # None where no reference saw the image

    def with_labels(self, labels: Layer) -> "Sample":
        return Sample(self.image, labels, self.prediction)


class Entry(msgspec.Struct, frozen=True, gc=False, eq=False):
    image: ImageInfo
    labels: Stored
    prediction: Stored | None = None

    def load(self) -> Sample:
        return Sample(self.image, self.labels.load(), None if self.prediction is None else self.prediction.load())


def load_readable(entries: Iterable[Entry], faults: list[Fault] | None = None) -> Iterable[Sample]:
    """Load one entry at a time. One that cannot be read is left out, and noted in `faults`."""
    for entry in entries:
        try:
            sample = entry.load()
        except InputError as error:
            if faults is not None:
                faults.append(Fault.unreadable(error))
        else:
            yield sample


@dataclass(frozen=True)
class Predictions:
    """One reference's output for a dataset, in the dataset's class indices."""

    name: str
    layers: Sequence[Stored | None]  # one for each entry; None where the model never saw the image
    covered: frozenset[int]  # the classes that the model can predict
    has_outlines: bool  # False where it gives boxes only
    faults: Sequence[Fault] = ()
    notices: Sequence[str] = ()
    is_by_order: bool = False  # it names no images


@dataclass(frozen=True)
class Dataset:
    task: Task
    classes: Classes
    entries: Sequence[Entry]
    format: str = "memory"
    path: Path | None = None  # what the user named
    files: Sequence[Path] = ()  # every file that the labels were read from
    faults: list[Fault] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    predictions: Predictions | None = None

    def with_predictions(self, predictions: Predictions) -> "Dataset":
        entries = [
            Entry(entry.image, entry.labels, layer)
            for entry, layer in zip(self.entries, predictions.layers, strict=True)
        ]
        return replace(
            self,
            entries=entries,
            predictions=predictions,
            faults=[*self.faults, *predictions.faults],
            notices=[*self.notices, *predictions.notices],
        )
