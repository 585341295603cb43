"""The networks that an audit trains are kept in its folder, and serve the next until enough has changed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lederr.structures import Sample
from lederr.structures.studied import Studied
from lederr.support.progress import say
from lederr.support.shards import fingerprint, read_shard, write_shard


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
    ) -> Any:
        """What `train` gives for these samples with their folds, which a shard must be able to hold."""
        if self.folder is None:
            return train()
        path, now = (
            self.folder / f"{name.replace(' ', '-')}.shard",
            Studied.of(fingerprint([settings, names], ()), samples, names),
        )
        match read_shard(path):
            case (Studied() as before, state) if before.serves(now, self.retrain_at):
                say(f"Reusing the {name} of an earlier audit.")
                return state
        write_shard(path, (now, state := train()))
        return state
