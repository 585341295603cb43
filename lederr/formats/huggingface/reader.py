"""An image folder with its `metadata.jsonl`, or the Parquet files of a dataset from the Hub."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from lederr.formats.classes import ClassList
from lederr.formats.embedded import unpacked
from lederr.formats.faults import Notes, some
from lederr.formats.huggingface.objects import BOX_KEYS, Fields, Record, RowEditor
from lederr.formats.huggingface.stores import declared_names, is_parquet, rewrite_rows, rows_of
from lederr.formats.marks.box_forms import decide_box_coding, sampled
from lederr.formats.marks.class_fields import ClassFields
from lederr.formats.marks.collector import Collector, Source
from lederr.formats.marks.locating import by_folder, image_listed, look_near, prefixes_of
from lederr.formats.marks.writer import Change
from lederr.formats.names import child
from lederr.formats.reading import CLASS_LISTS, Format, NoLabels, Reading, Sign, Signs, declared_size
from lederr.formats.text import read_start
from lederr.structures import Dataset, ImageInfo
from lederr.support.errors import InputError

_NAME_KEYS = ("file_name", "image_file_name", "filename", "image_path", "image")
_NAME = re.compile(rf'"({"|".join(_NAME_KEYS)})"\s*:\s*"')
_TWO_LINES = re.compile(r"\{[^\r\n]*\}\s*[\r\n]\{")
_BOXES = re.compile(rf'"({"|".join(BOX_KEYS)})"\s*:\s*\[')
_SHARD = re.compile(r"-\d+-of-\d+.*|^\d+$")


class _Picture(NamedTuple):
    source: Source
    image: ImageInfo
    objects: list[Record]


def _holds_rows(file: Path) -> bool:
    if is_parquet(file):
        return True
    start = read_start(file).lstrip()
    is_lines = file.suffix.lower() == ".jsonl" or _TWO_LINES.match(start) or _is_one_row(start)
    return bool(is_lines and _NAME.search(start) and _BOXES.search(start))


def _is_one_row(text: str) -> bool:
    try:
        row = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(row, dict) and "objects" in row and "file_name" in row


def _row_files(reading: Reading) -> list[Path]:
    files = reading.files_ending(".jsonl", ".parquet") if reading.path.is_dir() else reading.files
    found = set(filter(_holds_rows, files))
    return [file for file in files if file in found or (found and file.name == "metadata.jsonl")]


def _fields(reading: Reading, files: list[Path]) -> Fields:
    """From the first row with objects, or from one soon after it whose objects have a class."""
    found = filter(None, (Fields.of(row) for file in files for _, row in rows_of(file, Notes())))
    if sample := list(islice(found, 20)):
        return max(sample, key=lambda fields: fields.category is not None)
    columns = next((list(row) for _, row in rows_of(files[0], Notes())), [])
    expected = "a list of boxes for each image, as in `objects` with `bbox` and `category`"
    raise NoLabels(
        files[0], f"looks like a table with the columns {some(columns, 8) or 'none'}; lederr needs {expected}"
    )


def read_hugging_face(reading: Reading) -> Dataset:
    collector, files = Collector(reading, "Hugging Face"), reading.once(_row_files)
    fields, last_id = _fields(reading, files), 0
    specimens, pictures = sampled(
        _pictures(collector, files, fields), lambda one: fields.specimens(one.objects, one.image)
    )
    coding = decide_box_coding(reading, specimens)
    class_fields = ClassFields(key for key in fields.model if key != fields.category)
    for source, image, objects in pictures:
        if sized := collector.for_shares(image) if coding.in_shares else image:
            collector.add(source, sized, marks := fields.marks(objects, coding, sized))
            last_id = max([last_id, *(mark.id for mark in marks if isinstance(mark.id, int))])
            for mark in marks:
                class_fields.meet(mark.name, objects[mark.place])

    def classes() -> ClassList | None:
        names = None if reading.options.classes else declared_names(files[0], fields.category or "")
        if names:
            return ClassList(tuple(names), tuple(range(len(names))))
        return reading.class_list(*by_folder(files), reading.home, names=("id2label.json", *CLASS_LISTS))

    rewrite = partial(_rewrite, RowEditor(fields, coding, last_id, class_fields))
    return collector.dataset(classes, rewrite, as_folder=reading.path.is_dir())


def _pictures(collector: Collector, files: list[Path], fields: Fields) -> Iterator[_Picture]:
    reading, prefixes, ids = collector.reading, prefixes_of(files), set()
    for folder, own in by_folder(files).items():
        splits = {file: _SHARD.sub("", file.stem) for file in own}
        for file in own:
            prefix = prefixes[file] + f"{splits[file]}/" * (len(set(splits.values())) > 1)
            sample = [_image_of(row) for _, row in islice(rows_of(file, Notes()), 50)]
            look_near(reading, folder, [name for name, data in sample if name and not data], [splits[file]])
            noun = "row" if is_parquet(file) else "line"
            for number, row in rows_of(file, reading):
                name, data = _image_of(row)
                try:
                    objects = fields.objects(row)
                    if not (name or data or "image_id" in row):
                        raise ValueError("it names no image")
                except ValueError as error:
                    reading.unreadable(InputError(file, f"{noun} {number + 1}: {error}"))
                    continue
                image_id = given if type(given := row.get("image_id")) in (int, str) and given not in ids else None
                ids.add(image_id)
                name = name or (f"{file.stem}-{number}" if image_id is None else str(image_id))
                pixels = unpacked(data, name, reading) if data else image_listed(reading, prefix, name)
                image = collector.image(
                    prefix + name, pixels, declared_size(row.get("width"), row.get("height")), image_id
                )
                yield _Picture(Source(file, number, f"{noun} {number + 1}, object"), image, objects)


def _image_of(row: Record) -> tuple[str, bytes | None]:
    """Its name, and its bytes where the row holds them."""
    held = (value for value in (row.get("image"), *row.values()) if isinstance(value, dict) and "bytes" in value)
    image = next(held, {"bytes": row.get("image")})
    name = next((name for name in (*map(row.get, _NAME_KEYS), image.get("path")) if name and isinstance(name, str)), "")
    return name, image["bytes"] if isinstance(image["bytes"], bytes) else None


def _rewrite(editor: RowEditor, file: Path, changes: Mapping[int | str, Change], target: Path) -> None:
    renumbers, numbers = editor.fields.id and any(change.disguise for change in changes.values()), count()

    def edit(number: int, row: Record) -> Record:
        row = editor.changed(row, changes[number]) if number in changes else row
        return editor.renumbered(row, numbers) if renumbers else row

    rewrite_rows(file, edit, target)


def _has_rows(reading: Reading) -> bool:
    return bool(reading.once(_row_files))


_SIGNS: Signs = {
    Sign.FILE: _has_rows,
    Sign.LAYOUT: lambda reading: bool(child(reading.path, "dataset_infos.json")) and _has_rows(reading),
    Sign.RECORDS: _has_rows,
}
HUGGING_FACE = Format("huggingface", "Hugging Face", _SIGNS, read_hugging_face, single_file=True, numbers_classes=False)
