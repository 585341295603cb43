"""What a reference predicted is saved as it goes, and reused while everything it came from stays the same."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.formats import read_predictions, write_predictions
from lederr.formats.options import DataOptions
from lederr.formats.predictions.maps import saved_maps
from lederr.structures import Dataset, Entry, ImageInfo, Layer, Predictions, Stored, Task
from lederr.support.errors import Fault, InputError
from lederr.support.files import content_hash, prune, visible_files, write_json
from lederr.support.shards import Shards

FORMAT_VERSION = 1

_AS_SAVED = DataOptions(task=None, classes=None, ignore=None, only=None, things=None, min_area=0)
Predicted = Iterable[tuple[int, Layer]]  # by the entry's index, in any order; made as they are asked for


class Coverage(msgspec.Struct, frozen=True):
    """What a predictions file cannot say about the model that made it."""

    classes: frozenset[int]
    has_outlines: bool
    notices: tuple[str, ...] = ()


class Receipt(msgspec.Struct, frozen=True):
    """It lies hidden beside the predictions, as does a work folder until they are whole."""

    format_version: int
    key: str  # a hash of the model, the images, the settings and any labels that it trained on
    output_hash: str
    coverage: Coverage
    unseen: list[int]  # entries whose image could not be read
    model: str = ""  # a hash of all but the images: with the same, the same pixels get the same prediction
    images: list[tuple[str, int | str | None, int, int, str]] = []  # each one's name, id, size and `image_key`


def image_identity(image: ImageInfo) -> tuple[object, ...]:
    """The image wherever it lies: a dataset that was moved is still the same."""
    return image.name, image.id, image.shape, image.exif_rotation, image.path and content_hash(image.path)


def model_identity(name: str) -> str:
    return content_hash(Path(name)) if Path(name).exists() else name


def current_receipt(out: Path, key: str) -> Receipt | None:
    """None unless `out` was made from the same inputs, and is untouched since."""
    receipt = _any_receipt(out)
    current = receipt and (receipt.format_version, receipt.key) == (FORMAT_VERSION, key)
    return receipt if receipt and current and receipt.output_hash == content_hash(out) else None


def earlier_predictions(out: Path, model: str, dataset: Dataset) -> tuple[Coverage | None, dict[str, Stored]]:
    """What this very `model` saved in `out` for any images, by `image_key`."""
    receipt = _any_receipt(out)
    if not receipt or receipt.model != model or not current_receipt(out, receipt.key):
        return None, {}
    entries = [Entry(ImageInfo(name, width, height, own), Layer()) for name, own, width, height, _ in receipt.images]
    then, unseen = Dataset(dataset.task, dataset.classes, entries), set(receipt.unseen)
    layers = (
        saved_maps(then, out)
        if dataset.task is Task.SEMANTIC
        else read_predictions(out, then, _AS_SAVED, trusted=True).layers
    )
    saved = enumerate(zip(receipt.images, layers, strict=True))
    return receipt.coverage, {key: layer for at, ((*_, key), layer) in saved if layer and at not in unseen}


def is_foreign(out: Path) -> bool:
    """Whether it is a file that no reference saved, or began to. `begin` refuses such a folder."""
    return out.is_file() and not any(_beside(out, mark).exists() for mark in ("made.json", "partial"))


def kept_folder(out: Path) -> Path:
    """For what a later run can use: features, and trained heads."""
    return _beside(out, "kept")


def begin(out: Path, key: str, task: Task) -> Shards:
    """Drop the work of a run with other inputs. A folder is replaced only if all that it holds is ours."""
    as_folder = task is Task.SEMANTIC
    if out.exists() and out.is_dir() != as_folder:
        raise InputError(out, f"must be a {'folder' if as_folder else 'file'} here; choose another --out")
    work = _beside(out, "partial") / key[:16]
    ours = (receipt := _any_receipt(out)) or work.parent.exists()
    is_whole = bool(receipt and out.is_dir() and receipt.output_hash == content_hash(out))  # a function's may be PNGs
    if not is_whole and any(not ours or file.suffix != ".npz" for file in visible_files(out)):
        raise InputError(out, "is a folder that holds other files; choose another --out")
    work.mkdir(parents=True, exist_ok=True)
    prune(work.parent, [work])
    return Shards(work, key)


def save(
    out: Path, shards: Shards, dataset: Dataset, model: str, keys: Sequence[str], coverage: Coverage, layers: Predicted
) -> Receipt:
    unseen = set(range(len(dataset.entries)))

    def each() -> Iterator[tuple[ImageInfo, Layer]]:
        for index, layer in layers:
            unseen.remove(index)
            yield dataset.entries[index].image, layer
        if len(unseen) == len(dataset.entries):
            raise InputError(dataset.path or "images", "none of the images can be read")

    write_predictions(dataset, each(), out)
    images = [entry.image for entry in dataset.entries]
    listed = [(one.name, one.id, one.width, one.height, key) for one, key in zip(images, keys, strict=True)]
    receipt = Receipt(FORMAT_VERSION, shards.fingerprint, content_hash(out), coverage, sorted(unseen), model, listed)
    write_json(_beside(out, "made.json"), receipt)
    prune(shards.folder.parent)
    with suppress(OSError):
        shards.folder.parent.rmdir()
    return receipt


def read_saved(name: str, out: Path, receipt: Receipt, dataset: Dataset, options: DataOptions) -> Predictions:
    """Read `out` as any predictions file, so that a first run and a later one see the very same numbers."""
    predictions, coverage = read_predictions(out, dataset, options, trusted=True), receipt.coverage
    layers, faults = list(predictions.layers), list(predictions.faults)
    for index in receipt.unseen:
        layers[index] = None
        image = dataset.entries[index].image
        advice = "Repair or replace the image; its labels were not audited."
        faults.append(Fault("no prediction for a missing or unreadable image", image.name, name, advice))
    return Predictions(name, layers, coverage.classes, coverage.has_outlines, faults, coverage.notices)


def map_layer(probabilities: NDArray[np.float32]) -> Layer:
    """In the 256 steps that they are saved in, so that a shard of them is small."""
    return Layer(probabilities=np.divide(np.rint(probabilities * 255), 255, dtype=np.float32))


def _any_receipt(out: Path) -> Receipt | None:
    try:
        return msgspec.json.decode(_beside(out, "made.json").read_bytes(), type=Receipt)
    except (OSError, msgspec.DecodeError):
        return None


def _beside(out: Path, suffix: str) -> Path:
    return out.resolve().with_name(f".{out.resolve().name}.{suffix}")
