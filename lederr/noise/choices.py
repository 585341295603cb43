"""Which labels get which error, and which class a flip gives."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.random import Generator

from lederr.noise.priors import Priors
from lederr.noise.settings import Error, NoiseSettings
from lederr.structures import Classes
from lederr.structures.boxes import Floats, areas, touches_edge
from lederr.structures.masks import Shape
from lederr.structures.overlap import box_pairs, shared_area

_ERRORS = tuple(Error)


def pick_errors(
    boxes: Floats, shape: Shape, classes: Classes, settings: NoiseSettings, rng: Generator, possible: Collection[Error]
) -> list[tuple[int, Error]]:
    """Pick among the labels with the (N, 4) `boxes` at the set rate, and give each picked one its error."""
    errors = [error for error in _ERRORS if error in possible and settings.mix.get(error)]
    if len(classes.things) < 2 and Error.FLIP in errors:
        errors.remove(Error.FLIP)
    if not errors or not len(boxes):
        return []
    weights = np.array([settings.mix[error] for error in errors])
    chances = (settings.rate * weights / weights.sum())[None].repeat(len(boxes), 0)
    if settings.realistic and Error.DROP in errors:
        # Only as much tilt as keeps every label's total chance within 1, so that the rate still holds.
        tilt = (_ease_of_overlooking(boxes, shape) - 1) * chances[0, 0]
        chances[:, 0] += tilt * min(1, (1 - settings.rate) / max(tilt.max(), 1e-9))
    if settings.clustering:
        chances = _clustered(chances, settings.clustering, rng)
    drawn = (rng.random(len(boxes))[:, None] >= chances.cumsum(1)).sum(1)
    return [(index, errors[at]) for index, at in enumerate(drawn.tolist()) if at < len(errors)]


def _clustered(chances: Floats, clustering: float, rng: Generator) -> Floats:
    """Whoever labelled this image has habits: its own share of each error, and of right labels, around the usual."""
    means = chances.sum(0) / len(chances)
    usual = np.maximum(np.concatenate([means, [1 - means.sum()]]), 1e-9)
    habits = rng.dirichlet(usual * max(1 / clustering - 1, 1e-3))
    chances = chances * (habits / usual)[:-1]
    return chances / np.maximum(chances.sum(1, keepdims=True), 1)


def unlabelled(boxes: Floats, shape: Shape, rng: Generator) -> tuple[list[int], str]:
    """The labels that an annotator never got to: all, or those beyond a line across the image. And that pattern."""
    if rng.random() < 0.5:
        return list(range(len(boxes))), "unlabelled_image"
    along = ((boxes[:, :2] + boxes[:, 2:]) / 2 / shape[::-1])[:, rng.integers(2)]
    along = along if rng.random() < 0.5 else 1 - along
    return np.flatnonzero(along > rng.uniform(0.3, 0.7)).tolist(), "unlabelled_part"


def _ease_of_overlooking(boxes: Floats, shape: Shape) -> Floats:
    """(N,) weights with a mean of 1, higher for small, crowded and cut-off objects."""
    sizes, (rows, columns, ious) = areas(boxes), box_pairs(boxes, boxes)
    area = np.maximum(sizes, 1)
    covered = (np.bincount(rows, shared_area(ious, sizes[rows], sizes[columns]), len(boxes)) / area - 1).clip(0, 1)
    weights = area**-0.2 * (1 + covered) * (1 + touches_edge(boxes, shape[1], shape[0]))
    return weights / weights.mean()


def any_thing(classes: Classes, rng: Generator) -> int:
    return int(classes.thing_order[rng.integers(len(classes.things))])


def flipped_class(
    category: int, classes: Classes, priors: Priors | None, rng: Generator, barred: Sequence[int] = ()
) -> int:
    others = classes.thing_order[classes.thing_order != category]
    others = others[~np.isin(others, barred)] if barred else others
    if priors is None:
        return int(others[rng.integers(len(others))])
    weights = priors.weights(category)[others]
    return int(others[rng.choice(len(others), p=weights / weights.sum())])
