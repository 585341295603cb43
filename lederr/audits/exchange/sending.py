"""Writes the images of the best findings, with their labels and flags, for a labelling tool."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from PIL import Image

from lederr.audits.exchange.batch import Baseline, Batch, SentImage, batch_path, sent_name, write_batch
from lederr.audits.exchange.flags import flag_geometries, suggestion_of
from lederr.audits.exchange.stock import Stock
from lederr.audits.records import Record
from lederr.formats.faults import printable
from lederr.formats.handover.forms import (
    CROWD,
    FLAG_LABELS,
    IMAGES,
    Flag,
    Outgoing,
    Setup,
    Tool,
    ToolShape,
    label_names,
)
from lederr.formats.handover.regions import geometries_of
from lederr.formats.images import read_header, read_image
from lederr.formats.marks.mark import Mark
from lederr.structures import ImageInfo
from lederr.structures.verdict import Verdict
from lederr.support.errors import InputError
from lederr.support.files import atomic
from lederr.support.progress import track
from lederr.support.seeds import digest

_SHOWN_EVERYWHERE = (".jpg", ".jpeg", ".png")


@dataclass
class Sender:
    stock: Stock
    images: list[SentImage] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _pixels: list[ImageInfo] = field(default_factory=list)
    _reasons: dict[str, str] = field(default_factory=dict)

    def gather(self, best: Sequence[Record]) -> None:
        """An image also shows its accepted fixes, which its labels lack, so that nobody makes them again."""
        stock, chosen = self.stock, {record.key for record in best}
        for number in dict.fromkeys(record.image_number for record in best):
            reasons = {
                record.key: str(record.reason or "")
                for record in stock.records_in(number)
                if record.key in chosen or stock.outcome(record.key).verdict is Verdict.ACCEPT
            }
            image = stock.dataset.entries[number].image
            try:
                if not _can_be_copied(image):
                    read_image(image)
                self.images.append(stock.image(number, reasons))
            except InputError as error:
                self.notices.append(f"Left out {error}")
            else:
                self._pixels.append(image)
                self._reasons |= reasons

    def write(self, tool: Tool, out: Path, image_url: str | None, audit_folder: Path) -> None:
        batch = msgspec.structs.replace(self.stock.batch, images=self.images)
        batch_id = digest([tool.name, msgspec.json.encode(batch, order="deterministic")])[:8]
        setup = Setup(batch.task, label_names(batch.names), image_url)
        with atomic(out) as draft:
            (draft / IMAGES).mkdir(parents=True)
            tool.write(draft, setup, self._outgoing(batch, batch_id, setup, draft / IMAGES))
            write_batch(batch_path(audit_folder, batch_id), batch)

    def _outgoing(self, batch: Batch, batch_id: str, setup: Setup, folder: Path) -> Iterator[Outgoing]:
        count = len(self.images)
        for number, (sent, image) in enumerate(track(zip(self.images, self._pixels, strict=True), "Exporting", count)):
            file = _put_image(image, folder / sent_name(batch_id, number, count, image.stem))
            yield Outgoing(file.name, image, _shapes(Baseline(batch, sent), setup.classes, self._reasons))


def _can_be_copied(image: ImageInfo) -> bool:
    """Whether every tool shows the file's pixels where the labels mean them: neither turned nor at another size."""
    path = image.path
    return bool(path and path.suffix.lower() in _SHOWN_EVERYWHERE and read_header(path) == (*image.shape[::-1], 1))


def _put_image(image: ImageInfo, stem: Path) -> Path:
    if image.path and _can_be_copied(image):
        return Path(shutil.copyfile(image.path, stem.with_suffix(image.path.suffix.lower())))
    Image.fromarray(read_image(image)).save(file := stem.with_suffix(".png"), compress_level=1)
    return file


def _shapes(base: Baseline, names: Sequence[str], reasons: Mapping[str, str]) -> list[ToolShape]:
    """The flags come first, so that they head the tool's list and cover no label."""
    shapes: list[ToolShape] = []
    for offer in (offer for offer in base.sent.offers if offer.is_shown):
        fix = base.fixes[offer.key]
        words = suggestion_of(fix, names), printable(reasons[offer.key]), f"{fix.score:.3f}"
        flag = Flag(offer.key, offer.settled or "", fix.kind.value, *words)
        for part in flag_geometries(fix, base.image):
            shapes.append(ToolShape(Mark(len(shapes), FLAG_LABELS[fix.kind], part), flag))
    for number, label in enumerate(base.sent.labels, 1):
        parts, name = geometries_of(label, base.image), CROWD if label.crowd else names[label.category]
        for part in parts:
            shapes.append(ToolShape(Mark(len(shapes), name, part, group=number if len(parts) > 1 else None)))
    return shapes
