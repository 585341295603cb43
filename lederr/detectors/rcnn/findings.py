"""The Cascade finds where an error is. Its kind and its fix come from the labels and the prediction there."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from lederr.detectors.candidates import Candidates
from lederr.detectors.candidates.maps import MapCandidates
from lederr.detectors.candidates.shifts import ShiftedCandidates
from lederr.detectors.rcnn.inference import CascadeOutput
from lederr.detectors.rcnn.settings import InferenceSettings
from lederr.detectors.rcnn.unseen import SAME_OBJECT, unseen_object, unseen_thing
from lederr.structures import Finding, Kind, Region, Task
from lederr.structures.boxes import Floats, box_array
from lederr.structures.masks import Crop, Shape, paste
from lederr.structures.overlap import box_iou, crop_iou

_SNAP_IOU = 0.3
_SCORES = 1e-4, 0.999
# Beside the region head, a detection that matches no region is rarely right.
WEIGHT_OF_OWN_SHAPES = 0.25


def masks_of(found: CascadeOutput, shape: Shape) -> list[Crop] | None:
    if found.masks is None:
        return None
    return [paste(*one, shape)[0] for one in zip(found.masks, found.boxes, strict=True)]


def own_region(found: CascadeOutput, drawn: list[Crop] | None, index: int, shape: Shape) -> Region:
    box = tuple(found.boxes[index].astype(float).round(2).clip(0, shape[::-1] * 2).tolist())
    return Region(0, box) if drawn is None else drawn[index].region(0, shape)


def snapped_scores(found: CascadeOutput, iou: Floats) -> tuple[Floats, Floats]:
    """From the (detections, regions) IoU: each region's score, and that of each detection which matches none."""
    snapped, scores = iou.max(axis=1, initial=0) >= _SNAP_IOU, np.zeros(iou.shape[1])
    if snapped.any():
        np.maximum.at(scores, iou[snapped].argmax(axis=1), found.scores[snapped])
    return scores, found.scores.astype(float) * ~snapped


def to_findings(
    found: CascadeOutput, candidates: Candidates, crops: Sequence[Crop], settings: InferenceSettings
) -> list[Finding]:
    """`candidates` are those of one sample, and `crops` their pixels."""
    found, scope, (sample,) = found.above(settings.min_score), candidates.scope, candidates.samples
    shape = sample.image.shape
    drawn = masks_of(found, shape)
    by_mask = drawn is not None and scope.by_mask
    iou = crop_iou(drawn or [], crops) if by_mask else box_iou(found.boxes.astype(float), candidates.boxes)
    if not settings.snap:  # an object's fix must name its label, so that much is snapped in any case
        iou = iou * (iou >= SAME_OBJECT) * candidates.is_label * (scope.task is not Task.SEMANTIC)

    scores, own_scores = snapped_scores(found, iou)
    if settings.snap and found.region_scores is not None:
        scores = _blended(found.region_scores, candidates.disagreement, settings)
        own_scores = own_scores * WEIGHT_OF_OWN_SHAPES

    least = max(settings.min_score, 1e-6)
    own = [index for index in np.flatnonzero(own_scores >= least).tolist() if drawn is None or drawn[index].mask.size]
    if isinstance(candidates, MapCandidates):
        assert drawn is not None
        return _in_a_map(candidates, scores, [drawn[index] for index in own], own_scores[own], least)

    findings = [_outlined(finding, found, drawn, shape) for finding in candidates.findings(scores, least)[0]]
    for index in own:
        findings += unseen_object(own_region(found, drawn, index, shape), own_scores[index], sample, scope, findings)
    return findings


def _blended(head: np.ndarray, rule: Floats, settings: InferenceSettings) -> Floats:
    """The plain rule cannot overfit, so it steadies the head on scenes unlike those of training."""
    share = settings.rule_weight
    if not settings.in_log_odds:
        return head ** (1 - share) * rule**share
    return expit((1 - share) * logit(head.clip(*_SCORES)) + share * logit(rule.clip(*_SCORES)))


def _in_a_map(
    candidates: MapCandidates, scores: Floats, drawn: Sequence[Crop], own_scores: Floats, least: float
) -> list[Finding]:
    joined = ShiftedCandidates(candidates.samples, candidates.scope, [(0, crop) for crop in drawn])
    kinds, rows = joined.plain_kinds(), np.arange(len(joined))
    # On stuff that the reference agrees with, its next likeliest class is seldom what the Cascade has seen.
    is_unseen = (rows >= len(candidates)) & (joined.mean.argmax(1) == joined.given)
    is_unseen &= ~candidates.scope.classes.is_thing()[joined.given]
    has_fix = joined.allowed[rows, kinds] & ~is_unseen & np.isin(joined.given, list(candidates.scope.covered))
    (findings,) = joined.findings(np.where(has_fix, np.append(scores, own_scores), 0.0), least, kinds)
    for index in np.flatnonzero(is_unseen[len(candidates) :]).tolist():
        findings += unseen_thing(drawn[index], own_scores[index], candidates.samples[0], candidates.scope, findings)
    return findings


def _outlined(finding: Finding, found: CascadeOutput, drawn: list[Crop] | None, shape: Shape) -> Finding:
    """Where the reference gives a missing instance only a box, the Cascade's mask is its outline."""
    if not drawn or finding.kind is not Kind.MISSING or finding.region.outline:
        return finding
    (iou,) = box_iou(box_array([finding.region]), found.boxes.astype(float))
    crop = drawn[iou.argmax()]
    if iou.max() < SAME_OBJECT or not crop.mask.size:
        return finding
    return finding.replace(region=crop.region(finding.region.category, shape))
