"""What a reviewer is shown, and what their answers mean.

The page shows two sides, and answers `reject` for the first and `accept` for the second. They are the label and its
fix, but in blind mode they swap at random. Only this module knows which: it stores verdicts in their true terms.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import msgspec

from lederr.audits.audit import Audit
from lederr.audits.records import class_indices, is_drawn
from lederr.fixes.edits import keeping_outline
from lederr.review.drawing import Stroke, drawn_record, stroked
from lederr.review.edits import BadAnswerError, against_the_fix, completed, mended, placed
from lederr.review.history import undo_steps
from lederr.review.scenery import Scenery
from lederr.review.settings import ReviewSettings
from lederr.review.shapes import Json, region_shape
from lederr.review.sides import blind_sides_of, outline_shown, points_of, sides_of
from lederr.structures import Kind, Polygons, Ranked, Task
from lederr.structures.verdict import Cause, Edit, Judgement, Verdict
from lederr.support.seeds import stable_hash

_OTHER_SIDE = {Verdict.ACCEPT: Verdict.REJECT, Verdict.REJECT: Verdict.ACCEPT}


class PageVerdict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A verdict as the page gives it. An `edit` says what the label should be, whichever side it was made on."""

    key: str
    verdict: Verdict | None
    edit: Edit | None = None
    cause: Cause | None = None
    bulk: bool = False
    shown: str | None = None  # as its card has it: the key of the fix that was on the screen
    takes_back: str | float | None = None  # the `time` of the verdict that an undo is meant for


