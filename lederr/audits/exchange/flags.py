"""How a finding shows in a labelling tool: as shapes of its own, so that the labels stay just as they are."""

from collections.abc import Sequence

from lederr.formats.geometry import clipped
from lederr.formats.handover.regions import one_geometry
from lederr.formats.marks.shapes import Geometry
from lederr.structures import Finding, ImageInfo, Kind, Region
from lederr.structures.finding import class_name
from lederr.structures.overlap import region_union

_MARGIN = 0.01  # of the image's longer side
_LEAST_MARGIN = 3  # pixels


def shows_suggestion(fix: Finding) -> bool:
    """Otherwise the fix has no shape of its own, and its flag is a frame around the label."""
    return bool(fix.paint or fix.replacement or not fix.label)


def flag_regions(fix: Finding, image: ImageInfo) -> Sequence[Region]:
    if fix.paint:
        return [fix.replacement or region_union(fix.paint, image.shape)]
    if shows_suggestion(fix):
        return fix.results
    margin, (left, top, right, bottom) = max(_MARGIN * max(image.shape), _LEAST_MARGIN), fix.region.box
    return [Region(fix.region.category, clipped((left - margin, top - margin, right + margin, bottom + margin), image))]


def flag_geometries(fix: Finding, image: ImageInfo) -> list[Geometry]:
    return [one_geometry(region, image) for region in flag_regions(fix, image)]


def suggestion_of(fix: Finding, names: Sequence[str]) -> str:
    given, new = (class_name(category, names) or "void" for category in (fix.given, fix.outcome.category))
    if fix.added:
        return f"Split this {given} into {len(fix.results)}"
    painted = " and ".join(class_name(area.category, names) or "void" for area in fix.paint)
    return {
        Kind.MISSING: f"Add this {new}",
        Kind.WRONG_CLASS: f"Change {given} to {new}" + ", with this shape" * bool(fix.replacement),
        Kind.SPURIOUS: f"Remove this {given}" + f", leaving {painted}" * bool(painted),
        Kind.MISPLACED: f"Give the {given} this shape",
    }[fix.kind]
