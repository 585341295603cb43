"""From an audit's verdicts to changed labels, and to the entries of the change log."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lederr.audits.audit import Audit
from lederr.audits.following import Followed, Follower
from lederr.audits.records import area_record
from lederr.audits.verdicts import VerdictLog
from lederr.fixes.plan import Approval, Care
from lederr.fixes.standing import Obstacle
from lederr.structures import Dataset, Entry, Finding, Layer, Task
from lederr.structures.boxes import to_xywh
from lederr.structures.finding import class_name
from lederr.structures.nearby import Places
from lederr.structures.ranking import FindingTable, Variety
from lederr.structures.verdict import Edit, Verdict, settle
from lederr.support.errors import InputError
from lederr.support.progress import track


@dataclass(frozen=True)
class Unreviewed:
    """Which findings to apply though nobody judged them. A filter of None lets all through."""

    min_score: float | None
    kinds: list[str] | None
    only: list[str] | None

    def among(self, table: FindingTable) -> list[str]:
        """Their keys."""
        return table.keys_at(
            np.flatnonzero(table.of_varieties(self._includes) & (table.scores >= (self.min_score or 0)))
        )

    def _includes(self, variety: Variety) -> bool:
        return (
            self.min_score is not None
            and (self.kinds is None or variety.kind in self.kinds)
            and (self.only is None or variety.given in self.only or variety.suggested in self.only)
        )


@dataclass
class Fixer:
    audit: Audit
    dataset: Dataset
    same_object_iou: float
    changes: list[dict[str, Any]] = field(default_factory=list)
    not_applied: list[dict[str, Any]] = field(default_factory=list)

    def changed(self, log: VerdictLog, agree: int | None, unreviewed: Unreviewed) -> Iterator[tuple[Entry, Layer]]:
        """Each image whose labels change, with its new labels."""
        follower = Follower(self.audit, self.dataset, self.audit.options.min_area)
        by_image: dict[int, list[tuple[Followed, Approval]]] = defaultdict(list)
        for one, edit in self._approved(follower, log, agree, unreviewed):
            if isinstance(approval := follower.approval(one, edit), Obstacle):
                self._leave_out(one, approval)
            else:
                by_image[one.index].append((one, approval))
        # Injected errors are known to be distinct objects, however much they overlap.
        distinct = self.audit.summary["command"] == "inject"
        for index in track(sorted(by_image), "Fixing", len(by_image)):
            entry, approved = self.dataset.entries[index], sorted(by_image[index], key=self._order)
            try:
                labels = entry.labels.load()
            except InputError as error:
                for one, _ in approved:
                    self._leave_out(one, Obstacle("label_not_found", str(error)))
                continue
            approvals = [approval for _, approval in approved]
            labels, results = follower.fixed(index, approvals, labels, self.same_object_iou, distinct)
            for (one, approval), result in zip(approved, results, strict=True):
                self._leave_out(one, result) if isinstance(result, Obstacle) else self._note(one, approval, result)
            if any(isinstance(result, Finding) for result in results):
                yield entry, labels

    def _order(self, approved: tuple[Followed, Approval]) -> tuple[float, str]:
        """The report's, so that the output does not depend on the order of the verdicts. Drawings lead, small first."""
        one, approval = approved
        if approval.is_drawn:
            _, _, width, height = to_xywh((approval.place or approval.finding.region).box)
            return -1 / max(width * height, 1), one.key
        record = self.audit.record(one.key)
        return record.position if record else float("inf"), one.key

    def _approved(
        self, follower: Follower, log: VerdictLog, agree: int | None, unreviewed: Unreviewed
    ) -> Iterator[tuple[Followed, Edit | None]]:
        """What to apply. What was judged, and is neither applied nor simply right as it is, is listed."""
        followed = [one for one in follower.follow(self.audit.claims(log), log) if one.votes]
        for one in followed:
            outcome, counts = settle(one.votes.values(), agree), Counter(line.verdict for line in one.votes.values())
            votes = f"Verdicts: {', '.join(f'{count} {verdict}' for verdict, count in counts.items())}."
            if one.seen is None:
                self._leave_out(one, Obstacle("gone", f"The latest audit has no such finding. {votes}"))
            elif outcome.edits_differ:
                self._leave_out(one, Obstacle("conflict", "The reviewers' edits differ."))
            elif outcome.verdict is Verdict.ACCEPT and one.is_unflagged and outcome.edit is None:
                self._leave_out(one, Obstacle("no_fix", "The label is wrong, but nobody corrected it."))
            elif outcome.verdict is Verdict.ACCEPT:
                yield one, outcome.edit
            elif outcome.verdict is not Verdict.REJECT:
                self._leave_out(one, Obstacle(outcome.verdict or "unsettled", votes))
        if unreviewed.min_score is not None:
            judged = {key for one in followed for key in one.claim.keys}
            sure = dict.fromkeys(unreviewed.among(self.audit.report.table))
            # A verdict that came after the latest audit is not tied to its finding yet.
            doubted: dict[int, list[Followed]] = defaultdict(list)
            for one in followed:
                if one.finding and any(line.verdict is not Verdict.ACCEPT for line in one.votes.values()):
                    doubted[one.index].append(one)
            places = {at: Places.of_findings([x.finding for x in own if x.finding]) for at, own in doubted.items()}
            for one in (follower.unjudged(key) for key in sure if key not in judged):
                near = places[one.index].near(one.finding) if one.finding and one.index in places else []
                if not any(follower.are_one(doubted[one.index][at], one) for at in near):
                    yield one, None

    def _note(self, one: Followed, approval: Approval, fix: Finding) -> None:
        fixed, is_removed = fix.outcome, fix.result is None and fix.suggested is None
        change = self._described(one) | {
            "kind": fix.kind.value,
            "corrected": None if is_removed else class_name(fixed.category, self.dataset.classes.names),
            "reviewers": sorted(name for name, line in one.votes.items() if line.verdict is Verdict.ACCEPT),
            "reviewed": approval.care > Care.UNREVIEWED,
            "edited": approval.is_edited,
        }
        if approval.care is Care.BULK:
            change["bulk"] = True
        if approval.is_drawn:
            change["drawn"] = True
        if fix.label and not fix.paint:
            change["annotation_id"] = fix.label.id
        is_moved = fixed.box != approval.finding.region.box and (fix.replacement or not fix.label)
        if is_moved and self.dataset.task.has_places:
            change["corrected_bbox"] = to_xywh(fixed.box)
        if fix.added:
            change["added"] = [area_record(part, self.dataset.classes.names, outlined=False) for part in fix.added]
        if approval.finding.added and (left_out := len(approval.finding.results) - len(fix.results)):
            change["parts_left_out"] = left_out
        if self.dataset.task is Task.INSTANCES and not all(label.outline for label in fix.new_labels):
            change["needs_outline"] = True
        self.changes.append(change)

    def _leave_out(self, one: Followed, obstacle: Obstacle) -> None:
        self.not_applied.append(self._described(one) | obstacle._asdict())

    def _described(self, one: Followed) -> dict[str, Any]:
        if one.seen is None:
            return {"key": one.key}
        claim = one.seen.claim
        return {
            "key": one.key,
            "file_name": self.dataset.entries[one.index].image.name if one.index >= 0 else one.seen.image.file_name,
            "kind": claim.kind,
            "annotation_id": claim.annotation_id,
            "given": claim.given,
            "suggested": claim.suggested,
            "bbox": list(claim.bbox),
            "score": claim.score,
        }
