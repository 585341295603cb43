"""One table, or a folder with one for each split."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from lederr.formats.box_tables.cells import Table, form_of
from lederr.formats.box_tables.columns import names_image
from lederr.formats.box_tables.marks import RowCoding, has_no_label, numbers_in
from lederr.formats.box_tables.writer import rewrite
from lederr.formats.classes import ClassList
from lederr.formats.delimited import Span
from lederr.formats.faults import FaultCause, some
from lederr.formats.geometry import four_numbers
from lederr.formats.marks.box_forms import Specimen, decide_box_coding, sampled
from lederr.formats.marks.collector import Collector, Source
from lederr.formats.marks.locating import by_folder, image_listed, look_near, prefixes_of
from lederr.formats.marks.mark import ONLY_CLASS
from lederr.formats.reading import CLASS_LISTS, Format, Reading, Sign, Size, declared_size, several_datasets
from lederr.formats.text import read_start
from lederr.structures import Dataset, ImageInfo
from lederr.support.progress import track

_DESCRIPTIONS = (
    "class-descriptions-boxable.csv", "oidv7-class-descriptions-boxable.csv", "class-descriptions.csv",
    "oidv7-class-descriptions.csv", "oidv6-class-descriptions.csv", "classes.csv",
)  # fmt: skip
_ID_LISTS = ("classes.csv", "label_map.pbtxt", "labelmap.pbtxt", *CLASS_LISTS)
_ROBOFLOW = "_annotations.csv"  # lies among its images, and has no row for those without objects


class _Listed(NamedTuple):
    key: str  # as the table spells it
    image: ImageInfo
    rows: list[tuple[Span, list[str]]]


def _tables(reading: Reading) -> list[Path]:
    files = reading.files_ending(".csv", ".tsv") if reading.path.is_dir() else reading.files
    return [file for file in files[:1000] if (start := read_start(file))[:1] not in "{[<" and form_of(start)]


def read_box_tables(reading: Reading) -> Dataset:
    collector, prefixes = Collector(reading, "CSV"), prefixes_of(reading.once(_tables))
    codings: dict[Path, RowCoding] = {}
    owners: dict[str, Path] = {}
    for folder, files in by_folder(prefixes).items():
        for file in files:
            table = Table(file)
            if rival := next((owners[own] for name in table.images if (own := prefixes[file] + name) in owners), None):
                raise several_datasets(reading.path, [rival, file])
            owners |= dict.fromkeys((prefixes[file] + name for name in table.images if name), file)
            look_near(reading, folder, list(table.images), re.split(r"[\W_]+", file.stem))
            specimens, images = sampled(_images(collector, table, prefixes[file]), partial(_specimens, table))
            coding = codings[file] = _coding(reading, table, specimens)
            for key, image, rows in images:
                if sized := collector.for_shares(image) if coding.boxes.in_shares else image:
                    collector.add(Source(file, key), sized, coding.marks(table, rows, sized))
    collector.note_unlabelled("a row")
    return collector.dataset(partial(_classes, collector), partial(rewrite, codings), as_folder=reading.path.is_dir())


def _images(collector: Collector, table: Table, prefix: str) -> Iterator[_Listed]:
    reading, found = collector.reading, set()
    for key, spans in track(table.images.items(), "Reading the table", len(table.images)):
        rows = [(span, table.cells(span)) for span in spans]
        name, cells = table.columns.name, rows[0][1]
        is_summary = len(rows) == 1 and name is not None and not cells[name] and not has_no_label(table, cells)
        if key and (names_image(key) or not is_summary):
            found.add(file := image_listed(reading, prefix, key))
            yield _Listed(key, collector.image(prefix + key, file, _size(reading, table, rows)), rows)
        else:
            for span in spans:
                reading.fault(FaultCause.UNKNOWN_IMAGE, table.path, f"line {span.line + 1} names no image")
    if table.path.name == _ROBOFLOW and reading.folder:
        for file in reading.folder.files:
            if file.parent == table.path.parent and file not in found and file.name not in table.images:
                yield _Listed(file.name, collector.image(prefix + file.name, file, None), [])


def _size(reading: Reading, table: Table, rows: list[tuple[Span, list[str]]]) -> Size | None:
    """The one that most of an image's rows declare."""
    sizes: dict[int, Size] = {}
    for span, cells in rows if table.columns.size else ():
        with suppress(ValueError):
            if size := declared_size(*(table.number(cells[at]) for at in table.columns.size)):
                sizes[span.line] = size
    usual = mode(sizes.values()) if sizes else None
    for line, (width, height) in ((line, size) for line, size in sizes.items() if size != usual):
        detail = f"line {line + 1}: {width} × {height} pixels, unlike the image's other rows"
        reading.fault(FaultCause.WRONG_SIZE, table.path, detail)
    return usual


def _specimens(table: Table, listed: _Listed) -> list[Specimen]:
    specimens, size = [], (listed.image.width, listed.image.height) if listed.image.width else None
    for _, cells in listed.rows:
        with suppress(ValueError):
            specimens.append(Specimen(four_numbers(numbers_in(table, cells)[:4]), size))
    return specimens


def _coding(reading: Reading, table: Table, specimens: list[Specimen]) -> RowCoding:
    columns, angles = table.columns, []
    if not columns.headings:
        reading.notice("The table has no header, so a row is read as the image, two corners and the class.")
    if columns.name is None:
        unused = some(repr(columns.headings[at]) for at in columns.others)
        advice = f" If one of {unused} holds it, name that column `class`." if unused else ""
        reading.notice(f"No column names a class, so every box is of the class {ONLY_CLASS!r}.{advice}")
    for _, cells in islice(table.rows(), 0 if columns.angle is None else 5000):
        with suppress(ValueError):
            angles.append(abs(table.number(cells[columns.angle or 0])))
    in_radians = max(angles, default=0) <= 2 * math.pi + 0.01 and any(angle % 1 for angle in angles)
    if any(angles):
        unit = "radians" if in_radians else "degrees"
        reading.notice(f"A box is turned clockwise about its centre, by an angle in {unit}.")
    return RowCoding(decide_box_coding(reading, specimens, columns.orders), in_radians)


def _classes(collector: Collector) -> ClassList | None:
    """A list beside the table counts only where the rows do not name their classes themselves."""
    reading, used = collector.reading, [str(name) for name in collector.used]
    folders = [*by_folder(collector.files), reading.home]
    if used and all(name.startswith(("/m/", "/g/")) for name in used):
        # FiftyOne keeps the labels and their descriptions in two folders.
        listed = reading.class_list(*folders, folders[0].parent / "metadata", names=_DESCRIPTIONS)
        if not listed:
            reading.notice("The classes are named by their codes; --classes with the class descriptions names them.")
        return listed
    return reading.class_list(*folders if all(map(str.isdecimal, used)) else (), names=_ID_LISTS)


_SIGNS = dict.fromkeys((Sign.FILE, Sign.RECORDS), lambda reading: bool(reading.once(_tables)))
BOX_TABLES = Format("csv", "CSV of boxes", _SIGNS, read_box_tables, single_file=True, numbers_classes=False)
