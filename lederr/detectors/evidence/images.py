"""What the rest of its image says about a candidate. Errors cluster: whoever labelled the image had habits."""

import numpy as np

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.objects import ObjectCandidates
from lederr.detectors.candidates.overlaps import at
from lederr.detectors.evidence.table import Columns, Looks, Lowers, Raises
from lederr.structures import Kind, Task
from lederr.structures.boxes import Floats


def applies(scope: Scope) -> bool:
    return scope.task is not Task.SEMANTIC


def columns(candidates: Candidates) -> Columns:
    assert isinstance(candidates, ObjectCandidates)
    pairs, moving = candidates.pairs, candidates.moving
    of_labels = {
        "fit": at(pairs.iou, moving),
        "growth": at(np.log(pairs.inside / pairs.holds), moving),
        "compared": at(pairs.score * (pairs.iou > 0.25), moving),
        "support": candidates.support,
    }
    own = candidates.joined(of_labels, {})

    def mean_of_others(values: Floats, weights: Floats, usual: float) -> Floats:
        total, weight = (
            np.bincount(candidates.sample, one)[candidates.sample] - one for one in (values * weights, weights)
        )
        return (total + usual) / (weight + 1)

    unmatched = (~candidates.is_label).astype(float)
    sightings = np.where(candidates.is_label, own["support"], candidates.disagreement) ** 2
    return {
        Lowers("image_fit", Kind.MISPLACED): mean_of_others(own["fit"], own["compared"], 0.8),
        "image_growth": mean_of_others(own["growth"], own["compared"], 0),
        Raises("image_unlabelled", Kind.MISSING): mean_of_others(unmatched, sightings, 0.1),
        Looks("image_bare"): np.array([not one.labels.regions for one in candidates.samples])[candidates.sample],
    }
