"""One more voter, who is asked about the top findings alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from lederr.references.images import Pixels, over_images
from lederr.references.voting.fusion import likeliest
from lederr.structures import VOID, Box, Dataset, Finding, ImageInfo, Kind
from lederr.structures.boxes import Floats
from lederr.support.workers import Workers

T = TypeVar("T")
Key = TypeVar("Key", bound=tuple[int, ...])  # it starts with an entry
Place = tuple[int, int]  # an entry, and one of its findings

TRIAL_IMAGES = 256  # the first of the sample, where it is weighed on labels that nothing flagged
_MOST_WEIGHT = 0.5  # even a faultless voter who sees only a crop does not outweigh all the others


def top_findings(findings: Sequence[Sequence[Finding]], count: int | None = None) -> list[Place]:
    """By falling score. Shapes break ties, so that the order of the images does not."""
    keys = {
        (index, number): (-one.score, one.region.box)
        for index, found in enumerate(findings)
        for number, one in enumerate(found)
    }
    return sorted(keys, key=keys.__getitem__)[:count]


def ask(
    model: Callable[[Pixels, list[Box]], Iterable[T]], dataset: Dataset, boxes: dict[Key, Box], label: str
) -> dict[Key, T]:
    """The model's answer for each box in a readable image."""
    places: dict[ImageInfo, list[Key]] = defaultdict(list)
    for place in boxes:
        places[dataset.entries[place[0]].image].append(place)

    def answers(image: ImageInfo, pixels: Pixels) -> Iterable[tuple[Key, T]]:
        return zip(places[image], model(pixels, [boxes[place] for place in places[image]]), strict=True)

    return dict(pair for _, pairs in over_images(answers, dict(enumerate(places)), label, Workers(1)) for pair in pairs)


def weigh_opinion(trials: Sequence[tuple[Floats, int]]) -> tuple[float, float]:
    """Its accuracy and its weight, from (C,) chances for labels that are taken to be right, and their classes.

    A voter is charged for what it gives a class on the labels of the others, so naming one class always earns nothing.
    """
    if not trials:
        return 0.0, 0.0
    chances, classes = np.stack([row for row, _ in trials]), np.array([category for _, category in trials])
    accuracy = float(chances[np.arange(len(classes)), classes].mean())
    on_others = chances[:, classes][classes[:, None] != classes]
    return accuracy, _MOST_WEIGHT * max(accuracy - (float(on_others.mean()) if on_others.size else 0), 0)


def add_opinion(
    findings: Sequence[Sequence[Finding]], top: Sequence[Place], chances: Mapping[Place, Floats], weight: float
) -> list[list[Finding]]:
    """Reorder the findings at `top`, which run by falling score, by the joint vote.

    They share out the scores that they had, so none falls below a finding that was not asked about.
    """
    before = [findings[index][number] for index, number in top]
    voted = [
        (1 - weight) * finding.score + weight * _support(finding, chances[place]) if place in chances else finding.score
        for place, finding in zip(top, before, strict=True)
    ]
    after = [list(found) for found in findings]
    for rank, former in enumerate(np.argsort(np.negative(voted), kind="stable").tolist()):
        place, finding = top[former], before[former].replace(score=before[rank].score)
        if place in chances:
            others = finding.candidates or {}
            mixed = {c: (1 - weight) * others.get(c, 0) + weight * p for c, p in enumerate(chances[place].tolist())}
            finding = finding.replace(candidates=likeliest(mixed))
        after[place[0]][place[1]] = finding
    return after


def _support(finding: Finding, chances: Floats) -> float:
    """How far (C,) chances at the finding's region bear it out, from 0 to 1."""
    if finding.kind is Kind.MISSING:
        return float(chances[finding.region.category])
    given = float(chances[finding.region.category]) if finding.region.category != VOID else 0.0
    if finding.kind is Kind.WRONG_CLASS and finding.suggested not in (None, VOID):
        return float((chances[finding.suggested] + 1e-3) / (chances[finding.suggested] + given + 2e-3))
    return 1 - given
