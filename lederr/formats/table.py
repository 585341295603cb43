"""The formats that labels come in. A new one is a file that defines a `Format`, and a line here."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from lederr.formats.box_tables.reader import BOX_TABLES
from lederr.formats.cityscapes.reader import CITYSCAPES
from lederr.formats.coco.panoptic import PANOPTIC
from lederr.formats.coco.reader import COCO
from lederr.formats.cvat import CVAT
from lederr.formats.huggingface.reader import HUGGING_FACE
from lederr.formats.instance_maps import INSTANCE_MAPS
from lederr.formats.label_maps import LABEL_MAPS, photo_share
from lederr.formats.label_studio.reader import LABEL_STUDIO
from lederr.formats.labelme import LABELME
from lederr.formats.lookalikes import as_other_form
from lederr.formats.named_rows.dota import DOTA
from lederr.formats.named_rows.kitti import KITTI
from lederr.formats.reading import Format, NoLabels, Reading, Sign, several_datasets
from lederr.formats.voc.reader import VOC
from lederr.formats.whole.arrays import CLASS_ARRAY
from lederr.formats.whole.tables.reader import CLASS_TABLES
from lederr.formats.whole.tree import CLASS_TREE
from lederr.formats.yolo.reader import YOLO
from lederr.structures import Dataset, ImageInfo, Task
from lederr.structures.dataset import IMAGE_SUFFIXES
from lederr.support.errors import InputError

# Of two formats with an equally strong sign, the earlier is read.
FORMATS = (
    CVAT,
    LABEL_STUDIO,
    LABELME,
    HUGGING_FACE,
    KITTI,
    DOTA,
    CLASS_TABLES,
    BOX_TABLES,
    VOC,
    CITYSCAPES,
    YOLO,
    CLASS_TREE,
    CLASS_ARRAY,
    INSTANCE_MAPS,
    LABEL_MAPS,
    PANOPTIC,
    COCO,
)
_MORE_THAN_BESIDE_MASKS = 0.7
_SPLIT_FOLDER = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?)[-_]?\d*", re.IGNORECASE)


def read_any(reading: Reading) -> Dataset:
    try:
        found = _recognised(reading)
        if isinstance(found, Format):
            return replace(found.read(reading), format=found.name)
    except InputError as error:
        if unclaimed := _read_unclaimed(reading, error):
            return unclaimed
        if other := as_other_form(reading, error):
            raise other from error
        raise
    return read_any(replace(reading, path=found))


def _read_unclaimed(failed: Reading, error: InputError) -> Dataset | None:
    if failed.options.task or not failed.path.is_dir():
        return None
    # Among photos, a drawing is taken for a mask, and refused for its colours.
    is_drawing = Path(error.source).suffix.lower() in IMAGE_SUFFIXES and photo_share(failed) > _MORE_THAN_BESIDE_MASKS
    if not (isinstance(error, NoLabels) or is_drawing):
        return None
    reading = replace(failed, faults=[], notices=[])
    reading.files = failed.files
    form = next((form for form in FORMATS if (test := form.signs.get(Sign.UNCLAIMED)) and test(reading)), None)
    return replace(form.read(reading), format=form.name) if form else None


def _recognised(reading: Reading) -> Format | Path:
    """The format, or the one dataset that lies further in."""
    path = reading.path
    signs = [sign for sign in Sign if (sign is not Sign.FILE) == path.is_dir() and sign is not Sign.UNCLAIMED]
    tests = [(form, form.signs[sign]) for sign in signs for form in FORMATS if sign in form.signs]
    # A format that a later release added must not claim an earlier audit's labels.
    if former := next((form for form, test in tests if form.name == reading.former and test(reading) is True), None):
        return former
    for form, test in tests:
        if (found := test(reading)) is True:
            return form
        if found and len(found) > 1:
            raise several_datasets(path, found)
        if found:
            return found[0]
    if path.is_file() and not path.stat().st_size:
        raise InputError(path, "is empty")
    cause = "holds no labels in a known format" if path.is_dir() else "is in no known format"
    raise NoLabels(path, f"{cause}; lederr reads {', '.join(sorted((form.title for form in FORMATS), key=str.lower))}")


def format_of(dataset: Dataset) -> Format | None:
    return next((form for form in FORMATS if form.name == dataset.format), None)


def names_are_rows(format_name: str) -> bool:
    return any(form.name == format_name and form.names_are_rows for form in FORMATS)


def names_are_labels(format_name: str) -> bool:
    return any(form.name == format_name and form.names_are_labels for form in FORMATS)


def output_in(dataset: Dataset, folder: Path) -> Path:
    """What to give `write_labels` so that the labels land in `folder`."""
    form = format_of(dataset)
    if not (form and form.single_file) or (dataset.path and dataset.path.is_dir()):
        return folder
    return folder / (dataset.path.name if dataset.path else "labels.json")


def is_exclusive(dataset: Dataset) -> bool:
    """Whether a pixel can hold one object only."""
    form = format_of(dataset)
    return dataset.task is Task.INSTANCES and form is not None and form.exclusive


def inner_splits(dataset: Dataset) -> dict[str, list[ImageInfo]]:
    """The splits within one dataset: those that its format lists, or folders such as `train` and `val` in its names."""
    form = format_of(dataset)
    listed = form.splits(dataset.path) if form and form.splits and dataset.path else {}
    splits = defaultdict(list)
    for image in (entry.image for entry in dataset.entries):
        *folders, stem = image.stem.split("/")
        if form and form.names_are_labels:  # the last is its class, which may be called `train` too
            folders = folders[:-1]
        splits[listed.get(stem) or next(filter(_SPLIT_FOLDER.fullmatch, folders), "other")].append(image)
    return dict(splits)
