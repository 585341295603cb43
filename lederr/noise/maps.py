"""Errors in label maps."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator

from lederr.noise.choices import any_thing, flipped_class, pick_errors
from lederr.noise.priors import Priors
from lederr.noise.settings import Error, NoiseSettings
from lederr.noise.shapes import box_elsewhere, box_nearby, irregular_polygon, moved_crop
from lederr.structures import VOID, Classes, ClassMap, Finding, Kind, Layer, Mask, Polygons, Sample
from lederr.structures.boxes import bounds
from lederr.structures.maps import commonest, components, fill_from_around, kind_of_change, map_regions, paint_of
from lederr.structures.masks import Crop, Shape, crop_boxes, crop_of

_PLACES_TRIED = 20


def inject_map(
    sample: Sample, classes: Classes, settings: NoiseSettings, priors: Priors | None, rng: Generator
) -> tuple[Layer, list[Finding]]:
    clean, shape = sample.labels.class_map, sample.image.shape
    assert clean is not None
    regions = list(map_regions(clean, classes.things, settings.min_area))
    boxes = crop_boxes(crop for _, crop in regions)
    picked = pick_errors(boxes, shape, classes, settings, rng, (Error.DROP, Error.FLIP, Error.SPAWN, Error.SHIFT))

    canvas = _Canvas(clean, clean.copy(), clean != VOID, classes, shape)
    for index, _ in picked:
        canvas.reserve(regions[index][1])
    findings: list[Finding | None] = []
    for index, error in picked:
        category, crop = regions[index]
        if error is Error.DROP:
            findings.append(canvas.drop(category, crop))
        elif error is Error.FLIP:
            findings.append(canvas.flip(category, crop, flipped_class(category, classes, priors, rng)))
        elif error is Error.SHIFT:
            findings.append(canvas.shift(category, crop, rng))
        else:
            findings.append(canvas.spawn(category, crop, settings, rng))
    return Layer(class_map=canvas.noisy), [finding for finding in findings if finding and canvas.shows(finding)]


@dataclass
class _Canvas:
    """A label map being corrupted. No pixel is part of two errors, so each fix stands alone."""

    clean: ClassMap
    noisy: ClassMap
    free: Mask
    classes: Classes
    shape: Shape

    def reserve(self, crop: Crop) -> None:
        self.free[crop.window] &= ~crop.mask

    def shows(self, finding: Finding) -> bool:
        """Amid void, a dropped region may be filled with its own class from a neighbour."""
        crops = ((area.category, crop_of(area, self.shape)) for area in finding.paint)
        return any((self.noisy[crop.window][crop.mask] != category).any() for category, crop in crops)

    def drop(self, category: int, crop: Crop) -> Finding:
        fill = fill_from_around(self.clean, crop, self.classes)
        self.noisy[crop.window][crop.mask] = fill
        given = commonest(fill)
        kind = kind_of_change(given, category, self.classes)
        return self._finding(kind, crop, category if kind is Kind.MISSING else given, category, "dropped")

    def flip(self, category: int, crop: Crop, given: int) -> Finding:
        self.noisy[crop.window][crop.mask] = given
        return self._finding(Kind.WRONG_CLASS, crop, given, category, "flipped")

    def spawn(self, category: int, model: Crop, settings: NoiseSettings, rng: Generator) -> Finding | None:
        if not settings.realistic:
            category = any_thing(self.classes, rng)
        for attempt in range(_PLACES_TRIED):
            if settings.realistic and attempt < _PLACES_TRIED // 2:
                drawn = moved_crop(model, box_elsewhere(model.box, self.shape, rng), self.shape)
            else:
                area = max(model.area, 1.5 * settings.min_area)
                drawn = _rasterised(irregular_polygon(area, self.shape, settings, rng))
            paintable = drawn.mask & self.free[drawn.window] & (self.clean[drawn.window] != category)
            part = max(components(paintable, settings.min_area), key=lambda part: part.area, default=None)
            if part is not None:
                crop = Crop(drawn.left + part.left, drawn.top + part.top, part.mask)
                right = commonest(self.clean[crop.window][crop.mask])
                self.noisy[crop.window][crop.mask] = category
                self.reserve(crop)
                return self._finding(kind_of_change(category, right, self.classes), crop, category, right, "spawned")
        return None

    def shift(self, category: int, crop: Crop, rng: Generator) -> Finding:
        moved = moved_crop(crop, box_nearby(crop.box, self.shape, rng, 0.2, 0.5), self.shape)
        moved = moved.where(self.free[moved.window] | crop.over(moved))
        dropped = self.drop(category, crop)
        if not moved.area:
            return dropped
        self.noisy[moved.window][moved.mask] = category
        self.reserve(moved)
        changed = crop.joined(moved)
        return Finding(
            Kind.MISPLACED,
            moved.region(category, self.shape),
            category,
            crop.region(category, self.shape),
            paint_of(changed, self.clean[changed.window][changed.mask], self.shape),
            reason="Injected: a shifted label.",
        )

    def _finding(self, kind: Kind, crop: Crop, category: int, right: int, how: str) -> Finding:
        paint = paint_of(crop, self.clean[crop.window][crop.mask], self.shape)
        return Finding(kind, crop.region(category, self.shape), right, paint=paint, reason=f"Injected: a {how} label.")


def _rasterised(polygon: Polygons) -> Crop:
    left, top, right, bottom = bounds(polygon)
    ys, xs = np.ogrid[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
    inside = shapely.contains_xy(shapely.Polygon(np.reshape(polygon[0], (-1, 2))), xs + 0.5, ys + 0.5)
    return Crop(int(left), int(top), inside)
