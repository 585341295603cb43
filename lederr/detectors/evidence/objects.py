"""What the reference says about a label, or about a prediction that no label accounts for."""

import numpy as np

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.objects import MATCH, ObjectCandidates
from lederr.detectors.candidates.overlaps import Objects, at
from lederr.detectors.evidence.table import OF_AN_OBJECT, Columns, Lowers, Raises
from lederr.structures import Kind, Task


def applies(scope: Scope) -> bool:
    return scope.task is not Task.SEMANTIC


def columns(candidates: Candidates) -> Columns:
    assert isinstance(candidates, ObjectCandidates)
    labels = _label_features(candidates) | _context(candidates, candidates.labels)
    predictions = _prediction_features(candidates) | _context(candidates, candidates.predictions)
    return candidates.joined(labels, predictions)


def _label_features(candidates: ObjectCandidates) -> Columns:
    pairs = candidates.pairs
    same, other, score, iou = pairs.same, ~pairs.same, pairs.score, pairs.iou
    first, second = candidates.parts
    return {
        Lowers("support", *OF_AN_OBJECT): candidates.support,
        Lowers("loose_support", Kind.SPURIOUS): pairs.most(same * score * (iou >= 0.25)),
        Lowers("tight_support"): pairs.most(same * score * (iou >= 0.75)),
        Lowers("own_support"): pairs.most(same * score * iou * (iou > candidates.claimed)),
        Lowers("all_support", Kind.SPURIOUS): pairs.total(same * score * iou**2),
        Lowers("best_fit"): pairs.most(same * iou),
        Lowers("own_fit"): pairs.most(same * iou * (iou > candidates.claimed)),
        "any_fit": pairs.most(iou),
        "any_object": pairs.most(score * iou**2),
        Lowers("within_own_class", Kind.MISSING): pairs.most(same * score * pairs.inside),
        "holds_own_class": pairs.most(same * score * pairs.holds * candidates.free),
        "within_other_class": pairs.most(other * score * pairs.inside),
        Raises("repeats", *OF_AN_OBJECT): candidates.repeats,
        "supporting_score": at(score, candidates.supporting),
        Lowers("supporting_iou"): at(iou, candidates.supporting),
        "supporting_claimed": at(candidates.claimed, candidates.supporting),
        Raises("renaming_score", Kind.WRONG_CLASS): at(score, candidates.renaming),
        Raises("renaming_iou", Kind.WRONG_CLASS): at(iou, candidates.renaming),
        Lowers("renaming_claimed", Kind.WRONG_CLASS): at(candidates.claimed, candidates.renaming),
        Raises("moving_score", Kind.MISPLACED): at(score, candidates.moving),
        "moving_iou": at(iou, candidates.moving),
        "moving_claimed": at(candidates.claimed, candidates.moving),
        "moving_growth": at(np.log(pairs.inside / pairs.holds), candidates.moving),
        Raises("second_part", Kind.MISPLACED): at(score, second),
        "parts_cover": (at(pairs.inside, first) + at(pairs.inside, second)) * (second >= 0),
    }


def _prediction_features(candidates: ObjectCandidates) -> Columns:
    matches, rivals, crowds = candidates.matches, candidates.rivals, candidates.in_crowds
    same, iou = matches.same, matches.iou
    is_labelled = matches.most(same * iou) >= MATCH
    support = candidates.support[matches.j]
    nearest = matches.best(same * iou)
    return {
        Raises("confidence"): candidates.predictions.score,
        Lowers("label_of_own_class"): matches.most(same * iou),
        "label_of_other_class": matches.most(~same * iou),
        "unsupported_own_class": matches.most(same * iou * (1 - support)),
        "unsupported_other_class": matches.most(~same * iou * (1 - support)),
        "nearest_label_fit": at(at(iou, candidates.supporting)[matches.j], nearest),
        "within_own_class": matches.most(same * matches.inside),
        "holds_own_class": matches.most(same * matches.holds),
        Lowers("covered_by_own_class"): matches.total(same * matches.inside),
        "within_other_class": matches.most(~same * matches.inside),
        Lowers("outranked"): rivals.most(rivals.iou * candidates.outranked),
        Lowers("part_of_better"): rivals.most(rivals.inside * rivals.same * candidates.outranked),
        Raises("echoes"): rivals.total(rivals.same * rivals.score * rivals.iou**2 * ~is_labelled[rivals.j]),
        "clutter": rivals.total(rivals.same * rivals.score * (rivals.iou < MATCH)),
        "rival_class": rivals.most(~rivals.same * rivals.score * rivals.iou),
        Lowers("in_crowd"): crowds.most(crowds.inside),
    }


def _context(candidates: ObjectCandidates, objects: Objects) -> Columns:
    """What else the reference sees of each object's class in its image."""
    labels, predictions = candidates.labels, candidates.predictions
    surest = np.zeros(len(labels) + len(predictions))
    np.maximum.at(surest, candidates.groups[predictions], predictions.score)
    siblings = candidates.total_of_class(objects, labels, np.ones(len(labels)))
    unmatched = predictions.score * (candidates.matches.most(candidates.matches.iou) < MATCH)
    return {
        "sibling_support": candidates.total_of_class(objects, labels, candidates.support) / np.maximum(siblings, 1),
        "surest_of_class": surest[candidates.groups[objects]],
        "unmatched_of_class": candidates.total_of_class(objects, predictions, unmatched),
    }
