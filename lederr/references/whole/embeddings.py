"""One vector for each image, from a frozen model. They are kept by the image's bytes, so each is computed once."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from lederr.formats.images import readable_image
from lederr.references.loading import loading_from_hub
from lederr.references.store import model_identity
from lederr.structures import ImageInfo
from lederr.support.device import pick_device, pick_dtype
from lederr.support.errors import InputError
from lederr.support.seeds import stable_hash
from lederr.support.workers import Workers

Vectors = NDArray[np.float32]  # (N, D), each of length 1

_BATCH = 16
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Embeddings:
    """By `image_key`."""

    _store: sqlite3.Connection

    def __contains__(self, key: str) -> bool:
        return self._row(key) is not None

    def __getitem__(self, keys: Sequence[str]) -> Vectors:
        return np.array([np.frombuffer(self._row(key)[0], np.float16) for key in keys], np.float32)

    def _row(self, key: str) -> tuple[bytes]:
        return self._store.execute("SELECT vector FROM vectors WHERE image = ?", [key]).fetchone()


@contextmanager
def embedded(
    name: str, images: Mapping[str, ImageInfo], folder: Path, device: str, workers: Workers
) -> Iterator[Embeddings]:
    """Those of `images` that can be read, by the model `name`."""
    identity = model_identity(name)
    path = folder / f"{stable_hash(identity):016x}.sqlite"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (image TEXT PRIMARY KEY, vector BLOB)")
            embeddings = Embeddings(store)
            absent = [(key, image) for key, image in images.items() if key not in embeddings]
            for rows in workers.map(partial(_embed, name, identity, device), absent, f"Embedding with {name}", _BATCH):
                with store:
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            _load.cache_clear()
            yield embeddings
    except (sqlite3.Error, OSError) as error:
        raise InputError(path, f"cannot be used: {error}. It only saves time, and can be deleted") from error


@torch.inference_mode()
def _embed(
    name: str, identity: str, device_name: str, batch: Sequence[tuple[str, ImageInfo]]
) -> list[tuple[str, bytes]]:
    network, device = _load(name, identity, device_name), pick_device(device_name)
    squares = {
        key: np.array(Image.fromarray(pixels).resize((network.side,) * 2, Image.Resampling.BICUBIC))
        for key, image in batch
        if (pixels := readable_image(image)) is not None
    }
    if not squares:
        return []
    inputs = torch.from_numpy(np.stack(list(squares.values()))).to(device) / 255
    inputs = (inputs - inputs.new_tensor(network.mean)) / inputs.new_tensor(network.deviation)
    vectors = normalize(network.vectors(inputs.permute(0, 3, 1, 2).to(pick_dtype(device))).float())
    return list(zip(squares, map(np.ndarray.tobytes, vectors.half().cpu().numpy()), strict=True))


@dataclass(frozen=True)
class _Network:
    vectors: Callable[[Tensor], Tensor]  # (N, 3, side, side) to (N, D)
    side: int
    mean: Sequence[float]
    deviation: Sequence[float]


@lru_cache(maxsize=1)
def _load(name: str, identity: str, device_name: str) -> _Network:
    """A worker outlives its audit, and by the next another model may lie in the same folder."""
    device = pick_device(device_name)
    with loading_from_hub(name):
        return _timm(name, device) if name.startswith("timm/") else _transformer(name, device)


def _timm(name: str, device: torch.device) -> _Network:
    import timm

    model = timm.create_model(name.removeprefix("timm/"), pretrained=True, num_classes=0)
    usual = model.pretrained_cfg
    return _Network(model.to(device, pick_dtype(device)).eval(), usual["input_size"][-1], usual["mean"], usual["std"])


def _transformer(name: str, device: torch.device) -> _Network:
    """SigLIP's own vector, which its texts are compared with; or a DINOv2's class token beside its mean token."""
    from transformers import AutoModel

    model = AutoModel.from_pretrained(name, dtype=pick_dtype(device), trust_remote_code=False).eval()
    if hasattr(model, "vision_model"):
        vision = model.vision_model.to(device)
        side = model.config.vision_config.image_size
        return _Network(lambda pixels: vision(pixel_values=pixels).pooler_output, side, (0.5,) * 3, (0.5,) * 3)

    def vectors(pixels: Tensor) -> Tensor:
        tokens = model(pixels).last_hidden_state.float()
        return torch.cat([normalize(tokens[:, 0]), normalize(tokens[:, 1:].mean(1)) / 2], 1)

    model.to(device)
    return _Network(vectors, 16 * model.config.patch_size, *_IMAGENET)
