"""Give a sample a finer prediction."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from lederr.detectors.candidates import Scope
from lederr.detectors.keeping import Departed
from lederr.detectors.sharpening.frames import Frames, Planes, fold_of, planes_of, sight
from lederr.detectors.sharpening.network import Network
from lederr.structures import VOID, Entry, Layer, Sample
from lederr.structures.content import identity
from lederr.structures.maps import most_likely, resized_plane
from lederr.structures.masks import Shape
from lederr.structures.studied import image_key
from lederr.support.device import pick_device
from lederr.support.files import prune
from lederr.support.seeds import digest
from lederr.support.shards import offer_shard, read_shard
from lederr.support.weights import Weights, with_weights

_CLAIMED = 0.25  # the total probability under which the reference makes no claim
_SHARE_ELSEWHERE = 0.7  # of the sharpened probabilities, in other scenes


class Sharpened(msgspec.Struct, frozen=True, gc=False, eq=False):
    """A prediction, packed so that those of all training frames fit in memory."""

    planes: bytes
    size: tuple[int, ...]
    frame: Shape
    origin: str

    def load(self) -> Layer:
        planes = np.frombuffer(zlib.decompress(self.planes), np.uint8).reshape(self.size).astype(np.float32)
        planes /= 255
        return _layer(planes, self.frame, self.origin)


def _layer(planes: Planes, frame: Shape, origin: str | None = None) -> Layer:
    class_map = most_likely(planes, frame)
    class_map[resized_plane(planes.sum(0), frame) < _CLAIMED] = VOID
    return Layer(class_map=class_map, probabilities=planes, origin=origin)


@dataclass(frozen=True)
class Sharpener:
    networks: Sequence[Network]  # for each fold, one that trained on the others; or one for images it never met
    channels: Sequence[str]  # the networks' classes
    scope: Scope
    seed: int
    device: str
    kept: Path | None = None  # a folder for the training frames' results, which the audit and the next need again
    departed: Departed = field(default_factory=Departed)

    @classmethod
    def of(
        cls,
        weights: Sequence[Weights],
        frames: Frames,
        device: str,
        kept: Path | None = None,
        departed: Departed | None = None,
    ) -> "Sharpener":
        """Under `kept`, what other weights left is removed."""
        own = kept and kept / digest(values for network in weights for values in network.values())[:16]
        if kept and own:
            prune(kept, [own])
        networks = [with_weights(Network(len(frames.classes)), one) for one in weights]
        return cls(
            networks,
            [frames.scope.classes.names[one] for one in frames.classes],
            frames.scope,
            frames.seed,
            device,
            own,
            departed or Departed(),
        )

    def __call__(self, entry: Entry, keep: bool = False) -> Entry:
        """Unchanged where there is nothing to sharpen it with."""
        if isinstance(entry.prediction, Sharpened):
            return entry
        sample, names = entry.load(), self.scope.classes.names
        channel = {name.casefold(): at for at, name in enumerate(self.channels)}
        channel |= {name: at for at, name in enumerate(self.channels)}
        classes = sorted(self.scope.covered)
        known = [channel.get(names[one], channel.get(names[one].casefold(), -1)) for one in classes]
        origin = identity(sample, names)
        path = self.kept and self.kept / f"{digest([origin, image_key(entry.image), names, classes])[:24]}.shard"
        if path and (stored := read_shard(path)) and stored[0] == _checksum(sample):
            return Entry(entry.image, entry.labels, Sharpened(*stored[1:]))
        if -1 in known or (seen := sight(sample, classes)) is None:
            return entry
        fold = self.departed.fold_of(entry.image, fold_of(origin, self.seed, len(self.networks)))
        network = self.networks[fold].to(pick_device(self.device))
        planes = np.zeros((len(names), *seen[1].shape[1:]), np.uint8)
        planes[classes] = _sharpened(network, *seen, known)
        fields = zlib.compress(planes, 1), planes.shape, sample.image.shape, origin
        if path and keep:
            offer_shard(path, (_checksum(sample), *fields))
        return Entry(entry.image, entry.labels, Sharpened(*fields))

    def sample(self, sample: Sample) -> Sample:
        return self(Entry(sample.image, sample.labels, sample.prediction)).load()

    def beside_things(self, sample: Sample) -> Sample:
        """For scenes unlike those of training. There it still outlines well, but would doubt right labels."""
        labels, given, sharp = sample.labels.class_map, sample.prediction, self.sample(sample).prediction
        assert labels is not None and given is not None and sharp is not None
        if sharp is given or sharp.probabilities is None:
            return sample
        shape = sharp.probabilities.shape[1], sharp.probabilities.shape[2]
        share = resized_plane(np.float32(_SHARE_ELSEWHERE) * ~self.scope.classes.is_thing()[labels], shape)
        planes = share * sharp.probabilities + (1 - share) * planes_of(given, range(len(self.scope.classes)), shape)
        return Sample(sample.image, sample.labels, _layer(planes, sample.image.shape))

    def state(self) -> dict[str, Any]:
        return {"channels": list(self.channels), "weights": [network.state_dict() for network in self.networks]}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], scope: Scope, device: str) -> "Sharpener":
        networks = [Network(len(state["channels"])).eval() for _ in state["weights"]]
        for network, weights in zip(networks, state["weights"], strict=True):
            network.load_state_dict(weights)
        return cls(networks, state["channels"], scope, 0, device)


def _checksum(sample: Sample) -> int:
    """Of the whole prediction. Its `identity` takes only a part, and of a blank one nothing."""
    seen = sample.prediction
    assert seen is not None
    return zlib.crc32(np.ascontiguousarray(seen.class_map if seen.probabilities is None else seen.probabilities).data)


@torch.inference_mode()
def _sharpened(network: Network, pixels: np.ndarray, planes: np.ndarray, channels: list[int]) -> np.ndarray:
    """Out of 255. Each pixel keeps its total, which is under 1 where the reference sees a class that is not ours."""
    device = network.correction.weight.device
    given = torch.zeros(1, network.correction.out_channels, *planes.shape[1:], device=device)
    given[0, channels] = torch.from_numpy(planes).to(device)
    logits = network(torch.tensor(pixels, device=device).permute(2, 0, 1)[None] / 255, given)
    return (255 * logits[0, channels].softmax(0) * given[0].sum(0).clamp(max=1)).round().byte().cpu().numpy()
