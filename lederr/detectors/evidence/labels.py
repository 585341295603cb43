"""What the labels alone say about an object: how it lies among the others, and beside those of its class."""

import numpy as np

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.objects import ObjectCandidates
from lederr.detectors.candidates.overlaps import Objects
from lederr.detectors.evidence.table import Columns, Looks
from lederr.structures import Task
from lederr.structures.boxes import areas


def applies(scope: Scope) -> bool:
    return scope.task is not Task.SEMANTIC


def columns(candidates: Candidates) -> Columns:
    assert isinstance(candidates, ObjectCandidates)
    labels, neighbours = candidates.labels, candidates.neighbours
    of_labels = {
        "overlaps_own_class": neighbours.most(neighbours.same * neighbours.iou),
        "overlaps_other_class": neighbours.most(~neighbours.same * neighbours.iou),
        "within_label": neighbours.most(neighbours.inside),
        "holds_labels": neighbours.total(neighbours.holds),
    }
    if candidates.scope.task is Task.INSTANCES:
        of_labels[Looks("fill")] = labels.mask_area / np.maximum(areas(labels.boxes), 1)
    return candidates.joined(of_labels | _siblings(candidates, labels), _siblings(candidates, candidates.predictions))


def _siblings(candidates: ObjectCandidates, objects: Objects) -> Columns:
    labels = candidates.labels
    siblings = candidates.total_of_class(objects, labels, np.ones(len(labels)))
    sibling_size = candidates.total_of_class(objects, labels, np.log(labels.area)) / np.maximum(siblings, 1)
    return {
        "siblings": siblings,
        "size_among_siblings": np.where(siblings > 0, np.log(objects.area) - sibling_size, 0),
        "labels_in_image": np.diff(labels.starts)[objects.sample],
    }
