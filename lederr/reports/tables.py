"""The ranking as CSV: for each finding, and for each image."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lederr.structures import ImageInfo, Kind
from lederr.structures.boxes import Floats
from lederr.structures.ranking import FindingTable

FINDINGS_HEADER = b"rank,score,kind,file_name,annotation_id,given,suggested,x,y,width,height,reason,key,pattern\r\n"


def image_scores(scores: Floats, images: NDArray[np.integer], count: int) -> Floats:
    """(count,) the chance that any of an image's findings is right, were they independent and their scores chances.

    Scores are squared first, or a crowded image's many weak findings would outrank one sure error.
    """
    right = np.ones(count)
    np.multiply.at(right, images, 1 - scores**2)
    return 1 - right


def finding_cells(kind: str, image: str, annotation: Mapping[str, Any]) -> bytes:
    """Those between a finding's rank and its key."""
    label, (x, y, width, height) = annotation["annotation_id"], annotation["bbox"]
    return (
        f"{annotation['score']},{kind},{_cell(image)},{label if type(label) is int else _cell(label)},"
        f"{_cell(annotation['given'])},{_cell(annotation['suggested'])},{x},{y},{width},{height},"
        f"{_cell(annotation['reason'])}"
    ).encode(errors="backslashreplace")


def finding_lines(
    ranks: Iterable[int], cells: Iterable[bytes], keys: Iterable[bytes], patterns: Iterable[str | None]
) -> bytes:
    last = (_cell(pattern).encode() for pattern in patterns)
    return b"".join([b"%d,%b,%b,%b\r\n" % line for line in zip(ranks, cells, keys, last, strict=True)])


@lru_cache(maxsize=1 << 14)  # names and reasons repeat
def _cell(value: object) -> str:
    csv.writer(line := StringIO()).writerow([_as_text(value), ""])
    return line.getvalue().removesuffix(",\r\n")


def write_images_csv(path: Path, images: Sequence[ImageInfo], table: FindingTable) -> None:
    scores = [round(score, 6) or 0 for score in image_scores(table.scores, table.images, len(images)).tolist()]
    counts = np.column_stack(
        [np.bincount(table.images[chosen], minlength=len(images)) for chosen in map(table.of_kind, Kind)]
    )
    order = sorted(range(len(images)), key=lambda at: (-scores[at], images[at].name))
    rows = (
        [rank, scores[at], images[at].name, sum(own := counts[at].tolist()), *own] for rank, at in enumerate(order, 1)
    )
    write_csv(path, ["rank", "score", "file_name", "findings", *Kind], rows)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
