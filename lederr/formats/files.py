"""The four ways in and out: labels and predictions, read and written."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lederr.formats.coco.document import decode_document
from lederr.formats.limits import check_classes
from lederr.formats.options import DataOptions
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.class_masks import place_class_masks
from lederr.formats.predictions.coco_results import is_coco, read_results, write_results
from lederr.formats.predictions.former import Former
from lederr.formats.predictions.image_json import read_image_files, read_other_json
from lederr.formats.predictions.instance_masks import read_instance_predictions
from lederr.formats.predictions.long_results import LongResults, is_long_list
from lederr.formats.predictions.maps import map_files, place_maps, write_maps
from lederr.formats.predictions.objects import ResultTable, place_detections
from lederr.formats.predictions.yolo_text import read_text_predictions
from lederr.formats.reading import Changes, ReadDataset, Reading
from lederr.formats.table import read_any
from lederr.formats.text import collector_paused, read_json_bytes
from lederr.formats.whole.predictions.files import read_scores
from lederr.formats.whole.predictions.listed import place_listed
from lederr.formats.whole.tables.writer import ClassTableWriter
from lederr.formats.whole.tree_writer import ClassTreeWriter
from lederr.formats.yolo.layout import label_files
from lederr.structures import Dataset, ImageInfo, Layer, Predictions, Task
from lederr.support.errors import InputError
from lederr.support.files import atomic, visible_files


def existing(path: Path) -> Path:
    """Absolute, so that workers and later commands find it from any folder. Links stay, as layouts go by names."""
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise InputError(path, "no such file or folder")
    plain = Path(os.path.abspath(path))  # noqa: PTH100
    return plain if plain.exists() and plain.samefile(path) else path.resolve()


def images_option(images: Path | None) -> Path | None:
    if images is not None and not existing(images).is_dir():
        raise InputError(images, "is not a folder")
    return images and existing(images)


def read_labels(
    path: Path,
    options: DataOptions,
    images: Path | None = None,
    known: Sequence[ImageInfo] = (),
    former: str | None = None,
) -> Dataset:
    """The format and the task are detected. Bad labels become faults; masks are decoded only when loaded.

    `known` are the images as an earlier audit recorded them. They stand in for those that have moved since.
    `former` is the format that it read them in, which wins over any other that fits.
    """
    images = None if known and images and not images.exists() else images_option(images)
    with collector_paused():
        dataset = read_any(
            Reading(path=existing(path), options=options, given_images=images, known=known, former=former)
        )
    check_classes(path, len(dataset.classes))
    return dataset


def read_predictions(
    path: Path,
    dataset: Dataset,
    options: DataOptions,
    strict: bool = True,
    trusted: bool = False,
    clip: bool = True,
    former: Former | None = None,
) -> Predictions:
    """Predictions that do not line up with the labels are refused; without `strict` they get a notice.

    `trusted` is for what `write_predictions` wrote for all of `dataset`: nothing about it is guessed. Without
    `clip`, boxes stay as given even outside the frame, as scoring a model needs.
    """
    path = existing(path)
    if trusted:
        options = replace(options, prediction_classes=None, prediction_boxes="xywh", prediction_ids="id")
        options = replace(options, unpredicted="empty", trust_predictions=True)
    matching = Matching(source=path, dataset=dataset, options=options, strict=strict, trusted=trusted, former=former)
    files = visible_files(path) if path.is_dir() else [path]
    if dataset.task is Task.SEMANTIC and (origins := map_files(path, files)):
        return place_maps(matching, origins)
    with collector_paused():
        if dataset.task is Task.CLASSES and not trusted:
            scores = read_scores(matching, files)
            return scores or place_listed(matching, _read_detections(matching, files), is_detector=True)
        if dataset.task is not Task.SEMANTIC:
            return place_detections(matching, _read_detections(matching, files), clip)
        if not (documents := _documents(files)):
            cause = "holds no class maps (PNG), probabilities (.npy, .npz) or masks in JSON, which label maps need"
            raise InputError(path, cause)
        return place_class_masks(matching, _read_json(matching, documents))


def _documents(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() == ".json"]


def _read_detections(matching: Matching, files: list[Path]) -> ResultTable:
    path, documents = matching.source, _documents(files)
    if texts := label_files(files):
        return read_text_predictions(matching, texts)
    if masks := map_files(path, [file for file in files if not documents]):
        return read_instance_predictions(matching, masks)
    if path.is_dir() and not documents:
        raise InputError(path, "holds no YOLO text files, JSON files or masks")
    return _read_json(matching, documents or [path])


def _read_json(matching: Matching, files: list[Path]) -> ResultTable:
    if len(files) > 1:
        return read_image_files(matching, files)
    if is_long_list(file := files[0]):
        return read_results(matching, LongResults(file))
    document = decode_document(read_json_bytes(file), file)
    return read_results(matching, document) if is_coco(document) else read_other_json(matching, file)


def write_labels(dataset: Dataset, changed: Changes, out: Path, disguise: bool = False) -> Path:
    """Write the whole dataset in its own format, with the labels of `changed` replaced. Returns what to read.

    A region with a `place` is that label of the file, one without is new, and an absent one is removed. `out` is a
    file for one COCO file, else a folder. With `disguise`, a new label stands out neither by id nor by position.
    """
    if not isinstance(dataset, ReadDataset) or dataset.writer is None:
        raise InputError(out, "these labels were not read from files, so they have no format to be written in")
    if any(file.is_relative_to(Path(os.path.abspath(out))) for file in dataset.files):  # noqa: PTH100
        raise InputError(out, "would replace the labels that were read; choose another --out")
    changes = _as_read(dataset, changed)
    with atomic(out) as draft:
        try:
            entrance = dataset.writer(dataset, changes, draft, disguise)
        except OverflowError as error:
            raise InputError(out, f"a mask {error}") from error
        except UnicodeEncodeError as error:
            raise InputError(out, f"a new name does not fit its file's encoding: {error}") from error
    return out / entrance


def _as_read(dataset: Dataset, changed: Changes) -> Changes:
    as_read = {(entry.image.name, entry.image.id): entry for entry in dataset.entries}
    return ((as_read[entry.image.name, entry.image.id], labels) for entry, labels in changed)


def names_after(dataset: Dataset, changed: Changes) -> dict[str, str | None]:
    """Where names tell classes: what `write_labels` calls each image of `changed`; None for one that it leaves out."""
    writer = getattr(dataset, "writer", None)
    return writer.new_names(dataset, _as_read(dataset, changed)) if isinstance(writer, ClassTreeWriter) else {}


def keeps_order(dataset: Dataset, changed: Changes) -> bool:
    """Whether `write_labels` leaves each whole image in its place among the files or rows."""
    writer = getattr(dataset, "writer", None)
    if isinstance(writer, ClassTableWriter):
        return writer.keeps_rows(_as_read(dataset, changed))
    return not names_after(dataset, changed)


def write_predictions(dataset: Dataset, layers: Iterable[tuple[ImageInfo, Layer]], out: Path) -> None:
    """A COCO results list; for label maps, a folder with a file for each image."""
    with atomic(out) as draft:
        (write_maps if dataset.task is Task.SEMANTIC else write_results)(dataset, layers, draft)
