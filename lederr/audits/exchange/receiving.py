"""Reads a labelling tool's export, and finds for each of its images what that is to be compared with."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from lederr.audits.audit import Audit
from lederr.audits.exchange.answers import ReturnedImage
from lederr.audits.exchange.batch import Baseline, Batch, batch_path, origin_of, read_batch
from lederr.audits.exchange.changes import Remark
from lederr.audits.exchange.recording import Recorder
from lederr.audits.exchange.stock import Stock
from lederr.formats.faults import counted, some
from lederr.formats.handover.forms import Incoming, label_names
from lederr.formats.label_studio.addresses import as_uploaded
from lederr.formats.names import NameIndex
from lederr.formats.text import shown
from lederr.support.errors import InputError

_ENOUGH_LABELS = 10  # to tell other labels of the same images from corrected ones
_EMPTIED = Remark("emptied", "The image is left out: none of its labels and flags came back.")


class Receiver:
    def __init__(self, audit: Audit, source: Path, recorder: Recorder, reject_rest: bool, same_iou: float) -> None:
        self._audit, self._source, self._recorder = audit, source, recorder
        self._reject_rest, self._same_object_iou = reject_rest, same_iou
        self._batches: dict[str, Batch] = {}
        self._categories: dict[tuple[str, ...], Mapping[str, int]] = {}
        self._met: set[str] = set()
        self._cleared: list[tuple[ReturnedImage, str, bool]] = []
        self._strangers: list[str] = []
        self._asides: Counter[str] = Counter()
        self._unsent_labels, self._unsent_kept = 0, 0.0
        self.images = self.left_open = 0
        self.remarks: list[dict[str, Any]] = []

    def take(self, incoming: Incoming) -> None:
        origin = origin_of(incoming.names)
        found = self._sent(*origin, incoming.names[0]) if origin else self._audited(incoming)
        if found is None:
            return
        via, base = found
        if via in self._met:
            raise InputError(self._source, f"holds {shown(incoming.names[0])} twice. Export each task on its own.")
        self._met.add(via)
        self._compare(incoming, via, base, is_sent=bool(origin))

    def _compare(self, incoming: Incoming, via: str, base: Baseline, is_sent: bool) -> None:
        width, height = incoming.size or base.image.shape[::-1]
        if (height, width) != base.image.shape:
            sizes = f"{width} × {height} pixels there, and {base.image.width} × {base.image.height} in the audit"
            self._note(base.image.name, Remark("other_size", f"The image is left out: it has {sizes}."))
            return
        image = ReturnedImage(base, self._categories_of(base.batch))
        image.compare(incoming.shapes(base.image))
        if incoming.rivals:
            detail = f"Of its {incoming.rivals + 1} annotations, only the ground truth or else the latest is read."
            image.remarks.append(Remark("several_annotations", detail))
        if not is_sent:
            self._unsent_labels += len(base.sent.labels)
            self._unsent_kept += image.differences.kept
        if not image.is_unrelated:
            self._record(image, via, incoming.is_submitted)
        elif image.is_cleared_as_suggested:
            self._cleared.append((image, via, incoming.is_submitted))
        else:
            self._note(base.image.name, _EMPTIED)

    def _record(self, image: ReturnedImage, via: str, is_submitted: bool) -> None:
        base, replies = image.base, image.replies(is_submitted, self._reject_rest)
        image.note_obstacles(replies, self._same_object_iou)
        answered = {reply.claim.key for reply in replies}
        self.images, self._asides = self.images + 1, self._asides + image.asides
        self.left_open += sum(one.is_shown and not one.settled and one.key not in answered for one in base.sent.offers)
        for remark in (*image.remarks, *self._recorder.take(base, via, replies)):
            self._note(base.image.name, remark)

    def finish(self) -> list[str]:
        """Refuses an export that is not of this audit. Returns the notices."""
        if not self._met:
            held = f"none of its images is in this audit: {some(map(shown, self._strangers), 3)}"
            raise InputError(self._source, held if self._strangers else "holds no annotated image")
        if self._unsent_labels >= _ENOUGH_LABELS and 2 * self._unsent_kept < self._unsent_labels:
            share = f"only {self._unsent_kept / self._unsent_labels:.0%} of the audited labels of its images"
            raise InputError(self._source, f"has {share}, so it is no correction of them. Audit it instead.")
        for image, via, is_submitted in self._cleared:
            if self.images:  # so the labels did reach the tool
                self._record(image, via, is_submitted)
            else:
                self._note(image.base.image.name, _EMPTIED)
        return list(self._notices())

    def _notices(self) -> Iterator[str]:
        sent = {f"{own}/{at + 1}" for own, batch in self._batches.items() for at in range(len(batch.images))}
        if absent := sent - self._met:
            yield f"Sent, and not back yet: {counted(len(absent), 'image')}."
        if self._strangers:
            names = some(map(shown, self._strangers), 3)
            yield f"Left out {counted(len(self._strangers), 'image')} that the audit lacks: {names}."
        if self._asides:
            yield f"Not compared, as they have no area: {some(f'{x} ({n:,})' for x, n in self._asides.items())}."

    def _note(self, name: str, remark: Remark) -> None:
        self.remarks.append({"key": remark.key, "file_name": name, "why": remark.why, "detail": remark.detail})

    def _sent(self, batch_id: str, number: int, name: str) -> tuple[str, Baseline]:
        if batch_id not in self._batches and (path := batch_path(self._audit.path, batch_id)).is_file():
            self._batches[batch_id] = read_batch(path)
        if (batch := self._batches.get(batch_id)) is None or not 0 <= number < len(batch.images):
            cause = f"holds {shown(name)}, which was not exported from {self._audit.path}. Name its own audit."
            raise InputError(self._source, cause)
        return f"{batch_id}/{number + 1}", Baseline(batch, batch.images[number])

    def _audited(self, incoming: Incoming) -> tuple[str, Baseline] | None:
        """For an image of the team's own project, which shows no findings."""
        fitting = (index.find(name) for index in self._indices for name in incoming.names)
        if len(numbers := next(filter(None, fitting), [])) != 1:
            if numbers:
                self._note(incoming.names[0], Remark("several_images", "Several of the audit's images have this name."))
            else:
                self._strangers.append(incoming.names[0])
            return None
        stock = self._stock
        try:
            sent = stock.image(numbers[0])
        except InputError as error:
            self._note(incoming.names[0], Remark("unreadable", f"The image is left out: {error}"))
            return None
        return f"{stock.batch.labels_sha256[:16]}/{numbers[0] + 1}", Baseline(stock.batch, sent)

    @cached_property
    def _indices(self) -> list[NameIndex]:
        names = [str(image.file_name) for image in self._audit.report.images]
        return [NameIndex(names), NameIndex([*map(as_uploaded, names)])]

    @cached_property
    def _stock(self) -> Stock:
        return Stock(self._audit, self._recorder.votes_of_others)

    def _categories_of(self, batch: Batch) -> Mapping[str, int]:
        if batch.names not in self._categories:
            spellings = batch.names, label_names(batch.names)
            self._categories[batch.names] = {name: at for names in spellings for at, name in enumerate(names)}
        return self._categories[batch.names]
