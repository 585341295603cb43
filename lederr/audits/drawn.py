"""Objects that reviewers drew where nothing was suggested. Each is a `missing` finding that only the log holds."""

from collections.abc import Iterable

from msgspec.structs import replace

from lederr.audits.claims import seen_in_lines
from lederr.audits.errors_json import ErrorReport
from lederr.audits.records import Record, Seen, is_drawn
from lederr.audits.verdicts import VerdictLog


class Drawings:
    """Those made in a review of this `report`. Earlier ones are claims like any other that an audit no longer has."""

    def __init__(self, report: ErrorReport) -> None:
        self._report = report
        self._seen: dict[str, Seen | None] = {}
        self._records: dict[str, Record] = {}

    def knows(self, key: str) -> bool:
        return key in self._seen

    def record(self, key: str) -> Record | None:
        return self._records.get(key)

    def seen(self, key: str) -> Seen | None:
        return self._seen.get(key)

    def take_up(self, log: VerdictLog, keys: Iterable[str]) -> None:
        for key in keys:
            if is_drawn(key) and not self.knows(key) and (seen := seen_in_lines(log, key)):
                self.add(key, seen)

    def add(self, key: str, seen: Seen) -> None:
        report = self._report
        named = report.image_numbers(str(seen.image.file_name))
        number = next((at for at in reversed(named) if str(report.images[at].id) == str(seen.image.id)), None)
        if number is None or (seen.audit, seen.image.shape) != (report.ranking_hash[:12], report.images[number].shape):
            self._seen[key] = None
        else:
            self._records[key] = replace(seen.claim, key=key, image_number=number)
            self._seen[key] = seen
