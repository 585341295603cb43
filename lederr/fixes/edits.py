"""Make a finding ready to apply: fit it to its image, and work in a reviewer's class, box or outline."""

from functools import partial

import msgspec
import numpy as np

from lederr.formats.geometry import box_around, checked_outline
from lederr.noise.shapes import moved_crop, moved_region
from lederr.structures import VOID, Box, Finding, ImageInfo, Kind, Region
from lederr.structures.boxes import areas, box_array, from_xywh
from lederr.structures.maps import paint_of
from lederr.structures.masks import Crop, Shape, crop_of, mask_area, rle_of
from lederr.structures.overlap import intersections, region_iou
from lederr.structures.verdict import Edit

_BOX_TOLERANCE = 0.02  # pixels: the page and the report round boxes to two decimals
_TAKEN_IN = 0.7  # of a part's box; as in the review's sides.js


def same_box(first: Box, second: Box) -> bool:
    return all(abs(one - other) <= _BOX_TOLERANCE for one, other in zip(first, second, strict=True))


def overlap(first: Region, second: Region, shape: Shape) -> float:
    """IoU: of the masks where both have an outline, else of the boxes."""
    return float(region_iou([first], [second], shape, bool(first.outline and second.outline))[0, 0])


def without_outlines(finding: Finding) -> Finding:
    return finding.replace(
        region=finding.region.replace(outline=None),
        replacement=finding.replacement and finding.replacement.replace(outline=None),
        added=tuple(part.replace(outline=None) for part in finding.added),
    )


def resized(finding: Finding, before: Shape, shape: Shape) -> Finding:
    """The finding in a copy of its image that has another size."""
    if before == shape:
        return finding
    context, scaled = finding.context, partial(resized_region, before=before, shape=shape)
    return finding.replace(
        region=scaled(finding.region),
        replacement=finding.replacement and scaled(finding.replacement),
        added=tuple(map(scaled, finding.added)),
        paint=tuple(map(scaled, finding.paint)),
        context=context and msgspec.structs.replace(context, neighbours=tuple(map(scaled, context.neighbours))),
    )


def resized_region(region: Region, before: Shape, shape: Shape) -> Region:
    if before == shape:
        return region
    across, down, (left, top, right, bottom) = shape[1] / before[1], shape[0] / before[0], region.box
    box = left * across, top * down, right * across, bottom * down
    if not isinstance(region.outline, dict):
        return moved_region(region, box, shape)
    return region.replace(box=box, outline=moved_crop(crop_of(region, before), box, shape).rle(shape))


def keeping_outline(finding: Finding, shape: Shape) -> Finding:
    """Where the fix is a bare box, stretch the label's outline rather than lose it. Several boxes cut it up."""
    if finding.replacement is None or not finding.region.outline:
        return finding
    if finding.added:
        first, *added = (_cut_out(part, finding.region, shape) for part in (finding.replacement, *finding.added))
        return finding.replace(replacement=first, added=tuple(added))
    if finding.replacement.outline:
        return finding
    return finding.replace(replacement=_stretched(finding.region, finding.replacement.box, shape))


def place_of(edit: Edit, image: ImageInfo) -> Region | None:
    """The edit's outline, or its bare box. Raises ValueError for one that does not fit the image."""
    if edit.segmentation is None:
        box = edit.bbox and from_xywh(edit.bbox)
        if box and (box[0] >= image.width or box[1] >= image.height or min(box[2:]) <= 0):
            raise ValueError("The edited box lies outside the image.")
        return box and Region(VOID, box)
    outline, problem = checked_outline(msgspec.json.decode(msgspec.json.encode(edit.segmentation)), image)
    if problem:
        raise ValueError(f"The edited outline cannot be used: {problem}.")
    if not outline or not mask_area(rle_of(place := Region(VOID, box_around(outline), outline), image.shape)):
        raise ValueError("The edited outline covers no pixel of the image.")
    return place


