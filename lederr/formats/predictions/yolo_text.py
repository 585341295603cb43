"""A text file for each image, as from Ultralytics' `save_txt`: rows that may end in a confidence and a track id."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lederr.formats.faults import FaultCause, counted
from lederr.formats.geometry import checked_ring
from lederr.formats.named_rows.files import is_number
from lederr.formats.names import relative_name, spread
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.objects import ResultTable, fit_to_labels
from lederr.formats.predictions.text_columns import PLAIN, Columns, is_track, named_words, possible_columns
from lederr.formats.text import read_lines
from lederr.formats.yolo.rows import TextRow, in_pixels, read_rows, words_of
from lederr.structures import Task
from lederr.support.errors import InputError

_SAMPLE_FILES, _SAMPLE_ROWS = 16, 16


def read_text_predictions(matching: Matching, paths: list[Path]) -> ResultTable:
    root = matching.source if matching.source.is_dir() else matching.source.parent
    names = [relative_name(file, root)[: -len(".txt")] for file in paths]
    paired = matching.pair(["/".join(part for part in name.split("/") if part != "labels") for name in names])
    files = {at: paths[index] for at, index in paired.items()}
    sample, rows = _sample(files)
    is_named = 2 * sum(not is_number(row[0]) for row in rows) > len(rows)
    keypoints = getattr(matching.dataset.entries[0].labels, "keypoint_numbers", 0)
    columns = _best(matching, sample, list(possible_columns(rows, keypoints)), is_named)
    if columns is not PLAIN and not (keypoints and columns.keypoint_numbers):
        matching.tell(f"its rows are read as {columns.title}.")
    return _table(matching, files, columns, is_named)


def _sample(files: Mapping[int, Path]) -> tuple[dict[int, Path], list[list[str]]]:
    """Some files that are not empty, and some of their rows."""
    sample, rows = {}, []
    candidates = spread(list(files), 16 * _SAMPLE_FILES)
    for at in (at for start in range(16) for at in candidates[start::16]):
        with suppress(ValueError):
            lines = spread(read_lines(files[at]), _SAMPLE_ROWS)
            if own := [words for words in map(named_words, lines) if words and is_number(words[-1])]:
                sample[at] = files[at]
                rows += own
        if len(sample) == _SAMPLE_FILES:
            break
    return sample, rows


def _best(matching: Matching, sample: Mapping[int, Path], orders: list[Columns], is_named: bool) -> Columns:
    """The likeliest order stands, unless another puts clearly more boxes on the labels."""
    if len(orders) == 1 or matching.dataset.task is Task.CLASSES:  # such labels have no place to tell it by
        return orders[0]

    def fit(columns: Columns) -> float:
        try:
            return fit_to_labels(matching, _table(replace(matching, faults=[], notices=[]), sample, columns, is_named))
        except InputError:
            return 0

    if (usual := fit(orders[0])) > len(sample) * 2 and orders[0] is PLAIN and not orders[1].keypoint_numbers:
        return PLAIN  # more than chance gives any order
    fits = [1.2 * usual + 0.5, *map(fit, orders[1:])]
    return orders[fits.index(max(fits))]


def _splitter(columns: Columns, names: dict[str, int] | None) -> Callable[[str], list[str]]:
    """Class names are numbered in `names`, as a row starts with a number."""
    if names is None:
        return words_of if columns is PLAIN else lambda line: columns.arranged(words_of(line))

    def split(line: str) -> list[str]:
        words = columns.arranged(named_words(line))
        return words and [str(names.setdefault(words[0], len(names))), *words[1:]]

    return split


def _extra_columns(rows: list[TextRow]) -> tuple[bool, bool]:
    """Whether a row of six numbers may be a box, and whether all rows end in a track id."""
    last, lengths = [row.numbers[-1] for row in rows], [len(row.numbers) for row in rows]
    tracked = all(map(is_track, last)) and (max(last) > 1 or set(lengths) == {6})
    # In pixels, a box's or a polygon's last number is whole too.
    tracked = tracked and 2 * sum(len(row.numbers) % 2 == 0 and row.numbers[-2] > 1 for row in rows) <= len(rows)
    return max(lengths) <= 6 or 2 * sum((length - tracked) % 2 for length in lengths) > len(rows), tracked


def _table(matching: Matching, files: Mapping[int, Path], columns: Columns, is_named: bool) -> ResultTable:
    found = ResultTable("cxcywh_normalised")
    pages: dict[int, list[TextRow]] = {}
    numbered: dict[str, int] = {}
    repeated, split = 0, _splitter(columns, numbered if is_named else None)
    for at, file in files.items():
        try:
            rows = read_rows(file, matching, FaultCause.BAD_PREDICTION, split)[0]
        except InputError as error:
            matching.unreadable(error)
            found.unreadable.add(at)
            continue
        pages[at] = list({(row.class_id, *row.numbers): row for row in rows}.values())
        repeated += len(rows) - len(pages[at])
    found.seen = set(pages)
    everything = [row for rows in pages.values() for row in rows]
    if not everything:
        return found

    six_is_box, tracked = _extra_columns(everything)
    unscored = 0
    for at, rows in pages.items():
        image = matching.dataset.entries[at].image
        for row in rows:
            numbers = list(row.numbers)
            if len(numbers) > 4 and (tracked or (len(numbers) == 6 and six_is_box and is_track(numbers[-1]))):
                numbers.pop()
            has_score = len(numbers) % 2 == 1
            unscored += not has_score
            score = numbers.pop() if has_score else 1.0
            box = numbers[:4]
            outline = None
            if len(numbers) > 4:
                xs, ys = numbers[0::2], numbers[1::2]
                box = [(min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, max(xs) - min(xs), max(ys) - min(ys)]
                try:
                    outline = [checked_ring(in_pixels(numbers, image) if max(box) <= 2 else numbers, image)]
                except ValueError as error:
                    raise InputError(files[at], f"line {row.line + 1}: {error}") from error
            found.add(at, row.class_id, box, score, outline)
    if is_named:
        names = list(numbered)
        found.classes, found.class_names = [names[int(own)] for own in found.classes], {name: name for name in names}
    if unscored:
        matching.tell(f"no confidence in {counted(unscored, 'row')}; each counts as certain. Save with save_conf=True.")
    if tracked:
        matching.tell("the last number of each row is a track id, and is not used.")
    if repeated:
        matching.tell(f"left out {counted(repeated, 'repeated row')}; a second run appends to the first one's files.")
    return found
