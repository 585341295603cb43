"""Pascal VOC's folders: Annotations, SegmentationClass, SegmentationObject, ImageSets and JPEGImages."""

import re
from dataclasses import replace
from pathlib import Path

from lederr.formats.classes import ClassList, is_background, make_classes, names_nothing
from lederr.formats.editing import TreeWriter
from lederr.formats.faults import FaultCause
from lederr.formats.images import ImageFolder
from lederr.formats.label_maps import MapFile, map_entries, mask_files, masks_with_images
from lederr.formats.names import child, folded, relative_name, spread
from lederr.formats.rasters import is_array_file
from lederr.formats.reading import Format, Reading, Sign, Signs
from lederr.formats.text import read_lines, read_start
from lederr.formats.twins import with_twins
from lederr.formats.voc.boxes import VOC_CLASSES, read_boxes
from lederr.formats.voc.masks import PALETTE, VOC_VOID, ObjectFile
from lederr.structures import Classes, Dataset, Entry, Task
from lederr.structures.dataset import image_stem
from lederr.support.errors import InputError
from lederr.support.files import visible_files

_FOLDERS = {Task.BOXES: "Annotations", Task.SEMANTIC: "SegmentationClass", Task.INSTANCES: "SegmentationObject"}
_VOC_LIST = ClassList(("background", *VOC_CLASSES), colours=PALETTE[: len(VOC_CLASSES) + 1])
_VOC_LABEL_MAP = "".join(
    f"{name}:{','.join(map(str, PALETTE[at].to_bytes(3)))}::\n" for at, name in enumerate(_VOC_LIST.names)
)


def has_voc_masks(path: Path) -> bool:
    names = (_FOLDERS[Task.SEMANTIC], _FOLDERS[Task.INSTANCES])
    return folded(path.name) in map(folded, names) or child(path, *names) is not None


def is_split_list(path: Path) -> bool:
    return folded(path.parent.parent.name) == "imagesets"


def _xml_files(folder: Path) -> list[Path]:
    return [file for file in visible_files(folder) if file.suffix.lower() == ".xml"]


def _folders(path: Path) -> tuple[Path, dict[Task, Path]]:
    """The dataset's root, and the folder of each task that it has labels for, the default first."""
    split = path.is_file() and is_split_list(path)
    named = next((task for task, name in _FOLDERS.items() if folded(name) == folded(path.name)), None)
    home = path.parents[2] if split else path.parent if named or path.is_file() else path
    folders = {task: folder for task, name in _FOLDERS.items() if (folder := child(home, name)) and folder.is_dir()}
    if named:
        return home, {named: path} | {task: folder for task, folder in folders.items() if task is not named}
    if not split and not has_voc_masks(path):
        return home, {Task.BOXES: folders.get(Task.BOXES, home) if path.is_dir() else home}
    if Task.BOXES in folders and (folded(path.parent.name) == "segmentation" or not _xml_files(folders[Task.BOXES])):
        folders[Task.BOXES] = folders.pop(Task.BOXES)
    if not folders:
        raise InputError(home, "has none of the folders Annotations, SegmentationClass and SegmentationObject")
    return home, folders


def read_voc(reading: Reading) -> Dataset:
    """From the root, one of its folders, a split's list under ImageSets, or any folder of XML files."""
    path = reading.path
    home, folders = _folders(path)
    task = reading.task("These Pascal VOC", *folders)
    folder = folders[task]
    if len(folders) > 1 and folder != path and not reading.options.task:
        others = " or ".join(f"--task {other}" for other in folders if other is not task)
        reading.notice(f"Reading {folder.name}; {others} reads the other labels.")

    beside = (home.parent,) if folder == home else ()
    images = next(filter(None, (child(at, "JPEGImages", "images") for at in (home, *beside))), None)
    reading.look_for_images(images or (folder if task is Task.BOXES else None), turned=task is Task.BOXES)
    files = _xml_files(folder) if task is Task.BOXES else mask_files(folder)
    if path.is_file():
        files = _listed_files(reading, files, folder) if is_split_list(path) else [path]
    listed = reading.class_list(folder, home)
    if task is Task.BOXES:
        names, entries = read_boxes(reading, files, folder, listed)
        classes = make_classes(names, range(len(names)), reading.options)
        classes = classes if listed or tuple(names) == VOC_CLASSES else replace(classes, ids=())
    else:
        if not listed and not any(map(is_array_file, files)):  # VOC's own masks are pictures
            listed = _usual_classes(reading, folders)
        classes, entries = _read_masks(reading, task, files, folders, listed)
        files += [entry.labels.class_mask.path for entry in entries if isinstance(entry.labels, ObjectFile)]

    # What the user named is written again; object masks take the class masks along, as they need them.
    if path.suffix.lower() == ".xml" or (folder == path and task is not Task.INSTANCES):
        writer = TreeWriter.of(reading, folder, files)
        if listed is _VOC_LIST:
            writer = replace(writer, extras={"labelmap.txt": _VOC_LABEL_MAP.encode()})
    else:
        kept = [file for at in (*folders.values(), child(home, "ImageSets")) if at for file in visible_files(at)]
        lists = [file for file in home.iterdir() if file.suffix.lower() in (".txt", ".pbtxt")]
        writer = TreeWriter.of(reading, home, [*kept, *lists])
    return reading.dataset(task, classes, entries, files, writer if task is Task.BOXES else with_twins(writer, files))