def edited_object(finding: Finding, category: int | None, place: Region | None, shape: Shape) -> Finding:
    """The finding with another class or `place` for its fix. Its outline is stretched into a bare box.

    Of several parts, all get the class and the first gets the place. Those that it grows to take in are one with it.
    """
    given, fixed, added = finding.region, finding.outcome, finding.added
    if place is not None:
        added = tuple(part for part in added if _takes_in(fixed.box, part) or not _takes_in(place.box, part))
        if not place.outline:
            place = _stretched(given if same_box(place.box, given.box) else fixed, place.box, shape)
        fixed = fixed.replace(box=place.box, outline=place.outline)
    if category is not None:
        fixed, added = fixed.replace(category=category), tuple(part.replace(category=category) for part in added)
    if finding.label is None:
        return finding.replace(region=fixed, suggested=fixed.category, replacement=None)
    moved = (fixed.box, fixed.outline) != (given.box, given.outline)
    kind = Kind.MISPLACED if moved and fixed.category == given.category else Kind.WRONG_CLASS
    return finding.replace(kind=kind, suggested=fixed.category, replacement=fixed if moved else None, added=added)


def edited_map(finding: Finding, category: int | None, place: Region | None, shape: Shape) -> Finding:
    """The finding with another class for its region. A bare box holds its paint back; an outline is all painted."""
    if finding.replacement and place is not None and not place.outline:
        if same_box(place.box, finding.replacement.box):  # a move also clears the label, outside its own box
            place = None
        elif category is not None:  # the page offers a box only on the label, where the move is hidden
            finding = finding.replace(replacement=None, paint=())
    crops = [(area.category, crop_of(area, shape)) for area in finding.paint]
    if category is not None:
        finding = finding.replace(suggested=category)
    if place is not None and place.outline:
        kept = crops if category is None else []
        is_plain = not kept or finding.replacement  # what a move gains belongs to its object
        new = finding.outcome.category if is_plain else max(kept, key=lambda area: area[1].area)[0]
        return finding.replace(paint=_filled(crop_of(place, shape), kept, new, shape))
    if category is not None:
        target = crop_of(finding.replacement or finding.region, shape)
        crops = [(category, target), *((other, crop.where(~target.over(crop))) for other, crop in crops)]
    if place is not None:
        crops = [(other, _inside(crop, place.box)) for other, crop in crops]
    return finding.replace(paint=tuple(crop.region(other, shape) for other, crop in crops if crop.area))


def _filled(target: Crop, paint: list[tuple[int, Crop]], plain: int, shape: Shape) -> tuple[Region, ...]:
    """The pixels of `target`, each with the class that `paint` gives it, or else `plain`."""
    values = np.full(target.mask.shape, plain, np.int16)
    for category, crop in paint:
        values[crop.over(target)] = category
    return paint_of(target, values[target.mask], shape)


def _stretched(region: Region, box: Box, shape: Shape) -> Region:
    if same_box(region.box, box):
        return region
    left, top, right, bottom = np.clip(box, 0, shape[::-1] * 2).tolist()
    return moved_region(region, (left, top, right, bottom), shape)


def _cut_out(part: Region, whole: Region, shape: Shape) -> Region:
    if part.outline or not (crop := _inside(crop_of(whole, shape), part.box)).area:
        return part
    return part.replace(box=crop.box, outline=crop.rle(shape))


def _takes_in(box: Box, part: Region) -> bool:
    own = box_array([part])
    return bool(intersections(own, np.array([box]))[0, 0] >= _TAKEN_IN * areas(own)[0])


def _inside(crop: Crop, box: Box) -> Crop:
    """The pixels of `crop` whose centres lie in `box`."""
    ys, xs = (axis + 0.5 for axis in np.ogrid[crop.window])
    return crop.where((xs >= box[0]) & (xs <= box[2]) & (ys >= box[1]) & (ys <= box[3]))
