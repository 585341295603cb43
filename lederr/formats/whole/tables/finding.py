"""Which files are tables of whole images' labels. Tables of objects are not, however they are spoilt."""

import re
from pathlib import Path

from lederr.formats.box_tables.cells import form_of
from lederr.formats.lookalikes import lookalike_of
from lederr.formats.reading import Reading
from lederr.formats.text import read_start
from lederr.formats.whole.folders import class_folders
from lederr.formats.whole.tables.columns import ROBOFLOW, holds_places, image_column, label_columns
from lederr.formats.whole.tables.headings import label_kind, tells_place
from lederr.formats.whole.tables.stores import LINES_SUFFIXES, first_rows, is_json
from lederr.structures import Task
from lederr.support.errors import InputError

_SUFFIXES = (".csv", ".tsv", ".json", *LINES_SUFFIXES)
_NOT_LABELS = re.compile(r"submission|(\b|_)(pred(iction)?|prob(abilitie)?|result|score|logit)s?(\b|_)", re.IGNORECASE)
_MOST_TRIED = 200


def is_label_table(reading: Reading, file: Path, is_named: bool) -> bool:
    """For the file that `is_named` with the task, the reader says what it lacks."""
    options, is_asked = reading.options, reading.options.task is Task.CLASSES
    if options.task and not is_asked:
        return False
    start, (headings, rows) = read_start(file), first_rows(file, options.image_column)
    has_places = holds_places(headings, rows)
    # Classes called H, W, X and Y make the header of a table of boxes.
    if not is_json(start) and form_of(start) and (has_places or not (is_asked and any(map(tells_place, headings)))):
        return False
    if has_places and not options.label_column:
        return False
    if not options.label_column and lookalike_of(file):
        return False
    if is_named and (is_asked or options.label_column or options.image_column):
        is_table = file.suffix.lower() in (".csv", ".tsv") or (headings and file.suffix.lower() in _SUFFIXES)
        if is_table or image_column(headings, rows, options.image_column) is not None:
            return True
    try:
        columns = label_columns(file, headings, rows, options)
    except InputError:  # the reader's message is the plainer one where the headings are the usual ones
        is_usual = any(label_kind(heading) in (0, 1) for heading in headings)
        return is_named and is_usual and not is_json(start) and image_column(headings, rows, None) is not None
    if not columns.is_guess:
        return bool(rows)
    return is_named and 0 < 2 * len({str(row[columns.label or 0]) for row in rows}) <= len(rows)


def label_tables(reading: Reading) -> list[Path]:
    """Those of a folder."""
    files = sorted(reading.files_ending(*_SUFFIXES), key=lambda file: len(file.parts))[:_MOST_TRIED]
    return sorted(file for file in files if not _NOT_LABELS.search(file.stem) and is_label_table(reading, file, False))


def holds_label_tables(reading: Reading) -> bool:
    """A table that only repeats the folders' names yields to them, unless trainers read it in their place."""
    if not (tables := reading.once(label_tables)):
        return False
    if any(file.name == ROBOFLOW or file.stem == "metadata" for file in tables):
        return True
    folders = {folder.name for folder in reading.once(class_folders)}
    headings, rows = first_rows(tables[0], reading.options.image_column)
    label = label_columns(tables[0], headings, rows, reading.options).label
    return label is None or not {str(row[label]) for row in rows} <= folders
