"""One contender's figures on one case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score

from lederr.benchmarks.cases import Case, Errors
from lederr.benchmarks.peers import Result
from lederr.evaluation.errors import Match, match_findings
from lederr.evaluation.leaderboard import Figures
from lederr.reports.tables import image_scores
from lederr.structures import Dataset, Entry, Finding, ImageInfo, Kind, Task
from lederr.structures.boxes import box_array
from lederr.structures.overlap import box_iou, region_iou

Found = Sequence[tuple[ImageInfo, Sequence[Finding]]]

_BUDGETS = (200, 500)
_LIKELY, _LEAST_LIKELY = 0.5, 30  # the scores that are held against the truth: from 0.5 up, or the top 30


@dataclass(frozen=True)
class Scored:
    figures: Figures
    hits: list[bool]  # down the ranking, whether each review meets a known error


def matches_of(dataset: Dataset, errors: Errors, case: Case, findings: Errors) -> tuple[Figures, list[Match]]:
    """The AP, where the case has one, and the findings that count, by falling score."""
    if case.corrected is not None:
        findings = [[finding for finding in found if finding.kind is Kind.MISSING] for found in findings]
    scored = _scored_images(dataset, case)
    truth, found = ([(dataset.entries[index].image, side[index]) for index in scored] for side in (errors, findings))
    if case.changes is not None:
        return {}, _by_box(truth, found)
    if case.by_label:
        matches = _by_label([dataset.entries[index] for index in scored], truth, found)
        return {"AP": 100 * average_precision_score([bool(one.error) for one in matches], _scores(matches))}, matches
    figures, matches = match_findings(truth, found, dataset.task.has_outlines)
    return {name: figures[name] for name in ("AP", "AP50", "recall50")}, matches


def _scored_images(dataset: Dataset, case: Case) -> list[int]:
    ids = (entry.image.id or 0 for entry in dataset.entries)
    return [index for index, one in enumerate(ids) if case.id_parity is None or int(one) % 2 == case.id_parity]


def score_result(dataset: Dataset, errors: Errors, case: Case, result: Result) -> Scored:
    findings, scored, by_mask = result.findings, _scored_images(dataset, case), dataset.task.has_outlines
    count = sum(not error.region.crowd for index in scored for error in errors[index])
    row, matches = matches_of(dataset, errors, case, findings)
    hits = [match.error is not None for match in matches]

    if case.changes is not None or case.emptied is not None:
        row |= {f"in top {budget}": sum(hits[:budget]) for budget in (_BUDGETS if case.changes else [count])}
        return Scored(row | {"of": count, "seconds": result.seconds}, hits)
    row["top 100"] = sum(hits[:100])
    if case.corrected is None:
        is_map_peer = result.image_scores is not None and dataset.task is Task.SEMANTIC
        named_right = [match.finding.kind is match.error.kind for match in matches if match.error]
        by_image = _image_scores(findings) if result.image_scores is None else result.image_scores
        has_error = [any(not error.region.crowd for error in errors[index]) for index in scored]
        row["right kind"] = None if is_map_peer else _percent(named_right)
        row["image AP"] = 100 * average_precision_score(has_error, [by_image[index] for index in scored])
        row["good shape"] = _percent(_good_shapes(matches, by_mask))
    likely = matches[: max(sum(score >= _LIKELY for score in _scores(matches)), _LEAST_LIKELY)]
    row |= {"likely": len(likely), "claimed": _percent(_scores(likely)), "real": _percent(hits[: len(likely)])}
    return Scored(row | {"seconds": result.seconds}, hits)


def _scores(matches: Sequence[Match]) -> list[float]:
    return [match.finding.score for match in matches]


def _percent(values: Sequence[float]) -> float | None:
    return 100 * float(np.mean(values)) if values else None


def _good_shapes(matches: Sequence[Match], by_mask: bool) -> list[bool]:
    """For each misplaced label that was found, whether the fix meets the right shape at IoU 0.5."""
    return [
        bool(found.replacement and region_iou([found.replacement], [error.replacement], image.shape, by_mask) >= 0.5)
        for image, found, error in matches
        if error and error.replacement and found.score
    ]


def _by_label(entries: Sequence[Entry], truth: Found, found: Found) -> list[Match]:
    """Every label, with its best finding or one of score 0."""
    matches = []
    for entry, (image, errors), (_, findings) in zip(entries, truth, found, strict=True):
        for label in entry.labels.load().regions:
            own = [one for one in findings if one.label and one.label.id == label.id]
            best = max(own, key=lambda one: one.score, default=Finding(Kind.SPURIOUS, label, score=0))
            matches.append(Match(image, best, next((one for one in errors if one.region.id == label.id), None)))
    return sorted(matches, key=lambda match: -match.finding.score)


def _by_box(truth: Found, found: Found) -> list[Match]:
    """A correction is found where its box meets a finding's, or its fix's, at IoU 0.5. It counts once."""
    matches = []
    for (image, errors), (_, findings) in zip(truth, found, strict=True):
        left = dict(enumerate(errors))
        for finding in sorted(findings, key=lambda one: -one.score):
            boxes = box_array([finding.region, finding.replacement or finding.region])
            overlaps = box_iou(boxes, box_array([error.region for error in errors])).max(0)
            is_near = overlaps.max(initial=0) >= 0.5
            matches.append(Match(image, finding, left.pop(int(overlaps.argmax()), None) if is_near else None))
    return sorted(matches, key=lambda match: -match.finding.score)


def _image_scores(findings: Sequence[Sequence[Finding]]) -> Sequence[float]:
    scores = np.array([one.score for found in findings for one in found], float)
    images = np.repeat(np.arange(len(findings)), [len(found) for found in findings])
    return image_scores(scores, images, len(findings)).tolist()