@dataclass(frozen=True)
class Page:
    scenery: Scenery
    settings: ReviewSettings
    seed: int
    _judged_as: dict[str, dict[str, str]] = field(default_factory=dict)  # reviewer -> key -> the key that they judged

    @property
    def audit(self) -> Audit:
        return self.scenery.audit

    def terms(self) -> str:
        """Stands for all that decides what a page's keys and sides mean. It takes up a newly drawn sample."""
        audit = self.audit
        audit.reread_sample()
        sides = self.seed if self.settings.blind else None
        return str(stable_hash(str(audit.path.resolve()), audit.report.ranking_hash, sides, *audit.sampled))

    def present_key(self, key: str) -> str | None:
        return next(filter(self.audit.record, (key, self.audit.present_key(key))), None)

    def overview(self) -> Json:
        audit, table = self.audit, self.audit.report.table
        return {
            "terms": self.terms(),
            "sampled": len(audit.sampled),
            "title": "/".join((audit.inputs.labels or audit.path).parts[-2:]),
            "folder": str(audit.path),
            "task": audit.task.value,
            "classes": audit.class_names,
            "kinds": {} if self.settings.blind else table.kinds,
            "flagged_classes": sorted(
                filter(None, {name for one in table.counts for name in (one.given, one.suggested)})
            ),
            "blind": self.settings.blind,
            "recent": self.settings.recent,
            "stop_share": self.settings.stop_share,
        }

    def card(self, key: str, reviewer: str) -> Json:
        """All that the page needs to draw one finding."""
        item, record = self._shown(key, reviewer), self.audit.record(key)
        shape, sampled = item.image.shape, key in self.audit.sampled
        sides = (blind_sides_of if self._is_blind(key) else sides_of)(item, self.scenery)
        image, has_places = self.scenery.listed(item.index), self.audit.task.has_places
        card: Json = {
            "key": key,
            "shown": item.key,
            "image": image if has_places or not self._is_blind(key) else image | {"name": ""},  # it may tell the class
            "sides": sides[::-1] if self._is_swapped(key, reviewer) else sides,
            "sampled": sampled,
            # A sampled label is judged on its own first, so that flagged and unflagged ones look alike.
            "label_first": self._is_sampled_label(key),
            "has_fix": not item.unflagged,
            "blind": self._is_blind(key),
        }
        if record and not card["blind"]:
            new_labels = keeping_outline(item.finding, shape).new_labels
            bare = self.audit.task is Task.INSTANCES and not all(label.outline for label in new_labels)
            card |= {"kind": record.kind, "box_only": bare}
        if is_drawn(key):
            made = "drew this object" if has_places else "added this class"
            card["reason"] = f"You {made}. To take it back, reject it."
        elif record and not sampled and not self.settings.blind:
            likeliest = sorted((record.candidates or {}).items(), key=lambda pair: -pair[1])
            card |= {
                "score": record.score,
                "rank": record.position + 1,
                "reason": record.reason,
                "pattern": record.pattern,
                "candidates": likeliest,
            }
            if not has_places and (twin := self.scenery.twin(record)) is not None:
                card["twin"] = self.scenery.listed(twin)
        return card

    def surroundings(self, key: str) -> list[Json]:
        """None of a label map in blind mode, as it would show which side is the label."""
        return [] if self.audit.task is Task.SEMANTIC and self._is_blind(key) else self.scenery.surroundings(key)

    def marks(self, reviewer: str) -> Json:
        """This reviewer's verdicts, oldest first, and the steps that `undo` them. Nobody else's leave the server."""
        log = self.audit.log()
        own = {key: votes[reviewer] for key, votes in self.audit.votes(log).items() if reviewer in votes}
        current = sorted(filter(self.audit.record, own), key=lambda key: str(own[key].time or ""))
        self._judged_as[reviewer] = {key: own[key].finding for key in current}
        notices = list(log.notices)
        if gone := len(own) - len(current):
            notices.append(f"The latest audit no longer has the findings of {gone} of your verdicts, which are kept.")
        lines = {
            key: sorted(
                (position, line)
                for judged in {*self.audit.keys_of(key), own[key].finding}
                for position, line in log.lines.get(judged, ())
                if line.reviewer == reviewer
            )
            for key in current
        }
        undo = [
            [self._mark(key, line) if line else {"key": key} for key, line in step.items()]
            for step in undo_steps(lines)
        ]
        return {"marks": [self._mark(key, own[key]) for key in current], "undo": undo, "notices": notices}

    def record(self, reviewer: str, answers: Sequence[PageVerdict]) -> list[Json]:
        """Store all the answers or none. Returns once they are on disk."""
        self._refuse_unmeant_changes(reviewer, answers)
        lines = self.audit.append([self._judgement(answer, reviewer) for answer in answers])
        return [self._mark(answer.key, line) for answer, line in zip(answers, lines, strict=True)]

    def points(self, key: str, reviewer: str) -> list[Polygons]:
        return points_of(key, self._to_reshape(key, reviewer), self.scenery)

    def stroke(self, key: str, reviewer: str, edit: Edit, stroke: Stroke) -> Json | None:
        """The outline that `edit` has after a stroke of the brush; None if that changes nothing. Stores nothing."""
        item = self._to_reshape(key, reviewer)
        place = stroked(mended(item, edit, self.scenery), stroke, item.image.shape)
        return outline_shown(item, place, self.scenery) if place else None

    def draw(self, key: str, reviewer: str, drawn: Edit) -> Json:
        """Store a new object in the image of the finding `key`, as accepted."""
        record = drawn_record(self._shown(key, reviewer), drawn, reviewer, self.scenery)
        self.audit.add_drawing(record)
        return self.record(reviewer, [PageVerdict(record.key, Verdict.ACCEPT)])[0]

    def _refuse_unmeant_changes(self, reviewer: str, answers: Sequence[PageVerdict]) -> None:
        """Neither a verdict in bulk nor an undo may replace one that the reviewer has since given somewhere else."""
        if not any(answer.bulk or answer.takes_back for answer in answers):
            return
        log, judged_as = self.audit.log(), self._judged_as.get(reviewer, {})
        first = {answer.key: answer for answer in reversed(answers)}  # what follows a withdrawal replaces nothing
        for key, answer in first.items():
            line = log.votes({*self.audit.keys_of(key), judged_as.get(key, key)}).get(reviewer)
            if line and ((answer.bulk and not line.bulk) or answer.takes_back not in (None, line.time)):
                raise BadAnswerError("You have judged some of this elsewhere meanwhile. The page shows that now.")

    def _to_reshape(self, key: str, reviewer: str) -> Ranked:
        if self._is_blind(key) or not self.audit.task.has_outlines:
            raise BadAnswerError("Outlines are edited only where the labels have them, and not in blind mode.")
        return self._shown(key, reviewer)

    def _shown(self, key: str, reviewer: str, earlier: str | None = None) -> Ranked:
        """The finding; or as an earlier audit had it, if the reviewer judged that, since that is what `fix` writes.

        `earlier` is which of its keys they have before them, where that is known.
        """
        item, keys = self.scenery.item(key, self.audit.class_names), self.audit.keys_of(key)
        if earlier is None or earlier not in keys:
            if len(keys) > 1 and reviewer not in self._judged_as:
                self.marks(reviewer)
            earlier = self._judged_as.get(reviewer, {}).get(key, key)
        seen = self.audit.stored(earlier) if earlier != key else None
        if seen is None or seen.renamed or seen.image.shape != item.image.shape:
            return item
        return item.replace(finding=seen.claim.finding(class_indices(self.audit.class_names)), key=earlier)

    def _judgement(self, answer: PageVerdict, reviewer: str) -> Judgement:
        if self.audit.record(answer.key) is None:
            raise BadAnswerError("This finding is not in the audit that the server has open. Reload the page.")
        item, verdict, edit = (
            self._shown(answer.key, reviewer, answer.shown),
            self._across(answer.verdict, answer.key, reviewer),
            None,
        )
        if answer.edit is not None:
            if answer.verdict is not Verdict.ACCEPT or answer.bulk:
                raise BadAnswerError("Only `accept` takes an edit, and not in bulk.")
            verdict, edit = against_the_fix(answer.edit, item, self.scenery)
        if verdict is None:
            return Judgement(item.key, reviewer, None)
        return Judgement(item.key, reviewer, verdict, edit=edit, cause=answer.cause, bulk=answer.bulk)

    def _mark(self, key: str, line: Judgement) -> Json:
        """A stored verdict in the page's terms."""
        edit = line.edit if line.verdict is Verdict.ACCEPT and line.edit != Edit() else None
        shown = partial(self._shown, key, line.reviewer, line.finding)
        mark: Json = {
            "key": key,
            "time": line.time,
            "verdict": line.verdict if edit else self._across(line.verdict, key, line.reviewer),
            "edit": edit and completed(edit, shown(), self.audit.class_names),
            "cause": line.cause if line.cause in list(Cause) else None,
            "accepted": None if self._is_blind(key) else line.verdict is Verdict.ACCEPT,
            "sampled": key in self.audit.sampled,
            "bulk": line.bulk,
        }
        if edit and edit.segmentation is not None:
            item = shown()
            with suppress(BadAnswerError):  # a line from elsewhere; `fix` lists it
                if place := placed(edit, item, self.scenery):
                    mark["outline"] = outline_shown(item, place, self.scenery)
        if is_drawn(key) and line.verdict is Verdict.ACCEPT:
            item = shown()
            with suppress(BadAnswerError):
                new = mended(item, edit or Edit(), self.scenery)[0]
                name = self.audit.class_names[new.category]
                mark["drawn"] = region_shape(new, item.image.shape) | {"name": name, "image": item.index}
        return mark

    def _across(self, verdict: Verdict | None, key: str, reviewer: str) -> Verdict | None:
        """From the page's terms to the file's, or back."""
        return _OTHER_SIDE.get(verdict, verdict) if verdict and self._is_swapped(key, reviewer) else verdict

    def _is_sampled_label(self, key: str) -> bool:
        return key in self.audit.sampled and self.audit.sampled[key].kind != Kind.MISSING

    def _is_blind(self, key: str) -> bool:
        return self.settings.blind and not self._is_sampled_label(key) and not is_drawn(key)

    def _is_swapped(self, key: str, reviewer: str) -> bool:
        return self._is_blind(key) and stable_hash("sides", self.seed, reviewer, key) % 2 == 1
