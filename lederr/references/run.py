"""Run one named reference, or reuse what it saved."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from lederr.references.frozen import run_frozen
from lederr.references.images import require_images
from lederr.references.loading import load_model, loader_of, require_models
from lederr.references.selftrained.plan import Plan
from lederr.references.settings import ReferenceSettings, SiglipSettings
from lederr.references.store import (
    Predicted,
    Receipt,
    begin,
    current_receipt,
    earlier_predictions,
    image_identity,
    kept_folder,
    model_identity,
    save,
)
from lederr.structures import Dataset, Task
from lederr.structures.dataset import load_readable
from lederr.structures.studied import image_key
from lederr.support.locks import sole_writer
from lederr.support.progress import say
from lederr.support.seeds import digest
from lederr.support.workers import Workers

SELF, SIGLIP = "self", "siglip"
EMBEDDINGS = ".embeddings"  # beside the predictions for whole images
_METHOD = "0.1.0"  # the last release whose change to a reference made saved predictions out of date


def file_name(name: str, task: Task) -> str:
    """What a reference's predictions are called in an audit's folder."""
    path = Path(name).resolve()
    plain = re.sub(r"[^\w.-]+", "-", path.stem if loader_of(name).suffixes else path.name).strip(".-") or "model"
    return plain if task is Task.SEMANTIC else f"{plain}.json"


def run_reference(
    name: str,
    dataset: Dataset,
    training: Dataset,
    out: Path,
    settings: ReferenceSettings,
    workers: Workers,
    seed: int,
    siglip: SiglipSettings | None = None,
) -> Receipt:
    """Predict the images of `dataset` into `out`. `self` learns from the labels of `training`.

    For whole images, `siglip` is a reference of that name, and lends `self` its embeddings.
    """
    require_images(name, dataset)
    is_whole, lent = dataset.task is Task.CLASSES, [model_identity(siglip.model)] if siglip else []
    if name == SELF:
        made_from: Iterable[object] = chain(_self_inputs(training, settings, seed), lent)
    else:
        made_from = [*lent, siglip.prompt] if siglip else [*_model_inputs(name, settings)]
    images = (image_identity(entry.image) for entry in dataset.entries)
    shared = _METHOD, dataset.task.value, dataset.classes.names, dataset.classes.ids, settings.min_score
    key = first_key = digest(chain(shared, images, made_from))  # as the first release made it
    if name == SELF:
        key = digest([first_key, settings.self.layers, settings.self.retrain_at])
    if receipt := current_receipt(out, key) or current_receipt(out, first_key):
        say(f"{name}: reusing {out}")
        return receipt

    require_models(name)
    with sole_writer(kept_folder(out)):
        shards, plan = begin(out, key, dataset.task), None
        if name == SELF and not is_whole:
            recipe = digest([*shared, training.classes.names, *_self_recipe(settings, seed), settings.self.layers])
            plan = Plan.of(training, recipe, kept_folder(out), settings.self, seed)
        model = plan.studied.hash if plan else key if name == SELF else digest([*shared, *made_from])
        coverage, earlier = earlier_predictions(out, model, dataset)
        keys = [image_key(entry.image) for entry in dataset.entries]
        reused = {at: earlier[key] for at, key in enumerate(keys) if key in earlier}
        left = {at: entry.image for at, entry in enumerate(dataset.entries) if entry.image.path and at not in reused}
        if reused:
            say(f"{name}: {len(reused):,} images keep their predictions, and {len(left):,} get new ones")
        elif plan and not plan.heads():
            say(plan.forecast(settings.self, list(left.values())))
        predicted: Predicted = ()
        if left or coverage is None:
            if workers.cluster is None and _wants_one_process(name, settings):
                workers = replace(workers, processes=1)
            workers.check()
            if plan:
                from lederr.references.selftrained.run import run_self

                coverage, predicted = run_self(left, training, plan, shards, settings, workers)
            elif name == SELF or siglip:
                from lederr.references.whole.run import run_probe, run_siglip

                kept = settings.self.cache or out.parent / EMBEDDINGS
                if name != SELF and siglip:
                    coverage, predicted = run_siglip(left, dataset.classes.names, siglip, kept, settings, workers)
                else:
                    models = [settings.self.backbone, *([siglip.model] if siglip else [])]
                    coverage, predicted = run_probe(left, training, models, kept, settings, workers, seed)
            else:
                coverage, predicted = run_frozen(name, left, dataset, shards, settings, workers)
        layers = chain(((at, stored.load()) for at, stored in reused.items()), predicted)
        receipt = save(out, shards, dataset, model, keys, coverage, layers)
    load_model.cache_clear()
    return receipt


def _wants_one_process(name: str, settings: ReferenceSettings) -> bool:
    """An accelerator holds one copy of the model. Another runtime than ours spreads its work over the cores itself."""
    if not loader_of(name).needs_extra:
        return True
    from lederr.support.device import pick_device

    return pick_device(settings.device).type != "cpu"


def _self_recipe(settings: ReferenceSettings, seed: int) -> tuple[object, ...]:
    return SELF, seed, model_identity(settings.self.backbone), replace(settings.self, backbone="", cache=None)


def _self_inputs(training: Dataset, settings: ReferenceSettings, seed: int) -> Iterator[object]:
    yield from _self_recipe(settings, seed)
    for sample in load_readable(training.entries):
        yield image_identity(sample.image)
        yield [(region.category, region.box, region.outline, region.crowd) for region in sample.labels.regions]
        yield sample.labels.class_map


def _model_inputs(name: str, settings: ReferenceSettings) -> Iterator[object]:
    yield from (model_identity(name), sorted(settings.aliases.items()), settings.max_side)
    yield from filter(None, [settings.side])
    if (loader := loader_of(name)).inputs:
        require_models(name)
        yield from loader.get(loader.inputs)(name, settings)
