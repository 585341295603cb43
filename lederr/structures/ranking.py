"""Findings as columns. A large audit has tens of millions, and most commands only count or look up a few."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.structures.finding import Kind, Ranked
from lederr.support.lazy import Lazy, blocks

Positions = NDArray[np.intp]
NO_PLACE = -1
COLUMNS = {"scores": np.float64, "places": np.int64, "images": np.int32, "variety": np.int32}
_BLOCK = 100_000


class Variety(msgspec.Struct, frozen=True, gc=False):
    """What many findings have in common."""

    kind: str
    pattern: str | None
    given: str | None
    suggested: str | None
    box_only: bool


@dataclass(frozen=True, eq=False)
class FindingTable:
    """Each array has a row for each of N findings."""

    varieties: Sequence[Variety]
    keys: NDArray[np.bytes_]
    key_order: Positions  # the rows by their keys
    scores: NDArray[np.float64]
    places: NDArray[np.int64]  # of their labels, or NO_PLACE
    images: NDArray[np.int32]  # positions among the images
    variety: NDArray[np.int32]  # positions among `varieties`
    known_hash: str | None = None

    @classmethod
    def of(cls, rows: Iterable[tuple[str, float, int | None, int, Variety]]) -> "FindingTable":
        """From each finding's key, score, place, image and variety."""
        keys, scores, places, images, varieties = list(zip(*rows, strict=True)) or [()] * 5
        codes = {variety: code for code, variety in enumerate(dict.fromkeys(varieties))}
        spelled = np.array([_spelled(key) for key in keys], "S")
        values = scores, [NO_PLACE if one is None else one for one in places], images, [*map(codes.get, varieties)]
        columns: Iterable[Any] = map(np.array, values, COLUMNS.values())
        return cls(list(codes), spelled, np.argsort(spelled, kind="stable"), *columns)

    def __len__(self) -> int:
        return len(self.keys)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self.position(key) is not None

    def position(self, key: str) -> int | None:
        if len(spelled := _spelled(key)) > self.keys.itemsize:  # NumPy would widen every key to compare it
            return None
        after = self.keys.searchsorted(np.array(spelled, self.keys.dtype), "right", self.key_order)
        return at if after and self.keys[at := int(self.key_order[after - 1])] == spelled else None

    def positions(self, keys: Iterable[str]) -> Positions:
        """Of those that it has."""
        return np.array([at for at in map(self.position, keys) if at is not None], np.intp)

    def keys_at(self, positions: Positions | slice) -> list[str]:
        return [key.decode() for key in self.keys[positions].tolist()]

    def by_score(self) -> Positions:
        """Ours are in this order already; a report from elsewhere need not be."""
        return np.argsort(-self.scores, kind="stable")

    def of_varieties(self, test: Callable[[Variety], object]) -> NDArray[np.bool_]:
        """(N,) whether each finding's variety passes."""
        return np.array([bool(test(variety)) for variety in self.varieties], bool)[self.variety]

    def of_kind(self, kind: Kind) -> NDArray[np.bool_]:
        return self.of_varieties(lambda variety: variety.kind == kind)

    @cached_property
    def counts(self) -> dict[Variety, int]:
        counts = np.bincount(self.variety, minlength=len(self.varieties)).tolist()
        return {variety: count for variety, count in zip(self.varieties, counts, strict=True) if count}

    @property
    def kinds(self) -> Counter[str]:
        kinds = Counter[str]()
        for variety, count in self.counts.items():
            kinds[variety.kind] += count
        return kinds

    @cached_property
    def hash(self) -> str:
        """Of the JSON list of each key with its score. Verdicts and samples name their audit by it."""
        if self.known_hash:
            return self.known_hash
        whole = hashlib.sha256(b"[")
        for rows in blocks(len(self), _BLOCK):
            pairs = list(zip(self.keys_at(rows), self.scores[rows].tolist(), strict=True))
            whole.update(b"," * bool(rows.start) + msgspec.json.encode(pairs)[1:-1])
        whole.update(b"]")
        return whole.hexdigest()


def _spelled(key: str) -> bytes:
    return key.encode(errors="backslashreplace")


class Ranking(Lazy[Ranked]):
    """Findings that are read as they are asked for, with their columns."""

    def __init__(self, table: FindingTable, read: Callable[[int], Ranked]) -> None:
        super().__init__(len(table), read)
        self.table = table
