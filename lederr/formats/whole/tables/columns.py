"""Tells which columns hold the images and their labels, by the headings and by some rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lederr.formats.box_tables.columns import names_image
from lederr.formats.faults import some
from lederr.formats.options import DataOptions
from lederr.formats.text import to_number
from lederr.formats.whole.tables.headings import image_rank, is_bookkeeping, is_called, label_kind, tells_place
from lederr.formats.whole.tables.stores import name_in
from lederr.formats.whole.values import is_fraction
from lederr.support.errors import InputError

Rows = Sequence[Sequence[Any]]
ROBOFLOW = "_classes.csv"  # has nothing but a column for each class
_FLAGS = {
    **dict.fromkeys(("1", "true", "yes"), True),
    **dict.fromkeys(("0", "-1", "false", "no", "nan", "null", "none", "na", "n/a", ""), False),
}


class LabelColumns(NamedTuple):
    image: int
    label: int | None  # None where each class has its own
    flags: tuple[int, ...] = ()
    twins: tuple[int, ...] = ()  # these give the label again, as by its number
    is_guess: bool = False  # the only column left, under an unknown heading


def flag_in(value: Any) -> bool | None:
    """None for a value that says neither."""
    if (text := str(value).strip().lower()) in _FLAGS:
        return _FLAGS[text]
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(to_number(text))
    except ValueError:
        return None


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)


def _filled(rows: Rows, at: int) -> list[Any]:
    return [row[at] for row in rows if not _is_blank(row[at])]


def _are_flags(rows: Rows, at: int) -> bool:
    """A few spoilt cells are faults."""
    flags = [*map(flag_in, _filled(rows[:: len(rows) // 200 + 1], at))]
    odd = [value for value in _filled(rows[:200], at) if flag_in(value) is None]
    return bool(flags) and 10 * flags.count(None) <= len(flags) + 6 and not any(str(one).isdecimal() for one in odd)


def _name_images(rows: Rows, at: int) -> bool:
    values = _filled(rows[:50], at)
    return 2 * sum(names_image(name_in(value)) for value in values) > len(values)


def _listed(headings: Sequence[str]) -> str:
    return some(map(repr, headings), 12)


def _called(path: Path, headings: Sequence[str], name: str, option: str) -> int:
    if (at := next((at for at, heading in enumerate(headings) if is_called(heading, name)), None)) is None:
        raise InputError(path, f"has no column {name!r}, which {option} names; its columns are {_listed(headings)}")
    return at


def image_column(headings: Sequence[str], rows: Rows, chosen: str | None) -> int | None:
    """One that holds files' names wins over one that only has the heading."""
    ranks = {at: rank for at, heading in enumerate(headings) if (rank := image_rank(heading, chosen)) is not None}
    named = [at for at in range(len(headings)) if chosen is None and _name_images(rows, at)]
    return min(named or ranks, key=lambda at: ranks.get(at, len(headings) + 100), default=None)


def holds_places(headings: Sequence[str], rows: Rows) -> bool:
    """A class may be called `mask` or `x` too, but then its column holds 0 and 1."""
    return any(tells_place(heading) and not _are_flags(rows, at) for at, heading in enumerate(headings))


def label_columns(path: Path, headings: Sequence[str], rows: Rows, options: DataOptions) -> LabelColumns:
    """Raises InputError where they cannot be told."""
    if options.image_column is not None:
        _called(path, headings, options.image_column, "data.image_column")
    if (image := image_column(headings, rows, options.image_column)) is None:
        raise InputError(
            path, f"has no usual heading for the images in {_listed(headings)}; pass data.image_column=NAME"
        )
    others = [at for at in range(len(headings)) if at != image]
    named = [at for at in others if label_kind(headings[at]) is not None and _holds_labels(rows, at)]
    if chosen := options.label_column:
        names = [chosen] if isinstance(chosen, str) else chosen
        places = tuple(dict.fromkeys(_called(path, headings, name, "data.label_column") for name in names))
        if len(places) == 1:
            return LabelColumns(image, places[0], twins=_twins(rows, places[0], named))
        if odd := [headings[at] for at in places if _filled(rows, at) and not _are_flags(rows, at)]:
            raise InputError(path, f"data.label_column names several columns, but {odd[0]!r} holds more than 0 and 1")
        return LabelColumns(image, None, places)
    if path.name == ROBOFLOW and not any(not _are_flags(rows, at) for at in named):
        return LabelColumns(image, None, tuple(at for at in others if headings[at]))
    others = [at for at in others if not is_bookkeeping(headings[at]) and _holds_labels(rows, at)]
    flags = tuple(at for at in others if _are_flags(rows, at))
    if len(flags) > 1 and all(at in flags for at in named):
        if not any(label_kind(headings[at]) == 0 for at in named):
            return LabelColumns(image, None, flags)
        named = [*flags]
    elif named:
        first = min(label_kind(headings[at]) or 0 for at in named)
        likeliest = [at for at in named if label_kind(headings[at]) == first]
        # The one that the others follow from, and a name before its number.
        for at in sorted(likeliest, key=lambda at: all(str(value).isdecimal() for value in _filled(rows, at))):
            if {*likeliest} <= {at, *(twins := _twins(rows, at, named))}:
                return LabelColumns(image, at, twins=twins)
        named = likeliest
    elif len(others) == 1:
        return LabelColumns(image, others[0], is_guess=True)
    if named:
        cause = f"any of the columns {_listed([headings[at] for at in named])} could hold the labels"
    elif unfit := [heading for heading in headings if label_kind(heading) is not None]:
        cause = f"its column {unfit[0]!r} holds neither names nor numbers of classes"
    else:
        cause = f"has no usual heading for the labels in {_listed(headings)}, and no columns of 0 and 1"
    raise InputError(path, f"{cause}; pass data.label_column=NAME")


def _holds_labels(rows: Rows, at: int) -> bool:
    """Not shapes, masks' files or measures."""
    values = _filled(rows[:200], at)
    nested = sum(
        isinstance(value, dict) or (isinstance(value, list) and any(isinstance(one, dict | list) for one in value))
        for value in values
    )
    fractions = sum(is_fraction(value) and "," not in str(value) for value in values)
    return (
        (bool(values) or bool(_filled(rows, at)))
        and 2 * (nested + fractions) <= len(values)
        and not _name_images(rows, at)
    )


def _twins(rows: Rows, label: int, named: Sequence[int]) -> tuple[int, ...]:
    def follows(at: int) -> bool:
        pairs = {(str(row[label]), str(row[at])) for row in rows if not _is_blank(row[at])}
        return len(pairs) == len(dict(pairs))

    return tuple(at for at in named if at != label and follows(at))
