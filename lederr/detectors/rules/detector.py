"""Run the rules over a dataset, beside a learned detector or alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lederr.detectors.base import Detector, batch_size
from lederr.detectors.candidates import Scope
from lederr.detectors.rules.habits import Habits, Tally
from lederr.detectors.rules.labels import Labels
from lederr.detectors.rules.merging import Suspicions, merged
from lederr.detectors.rules.same_files import same_files
from lederr.detectors.rules.shapes import flawed_masks, odd_shapes
from lederr.detectors.rules.twins import close_pairs, exact_repeats, twins_of
from lederr.detectors.rules.two_ways import differences
from lederr.detectors.whole.rules import WholeRules
from lederr.structures import Dataset, Entry, Finding, Task
from lederr.support.workers import Workers


@dataclass(frozen=True)
class Rules:
    """The rules, with the `learned` detector whose findings they join. They cover every image and every class."""

    scope: Scope
    learned: Detector | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.learned.columns if self.learned else ()

    @property
    def scores_are_chances(self) -> bool:
        return self.learned is None or getattr(self.learned, "scores_are_chances", False)

    @property
    def notices(self) -> list[str]:
        return self.learned.notices if self.learned else []

    def fit(self, dataset: Dataset, workers: Workers) -> "FittedRules | WholeRules":
        if dataset.task is Task.CLASSES:
            return WholeRules.fit(self.scope, dataset, workers)
        names, size = dataset.classes.names, batch_size(dataset)
        tally = partial(Tally.of, names, dataset.task is Task.INSTANCES)
        is_map = dataset.task is Task.SEMANTIC  # which has no labels to measure
        habits = (
            None if is_map else Habits(workers.map(tally, dataset.entries, "Measuring the labels", size), len(names))
        )
        groups = [{at: dataset.entries[at] for at in group} for group in same_files(dataset.entries, workers)]
        compare, of_copies = partial(differences, dataset.classes, self.scope.min_area), defaultdict(list)
        for found in workers.each_readable(compare, groups, "Comparing copies", size):
            for position, finding in found:
                of_copies[position].append(finding)
        return FittedRules(self.scope, habits, dict(of_copies))


@dataclass(frozen=True)
class FittedRules:
    scope: Scope
    habits: Habits | None
    of_copies: dict[int, list[Finding]]  # by the entry's position: where another copy of its image disagrees

    def joined(self, position: int, entry: Entry, learned: list[Finding]) -> list[Finding]:
        """An entry's `learned` findings with those of the rules; that very list where they have none."""
        names = self.scope.classes.names
        suspicions = _suspicions(names, self.habits, entry) if self.habits else Suspicions()
        suspicions.findings += self.of_copies.get(position, ())
        if not suspicions:
            return learned
        findings = merged(learned, suspicions, entry.image.shape, names)
        return [one for one in findings if self.scope.is_wanted(one.given, one.suggested)]


def _suspicions(names: Sequence[str], habits: Habits, entry: Entry) -> Suspicions:
    labels = Labels.of(entry, names)
    pairs = close_pairs(labels)
    twins = twins_of(labels, pairs, entry.load().prediction, habits) if pairs else []
    odd = [*odd_shapes(labels, habits, names), *flawed_masks(labels, habits, names)]
    return Suspicions(list(exact_repeats(labels, names)), twins, odd)
