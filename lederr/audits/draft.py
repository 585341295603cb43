"""The findings of an audit that is being made: their columns in memory, and their text in the sheets."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from lederr.audits.records import KIND_IDS, ImageRecord, Record, class_indices
from lederr.audits.sheets import Listed, Scribe, Sheet
from lederr.structures import Ranked
from lederr.structures.ranking import COLUMNS, FindingTable, Positions, Variety
from lederr.support.lazy import mapped
from lederr.support.shards import Bulk

_KINDS = {number: name for name, number in KIND_IDS.items()}
_TYPES: dict[str, Any] = {"keys": "S16", **COLUMNS, "starts": np.int64, "lengths": np.int32}


class Draft:
    """The rows are in the order of their images until `rank` is called."""

    def __init__(self, scribe: Scribe, listed: Sequence[Listed], sheets: Iterable[Sheet]) -> None:
        self.scribe, self.listed, self._indices = scribe, listed, class_indices(scribe.names)
        self.image_texts: list[bytes] = []
        self._codes: dict[Variety, int] = {}
        self._texts: list[Bulk] = []
        self._bounds = array("q", [0])  # where each text begins, were they all one
        self._table: FindingTable | None = None
        grown = {name: bytearray() for name in _TYPES}  # joining arrays at the end would take twice the memory
        for sheet in sheets:
            table, text = sheet["table"], sheet["text"]
            codes = np.array([*map(self._code, table.varieties)], np.int32)
            own: dict[str, Any] = {"variety": codes[table.variety], "starts": sheet["starts"] + self._add(text)}
            own = vars(table) | own | {"lengths": sheet["lengths"]}
            for name, values in grown.items():
                values += np.asarray(own[name], _TYPES[name]).tobytes()
            self.image_texts += text.read(0, sheet["images_end"]).split(b"\n")[:-1]
        self._columns: dict[str, Any] = {name: np.frombuffer(values, _TYPES[name]) for name, values in grown.items()}
        self.images = mapped(msgspec.json.Decoder(ImageRecord).decode, self.image_texts)

    def _code(self, variety: Variety) -> int:
        return self._codes.setdefault(variety, len(self._codes))

    def _add(self, text: Bulk) -> int:
        self._texts.append(text)
        self._bounds.append(self._bounds[-1] + len(text))
        return self._bounds[-2]

    def __len__(self) -> int:
        return len(self._columns["keys"])

    @property
    def row_bytes(self) -> int:
        """On average."""
        return self._bounds[-1] // max(len(self), 1) + 1

    @property
    def table(self) -> FindingTable:
        """It holds until a finding is changed."""
        if self._table is None:
            self._table = self._tabled(np.argsort(self._columns["keys"], kind="stable"))
        return self._table

    def rank(self) -> None:
        """By falling score. Keys break ties, so the order does not depend on that of the images."""
        columns, self._table = self._columns, None
        by_key = np.argsort(columns["keys"], kind="stable")
        most = self._number_repeats(by_key)
        ranks = np.argsort(-columns["scores"][by_key], kind="stable")
        order = by_key[ranks]
        for name in columns:
            columns[name] = columns[name][order]
        if most < 10:  # else the keys sort otherwise now
            by_key[ranks] = np.arange(len(ranks))
            self._table = self._tabled(by_key)

    def _tabled(self, key_order: Positions) -> FindingTable:
        columns = {name: self._columns[name] for name in ("keys", *COLUMNS)}
        return FindingTable(list(self._codes), key_order=key_order, **columns)

    def _number_repeats(self, by_key: Positions) -> int:
        """Exact duplicates of a label give equal findings. Returns the highest number."""
        ordered, numbers = self._columns["keys"][by_key], dict[int, int]()
        for at in (np.flatnonzero(ordered[1:] == ordered[:-1]) + 1).tolist():
            numbers[at] = numbers.get(at - 1, 1) + 1
            self._set_key(int(by_key[at]), b"%b-%d" % (ordered[at], numbers[at]))
        return max(numbers.values(), default=1)

    def _set_key(self, row: int, key: bytes) -> None:
        if len(key) > self._columns["keys"].itemsize:
            self._columns["keys"] = self._columns["keys"].astype(f"S{len(key)}")
        self._columns["keys"][row] = key

    def leading_images(self, count: int) -> set[int]:
        """Those that have one of the top `count` findings."""
        scores = self._columns["scores"]
        top = np.argpartition(-scores, count)[:count] if count < len(scores) else slice(None)
        return set(self._columns["images"][top].tolist())

    def rows_of(self, images: Iterable[int]) -> defaultdict[int, list[int]]:
        owners, rows = self._columns["images"], defaultdict(list)
        for row in np.flatnonzero(np.isin(owners, list(images))).tolist():
            rows[int(owners[row])].append(row)
        return rows

    def __getitem__(self, row: int) -> Ranked:
        [evidence], [annotation], _ = self.parts(np.array([row]))
        record, listed = msgspec.json.decode(annotation, type=Record), self.listed[self._columns["images"][row]]
        record.kind = _KINDS[record.category_id]
        finding = record.finding(self._indices).replace(evidence=evidence)
        return Ranked(listed.index, listed.image, finding, self._columns["keys"][row].decode())

    def __setitem__(self, row: int, item: Ranked) -> None:
        """The finding keeps its image and its label."""
        text, variety = self.scribe.row(self.listed[item.index], item.finding)
        changes = {"starts": self._add(Bulk(text)), "lengths": len(text), "variety": self._code(variety)}
        for name, value in (changes | {"scores": item.finding.score}).items():
            self._columns[name][row] = value
        self._set_key(row, item.key.encode())
        self._table = None

    def parts(self, rows: Positions | slice) -> tuple[list[bytes], list[bytes], list[bytes]]:
        """As `Scribe.parts`."""
        starts, lengths = self._columns["starts"][rows], self._columns["lengths"][rows]
        order = np.argsort(starts)
        texts = list(self._read(starts[order], starts[order] + lengths[order]))
        return self.scribe.parts([texts[at] for at in np.argsort(order).tolist()])

    def _read(self, starts: Positions, ends: Positions) -> Iterator[bytes]:
        """Rising stretches. Those that touch are read at once."""
        owners = np.searchsorted(np.frombuffer(self._bounds, np.int64), starts, "right") - 1
        breaks = np.flatnonzero((starts[1:] != ends[:-1]) | (owners[1:] != owners[:-1])) + 1
        spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
        for first, last in pairwise([0, *breaks.tolist(), len(spans)] if spans else []):
            begin, base = spans[first][0], self._bounds[owners[first]]
            text = self._texts[owners[first]].read(begin - base, spans[last - 1][1] - base)
            yield from (text[start - begin : end - begin] for start, end in spans[first:last])
