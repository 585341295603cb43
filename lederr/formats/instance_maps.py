"""A folder of masks in which each object has its own value or colour, as microscopy tools and ADE20K write."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from functools import partial
from pathlib import Path

import numpy as np

from lederr.formats.cityscapes.labels import NAMES as CITYSCAPES_NAMES
from lederr.formats.cityscapes.labels import NUMBERED, THINGS
from lederr.formats.classes import ClassList, is_background, make_classes
from lederr.formats.coding import Census
from lederr.formats.editing import Edits, Output, TreeWriter, shuffled
from lederr.formats.faults import FaultCause, Notes
from lederr.formats.label_maps import find_masks, holds_masks, holds_named_masks
from lederr.formats.left_out import LeftOut
from lederr.formats.names import spread
from lederr.formats.rasters import COLOUR, MaskFile, Values, describe, read_raster, value_counts, write_raster
from lederr.formats.reading import Format, Reading, Sign, Signs
from lederr.formats.segments import edit_segments, first_free, left_out_segments, renumbered, segment_region, segments
from lederr.structures import Dataset, Entry, ImageInfo, Layer, Region, Task
from lederr.support.errors import InputError
from lederr.support.progress import track

_SAMPLE = 16
_VOID_RIM = 7  # pixels; void that is thinner only outlines objects


class Scheme(Enum):
    """How a value tells its object's class."""

    PLAIN = auto()  # it does not: there is one class
    COLOURS = auto()  # nor does a colour
    THOUSANDS = auto()  # class × 1000 + n
    BYTES = auto()  # class × 256 + n, as in KITTI and Mapillary Vistas
    RED_GREEN = auto()  # ADE20K's instance challenge: red is the class, green the object
    ADE_FULL = auto()  # ADE20K's `_seg.png`: red / 10 × 256 + green is the class, blue the object

    @property
    def background(self) -> int:
        return 0 if self in (Scheme.PLAIN, Scheme.THOUSANDS, Scheme.BYTES) else COLOUR

    @property
    def has_classes(self) -> bool:
        return self not in (Scheme.PLAIN, Scheme.COLOURS)

    def class_id(self, value: int) -> int:
        if self is Scheme.THOUSANDS:
            return value // 1000 or value
        if self is Scheme.BYTES:
            return value // 256
        red, green = value >> 16 & 255, value >> 8 & 255
        return {Scheme.RED_GREEN: red, Scheme.ADE_FULL: red // 10 * 256 + green}.get(self, 1)

    def fresh(self, class_id: int, taken: Collection[int], wished: object = None) -> int:
        if self is Scheme.PLAIN:
            return first_free(range(1, 1 << 24), taken, wished)
        if self is Scheme.COLOURS:
            return first_free(range(COLOUR + 0x3779B1, 2 * COLOUR), taken, wished)
        if self is Scheme.THOUSANDS:
            return first_free(range(1000 * class_id + 1, 1000 * class_id + 1000), taken, wished)
        if self is Scheme.BYTES:
            return first_free(range(256 * class_id + 1, 256 * class_id + 256), taken, wished)
        if self is Scheme.RED_GREEN:
            return COLOUR | class_id << 16 | first_free(range(1, 256), {value >> 8 & 255 for value in taken}) << 8
        serial = first_free(range(1, 256), {value & 255 for value in taken})
        return COLOUR | class_id // 256 * 10 << 16 | class_id % 256 << 8 | serial


def void_blobs(values: Values, void: int | None) -> list[Region]:
    """Thick void as a crowd, so that nothing there is called missing. Its place is no value of the file."""
    if void is None or not (mask := values == void).any():
        return []
    import cv2

    thick = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((_VOID_RIM, _VOID_RIM), np.uint8))
    return [segment_region(0, -1, rle, crowd=True).replace(id=None) for value, rle in segments(thick) if value]


