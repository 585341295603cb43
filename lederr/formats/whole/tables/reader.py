"""One table, or a folder with one for each split."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from lederr.formats.classes import ClassList, tidied
from lederr.formats.editing import TreeWriter
from lederr.formats.faults import FaultCause, some
from lederr.formats.marks.locating import image_listed, look_near, prefixes_of
from lederr.formats.marks.mark import ClassName
from lederr.formats.names import folded
from lederr.formats.reading import CLASS_LISTS, Format, Reading, Sign, Signs, several_datasets
from lederr.formats.whole.labels import (
    UNTOLD,
    WholeLabels,
    known_categories,
    note_unlabelled,
    whole_image,
    whole_naming,
)
from lederr.formats.whole.tables.finding import holds_label_tables, is_label_table, label_tables
from lederr.formats.whole.tables.table import LabelTable
from lederr.formats.whole.tables.writer import ClassTableWriter
from lederr.structures import Dataset, Entry, Task
from lederr.structures.dataset import IMAGE_SUFFIXES
from lederr.support.files import visible_folders
from lederr.support.progress import track

_Said = tuple[int, int, Sequence[ClassName] | None]  # a row's position among all, its number, its labels if sound
_SPLIT = re.compile(r"train|val|test")


class _Survey:
    """What the tables' rows say, before the classes are known."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.count = reading, 0
        self.used: Counter[ClassName] = Counter()
        self.numbers: dict[ClassName, set[int | None]] = defaultdict(set)

    def images(self, table: LabelTable) -> dict[str, list[_Said]]:
        found, path = defaultdict[str, list[_Said]](list), table.store.path
        self.used.update(table.declared)
        for name, (number, values) in table.rows(self.reading):
            if not name:
                self.reading.fault(FaultCause.UNKNOWN_IMAGE, path, f"{table.place(number)} names no image")
                continue
            try:
                labels: list[ClassName] | None = table.labels(values)
            except ValueError as error:
                self.reading.bad_label(error, path, table.place(number))
                labels = None
            for label in labels or ():
                self.used[label] += 1
                self.numbers[label].add(table.number_beside(values))
            found[name].append((self.count, number, labels))
            self.count += 1
        return found

    def own_order(self, tables: Sequence[LabelTable]) -> ClassList | None:
        """That of the classes' columns, or of the numbers beside their names."""
        if all(table.columns.flags for table in tables):
            return ClassList(tuple(dict.fromkeys(tidied(str(name)) for name in self.used)))
        named = {number: name for name, own in self.numbers.items() for number in own if number is not None}
        if named and len(named) == len(self.used) == len(set(named.values())):
            return ClassList(tuple(str(named[number]) for number in sorted(named)))
        return None


def read_class_tables(reading: Reading) -> Dataset:
    is_folder = reading.path.is_dir()
    prefixes = prefixes_of(reading.once(label_tables) if is_folder else [reading.path])
    # A list beside one file would not come along when that is written elsewhere.
    listed = reading.class_list(*[reading.path] * is_folder, names=("id2label.json", *CLASS_LISTS))
    survey, tables = _Survey(reading), [LabelTable(reading, file, listed) for file in prefixes]
    images = [survey.images(table) for table in tables]
    naming = whole_naming(reading, survey.used, listed or survey.own_order(tables))
    entries: list[Entry] = []
    owners: dict[str, tuple[LabelTable, str]] = {}
    for table, own in zip(tables, images, strict=True):
        file, prefix = table.store.path, prefixes[table.store.path]
        _note_columns(reading, table)
        look_near(reading, file.parent, list(own), _image_folders(file))
        for key, rows in track(own.items(), "Reading the table", len(own)):
            if (owner := owners.setdefault(prefix + key, (table, key))[0]) is not table:
                raise several_datasets(reading.path, [owner.store.path, file])
            image = whole_image(reading, prefix + key, image_listed(reading, prefix, key))
            categories: tuple[int, ...] = ()
            for _, number, labels in rows:
                categories += known_categories(reading, naming, labels or (), file, table.place(number))
            is_sound = all(row[2] is not None for row in rows) and len(categories) == sum(len(r[2] or ()) for r in rows)
            stored = WholeLabels(image, categories, tuple(row[0] for row in rows), () if is_sound else UNTOLD)
            entries.append(Entry(image, stored))
    note_unlabelled(reading, entries)
    writer = ClassTableWriter(tables, owners, naming, _tree(reading) if is_folder else None)
    return reading.dataset(Task.CLASSES, naming.classes, entries, prefixes, writer)


def _note_columns(reading: Reading, table: LabelTable) -> None:
    headings, columns = table.store.headings, table.columns
    if columns.label is not None and columns.is_guess:
        reading.notice(
            f"The column {headings[columns.label]!r} is read as the labels; data.label_column names another."
        )
    read = {columns.image, *columns.flags}
    unread = [repr(heading) for at, heading in enumerate(headings) if heading and at not in read]
    if columns.flags and unread and not reading.options.label_column:
        reading.notice(f"Each column is read as a class, except {some(unread)}; data.label_column lists the classes.")


def _image_folders(table: Path) -> list[str]:
    """Kaggle keeps train.csv beside train_images/, and labels.csv beside train/."""
    split = found[0] if (found := _SPLIT.search(folded(table.stem))) else None
    names = [folder.name for folder in visible_folders(table.parent)]
    return [table.stem, *filter(None, [split]), *(name for name in names if (split or "train") in folded(name))]


def _tree(reading: Reading) -> TreeWriter:
    others = [file for file in reading.files if file.suffix.lower() not in IMAGE_SUFFIXES]
    return TreeWriter(reading.path, reading.path, others, reading.files_ending(*IMAGE_SUFFIXES))


_SIGNS: Signs = {
    Sign.FILE: lambda reading: is_label_table(reading, reading.path, is_named=True),
    Sign.LAYOUT: lambda reading: reading.options.task is Task.CLASSES and holds_label_tables(reading),
    Sign.UNCLAIMED: holds_label_tables,
}
CLASS_TABLES = Format("class_table", "a table of classes", _SIGNS, read_class_tables, single_file=True)
