"""An audit in a notebook: its top findings as HTML, and all of them as a DataFrame."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lederr.reports.examples import Gallery
from lederr.reports.html import card_of, template, title_for
from lederr.reports.overview import least_worth_a_look
from lederr.reports.reviewed import Reviewed, Said
from lederr.support.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

FINDINGS_SHOWN = 8
_SIDES = ("x", "y", "width", "height")
_NUMBERS = ("score", *_SIDES, *(f"suggested_{side}" for side in _SIDES))
_COLUMNS = ("key", "file_name", "kind", "pattern", "given", "suggested", "score", "verdict", "reason", "annotation_id")


def notebook_html(folder: Path | None, summary: Mapping[str, Any], gallery: Gallery, said: Mapping[str, Said]) -> str:
    """A fragment whose styles touch nothing around it."""
    reviewed = Reviewed(said)
    page = template("notebook.html").render(
        title=title_for(summary["inputs"]["labels"]),
        folder=folder,
        summary=summary,
        least=least_worth_a_look(summary.get("scores_are_chances", False)),
        cards=[card_of(one, summary, reviewed) for one in gallery.examples],
        has_pixels=gallery.has_pixels,
        judged=len(said),
    )
    return page.encode(errors="backslashreplace").decode()  # a kernel sends only valid text


def data_frame(findings: Iterable[Mapping[str, Any]], count: int | None, said: Mapping[str, Said]) -> "DataFrame":
    if count is not None and count < 0:
        raise InputError("count", f"must be 0 or more, not {count}")
    try:
        import pandas as pd
    except ImportError as error:
        raise InputError("to_pandas", "needs pandas. Run: pip install pandas") from error
    columns: dict[str, list[Any]] = {name: [] for name in (*_COLUMNS, *_NUMBERS[1:])}
    for finding in islice(findings, count):
        boxes = *finding["bbox"], *(finding.get("suggested_bbox") or [None] * 4)
        verdict = said[finding["key"]].word if finding["key"] in said else None
        row = {**finding, "verdict": verdict, **dict(zip(_NUMBERS[1:], boxes, strict=True))}
        for name, values in columns.items():
            values.append(row.get(name))
    # Left to guess, pandas would turn ids into floats beside a missing one, and give an empty column another type.
    types = {name: float if name in _NUMBERS else object for name in columns}
    return pd.DataFrame({name: pd.Series(values, dtype=types[name]) for name, values in columns.items()})
