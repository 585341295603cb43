"""Who says what about one image. A voter is not asked about an image or a class that it does not cover."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from lederr.structures import Layer, Region
from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.maps import resized_plane
from lederr.structures.masks import Shape
from lederr.structures.overlap import box_pairs

SAME_OBJECT = 0.5  # box IoU

Line = tuple[float, float]  # slope and offset, in log odds


@dataclass(frozen=True)
class Voter:
    covered: frozenset[int]
    weight: float = 1.0
    calibration: Line = (1.0, 0.0)
    sight: Line = (0.0, 0.0)
    recall: float = 0.0
    precision: float = 0.0

    def confidence(self, scores: Floats) -> Floats:
        """Its scores as chances of being right, as one model's 0.9 is another's 0.5."""
        return expit(np.polyval(self.calibration, log_odds(scores)))

    def chance_to_see(self, boxes: Floats) -> Floats:
        """(N,) how often it finds a labelled object of each size."""
        return expit(np.polyval(self.sight, log_sides(boxes)))


def log_sides(boxes: Floats) -> Floats:
    """0 for a box of 64 × 64 pixels."""
    return np.log(np.maximum(areas(boxes), 1) / 64**2) / 2


def log_odds(scores: Floats) -> Floats:
    return logit(np.clip(scores, 1e-4, 1 - 1e-4))


@dataclass(frozen=True, eq=False)
class Claim:
    """That an object of one class lies somewhere, with what each voter says of it."""

    regions: list[Region]  # at most one from each voter, surest first
    votes: Floats  # (V,) each voter's confidence; NaN where it is not asked


def object_claims(layers: Sequence[Layer | None], voters: Sequence[Voter]) -> list[Claim]:
    """Group predictions by class and overlap, surest first. Weights play no part, so a verdict never moves a box."""
    cast = []
    for index, (layer, voter) in enumerate(zip(layers, voters, strict=True)):
        regions = [region for region in layer.regions if region.category in voter.covered] if layer else []
        confidences = voter.confidence(np.array([region.score for region in regions])).tolist()
        cast += [(confidence, index, region) for confidence, region in zip(confidences, regions, strict=True)]
    cast.sort(key=lambda vote: -vote[0])
    regions = [region for _, _, region in cast]
    pairs = box_pairs(boxes := box_array(regions), boxes)
    pairs = pairs.where((pairs.iou >= SAME_OBJECT) & (pairs.columns < pairs.rows)).of_one_class(regions, regions)
    near = pairs.best_first().by_row(len(cast))
    claims: dict[int, Claim] = {}  # by the position of its surest prediction
    for position, (confidence, index, region) in enumerate(cast):
        # A voter's two boxes are two objects, however much they overlap.
        free = [other for other in near[position] if other in claims and claims[other].votes[index] == 0]
        if free:
            claim = claims[free[0]]
        else:
            claim = claims[position] = Claim([], silence(layers, voters, region.category))
        claim.regions.append(region)
        claim.votes[index] = confidence
    return list(claims.values())


def silence(layers: Sequence[Layer | None], voters: Sequence[Voter], category: int) -> Floats:
    """(V,) the votes where nobody predicts `category`: 0, or NaN from a voter that is not asked."""
    asked = [layer is not None and category in voter.covered for layer, voter in zip(layers, voters, strict=True)]
    return np.where(asked, 0.0, np.nan)


def pixel_votes(layer: Layer, category: int, shape: Shape) -> NDArray[np.float32]:
    """(H, W) a voter's probability of one class. A class map counts as certain."""
    if layer.probabilities is not None:
        return resized_plane(layer.probabilities[category], shape)
    assert layer.class_map is not None
    return resized_plane((layer.class_map == category).astype(np.float32), shape)


def joint(votes: Floats, weights: Floats) -> Floats:
    """(...,) the weighted mean of (..., V) votes, over the voters that were asked."""
    return np.nansum(votes * weights, -1) / np.maximum((~np.isnan(votes) * weights).sum(-1), 1e-12)
