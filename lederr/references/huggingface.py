"""Detectors, segmenters and classifiers from Hugging Face, by name or folder."""

from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lederr.references.loading import loading_from_hub
from lederr.references.processor import Processor, not_too_thin
from lederr.references.settings import ReferenceSettings
from lederr.references.tiling import in_tiles
from lederr.structures import Region, Task
from lederr.structures.masks import Crop
from lederr.support.device import autocast, pick_device
from lederr.support.errors import InputError

# These give a class and a mask for each query, from which any task's output follows.
_QUERY_SEGMENTERS = ("detr", "maskformer", "mask2former")
# These measure boxes against the padded input. In DETR and its nearest kin that depends on the weights: the original
# ones measure against the image, and those trained through a padding processor against the input.
_BLIND_TO_PADDING = ("yolos", "rt_detr", "rt_detr_v2", "d_fine", "maskformer", "mask2former")


def open_model(name: str, settings: ReferenceSettings) -> "Classifier | HuggingFaceModel":
    device = pick_device(settings.device)
    with loading_from_hub(name):
        model, tasks = _load(name)
    _prepare_for_mixed_precision(model, model.config.num_labels)
    model.to(device).eval()
    with loading_from_hub(name):
        if Task.CLASSES in tasks:
            return Classifier(name, model, device)
        return HuggingFaceModel(name, model, tasks, device, settings.max_side)


class Classifier:
    tasks = frozenset({Task.CLASSES})

    def __init__(self, name: str, model: Any, device: torch.device) -> None:
        self.model, self.device, self.names = model, device, class_names(model.config)
        self.processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        self.is_multi_label = model.config.problem_type == "multi_label_classification" or len(self.names) == 1

    @torch.inference_mode()
    def chances(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """It sees what it was tested on, which may be a crop of the middle."""
        inputs = self.processor(images=not_too_thin(pixels), return_tensors="pt").to(self.device)
        with autocast(self.device):
            logits = self.model(**inputs).logits[0].float()
        return (logits.sigmoid() if self.is_multi_label else logits.softmax(0)).cpu().numpy()


class HuggingFaceModel:
    def __init__(self, name: str, model: Any, tasks: frozenset[Task], device: torch.device, max_side: int) -> None:
        self.model, self.tasks, self.device, self.max_side = model, tasks, device, max_side
        may_pad = Task.BOXES not in self.tasks or self.model.config.model_type in _BLIND_TO_PADDING
        self.processor = Processor(name, may_pad)
        self.by_query = Task.INSTANCES in self.tasks
        self.names = class_names(self.model.config)

    @torch.inference_mode()
    def objects(self, pixels: NDArray[np.uint8], min_score: float, with_masks: bool) -> list[Region]:
        outputs, shape = self._run(pixels), (pixels.shape[0], pixels.shape[1])
        if not self.by_query:
            left, top, right, bottom = self.processor.canvas(shape).tolist()
            sizes = [(bottom - top, right - left)]
            found = self.processor.own.post_process_object_detection(outputs, min_score, target_sizes=sizes)[0]
            boxes = np.add(found["boxes"].float().cpu().numpy(), (left, top, left, top))
            rows = zip(found["labels"].tolist(), boxes.tolist(), found["scores"].tolist(), strict=True)
            return [Region(category, tuple(box), score=score) for category, box, score in rows]

        regions, (chances, masks) = [], _queries(outputs)
        for classes, logits in zip(chances, self.processor.without_padding(masks, shape), strict=True):
            if classes.max() < min_score or logits.max() <= 0:
                continue
            score = float(classes.max() * logits[logits > 0].sigmoid().mean())
            mask = functional.interpolate(logits[None, None], shape, mode="bilinear")[0, 0] > 0
            crop, category = Crop.tight(mask.cpu().numpy()), int(classes.argmax())
            if score >= min_score:
                regions.append(Region(category, crop.box, crop.rle(shape) if with_masks else None, score))
        return regions

    def probabilities(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        window = self.processor.window
        return in_tiles(self._segment, pixels, window, self.max_side) if window else self._segment(pixels)

    @torch.inference_mode()
    def _segment(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        outputs = self._run(pixels)
        if self.by_query:
            classes, logits = _queries(outputs)
            votes = torch.einsum("qc,qhw->chw", classes, logits.sigmoid())
            chances = votes / votes.sum(0).clamp(min=1e-6)
        else:
            chances = outputs.logits[0].float().softmax(0)
        return self.processor.without_padding(chances, (pixels.shape[0], pixels.shape[1])).cpu().numpy()

    def _run(self, pixels: NDArray[np.uint8]) -> Any:
        inputs = self.processor(pixels).to(self.device)
        with autocast(self.device):
            return self.model(**inputs)


def _load(name: str) -> tuple[Any, frozenset[Task]]:
    """The model, and its tasks. `architectures` may be absent or name a class of its author's, so it is only a hint."""
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    heads = [
        (transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING, frozenset({Task.BOXES})),
        (transformers.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING, frozenset({Task.SEMANTIC})),
    ]
    if config.model_type in _QUERY_SEGMENTERS:
        heads.append((transformers.MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING, frozenset(Task) - {Task.CLASSES}))
    heads.append((transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING, frozenset({Task.CLASSES})))
    found = [(mapping[type(config)], tasks) for mapping, tasks in heads if type(config) in mapping]
    kinds = [(kind, tasks) for own, tasks in found for kind in (own if isinstance(own, tuple) else [own])]
    stated = config.architectures or []
    for kind, tasks in sorted(kinds, key=lambda one: one[0].__name__ not in stated):
        model, report = kind.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
        # transformers fills a head that the checkpoint lacks with random weights.
        lacks_head = any("backbone" not in key and "encoder" not in key for key in report["missing_keys"])
        if kind.__name__ in stated or not lacks_head:
            return model, tasks
    sort = [*stated, config.model_type][0]
    raise InputError(name, f"is a {sort}, not a detector, segmenter or classifier that lederr can run")


def class_names(config: Any) -> list[str]:
    labels = [config.id2label.get(index, "") for index in range(max(config.id2label) + 1)]
    return ["" if label == "N/A" else label for label in labels]  # DETR's gaps in COCO's ids


class _Float32Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        with torch.autocast(inputs.device.type, enabled=False):
            return super().forward(inputs.float())


def _prepare_for_mixed_precision(model: nn.Module, classes: int) -> None:
    """Swap two kinds of layer for ones that compute the same."""
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if "FrozenBatchNorm" in type(layer).__name__:
                # These widen every feature map to float32 and back, which doubles DETR's time on a CPU.
                norm = nn.BatchNorm2d(len(layer.weight))
                norm.load_state_dict(layer.state_dict(), strict=False)
                setattr(parent, name, norm)
            elif isinstance(layer, nn.Linear) and layer.out_features in (4, classes, classes + 1):
                # In bfloat16 a box would be off by pixels, and scores would tie.
                exact = _Float32Linear(layer.in_features, layer.out_features, layer.bias is not None)
                exact.load_state_dict(layer.state_dict())
                setattr(parent, name, exact)


def _queries(outputs: Any) -> tuple[Tensor, Tensor]:
    """(Q, C) class probabilities, without "no object", and (Q, h, w) mask logits."""
    keys = ("logits", "pred_masks") if "pred_masks" in outputs else ("class_queries_logits", "masks_queries_logits")
    classes, masks = (outputs[key][0].float() for key in keys)
    return classes.softmax(1)[:, :-1], masks
