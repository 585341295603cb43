"""One frame's label files. They all say the same, so a change is written to each."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from lederr.formats.cityscapes.labels import COLOURS, NAMES, NUMBERED, THINGS, TRAIN_IDS, TRAINED
from lederr.formats.cityscapes.polygons import draw, name_of, outlines, undrawn
from lederr.formats.editing import Edits, Output
from lederr.formats.faults import FaultCause, Notes
from lederr.formats.json_list import JsonList
from lederr.formats.left_out import LeftOut
from lederr.formats.rasters import Coding, MaskFile, Values, describe, look_up, read_raster, value_counts, write_raster
from lederr.formats.segments import edit_segments, first_free, left_out_segments, segment_region, segments
from lederr.structures import Classes, ImageInfo, Layer, Mask, Region
from lederr.structures.masks import Crop
from lederr.support.errors import InputError

# What to read, best first.
SEMANTIC_KINDS = ("labelids", "labeltrainids", "instanceids", "polygons")
INSTANCE_KINDS = ("instanceids", "polygons")
_LABELS = np.array([*TRAINED, 0])  # class -> label id; VOID is unlabeled
_CLASSES = Classes(tuple(NAMES[label] for label in TRAINED), frozenset(map(TRAINED.index, THINGS)))


def label_ids(values: Values) -> Values:
    return np.where(values >= 1000, values // 1000, values) if values.dtype != np.uint8 else values


def _unknown(values: Values) -> list[int]:
    return [value for value in value_counts(values) if len(NAMES) <= (value // 1000 or value) != 255]


class FrameFiles(MaskFile, frozen=True, gc=False):
    files: dict[str, Path]  # by kind
    kind: str  # the one that is read
    semantic: bool
    audit_crowds: bool

    def values(self) -> Values:
        """(H, W) instance ids, which below 1000 are label ids."""
        file = self.files[self.kind]
        if self.kind == "polygons":
            return draw(file)[1]
        values = Coding(()).stored(read_raster(file), file)
        return _LABELS[look_up(values, tuple(range(len(TRAINED))))] if self.kind == "labeltrainids" else values

    def load(self, notes: Notes | None = None) -> Layer:
        values = self.values()
        if notes and (unknown := _unknown(values)):
            notes.fault(FaultCause.UNKNOWN_VALUE, self.files[self.kind], describe(unknown))
        return self._layer(values)

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        if self.kind == "polygons":
            return tuple(undrawn(self.files[self.kind], TRAINED if self.semantic else THINGS))
        return left_out_segments(values := self.values(), _unknown(values))

    def _layer(self, values: Values) -> Layer:
        if self.semantic:
            return Layer(class_map=look_up(label_ids(values), TRAINED))
        found = ((value // 1000 or value, value, rle) for value, rle in segments(values))
        return Layer(
            tuple(
                segment_region(THINGS.index(label), value, rle, crowd=value < 1000 and not self.audit_crowds)
                for label, value, rle in found
                if label in THINGS
            )
        )

    def rewrite(self, image: ImageInfo, labels: Layer, output: Output) -> None:
        before = self.values()
        renamed: dict[int, int] = {}
        if labels.class_map is not None:
            # A label map does not tell objects apart, so what it paints with a thing's class is a group.
            changed = labels.class_map != self._layer(before).class_map
            after = np.where(changed, _LABELS[labels.class_map], before)
        else:
            after, renamed = _edited(before, Edits.between(self._layer(before), labels))
            changed = after != before
        if not changed.any():
            return
        label = np.clip(label_ids(after), 0, len(NAMES) - 1)
        train_ids = TRAIN_IDS[label]
        numbered_by_train_id = np.where((after >= 1000) & (train_ids < 255), 1000 * train_ids + after % 1000, train_ids)
        painted = {"labelids": label, "labeltrainids": train_ids, "instanceids": after, "color": COLOURS[label],
                   "instancetrainids": numbered_by_train_id}  # fmt: skip
        for kind, file in self.files.items():
            if kind == "polygons":
                _rewrite_polygons(file, before, after, changed, renamed, output)
                continue
            raster = read_raster(file)
            if raster.values.shape != changed.shape:
                raise InputError(file, f"differs in size from {self.files[self.kind]}")
            if kind != "color" or raster.rgb:
                former = raster.colours() if kind == "color" else raster.values
                write_raster(np.where(changed, painted[kind], former), output.target(file), like=file)


def _edited(before: Values, edits: Edits) -> tuple[Values, dict[int, int]]:
    """The new instance ids, and the new id of each object that only changed its class."""
    from lederr.structures.maps import fill_from_around

    def fresh(region: Region, taken: Collection[int]) -> int:
        label = THINGS[region.category]
        return label if region.crowd else first_free(range(1000 * label, 1000 * label + 1000), taken, region.id)

    unknown = _unknown(before)
    stuff_values = [value for value in value_counts(before).keys() - unknown if (value // 1000 or value) not in THINGS]
    after, changed = edit_segments(before, edits, -1, fresh, unknown, stuff_values, class_in_value=True)
    if (hole := Crop.tight(after == -1)).area:
        stuff = look_up(np.where(np.isin(label_ids(after), THINGS), 0, label_ids(after)), TRAINED)
        after[hole.window][hole.mask] = _LABELS[fill_from_around(stuff, hole, _CLASSES)]
    only_class = edits.reclassed.keys() - edits.reshaped.keys()
    return after, {r.place: value for value, r in changed.items() if r.place is not None and r.place in only_class}


def _rewrite_polygons(
    file: Path, before: Values, after: Values, changed: Mask, renamed: dict[int, int], output: Output
) -> None:
    """Relabel or delete the polygon behind a changed object, then draw on top whatever still differs."""
    places, drawn = draw(file)
    if places.shape != before.shape:
        raise InputError(file, "differs in size from the frame's other files")
    document = JsonList(file, "objects")
    amended, added = dict[int, Any](), list[object]()

    def amend(places: Values, **fields: object) -> None:
        at = int(np.bincount(places).argmax())
        amended[at] = amended.get(at, document.records[at]) | fields

    pending = changed.copy()
    for value in np.unique(before[changed]).tolist():
        pixels = before == value
        behind = places[pixels & (drawn >= 1000) & (drawn // 1000 == value // 1000)]
        if not behind.size:
            continue
        if value in renamed:
            amend(behind, label=name_of(renamed[value]))
            pending &= after != renamed[value]
        elif (
            not (after == value).any()
            or ((after == value) & ~pixels).any()
            or (label_ids(after[pixels]) < NUMBERED.start).any()
        ):
            amend(behind, deleted=1)
            pending |= pixels
    for value in np.unique(after[pending]).tolist():
        if 0 <= (value // 1000 or value) < len(NAMES):
            mask = after == value if value >= 1000 else pending & (after == value)
            if value >= 1000 and (earlier := places[mask & (drawn == value)]).size:
                amend(earlier, deleted=1)
            added += [{"label": name_of(value), "polygon": ring} for ring in outlines(mask, whole=value >= 1000)]
    document.write(amended, added, output.target(file))
