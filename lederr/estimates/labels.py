"""What counts as one label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lederr.structures import Layer, Region
from lederr.structures.maps import classes_in, commonest, map_regions
from lederr.structures.masks import Crop, Shape, crop_of

NO_LABEL = -1


@dataclass(frozen=True)
class ImageLabels:
    """One image's labels: its objects, or the regions of its label map that reach the least area."""

    shape: Shape
    categories: list[int]
    objects: Sequence[Region] = ()
    crops: Sequence[Crop] = ()

    @classmethod
    def of(cls, layer: Layer, shape: Shape, min_area: int) -> "ImageLabels":
        if layer.class_map is None:
            return cls(shape, [region.category for region in layer.regions], objects=layer.regions)
        regions = list(map_regions(layer.class_map, classes_in(layer.class_map), min_area))
        return cls(shape, [category for category, _ in regions], crops=[crop for _, crop in regions])

    def region(self, position: int) -> Region:
        if self.objects:
            return self.objects[position]
        return self.crops[position].region(self.categories[position], self.shape)

    def positions(self, flagged: Sequence[Region]) -> list[int]:
        """The label that each finding's region is, or in a label map is part of; else NO_LABEL."""
        if not self.crops or not flagged:
            by_place = {region.place: position for position, region in enumerate(self.objects)}
            return [by_place.get(region.place, NO_LABEL) for region in flagged]
        owners = np.full(self.shape, NO_LABEL, np.int32)
        for position, crop in enumerate(self.crops):
            owners[crop.window][crop.mask] = position
        under = [owners[crop.window][crop.mask] for crop in (crop_of(region, self.shape) for region in flagged)]
        return [commonest(values) if values.size else NO_LABEL for values in under]  # type: ignore[arg-type]
