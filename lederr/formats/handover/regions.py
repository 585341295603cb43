"""A region as a tool's shapes, and back."""

import numpy as np
import shapely

from lederr.formats.geometry import framed
from lederr.formats.marks.mark import Mark, joined
from lederr.formats.marks.shapes import Bitmap, Geometry, Polygon, Upright
from lederr.structures import VOID, ImageInfo, Region


def geometries_of(region: Region, image: ImageInfo) -> list[Geometry]:
    """One for each of its parts, inside the frame and to two decimals, so that no tool changes it."""
    if isinstance(region.outline, dict):
        return [Bitmap.fitted(region, image, None)]
    rings = (np.reshape(ring, (-1, 2)) for ring in region.outline or () if len(ring) >= 6)
    parts = [Polygon(ring.clip(0, (image.width, image.height)).round(2).ravel().tolist()) for ring in rings]
    return [*parts] or [Upright(Upright(region.box).rounded(2))]


def one_geometry(region: Region, image: ImageInfo) -> Geometry:
    first, *others = geometries_of(region, image)
    return Bitmap.fitted(region, image, None) if others else first


def region_of(members: list[Mark], image: ImageInfo) -> Region:
    """An object without its class. Raises ValueError for one that cannot be a label."""
    extent, outline = joined(members, image)
    return Region(VOID, framed(extent, image)[0], outline, crowd=members[0].crowd)


def as_sent(region: Region, image: ImageInfo) -> Region:
    """The shape that a tool gives back where nobody touches it."""
    box, outline = joined([Mark(0, None, part) for part in geometries_of(region, image)], image)
    return region.replace(box=box, outline=outline)


def furthest_apart(first: list[list[float]], second: list[list[float]]) -> float:
    """How far a point of one outline lies from the other at most, wherever each begins."""
    lines = (
        shapely.MultiLineString([np.reshape([*ring, *ring[:2]], (-1, 2)) for ring in rings])
        for rings in (first, second)
    )
    return float(shapely.hausdorff_distance(*lines))
