"""The inspector: small networks that look at one label at a time, each in the images that it never trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from lederr.detectors.opinions.crops import Pyramid, moved, seen_area, sizes, views
from lederr.detectors.opinions.network import Network, normalised
from lederr.detectors.opinions.opinion import Opinion, mask_opinion
from lederr.references.images import Pixels
from lederr.structures import Region
from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.masks import paste
from lederr.structures.overlap import paired_iou
from lederr.support.device import pick_device
from lederr.support.weights import with_weights

FOLDS = 2
_VIEWS_AT_ONCE = 256
_MOST_INWARD = -0.45


@dataclass(frozen=True)
class Framing:
    """How a dataset's labels are shown to a network."""

    zoom: float
    typical_side: float
    classes: Sequence[int]  # each class's place in the order of their names, which no format changes

    def inputs(
        self, images: Sequence[Pyramid], boxes: Floats, categories: np.ndarray, device: torch.device
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_sizes = torch.tensor(np.log(sizes(boxes) / self.typical_side), dtype=torch.float32, device=device)
        classes = torch.as_tensor(np.take(self.classes, categories), device=device)
        return normalised(views(images, boxes), device), log_sizes, classes


@dataclass(frozen=True)
class Inspector:
    networks: Sequence[Network]  # for each fold, one that trained on the other
    framing: Framing
    device: str
    name: ClassVar[str] = "inspector"
    title: ClassVar[str] = "A network that learned from the other labels"

    @classmethod
    def of(cls, state: Mapping[str, Any], with_masks: bool, device: str) -> "Inspector":
        framing = Framing(*state["framing"])
        return cls(
            [with_weights(Network(len(framing.classes), with_masks), one) for one in state["weights"]], framing, device
        )

    def __call__(self, pixels: Pixels, labels: Sequence[Region], fold: int) -> Opinion:
        network = self.networks[fold % FOLDS].to(pick_device(self.device))
        return inspect(network, self.framing, Pyramid(pixels, self.framing.zoom), labels)


def inspect(network: Network, framing: Framing, image: Pyramid, labels: Sequence[Region]) -> Opinion:
    boxes, frame = box_array(labels), (image.height, image.width)
    moves, if_wrong, masks = _seen(network, framing, image, boxes, np.array([label.category for label in labels]))
    if masks is not None:
        pasted = (paste(mask, area, frame)[0] for mask, area in zip(masks, seen_area(boxes), strict=True))
        return mask_opinion(labels, list(pasted), frame)
    likeliest, better = (moved(boxes, one.clip(_MOST_INWARD)).clip(0, frame[::-1] * 2) for one in (moves, if_wrong))
    better = better.round(2)
    # The sides of a box that is under a pixel thick can cross.
    better = np.where((better[:, 2:] > better[:, :2]).all(1, keepdims=True), better, boxes)
    shapes = [Region(one.category, tuple(box)) for one, box in zip(labels, better.tolist(), strict=True)]
    growth = np.log(np.maximum(areas(likeliest), 1) / np.maximum(areas(boxes), 1))
    return Opinion(paired_iou(boxes, likeliest), growth, shapes)


@torch.inference_mode()
def _seen(
    network: Network, framing: Framing, image: Pyramid, boxes: Floats, categories: np.ndarray
) -> tuple[Floats, Floats, np.ndarray | None]:
    """The mean of two looks, one of them upside down."""
    device, parts = next(network.parameters()).device, []
    for start in range(0, len(boxes), _VIEWS_AT_ONCE):
        some = slice(start, start + _VIEWS_AT_ONCE)
        seen, *facts = framing.inputs([image] * len(boxes[some]), boxes[some], categories[some], device)
        upright, turned = network(seen, *facts), network(seen.flip(1, 2), *facts)
        sums = [upright.moves + turned.moves.roll(2, 1), upright.moves_if_wrong + turned.moves_if_wrong.roll(2, 1)]
        if upright.masks is not None:
            sums.append(upright.masks.sigmoid() + turned.masks.flip(1, 2).sigmoid())
        parts.append([total.cpu().numpy() / 2 for total in sums])
    moves, if_wrong, *masks = map(np.concatenate, zip(*parts, strict=True))
    return moves, if_wrong, masks[0] if masks else None
