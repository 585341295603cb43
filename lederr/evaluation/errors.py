"""COCO's AP and recall for findings, through pycocotools."""

import contextlib
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lederr.evaluation.coco import Annotations, annotation, matched
from lederr.evaluation.images import for_each
from lederr.structures import VOID, Finding, ImageInfo, Kind

PerImage = Iterable[tuple[ImageInfo, Sequence[Finding]]]

_TOP = 100


class Match(NamedTuple):
    """A finding, and the known error that it meets at IoU 0.5, if any."""

    image: ImageInfo
    finding: Finding
    error: Finding | None


def score_findings(truth: PerImage, found: PerImage, by_mask: bool) -> dict[str, Any]:
    """AP, AP50, AP75, recall50 and recall in percent, over all kinds as one class, and under `kinds` for each.

    Images are joined by name; findings in images that `truth` lacks are left out. So is a finding that matches no
    error and lies half inside a crowd of `truth`. `precision_at_100` is the share of the top 100 findings that match
    an error at IoU 0.5, and `kind_accuracy` the share of all such matches that name its kind. A figure that cannot be
    had is None.
    """
    errors, findings = _both_sides(truth, found, by_mask)
    scores, matches = _evaluate(errors, findings, by_mask)
    top = matches[:_TOP]
    named_right = [match.finding.kind is match.error.kind for match in matches if match.error]
    kinds = {}
    for kind in Kind:
        sides = [[one for one in side if one["of"].kind is kind or one["iscrowd"]] for side in (errors, findings)]
        kinds[kind.value] = _evaluate(sides[0], sides[1], by_mask)[0]
    return scores | {
        "precision_at_100": sum(match.error is not None for match in top) / len(top) if top else None,
        "kind_accuracy": sum(named_right) / len(named_right) if named_right else None,
        "matched_by": "mask" if by_mask else "box",
        "kinds": kinds,
    }


def score_whole_images(truth: PerImage, found: PerImage) -> dict[str, Any]:
    """As `score_findings`. Two match if they are about one label of an image, or add one class to it.

    Each label and class gets a box of its own. A known error that names no class takes any finding in its image.
    """
    truth, slots = list(truth), dict[tuple[bool, int] | None, int]()

    def subject(one: Finding) -> tuple[bool, int] | None:
        return None if one.region.category == VOID else (one.kind.takes_label, one.region.category)

    def placed(findings: Sequence[Finding], errors: Sequence[Finding]) -> Iterator[Finding]:
        known = set(map(subject, errors))
        for one in findings:
            left = slots.setdefault(None if None in known and subject(one) not in known else subject(one), len(slots))
            yield one.replace(region=one.region.replace(box=(left, 0, left + 1, 1)))

    pairs = list(zip(truth, for_each([image for image, _ in truth], found), strict=True))
    errors = [(image, list(placed(known, known))) for image, known in truth]
    findings = [(image, list(placed(own or (), known))) for (image, known), own in pairs]
    return score_findings(errors, findings, by_mask=False) | {"matched_by": "class"}


def match_findings(truth: PerImage, found: PerImage, by_mask: bool) -> tuple[dict[str, Any], list[Match]]:
    """The figures over all kinds, and the findings that count, by falling score."""
    return _evaluate(*_both_sides(truth, found, by_mask), by_mask)


def _both_sides(truth: PerImage, found: PerImage, by_mask: bool) -> tuple[Annotations, Annotations]:
    truth = list(truth)
    images = [image for image, _ in truth]
    findings = [one | {"iscrowd": 0} for one in _annotations(images, for_each(images, found), by_mask)]
    return _annotations(images, [known for _, known in truth], by_mask), findings


def _annotations(images: Sequence[ImageInfo], found: Sequence[Sequence[Finding] | None], by_mask: bool) -> Annotations:
    listed = ((index, one) for index, findings in enumerate(found) for one in findings or ())
    return [
        annotation(number, one.region, images[index].shape, by_mask)
        | {"image_id": index, "category_id": 1, "score": one.score, "of": one, "in": images[index]}
        for number, (index, one) in enumerate(listed)
    ]


def _evaluate(errors: Annotations, findings: Annotations, by_mask: bool) -> tuple[dict[str, Any], list[Match]]:
    known = {error["id"]: error["of"] for error in errors if not error["iscrowd"]}
    figures = dict.fromkeys(("AP", "AP50", "AP75", "recall50", "recall"), 0.0 if known else None)
    met: dict[int, int] = {}
    if known and findings:
        evaluation = matched(errors, findings, by_mask, len(findings))
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation.accumulate()
        precision = 100 * evaluation.eval["precision"][:, :, 0, 0, 0].mean(1)
        recall = 100 * evaluation.eval["recall"][:, 0, 0, 0]
        values = precision.mean(), precision[0], precision[5], recall[0], recall.mean()
        figures = dict(zip(figures, map(float, values), strict=True))
        for image in filter(None, evaluation.evalImgs):
            met.update(zip(image["dtIds"], map(int, image["dtMatches"][0]), strict=True))
    matches = [
        Match(one["in"], one["of"], known.get(error))
        for one in sorted(findings, key=lambda finding: -finding["score"])
        if not (error := met.get(one["id"], 0)) or error in known
    ]
    return figures | {"errors": len(known), "findings": len(findings)}, matches
