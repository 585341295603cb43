"""Labels and predictions that a program already holds. They pass through the same checks as files."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.formats.charsets import readable
from lederr.formats.coco.document import decode_document
from lederr.formats.coco.reader import COCO, read_coco
from lederr.formats.coding import Census, decide_coding
from lederr.formats.files import images_option
from lederr.formats.label_maps import LABEL_MAPS
from lederr.formats.limits import check_classes, check_pixels
from lederr.formats.options import DataOptions
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.coco_results import read_results
from lederr.formats.predictions.former import Former
from lederr.formats.predictions.maps import map_stems, place_maps
from lederr.formats.predictions.objects import place_detections
from lederr.formats.rasters import Coding, Raster, as_indices, write_raster
from lederr.formats.reading import Changes, Reading
from lederr.formats.text import collector_paused, dump_json
from lederr.formats.whole.arrays import are_whole_labels, whole_labels_from_memory
from lederr.formats.whole.predictions.memory import scores_from_memory
from lederr.structures import Dataset, Entry, Layer, Predictions, Task
from lederr.support.errors import InputError


class MapArray(msgspec.Struct, frozen=True, gc=False, eq=False):
    raster: Raster
    coding: Coding

    def load(self) -> Layer:
        return Layer(class_map=self.coding.class_map(self.raster, "labels"))


def labels_from_memory(value: Any, options: DataOptions, images: Path | None = None) -> Dataset:
    """A COCO dict or `pycocotools.COCO`; or label maps: a mapping of names to (H, W) arrays, a sequence or a stack.

    Or the classes of whole images: one for each, a list for each, or with that task a matrix of 0 and 1.
    """
    reading = Reading(path=Path("labels"), options=options, given_images=images_option(images))
    value = getattr(value, "dataset", value)
    if isinstance(value, Mapping) and isinstance(value.get("images"), list | tuple):
        with collector_paused():
            dataset = read_coco(reading, dump_json(dict(value), "labels"))
        check_classes("labels", len(dataset.classes))
        return replace(dataset, path=None, format=COCO.name)
    if options.task is Task.CLASSES or (not options.task and are_whole_labels(value)):
        dataset = whole_labels_from_memory(reading, value)
        check_classes("labels", len(dataset.classes))
        return dataset
    reading.task("Label-map", Task.SEMANTIC)
    reading.look_for_images(None, turned=False)
    rasters = {}
    for name, array in _named_arrays(value, "labels").items():
        if array.ndim != 2 or not array.size:
            forms = 'a COCO dict, or (H, W) label maps; or for a matrix of 0 and 1, task="classes"'
            raise InputError(f"labels[{name}]", f"has the shape {array.shape}; give {forms}")
        check_pixels(f"labels[{name}]", *array.shape[::-1])
        rasters[name] = Raster(as_indices(array, f"labels[{name}]"))
    if not rasters:
        raise reading.nothing_usable()
    census = Census([(name, partial(rasters.__getitem__, name)) for name in rasters])
    classes, coding = decide_coding(reading, census, reading.class_list(), options.ignore)
    entries = [
        Entry(reading.image(name, reading.find_image(name), raster.values.shape[::-1]), MapArray(raster, coding))
        for name, raster in rasters.items()
    ]
    return replace(reading.dataset(Task.SEMANTIC, classes, entries, [], _write_maps), path=None, format=LABEL_MAPS.name)


def predictions_from_memory(
    value: Any, dataset: Dataset, options: DataOptions, strict: bool = True, former: Former | None = None
) -> Predictions:
    """A COCO results list, dict or `pycocotools.COCO`; for label maps, arrays by name or in the labels' order.

    For whole images, scores in any form that a file may have. Without `strict`, ones out of line get a notice.
    """
    matching = Matching(source=Path("predictions"), dataset=dataset, options=options)
    if dataset.task is Task.CLASSES:
        with collector_paused():
            return scores_from_memory(replace(matching, strict=strict, former=former), value)
    if dataset.task is Task.SEMANTIC:
        arrays = _named_arrays(value, "predictions")
        if not isinstance(value, Mapping):
            if len(arrays) != len(dataset.entries):
                raise InputError("predictions", f"{len(arrays)} arrays for {len(dataset.entries)} label maps")
            arrays = dict(zip((entry.image.name for entry in dataset.entries), arrays.values(), strict=True))
        return place_maps(matching, arrays)
    with collector_paused():
        document = decode_document(dump_json(getattr(value, "dataset", value), "predictions"), "predictions")
        return place_detections(matching, read_results(matching, document))


def _named_arrays(value: Any, source: str) -> dict[str, NDArray[Any]]:
    try:
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        return {readable(str(name)): np.asarray(array) for name, array in items}
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(source, f"is neither a path, COCO data nor arrays: {error}") from error


def _write_maps(dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
    stem_of = map_stems(dataset, out)
    for entry, labels in chain(((entry, entry.labels.load()) for entry in dataset.entries), changes):
        assert isinstance(entry.labels, MapArray) and labels.class_map is not None
        values = entry.labels.coding.repainted(entry.labels.raster, labels.class_map, "labels")
        void = 65535 if values.max() >= 255 else 255
        write_raster(np.where(values < 0, void, values), Path(f"{stem_of(entry.image)}.png"))
    return Path()
