"""SAM's opinion, which the habits of this dataset's labels cannot have shaped."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from lederr.detectors.opinions.opinion import Opinion, mask_opinion
from lederr.references.images import Pixels
from lederr.references.sam import load_sam
from lederr.structures import Box, Region
from lederr.structures.boxes import areas, box_array
from lederr.structures.masks import Crop, crop_boxes
from lederr.structures.overlap import paired_iou
from lederr.support.seeds import digest
from lederr.support.shards import offer_shard, read_shard

_REACH = 0.5  # of a label's side: how far the object may stick out


@dataclass(frozen=True)
class SamViewer:
    model: str
    device: str
    side: int
    with_masks: bool
    kept: Path | None = None  # a folder for its masks, which then outlast the audit
    name: ClassVar[str] = "sam"
    title: ClassVar[str] = "Segment Anything"

    def __call__(self, pixels: Pixels, labels: Sequence[Region], fold: int) -> Opinion:
        crops = self._masks(pixels, [label.box for label in labels])
        if self.with_masks:
            return mask_opinion(labels, crops, (pixels.shape[0], pixels.shape[1]))
        boxes, seen = box_array(labels), crop_boxes(crops)
        shapes = [Region(one.category, crop.box) if crop.area else one for one, crop in zip(labels, crops, strict=True)]
        return Opinion(paired_iou(boxes, seen), np.log((areas(seen) + 1) / (areas(boxes) + 1)), shapes)

    def _masks(self, pixels: Pixels, boxes: list[Box]) -> list[Crop]:
        def look() -> list[Crop]:
            return load_sam(self.model, self.device, self.side).masks(pixels, boxes, _REACH)

        if self.kept is None:
            return look()
        key = digest([self.model, self.side, _REACH, pixels.shape, pixels, np.array(boxes, float)])
        if (crops := read_shard(path := self.kept / f"{key[:24]}.shard")) is None:
            offer_shard(path, crops := look())
        return crops
