"""Whether the default pretrained detector knows a dataset well enough to vote beside `self`."""

from functools import partial
from itertools import islice

import numpy as np

from lederr.formats.synonyms import match_names
from lederr.references.frozen import our_objects
from lederr.references.images import over_images
from lederr.references.loading import load_model, loading_from_hub, require_models
from lederr.references.settings import ReferenceSettings
from lederr.structures import VOID, Dataset, Sample, Task
from lederr.structures.content import shuffled
from lederr.structures.dataset import load_readable
from lederr.structures.overlap import region_iou
from lederr.support.errors import InputError
from lederr.support.workers import Workers

_SAMPLE, _TRIAL = 500, 12  # images
_LEAST_KNOWN = 0.25  # of the labels
_LEAST_FOUND = 0.4  # of those: a car from the air, or in a drawing, has only its name in common with the model's
_SURE = 0.5


def helpers_of_self(
    dataset: Dataset, settings: ReferenceSettings, seed: int, notices: list[str], workers: Workers
) -> list[str]:
    """Its name, if it has the classes of enough labels, and finds those in a few images."""
    name = settings.pretrained
    if name is None or dataset.task is Task.SEMANTIC:
        return []
    try:
        require_models(name)
        return [name] * _earns_a_vote(name, dataset, settings, seed, workers)
    except InputError as error:
        notices.append(f"The audit went on without a pretrained model's vote. {error}")
        return []


def _earns_a_vote(name: str, dataset: Dataset, settings: ReferenceSettings, seed: int, workers: Workers) -> bool:
    mapping = match_names(_class_names(name), dataset.classes.names, settings.aliases)
    if not (known := set(mapping) - {VOID}):
        return False
    entries = (dataset.entries[index] for index in shuffled(dataset, [], seed, Workers(1)))
    samples = list(load_readable(list(islice((entry for entry in entries if entry.image.path), _SAMPLE))))
    is_known = [[label.category in known for label in one.labels.regions] for one in samples]
    if sum(map(sum, is_known)) <= _LEAST_KNOWN * sum(map(len, is_known)):
        return False
    trial = [sample for sample, flags in zip(samples, is_known, strict=True) if any(flags)][:_TRIAL]
    return workers.call(partial(_share_found, name, trial, mapping, settings)) >= _LEAST_FOUND


def _class_names(name: str) -> list[str]:
    from transformers import AutoConfig

    from lederr.references.huggingface import class_names

    with loading_from_hub(name):
        return class_names(AutoConfig.from_pretrained(name, trust_remote_code=False))


def _share_found(name: str, samples: list[Sample], mapping: tuple[int, ...], settings: ReferenceSettings) -> float:
    model, found = load_model(name, settings, "trial"), list[np.bool_]()
    if Task.BOXES not in model.tasks:
        raise InputError(name, "is no detector, which reference.pretrained must be")
    images = {number: sample.image for number, sample in enumerate(samples)}
    seen = over_images(
        lambda _, pixels: our_objects(model.objects(pixels, _SURE, False), mapping, pixels),
        images,
        f"Trying {name}",
        Workers(1),
    )
    for number, layer in seen:
        for label in samples[number].labels.regions:
            if label.category in mapping and not label.crowd:
                same = [one for one in layer.regions if one.category == label.category]
                found.append(region_iou([label], same, images[number].shape, by_mask=False).max(initial=0) >= 0.5)
    load_model.cache_clear()
    return float(np.mean(found)) if found else 0
