"""JSON that holds predictions image by image: a file for each, or one file that names them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lederr.formats.coco.document import CocoLabel, loose_id
from lederr.formats.coco.outlines import STRAY_SAMPLE, has_outline
from lederr.formats.faults import FaultCause, counted, some
from lederr.formats.names import relative_name, spread
from lederr.formats.options import BoxForm
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.coco_results import by_image_id
from lederr.formats.predictions.collector import ResultCollector
from lederr.formats.predictions.dialects import as_result, form_of, image_named, records_of
from lederr.formats.predictions.objects import ResultTable
from lederr.formats.text import parse_json, read_json_bytes, shown
from lederr.support.errors import InputError

Page = tuple[Path, Any]  # a file, and what it holds for one image


def _content(file: Path) -> Any:
    return parse_json(read_json_bytes(file), file)


def _described(value: Any) -> str:
    return f"the keys {some(map(shown, value))}" if isinstance(value, dict) and value else shown(value)


def read_image_files(matching: Matching, files: list[Path]) -> ResultTable:
    root = matching.source if matching.source.is_dir() else matching.source.parent
    names = [relative_name(file, root)[: -len(file.suffix) or None] for file in files]
    try:
        paired = matching.pair(names)
    except InputError as error:
        if len(files) == 1 or any(map(matching.position, names)):
            raise
        raise InputError(matching.source, f"{error.cause}. For one COCO results file, name the file") from error
    return _collected(matching, paired, lambda index: (files[index], _content(files[index])))


def read_paired_files(matching: Matching, files: Mapping[int, Path]) -> ResultTable:
    """A file for each entry's index."""
    return _collected(matching, {at: at for at in files}, lambda at: (matching.source, _content(files[at])))


def read_other_json(matching: Matching, file: Path) -> ResultTable:
    """One file that is not COCO's."""
    value = _content(file)
    with suppress(ValueError):
        if isinstance(value, dict) and not image_named(value):
            value = records_of(value) or value
    pages: dict[str, Any] = defaultdict(list)
    if isinstance(value, list) and any(map(image_named, value)):
        for place, item in enumerate(value):
            try:
                if (name := image_named(item)) is None:
                    raise ValueError(f"{shown(item)} names no image")
                records = records_of(item)
                pages[name] += [item] if records is None else records
            except ValueError as error:
                matching.bad_label(error, file, f"result {place}", FaultCause.BAD_PREDICTION)
    elif isinstance(value, dict) and any(key.isdecimal() or matching.position(key) is not None for key in value):
        pages = value
    elif matching.position(file.stem) is not None:
        return read_image_files(matching, [file])
    else:
        first = next(iter(value), None) if isinstance(value, list) else value
        cause = f"is no COCO results list, and names none of the labels' images: it holds {_described(first)}"
        raise InputError(file, cause)
    names = list(pages)
    if not all(name.isdecimal() and name == str(loose_id(name)) for name in names):
        paired = matching.pair(names)
    else:
        paired = {at: index for index, at in enumerate(by_image_id(matching, [*map(int, names)])) if at is not None}
        if not paired:
            raise matching.nothing_in_common(names)
        if len(paired) < len(names):
            matching.tell(f"left out {counted(len(names) - len(paired), 'image')} that the labels lack.")
    return _collected(matching, paired, lambda index: (file, pages[names[index]]))


def _records(page: Page) -> list[Any]:
    file, value = page
    try:
        if (records := records_of(value)) is None:
            raise ValueError(f"holds no predictions in a known form, but {_described(value)}")
    except ValueError as error:
        raise InputError(file, str(error)) from error
    return records


def _collected(matching: Matching, paired: Mapping[int, int], page_of: Callable[[int], Page]) -> ResultTable:
    entries = matching.dataset.entries
    sample: list[tuple[CocoLabel, int]] = []
    form: BoxForm = "xyxy"
    for at in spread(list(paired), STRAY_SAMPLE):
        with suppress(ValueError):
            for record in spread(_records(page_of(paired[at])), 4):
                sample.append((as_result(record, entries[at].image), at))
                form = form_of(record)
    outlined = not sample or any(has_outline(result) for result, _ in sample)
    scored = 2 * sum(result.score is not None for result, _ in sample) > len(sample)
    collector = ResultCollector(matching, form, sample, outlined, scored)
    for at, index in paired.items():
        try:
            records = _records(page := page_of(index))
        except InputError as error:
            matching.unreadable(error)
            collector.table.unreadable.add(at)
            continue
        collector.table.seen.add(at)
        results, first = [], 0
        for place, record in enumerate(records):
            try:
                results.append(as_result(record, entries[at].image))
            except ValueError as error:
                matching.bad_label(error, page[0], f"result {place}", FaultCause.BAD_PREDICTION)
                collector.add(results, [at] * len(results), page[0], first)
                results, first = [], place + 1
        collector.add(results, [at] * len(results), page[0], first)
        if records and collector.table.images[-1:].tolist() != [at]:  # not an image where nothing was found
            collector.table.unreadable.add(at)
    return collector.finished()
