"""The files that list every finding by its rank. They are written side by side, a block of findings at a time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from lederr.audits import files
from lederr.audits.draft import Draft
from lederr.audits.errors_json import CATEGORIES, INFO
from lederr.audits.evidence import evidence_writer
from lederr.audits.index import Index, write_index
from lederr.reports.tables import FINDINGS_HEADER, finding_lines
from lederr.support.lazy import blocks
from lederr.support.progress import progress

_BLOCK_BYTES = 48 << 20


def write_ranked_files(paths: Mapping[str, Path], draft: Draft, columns: Sequence[str]) -> None:
    """`paths` says where each file goes, by its name in the folder."""
    table = draft.table
    patterns = [variety.pattern for variety in table.varieties]
    with (
        paths[files.ERRORS].open("wb") as report,
        paths[files.FINDINGS_CSV].open("wb") as listed,
        evidence_writer(paths[files.EVIDENCE], table, columns) as evidence,
        progress("Writing the findings", len(table)) as advance,
    ):
        report.write(b'{"info":%b,"licenses":[],"images":[' % msgspec.json.encode(INFO))
        image_starts = _Records(report, len(draft.image_texts)).add(draft.image_texts).starts
        report.write(b'],"categories":%b,"annotations":[' % msgspec.json.encode(CATEGORIES))
        records = _Records(report, len(table))
        listed.write(FINDINGS_HEADER)
        for rows in blocks(len(table), max(_BLOCK_BYTES // draft.row_bytes, 1)):
            values, annotations, cells = draft.parts(rows)
            ranks, keys = range(rows.start + 1, rows.stop + 1), table.keys[rows].tolist()
            numbered = zip(ranks, keys, annotations, strict=True)
            records.add([b'{"id":%d,"key":"%b",%b' % (rank, key, fields[1:]) for rank, key, fields in numbered])
            listed.write(finding_lines(ranks, cells, keys, map(patterns.__getitem__, table.variety[rows].tolist())))
            evidence.write(b"".join(values))
            advance(len(keys))
        report.write(b"]}")
    write_index(paths[files.INDEX], Index(table, image_starts, records.starts), paths[files.ERRORS])


class _Records:
    """The `count` records of a JSON list, and where each starts."""

    def __init__(self, stream: BinaryIO, count: int) -> None:
        self._stream, self._written = stream, 0
        self.starts = np.full(count + 1, stream.tell(), np.int64)

    def add(self, records: Sequence[bytes]) -> "_Records":
        first, self._written = self._written, self._written + len(records)
        lengths = np.fromiter(map(len, records), np.int64, len(records))
        self.starts[first + 1 : self._written + 1] = self.starts[first] + (lengths + 1).cumsum()
        self._stream.write(b"," * bool(first))
        self._stream.write(b",".join(records))
        return self
