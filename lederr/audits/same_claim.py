"""Whether findings of two audits make one claim."""

from collections.abc import Sequence
from functools import lru_cache, partial

from lederr.audits.errors_json import ErrorReport
from lederr.audits.records import UNFLAGGED, Record, Seen, class_indices
from lederr.fixes.edits import overlap
from lederr.fixes.standing import NEAR, Objects
from lederr.structures import Finding
from lederr.structures.nearby import Places


def is_same_claim(first: Finding, second: Finding, objects: Objects) -> bool:
    """Whether whoever judged the first would only repeat themselves on the second."""
    if (first.kind, first.given, first.result and first.result.category) != (
        second.kind, second.given, second.result and second.result.category,
    ):  # fmt: skip
        return False
    if first.context and second.context and first.context.is_repeat != second.context.is_repeat:
        return False
    if first.label and not first.paint and not objects.alike(first, [second.region]):
        return False
    if first.added or second.added:  # either part may come first
        return len(first.added) == len(second.added) and objects.repeats(first, second)
    return overlap(first.outcome, second.outcome, objects.shape) >= NEAR


def is_repeat(first: Finding, second: Finding, objects: Objects) -> bool:
    """Whether they make the same claim, among the same twins and after the same fixes."""
    contexts = [finding.context and (twins_of(finding), finding.context.after) for finding in (first, second)]
    return (None in contexts or contexts[0] == contexts[1]) and is_same_claim(first, second, objects)


def twins_of(finding: Finding) -> int:
    """How many labels of its class a label that is to be removed had on its object."""
    neighbours = finding.context.neighbours if finding.context and not finding.result else ()
    return sum(one.category == finding.region.category for one in neighbours)


class Repeats:
    """Finds the findings of a `report` that repeat what was seen in another audit."""

    def __init__(self, report: ErrorReport, names: Sequence[str]) -> None:
        self._report, self._indices = report, class_indices(names)
        self._in_images_named = lru_cache(8)(partial(_findings_in, report, self._indices))

    def key_for(self, seen: Seen) -> str | None:
        """Only in an image that is as it was."""
        report = self._report
        if seen.audit == report.ranking_hash[:12] or seen.claim.kind == UNFLAGGED:
            return None
        if seen.image.rows and not seen.image.sha256:  # only an audit can tell whether it is the same row
            return None
        judged, (records, places) = seen.claim.finding(self._indices), self._in_images_named(str(seen.image.file_name))
        for record in map(records.__getitem__, places.near(judged)):
            image = report.images[record.image_number]
            is_same_image = (image.shape, image.sha256) == (seen.image.shape, seen.image.sha256)
            if is_same_image and is_repeat(judged, record.finding(self._indices), Objects(image.shape)):
                return record.key
        return None


def _findings_in(report: ErrorReport, indices: dict[str | None, int], name: str) -> tuple[list[Record], Places]:
    records = list(report.in_images_named(name))
    return records, Places.of_findings([record.finding(indices) for record in records])
