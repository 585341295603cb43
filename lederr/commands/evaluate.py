"""`lederr.evaluate`."""

from pathlib import Path
from typing import Any

from lederr.audits.errors_json import ErrorReport, report_path
from lederr.commands.options import PathName
from lederr.evaluation.errors import score_findings, score_whole_images
from lederr.structures.finding import by_image
from lederr.support.errors import InputError
from lederr.support.progress import say


def evaluate(truth: PathName, report: PathName) -> dict[str, Any]:
    """Score a report against known errors; each is an `errors.json` or its folder. Returns what `--json` prints."""
    truth, report = report_path(Path(truth)), report_path(Path(report))
    sides = ErrorReport.read(truth), ErrorReport.read(report)
    varieties = [variety for side in sides for variety in side.table.varieties]
    names = sorted({name for one in varieties for name in (one.given, one.suggested) if name})
    (images, errors), (audited, findings) = ((list(side.infos), list(side.ranked(names))) for side in sides)
    shapes = {image.stem: image.shape for image in images}
    if len(shapes) < len(images):
        raise InputError(truth, "has images that differ only in their suffix, so they cannot be joined by name")
    unknown = [image for image in audited if image.stem not in shapes]
    if len(unknown) == len(audited):
        raise InputError(report, f"has no image in common with {truth}")
    if unknown:
        say(f"Images that {truth} does not list were left out: {len(unknown)}, such as {unknown[0].name}.")
    if any(image.classes is not None for side in sides for image in side.images[:1]):
        return score_whole_images(by_image(images, errors), by_image(audited, findings))
    for image in audited:
        if shapes.get(image.stem, image.shape) != image.shape:
            raise InputError(report, f"gives {image.name} another size than {truth} does")
    by_mask = all(any(item.finding.region.outline for item in side) for side in (errors, findings))
    return score_findings(by_image(images, errors), by_image(audited, findings), by_mask)
