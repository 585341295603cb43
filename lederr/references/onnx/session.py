"""One image into an ONNX graph, in whatever type and order it takes it."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from lederr.structures.masks import Shape
from lederr.support.errors import InputError

Outputs = dict[str, NDArray[Any]]  # by name, in the graph's order

_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "int64": np.int64, "int32": np.int32}
_PADDING, _SIZES = "pixel_mask", "orig_target_sizes"  # beside the image in Hugging Face's DETR, and in RT-DETR
_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Session:
    def __init__(self, name: str, device: str) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        self.name, self._graph = name, onnxruntime.InferenceSession(name, options, _providers(device))
        self.metadata: dict[str, str] = self._graph.get_modelmeta().custom_metadata_map
        self.output_names = [output.name for output in self._graph.get_outputs()]
        self.output_ranks = [len(output.shape) for output in self._graph.get_outputs()]
        self._inputs = {one.name: one for one in self._graph.get_inputs()}
        images = [one for one in self._inputs.values() if one.name not in (_PADDING, _SIZES)]
        if len(images) != 1 or len(images[0].shape) != 4 or _type_of(images[0]) is None:
            taken = ", ".join(f"{one.name} {one.type} {one.shape}" for one in self._inputs.values())
            raise self.unknown(f"takes {taken}, not one batch of images in floats")
        self._image = images[0]
        batch, *sides = _fixed(self._image)
        self._is_planar = sides[2] not in (1, 3)
        self._batch, self._is_grey = batch or 1, sides[0 if self._is_planar else 2] == 1
        height, width = sides[1:] if self._is_planar else sides[:2]
        self.size: Shape | None = (height, width) if height and width else None

    def unknown(self, cause: str) -> InputError:
        remedy = "Save its predictions, or call it from a function: lederr.audit(..., reference=function)"
        return InputError(self.name, f"{cause}. lederr reads the usual exports of YOLO, DETR and classifiers. {remedy}")

    def run(self, image: NDArray[np.floating]) -> Outputs:
        """For (H, W, 3) values. Each output keeps the batch as its first axis."""
        height, width = image.shape[:2]
        image = image @ np.array([[0.299], [0.587], [0.114]]) if self._is_grey else image
        feed = {self._image.name: image.transpose(2, 0, 1) if self._is_planar else image}
        if _PADDING in self._inputs:
            sides = zip(_fixed(self._inputs[_PADDING])[1:], (height, width), strict=True)
            feed[_PADDING] = np.ones([fixed or own for fixed, own in sides])
        if _SIZES in self._inputs:
            feed[_SIZES] = np.array([width, height])
        batch = {key: np.array([one] * self._batch, _type_of(self._inputs[key])) for key, one in feed.items()}
        outputs = zip(self.output_names, self._graph.run(None, batch), strict=True)
        return {name: np.asarray(values, np.float32) for name, values in outputs}


def _providers(device: str) -> list[Any]:
    has_cuda, (kind, _, number) = _CUDA in onnxruntime.get_available_providers(), device.partition(":")
    if kind == "cuda" and not has_cuda:
        raise InputError(f"reference.device={device}", "needs onnxruntime-gpu in place of onnxruntime")
    return [(_CUDA, {"device_id": int(number or 0)}), _CPU] if has_cuda and kind != "cpu" else [_CPU]


def _fixed(value: Any) -> list[int]:
    """Its shape, with 0 for a side that may vary."""
    return [side if isinstance(side, int) and side > 0 else 0 for side in value.shape]


def _type_of(value: Any) -> Any:
    return _TYPES.get(value.type.removeprefix("tensor(").removesuffix(")"))
