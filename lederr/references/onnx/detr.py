"""The outputs of DETR and its kin: a box and a class for each query, with nothing to suppress."""

from typing import Any

import numpy as np
from PIL import Image
from scipy.special import expit, softmax

from lederr.formats.predictions.objects import corners
from lederr.references.images import Pixels
from lederr.references.onnx.description import Description
from lederr.references.onnx.session import Session
from lederr.structures import Region, Task
from lederr.structures.boxes import Floats
from lederr.structures.masks import Shape

_LOGITS_AND_BOXES = (("logits", "pred_boxes"), ("pred_logits", "pred_boxes"), ("labels", "dets"))  # the last: RF-DETR
_FINISHED = {"labels", "boxes", "scores"}  # RT-DETR's and D-FINE's own exports
_DETR_SIZE, _RT_DETR_SIDE = {"shortest_edge": 800, "longest_edge": 1333}, 640


class Detr:
    tasks = frozenset({Task.BOXES})

    @staticmethod
    def reads(session: Session, description: Description) -> bool:
        is_named = any({*names} <= {*session.output_names} for names in (*_LOGITS_AND_BOXES, _FINISHED))
        return is_named or _is_from_ultralytics(description)

    def __init__(self, session: Session, description: Description) -> None:
        self._session, self._description = session, description
        self._pair = next((pair for pair in _LOGITS_AND_BOXES if {*pair} <= {*session.output_names}), None)
        blank, count = self._run(np.full((480, 640, 3), 114, np.uint8))[0], None
        self._has_no_object = False
        if self._pair:
            # In the first DETR a last class stands for no object, and nearly every query of a blank image takes it.
            logits = blank[self._pair[0]]
            self._has_no_object = bool(np.mean((logits.argmax(1) == logits.shape[1] - 1) & (logits[:, -1] > 0)) > 0.5)
            count = logits.shape[1] - self._has_no_object
            count -= count == len(description.names) + 1  # RF-DETR has a spare one
        self.names = description.names_for(session.name, count)

    def objects(self, pixels: Pixels, min_score: float, with_masks: bool) -> list[Region]:
        boxes, scores, classes = self._read(*self._run(pixels))
        boxes = boxes * np.tile(pixels.shape[1::-1], 2)
        rows = zip(classes.astype(int).tolist(), boxes.tolist(), scores.tolist(), strict=True)
        return [Region(category, tuple(box), score=score) for category, box, score in rows if score > min_score]

    def _read(self, outputs: dict[str, Any], size: Shape) -> tuple[Floats, Floats, Floats]:
        """Corners as shares of the image, scores and classes."""
        if self._pair:
            logits, boxes = (outputs[name] for name in self._pair)
            chances = (softmax(logits, axis=1) if self._has_no_object else expit(logits))[:, : len(self.names)]
        elif {*outputs} >= _FINISHED:
            return outputs["boxes"] / np.tile(size[::-1], 2), outputs["scores"], outputs["labels"]
        else:
            boxes, chances = np.split(next(iter(outputs.values())), [4], axis=1)
            if chances.shape[1] == 2 and not (chances[:, 1] % 1).any():  # later releases give a score and a class
                return corners(boxes, "cxcywh", np.ones(2)), chances[:, 0], chances[:, 1]
        return corners(boxes, "cxcywh", np.ones(2)), chances.max(1), chances.argmax(1)

    def _run(self, pixels: Pixels) -> tuple[dict[str, Any], Shape]:
        size = self._size((pixels.shape[0], pixels.shape[1]))
        image = np.asarray(Image.fromarray(pixels).resize(size[::-1], Image.Resampling.BILINEAR)) / np.float32(255)
        image = self._description.normalised(image) if self._pair else image
        return {name: batch[0] for name, batch in self._session.run(image).items() if len(batch)}, size

    def _size(self, frame: Shape) -> Shape:
        side, stated = self._description.side, self._description.processor.get("size")
        stated = stated if isinstance(stated, dict) else _DETR_SIZE
        if self._session.size:
            return self._session.size
        if not self._pair or "shortest_edge" not in stated:
            return side or stated.get("height", _RT_DETR_SIDE), side or stated.get("width", _RT_DETR_SIDE)
        scale = (side or stated["shortest_edge"]) / min(frame)
        scale = min(scale, (stated.get("longest_edge") or _DETR_SIZE["longest_edge"]) / max(frame))
        height, width = (max(int(own * scale + 1e-6), 32) for own in frame)  # rounded down, as its processor does
        return height, width


def _is_from_ultralytics(description: Description) -> bool:
    said = description.metadata.get("head", "") + description.metadata.get("description", "")
    return "rtdetr" in said.lower().replace("-", "")
