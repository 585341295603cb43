"""YOLO's outputs, from a row for every anchor to a list of finished boxes."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.formats.predictions.objects import corners
from lederr.references.images import Pixels
from lederr.references.letterbox import Letterbox, turned
from lederr.references.onnx.description import Description
from lederr.references.onnx.session import Outputs, Session
from lederr.references.suppression import Rows, surest_boxes, surest_turned
from lederr.structures import Region, Task
from lederr.structures.boxes import Floats

_USUAL_SIDE, _STRIDE = 640, 32
_ONE = np.ones(2)


class _Found(NamedTuple):
    boxes: Floats  # (N, 4) corners; for oriented boxes, centres and sides
    scores: Floats
    classes: Rows
    rest: Floats  # (N, K) a mask's coefficients, an angle, or keypoints

    def rows(self, which: NDArray[np.bool_] | Rows) -> "_Found":
        return _Found(self.boxes[which], self.scores[which], self.classes[which], self.rest[which])


class Yolo:
    def __init__(self, session: Session, description: Description) -> None:
        side = -(-(description.side or _USUAL_SIDE) // _STRIDE) * _STRIDE
        self._session, self._size = session, session.size or (side, side)
        outputs = session.run(np.full((*self._size, 3), 0.45))
        task = description.metadata.get("task", "detect")
        if task not in ("detect", "segment", "obb", "pose"):
            raise session.unknown(f"is a model for the task {task}")
        first, *others = outputs.values()
        self._is_turned = task == "obb"
        planes = others[0].shape[1] if len(others) == 1 and others[0].ndim == 4 else 0
        points = np.prod([int(side) for side in description.metadata.get("kpt_shape", "0").strip("[]()").split(",")])
        self._extra = planes + self._is_turned + int(points)
        self._has_masks = planes > 0
        self.tasks = frozenset({Task.BOXES, Task.INSTANCES} if planes or self._is_turned else {Task.BOXES})
        if (layout := self._layout(first)) is None:
            raise session.unknown(f"gives {', '.join(f'{name} {list(one.shape)}' for name, one in outputs.items())}")
        self._read, count = layout
        self.names = description.names_for(session.name, count)

    def _layout(self, output: NDArray[np.float32]) -> tuple[Callable[[Floats, float], _Found], int | None] | None:
        """How to read it, and how many classes it shows. Few exports say, so a blank image's output tells."""
        if output.ndim == 2 and output.shape[1] == 7:
            return _numbered_rows, None
        if output.ndim != 3:
            return None
        first, cells = output[0], self._size[0] * self._size[1] // _STRIDE**2
        # An anchor for each cell at three or more strides, and the anchors' centres spread over the input.
        if first.shape[1] > max(len(first), 4 * cells) and first[0].max() > self._size[1] / 2:
            return lambda rows, least: self._from_anchors(rows[0].T, least), len(first) - 4 - self._extra
        if (
            first.shape[1] == 6 + self._extra
            and not (first[:, 5] % 1).any()
            and len(first) not in (21 * cells, 63 * cells)
        ):
            return self._from_finished, None
        if first.shape[1] > 5 + self._extra and len(first) > 4 * cells and first[:, 0].max() > self._size[1] / 2:
            return self._with_objectness, first.shape[1] - 5 - self._extra
        return None

    def _from_anchors(self, rows: Floats, least: float) -> _Found:
        """YOLOv8 and later: a centre, the sides and a score for each class."""
        end = rows.shape[1] - self._extra
        rows = rows[rows[:, 4:end].max(1) > least]
        boxes = rows[:, :4] if self._is_turned else corners(rows[:, :4], "cxcywh", _ONE)
        found = _Found(boxes, rows[:, 4:end].max(1), rows[:, 4:end].argmax(1), rows[:, end:])
        if self._is_turned:
            return found.rows(surest_turned(np.hstack([boxes, found.rest]), found.scores, found.classes))
        return found.rows(surest_boxes(boxes, found.scores, found.classes))

    def _with_objectness(self, output: Floats, least: float) -> _Found:
        """YOLOv5 to v7: the chance of any object comes before those of the classes."""
        rows = output[0][output[0][:, 4] > least]
        rows[:, 5 : rows.shape[1] - self._extra] *= rows[:, 4:5]
        return self._from_anchors(np.delete(rows, 4, axis=1), least)

    def _from_finished(self, output: Floats, least: float) -> _Found:
        """YOLOv10, YOLO26, or an export with `nms=True`."""
        rows = output[0][output[0][:, 4] > least]
        return _Found(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.intp), rows[:, 6:])

    def objects(self, pixels: Pixels, min_score: float, with_masks: bool) -> list[Region]:
        letterbox = Letterbox.fitted((pixels.shape[0], pixels.shape[1]), self._size)
        outputs: Outputs = self._session.run(letterbox.filled(pixels) / np.float32(255))
        first, *others = outputs.values()
        found = self._read(first, min_score)
        claims = list(zip(found.classes.tolist(), found.scores.tolist(), strict=True))
        if self._is_turned:
            rings = zip(claims, letterbox.back(_rings(found)).tolist(), strict=True)
            return [turned(category, ring, score, with_masks) for (category, score), ring in rings]
        boxes = zip(claims, letterbox.back(found.boxes).tolist(), strict=True)
        regions = [Region(category, tuple(box), score=score) for (category, score), box in boxes]
        if not (with_masks and self._has_masks):
            return regions
        masks = (
            self._mask(np.tensordot(own, others[0][0], 1), box)
            for own, box in zip(found.rest, found.boxes, strict=True)
        )
        return list(filter(None, map(letterbox.masked, regions, masks)))

    def _mask(self, logits: Floats, box: Floats) -> NDArray[np.float32]:
        """Over the input, as its checkpoint gives it."""
        (left, top, right, bottom), mask = np.ceil(box).clip(0).astype(int), np.zeros(self._size, np.float32)
        mask[top:bottom, left:right] = cv2.resize(logits, self._size[::-1])[top:bottom, left:right] > 0
        return mask


def _numbered_rows(rows: Floats, least: float) -> _Found:
    """YOLOv7 with its own suppression: the image's place in the batch, corners, the class and the score."""
    rows = rows[(rows[:, 0] == 0) & (rows[:, 6] > least)]
    return _Found(rows[:, 1:5], rows[:, 6], rows[:, 5].astype(np.intp), rows[:, 7:])


def _rings(found: _Found) -> Floats:
    """(N, 8) the corners of oriented boxes."""
    rows = np.hstack([found.boxes, np.degrees(found.rest)]).tolist()
    return np.array([cv2.boxPoints((row[:2], row[2:4], row[4])) for row in rows]).reshape(-1, 8)
