"""What was sent to a labelling tool. The audit's folder keeps it, so later audits and edits do not blur the changes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from lederr.audits import files
from lederr.audits.records import ImageRecord, Record, Seen, class_indices, is_drawn
from lederr.fixes.apply import apply_findings
from lederr.fixes.edits import edited_map, place_of
from lederr.fixes.plan import Approval
from lederr.structures import VOID, Classes, Finding, ImageInfo, Kind, Layer, Region, Task
from lederr.structures.verdict import Edit, Verdict
from lederr.support.errors import InputError
from lederr.support.files import read_json_object, write_json

_SENT_NAME = re.compile(r"(?:^|/)(\d{4,9})_lederr-([0-9a-f]{8})_[^/]*$")
_LONGEST_STEM = 60  # Label Studio cuts an upload's path at 100 characters


class Offer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A finding in a sent image. One that is not shown can still be what somebody mends."""

    claim: Record
    is_shown: bool = False
    settled: Verdict | None = None  # before it was sent
    edit: Edit | None = None  # that it was accepted with

    @property
    def key(self) -> str:
        return self.claim.key


class SentImage(msgspec.Struct, frozen=True):
    image: ImageRecord
    labels: list[Region]  # of a label map, one for each class
    offers: list[Offer]  # best first


class Batch(msgspec.Struct, frozen=True, dict=True):
    task: Task
    names: tuple[str, ...]
    things: frozenset[int]
    audit: str
    labels_sha256: str
    images: list[SentImage] = []
    format_version: int = files.FORMAT_VERSION

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.names, self.things)

    @cached_property
    def indices(self) -> Mapping[str | None, int]:
        return class_indices(self.names)


@dataclass(frozen=True)
class Baseline:
    """One image as people got it."""

    batch: Batch
    sent: SentImage

    @cached_property
    def image(self) -> ImageInfo:
        return self.sent.image.info

    @cached_property
    def layer(self) -> Layer:
        if self.batch.task is not Task.SEMANTIC:
            return Layer(tuple(self.sent.labels))
        blank = Layer(class_map=np.full(self.image.shape, VOID, np.int16))
        fills = [Finding(Kind.MISSING, area, paint=(area,)) for area in self.sent.labels]
        return apply_findings(blank, fills, self.image.shape)

    @cached_property
    def fixes(self) -> dict[str, Finding]:
        """What accepting each offer writes."""
        approvals = {offer.key: self.approval(offer.claim, offer.edit) for offer in self.sent.offers}
        if self.batch.task is Task.SEMANTIC:
            return {key: edited_map(x.finding, x.category, x.place, self.image.shape) for key, x in approvals.items()}
        return {key: one.mended(self.image.shape) for key, one in approvals.items()}

    def approval(self, claim: Record, edit: Edit | None) -> Approval:
        edit, indices = edit or Edit(), self.batch.indices
        category, place = indices.get(edit.category), place_of(edit, self.image)
        return Approval([claim.key], claim.finding(indices), category, place, is_drawn=is_drawn(claim.key))

    def seen(self, claim: Record) -> Seen:
        return Seen(self.sent.image, claim, self.batch.audit)


def sent_name(batch_id: str, number: int, count: int, stem: str) -> str:
    """Sorts by rank, and leads back to the batch: a file's name is all that every tool keeps of it."""
    plain = re.sub(r"[^-0-9A-Za-z]+", "_", stem)[-_LONGEST_STEM:]
    return f"{number + 1:0{max(len(str(count)), 4)}}_lederr-{batch_id}_{plain}"


def origin_of(names: Sequence[str]) -> tuple[str, int] | None:
    """The batch and the position in it, where one of the `names` is a `sent_name`."""
    found = next(filter(None, map(_SENT_NAME.search, names)), None)
    return (found[2], int(found[1]) - 1) if found else None


def batch_path(folder: Path, batch_id: str) -> Path:
    return folder / files.EXPORTS / f"{batch_id}.json"


def write_batch(path: Path, batch: Batch) -> None:
    write_json(path, msgspec.to_builtins(batch, order="deterministic"))


def read_batch(path: Path) -> Batch:
    stored = read_json_object(path)
    files.check_version(path, stored.get("format_version"))
    try:
        return msgspec.convert(stored, Batch)
    except msgspec.ValidationError as error:
        raise InputError(path, f"was not written by `lederr export`: {error}") from error
