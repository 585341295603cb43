"""Finds the images of labels that come without a fixed layout."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from lederr.formats.images import ImageFolder
from lederr.formats.names import child, folded, parts_of, relative_name, spread
from lederr.formats.reading import Reading, several_datasets
from lederr.formats.yolo.layout import common_folder
from lederr.structures.dataset import IMAGE_SUFFIXES, image_stem

_IMAGE_FOLDERS = ("images", "image_2", "JPEGImages", "imgs", "image", "img", "data")
_LABEL_FOLDER = re.compile(r"label(s|_0?2|txt.*|me)?|annotations?|anns?|annfiles|jsons?", re.IGNORECASE)


def _images_in(folder: Path) -> list[Path]:
    try:
        return sorted(f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != ".")
    except OSError:
        return []


def look_near(
    reading: Reading, folder: Path, names: Sequence[str], hints: Iterable[str] = (), beside: bool = False
) -> None:
    """In --images; or else in, under or beside the labels' `folder`, wherever some of `names` are.

    `hints` are words that may name a folder of images, such as a split. Without `beside`, the folder's neighbours are
    searched only if its name says that it holds labels.
    """
    if reading.given_images:
        if reading.folder is None:
            reading.look_for_images(None)
        return
    sample, reading.folder = spread(names, 50), None
    beside = beside or bool(_LABEL_FOLDER.fullmatch(folder.name)) or folded(folder.name) == "data"
    for place, files in _places(folder, sample, list(hints), beside):
        found = ImageFolder(place, files)
        if any(map(found.find, sample)):
            reading.look_for_images(place, files=found.files)
            return


def _places(
    folder: Path, names: Sequence[str], hints: Sequence[str], beside: bool
) -> Iterator[tuple[Path, list[Path] | None]]:
    """Each with its images, where its subfolders are not to be searched."""
    paths = (parts for parts in map(parts_of, names) if len(parts) > 1 and ".." not in parts)
    if any(os.path.isfile(Path(folder, *parts)) for parts in paths):  # noqa: PTH113 - Path's raises for a long name
        yield folder, None
    yield folder, _images_in(folder)
    for home in (folder, folder.parent)[: 1 + beside]:
        tops = [top for name in _IMAGE_FOLDERS if (top := child(home, name)) and top != folder]
        named = (child(top, hint) for top in (*tops, home) for hint in hints)
        yield from ((place, None) for place in (*named, *tops) if place and place != folder and place.is_dir())
    if _LABEL_FOLDER.fullmatch(folder.parent.name) and (images := child(folder.parent.parent, *_IMAGE_FOLDERS)):
        yield images / folder.name, None


def by_folder(files: Iterable[Path]) -> dict[Path, list[Path]]:
    folders = defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    return dict(folders)


def stems_of(reading: Reading, files: Sequence[Path]) -> dict[Path, str]:
    """For label files that each belong to one image: its name, less the suffix and the folders that say "labels"."""
    top, stems = common_folder(files), {}
    owners: dict[str, Path] = {}
    for file in files:
        *folders, name = relative_name(file, top).split("/")
        stem = "/".join([*(part for part in folders if not _LABEL_FOLDER.fullmatch(part)), PurePosixPath(name).stem])
        if (other := owners.setdefault(stem, file.parent)) != file.parent:
            raise several_datasets(reading.path, [other, file.parent])
        stems[file] = image_stem(stem)
    return stems


def prefixes_of(files: Sequence[Path]) -> dict[Path, str]:
    """For label files that each list many images: what tells those of one folder from another's."""
    top = common_folder(files)
    return {file: "".join(f"{part}/" for part in relative_name(file, top).split("/")[:-1]) for file in files}


def image_listed(reading: Reading, prefix: str, name: str) -> Path | None:
    """A name is relative to its label file, but --images holds those of all the label files."""
    return reading.find_image(prefix + name if reading.given_images else name)


def image_named(reading: Reading, stem: str, suffix: str) -> tuple[str, Path | None]:
    """The name and the file of a label file's image. `suffix` is the likeliest."""
    file = reading.find_image(stem + suffix)
    return stem + file.suffix if file else reading.known_name(stem + suffix) or stem + suffix, file
