"""Fixes of a whole image's classes. Its labels are a set: a fix takes a class away, gives one, or both."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from lederr.fixes.apply import apply_findings
from lederr.fixes.plan import Approval, Standing
from lederr.fixes.standing import CHANGED, DONE, Obstacle
from lederr.structures import Finding, Kind, Layer
from lederr.structures.masks import Shape

_LABELLED_SINCE = Obstacle("label_not_found", "The image had no label when it was judged, and has another now.")
_NO_ROOM = Obstacle(
    "no_room", "The array holds one label a row, so this class cannot join the row's own. Use a matrix of 0 and 1."
)


def with_repeats_marked(findings: Sequence[Finding], labels: Layer) -> list[Finding]:
    """A finding on a class's second label is about that copy, and one on its first about the class."""
    firsts = {label.category: label.place for label in reversed(labels.regions)}
    return [
        one.replace(context=replace(one.context, is_repeat=True))
        if one.label and one.context and firsts.get(one.label.category, one.label.place) != one.label.place
        else one
        for one in findings
    ]


class _Step(NamedTuple):
    fix: Finding
    takes: int | None
    gives: int | None
    leaves: int  # labels of the class that it takes

    @classmethod
    def of(cls, fix: Finding) -> "_Step":
        gives = fix.result.category if fix.result else None
        takes = None if fix.given == gives else fix.given
        return cls(fix, takes, gives, int(bool(fix.context and fix.context.is_repeat)))

    @property
    def decides(self) -> set[int | None]:
        """The classes of which it says whether the image has them."""
        return {None if self.leaves else self.takes, self.gives} - {None}

    def without(self, classes: set[int | None]) -> "_Step":
        takes, gives = (None if one in classes else one for one in (self.takes, self.gives))
        return self._replace(takes=takes, gives=gives)

    def is_held(self, classes: Sequence[int | None]) -> bool:
        return classes.count(self.takes) <= self.leaves and (self.gives is None or self.gives in classes)


def whole_standings(approvals: Sequence[Approval], labels: Layer, shape: Shape) -> list[Standing]:
    """Each fix, or why these labels cannot take it. Conflicts are left to `fix_whole_image`."""
    return _Plan(approvals, labels, shape).results


def fix_whole_image(
    approvals: Sequence[Approval], labels: Layer, shape: Shape, holds_one: bool
) -> tuple[Layer, list[Standing]]:
    """As `fix_image`. Where the file `holds_one` label for each image, a second is left out."""
    return _Plan(approvals, labels, shape).carried_out(holds_one)


class _Plan:
    def __init__(self, approvals: Sequence[Approval], labels: Layer, shape: Shape) -> None:
        self._approvals, self._labels, self._shape = approvals, labels, shape
        self._steps = [_Step.of(one.mended(shape).replace(context=one.finding.context)) for one in approvals]
        self._order = list(self._oldest_first())
        self.results: list[Standing] = [step.fix for step in self._steps]
        self._note_the_done()
        self._note_the_changed()

    def _note_the_done(self) -> None:
        """A later fix that is done has the last word on its classes, so that an earlier one cannot undo it."""
        decided: dict[int, set[int | None]] = {}
        for at in reversed(self._order):
            step = self._steps[at]
            self._steps[at] = step.without({one for by, own in decided.items() if self._follows(by, at) for one in own})
            if self._steps[at].is_held(self._classes):
                self.results[at], decided[at] = DONE, step.decides

    def _note_the_changed(self) -> None:
        """A fix's label may be one that an earlier fix is yet to give."""
        touched = {one for step in self._steps for one in (step.takes, step.gives)}
        for at in self._due:
            fix, coming = self._steps[at].fix, (self._steps[one].gives for one in self._due if self._follows(at, one))
            if fix.label and fix.given not in (*self._classes, *coming):
                self.results[at] = CHANGED
            was_bare = not fix.label and fix.context is not None and not fix.context.neighbours
            if was_bare and not touched.issuperset(self._classes):
                self.results[at] = _LABELLED_SINCE

    @property
    def _due(self) -> list[int]:
        return [at for at in self._order if isinstance(self.results[at], Finding)]

    @property
    def _classes(self) -> list[int]:
        return [label.category for label in self._labels.regions]

    def _follows(self, later: int, earlier: int) -> bool:
        return not set(self._approvals[later].earlier_keys).isdisjoint(self._approvals[earlier].keys)

    def _oldest_first(self) -> Iterator[int]:
        """Of those judged on the same labels, additions come last, as another fix may give their class."""
        left = sorted(range(len(self._steps)), key=lambda at: self._steps[at].takes is None)
        while left:
            firsts = [at for at in left if not any(self._follows(at, other) for other in left)] or left
            yield from firsts
            left = [at for at in left if at not in firsts]

    def _conflicts(self) -> Iterator[tuple[int, Obstacle]]:
        """Of two fixes in conflict neither is made, unless one had more care."""
        due = self._due
        live = [at for at in self._order if at in due or self.results[at] == DONE]
        for first, second in combinations(live, 2):
            if self._follows(first, second) or self._follows(second, first):
                continue
            for one, other in [(first, second), (second, first)] if (cause := self._clash(first, second)) else []:
                if one in due and self._approvals[other].care >= self._approvals[one].care:
                    yield one, Obstacle("conflict", f"With {self._approvals[other].keys[0]}: {cause}.")

    def _clash(self, first: int, second: int) -> str | None:
        one, other = self._steps[first], self._steps[second]
        takes = [None if step.leaves else step.takes for step in (one, other)]
        if any(taken is not None and taken == step.gives for taken, step in zip(takes, (other, one), strict=True)):
            return "one gives the image a class that the other takes away"
        are_due = DONE not in (self.results[first], self.results[second])
        is_same_label = takes[0] is not None and takes[0] == takes[1]
        return "both change one label" if are_due and is_same_label and one.gives != other.gives else None

    def carried_out(self, holds_one: bool) -> tuple[Layer, list[Standing]]:
        for at, obstacle in list(self._conflicts()):
            self.results[at] = obstacle
        for at in self._due:
            self.results[at] = self._made(self._steps[at], holds_one)
        for at in (at for at in self._order if self.results[at] == _NO_ROOM):  # a later fix may have made room
            self.results[at] = self._made(self._steps[at], holds_one)
        return self._labels, self.results

    def _made(self, step: _Step, holds_one: bool) -> Standing:
        fix, classes = step.fix, self._classes
        if step.is_held(classes):
            return DONE
        if step.takes is None:
            if holds_one and classes:
                return _NO_ROOM
            made = [Finding(Kind.MISSING, fix.outcome, step.gives)]
        elif taken := [label for label in self._labels.regions if label.category == step.takes][step.leaves :]:
            made = [Finding(Kind.SPURIOUS, label) for label in taken]
            if step.gives not in (None, *classes):
                made[0] = Finding(Kind.WRONG_CLASS, taken[0], step.gives)
        else:
            return CHANGED
        self._labels = apply_findings(self._labels, made, self._shape)
        return fix.replace(kind=made[0].kind, region=made[0].region, suggested=made[0].suggested)
