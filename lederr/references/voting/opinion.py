"""One more voter, who is asked about the top findings alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import isnan
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lederr.references.images import Pixels, over_images
from lederr.references.voting.fusion import likeliest
from lederr.structures import VOID, Box, Dataset, Finding, ImageInfo, Kind, Region
from lederr.structures.boxes import Floats, box_array
from lederr.structures.content import InOrder
from lederr.structures.dataset import Entry, load_readable
from lederr.structures.maps import map_regions
from lederr.structures.overlap import box_iou
from lederr.support.workers import Workers

T = TypeVar("T")
Key = TypeVar("Key", bound=tuple[int, ...])  # it starts with an entry
Place = tuple[int, int]  # an entry, and one of its findings

TRIAL_IMAGES = 256  # the first of the sample, where it is weighed on labels that nothing flagged
TRIALS = 64  # such labels
TRIAL = -1  # a trial is filed under its entry as this finding, so that each image is read once
_MARGIN = 0.15  # of a box's longer side
_LEAST_SIDE = 32
_MOST_WEIGHT = 0.5  # even a faultless voter who sees only a crop does not outweigh all the others


class Claim(NamedTuple):
    box: Box
    classes: list[int]  # those in question there


class CropVoter(NamedTuple):
    name: str
    # (C,) for each claim that it answers, with NaN for a class on which it has no vote
    chances: Callable[[Dataset, Mapping[Place, Claim]], dict[Place, Floats]]
    pick: Callable[[list[Region]], Region]  # an image's trial, at random
    top: int
    trials: int = TRIALS


def second_opinion(
    voter: CropVoter, dataset: Dataset, findings: list[list[Finding]], order: Sequence[int]
) -> tuple[list[list[Finding]], dict[str, Any]]:
    """The findings with the top ones reordered, and the voter's row for the table of weights."""
    top = top_findings(findings, voter.top)
    asked = {place: findings[place[0]][place[1]] for place in top}
    claims = {place: _claim(finding) for place, finding in asked.items() if finding.kind is not Kind.MISPLACED}
    trials = {(index, TRIAL): label for index, label in _unflagged(voter, dataset, findings, order).items()}
    claims |= {place: Claim(label.box, [label.category]) for place, label in trials.items()}
    answers = voter.chances(dataset, claims)
    chances = {place: row for place, row in answers.items() if not np.isnan(row[claims[place].classes]).any()}
    tested = [(chances.pop(place), label.category) for place, label in trials.items() if place in chances]
    accuracy, weight = weigh_opinion(tested)
    row = {"name": voter.name, "weight": round(weight, 4), "accuracy": round(accuracy, 4), "findings": len(chances)}
    coverage = {"images": len({index for index, _ in chances}), "classes": len(dataset.classes)}
    return add_opinion(findings, top, chances, weight), row | coverage


def _claim(finding: Finding) -> Claim:
    classes = finding.region.category, finding.suggested
    return Claim(finding.region.box, [one for one in classes if one is not None and one != VOID])


def _unflagged(
    voter: CropVoter, dataset: Dataset, findings: list[list[Finding]], order: Sequence[int]
) -> dict[int, Region]:
    """Entry -> one random label that no likely finding touches."""
    chosen: dict[int, Region] = {}
    for index in order[:TRIAL_IMAGES]:
        flagged = box_array([finding.region for finding in findings[index] if finding.score >= 0.5])
        labels = _labels(dataset, dataset.entries[index])
        clear = np.flatnonzero(box_iou(box_array(labels), flagged).max(1, initial=0) < 0.5)
        if len(clear) and len(chosen) < voter.trials:
            chosen[index] = voter.pick([labels[at] for at in clear])
    return chosen


def _labels(dataset: Dataset, entry: Entry) -> list[Region]:
    for sample in load_readable([Entry(entry.image, InOrder(entry.labels, dataset.classes.names))]):
        if sample.labels.class_map is None:
            return [label for label in sample.labels.regions if not label.crowd]
        parts = map_regions(sample.labels.class_map, dataset.classes.things, _LEAST_SIDE**2 // 8)
        return [Region(category, crop.box) for category, crop in parts]
    return []


def with_margin(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Some context around the box, and no thinner than one to two, as a model may stretch the crop to a square."""
    centre, sides = np.add(box[:2], box[2:]) / 2, np.subtract(box[2:], box[:2])
    sides = np.maximum(sides + 2 * _MARGIN * sides.max(), _LEAST_SIDE)
    sides = np.maximum(sides, sides.max() / 2)
    left, top = np.clip(centre - sides / 2, 0, np.subtract(size, 1)).astype(int).tolist()
    right, bottom = np.clip(np.ceil(centre + sides / 2), (left + 1, top + 1), size).astype(int).tolist()
    return left, top, right, bottom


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
    if on_others.size and np.isnan(on_others).all():  # nothing shows that it can say no
        return accuracy, 0.0
    return accuracy, _MOST_WEIGHT * max(accuracy - (float(np.nanmean(on_others)) if on_others.size else 0), 0)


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
            own = {c: others.get(c, 0) if isnan(p) else p for c, p in enumerate(chances[place].tolist())}
            mixed = {c: (1 - weight) * others.get(c, 0) + weight * p for c, p in own.items()}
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
