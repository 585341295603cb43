"""Whether a model's classes and rows are the labels', judged on a sample of the images."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lederr.formats.coco.document import Id
from lederr.formats.predictions.agreement import ENOUGH_PAIRS, Matching, Pairs, judge_order, match_classes
from lederr.structures import Classes, Stored
from lederr.structures.whole import class_scores
from lederr.support.seeds import generator

_SAMPLE_IMAGES = 2000
_SAMPLE_SCORES = 2_000_000
_CLEAR, _NIL = 0.25, 0.03  # correlations of scores with labels; between them, the sample's size decides
_OFTEN_SEVERAL = 0.05


class Labelled(NamedTuple):
    at: int  # its entry
    categories: list[int]


def labelled_sample(matching: Matching, predicted: Sequence[int]) -> list[Labelled]:
    """Drawn at random, as labels often come sorted or in turn."""
    size = min(len(predicted), _SAMPLE_IMAGES, _SAMPLE_SCORES // len(matching.dataset.classes))
    drawn = sorted(predicted[at] for at in generator("agreement").choice(len(predicted), size, replace=False))
    labels = ((at, matching.dataset.entries[at].labels.load().regions) for at in drawn)
    return [Labelled(at, sorted({label.category for label in own})) for at, own in labels if own]


def exclude_each_other(sample: Sequence[Labelled]) -> bool:
    return sum(len(one.categories) > 1 for one in sample) <= _OFTEN_SEVERAL * len(sample)


def class_numbers(classes: Classes) -> list[int] | None:
    """What the labels' files call the classes, where that is numbers."""
    ids = [str(own) for own in classes.ids or classes.names]
    return [*map(int, ids)] if all(own.isdecimal() and len(own) < 10 for own in ids) else None


Surest = Callable[[int], Sequence[Id]]  # an entry -> the model's best class, then any others that it takes for likely


def class_pairs(sample: Sequence[Labelled], surest: Surest, plain: Mapping[Id, int]) -> Pairs:
    """One for each image. Of several labels, the one that the `plain` reading explains, or else the most usual."""
    claims = [(own, one.categories) for one in sample if (own := surest(one.at))]
    together = Counter((own[0], label) for own, labels in claims for label in labels)
    pairs: Pairs = Counter()
    for own, labels in claims:
        right = next(((one, plain[one]) for one in own if plain.get(one) in labels), None)
        pairs[right or max(((own[0], label) for label in labels), key=together.__getitem__)] += 1
    return pairs


def matched_classes(
    matching: Matching, used: Sequence[Id], named: Mapping[Id, str], sample: Sequence[Labelled], surest: Surest
) -> dict[Id, int]:
    """By the model's names where it has any, and else by the reading of its ids that agrees best."""
    classes = matching.dataset.classes
    numbered = replace(classes, ids=classes.ids or tuple(class_numbers(classes) or ()))
    matching = replace(matching, dataset=replace(matching.dataset, classes=numbered))
    plain = match_classes(replace(matching, notices=[]), used, Counter(), dict(named), judged=False)
    return match_classes(matching, used, class_pairs(sample, surest, plain), dict(named), judged=False)


def judge(
    matching: Matching,
    sample: Sequence[Labelled],
    surest: Surest,
    mapping: dict[Id, int],
    layers: Sequence[Stored | None],
    is_by_order: bool,
) -> None:
    pairs = class_pairs(sample, surest, mapping)
    said = len(matching.notices)
    judge_order(matching, Counter({pair: n for pair, n in pairs.items() if pair[0] in mapping}), mapping, least=0)
    scored = [(one.categories, layer.load()) for one in sample if (layer := layers[one.at])]
    if len(scored) < ENOUGH_PAIRS or any("does not line up" in notice for notice in matching.notices[said:]):
        return
    scores = class_scores([layer for _, layer in scored], len(matching.dataset.classes))
    labels = np.zeros_like(scores)
    for row, (categories, _) in zip(labels, scored, strict=True):
        row[categories] = 1
    known = sorted(set(mapping.values()))
    is_known = labels[:, known].any(1)
    scores, labels = scores[is_known][:, known], labels[is_known][:, known]
    if len(labels) >= ENOUGH_PAIRS and _is_chance(scores, labels):
        best = scores.argmax(1)
        agreed, chance = labels[np.arange(len(best)), best].mean(), labels.mean(0)[best].mean()
        evidence = f"its best class is a label of {agreed:.0%} of the images, and by chance of {chance:.0%}"
        check = "its rows are in the labels' order" if is_by_order else "it is for these images"
        matching.out_of_line(evidence, f"Check that {check}, list its classes in data.prediction_classes=FILE")


def _is_chance(scores: np.ndarray, labels: np.ndarray) -> bool:
    """By the scores, since a sound model of a rare class may never rank it first."""
    scores, labels = scores - scores.mean(0), labels - labels.mean(0)
    if not labels.any():
        return False
    products = (scores * labels).sum(1)
    correlation = products.sum() / max(np.linalg.norm(scores) * np.linalg.norm(labels), 1e-9)
    is_evident = products.sum() > 3 * np.linalg.norm(products)
    return bool(correlation < (_NIL if is_evident else _CLEAR))
