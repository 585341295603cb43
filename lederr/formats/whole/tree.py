"""A folder for each class, as torchvision's ImageFolder, Ultralytics and Hugging Face read it."""

from collections import Counter
from pathlib import Path

from lederr.formats.classes import ClassList, distinct_names, tidied
from lederr.formats.faults import counted, some
from lederr.formats.label_maps import photo_share
from lederr.formats.lookalikes import lookalike_of
from lederr.formats.marks.mark import ClassName
from lederr.formats.names import relative_name, spread
from lederr.formats.reading import Format, NoLabels, Reading, Sign, Signs
from lederr.formats.text import read_start
from lederr.formats.whole.folders import class_folders
from lederr.formats.whole.labels import UNTOLD, WholeLabels, known_categories, whole_image, whole_naming
from lederr.formats.whole.tables.finding import label_tables
from lederr.formats.whole.tree_writer import ClassTreeWriter, Filed
from lederr.structures import Dataset, Entry, Task
from lederr.structures.dataset import IMAGE_SUFFIXES
from lederr.support.progress import track

_RECORDS = (".csv", ".tsv", ".json", ".jsonl", ".xml")


def _filed(reading: Reading) -> list[Filed]:
    """The images in the class folders, in ImageFolder's order."""
    folders = {folder: at for at, folder in enumerate(reading.once(class_folders))}
    homes: dict[Path, Path | None] = {}
    found = []
    for file in reading.files_ending(*IMAGE_SUFFIXES):
        if (parent := file.parent) not in homes:
            homes[parent] = next((above for above in file.parents if above in folders), None)
        if home := homes[parent]:
            found.append(
                ((folders[home], str(parent), file.name), Filed(home, "/".join(file.parts[len(home.parts) :])))
            )
    return [filed for _, filed in sorted(found)]


def _rows_by_image(filed: list[Filed]) -> list[list[int]]:
    """One file under one name in several classes of a split is one image."""
    namesakes = Counter((one.folder.parent, one.name) for one in filed)
    images: dict[object, list[int]] = {}
    for row, one in enumerate(filed):
        key: object = row
        if namesakes[one.folder.parent, one.name] > 1 and one.path.is_file() and (status := one.path.stat()).st_ino:
            key = one.folder.parent, one.name, status.st_dev, status.st_ino
        images.setdefault(key, []).append(row)
    return list(images.values())


def read_class_tree(reading: Reading) -> Dataset:
    root, folders, filed = reading.path, reading.once(class_folders), reading.once(_filed)
    if not _has_classes(reading):
        example = "as in cat/1.jpg or train/cat/1.jpg"
        raise NoLabels(root, f"holds neither two folders of classes, {example}, nor a table of their labels")
    names = {folder: relative_name(folder, folder.parent) for folder in folders}
    used: Counter[ClassName] = Counter(names.values())
    listed = reading.class_list() or ClassList(tuple(distinct_names(Counter(map(tidied, names.values())), reading)))
    naming = whole_naming(reading, used, listed)
    reading.look_for_images(root, files=[one.path for one in filed])
    entries, images = [], _rows_by_image(filed)
    for rows in track(images, "Measuring images", len(images)):
        file = filed[rows[0]].path
        image = whole_image(reading, relative_name(file, root), file)
        categories = known_categories(reading, naming, (names[filed[row].folder] for row in rows), file, "its folder")
        entries.append(
            Entry(image, WholeLabels(image, categories, tuple(rows), UNTOLD * (len(categories) < len(rows))))
        )
    files = [one.path for one in filed]
    others = sorted(set(reading.files) - set(files))
    _note(reading, others)
    writer = ClassTreeWriter(
        root, filed, {folder: naming.categories[names[folder]] for folder in folders}, others, naming
    )
    return reading.dataset(Task.CLASSES, naming.classes, entries, files, writer)


def _note(reading: Reading, others: list[Path]) -> None:
    root, folders = reading.path, set(reading.once(class_folders))
    if splits := sorted({relative_name(folder.parent, root) for folder in folders} - {""}):
        reading.notice(f"The classes are the folders in {some(splits)}.")
    if loose := [relative_name(file, root) for file in others if file.suffix.lower() in IMAGE_SUFFIXES]:
        reading.unaudited += loose
        reading.notice(f"Left out {counted(len(loose), 'image')} in no class's folder: {some(loose, 3)}.")
    inside = [file for file in others if not folders.isdisjoint(file.parents)]
    if foreign := [relative_name(file, root) for file in inside]:
        reading.notice(f"Left out {counted(len(foreign), 'file')} of no known image type: {some(foreign, 3)}.")
    if tables := reading.once(label_tables):
        reading.notice(f"The labels are the folders' names. To audit {tables[0].name} in their place, name that file.")


def _has_classes(reading: Reading) -> bool:
    return len({folder.name for folder in reading.once(class_folders)}) > 1


def _holds_only_photos(reading: Reading) -> bool:
    """Photos may be sorted by place or by day, beside labels in a form that lederr does not read."""
    filed = reading.once(_filed)
    if len({one.folder.name for one in filed}) < 2:
        return False
    others = [file for file in reading.files if file.suffix.lower() not in IMAGE_SUFFIXES]
    folders = set(reading.once(class_folders))
    if 2 * sum(not folders.isdisjoint(file.parents) for file in others) > len(filed):
        return False
    unread = [file for file in spread(others, 20) if file not in reading.once(label_tables)]
    return not any(lookalike_of(file) or _lists_images(file) for file in unread) and photo_share(reading) > 0.5


def _lists_images(file: Path) -> bool:
    return file.suffix.lower() in _RECORDS and any(map(read_start(file).lower().__contains__, IMAGE_SUFFIXES))


_SIGNS: Signs = {
    Sign.LAYOUT: lambda reading: reading.options.task is Task.CLASSES and _has_classes(reading),
    Sign.SUFFIXES: lambda reading: reading.options.task is Task.CLASSES,
    Sign.UNCLAIMED: _holds_only_photos,
}
CLASS_TREE = Format("class_folders", "a folder for each class", _SIGNS, read_class_tree, names_are_labels=True)
