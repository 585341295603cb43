"""The viewer that a dataset trusts most, chosen in a trial on its labels."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lederr.detectors.candidates import Scope
from lederr.detectors.evidence.table import Columns
from lederr.detectors.keeping import Departed, Keeper
from lederr.detectors.opinions.opinion import Opinion, Trust, Viewer
from lederr.detectors.opinions.settings import OpinionSettings
from lederr.formats.images import readable_image
from lederr.noise import misdrawn
from lederr.references.store import model_identity
from lederr.structures import ImageInfo, Layer, Region, Sample, Task
from lederr.support.errors import InputError, has_models
from lederr.support.progress import track
from lederr.support.seeds import digest, generator
from lederr.support.workers import Workers

_LEAST_SEPARATION, _MOST_SEPARATION = 1.0, 2.5  # the latter is more than SAM is ever seen to reach
_LEAD_A_DOUBLING = 0.5
_TRIAL_LABELS = 60
_TRIAL_LABELS_AN_IMAGE = 6
_MEASURES = ("iou", "growth", "habit")


@dataclass(frozen=True)
class Witness:
    """Only the best viewer is heard: a lesser one's failures drown what it adds."""

    viewer: Viewer
    trust: Trust
    departed: Departed = field(default_factory=Departed)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.viewer.name}_{measure}" for measure in _MEASURES)

    def __call__(self, image: ImageInfo, labels: Sequence[Region], fold: int) -> Opinion | None:
        """None where there is no label, or the image cannot be read."""
        pixels = readable_image(image) if labels else None
        return None if pixels is None else self.viewer(pixels, labels, self.departed.fold_of(image, fold))

    def evidence(self, opinion: Opinion) -> Columns:
        return {name: getattr(opinion, measure) for name, measure in zip(self.columns, _MEASURES, strict=True)}


def choose_witness(
    samples: Sequence[tuple[int, Sample]],
    images: int,
    scope: Scope,
    settings: OpinionSettings,
    seed: int,
    notices: list[str],
    keeper: Keeper,
    workers: Workers,
) -> Witness | None:
    """Train and try the viewers on samples with their folds, which stand for a dataset of so many `images`."""
    with_masks = scope.task is Task.INSTANCES
    drawn = ((fold, one, [label for label in one.labels.regions if not label.crowd]) for fold, one in samples)
    samples = [(fold, Sample(one.image, Layer(tuple(own)))) for fold, one, own in drawn if own and one.image.path]
    is_wanted = settings.inspector.enabled or settings.sam.enabled
    if not is_wanted or sum(len(one.labels.regions) for _, one in samples) < settings.min_labels:
        return None
    if not has_models():
        cause = 'With the `models` extra (pip install ".[models]"), the pixels would judge and redraw each shape too.'
        notices.append(cause)
        return None

    from lederr.detectors.opinions.inspector import FOLDS, Inspector
    from lederr.detectors.opinions.sam import SamViewer
    from lederr.detectors.opinions.training import train_inspector

    def kept(name: str, train: Callable[[], Any], *more: object) -> tuple[Any, Departed]:
        folded = ((fold % FOLDS, sample) for fold, sample in samples)
        recipe = [replace(settings, device=""), with_masks, seed, *more]
        return keeper.trained(name, recipe, folded, scope.classes.names, train)

    best, bar = None, _LEAST_SEPARATION
    train = partial(train_inspector, samples, scope.classes, with_masks, settings, seed, workers)
    state, departed = kept("inspector", train) if settings.inspector.enabled else (None, Departed())
    if state:
        inspector = Inspector.of(state, with_masks, settings.device)
        trust = _trial(inspector, samples, 10 * _TRIAL_LABELS, with_masks, seed)
        if trust.separation > bar:
            best, bar = Witness(inspector, trust, departed), trust.separation
    # SAM is slow, so the more images there are, the further it must lead.
    bar += _LEAD_A_DOUBLING * max(np.log2(images / settings.sam.easy_images), 0)
    if settings.sam.enabled and bar < _MOST_SEPARATION:
        weights = model_identity(settings.sam.model)  # a folder of that name may hold others by now
        masks = keeper.folder and keeper.folder / "sam" / digest([weights])[:16]
        sam = SamViewer(settings.sam.model, settings.device, settings.sam.side, with_masks, masks)
        try:
            trial = partial(_trial, sam, samples, _TRIAL_LABELS, with_masks, seed)
            trust = Trust(*kept("trial of SAM", lambda: astuple(trial()), weights)[0])
        except InputError as error:
            notices.append(f"The audit went on without SAM's opinion. {error}")
        else:
            if trust.separation > bar:
                best = Witness(sam, trust)
    return best


def _trial(viewer: Viewer, samples: Sequence[tuple[int, Sample]], count: int, with_masks: bool, seed: int) -> Trust:
    """Show it about `count` labels, each as it is and misdrawn."""
    rng, given, wrong = generator("trial", seed), [], []
    ways = (misdrawn.loose, misdrawn.tight, misdrawn.rough if with_masks else misdrawn.loose)
    shown = np.cumsum([min(len(one.labels.regions), _TRIAL_LABELS_AN_IMAGE) for _, one in samples])
    chosen = samples[: int(np.searchsorted(shown, count)) + 1]
    for fold, sample in track(chosen, f"Trying the {viewer.name}'s opinion", len(chosen)):
        regions, shape = sample.labels.regions, sample.image.shape
        labels = [regions[at] for at in rng.permutation(len(regions))[:_TRIAL_LABELS_AN_IMAGE]]
        copies = [ways[rng.integers(3)](one if with_masks else one.replace(outline=None), shape, rng) for one in labels]
        if (pixels := readable_image(sample.image)) is None:
            continue
        both, half = viewer(pixels, labels + copies, fold), len(labels)
        given.append(Opinion(both.iou[:half], both.growth[:half], ()))
        wrong.append(Opinion(both.iou[half:], both.growth[half:], ()))
    return Trust.of(given, wrong)
