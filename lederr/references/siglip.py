"""The opinion of SigLIP (arXiv 2303.15343) on crops and on whole images, with the class names as prompts.

It never trained on these labels, so it does not share their mistakes.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from lederr.references.loading import loading_from_hub
from lederr.references.settings import SiglipSettings
from lederr.references.voting.opinion import Claim, CropVoter, Place, ask, with_margin
from lederr.structures import Box, Dataset
from lederr.structures.boxes import Floats
from lederr.support.device import pick_device, pick_dtype
from lederr.support.seeds import generator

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
            crops = [picture.crop(with_margin(box, picture.size)) for box in boxes[start : start + _BATCH]]
            inputs = self.processor.image_processor(crops, return_tensors="pt").pixel_values
            seen = self.model.vision_model(pixel_values=inputs.to(self.device, self.model.dtype)).pooler_output
            rows.append(self.of_vectors(seen))
        return np.concatenate(rows)

    @torch.inference_mode()
    def of_vectors(self, vectors: torch.Tensor | NDArray[np.float32]) -> Floats:
        """The same from (N, D) embeddings."""
        seen = torch.nn.functional.normalize(torch.as_tensor(vectors).to(self.device).float())
        logits = seen @ self.texts.T * self.model.logit_scale.float().exp()
        return logits.softmax(1)[:, : -len(_NOTHING)].double().cpu().numpy()


def siglip_on_crops(settings: SiglipSettings, names: Sequence[str], device: str, seed: int) -> CropVoter:
    model, random = Siglip(settings, names, device), generator(seed, "siglip")

    def chances(dataset: Dataset, claims: Mapping[Place, Claim]) -> dict[Place, Floats]:
        return ask(model.chances, dataset, {place: claim.box for place, claim in claims.items()}, "SigLIP")

    return CropVoter(settings.model, chances, lambda labels: labels[random.choice(len(labels))], settings.top)
