"""Turns changed labels into changed marks, and has each file that holds some written again."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TypeVar

from lederr.formats.editing import Edits, Output, TreeWriter, shuffled
from lederr.formats.geometry import clipped, polygons_of
from lederr.formats.marks.mark import ClassName, Mark, geometry_of, joined, objects_among
from lederr.formats.marks.naming import Naming
from lederr.formats.marks.shapes import Ellipse, Geometry, Polygon, Upright
from lederr.formats.packing import PackedLayer
from lederr.formats.reading import Changes, Reading
from lederr.noise.shapes import moved_region
from lederr.structures import VOID, Dataset, Entry, ImageInfo, Layer, Region, Task

T = TypeVar("T")

_TEXT_SUFFIXES = (".csv", ".json", ".jsonl", ".md", ".names", ".pbtxt", ".tsv", ".txt", ".xml", ".yaml", ".yml")


class MarkedLayer(PackedLayer, frozen=True, gc=False, eq=False):
    file: Path
    key: int | str  # which of the file's images
    ignored: tuple[Region, ...]  # crowds of no class, whose place is none of the file's

    def load(self) -> Layer:
        return Layer(PackedLayer.load(self).regions + self.ignored)


@dataclass(frozen=True)
class Manner:
    """How a dataset was labelled, so that a new label is like the others."""

    naming: Naming
    kinds: Mapping[int | None, Counter[type[Geometry]]]  # for each class
    are_whole: bool  # whether all its boxes lie on whole pixels
    has_groups: bool
    has_polygons: bool

    def usual_kind(self, region: Region) -> type[Geometry]:
        """An outline is kept where the dataset has any, and a bare box stays one where its class has boxes."""
        own, overall = self.kinds.get(region.category, Counter()), sum(self.kinds.values(), Counter())
        kinds = [kind for counts in (own, overall) for kind, _ in counts.most_common()]
        if region.outline:
            return next((kind for kind in kinds if kind is not Upright), Upright)
        return Upright if Upright in (own or overall) or not kinds else kinds[0]


@dataclass(frozen=True)
class Change:
    """What is to differ in one image."""

    dataset: Dataset
    image: ImageInfo
    edits: Edits
    manner: Manner
    disguise: bool

    @property
    def decimals(self) -> int:
        return 0 if self.manner.are_whole else 2

    def applied(self, marks: Sequence[Mark], spell: Callable[[Mark | None, Mark], T]) -> tuple[dict[int, T], list[T]]:
        """The records that keep their places, and those that follow them. The other places are emptied.

        `spell` gives a record from its mark as it was, if it had one, and as it is to be.
        """
        former = {mark.place: mark for mark in marks}
        revised: dict[int, Mark | None] = dict(former)
        for members in objects_among(marks):
            revised |= zip((member.place for member in members), self._revised(members), strict=True)
        kept = {place: spell(former[place], mark) for place, mark in revised.items() if mark}
        added = [spell(None, mark) for mark in self._added(marks)]
        return ({}, shuffled([*kept.values(), *added], self.image)) if self.disguise else (kept, added)

    def _revised(self, members: Sequence[Mark]) -> Sequence[Mark | None]:
        place = members[0].place
        if place in self.edits.removed:
            return [None] * len(members)
        if region := self.edits.reclassed.get(place):
            members = [member._replace(name=self._name(region)) for member in members]
        if not (region := self.edits.reshaped.get(place)):
            return members
        if not region.outline and (outline := joined(members, self.image)[1]):  # it moves with its box
            region = moved_region(region.replace(outline=outline), clipped(region.box, self.image), self.image.shape)
        outlined = [member for member in members if not isinstance(member.geometry, Upright)] or list(members)
        parts = self._parts(region) if len(outlined) > 1 else [region]
        parts = parts if len(parts) <= len(outlined) else [region]
        shapes: dict[int, Geometry | None] = dict.fromkeys(member.place for member in outlined)
        for member, part in zip(outlined, parts, strict=False):
            shapes[member.place] = self._drawn(part, geometry_of(member))
        drawn = [shapes.get(member.place, Upright(region.box)) for member in members]
        return [one._replace(geometry=shape) if shape else None for one, shape in zip(members, drawn, strict=True)]

    def _added(self, marks: Sequence[Mark]) -> Iterator[Mark]:
        groups = count(max((mark.group or 0 for mark in marks), default=0) + 1)
        places = count(max((mark.place for mark in marks), default=-1) + 1)
        for region in self.edits.added:
            may_group = self.manner.has_groups and self.manner.usual_kind(region) is Polygon
            parts = self._parts(region) if may_group else [region]
            group = next(groups) if len(parts) > 1 else None
            for part in parts:
                yield Mark(next(places), self._name(region), self._drawn(part, None), region.crowd, group)

    def _name(self, region: Region) -> ClassName:
        return self.manner.naming.spelled(self.dataset.classes.names[region.category])

    def _parts(self, region: Region) -> list[Region]:
        rings = polygons_of(region, self.image.shape) if region.outline else []
        return [region.replace(box=Polygon(ring).extent, outline=[ring]) for ring in rings] or [region]

    def _drawn(self, region: Region, former: Geometry | None) -> Geometry:
        gains_outline = isinstance(former, Upright) and region.outline and self.dataset.task is Task.INSTANCES
        kind = self.manner.usual_kind(region) if former is None or gains_outline else type(former)
        shape = kind.fitted(region, self.image, former)
        if isinstance(shape, Ellipse) and self.manner.has_polygons and not shape.follows(region, self.image):
            return Polygon.fitted(region, self.image, former)
        return shape


Rewrite = Callable[[Path, Mapping[int | str, Change], Path], None]  # a file, its images' changes, where to write it


@dataclass(frozen=True)
class MarkWriter:
    rewrite: Rewrite
    manner: Manner
    tree: TreeWriter | None  # None where one file is written
    class_file: Path | None  # the list that was found beside the labels

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        by_file: dict[Path, dict[int | str, Change]] = defaultdict(dict)
        for entry, labels in changes:
            stored = entry.labels
            assert isinstance(stored, MarkedLayer)
            objects = Layer(tuple(region for region in labels.regions if region.place != VOID))
            if edits := Edits.between(PackedLayer.load(stored), objects):
                by_file[stored.file][stored.key] = Change(dataset, entry.image, edits, self.manner, disguise)
        if self.tree is None:
            (file,) = dataset.files
            self.rewrite(file, by_file[file], out) if by_file else shutil.copyfile(file, out)
            if disguise and self.class_file:  # `inject` reads its own folder again, and must find the same classes
                shutil.copyfile(self.class_file, out.with_name(self.class_file.name))
            return Path()
        unchanged = [file for file in self.tree.copied if file not in by_file]
        entrance = replace(self.tree, copied=unchanged)(dataset, (), out, disguise)
        output = Output(self.tree.root, out, dataset.classes, disguise)
        for file, own in by_file.items():
            self.rewrite(file, own, output.target(file))
        return entrance


def tree_of(reading: Reading, labels: Sequence[Path], entries: Sequence[Entry]) -> TreeWriter:
    """All that the folder holds. Text, which someone may edit, is copied; the rest may be large, and is linked."""
    copied = dict.fromkeys([*labels, *reading.files_ending(*_TEXT_SUFFIXES)])
    images = [entry.image.path for entry in entries if entry.image.path]
    linked = [file for file in (*reading.files, *images) if file not in copied]
    return replace(TreeWriter.of(reading, reading.home, list(copied)), linked=linked)
