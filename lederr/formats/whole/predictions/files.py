"""A classifier's predictions in files. A detector's are left to the readers of objects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lederr.formats.coco.document import decode_document
from lederr.formats.delimited import top_of
from lederr.formats.huggingface.stores import json_lines
from lederr.formats.json_edits import JsonText
from lederr.formats.names import relative_name, spread
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.arrays import ARRAY_SUFFIXES
from lederr.formats.predictions.coco_results import is_coco
from lederr.formats.predictions.long_results import is_long_list
from lederr.formats.text import parse_json, read_json_bytes, read_lines, read_start
from lederr.formats.whole.predictions.arrays import array_in, place_array
from lederr.formats.whole.predictions.collector import place_values
from lederr.formats.whole.predictions.documents import place_document
from lederr.formats.whole.predictions.tables import place_table
from lederr.formats.whole.tables.stores import LINES_SUFFIXES, CsvRows, Header, first_row, header_of, is_json
from lederr.formats.yolo.layout import label_files
from lederr.structures import Predictions
from lederr.support.errors import InputError
from lederr.support.lazy import mapped

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_BEST_CLASS = re.compile(r"([01][.,]\d+) +(?!.*(?: [\d.]+){4})(.+)")  # as Ultralytics' classifiers write them
_TWO_LINES = re.compile(r"\s*\{.*\}\s*[\r\n]\s*\{")
_OBJECTS = re.compile(r'"(bbox|segmentation|rbox|poly)"\s*:')


def read_scores(matching: Matching, files: list[Path]) -> Predictions | None:
    """None for a detector's results list or text files."""
    path = matching.source
    if path.is_dir():
        return _read_folder(matching, files)
    if (array := array_in(path)) is not None:
        return place_array(matching, array)
    start = read_start(path)
    if not start.strip() and path.suffix.lower() != ".txt":
        raise InputError(path, "is empty")
    if not is_json(start) and path.suffix.lower() != ".json":
        if path.suffix.lower() == ".txt" and matching.position(path.stem) is not None:
            return _read_folder(matching, files)
        if "\0" in start or path.suffix.lower() in (".pt", ".pth", ".pkl", ".xlsx", ".parquet"):
            raise InputError(path, "is neither an array (.npy, .npz) nor text; save the scores as one of those")
        store = CsvRows(path, lambda content: _header(content, matching.options.image_column))
        return place_table(matching, store.headings, lambda: store.rows(matching), store.noun)
    if path.suffix.lower() in LINES_SUFFIXES or _TWO_LINES.match(start):
        return _read_lines(matching)
    if _OBJECTS.search(start) or '"annotations"' in start or '"images"' in start:
        with suppress(InputError):
            if is_long_list(path) or is_coco(decode_document(read_json_bytes(path), path)):
                return None
    return place_document(matching, parse_json(read_json_bytes(path), path))


def _read_lines(matching: Matching) -> Predictions:
    text = JsonText(matching.source)
    members = [member._replace(value=None) for _, member in json_lines(text, matching.source, matching)]
    if not members:
        raise matching.nothing_usable()
    return place_document(matching, mapped(lambda member: text.member_at(member.at).value, members))


def _header(content: str, image_column: str | None) -> Header | None:
    """`np.savetxt` writes none, and pandas one of 0, 1, 2."""
    header = header_of(content, image_column) or header_of(content, None) or first_row(content)
    if not header:
        return None
    cells, numbers = header.headings, [*map(str, range(len(header.headings)))]
    if all(map(_NUMBER.fullmatch, cells)) and not all(map(str.isdecimal, cells)):
        return Header(header.delimiter, numbers, top_of(content))
    return header


def _read_folder(matching: Matching, files: list[Path]) -> Predictions | None:
    """A file for each image."""
    texts = label_files(files)
    firsts = [line for file in spread(texts, 200) for line in read_start(file).strip().splitlines()[:1]]
    if texts and 2 * sum(bool(_BEST_CLASS.fullmatch(line)) for line in firsts) <= len(firsts):
        return None
    own = texts or [file for file in files if file.suffix.lower() in (".json", *ARRAY_SUFFIXES)]
    if not own:
        raise InputError(matching.source, "holds no text, JSON or array for each image; for one table, name the file")
    root = matching.source if matching.source.is_dir() else matching.source.parent
    names = [relative_name(file, root)[: -len(file.suffix)].removeprefix("labels/") for file in own]
    if len(own) == 1 and matching.position(names[0]) is None:
        return read_scores(replace(matching, source=own[0]), own) if own[0] != matching.source else None

    def values() -> Iterator[tuple[int, str, Any]]:
        for at, index in matching.pair(names).items():
            try:
                yield at, own[index].name, _content(own[index])
            except InputError as error:
                matching.unreadable(error)

    return place_values(matching, values())


def _content(file: Path) -> Any:
    if (array := array_in(file)) is not None:
        return array
    if file.suffix.lower() == ".json":
        return parse_json(read_json_bytes(file), file)
    rows = [_BEST_CLASS.fullmatch(line) for line in read_lines(file)]
    if not all(rows):
        raise InputError(file, "has a line that is not a score and a class")
    return [{"label": row[2], "score": row[1]} for row in rows if row]
