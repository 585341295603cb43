"""Errors in boxes and instance masks."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.random import Generator

from lederr.noise import misdrawn
from lederr.noise.choices import any_thing, flipped_class, pick_errors, unlabelled
from lederr.noise.forms import in_form_of
from lederr.noise.priors import Priors
from lederr.noise.settings import Error, NoiseSettings
from lederr.noise.shapes import box_elsewhere, box_nearby, irregular_polygon, moved_region
from lederr.structures import Classes, Finding, Kind, Layer, Region, Sample, Task
from lederr.structures.boxes import Floats, area_of, areas, bounds, box_array, grown
from lederr.structures.masks import Shape
from lederr.structures.overlap import SpatialIndex, box_pairs, encoded_boxes, region_iou

_PLACES_TRIED = 5
_AREA_OF_A_SHAPE_IN_ITS_BOX = 0.55
STILL_RIGHT = 0.7  # a shape that meets the right one at this IoU is no error
_LEAST_FILLED = 0.55  # of the box around two labels that merge
_POSSIBLE = {Task.INSTANCES: set(Error), Task.BOXES: set(Error) - {Error.ROUGH}}
_REDRAWN = {Error.LOOSE: misdrawn.loose, Error.TIGHT: misdrawn.tight, Error.ROUGH: misdrawn.rough}


def inject_objects(
    sample: Sample, task: Task, classes: Classes, settings: NoiseSettings, priors: Priors | None, rng: Generator
) -> tuple[Layer, list[Finding]]:
    shape, clean = sample.image.shape, sample.labels.regions
    eligible = [index for index, label in enumerate(clean) if not label.crowd and label.category in classes.things]
    all_boxes = box_array(clean)
    boxes = all_boxes if len(eligible) == len(clean) else all_boxes[eligible]
    errors = {eligible[at]: error for at, error in pick_errors(boxes, shape, classes, settings, rng, _POSSIBLE[task])}
    skipped: dict[int, str] = {}
    if settings.unlabelled and rng.random() < settings.unlabelled:
        beyond, name = unlabelled(boxes, shape, rng)
        skipped = {eligible[at]: name for at in beyond}
    errors |= dict.fromkeys(skipped, Error.DROP)
    if not errors:
        return Layer(clean), []
    untouched, taken = set(eligible) - errors.keys(), SpatialIndex(encoded_boxes(all_boxes))
    in_reach = _in_reach(all_boxes, [index for index, error in errors.items() if error is Error.MERGE])

    def formed(drawn: Region, model: Region) -> Region:
        return in_form_of(model, drawn, shape) if settings.keep_form else drawn

    noisy: list[Region | None] = list(clean)
    findings, added = [], []
    for index, error in errors.items():
        label, unwritten = clean[index], _unwritten(clean[index])
        if error is Error.DROP:
            noisy[index], reason = None, "Injected: a dropped label."
            findings.append(Finding(Kind.MISSING, unwritten, label.category, reason=reason, pattern=skipped.get(index)))
        elif error is Error.FLIP:
            noisy[index] = flipped = label.replace(category=flipped_class(label.category, classes, priors, rng))
            findings.append(Finding(Kind.WRONG_CLASS, flipped, label.category, reason="Injected: a flipped class."))
        elif error is Error.SHIFT:
            noisy[index] = shifted = formed(
                moved_region(label, box_nearby(label.box, shape, rng, 0.2, 0.5), shape), label
            )
            findings.append(_misplaced(shifted, label, "shifted"))
        elif error is Error.DUPLICATE:
            added.append(formed(moved_region(unwritten, box_nearby(label.box, shape, rng, 0.01, 0.1), shape), label))
            reason = "Injected: a duplicated label."
            findings.append(Finding(Kind.SPURIOUS, added[-1], reason=reason, pattern="duplicate"))
        elif error is Error.SPAWN:
            added.append(formed(_spawn(unwritten, taken, task, shape, classes, settings, rng), label))
            findings.append(Finding(Kind.SPURIOUS, added[-1], reason="Injected: a spawned label."))
        elif error is Error.MERGE:
            if (other := _neighbour(clean, index, untouched.intersection(in_reach[index]))) is not None:
                untouched.remove(other)
                noisy[index] = both = formed(misdrawn.merged(_judged_part(label, task), clean[other], shape), label)
                noisy[other] = None
                findings.append(_misplaced(both, label, "merged").replace(added=(_unwritten(clean[other]),)))
        elif error is Error.SPLIT:
            first, second = (formed(side, label) for side in misdrawn.split(_judged_part(label, task), shape, rng))
            if label.box not in (first.box, second.box):
                noisy[index] = first
                added.append(_unwritten(second))
                part = Finding(Kind.SPURIOUS, added[-1], reason="Injected: a split label.", pattern="split")
                findings += [_misplaced(first, label, "split"), part]
        elif label.outline or error is not Error.ROUGH:
            redrawn = formed(_REDRAWN[error](_judged_part(label, task), shape, rng), label)
            if 0 < region_iou([redrawn], [label], shape, task is Task.INSTANCES) < STILL_RIGHT:
                noisy[index] = redrawn
                findings.append(_misplaced(redrawn, label, error.value))
    for region in added:
        noisy.insert(rng.integers(len(noisy) + 1), region)
    return Layer(tuple(region for region in noisy if region is not None)), findings


def _unwritten(label: Region) -> Region:
    return label.replace(id=None, place=None)


def _judged_part(label: Region, task: Task) -> Region:
    return label if task is Task.INSTANCES else label.replace(outline=None)


def _misplaced(wrong: Region, right: Region, pattern: str) -> Finding:
    reason = f"Injected: a {pattern} label."
    return Finding(Kind.MISPLACED, wrong, right.category, _unwritten(right), reason=reason, pattern=pattern)


def _in_reach(boxes: Floats, merging: list[int]) -> dict[int, list[int]]:
    """For each of `merging`, the labels with which it might fill enough of the box around both."""
    if not merging:
        return {}
    sides = boxes[:, 2:] - boxes[:, :2]
    reach = grown(boxes, np.hstack([sides, sides]) * (1 / _LEAST_FILLED - 1) + 1)
    return dict(zip(merging, box_pairs(reach[merging], reach).by_row(len(merging)), strict=True))


def _neighbour(labels: Sequence[Region], index: int, free: Iterable[int]) -> int | None:
    """The label of its class that it most plausibly merges with: close by, and neither dwarfs the other."""
    sort = labels[index].category, not labels[index].outline
    others = sorted(other for other in free if (labels[other].category, not labels[other].outline) == sort)
    if not others:
        return None
    own, boxes = np.array(labels[index].box), box_array([labels[other] for other in others])
    whole = np.maximum(areas(np.hstack([np.minimum(own[:2], boxes[:, :2]), np.maximum(own[2:], boxes[:, 2:])])), 1e-9)
    filled = (areas(own) + areas(boxes)) / whole * (np.maximum(areas(own), areas(boxes)) / whole < STILL_RIGHT)
    return others[filled.argmax()] if filled.max() > _LEAST_FILLED else None


def _spawn(
    model: Region,
    taken: SpatialIndex,
    task: Task,
    shape: Shape,
    classes: Classes,
    settings: NoiseSettings,
    rng: Generator,
) -> Region:
    """A label of `model`'s size where there is no object. One that lands on an object would be no error."""
    area = area_of(model.box) * _AREA_OF_A_SHAPE_IN_ITS_BOX
    for _ in range(_PLACES_TRIED):
        if settings.realistic:
            spawned = moved_region(model, box_elsewhere(model.box, shape, rng), shape)
        else:
            polygon = irregular_polygon(area, shape, settings, rng)
            category = any_thing(classes, rng)
            spawned = Region(category, bounds(polygon), polygon if task is Task.INSTANCES else None)
        if taken.pairs(encoded_boxes(box_array([spawned]))).iou.max(initial=0) < 0.3:
            break
        area /= 2
    return spawned
