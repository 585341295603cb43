"""A second opinion on the top findings from SigLIP (arXiv 2303.15343), with the class names as prompts.

It never trained on these labels, so it does not share their mistakes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from lederr.references.loading import loading_from_hub
from lederr.references.settings import SiglipSettings
from lederr.references.voting.opinion import TRIAL_IMAGES, add_opinion, ask, top_findings, weigh_opinion
from lederr.structures import Box, Dataset, Finding, Kind, Region
from lederr.structures.boxes import Floats, box_array
from lederr.structures.content import InOrder
from lederr.structures.dataset import Entry, load_readable
from lederr.structures.maps import map_regions
from lederr.structures.overlap import box_iou
from lederr.support.device import pick_device, pick_dtype
from lederr.support.seeds import generator

_TRIALS = 64  # unflagged labels that it is tested on
_MARGIN = 0.15  # of a box's longer side
_LEAST_SIDE = 32
_BATCH = 16
_NOTHING = ("a photo of an empty background.", "a blurry texture.")


class Siglip:
    def __init__(self, settings: SiglipSettings, names: Sequence[str], device: str) -> None:
        self.device = pick_device(device)
        prompts = [settings.prompt.replace("{}", name.replace("_", " ")) for name in names]
        with loading_from_hub(settings.model), torch.inference_mode():
            self.processor = transformers.AutoProcessor.from_pretrained(settings.model, trust_remote_code=False)
            model = transformers.AutoModel.from_pretrained(
                settings.model, dtype=pick_dtype(self.device), trust_remote_code=False
            )
            self.model = model.to(self.device).eval()
            # It was trained on lower-case texts that are padded to their full length.
            length = self.model.config.text_config.max_position_embeddings
            texts = [text.lower() for text in (*prompts, *_NOTHING)]
            tokens = self.processor.tokenizer(
                texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
            ).input_ids.to(self.device)
            parts = [self.model.text_model(input_ids=part).pooler_output for part in tokens.split(64)]
            self.texts = torch.nn.functional.normalize(torch.cat(parts).float())

    @torch.inference_mode()
    def chances(self, pixels: NDArray[np.uint8], boxes: Sequence[Box]) -> Floats:
        """(N, C) for each box. What a row leaves of 1 is the chance that it shows none of the classes."""
        picture, rows = Image.fromarray(pixels), []
        for start in range(0, len(boxes), _BATCH):
            crops = [picture.crop(_with_margin(box, picture.size)) for box in boxes[start : start + _BATCH]]
            inputs = self.processor.image_processor(crops, return_tensors="pt").pixel_values
            seen = self.model.vision_model(pixel_values=inputs.to(self.device, self.model.dtype)).pooler_output
            logits = torch.nn.functional.normalize(seen.float()) @ self.texts.T * self.model.logit_scale.float().exp()
            rows.append(logits.softmax(1)[:, : -len(_NOTHING)].double().cpu().numpy())
        return np.concatenate(rows)


def second_opinion(
    dataset: Dataset,
    findings: list[list[Finding]],
    settings: SiglipSettings,
    device: str,
    order: Sequence[int],
    seed: int,
) -> tuple[list[list[Finding]], dict[str, Any]]:
    """The findings with the top ones reordered, and SigLIP's row for the table of weights."""
    model = Siglip(settings, dataset.classes.names, device)
    top = top_findings(findings, settings.top)
    asked = {place: findings[place[0]][place[1]] for place in top}
    asked = {place: finding for place, finding in asked.items() if finding.kind is not Kind.MISPLACED}
    trials = _unflagged(dataset, findings, order, seed)
    # A trial is filed under its entry as finding -1, so that each image is read once.
    boxes = {place: finding.region.box for place, finding in asked.items()}
    chances = ask(model.chances, dataset, boxes | {(at, -1): label.box for at, label in trials.items()}, "SigLIP")
    tested = [(chances.pop((index, -1)), label.category) for index, label in trials.items() if (index, -1) in chances]
    accuracy, weight = weigh_opinion(tested)
    row = {"name": settings.model, "weight": round(weight, 4), "accuracy": round(accuracy, 4), "findings": len(chances)}
    coverage = {"images": len({index for index, _ in chances}), "classes": len(dataset.classes)}
    return add_opinion(findings, top, chances, weight), row | coverage


def _unflagged(dataset: Dataset, findings: list[list[Finding]], order: Sequence[int], seed: int) -> dict[int, Region]:
    """Entry -> one random label that no likely finding touches."""
    random = generator(seed, "siglip")
    chosen: dict[int, Region] = {}
    for index in order[:TRIAL_IMAGES]:
        flagged = box_array([finding.region for finding in findings[index] if finding.score >= 0.5])
        labels = _labels(dataset, dataset.entries[index])
        clear = np.flatnonzero(box_iou(box_array(labels), flagged).max(1, initial=0) < 0.5)
        if len(clear) and len(chosen) < _TRIALS:
            chosen[index] = labels[random.choice(clear)]
    return chosen


def _labels(dataset: Dataset, entry: Entry) -> list[Region]:
    for sample in load_readable([Entry(entry.image, InOrder(entry.labels, dataset.classes.names))]):
        if sample.labels.class_map is None:
            return [label for label in sample.labels.regions if not label.crowd]
        parts = map_regions(sample.labels.class_map, dataset.classes.things, _LEAST_SIDE**2 // 8)
        return [Region(category, crop.box) for category, crop in parts]
    return []


def _with_margin(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Some context around the box, and no thinner than one to two, as the crop is then stretched to a square."""
    centre, sides = np.add(box[:2], box[2:]) / 2, np.subtract(box[2:], box[:2])
    sides = np.maximum(sides + 2 * _MARGIN * sides.max(), _LEAST_SIDE)
    sides = np.maximum(sides, sides.max() / 2)
    left, top = np.clip(centre - sides / 2, 0, np.subtract(size, 1)).astype(int).tolist()
    right, bottom = np.clip(np.ceil(centre + sides / 2), (left + 1, top + 1), size).astype(int).tolist()
    return left, top, right, bottom
