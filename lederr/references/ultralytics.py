"""An Ultralytics checkpoint. That package is under the AGPL, so it is imported only here, and only for one."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from lederr.references.images import Pixels
from lederr.references.letterbox import Letterbox, turned
from lederr.references.loading import loading
from lederr.references.settings import ReferenceSettings
from lederr.references.suppression import MOST_OBJECTS, MOST_OVERLAP
from lederr.structures import Region, Task
from lederr.support.device import pick_device
from lederr.support.errors import InputError

_BOXES, _OUTLINES = frozenset({Task.BOXES}), frozenset({Task.BOXES, Task.INSTANCES})
_WHOLE = frozenset({Task.CLASSES})
_TASKS = {"detect": _BOXES, "pose": _BOXES, "segment": _OUTLINES, "obb": _OUTLINES, "classify": _WHOLE}
# Unless the user has set them: no usage reports, no installing, and no code from a checkpoint.
_SWITCHES = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "ULTRALYTICS_SAFE_LOAD": "1"}


class UltralyticsModel:
    is_multi_label = False

    def __init__(self, name: str, settings: ReferenceSettings) -> None:
        self._options = {"device": pick_device(settings.device), "iou": MOST_OVERLAP, "max_det": MOST_OBJECTS}
        self._options |= {"rect": False, "verbose": False}  # padded to a square, as in its training and its exports
        self._options |= {"imgsz": settings.side} if settings.side else {}
        with _contained(), loading(name):
            from ultralytics import YOLO

            self._model = _loaded(YOLO, name)
            if self._model.task not in _TASKS:
                known = "detect, segment, obb, pose and classify"
                raise InputError(name, f"is a model for the task {self._model.task}; lederr runs those for {known}")
            self._predict(np.zeros((32, 32, 3), np.uint8), 0.99)  # the first call sets it up
        self.tasks = _TASKS[self._model.task]
        self.names = [str(self._model.names[index]) for index in range(len(self._model.names))]

    def objects(self, pixels: Pixels, min_score: float, with_masks: bool) -> list[Region]:
        result = self._predict(pixels, min_score)
        found = result.boxes if result.obb is None else result.obb
        claims = list(zip(found.cls.int().tolist(), found.conf.tolist(), strict=True))
        if result.obb is not None:
            rings = zip(claims, found.xyxyxyxy.flatten(1).tolist(), strict=True)
            return [turned(category, ring, score, with_masks) for (category, score), ring in rings]
        boxes = zip(claims, found.xyxy.tolist(), strict=True)
        regions = [Region(category, tuple(box), score=score) for (category, score), box in boxes]
        if not with_masks or not regions:
            return regions
        letterbox = Letterbox.fitted(result.orig_shape, tuple(result.masks.data.shape[1:]))
        planes = (mask.float().cpu().numpy() for mask in result.masks.data)
        return list(filter(None, map(letterbox.masked, regions, planes)))

    def chances(self, pixels: Pixels) -> NDArray[np.float32]:
        return self._predict(pixels, 0).probs.data.float().cpu().numpy()

    def _predict(self, pixels: Pixels, min_score: float) -> Any:
        return self._model.predict(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), conf=min_score, **self._options)[0]


def _loaded(kind: Any, name: str) -> Any:
    """From a copy: Ultralytics drops a path's apostrophes, takes `yolov5s.pt` for another model, and downloads that."""
    stem = Path(name).stem.replace("'", "")  # it tells some sorts of model by this
    try:
        with TemporaryDirectory() as scratch:
            return kind(str(shutil.copyfile(name, Path(scratch, f"{stem}.copy.pt"))))
    except (TypeError, KeyError, AttributeError, OSError) as error:
        cause = "is damaged, or is no checkpoint of the `ultralytics` package: YOLOv5's own repository writes another"
        remedy = "Export it to ONNX, or if you trust it and it has layers of its own, set ULTRALYTICS_SAFE_LOAD=0"
        raise InputError(name, f"{cause}. {remedy}") from error


@contextmanager
def _contained() -> Iterator[None]:
    """Ultralytics sets the threads and the printing of the whole process, and replaces Pillow's opener."""
    threads = torch.get_num_threads(), cv2.getNumThreads()
    with (
        patch.dict(os.environ, _SWITCHES | dict(os.environ)),
        patch.object(Image, "open", Image.open),
        np.printoptions(),
        redirect_stdout(sys.stderr),
    ):
        try:
            yield
        finally:
            torch.set_num_threads(threads[0])
            cv2.setNumThreads(threads[1])
