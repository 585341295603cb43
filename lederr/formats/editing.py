"""What the writers share: telling what changed, and copying what did not."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar, cast

from lederr.formats.reading import Changes, Reading
from lederr.formats.text import read_bytes
from lederr.structures import Classes, Dataset, ImageInfo, Layer, Region
from lederr.support.seeds import generator

T = TypeVar("T")


@dataclass(frozen=True)
class Edits:
    """How one image's objects differ from those in its file, by place."""

    removed: set[int]
    reclassed: dict[int, Region]
    reshaped: dict[int, Region]
    added: list[Region]

    @classmethod
    def between(cls, former: Layer, labels: Layer) -> "Edits":
        before = {region.place: region for region in former.regions if region.place is not None}
        kept: dict[int, Region] = {}
        added = []
        for region in labels.regions:
            if region.place in before and region.place not in kept:
                kept[region.place] = region
            else:
                added.append(region)
        return cls(
            before.keys() - kept.keys(),
            {at: new for at, new in kept.items() if new.category != before[at].category},
            {at: new for at, new in kept.items() if (new.box, new.outline) != (before[at].box, before[at].outline)},
            added,
        )

    def __bool__(self) -> bool:
        return bool(self.removed or self.reclassed or self.reshaped or self.added)


def shuffled(items: Sequence[T], image: ImageInfo) -> list[T]:
    return [items[at] for at in generator("order", image.stem).permutation(len(items))]


@dataclass(frozen=True)
class Output:
    """Where the files under `root` are being written again."""

    root: Path
    folder: Path
    classes: Classes
    disguise: bool

    def target(self, file: Path) -> Path:
        """Where `file` goes. Nothing is left there, so that writing cannot follow a link to the user's own file."""
        target = self.folder / file.relative_to(self.root)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        return target


class Rewritable(Protocol):
    def rewrite(self, image: ImageInfo, labels: Layer, output: Output) -> None:
        """Write this image's files with `labels` in place of its own."""


@dataclass(frozen=True)
class TreeWriter:
    """For the formats with files for each image: lays the folder out again, then has the changed ones rewritten."""

    root: Path
    entrance: Path  # what the user named
    copied: Sequence[Path | None]  # label files, class lists, split lists
    linked: Sequence[Path] = ()  # images
    extras: Mapping[str, bytes] = field(default_factory=dict)  # name -> content, of more files at the top

    @classmethod
    def of(cls, reading: Reading, root: Path, files: Sequence[Path]) -> "TreeWriter":
        """With the images, and the class list that the layout supplied, wherever that was."""
        listed = reading.class_file
        beyond = listed and listed != reading.options.classes and not listed.is_relative_to(root)
        extras = {listed.name: read_bytes(listed)} if listed and beyond else {}
        return cls(root, reading.path, [*files, listed], reading.image_files, extras)

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        output = Output(self.root, out, dataset.classes, disguise)
        out.mkdir()
        for file in self._inside(self.linked):
            link_file(file, output.target(file))
        for file in self._inside(self.copied):
            shutil.copyfile(file, output.target(file))
        for name, content in self.extras.items():
            output.target(self.root / name).write_bytes(content)
        for entry, labels in changes:
            cast(Rewritable, entry.labels).rewrite(entry.image, labels, output)
        return self.entrance.relative_to(self.root) if self.entrance.is_relative_to(self.root) else Path()

    def _inside(self, files: Iterable[Path | None]) -> list[Path]:
        return [file for file in dict.fromkeys(files) if file and file.is_relative_to(self.root) and file.is_file()]


def link_file(file: Path, target: Path) -> None:
    """File by file: a trainer that resolved a linked folder would find the old labels beside it."""
    if os.path.lexists(target):  # a copy would be written through it, into the user's own image
        raise FileExistsError(f"two files would be {target.name}")
    for link in (os.link, os.symlink):
        with suppress(OSError):
            link(file.resolve(), target)
            return
    shutil.copyfile(file, target)
