"""The first release kept neither a finding's context nor an image's hash and landmarks. They are made up for here."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lederr.audits.recognition import NearbyLabels, describe_image, in_shares, landmarks, namesakes
from lederr.audits.records import ImageRecord, Record, class_indices, context_record
from lederr.fixes.standing import Objects, with_context
from lederr.formats import read_labels
from lederr.structures import Box, Dataset, Entry, Finding, Task
from lederr.structures.boxes import from_xywh
from lederr.structures.finding import Context
from lederr.support.errors import InputError

if TYPE_CHECKING:
    from lederr.audits.audit import Audit

_REASON_OF_A_DOUBLE = "It overlaps another label"


class FirstRelease:
    def __init__(self, audit: "Audit") -> None:
        self._audit, self._images = audit, dict[int, ImageRecord]()
        self._labels: Dataset | None = None
        with suppress(InputError):
            self._labels = audit.read_labels()
        self._audited = namesakes(self._labels) if self._labels and audit.has_audited(self._labels) else None
        self._log = audit.latest_changes() or {}
        self._applied = {change["key"] for change in self._log.get("changes", ())}
        self._read: dict[int, Entry] = {}  # by its `id`
        self._labels_by_id = lru_cache(8)(lambda own: NearbyLabels(self._read[own]))

    def _labels_of(self, entry: Entry) -> NearbyLabels:
        self._read[id(entry)] = entry
        return self._labels_by_id(id(entry))

    def completed(self, image: ImageRecord, record: Record) -> tuple[ImageRecord, Record]:
        audit, entry = self._audit, self._audited(image) if self._audited else None
        if self._labels and entry and entry.image.shape == image.shape:
            names = self._labels.classes.names
            finding = record.finding(class_indices(names))
            labels = self._labels_of(entry)
            context = with_context([finding], labels.around(finding), image.shape)[0].context
            if record.image_number not in self._images:
                self._images[record.image_number] = describe_image(entry.image, labels.layer, audit.options.min_area)
            image = self._images[record.image_number]
            if context and finding.label and record.key in self._applied and self._audited_the_output():
                # The fix was made, and its key has passed to the label's twin.
                context = replace(context, neighbours=(*context.neighbours, finding.region), copies=context.copies + 1)
        else:
            names = tuple(audit.class_names)
            if record.image_number not in self._images:
                flagged = in_shares(self._flagged[str(image.file_name)], image.shape)
                self._images[record.image_number] = replace(image, landmarks=landmarks(flagged))
            image = self._images[record.image_number]
            context = self._twins(image, record, record.finding(class_indices(names)))
        return image, replace(record, context=context and context_record(context, names))

    def _audited_the_output(self) -> bool:
        inputs, corrected = self._audit.inputs, self._log["corrected"]
        is_there = inputs.labels is not None and inputs.labels.is_relative_to(corrected["path"])
        is_other = self._log["labels"]["sha256"] != inputs.labels_sha256
        return is_other and (is_there or corrected["sha256"] == inputs.labels_sha256)

    def _twins(self, image: ImageRecord, record: Record, finding: Finding) -> Context | None:
        """With the audited labels gone, only the reason, or a label that outlasted its own fix, tells of a twin."""
        if finding.label is None or self._audit.task is Task.SEMANTIC:
            return None
        if record.key in self._applied and self._output and (entry := self._output[1](image)):
            there = record.finding(class_indices(self._output[0].classes.names))
            if twins := len(Objects(image.shape).alike(there, self._labels_of(entry).around(there).regions)):
                return Context((finding.region,) * twins, 1 + twins)
        return Context((finding.region,), 0) if finding.reason.startswith(_REASON_OF_A_DOUBLE) else None

    @cached_property
    def _output(self) -> tuple[Dataset, Callable[[ImageRecord], Entry | None]] | None:
        """What the last `fix` wrote. Where that is gone, it may have been moved over the labels."""
        output = self._labels
        with suppress(InputError):
            output = read_labels(
                Path(self._log["corrected"]["path"]), self._audit.options, None, self._audit.report.infos
            )
        return (output, namesakes(output)) if output else None

    @cached_property
    def _flagged(self) -> dict[str, list[Box]]:
        boxes, report = defaultdict(list), self._audit.report
        for record in report.records:
            if record.place is not None:
                boxes[str(report.images[record.image_number].file_name)].append(from_xywh(record.bbox))
        return boxes
