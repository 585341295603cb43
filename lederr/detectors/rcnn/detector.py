"""A finished run as a detector."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from lederr.composite import View
from lederr.detectors.candidates import Candidates, Scope, propose
from lederr.detectors.candidates.base import Ints
from lederr.detectors.rcnn.findings import to_findings
from lederr.detectors.rcnn.folder import FINAL, SHARPENER, load_final
from lederr.detectors.rcnn.frames import with_coarse_probabilities
from lederr.detectors.rcnn.inference import CascadeOutput, detect
from lederr.detectors.rcnn.model import ErrorRCNN
from lederr.detectors.rcnn.probes import Probes, candidate_crops
from lederr.detectors.rcnn.settings import InferenceSettings
from lederr.detectors.sharpening.sharpener import Sharpener
from lederr.formats.images import read_image
from lederr.references.images import Pixels
from lederr.structures import Dataset, Finding, Sample
from lederr.structures.masks import Crop
from lederr.support.device import autocast, computes_in, pick_device, pick_dtype
from lederr.support.errors import InputError
from lederr.support.files import content_hash
from lederr.support.workers import Workers


class CascadeDetector:
    """It is light to pickle: each process loads the Cascade's weights from the run's folder, once."""

    columns: tuple[str, ...] = ()
    in_process = True

    def __init__(
        self, run: Path, inference: InferenceSettings | None = None, device: str = "auto", precision: str | None = None
    ) -> None:
        self.card, state = load_final(run)
        self._sharpener_state = state.get(SHARPENER)
        self.run, self.device = run.absolute(), device
        self.weights_hash = content_hash(run / FINAL)
        self.inference = inference or self.card.inference
        self.precision = precision or self.card.trained_with.get("solver", {}).get("precision", "auto")
        self.needs_images = self.card.composite.image
        self.notices: list[str] = []

    def fit(self, dataset: Dataset, workers: Workers) -> None:
        """Nothing is learned: the dataset's classes are matched to the run's."""
        self.scope = Scope.of(dataset, self.card.min_area)
        self.painter = self.card.painter(dataset.task, dataset.classes, self.run)
        state = self._sharpener_state
        self.sharpener = Sharpener.from_state(state, self.scope, self.device) if state else None

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        return list(map(self._find, samples))

    def _find(self, sample: Sample) -> list[Finding]:
        sample = with_coarse_probabilities(self.sharpener.beside_things(sample) if self.sharpener else sample)
        candidates = propose([sample], self.scope)
        crops = candidate_crops(candidates, rows := np.arange(len(candidates)))
        found = self.detect(sample, read_image(sample.image) if self.needs_images else None, candidates, rows, crops)
        return [finding.replace(evidence=b"") for finding in to_findings(found, candidates, crops, self.inference)]

    def detect(
        self, sample: Sample, pixels: Pixels | None, candidates: Candidates, rows: Ints, crops: Sequence[Crop]
    ) -> CascadeOutput:
        """`rows` are the sample's candidates, and `crops` their pixels."""
        model = _load_model(self.run, self.weights_hash, pick_device(self.device, "runtime.device"))
        view = View.whole(sample.image.shape, self.card.max_side)
        composite = self.painter.paint(view.sample(sample), None if pixels is None else view.pixels(pixels))
        dtype = pick_dtype(model.device, self.precision, allow_fp16=True)
        # A GPU's run may be audited on a laptop, where a narrow type is emulated and only slower.
        with autocast(model.device, dtype if computes_in(model.device, dtype) else torch.float32):
            found = detect(model, composite, Probes.of(candidates, rows, crops, view.scale), self.inference)
        return found.scaled_back(view.scale)


@lru_cache(maxsize=2)
def _load_model(run: Path, weights_hash: str, device: torch.device) -> ErrorRCNN:
    card, state = load_final(run)
    if content_hash(run / FINAL) != weights_hash:
        raise InputError(run / FINAL, "has changed since the audit began")
    model = ErrorRCNN(card)
    model.load_state_dict(state["weights"])
    return model.to(device)
