"""The networks that an audit trains are kept in its folder, and serve the next until enough has changed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lederr.structures import ImageInfo, Sample
from lederr.structures.studied import Studied, image_key
from lederr.support.progress import say
from lederr.support.shards import fingerprint, offer_shard, read_shard


@dataclass(frozen=True)
class Departed:
    """The images that kept networks trained on, and that have left the sample, where a change of fold would show."""

    folds: Mapping[str, int] = field(default_factory=dict)  # by `image_key`

    def fold_of(self, image: ImageInfo, usual: int) -> int:
        return self.folds.get(image_key(image), usual) if self.folds else usual


@dataclass(frozen=True)
class Keeper:
    folder: Path | None  # without one, nothing is kept
    retrain_at: float

    def trained(
        self,
        name: str,
        settings: object,
        samples: Iterable[tuple[int, Sample]],
        names: Sequence[str],
        train: Callable[[], Any],
    ) -> tuple[Any, Departed]:
        """What `train` gives for these samples with their folds, which a shard must be able to hold."""
        if self.folder is None:
            return train(), Departed()
        path, now = (
            self.folder / f"{name.replace(' ', '-')}.shard",
            Studied.of(fingerprint([settings, names], ()), samples, names),
        )
        match read_shard(path):
            case (Studied() as before, state) if before.serves(now, self.retrain_at):
                say(f"Reusing the {name} of an earlier audit.")
                return state, Departed({key: fold for key, fold in before.folds.items() if key not in now.folds})
        offer_shard(path, (now, state := train()))
        return state, Departed()
