"""The label and its fix, as the page draws them: a shape with its `name`, its `paint`, and the labels `added`."""

from collections.abc import Sequence

from lederr.fixes.edits import edited_map, keeping_outline, without_outlines
from lederr.review.scenery import Scenery
from lederr.review.shapes import Json, painted_shape, region_shape, rings_of
from lederr.structures import Finding, Polygons, Ranked, Region, Task
from lederr.structures.finding import class_name
from lederr.structures.masks import Shape, rle_of


def sides_of(item: Ranked, scenery: Scenery) -> list[Json]:
    finding = keeping_outline(item.finding, item.image.shape)
    is_unlabelled_area = scenery.audit.task is Task.SEMANTIC and not finding.label
    return _sides(finding, scenery.beneath(item, wait=False) if is_unlabelled_area else (), item, scenery)


def points_of(key: str, item: Ranked, scenery: Scenery) -> list[Polygons]:
    """For each side. A report holds a label as a mask, so its own points come from the labels."""
    finding, shape = item.finding, item.image.shape
    if own := scenery.own_label(key, scenery.layer(item.index)):
        finding = finding.replace(region=own.replace(category=finding.region.category))
    finding = keeping_outline(finding, shape)
    return [rings_of(region, shape) for region in (finding.region, finding.outcome)]


def outline_shown(item: Ranked, place: Region, scenery: Scenery) -> Json:
    """A reviewer's own outline. In a label map, with the `paint` that it gets and the classes `beneath` it."""
    shape, names = item.image.shape, scenery.audit.class_names
    shown = region_shape(place, shape) | {"segmentation": place.outline}
    if scenery.audit.task is not Task.SEMANTIC:
        return shown | {"rings": rings_of(place, shape)}
    paint = _areas(edited_map(item.finding, None, place, shape).paint, shape, names)
    beneath = [class_name(area.category, names) for area in scenery.beneath(item, wait=True, place=place)]
    return shown | {"paint": paint, "beneath": beneath}


def blind_sides_of(item: Ranked, scenery: Scenery) -> list[Json]:
    """The same, with nothing in the manner of drawing that only a label or only a fix would have."""
    finding = keeping_outline(item.finding, item.image.shape)
    if scenery.audit.task is Task.SEMANTIC:
        beneath = (finding.label,) if finding.label else scenery.beneath(item, wait=True)
        if finding.replacement:  # only the fix would show a second class, where it clears the label
            finding = finding.replace(paint=(finding.outcome,))
        return _sides(finding, beneath, item, scenery)
    shapes = (finding.region, *finding.results)
    # Where some missing objects are bare boxes, an outline beside "no label" would be known for a label.
    stands_alone = not (finding.label and finding.result)
    if not all(one.outline for one in shapes) or (stands_alone and scenery.has_bare_additions):
        return _sides(without_outlines(finding), (), item, scenery)
    return _sides(_as_masks(finding, item.image.shape), (), item, scenery)


def _as_masks(finding: Finding, shape: Shape) -> Finding:
    """A drawn polygon looks unlike a model's mask."""

    def masked(region: Region) -> Region:
        return region.replace(outline=rle_of(region, shape))

    replacement, added = finding.replacement and masked(finding.replacement), tuple(map(masked, finding.added))
    return finding.replace(region=masked(finding.region), replacement=replacement, added=added)


def _areas(paint: Sequence[Region], shape: Shape, names: Sequence[str]) -> list[Json]:
    areas: list[Json] = [painted_shape(area, shape) | {"name": class_name(area.category, names)} for area in paint]
    return sorted(areas, key=lambda area: -area["pixels"])


def _sides(finding: Finding, beneath: Sequence[Region], item: Ranked, scenery: Scenery) -> list[Json]:
    shape, names = item.image.shape, scenery.audit.class_names

    def side(region: Region, category: int | None, paint: Sequence[Region], added: Sequence[Region]) -> Json:
        areas = _areas(paint, shape, names)
        # Of a whole image, "no label" would be untrue where it has others.
        lacked = {} if scenery.audit.task.has_places else {"without": class_name(region.category, names)}
        return region_shape(region, shape) | {
            **lacked,
            "name": areas[0]["name"] if areas else class_name(category, names),
            "paint": areas,
            "added": [region_shape(part, shape) | {"name": class_name(part.category, names)} for part in added],
        }

    suggested = finding.result.category if finding.result else finding.suggested
    return [
        side(finding.region, finding.given, beneath, ()),
        side(finding.outcome, suggested, finding.paint, finding.added),
    ]
