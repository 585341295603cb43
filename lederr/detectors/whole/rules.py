"""The errors in labels of whole images that need no model: one picture labelled in two ways, and a repeated label."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from lederr.detectors.candidates import Scope
from lederr.detectors.rules.twins import CERTAIN, DUPLICATE
from lederr.detectors.rules.two_ways import MOST_VERSIONS, TWO_WAYS
from lederr.detectors.whole.lookalikes import lookalikes
from lederr.structures import Dataset, Entry, Finding, Kind, Layer, Region, Sample
from lederr.structures.whole import SHOWS_THE_SAME, class_scores, frame_of
from lederr.support.workers import Workers

_ONE_MORE_COPY = 9  # multiplies the odds of its label
_OVERLOOKED = 0.75
_SAME_PICTURE = 0.95
_HABITUAL = 0.1  # where more of the images resemble one of another class, small differences are what the classes are


@dataclass(frozen=True)
class WholeRules:
    scope: Scope
    of_copies: dict[int, list[Finding]]  # by the entry's position

    @classmethod
    def fit(cls, scope: Scope, dataset: Dataset, workers: Workers) -> "WholeRules":
        found = []
        for group in lookalikes([entry.image for entry in dataset.entries], workers):
            copies = {at: dataset.entries[at].load() for at in group.positions}
            found += [(at, one, group.is_exact) for at, one in _differences(copies, dataset.classes.names)]
        near = len({at for at, _, is_exact in found if not is_exact}) / (len(dataset.entries) + 40)
        of_copies = defaultdict(list)
        for at, finding, is_exact in found:
            sure = 1 if is_exact else _SAME_PICTURE / (1 + (near / _HABITUAL) ** 4)
            of_copies[at].append(finding.replace(score=finding.score * sure))
        return cls(scope, dict(of_copies))

    def joined(self, position: int, entry: Entry, learned: list[Finding]) -> list[Finding]:
        """An entry's `learned` findings with those of the rules; that very list where they have none."""
        ruled = [*self.of_copies.get(position, ()), *_repeats(entry.labels.load(), self.scope.classes.names)]
        ruled = [one for one in ruled if self.scope.is_wanted(one.given, one.suggested)]
        findings = learned
        for finding in ruled:
            same = [one for one in findings if one in learned and _is_one_error(finding, one)]
            findings = [*(one for one in findings if one not in same), _with_support(finding, same)]
        return findings


def _is_one_error(first: Finding, second: Finding) -> bool:
    is_same_label = first.label is not None and first.label == second.label
    return is_same_label or (first.suggested is not None and first.suggested == second.suggested)


def _with_support(ruled: Finding, learned: Sequence[Finding]) -> Finding:
    if not learned:
        return ruled
    best = max(learned, key=lambda one: one.score)
    if best.score > ruled.score and (best.kind, best.suggested) != (ruled.kind, ruled.suggested):
        return best
    return ruled.replace(score=max(ruled.score, best.score), evidence=best.evidence, candidates=best.candidates)


def _repeats(labels: Layer, names: Sequence[str]) -> Iterator[Finding]:
    seen = set()
    for label in labels.regions:
        if label.category in seen:
            reason = f"The image has the label {names[label.category]} twice."
            yield Finding(Kind.SPURIOUS, label, score=CERTAIN, reason=reason, pattern=DUPLICATE)
        seen.add(label.category)


def _differences(copies: dict[int, Sample], names: Sequence[str]) -> Iterator[tuple[int, Finding]]:
    """Each on one side only, so that accepting them all makes the copies agree."""
    classes = {at: {label.category for label in one.labels.regions} for at, one in copies.items()}
    if len({*map(frozenset, classes.values())}) > MOST_VERSIONS:
        return
    counts = Counter(category for own in classes.values() for category in own)
    given = sorted(counts, key=names.__getitem__)
    holder = {one: min(copies[at].image.name for at in copies if one in classes[at]) for one in given}
    support = class_scores([one.prediction or Layer() for one in copies.values()], len(names)).mean(0)[given]
    is_single = max(map(len, classes.values())) == 1
    if is_single:
        chances = softmax(np.log(support + 0.02) + np.log(_ONE_MORE_COPY) * np.array([counts[one] for one in given]))
        chance_of, given = dict(zip(given, chances.tolist(), strict=True)), [given[chances.argmax()]]
    for at, sample in copies.items():
        for other in (one for one in given if one not in classes[at]):
            reason = f"{holder[other]}{SHOWS_THE_SAME}{names[other]}."
            if is_single and classes[at]:
                label = sample.labels.regions[0]
                finding = Finding(Kind.WRONG_CLASS, label, other, score=1 - chance_of[label.category])
            else:
                finding = Finding(Kind.MISSING, Region(other, frame_of(sample.image)), other, score=_OVERLOOKED)
            yield at, finding.replace(reason=reason, pattern=TWO_WAYS)