class InstanceFile(MaskFile, frozen=True, gc=False):
    path: Path
    scheme: Scheme
    class_ids: tuple[int, ...]
    void: int | None
    stuff: frozenset[int] = frozenset()  # the values of classes that have no objects
    groups: frozenset[int] = frozenset()  # the values of several objects at once, besides those of THOUSANDS

    def values(self) -> Values:
        raster = read_raster(self.path)
        return raster.colours() if self.scheme.background else raster.values

    def _unknown(self, values: Values) -> list[int]:
        objects = (value for value in value_counts(values) if self._is_object(value))
        return [value for value in objects if self.scheme.class_id(value) not in self.class_ids]

    def _is_object(self, value: int) -> bool:
        return value >= 0 and value not in (self.scheme.background, self.void) and value not in self.stuff

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        return left_out_segments(values := self.values(), self._unknown(values))

    def load(self, notes: Notes | None = None) -> Layer:
        values, regions = self.values(), []
        for value, rle in segments(values):
            if self._is_object(value) and (class_id := self.scheme.class_id(value)) in self.class_ids:
                group = value in self.groups or (self.scheme is Scheme.THOUSANDS and value < 1000)
                regions.append(segment_region(self.class_ids.index(class_id), value, rle, group))
        if notes and (unknown := self._unknown(values)):
            notes.fault(FaultCause.UNKNOWN_VALUE, self.path, describe(unknown))
        return Layer((*regions, *void_blobs(values, self.void)))

    def rewrite(self, image: ImageInfo, labels: Layer, output: Output) -> None:
        former = self.load()
        if not (edits := Edits.between(former, labels)):
            return
        scheme, reserved = self.scheme, {self.void or 0}

        def fresh(region: Region, taken: Collection[int]) -> int:
            return scheme.fresh(self.class_ids[region.category], {*taken, *reserved}, region.id)

        unknown = self._unknown(values := self.values())
        values, changed = edit_segments(
            values, edits, scheme.background, fresh, unknown, self.stuff, scheme.has_classes
        )
        if output.disguise:
            present = value_counts(values)
            objects = {region.place: region for region in former.regions if not region.crowd} | changed
            taken, renaming = {value for value in present if value not in objects}, {}
            for value in shuffled([value for value in present if value in objects], image):
                renaming[value] = fresh(objects[value].replace(id=None), taken)
                taken.add(renaming[value])
            if scheme is not Scheme.COLOURS:
                values = renumbered(values, renaming)
        write_raster(values, output.target(self.path), like=self.path)


def _values_of(files: Sequence[Path]) -> list[set[int]]:
    """For each file that can be read. A file of three equal channels gives indices."""
    held = []
    for file in track(files, "Reading masks", len(files)):
        try:
            held.append(set(value_counts(read_raster(file).values)))
        except InputError:
            continue  # it becomes a fault when its entry is loaded
    return held


def _scheme(held: list[set[int]], files: Sequence[Path]) -> Scheme:
    values = set().union(*held)
    if colours := [value for value in values if value > COLOUR]:
        if all(file.stem.endswith("_seg") for file in files) and not any((c >> 16 & 255) % 10 for c in colours):
            return Scheme.ADE_FULL
        serials = [[value >> 8 & 255 for value in own if value > COLOUR] for own in held]
        numbered = all(len(set(own)) == len(own) and 0 not in own for own in serials)
        return Scheme.RED_GREEN if numbered and all(c >> 16 & 255 and not c & 255 for c in colours) else Scheme.COLOURS
    # Plain ids that pass 1000 leave no gap below it; there, the other scheme has only its classes' groups.
    numbers = values - {255, 65535}
    spaced = all(value < 100 or (value >= 1000 and value % 1000 < 500) for value in numbers)
    is_thousands = spaced and max(numbers, default=0) >= 1000
    # Each counts its objects from the bottom, so the right divisor leaves the smaller remainders.
    highest = max((value % 256 for value in numbers), default=0)
    is_bytes = 0 < highest < 200 and all(value >= 256 or value == 0 for value in numbers)
    is_bytes = is_bytes and highest <= 2 * max(map(len, held)) and any(value % 257 for value in numbers)
    if is_bytes and not (is_thousands and max(value % 1000 for value in numbers) <= highest):
        return Scheme.BYTES
    return Scheme.THOUSANDS if is_thousands else Scheme.PLAIN


