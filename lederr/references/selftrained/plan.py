"""What `self` learns from, and whether the heads of an earlier run still serve. Nothing here needs torch."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from lederr.references.selftrained.scale import BATCH_PIXELS, TOKEN, Scale
from lederr.references.settings import SelfSettings
from lederr.structures import Dataset, Entry, ImageInfo, Sample
from lederr.structures.boxes import areas, box_array
from lederr.structures.content import InOrder, layer_hash
from lederr.structures.dataset import load_readable
from lederr.structures.masks import Shape
from lederr.structures.studied import Studied
from lederr.support.errors import InputError
from lederr.support.files import content_hash, prune
from lederr.support.seeds import digest, stable_hash
from lederr.support.shards import read_shard, write_shard

SOURCE = "--reference self"
_PASSES, _LEAST_CAP, MOST_STEPS_ON_A_CPU = 1.5, 600, 3600
_WITNESSES = 5000  # images whose labels set the scale, and tell how much has changed
# With the default backbone and head: the arithmetic that takes as long as one token does, and one step.
_OPERATIONS_A_TOKEN, _OPERATIONS_A_STEP = 5.5e7, 1.05e10


@dataclass(frozen=True)
class Plan:
    entries: Sequence[Entry]  # the labelled images in a seeded order. Copies of one image are one, and so one fold
    studied: Studied  # what the heads have learned from, or will
    scale: Scale
    folder: Path
    folds: int
    seed: int

    @classmethod
    def of(cls, training: Dataset, recipe: str, folder: Path, settings: SelfSettings, seed: int) -> "Plan":
        """The plan in `folder` if its heads still serve; else a new one, which takes its place."""
        if not (entries := _by_content(training, seed)):
            raise InputError(SOURCE, "none of the labels' images was found; say where they are with --label-images")
        taught, sides = set[int](), []

        def witnesses() -> Iterator[tuple[int, Sample]]:
            for sample in load_readable(entries[:_WITNESSES]):
                taught.update(region.category for region in sample.labels.regions)
                sides.append(areas(box_array([one for one in sample.labels.regions if not one.crowd])).clip(0) ** 0.5)
                yield 0, sample

        now = Studied.of(recipe, witnesses(), training.classes.names)
        now = replace(now, recipe=digest([recipe, sorted(taught)]))
        limits = settings.object_side, settings.max_zoom, settings.max_pixels
        scale = Scale.choose([entry.image for entry in entries], np.concatenate([[], *sides]), *limits)
        match read_shard(folder / "plan.shard"):
            case (its_recipe, Studied() as before, its_scale) if its_recipe == recipe:
                plan = cls(entries, before, Scale(*its_scale), folder, settings.folds, seed)
                if before.serves(now, settings.retrain_at):
                    return plan
                scale = plan.scale if plan.scale.is_near(scale) else scale  # and so the features stay
        prune(folder / "heads")
        write_shard(folder / "plan.shard", (recipe, now, astuple(scale)))
        return cls(entries, now, scale, folder, settings.folds, seed)

    def head_path(self, fold: int) -> Path:
        """That of the head which never sees `fold`."""
        return self.folder / "heads" / f"{self.studied.hash[:16]}-{fold}.shard"

    def heads(self) -> dict[int, Any]:
        """Those that are trained, by fold. One beyond the folds has seen every example."""
        return {fold: head for fold in range(self.folds + 1) if (head := read_shard(self.head_path(fold)))}

    def forecast(self, settings: SelfSettings, images: Sequence[ImageInfo]) -> str:
        """For a first run on `images`. It is said before torch has loaded, so it goes by a moment's arithmetic."""
        shapes = [self.scale.shape(image) for image in images]
        steps = count_steps(shapes[: len(shapes) * (self.folds - 1) // self.folds], settings, settings.max_steps_cpu)
        tokens = sum(height * width for height, width in shapes) / TOKEN**2
        operations = tokens * _OPERATIONS_A_TOKEN + self.folds * steps * _OPERATIONS_A_STEP
        left = timedelta(seconds=round(operations / _operations_a_second() / cpu_count() + 15, -1))
        return f"self: learning from {len(self.entries):,} images: 0%, roughly {left} left without a GPU"


def count_steps(shapes: Sequence[Shape], settings: SelfSettings, most: int | None) -> int:
    """By default, training takes about as long as the features do."""
    a_pass = sum(height * width for height, width in shapes) / BATCH_PIXELS
    most = most or int(np.clip(_PASSES * a_pass, _LEAST_CAP, MOST_STEPS_ON_A_CPU))
    return min(max(round(settings.epochs * a_pass), settings.min_steps), most)


def _operations_a_second() -> float:
    """Of one core."""
    square, seconds = np.ones((512, 512), np.float32), []
    with threadpool_limits(1):
        for _ in range(5):
            started = time.perf_counter()
            np.matmul(square, square)
            seconds.append(time.perf_counter() - started)
    return 2 * len(square) ** 3 / min(seconds)


def _by_content(training: Dataset, seed: int) -> list[Entry]:
    """In the order of the images' bytes, which no edit to the labels disturbs. Of copies, the labels choose one."""
    names, copies = training.classes.names, defaultdict(list)
    for entry in training.entries:
        if entry.image.path:
            own = Entry(entry.image, InOrder(entry.labels, names))
            copies[stable_hash(seed, content_hash(entry.image.path))].append(own)

    def labels(entry: Entry) -> list[str]:
        return [layer_hash(sample.labels, names) for sample in load_readable([entry])]

    return [max(same, key=labels) if same[1:] else same[0] for _, same in sorted(copies.items())]
