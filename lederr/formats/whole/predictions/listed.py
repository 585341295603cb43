"""Scores that come one by one, each with its image and class: a classifier's best few, or a detector's objects."""

from collections.abc import Sequence

import numpy as np

from lederr.formats.coco.document import Id
from lederr.formats.faults import FaultCause, counted, some
from lederr.formats.names import spread
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.objects import ResultTable, covered_classes, fill_unpredicted
from lederr.formats.whole.predictions.agreement import exclude_each_other, judge, labelled_sample, matched_classes
from lederr.formats.whole.predictions.matrix import fill_unseen
from lederr.formats.whole.predictions.packing import PackedScores, in_classes, packed_rows
from lederr.formats.whole.predictions.scales import SLACK, scale_of
from lederr.structures import Predictions, Stored
from lederr.structures.boxes import Floats
from lederr.support.lazy import blocks

_SCORES_AT_ONCE = 1 << 20


def place_listed(matching: Matching, found: ResultTable, is_detector: bool, is_by_order: bool = False) -> Predictions:
    """A class gets its highest score in the image. The boxes are not looked at."""
    entries, count = matching.dataset.entries, len(matching.dataset.classes)
    if not found.images:
        raise matching.nothing_usable()
    order, starts = found.by_image(len(entries))
    used = {own: at for at, own in enumerate(dict.fromkeys(found.classes))}
    columns = np.array([used[own] for own in found.classes], np.intp)
    given, ids, lengths = np.asarray(found.scores), list(used), np.diff(starts)

    def rows_of(own: Sequence[int]) -> Floats:
        """With a column for each of the model's classes, and −∞ where it is not listed."""
        rows = np.concatenate([order[starts[at] : starts[at + 1]] for at in own])
        scores = np.full((len(own), len(used)), -np.inf)
        np.maximum.at(scores, (np.repeat(np.arange(len(own)), lengths[[*own]]), columns[rows]), given[rows])
        return scores

    filled, at_once = np.flatnonzero(lengths).tolist(), max(1, _SCORES_AT_ONCE // max(len(used), count))
    sample = labelled_sample(matching, filled)
    scale = scale_of(matching, rows_of(spread(filled, at_once)), exclude_each_other(sample) and not is_detector)

    def surest(at: int) -> list[Id]:
        scores = scale(rows_of([at]))[0]
        return [ids[column] for column in (scores.argmax(), *np.flatnonzero(scores >= 0.5))]

    best = {one.at: surest(one.at) for one in sample}
    mapping = matched_classes(matching, ids, found.class_names, sample, best.__getitem__)
    if left := [found.class_names.get(own, own) for own in ids if own not in mapping]:
        matching.tell(f"left out {counted(len(left), 'class')} that the labels lack: {some(left)}.")
    layers: list[Stored | None] = [None] * len(entries)
    seen, unsound = sorted(found.seen.union(filled)), set(found.unreadable)
    for own in (seen[block] for block in blocks(len(seen), at_once)):
        scores = scale(rows_of(own))
        for row in np.flatnonzero((scores.min(1) < -SLACK) | (scores.max(1) > 1 + SLACK)):
            detail = f"a score for {entries[own[row]].image.name} lies outside the others' range"
            matching.fault(FaultCause.BAD_PREDICTION, matching.source, detail)
            unsound.add(own[row])
        mapped = in_classes(np.clip(scores, 0, 1), {used[one]: at for one, at in mapping.items()}, count)
        for at, pairs in zip(own, packed_rows(mapped), strict=True):
            layers[at] = PackedScores(entries[at].image, pairs)
    # A detector leaves out an image in which it found nothing, but it never saw one that has come since.
    has_new = matching.former and len({*seen, *matching.former.entries} - {None}) < len(entries)
    (fill_unpredicted if is_detector and not has_new else fill_unseen)(matching, layers)
    for at in unsound:
        layers[at] = None
    judge(matching, sample, best.__getitem__, mapping, layers, is_by_order)
    covered = covered_classes(matching, set(mapping.values()), seen)
    return Predictions(matching.source.stem, layers, covered, False, matching.faults, matching.notices, is_by_order)
