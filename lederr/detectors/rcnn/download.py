"""Fetch a run's pretrained models into Hugging Face's cache: before any long work, and for nodes with no network."""

from dataclasses import replace

import numpy as np

from lederr.detectors.rcnn.backbone import TimmBackbone
from lederr.detectors.rcnn.settings import Recipe, TrainJob
from lederr.references.loading import loader_of, require_models
from lederr.references.run import SELF
from lederr.support.errors import InputError

_ADVICE = "If this machine has no network, first add download_only=true on one that has, with the same HF_HOME"


def download_models(job: TrainJob, recipe: Recipe) -> None:
    """Loading each is the one sure way to have all of its files."""
    try:
        if recipe.model.pretrained:
            TimmBackbone(recipe.model, recipe.composite.names, pretrained=True)
        if job.to_predict:
            _load_reference(job)
    except InputError as error:
        if job.download_only or not isinstance(error.__cause__, OSError):
            raise
        raise InputError(error.source, f"{error.cause.rstrip('.')}. {_ADVICE}") from error


def _load_reference(job: TrainJob) -> None:
    require_models(name := job.reference.model)
    if name == SELF:
        from lederr.references.selftrained.backbone import extract

        extract(
            job.reference.self.backbone, job.reference.self.layers, "cpu", np.zeros((64, 64, 3), np.uint8), (64, 64)
        )
    else:
        loader = loader_of(name)
        loader.get(loader.model)(name, replace(job.reference, device="cpu"))