def _listed_files(reading: Reading, files: list[Path], folder: Path) -> list[Path]:
    by_stem = {relative_name(file, folder)[: -len(file.suffix)]: file for file in files}
    found = []
    for line in read_lines(reading.path):
        # A class's own list has a flag after each name.
        if file := by_stem.get(image_stem(line)) or by_stem.get(line.rsplit(None, 1)[0]):
            found.append(file)
        else:
            reading.fault(FaultCause.MISSING_LABELS, reading.path, line)
    return list(dict.fromkeys(found))


def _usual_classes(reading: Reading, folders: dict[Task, Path]) -> ClassList | None:
    """VOC's own, unless the XML files name others."""
    if folder := folders.get(Task.BOXES):
        scratch = Reading(path=reading.path, options=reading.options)
        if not set(read_boxes(scratch, spread(_xml_files(folder), 20), folder, None)[0]) <= set(VOC_CLASSES):
            return None
    reading.notice("There is no class list, so the masks are read with Pascal VOC's own; --classes names others.")
    return _VOC_LIST


def _read_masks(
    reading: Reading, task: Task, files: list[Path], folders: dict[Task, Path], listed: ClassList | None
) -> tuple[Classes, list[Entry]]:
    masks = list(masks_with_images(reading, files, folders[task]))
    if not masks:
        raise reading.nothing_usable()
    ignore = reading.options.ignore
    # With two classes, 255 may be the object. In LabelMe's arrays, void is −1.
    if ignore is None and not (listed and len(listed.names) <= 2) and not is_array_file(masks[0][0]):
        ignore = VOC_VOID
    if listed and all(name in VOC_CLASSES or names_nothing(name) for name in listed.names):
        listed = replace(listed, stuff=frozenset(filter(names_nothing, listed.names)))
    if task is Task.SEMANTIC:
        return map_entries(reading, masks, listed, ignore)
    if Task.SEMANTIC not in folders:
        raise InputError(folders[task], "needs SegmentationClass beside it, which tells each object's class")
    class_masks, paired = ImageFolder(folders[Task.SEMANTIC], mask_files(folders[Task.SEMANTIC])), []
    for file, image in masks:
        if len(found := class_masks.find(relative_name(file, folders[task]))) == 1:
            paired.append((file, found[0], image))
        else:
            reading.unreadable(InputError(file, "has no class mask under SegmentationClass"))
    if not paired:
        raise reading.nothing_usable()
    everything, entries = map_entries(reading, [pair[1:] for pair in paired], listed, ignore, things=range(0))
    kept = [at for at, name in enumerate(everything.names) if everything.ids[at] != 0 and not is_background(name)]
    categories = tuple(kept.index(at) if at in kept else None for at in range(len(everything)))
    classes = make_classes([everything.names[at] for at in kept], [everything.ids[at] for at in kept], reading.options)
    stored = [entry.labels for entry in entries if isinstance(entry.labels, MapFile)]
    pairs = zip(paired, stored, strict=True)
    return classes, [Entry(image, ObjectFile(file, mask, categories)) for (file, _, image), mask in pairs]


def _is_voc_file(reading: Reading) -> bool:
    suffix = reading.path.suffix.lower()
    return suffix == ".xml" or (suffix == ".txt" and is_split_list(reading.path))


def _devkit_years(reading: Reading) -> list[Path]:
    return [year for year in sorted(reading.path.glob("VOC*")) if child(year, "Annotations", "SegmentationClass")]


def _has_annotations(reading: Reading) -> bool:
    sample = spread(reading.files_ending(".xml"), 5)
    return has_voc_masks(reading.path) or any(
        re.search(r"<annotation(?!s\b)", read_start(file).lower()) for file in sample
    )


def _listed_splits(path: Path) -> dict[str, str]:
    lists = [
        root / "ImageSets/Main" / f"{name}.txt" for root in (path, path.parent) for name in ("train", "val", "test")
    ]
    return {stem: file.stem for file in lists if file.is_file() for stem in read_lines(file)}


_SIGNS: Signs = {
    Sign.FILE: _is_voc_file,
    Sign.LAYOUT: _devkit_years,
    Sign.CONTENT: _has_annotations,
    Sign.SUFFIXES: lambda reading: reading.outnumber_images(reading.files_ending(".xml")),
}
VOC = Format("voc", "Pascal VOC", _SIGNS, read_voc, exclusive=True, numbers_classes=False, splits=_listed_splits)
