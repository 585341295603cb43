"""A results list too long to hold, as for COCO's training split. It is parsed in pieces; its masks stay on disk."""

import re
from array import array
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.formats.coco.document import CocoLabel, Document, decode_document
from lederr.formats.coco.outlines import OutlineDecoder
from lederr.formats.coco.strays import Strays
from lederr.formats.limits import MAX_DATASET_BYTES, MAX_TEXT_BYTES, check_bytes
from lederr.formats.text import as_utf8
from lederr.structures import ImageInfo, Polygons, Rle
from lederr.support.errors import InputError

LONG_BYTES = 256 << 20
BLOCK_BYTES = 4 << 20
_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*\{")
_QUOTE, _OPEN, _CLOSE = b'"{}'


def is_long_list(path: Path) -> bool:
    try:
        if path.stat().st_size <= LONG_BYTES:
            return False
        with path.open("rb") as stream:
            return bool(_OPENING.match(stream.read(4096)))
    except OSError:
        return False  # the usual reader says why


class LongResults:
    """Slices of it are parsed on demand."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, path.stat().st_size
        self.starts = np.concatenate(list(_record_starts(path)))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, places: slice) -> list[CocoLabel]:
        first, last, _ = places.indices(len(self))
        start = int(self.starts[first])
        end = int(self.starts[last]) if last < len(self) else self.size
        return _parsed(self.path, self.size, start, end, last - first)


def _record_starts(path: Path) -> Iterator[NDArray[np.int64]]:
    """Where each outermost object opens, from the braces that are in no string."""
    offset = latest = depth = in_string = 0
    with path.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES):
            block = block.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
            if block.endswith(b"\\"):
                block += b" " * len(stream.read(1))
            codes = np.frombuffer(block, np.uint8)
            places = np.flatnonzero((codes == _QUOTE) | (codes == _OPEN) | (codes == _CLOSE))
            is_quote = codes[places] == _QUOTE
            braces = places[~is_quote & ((in_string + is_quote.cumsum()) % 2 == 0)]
            steps = np.where(codes[braces] == _OPEN, 1, -1)
            starts = offset + braces[(steps == 1) & (depth + steps.cumsum() == 1)]
            offset, depth, in_string = offset + len(block), depth + steps.sum(), in_string + is_quote.sum()
            latest = int(starts.max(initial=latest))
            check_bytes(f"{path}, the result at byte {latest:,}", offset - latest, MAX_TEXT_BYTES)
            yield starts


def _parsed(path: Path, size: int, start: int, end: int, count: int) -> list[CocoLabel]:
    """The `count` results from `start` up to `end`, where the next one opens or the file ends."""
    check_bytes(path, end - start, MAX_DATASET_BYTES)
    try:
        if path.stat().st_size != size:
            raise InputError(path, "has changed since it was read")
        with path.open("rb") as stream:
            stream.seek(start)
            data = b"[" + stream.read(end - start) + b"{}]" * (end < size)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    source = f"{path}, counting from byte {start:,}"
    results = decode_document(as_utf8(data, path), source)
    if isinstance(results, Document) or len(results) != count + (end < size):
        raise InputError(source, "holds something that is no result")
    return list(results[:count])


class OutlinesInFile(msgspec.Struct, frozen=True, gc=False, eq=False):
    """Those of one image's rows."""

    path: Path
    size: int
    runs: NDArray[np.int64]  # (R, 3) start, end and count of each run of neighbouring results
    image: ImageInfo
    longest_side: int  # of any image
    strays: Strays | None

    def __iter__(self) -> Iterator[Polygons | Rle | None]:
        results = [one for run in self.runs.tolist() for one in _parsed(self.path, self.size, *run)]
        decoder = OutlineDecoder(self.longest_side, self.path, self.strays)
        for result, ordinary in zip(results, decoder.ordinary(results), strict=True):
            yield decoder.checked(result, self.image, ordinary)[0]


class OutlineIndex:
    """Which result each row of a table came from."""

    def __init__(self, results: LongResults, decoder: OutlineDecoder) -> None:
        self._results, self._side, self._strays = results, decoder.side, decoder.strays
        self._bounds = np.append(results.starts, results.size)
        self._places, self._outlined = array("q"), 0

    def __len__(self) -> int:
        return self._outlined

    def add(self, place: int, has_outline: bool) -> None:
        self._places.append(place)
        self._outlined += has_outline

    def of(self, rows: NDArray[np.intp], image: ImageInfo) -> OutlinesInFile:
        places = np.frombuffer(self._places, np.int64)[rows]
        firsts, lasts = places[np.diff(places, prepend=-2) != 1], places[np.diff(places, append=-2) != 1]
        runs = np.column_stack([self._bounds[firsts], self._bounds[lasts + 1], lasts + 1 - firsts])
        return OutlinesInFile(self._results.path, self._results.size, runs, image, self._side, self._strays)
