"""Predictions in a table: a column for each class, or a class and its score in each row."""

import ast
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from lederr.formats.box_tables.columns import heading_key
from lederr.formats.faults import FaultCause, some
from lederr.formats.predictions.agreement import Matching
from lederr.formats.synonyms import match_names
from lederr.formats.text import shown, to_number
from lederr.formats.whole.predictions.claims import CLASS_KEYS, SCORE_KEYS, Claims, claims_in
from lederr.formats.whole.predictions.collector import collecting
from lederr.formats.whole.predictions.rows import ImageNames, required_order
from lederr.formats.whole.tables.cells import items_in
from lederr.formats.whole.tables.columns import image_column
from lederr.formats.whole.tables.headings import is_bookkeeping, is_called, label_kind
from lederr.formats.whole.tables.stores import Row, name_in
from lederr.formats.whole.values import is_fraction
from lederr.structures import VOID, Predictions
from lederr.support.errors import InputError

Reader = Callable[[list[Any]], Claims]
_AFFIX = re.compile(
    r"^(p|probs?|proba|probability|scores?|pred|logits?|conf|class|label)([\W_]+|(?=\d+$))"
    r"|[\W_]+(probs?|proba|probability|scores?|logits?|conf)$",
    re.IGNORECASE,
)


def place_table(
    matching: Matching, headings: Sequence[str], rows: Callable[[], Iterable[Row]], noun: str = "row"
) -> Predictions:
    if not (sample := [values for _, values in islice(rows(), 200)]):
        raise InputError(matching.source, "holds no predictions: the table has no rows")
    image = _image_column(matching, headings, sample)
    names, read = _reader(matching, headings, sample, image)
    images, entries = ImageNames(matching), {}
    if image is None:
        entries = {row: at for at, row in required_order(matching, sum(1 for _ in rows())).items()}
    with collecting(matching) as collector:
        for position, (number, values) in enumerate(rows()):
            name = "" if image is None else name_in(values[image])
            at = images.find(name) if name else entries.get(position)
            try:
                if image is not None and not name:
                    raise ValueError("it names no image")
                if any(values[len(headings) :]):
                    raise ValueError("it has more cells than the header")
                if at is not None:
                    collector.add(at, read(values))
            except ValueError as error:
                matching.bad_label(error, matching.source, f"{noun} {number + 1}", FaultCause.BAD_PREDICTION)
        images.finish()
        return collector.finished(names, is_by_order=image is None)


def _image_column(matching: Matching, headings: Sequence[str], sample: list[list[Any]]) -> int | None:
    chosen = matching.options.image_column
    chosen = chosen if chosen and any(is_called(heading, chosen) for heading in headings) else None
    at = image_column(headings, sample, chosen)
    if at is not None and 2 * sum(is_fraction(row[at]) for row in sample) > len(sample):  # a class called `photo`
        at = None
    if at is None and is_bookkeeping(headings[0]) and not all(_is_score(row[0]) for row in sample):
        return 0  # pandas' index
    return at


def _is_score(value: Any) -> bool:
    try:
        _score(value)
    except ValueError:
        return False
    return True


def _score(value: Any) -> float:
    if isinstance(value, str):
        if value.endswith("%"):
            return _score(value[:-1]) / 100
        if value.lower() == "-inf":
            return -np.inf
        value = value.replace(",", ".")  # no score has thousands
    return value if isinstance(value, float) and value == -np.inf else to_number(value)


def _cell(value: Any) -> Any:
    """With the lists that a CSV file holds as text."""
    if not isinstance(value, str):
        return value
    if value.startswith(("[{", "{")):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(value)
        except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
            raise ValueError(f"{shown(value)} is neither JSON nor Python") from error
    if (items := items_in(value)) is not None:
        return [int(one) if one.isdecimal() else _score(one) if _is_score(one) else one for one in map(str, items)]
    return value or None


def _reader(
    matching: Matching, headings: Sequence[str], sample: list[list[Any]], image: int | None
) -> tuple[list[str], Reader]:
    """The classes' names where each has a column, and what reads a row."""
    keys = {at: heading_key(heading) for at, heading in enumerate(headings) if at != image}
    numeric = {at: headings[at] for at in keys if 2 * sum(_is_score(row[at]) for row in sample) > len(sample)}
    known = [at for at in keys if keys[at] in (*CLASS_KEYS, *SCORE_KEYS)]
    columns, is_evident = _class_columns(matching, numeric, known)
    if is_evident or (columns and not known):
        return _wide_reader(columns)
    if not known:
        expected = "a column of scores for each class, or `label` and `score`"
        raise InputError(matching.source, f"has the columns {some(map(repr, headings), 8)}; lederr needs {expected}")
    fractions = [at for at in known if any(is_fraction(row[at]) for row in sample)]
    scores = [at for at in known if at in numeric and (keys[at] in SCORE_KEYS or at in fractions)]
    if len(scores) == 1 and keys[scores[0]] in CLASS_KEYS:  # as Kaggle's `target`, for two classes
        known = scores

    def read(row: list[Any]) -> Claims:
        record = {keys[at]: _score(row[at]) if at in scores else _cell(row[at]) for at in known}
        if all(value is None for value in record.values()):
            raise ValueError("it has neither a class nor a score")
        return claims_in({key: value for key, value in record.items() if value is not None})

    return [], read


def _class_columns(matching: Matching, numeric: dict[int, str], known: list[int]) -> tuple[dict[int, str], bool]:
    """Those that may hold one class's scores, with its name; and whether the names leave no doubt."""

    def ours(names: dict[int, str]) -> set[int]:
        found = match_names([*names.values()], matching.dataset.classes.names, matching.aliases)
        return {at for at, category in zip(names, found, strict=True) if category != VOID}

    affixed = {at: name for at, own in numeric.items() if at not in known and (name := _AFFIX.sub("", own)) != own}
    plain = ours(numeric)
    if len(plain) < 2 and (len(ours(affixed)) > 1 or sum(map(str.isdecimal, affixed.values())) > 1):
        return affixed, True
    columns = {
        at: own if at in plain else affixed.get(at, own)
        for at, own in numeric.items()
        if at in plain or not (at in known or is_bookkeeping(own) or label_kind(own) is not None)
    }
    return columns, len(plain) > 1 or sum(map(str.isdecimal, columns.values())) > 1


def _wide_reader(columns: dict[int, str]) -> tuple[list[str], Reader]:
    names = [*columns.values()]
    is_unnamed = len(names) > 1 and names == [*map(str, range(len(names)))]
    return [] if is_unnamed else names, lambda row: np.array([_score(row[at]) for at in columns])
