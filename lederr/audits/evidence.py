"""What the detector knew of each finding, and of judged ones that later audits no longer have."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from lederr.audits.claims import PastFinding
from lederr.audits.files import FORMAT_VERSION, check_version
from lederr.structures.ranking import FindingTable, Positions
from lederr.support.lazy import blocks

Values = NDArray[np.float32]
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Evidence:
    columns: Sequence[str] = ()
    rows: Mapping[str, int] = field(default_factory=dict)  # by key
    values: Values = field(default_factory=lambda: np.empty((0, 0), np.float32))
    patterns: Mapping[str, str] = field(default_factory=dict)

    def key_among(self, keys: Sequence[str]) -> str:
        """Of one claim's keys, the latest that it has."""
        return next((key for key in reversed(keys) if key in self.rows), keys[-1])

    def of(self, keys: Sequence[str], columns: Sequence[str]) -> Values:
        """NaN for a key or a column that it lacks."""
        column_of = {name: at for at, name in enumerate(self.columns)}
        rows = np.array([self.rows.get(key, -1) for key in keys], np.intp)
        places = np.array([column_of.get(name, -1) for name in columns], np.intp)
        values = np.full((len(rows), len(places)), np.nan, np.float32)
        values[np.ix_(rows >= 0, places >= 0)] = self.values[np.ix_(rows[rows >= 0], places[places >= 0])]
        return values


def read_evidence(path: Path, table: FindingTable, wanted: Positions) -> Evidence:
    """That of the `wanted` findings, and of the past ones.

    The first release wrote none. Like that, a damaged file only costs the order some of what it could learn.
    """
    named = zip(table.keys_at(wanted), table.variety[wanted].tolist(), strict=True)
    patterns = {key: pattern for key, variety in named if (pattern := table.varieties[variety].pattern)}
    try:
        with path.open("rb") as stream, np.load(stream) as saved:
            check_version(path, int(saved["format_version"]))
            keys, values = _rows_of(saved.zip, table.keys[wanted])
            if "past_keys" in saved:
                keys, values = keys + saved["past_keys"].tolist(), np.vstack([values, saved["past_values"]])
                patterns |= zip(saved["past_keys"].tolist(), saved["past_patterns"].tolist(), strict=True)
            return Evidence(saved["columns"].tolist(), {key: row for row, key in enumerate(keys)}, values, patterns)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return Evidence(patterns=patterns)


def _rows_of(saved: ZipFile, wanted: NDArray[np.bytes_]) -> tuple[list[str], Values]:
    """Reads no further than the last of the `wanted` keys."""
    with saved.open("keys.npy") as keys, saved.open("values.npy") as values:
        (count,), key_type = _header(keys)
        (_, width), value_type = _header(values)
        found, rows, left = [], [np.empty((0, width), np.float32)], set(wanted.tolist())
        for block in takewhile(lambda _: left, blocks(count, _ROWS_AT_ONCE)):
            size = block.stop - block.start
            own = np.frombuffer(keys.read(size * key_type.itemsize), key_type).tolist()
            chosen = [at for at, key in enumerate(own) if key in left]
            read = np.frombuffer(values.read(size * width * value_type.itemsize), value_type)
            rows.append(read.reshape(size, width)[chosen])
            found += [own[at].decode() for at in chosen]
            left.difference_update(own)
    return found, np.concatenate(rows)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    npy.read_magic(stream)
    shape, _, dtype = npy.read_array_header_1_0(stream)
    return shape, dtype


@contextmanager
def evidence_writer(path: Path, table: FindingTable, columns: Sequence[str]) -> Iterator[IO[bytes]]:
    """Yield a stream for the findings' rows of float32."""
    with ZipFile(path, "w") as archive:
        _add(archive, format_version=np.array(FORMAT_VERSION), keys=table.keys, columns=np.array(columns, "U"))
        with archive.open("values.npy", "w", force_zip64=True) as values:
            form = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": (len(table), len(columns))}
            npy.write_array_header_1_0(values, form)
            yield values


def add_past_evidence(path: Path, columns: Sequence[str], past: Sequence[PastFinding], earlier: Evidence) -> None:
    """A `past` finding goes under the key that it was judged by, as its claim sheds the others."""
    keys = [earlier.key_among(one.keys) for one in past]
    with ZipFile(path, "a") as archive:
        _add(
            archive,
            past_keys=np.array([one.judged_key for one in past], "U"),
            past_patterns=np.array([earlier.patterns.get(key, "") for key in keys], "U"),
            past_values=earlier.of(keys, columns),
        )


def _add(archive: ZipFile, **arrays: np.ndarray) -> None:
    for name, values in arrays.items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
            npy.write_array(stream, values)
