"""Masks from Segment Anything, prompted with boxes."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from lederr.references.loading import loading_from_hub
from lederr.structures import Box
from lederr.structures.masks import Crop
from lederr.support.device import autocast, pick_device

_BOXES_AT_ONCE = 16
_REACH = 0.1
_SIDE_STEP = 32


class Sam:
    """SAM, or SAM 2, which can look at fewer pixels a `side` than it was trained on."""

    def __init__(self, name: str, device: str, side: int) -> None:
        self.device = pick_device(device)
        with loading_from_hub(name):
            # SAM 2's checkpoints are those of its video model, which holds the image model.
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            family = "Sam2" if config.model_type.startswith("sam2") else "Sam"
            config, sizes = getattr(transformers, f"{family}Config").from_pretrained(name), {}
            if family == "Sam2":
                side = -(-side // _SIDE_STEP) * _SIDE_STEP
                config.prompt_encoder_config.image_size = side
                config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
                sizes = {"size": {"height": side, "width": side}, "target_size": side}
            model = getattr(transformers, f"{family}Model").from_pretrained(name, config=config)
            self.model = model.to(self.device).eval()
            self.processor = getattr(transformers, f"{family}Processor").from_pretrained(name, **sizes)

    @torch.inference_mode()
    def masks(self, pixels: NDArray[np.uint8], boxes: Sequence[Box], reach: float = _REACH) -> list[Crop]:
        """Each mask sticks out of its box by `reach` of a side at most."""
        prompts = [[[float(value) for value in box] for box in boxes]]
        inputs = self.processor(images=Image.fromarray(pixels), input_boxes=prompts, return_tensors="pt")
        sizes = [inputs[key] for key in ("original_sizes", "reshaped_input_sizes") if key in inputs]
        crops: list[Crop] = []
        with autocast(self.device):
            embeddings = self.model.get_image_embeddings(inputs["pixel_values"].to(self.device))
        for some in inputs["input_boxes"].float().to(self.device).split(_BOXES_AT_ONCE, 1):
            with autocast(self.device):
                logits = self.model(image_embeddings=embeddings, input_boxes=some, multimask_output=False).pred_masks
            for one in logits.float().cpu().split(1, 1):  # a full-size mask at a time, as images can be large
                mask = self.processor.post_process_masks(one, *sizes)[0][0, 0].numpy()
                crops.append(_near(mask, boxes[len(crops)], reach))
        return crops


load_sam = lru_cache(maxsize=1)(Sam)


def _near(mask: NDArray[np.bool_], box: Box, share: float) -> Crop:
    """Stray specks far from the box would otherwise stretch the new label."""
    reach = share * np.subtract(box[2:], box[:2]) + 1
    left, top = np.maximum(box[:2] - reach, 0).astype(int).tolist()
    right, bottom = np.ceil(box[2:] + reach).astype(int).tolist()
    return Crop.tight(mask[top:bottom, left:right], left, top)
