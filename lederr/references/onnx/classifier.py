"""An image classifier: one output, with a number for each class."""

import numpy as np
from PIL import Image
from scipy.special import expit, softmax

from lederr.references.images import Pixels
from lederr.references.onnx.description import Description
from lederr.references.onnx.session import Session
from lederr.structures import Task
from lederr.structures.boxes import Floats

_USUAL_SIDE, _USUAL_CROP = 224, 0.875  # as in torchvision and timm


class Classifier:
    tasks = frozenset({Task.CLASSES})

    @staticmethod
    def reads(session: Session) -> bool:
        if session.output_ranks != [2]:
            return False
        [rows] = session.run(np.full((*(session.size or (640, 640)), 3), 0.45)).values()
        return rows.shape[1] != 7 or bool((rows[:, [0, 5]] % 1).any())  # YOLOv7's rows number an image and a class

    def __init__(self, session: Session, description: Description) -> None:
        self._session, self._description = session, description
        self._is_from_ultralytics = description.metadata.get("task") == "classify"
        processor = description.processor
        is_cropped = processor.get("do_center_crop", "crop_size" in processor)
        size, crop = (_sides(processor.get(key)) for key in ("size", "crop_size" if is_cropped else "size"))
        side = description.side
        self._size = session.size or ((side, side) if side else crop or (_USUAL_SIDE, _USUAL_SIDE))
        self._kept: float | None = processor.get("crop_pct") or _USUAL_CROP  # of the shorter side; None stretches it
        if self._is_from_ultralytics:
            self._kept = 1
        elif size and crop and "crop_pct" not in processor:
            self._kept = min(crop[0] / size[0], 1) if is_cropped else None

        blank = self._run(np.full((*self._size, 3), 114, np.uint8))
        self._gives_chances = bool(blank.min() >= 0 and blank.max() <= 1) and session.output_names != ["logits"]
        is_each_alone = description.is_multi_label or len(blank) == 1
        self.is_multi_label = bool(abs(blank.sum() - 1) > 0.02) if self._gives_chances else is_each_alone
        self.names = description.names_for(session.name, len(blank))

    def chances(self, pixels: Pixels) -> Floats:
        output = self._run(pixels)
        return output.clip(0, 1) if self._gives_chances else expit(output) if self.is_multi_label else softmax(output)

    def _run(self, pixels: Pixels) -> Floats:
        (height, width), frame = self._size, np.array(pixels.shape[1::-1])
        seen = np.array([width, height]) * min(frame / (width, height)) * self._kept if self._kept else frame
        box = np.clip([(frame - seen) / 2, (frame + seen) / 2], 0, frame).ravel().tolist()
        image = np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR, tuple(box))) / 255
        [rows] = self._session.run(image if self._is_from_ultralytics else self._description.normalised(image)).values()
        return rows[0].astype(float)


def _sides(size: object) -> tuple[int, int] | None:
    """A height and a width, from any of the ways in which a processor's config states them."""
    if isinstance(size, dict):
        size = (size["height"], size["width"]) if size.get("height") else size.get("shortest_edge")
    return (size, size) if isinstance(size, int) else size if isinstance(size, tuple) else None
