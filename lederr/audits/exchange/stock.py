"""An audit's images as they would be sent now, and which of them are worth sending."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from itertools import islice
from pathlib import Path

import numpy as np

from lederr.audits.audit import Audit
from lederr.audits.exchange.batch import Batch, Offer, SentImage
from lederr.audits.records import Record, is_drawn
from lederr.fixes.edits import place_of
from lederr.reports.overview import least_worth_a_look
from lederr.structures import ImageInfo, Layer, Region
from lederr.structures.maps import classes_in
from lederr.structures.masks import Crop
from lederr.structures.verdict import Edit, Outcome, Verdict, Votes, settle

_NOBODY = ""  # no reviewer has this name, so every finding waits for them


class Stock:
    def __init__(self, audit: Audit, votes: Mapping[str, Votes], images: Path | None = None) -> None:
        self._audit, self._votes, self.dataset = audit, votes, audit.audited_labels(images)
        classes, report = self.dataset.classes, audit.report
        hashes = report.ranking_hash[:12], str(audit.inputs.labels_sha256)
        self.batch = Batch(self.dataset.task, classes.names, classes.things, *hashes)
        self.least_score = least_worth_a_look(audit.summary.get("scores_are_chances", False))
        self._by_image = np.argsort(report.table.images, kind="stable")
        self._starts = report.table.images[self._by_image].searchsorted(np.arange(len(report.images) + 1))
        self._drawn: dict[int, list[Record]] = defaultdict(list)
        for key in filter(is_drawn, votes):
            if self.outcome(key).verdict is Verdict.ACCEPT and (record := audit.record(key)):
                self._drawn[record.image_number].append(record)

    def outcome(self, key: str) -> Outcome:
        """Accepting with different edits settles nothing."""
        outcome = settle(self._votes[key].values()) if self._votes.get(key) else Outcome(None)
        return Outcome(None) if outcome.edits_differ else outcome

    def is_waiting(self, record: Record) -> bool:
        """An estimate's sample is judged blind, in the review."""
        return self.outcome(record.key).verdict is None and record.key not in self._audit.sampled

    def best(self, count: int, least_score: float) -> list[Record]:
        """Of those that wait, in the order that the verdicts so far have taught."""
        enough = int(np.count_nonzero(self._audit.report.table.scores >= least_score))
        records = self._audit.waiting(self._votes, _NOBODY).records
        scored = islice((record for record in records if record.score >= least_score), enough)
        return list(islice(filter(self.is_waiting, scored), count))

    def records_in(self, number: int) -> list[Record]:
        """An image's findings, best first, and then what reviewers changed there unasked."""
        rows = self._by_image[self._starts[number] : self._starts[number + 1]]
        return [*self._audit.report.at(rows), *self._drawn.get(number, ())]

    def image(self, number: int, shown: Container[str] = ()) -> SentImage:
        """Raises InputError where its labels cannot be read."""
        entry, image, offers = self.dataset.entries[number], self._audit.report.images[number], []
        labels = entry.labels.load()
        for record in self.records_in(number):
            seen, outcome = self._audit.seen(record.key), self.outcome(record.key)
            assert seen is not None
            if _fits(outcome, entry.image):
                image = seen.image
                offers.append(Offer(seen.claim, record.key in shown, outcome.verdict, outcome.edit))
        return SentImage(image, list(_label_regions(labels, entry.image)), offers)


def _fits(outcome: Outcome, image: ImageInfo) -> bool:
    try:
        place_of(outcome.edit or Edit(), image)
    except ValueError:  # `fix` lists it
        return False
    return True


def _label_regions(labels: Layer, image: ImageInfo) -> Iterable[Region]:
    if (class_map := labels.class_map) is None:
        return labels.regions
    return (Crop.tight(class_map == category).region(category, image.shape) for category in classes_in(class_map))
