"""A user's Python function as a reference. Nothing tells when it has changed, so it runs in every audit."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from lederr.formats.options import DataOptions
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.answers import read_answers
from lederr.formats.predictions.arrays import resized_values
from lederr.references.images import Pixels, over_images, require_images
from lederr.references.settings import ReferenceSettings
from lederr.references.store import Coverage, Receipt, begin, kept_folder, save
from lederr.structures import VOID, Dataset, ImageInfo, Layer
from lederr.support.errors import InputError
from lederr.support.locks import sole_writer
from lederr.support.workers import Workers

Function = Callable[[Pixels], Any]


def name_of(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__).strip("<>")


def run_function(
    function: Function, dataset: Dataset, out: Path, settings: ReferenceSettings, options: DataOptions, is_alone: bool
) -> Receipt:
    """What it returns is read as any model's saved predictions are, and is then saved as a reference's."""
    require_images(name := name_of(function), dataset)
    images: Mapping[int, ImageInfo] = {at: entry.image for at, entry in enumerate(dataset.entries) if entry.image.path}

    def answer(image: ImageInfo, pixels: Pixels) -> Any:
        try:
            answer = _call(function, pixels, settings.min_score)
            return list(answer) if isinstance(answer, Iterator) else answer
        except InputError:
            raise
        except Exception as error:
            error.add_note(f"lederr had given {name} the image {image.name}, as an RGB array of {pixels.shape}.")
            raise

    with sole_writer(kept_folder(out)):
        shards = begin(out, "function", dataset.task)
        with TemporaryDirectory(dir=shards.folder) as scratch:
            matching = Matching(
                source=Path(name), dataset=dataset, options=options, strict=is_alone, aliases=settings.aliases
            )
            # One at a time and in this process: the function may hold a GPU, or state of its own.
            answers = over_images(answer, images, name, Workers(1))
            read = read_answers(matching, answers, Path(scratch))
            notices = [*read.notices, *(f"{name}: {fault.cause}: {fault.detail}" for fault in read.faults[:3])]
            layers = ((at, _claims_of(layer.load())) for at, layer in enumerate(read.layers) if layer)
            coverage = Coverage(read.covered, read.has_outlines, tuple(notices))
            return save(out, shards, dataset, "", [""] * len(dataset.entries), coverage, layers)


def _call(function: Any, pixels: Pixels, min_score: float) -> Any:
    bare, given = (function.func, function.keywords) if isinstance(function, partial) else (function, {})
    owner = getattr(bare, "__self__", bare)
    if type(owner).__module__.startswith("ultralytics."):  # it would take an array for BGR, and say nothing
        return function(pixels[..., ::-1], **{"conf": min_score, "verbose": False} | given)
    return function(np.array(pixels))


def _claims_of(layer: Layer) -> Layer:
    """Only the labels' classes are saved. Where another class won, the best of them must not win in its place."""
    if layer.probabilities is None or layer.class_map is None:
        return layer
    _, height, width = layer.probabilities.shape
    return Layer(probabilities=layer.probabilities * resized_values(layer.class_map != VOID, (height, width)))
