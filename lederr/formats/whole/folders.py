"""Finds the folders that are classes: at the top, in each split, or in a folder that only wraps them."""

import re
from collections.abc import Sequence
from pathlib import Path

from lederr.formats.names import folded
from lederr.formats.reading import Reading
from lederr.structures.dataset import IMAGE_SUFFIXES
from lederr.support.files import visible_folders

_SPLIT = re.compile(r"(.*[\W_])?(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval)(\d*|set|[\W_].*)", re.IGNORECASE)
_IMAGES = {"images", "imgs", "image", "img", "img_dir", "jpegimages", "image_2", "leftimg8bit"}
_LABELS = {"labels", "masks", "annotations", "ann_dir", "label_2", "gtfine"}
_FEW_FOLDERS = 5  # among more, one called `image` is a class


def class_folders(reading: Reading) -> list[Path]:
    """In ImageFolder's order, split by split."""
    return _FolderTree(reading.files).classes_under(reading.path, is_split=False)


class _FolderTree:
    def __init__(self, files: Sequence[Path]) -> None:
        self._direct = {file.parent for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
        self._with_images = _and_above(self._direct)
        self._with_files = _and_above({file.parent for file in files})

    def classes_under(self, folder: Path, is_split: bool) -> list[Path]:
        tops = visible_folders(folder)
        filled = [top for top in tops if top in self._with_images]
        # A folder of other files is no class, but an empty one is.
        classes = [top for top in tops if top in self._with_images or top not in self._with_files]
        names = {folded(top.name) for top in tops}
        if len(filled) == 1 and filled[0] not in self._direct and not names & _LABELS:
            is_wrapper = folded(filled[0].name) in (folded(folder.name), *_IMAGES)
            if is_wrapper or not (is_split or len(classes) > 1):
                return self.classes_under(filled[0], is_split)
        if not filled or (len(tops) <= _FEW_FOLDERS and names & (_IMAGES | _LABELS)):
            return []
        if is_split or not (splits := self._splits(filled)):
            return classes
        found = {split: self.classes_under(split, is_split=True) for split in filled}
        known = {own.name for split in splits for own in found[split]}
        # A folder with another name, such as `extra`, is a split if it has the splits' classes.
        return [
            own for split in filled if split in splits or {one.name for one in found[split]} & known
            for own in found[split]
        ]  # fmt: skip

    def _splits(self, filled: list[Path]) -> list[Path]:
        """`train` may be a class too: then images lie right in it, and its neighbours are no splits."""
        named = [top for top in filled if _SPLIT.fullmatch(top.name)]
        is_nested = any(top not in self._direct for top in named)
        return named if len(named) == len(filled) or (is_nested and 2 * len(named) >= len(filled)) else []


def _and_above(folders: set[Path]) -> set[Path]:
    return {above for folder in folders for above in (folder, *folder.parents)}
