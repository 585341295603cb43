"""Where each record lies in `errors.json`, and the findings' columns, so that a report opens without being parsed.

The file is a line of JSON, plain arrays, and a hash of those. It holds nothing of its own: without it, the report is
parsed whole.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.audits.files import FORMAT_VERSION
from lederr.structures.ranking import COLUMNS, FindingTable, Variety
from lederr.support.files import Contents, contents

_ALIGNMENT = 8
_HASHED_BYTES = 32 << 20  # at each end of a file
_SEAL_BYTES = 32


class _Head(msgspec.Struct):
    format_version: int
    report: str
    ranking_hash: str
    varieties: list[Variety]
    arrays: dict[str, tuple[str, int]]  # in the file's order: each one's type and length


@dataclass(frozen=True, eq=False)
class Index:
    """One byte parts each record from the next."""

    table: FindingTable
    image_starts: NDArray[np.int64]  # (M + 1,)
    record_starts: NDArray[np.int64]  # (N + 1,)


def _hash_of_ends(content: Contents, length: int) -> bytes:
    """Of its first `length` bytes."""
    with memoryview(content)[:length] as view:
        ends = hashlib.sha256(view[:_HASHED_BYTES])
        ends.update(view[max(len(view) - _HASHED_BYTES, _HASHED_BYTES) :])
    return ends.digest()


def _stamp(report: Contents) -> str:
    return f"{len(report)}-{_hash_of_ends(report, len(report)).hex()}"


def write_index(path: Path, index: Index, report: Path) -> None:
    table = index.table
    arrays = {name: getattr(table, name) for name in ("keys", "key_order", *COLUMNS)}
    arrays |= {"image_starts": index.image_starts, "record_starts": index.record_starts}
    forms = {name: (values.dtype.str, len(values)) for name, values in arrays.items()}
    head = _Head(FORMAT_VERSION, _stamp(contents(report)), table.hash, list(table.varieties), forms)
    with path.open("wb") as stream:
        stream.write(msgspec.json.encode(head) + b"\n")
        for values in arrays.values():
            stream.write(bytes(-stream.tell() % _ALIGNMENT))
            stream.write(np.ascontiguousarray(values).view(np.uint8).data)
    seal = _hash_of_ends(contents(path), path.stat().st_size)
    with path.open("ab") as stream:
        stream.write(seal)


def read_index(path: Path, report: Contents) -> Index | None:
    """None unless it is whole, and was made for this very `report`."""
    try:
        stored = contents(path)
        if stored[-_SEAL_BYTES:] != _hash_of_ends(stored, len(stored) - _SEAL_BYTES):
            return None
        end = stored.find(b"\n") + 1
        head, arrays = msgspec.json.decode(stored[:end], type=_Head), {}
        if (head.format_version, head.report) != (FORMAT_VERSION, _stamp(report)):
            return None
        for name, (form, length) in head.arrays.items():
            start = end + -end % _ALIGNMENT
            arrays[name] = np.frombuffer(stored, form, length, start)
            end = start + arrays[name].nbytes
        starts = arrays.pop("image_starts"), arrays.pop("record_starts")
        return Index(FindingTable(head.varieties, known_hash=head.ranking_hash, **arrays), *starts)
    except (OSError, ValueError, TypeError, KeyError, msgspec.DecodeError):
        return None
