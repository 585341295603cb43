"""An audit's findings, from its detector to its draft, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from lederr.audits.draft import Draft
from lederr.audits.recognition import readable_labels
from lederr.audits.sheets import Listed, Scribe, Sheet, listing
from lederr.detectors.base import batch_size
from lederr.detectors.run import Finder, Found
from lederr.fixes.standing import with_context
from lederr.formats import is_left_out, is_unpromised
from lederr.formats.faults import counted
from lederr.references.voting.fusion import with_soft_labels
from lederr.structures import Dataset, Entry, Finding, Ranked
from lederr.support.errors import Fault
from lederr.support.lazy import Lazy
from lederr.support.seeds import digest
from lederr.support.shards import Shards
from lederr.support.workers import Workers

Findings = list[list[Finding]]  # for each entry


def _has_faulty_label(entry: Entry, finding: Finding) -> bool:
    return not finding.label and not finding.paint and is_left_out(entry, finding.region)


# An object is not missing if its label is faulty, as adding it would double that label; nor if none was due.
_FALSE_MISSES = {
    "that a faulty label may be meant for": _has_faulty_label,
    "of a class that the file says was not sought in that image, or not in full": is_unpromised,
}


@dataclass(frozen=True)
class Auditor:
    """The whole work for a batch."""

    finder: Finder
    scribe: Scribe
    has_soft_labels: bool

    def __call__(self, batch: Sequence[tuple[Listed, Entry]]) -> tuple[Sheet, dict[int, Fault], dict[str, int]]:
        """Its sheet, the faults by position, and how many false misses were withheld for each reason."""
        results, withheld = self.finder([(listed.index, entry) for listed, entry in batch]), Counter[str]()
        pairs = list(zip(batch, results, strict=True))
        sheet = self.scribe.sheet(
            [(listed, one.labels, self._reported(entry, one, withheld)) for (listed, entry), one in pairs]
        )
        return sheet, {listed.index: one.fault for (listed, _), one in pairs if one.fault}, dict(withheld)

    def _reported(self, entry: Entry, found: Found, withheld: Counter[str]) -> list[Finding]:
        findings = found.findings
        for why, is_false in _FALSE_MISSES.items():
            before, findings = len(findings), [one for one in findings if not is_false(entry, one)]
            withheld[why] += before - len(findings)
        if self.has_soft_labels and (seen := found.prediction):
            return with_soft_labels(seen, findings, entry.image.shape)
        return findings


def make_draft(
    dataset: Dataset, auditor: Auditor, workers: Workers, shards: Shards | None
) -> tuple[Draft, dict[int, Fault], list[str]]:
    """With the faults of the entries that could not be read, and notices."""
    listed, faults, withheld = listing(dataset), dict[int, Fault](), Counter[str]()
    items = Lazy(len(listed), lambda at: (listed[at], dataset.entries[at]))
    if shards and (learned := auditor.finder.learned):
        # A viewer that an earlier run lacked changes the findings, and no setting shows it.
        shards = replace(shards, fingerprint=digest([shards.fingerprint, *learned.columns]))

    def sheets() -> Iterator[Sheet]:
        for sheet, own, counts in auditor.finder.workers(workers).map(
            auditor, items, "Auditing", batch_size(dataset), shards
        ):
            faults.update(own)
            withheld.update(counts)
            yield sheet

    draft = Draft(auditor.scribe, listed, sheets())
    noun = "object" if dataset.task.has_places else "label"
    notices = [
        f"Not reported as missing: {counted(withheld[why], noun)} {why}." for why in _FALSE_MISSES if withheld[why]
    ]
    return draft, faults, notices


def revise(draft: Draft, dataset: Dataset, images: set[int], change: Callable[[Findings], Findings]) -> None:
    """Let `change` alter the findings of these `images`. It sees none in the others."""
    rows = draft.rows_of(images)
    items = {index: [draft[row] for row in own] for index, own in rows.items()}
    before: Findings = [[]] * len(dataset.entries)
    for index, own in items.items():
        before[index] = [item.finding for item in own]
    after = change(before)
    for index, own in items.items():
        for row, item, finding in zip(rows[index], own, after[index], strict=True):
            if finding is not item.finding:
                draft[row] = _revised(item, finding, dataset, draft.listed[index].key_name)


def _revised(item: Ranked, finding: Finding, dataset: Dataset, key_name: str) -> Ranked:
    old = item.finding
    if (finding.region, finding.replacement, finding.added) == (old.region, old.replacement, old.added):
        return item.replace(finding=finding)
    labels = readable_labels(dataset.entries[item.index])
    if label := finding.label:  # a key hashes the label as its file spells it, and a record has only its mask
        finding = finding.replace(region=next(one for one in labels.regions if one.place == label.place))
    [finding] = with_context([finding], labels, item.image.shape)
    return item.replace(finding=finding, key=finding.key(key_name, dataset.classes.names))
