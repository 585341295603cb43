"""Finds the images of an array's rows, which have no names."""

import re
from collections import defaultdict
from pathlib import Path

from lederr.formats.faults import FaultCause, counted, some
from lederr.formats.names import folded, parts_of
from lederr.formats.reading import Reading
from lederr.support.errors import InputError


def images_of_rows(reading: Reading, count: int) -> list[Path | None]:
    reading.look_for_images(None)
    if (folder := reading.folder) is None:
        return [None] * count
    numbered = defaultdict(list)
    for file in folder.files:
        if re.fullmatch(r"\d{1,18}", file.stem):
            numbered[int(file.stem)].append(file)
    own = [files[0] if len(files := numbered.get(row, [])) == 1 else None for row in range(count)]
    if all(own):
        return own
    if len(folder.files) == count:
        names, files_in_order = zip(*sorted(zip(folder.names, folder.files, strict=True), key=_natural), strict=True)
        reading.notice(f"The rows are taken for the images in the natural order of their names: {some(names, 3)}.")
        return list(files_in_order)
    # Names that count from 1 would be off by a row.
    if 2 * own.count(None) < count and 0 in numbered:
        for row in (row for row, file in enumerate(own) if file is None):
            cause = FaultCause.AMBIGUOUS_IMAGE if row in numbered else FaultCause.MISSING_IMAGE
            reading.fault(cause, str(row), f"under {folder.root}")
        return own
    counts = f"holds {counted(len(folder.files), 'image')} for {counted(count, 'row')} of labels"
    raise InputError(folder.root, f"{counts}; name each by its row, from 0.jpg, or give exactly one for each row")


def _natural(image: tuple[str, Path]) -> list[list[str | int]]:
    """2.jpg before 10.jpg."""
    pieces = (re.split(r"(\d+)", folded(part)) for part in parts_of(image[0]))
    return [[int(piece) if at % 2 else piece for at, piece in enumerate(part)] for part in pieces]
