"""The voters' joint prediction, and the soft labels that it gives a finding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lederr.references.voting.ballots import SAME_OBJECT, Claim, Voter, joint, object_claims, pixel_votes
from lederr.structures import VOID, Entry, Finding, Layer, Predictions, Region, Stored
from lederr.structures.boxes import box_array
from lederr.structures.maps import most_likely, resized_plane
from lederr.structures.masks import Shape, crop_of
from lederr.structures.nearby import regions_near
from lederr.structures.overlap import box_iou
from lederr.support.progress import track

_LEAST_LIKELIHOOD = 0.01
_MOST_CANDIDATES = 5


@dataclass(frozen=True)
class Vote:
    voters: tuple[Voter, ...]
    classes: int
    threshold: float

    def objects(self, layers: Sequence[Layer | None]) -> Layer:
        weights = np.array([voter.weight for voter in self.voters])
        claims = object_claims(layers, self.voters)
        shapes = [_geometry(claim) for claim in claims]
        # Silence says little from a voter that overlooks most objects of that size.
        sights = np.column_stack([voter.chance_to_see(box_array(shapes)) for voter in self.voters])
        votes = np.reshape([claim.votes for claim in claims], sights.shape)
        scores = joint(votes, weights * np.where(votes == 0, sights, 1)).round(5).tolist()
        regions = [shape.replace(score=s) for shape, s in zip(shapes, scores, strict=True) if s >= self.threshold]
        return Layer(tuple(sorted(regions, key=lambda region: -region.score)))

    def label_map(self, layers: Sequence[Layer | None], shape: Shape) -> Layer:
        present = [(layer, voter) for layer, voter in zip(layers, self.voters, strict=True) if layer is not None]
        finest = max(shape if layer.probabilities is None else layer.probabilities.shape[1:] for layer, _ in present)
        size = finest[0], finest[1]
        votes, asked = np.zeros((2, self.classes, *size), np.float32)
        for layer, voter in present:
            assert layer.class_map is not None
            claims = voter.weight * resized_plane((layer.class_map != VOID).astype(np.float32), size)
            for category in voter.covered:
                votes[category] += claims * pixel_votes(layer, category, size)
                asked[category] += claims
        votes /= np.maximum(asked, 1e-9)
        votes /= np.maximum(votes.sum(0), 1)
        class_map = most_likely(votes, shape)
        class_map[resized_plane(votes.max(0), shape) <= self.threshold] = VOID
        return Layer((), class_map, votes)


@dataclass(frozen=True)
class _Fused:
    """One image's joint prediction, worked out when it is loaded."""

    vote: Vote
    stored: tuple[Stored | None, ...]
    shape: Shape

    def load(self) -> Layer:
        layers = [None if layer is None else layer.load() for layer in self.stored]
        if any(layer is not None and layer.class_map is not None for layer in layers):
            return self.vote.label_map(layers, self.shape)
        return self.vote.objects(layers)


def fuse(entries: Sequence[Entry], panel: Sequence[Predictions], vote: Vote, lazily: bool) -> list[Stored | None]:
    """One layer for each entry; None where no voter saw the image."""
    fused: list[Stored | None] = []
    rows = zip(entries, *(predictions.layers for predictions in panel), strict=True)
    for entry, *stored in track(rows, "Voting", len(entries)):
        recipe = _Fused(vote, tuple(stored), entry.image.shape)
        fused.append(None if all(layer is None for layer in stored) else recipe if lazily else recipe.load())
    return fused


def _geometry(claim: Claim) -> Region:
    """The surest mask where there is one; else the mean of the boxes, each weighted by its squared confidence."""
    regions, confidences = claim.regions, -np.sort(-claim.votes)[: len(claim.regions)]
    if outlined := [region for region in regions if region.outline is not None]:
        return outlined[0]
    if len(regions) == 1:
        return regions[0]
    box = np.average(box_array(regions), 0, np.square(confidences))
    return regions[0].replace(box=tuple(box.round(2).tolist()))


def with_soft_labels(prediction: Layer, findings: Sequence[Finding], shape: Shape) -> list[Finding]:
    """One image's findings, each with its `candidates`."""
    return [
        finding.replace(candidates=soft_labels(Layer(regions, None, prediction.probabilities), finding, shape))
        for finding, near in zip(findings, regions_near(findings, prediction.regions), strict=True)
        for regions in [tuple(prediction.regions[at] for at in near)]
    ]


def soft_labels(prediction: Layer, finding: Finding, shape: Shape) -> dict[int, float]:
    """Class -> likelihood at the finding, likeliest first. What they leave of 1 is the vote for no object."""
    region = finding.replacement or finding.region
    likelihoods: dict[int, float] = {}
    if prediction.probabilities is not None:
        crop = crop_of(region, shape)
        height, width = prediction.probabilities.shape[1:]
        ys, xs = np.nonzero(crop.mask)
        inside = prediction.probabilities[:, (ys + crop.top) * height // shape[0], (xs + crop.left) * width // shape[1]]
        likelihoods = dict(enumerate((inside.sum(1) / max(len(ys), 1)).tolist()))
    overlaps = box_iou(box_array([region]), box_array(prediction.regions))[0]
    for index in np.flatnonzero(overlaps >= SAME_OBJECT):
        other = prediction.regions[index]
        likelihoods[other.category] = max(likelihoods.get(other.category, 0), other.score)
    return likeliest(likelihoods)


def likeliest(likelihoods: dict[int, float], shared: bool = True) -> dict[int, float]:
    """The few worth showing. Where only one can be right, they are `shared` out so as to sum to 1 at most."""
    total = max(sum(likelihoods.values()), 1) if shared else 1
    ranked = sorted(likelihoods.items(), key=lambda item: -item[1])[:_MOST_CANDIDATES]
    return {category: int(value / total * 1e4) / 1e4 for category, value in ranked if value >= _LEAST_LIKELIHOOD}
