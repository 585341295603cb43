"""A folder of label maps, in which each pixel holds its class. ADE20K's scene-parsing release is one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from lederr.formats.classes import ClassList
from lederr.formats.coding import Census, decide_coding
from lederr.formats.editing import Output, TreeWriter
from lederr.formats.faults import FaultCause, Notes
from lederr.formats.images import image_files
from lederr.formats.names import child, folded, relative_name, spread
from lederr.formats.rasters import (
    Coding,
    MaskFile,
    describe,
    is_array_file,
    mask_size,
    read_raster,
    value_counts,
    write_raster,
)
from lederr.formats.reading import Format, NoLabels, Reading, Sign
from lederr.formats.textures import PHOTO_SHADES, is_photo
from lederr.formats.twins import with_twins
from lederr.structures import Classes, Dataset, Entry, ImageInfo, Layer, Task
from lederr.structures.dataset import IMAGE_SUFFIXES, image_stem
from lederr.support.files import visible_files

Masks = list[tuple[Path, ImageInfo]]

_MASK_FOLDERS = ("labels", "masks", "annotations", "ann_dir", "label", "mask", "gt")
_FOLDERS_BY_TASK = {False: ("semantic",), True: ("annotations_instance", "instances", "instance")}  # instances?
_IMAGE_FOLDERS = ("images", "img_dir", "imgs", "image", "img", "JPEGImages", "image_2")
_MASK_ENDING = re.compile(r"[_.-](cp_masks|masks?|labels?|seg|segmentation|gt|l|lab|instances?)$", re.IGNORECASE)


class MapFile(MaskFile, frozen=True, gc=False):
    path: Path
    coding: Coding

    def load(self, notes: Notes | None = None) -> Layer:
        raster, coding = read_raster(self.path), self.coding
        if notes:
            known = {*coding.values, *(coding.colours or ()), *coding.silent}
            if unknown := [value for value in value_counts(coding.stored(raster, self.path)) if value not in known]:
                notes.fault(FaultCause.UNKNOWN_VALUE, self.path, describe(unknown))
        return Layer(class_map=coding.class_map(raster, self.path))

    def rewrite(self, image: ImageInfo, labels: Layer, output: Output) -> None:
        assert labels.class_map is not None
        values = self.coding.repainted(read_raster(self.path), labels.class_map, self.path)
        write_raster(values, output.target(self.path), like=self.path)


def _is_mask_folder(folder: Path) -> bool:
    return folded(folder.name).startswith((*_MASK_FOLDERS, "instance", "semantic"))


def _layout(path: Path, instances: bool) -> tuple[Path, Path | None]:
    """The masks' folder, and the images' where the layout tells: beside it, or beside its parent."""
    own = _FOLDERS_BY_TASK[instances]
    masks = child(path, *own, *_MASK_FOLDERS) if instances else child(path, *_MASK_FOLDERS, *own)
    images = child(path, *_IMAGE_FOLDERS)
    if masks and images and masks.is_dir():
        return masks, images
    for folder in (path, path.parent):
        if _is_mask_folder(folder) and (images := child(folder.parent, *_IMAGE_FOLDERS)):
            return path, images / path.relative_to(folder)
    return path, None


def mask_files(folder: Path) -> list[Path]:
    """The pictures; or where there are none, the arrays."""
    return image_files(folder) or _array_files(folder)


def _array_files(folder: Path) -> list[Path]:
    return list(filter(is_array_file, visible_files(folder)))


def _marked(files: Sequence[Path]) -> list[Path]:
    """Cellpose and ADE20K's full release keep a.jpg and a_seg.png in one folder."""
    stems = {file.with_suffix("") for file in files}
    marked = [f for f in files if (bare := _MASK_ENDING.sub("", f.stem)) != f.stem and f.parent / bare in stems]
    return marked if 5 * len(marked) >= len(files) else []


def _photos(files: Sequence[Path], root: Path) -> set[Path]:
    """By a sample of each folder's files of each kind. A JPEG where masks belong is a spoilt mask, and a fault."""
    groups = defaultdict(list)
    for file in files:
        groups[file.parent, file.suffix.lower()].append(file)
    stems, photos = Counter(file.with_suffix("") for file in files), set()
    folders = Counter(folder for folder, _ in groups)
    for (folder, suffix), own in groups.items():
        is_jpeg, is_paired = suffix in (".jpg", ".jpeg"), stems[own[0].with_suffix("")] > 1
        if is_jpeg and not is_paired and (_is_mask_folder(folder) or folders[folder] > 1):
            continue
        is_named = len(folders) > 1 and folder != root and folded(folder.name) in map(folded, _IMAGE_FOLDERS)
        sample = spread(own, 5 if len(groups) < 50 else 1)
        if is_named or 2 * sum(map(is_photo, sample)) > len(sample):  # a dark photo may have too few shades
            photos.update(own)
    return photos


