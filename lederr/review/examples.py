"""Labels of each class that nothing casts doubt on, to hold a finding against."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lederr.review.scenery import Scenery
from lederr.review.shapes import Json, region_shape
from lederr.structures import VOID, Layer, Region
from lederr.structures.boxes import box_array, from_xywh
from lederr.structures.maps import map_regions
from lederr.structures.masks import Shape
from lederr.structures.overlap import box_iou
from lederr.support.seeds import generator

_SHOWN = 10
_GATHERED = 24  # for each class, of which the clearest are shown
_SEARCH_SECONDS = 0.25  # for one request; the next goes on from there
_CLEAR_SIDE = 48  # pixels; a larger label is no better an example
_LEAST_MAP_AREA = 64
_DOUBTFUL_SCORE = 0.3
_DOUBTFUL_IOU = 0.3


@dataclass(frozen=True)
class _Example:
    image: int
    region: Region

    @property
    def clarity(self) -> float:
        left, top, right, bottom = self.region.box
        return min(right - left, bottom - top, _CLEAR_SIDE)


class ExampleLabels:
    """Goes through the images in a seeded order, only as far as the classes asked for need."""

    def __init__(self, scenery: Scenery, seed: int) -> None:
        self._scenery = scenery
        self._found: dict[str, list[_Example]] = defaultdict(list)
        self._search = self._searched_images(seed)
        self._searching = threading.Lock()

    def of(self, name: str) -> Json:
        """The `examples` so far, and whether asking again could give `more`."""
        self._scenery.labels()
        with self._searching:
            deadline, more = time.monotonic() + _SEARCH_SECONDS, True
            while more and len(self._found.get(name, ())) < _GATHERED and time.monotonic() < deadline:
                more = next(self._search, None) is not None
            # One more than is shown, as the page leaves out the image that is being judged.
            best = sorted(self._found.get(name, ()), key=lambda example: -example.clarity)[: _SHOWN + 1]
        examples = []
        for example in best:
            shape = region_shape(example.region, self._scenery.images[example.image].shape)
            examples.append(shape | {"image": self._scenery.listed(example.image)})
        return {"examples": examples, "more": more and len(best) <= _SHOWN}

    def _searched_images(self, seed: int) -> Iterator[int]:
        images, names = self._scenery.images, self._scenery.labels().names
        report = self._scenery.audit.report
        doubts = np.flatnonzero(report.table.scores >= _DOUBTFUL_SCORE)
        doubted_images = report.table.images[doubts]
        for number in generator("examples", seed).permutation(len(images)).tolist():
            wanted = {index for index, name in enumerate(names) if len(self._found[name]) < _GATHERED}
            regions = _regions(self._scenery.layer(number), wanted, images[number].shape)
            doubted = [from_xywh(record.bbox) for record in report.at(doubts[doubted_images == number])]
            overlaps = box_iou(box_array(regions), np.reshape(doubted, (-1, 4))).max(1, initial=0)
            sound = [_Example(number, regions[index]) for index in np.flatnonzero(overlaps < _DOUBTFUL_IOU)]
            clearest = {one.region.category: one for one in sorted(sound, key=lambda one: one.clarity)}
            for category, example in clearest.items():
                self._found[names[category]].append(example)
            yield number


def _regions(layer: Layer, wanted: set[int], shape: Shape) -> list[Region]:
    if layer.class_map is None:
        return [label for label in layer.regions if label.category in wanted and not label.crowd]
    present = wanted & set(np.unique(layer.class_map[::4, ::4]).tolist()) - {VOID}
    return [crop.region(category, shape) for category, crop in map_regions(layer.class_map, present, _LEAST_MAP_AREA)]