def _byte_classes(
    reading: Reading, values: set[int], listed: ClassList | None
) -> tuple[dict[int, str], frozenset[int]]:
    """Each thing's name by its id, and the values that are groups. Stuff is what never numbers its objects."""
    things = sorted({value // 256 for value in values if value % 256})
    if not listed and max(values) // 256 < len(CITYSCAPES_NAMES) and set(things) <= set(NUMBERED):
        reading.notice("The masks' values are class × 256 + object, with Cityscapes' class ids, as in KITTI.")
        ids = sorted({*THINGS, *things})
        return {own: CITYSCAPES_NAMES[own] for own in ids}, frozenset(256 * own for own in ids)
    reading.notice("The masks' values are class × 256 + object" + ("." if listed else "; --classes names the classes."))
    names = dict(zip(listed.ids or range(len(listed.names)), listed.names, strict=True)) if listed else {}
    return {own: names.get(own, str(own)) for own in things}, frozenset()


def _is_class(name: str) -> bool:
    return not is_background(name) and name != "__ignore__"


def read_instance_maps(reading: Reading) -> Dataset:
    masks, files, listed = find_masks(reading)
    paths = [file for file, _ in masks]
    held = _values_of(spread(paths, _SAMPLE))
    scheme = _scheme(held, paths)
    if Census([(file, partial(read_raster, file)) for file in spread(paths, 3)]).is_smoothed:
        raise InputError(reading.path, "holds masks of 0 and 255 with smoothed edges, not ids; pass --task semantic")
    if listed and listed.stuff and not reading.options.classes:
        listed = None  # ADE20K's table numbers its 150 scene classes, not its 100 object classes
    void = reading.options.ignore
    names = [name for name in listed.names if _is_class(name)] if listed else []
    stuff, groups = frozenset[int](), frozenset[int]()
    if len(names) == 1 and scheme is Scheme.THOUSANDS:
        scheme = Scheme.PLAIN
    if void is None and not scheme.background:
        values = set().union(*held) - {0}
        void = next((top for top in (65535, 255) if top in values and top - 1 not in values and len(values) > 1), None)
        if void:
            reading.notice(f"The value {void} stands apart from the objects' ids, so it is void; see --ignore.")
    if not scheme.has_classes:
        if len(names) > 1:
            reading.notice("The masks' values tell objects apart but name no class, so there is one class.")
        names, ids = names if len(names) == 1 else ["object"], [1]
    elif scheme is Scheme.BYTES:
        named, groups = _byte_classes(reading, set().union(*_values_of(paths)) - {void}, listed)
        names, ids = list(named.values()), list(named)
        stuff = frozenset(256 * own for own in range(256) if own not in named)
    elif listed:
        first = 0 if is_background(listed.names[0]) else 1
        numbers = listed.ids or range(first, first + len(listed.names))
        ids = [own for own, name in zip(numbers, listed.names, strict=True) if _is_class(name)]
    else:
        values = set().union(*_values_of(paths)) - {0, scheme.background, void}
        ids = sorted({scheme.class_id(value) for value in values if scheme.background or value >= 1000})
        names = [str(own) for own in ids]
        reading.notice("The masks' values hold each object's class; --classes names the classes.")
    entries = [Entry(image, InstanceFile(file, scheme, tuple(ids), void, stuff, groups)) for file, image in masks]
    classes = make_classes(names, ids, reading.options)
    return reading.dataset(Task.INSTANCES, classes, entries, files, TreeWriter.of(reading, reading.home, files))


def _holds_instances(reading: Reading) -> bool:
    return reading.options.task is Task.INSTANCES and holds_masks(reading)


_SIGNS: Signs = {
    Sign.FILE: _holds_instances,
    Sign.MASKS: lambda reading: _holds_instances(reading) and holds_named_masks(reading),
    Sign.SUFFIXES: _holds_instances,
}
INSTANCE_MAPS = Format("instance_maps", "instance-id masks", _SIGNS, read_instance_maps, exclusive=True)