def masks_with_images(reading: Reading, files: Sequence[Path], root: Path) -> Iterator[tuple[Path, ImageInfo]]:
    """Each usable mask, with its image. The name's stem is the mask's, so it is the same with or without images."""
    for file in files:
        if size := mask_size(file, reading):
            name = relative_name(file.with_suffix(".png") if is_array_file(file) else file, root)
            image = reading.find_image(name, _MASK_ENDING.sub("", image_stem(name)))
            name = image_stem(name) + image.suffix if image else reading.known_name(name) or name
            yield file, reading.image(name, image, size)


def find_masks(reading: Reading) -> tuple[Masks, list[Path], ClassList | None]:
    """The usable masks, all mask files, and the class list."""
    path = reading.path
    folder, images = (path.parent, None) if path.is_file() else _layout(path, reading.options.task is Task.INSTANCES)
    homes = [images.parent, images.parent.parent] if images and folder == path else []
    above = [folder.parent, *[folder.parent.parent] * _is_mask_folder(folder.parent)]
    listed = reading.class_list(folder, path, *homes, *above)
    files = [path] if path.is_file() else mask_files(folder)
    if marked := _marked(files):
        photos = set(files) - set(marked)
    else:
        # As many classes as a photo has shades may well look like one.
        photos = set() if listed and len(listed.names) >= PHOTO_SHADES and images else _photos(files, folder)
    if not (files := [file for file in files if file not in photos] or _array_files(folder)) and photos:
        raise NoLabels(path, f"holds photos, such as {min(photos).name}, but no label maps and no other labels")
    if photos:
        reading.look_for_images(folder, turned=False, files=sorted(photos))
    else:
        reading.look_for_images(images, turned=False)
    masks = list(masks_with_images(reading, files, folder))
    if not masks:
        raise reading.nothing_usable()
    return masks, files, listed


def map_entries(
    reading: Reading, masks: Masks, listed: ClassList | None, ignore: int | None, things: Sequence[int] | None = None
) -> tuple[Classes, list[Entry]]:
    census = Census([(file, partial(read_raster, file)) for file, _ in masks])
    classes, coding = decide_coding(reading, census, listed, ignore, things)
    return classes, [Entry(image, MapFile(file, coding)) for file, image in masks]


def read_label_maps(reading: Reading) -> Dataset:
    reading.task("Label-map", Task.SEMANTIC, Task.INSTANCES)
    masks, files, listed = find_masks(reading)
    ignore = reading.options.ignore
    if ignore is None and listed and listed.ids and 0 not in listed.ids:
        ignore = 0
    classes, entries = map_entries(reading, masks, listed, ignore)
    writer = with_twins(TreeWriter.of(reading, reading.home, files), files)
    return reading.dataset(Task.SEMANTIC, classes, entries, files, writer)


def holds_masks(reading: Reading) -> bool:
    return len(reading.files_ending(*IMAGE_SUFFIXES, ".npy")) > len(reading.files_ending(".json"))


def photo_share(reading: Reading) -> float:
    sample = spread(reading.files_ending(*IMAGE_SUFFIXES), 15)
    return sum(map(is_photo, sample)) / max(len(sample), 1)


def holds_named_masks(reading: Reading) -> bool:
    """In a folder of their own beside the images' folder, each beside its image, or named by the task."""
    if reading.options.task is Task.BOXES or not holds_masks(reading):
        return False
    folder, images = _layout(reading.path, reading.options.task is Task.INSTANCES)
    if reading.options.task is Task.SEMANTIC and not all(map(is_photo, spread(mask_files(folder), 8))):
        return True
    return bool(mask_files(folder) if images else _marked(reading.files_ending(*IMAGE_SUFFIXES)))


_SIGNS = {Sign.FILE: holds_masks, Sign.MASKS: holds_named_masks, Sign.SUFFIXES: holds_masks}
LABEL_MAPS = Format("label_maps", "label maps", _SIGNS, read_label_maps)
