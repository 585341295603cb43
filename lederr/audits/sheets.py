"""A batch's findings as they will be written. Workers make these, so that no process holds every finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.audits.recognition import describe_image, describe_whole_image
from lederr.audits.records import to_annotation
from lederr.fixes.standing import with_context
from lederr.fixes.whole import with_repeats_marked
from lederr.reports.tables import finding_cells
from lederr.structures import Dataset, Finding, ImageInfo, Layer, Task
from lederr.structures.finding import key_names
from lederr.structures.ranking import FindingTable, Variety
from lederr.support.lazy import Lazy
from lederr.support.shards import Bulk


class Sheet(TypedDict):
    table: FindingTable
    text: Bulk  # a line for each image, then a row for each finding
    images_end: int
    starts: NDArray[np.int64]  # of each finding's row
    lengths: NDArray[np.int32]


class Listed(msgspec.Struct, frozen=True, gc=False):
    """An image as a report knows it."""

    index: int
    image: ImageInfo
    id: int | str
    key_name: str


def listing(dataset: Dataset) -> Lazy[Listed]:
    """The images keep their ids if each has its own, and else are numbered from 1."""
    images = [entry.image for entry in dataset.entries]
    names, has_ids = key_names(images), len({image.id for image in images} - {None}) == len(images)

    def listed(at: int) -> Listed:
        own = images[at].id
        return Listed(at, images[at], own if has_ids and own is not None else at + 1, names[at])

    return Lazy(len(images), listed)


@dataclass(frozen=True)
class Scribe:
    names: Sequence[str]
    task: Task
    min_area: int
    columns: int  # of evidence

    def sheet(self, batch: Sequence[tuple[Listed, Layer, Sequence[Finding]]]) -> Sheet:
        """From each image with its labels and its findings."""
        images, facts, rows = [], [], []
        for listed, labels, findings in batch:
            findings = with_context(findings, labels, listed.image.shape)
            if self.task.has_places:
                record = describe_image(listed.image, labels, self.min_area)
            else:
                record = describe_whole_image(listed.image, labels, self.names)
                findings = with_repeats_marked(findings, labels)
            record.id = listed.id
            images.append(msgspec.json.encode(record) + b"\n")
            for finding in findings:
                row, variety = self.row(listed, finding)
                key, label = finding.key(listed.key_name, self.names), finding.label
                facts.append((key, finding.score, label.place if label else None, listed.index, variety))
                rows.append(row)
        table, head = FindingTable.of(facts), b"".join(images)
        # By rank, so that each stretch of the whole ranking is one read.
        order, lengths = np.lexsort((table.keys, -table.scores)), np.fromiter(map(len, rows), np.int32, len(rows))
        starts = np.empty(len(rows), np.int64)
        starts[order] = len(head) + lengths[order].cumsum() - lengths[order]
        text = Bulk(b"".join([head, *map(rows.__getitem__, order.tolist())]))
        return Sheet(table=table, text=text, images_end=len(head), starts=starts, lengths=lengths)

    def row(self, listed: Listed, finding: Finding) -> tuple[bytes, Variety]:
        """Its evidence, its annotation and its cells in the CSV file, all without its rank and its key."""
        fields = to_annotation(finding, listed.image.shape, self.names, self.task)
        fields["image_id"] = listed.id
        evidence = finding.evidence or np.full(self.columns, np.nan, np.float32).tobytes()
        cells = finding_cells(finding.kind.value, listed.image.name, fields)
        variety = Variety(
            finding.kind.value, finding.pattern, fields["given"], fields["suggested"], "box_only" in fields
        )
        return b"%b%b\n%b" % (evidence, msgspec.json.encode(fields), cells), variety

    def parts(self, rows: Sequence[bytes]) -> tuple[list[bytes], list[bytes], list[bytes]]:
        """The evidence, the annotations and the cells of these rows."""
        width = 4 * self.columns
        ends = [row.index(b"\n", width) for row in rows]
        annotations = [row[width:end] for row, end in zip(rows, ends, strict=True)]
        return [row[:width] for row in rows], annotations, [row[end + 1 :] for row, end in zip(rows, ends, strict=True)]
