"""Whether findings of two audits make one claim."""

from collections.abc import Sequence

from lederr.audits.errors_json import ErrorReport
from lederr.audits.records import UNFLAGGED, Seen, class_indices
from lederr.fixes.edits import overlap
from lederr.fixes.standing import NEAR, Objects
from lederr.structures import Finding


def is_same_claim(first: Finding, second: Finding, objects: Objects) -> bool:
    """Whether whoever judged the first would only repeat themselves on the second."""
    if (first.kind, first.given, first.result and first.result.category) != (
        second.kind, second.given, second.result and second.result.category,
    ):  # fmt: skip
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


def repeat_in(report: ErrorReport, seen: Seen, names: Sequence[str]) -> str | None:
    """The key of the finding that repeats what was `seen` in another audit, of an image that is as it was."""
    if seen.audit == report.ranking_hash[:12] or seen.claim.kind == UNFLAGGED:
        return None
    indices, objects = class_indices(names), Objects(seen.image.shape)
    for record in report.in_images_named(str(seen.image.file_name)):
        image = report.images[record.image_number]
        is_same_image = (image.shape, image.sha256) == (seen.image.shape, seen.image.sha256)
        if is_same_image and is_repeat(seen.claim.finding(indices), record.finding(indices), objects):
            return record.key
    return None
