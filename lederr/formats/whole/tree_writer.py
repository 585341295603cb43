"""Writes a folder for each class again, as links to the images."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from lederr.formats.editing import TreeWriter, link_file
from lederr.formats.faults import counted, some
from lederr.formats.marks.naming import Naming
from lederr.formats.names import folded, relative_name
from lederr.formats.reading import Changes
from lederr.formats.text import shown
from lederr.formats.whole.labels import Relabelling, stored_in
from lederr.structures import Dataset, Entry
from lederr.structures.dataset import IMAGE_SUFFIXES, image_stem
from lederr.support.errors import InputError
from lederr.support.progress import say


class Filed(NamedTuple):
    folder: Path  # of its class
    name: str  # within that

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def slot(self) -> tuple[Path, str]:
        """Equal for files that some file systems, or predictions by stem, could not tell apart."""
        return self.folder, folded(image_stem(self.name))


@dataclass(frozen=True)
class ClassTreeWriter:
    root: Path
    filed: Sequence[Filed]
    folders: Mapping[Path, int | None]  # and their classes
    others: Sequence[Path]
    naming: Naming

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        moves = self._moves(dataset, changes)
        moved = {row for entry in moves for row in stored_in(entry).rows}
        linked = [one.path for row, one in enumerate(self.filed) if row not in moved]
        linked += [file for file in self.others if file.suffix.lower() in IMAGE_SUFFIXES]
        copied = [file for file in self.others if file.suffix.lower() not in IMAGE_SUFFIXES]
        TreeWriter(self.root, self.root, copied, linked)(dataset, (), out, disguise)
        for folder in self.folders:  # an empty one keeps the other classes' numbers
            (out / folder.relative_to(self.root)).mkdir(parents=True, exist_ok=True)
        for entry, places in moves.items():
            file = self.filed[stored_in(entry).rows[0]].path
            for target in (out / place.path.relative_to(self.root) for place in places if file.is_file()):
                target.parent.mkdir(parents=True, exist_ok=True)
                link_file(file, target)
        if lost := [entry.image.name for entry, places in moves.items() if not places]:
            say(f"The new folders lack {counted(len(lost), 'image')} without a label: {some(lost)}.")
        return Path()

    def new_names(self, dataset: Dataset, changes: Changes) -> dict[str, str | None]:
        firsts = ((entry, min(places, default=None)) for entry, places in self._moves(dataset, changes).items())
        return {entry.image.name: first and relative_name(first.path, self.root) for entry, first in firsts}

    def _moves(self, dataset: Dataset, changes: Changes) -> dict[Entry, list[Filed]]:
        """Where each changed image goes. It has one name in all its folders, as that is what joins them."""
        homes = {(folder.parent, category): folder for folder, category in self.folders.items()}
        taken, moves = {one.slot for one in self.filed}, {}
        for entry, labels in changes:
            former = [self.filed[row] for row in stored_in(entry).rows]
            split = former[0].folder.parent
            own = {self.folders[one.folder]: one.folder for one in former}
            folders = [
                own.get(at) or homes.get((split, at)) or split / self._folder_name(dataset.classes.names[at])
                for at in dict.fromkeys(Relabelling.of(entry, labels).categories)
            ]
            folders += [one.folder for one in former if self.folders[one.folder] is None]
            for name in _spellings(former[0].name):
                moves[entry] = [Filed(folder, name) for folder in folders]
                if all(place in former or place.slot not in taken for place in moves[entry]):
                    break
            taken.update(place.slot for place in moves[entry])
        return moves

    def _folder_name(self, class_name: str) -> str:
        name = str(self.naming.spelled(class_name))
        if not name or name.startswith(".") or set(name) & set("/\\\0"):
            raise InputError(self.root, f"the class {shown(name)} cannot be a folder's name; rename it in --classes")
        return name


def _spellings(name: str) -> Iterable[str]:
    stem, suffix = posixpath.splitext(name)
    return chain([name], (f"{stem}_{number}{suffix}" for number in count(2)))
