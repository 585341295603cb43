"""Gathers each image's marks into a dataset, with the faults and notices that they give."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from lederr.formats.classes import ClassList
from lederr.formats.faults import FaultCause, LabelError, counted, some
from lederr.formats.geometry import framed
from lederr.formats.images import ImageFolder
from lederr.formats.left_out import LeftOut
from lederr.formats.limits import check_pixels
from lederr.formats.marks.mark import Aside, ClassName, Mark, geometry_of, joined, objects_among
from lederr.formats.marks.naming import Naming, name_classes
from lederr.formats.marks.shapes import Geometry, Polygon, Upright
from lederr.formats.marks.writer import Manner, MarkedLayer, MarkWriter, Rewrite, tree_of
from lederr.formats.packing import PackedLayer, packed
from lederr.formats.reading import NOMINAL_SIZE, Reading, Size
from lederr.formats.text import shown
from lederr.structures import VOID, Box, Dataset, Entry, ImageInfo, Region, Task


class Source(NamedTuple):
    """Where an image's records lie."""

    file: Path
    key: int | str = 0  # which of the file's images
    noun: str = "line"  # what goes before a record's number in a message


class _Unaudited(NamedTuple):
    name: ClassName | None
    boxes: tuple[Box, ...]
    is_fault: bool


class _Gathered(NamedTuple):
    source: Source
    image: ImageInfo
    objects: PackedLayer  # a category is a position in `Collector._spellings` until all the classes are known
    unaudited: list[_Unaudited]
    ignored: tuple[Box, ...]


@dataclass
class Collector:
    reading: Reading
    title: str  # of the format
    has_groups: bool = False
    has_polygons: bool = False  # whether any file may hold them; otherwise only one that already does
    files: dict[Path, None] = field(default_factory=dict, init=False)
    asides: Counter[ClassName | None] = field(default_factory=Counter, init=False)
    _aside_kinds: Counter[str] = field(default_factory=Counter, init=False)
    _gathered: dict[int, _Gathered] = field(default_factory=dict, init=False)
    _unsized: dict[int, tuple[Source, ImageInfo, Sequence[Mark]]] = field(default_factory=dict, init=False)
    _spellings: dict[ClassName, int] = field(default_factory=dict, init=False)
    _kinds: dict[ClassName, Counter[type[Geometry]]] = field(default_factory=lambda: defaultdict(Counter), init=False)
    _image_names: Counter[str] = field(default_factory=Counter, init=False)
    _searched: dict[ImageFolder | None, None] = field(default_factory=dict, init=False)
    _image_files: set[Path | None] = field(default_factory=set, init=False)
    _are_whole: bool = field(default=True, init=False)

    @property
    def used(self) -> Counter[ClassName]:
        return Counter({name: kinds.total() for name, kinds in self._kinds.items()})

    def image(self, name: str, file: Path | None, size: Size | None, own: int | str | None = None) -> ImageInfo:
        """Of no pixels where nothing tells its size."""
        self._image_names[name] += 1
        self._image_files.add(file)
        self._searched[self.reading.folder] = None
        if (uses := self._image_names[name]) > 1:
            self.reading.fault(FaultCause.REPEATED_NAME, self.reading.path, f"{shown(name)} is listed again")
            own = f"{name} ({uses})"
        image = self.reading.measured(name, file, size, own) or ImageInfo(name, 0, 0, own)
        check_pixels(f"{self.reading.path}, {name}", image.width, image.height)
        return image

    def for_shares(self, image: ImageInfo) -> ImageInfo | None:
        """For labels in shares of the image's size. Without that size they are left out, unless no image has one."""
        if image.width:
            return image
        if self.reading.folder or self.reading.known:
            self.reading.unaudited.append(image.name)
            return None
        self.reading.nominal = True
        self.reading.notice("No images were found, so each counts as 640 × 640 pixels; --images gives their sizes.")
        return _sized(image, NOMINAL_SIZE)

    def note_unlabelled(self, lack: str) -> None:
        """The labels do not tell whether anybody looked at the other images in the folders."""
        folders = () if self.reading.given_images else filter(None, self._searched)
        found = {file: name for folder in folders for file, name in zip(folder.files, folder.names, strict=True)}
        if names := [name for file, name in found.items() if file not in self._image_files]:
            self.reading.unaudited += [name for name in names if name not in self._image_names]
            self.reading.notice(f"Left out {counted(len(names), 'image')} without {lack}: {some(names, 3)}.")

    def add(self, source: Source, image: ImageInfo, marks: Sequence[Mark]) -> None:
        position = len(self._gathered) + len(self._unsized)
        self.files[source.file] = None
        if image.width:
            self._gathered[position] = self._gather(source, image, marks)
        else:
            self._unsized[position] = source, image, marks

    def _gather(self, source: Source, image: ImageInfo, marks: Sequence[Mark]) -> _Gathered:
        regions, unaudited, ignored = [], [], []

        def leave_out(mark: Mark, error: ValueError, boxes: tuple[Box, ...] = ()) -> None:
            self._fault(error, source, mark.place)
            unaudited.append(_Unaudited(mark.name, boxes, True))

        for mark in marks:
            if isinstance(mark.geometry, ValueError):
                leave_out(mark, mark.geometry)
            elif isinstance(mark.geometry, Aside):
                self.asides[mark.name] += 1
                self._aside_kinds[mark.geometry.kind] += 1
                unaudited += [_Unaudited(mark.name, (mark.geometry.box,), False)] if mark.geometry.box else []
            elif mark.name is None and mark.crowd:
                ignored += _inside(mark.geometry.extent, image)
            elif mark.name is None:
                leave_out(mark, ValueError("it has no class"), (mark.geometry.extent,))
        for members in objects_among(marks):
            try:
                regions.append(self._region(source, image, members))
            except ValueError as error:
                leave_out(members[0], error, tuple(geometry_of(member).extent for member in members))
        return _Gathered(source, image, PackedLayer(*packed(regions), ()), unaudited, tuple(ignored))

    def _region(self, source: Source, image: ImageInfo, members: Sequence[Mark]) -> Region:
        first, shapes = members[0], [geometry_of(member) for member in members]
        assert first.name is not None
        extent, outline = joined(members, image)
        box, overhang = framed(extent, image)
        if overhang and not any(shape.may_overhang for shape in shapes):
            self._fault(overhang, source, first.place)
        self._kinds[first.name][next((type(one) for one in shapes if type(one) is not Upright), Upright)] += 1
        self._are_whole = self._are_whole and all(float(value).is_integer() for value in extent)
        category = self._spellings.setdefault(first.name, len(self._spellings))
        crowd = first.crowd and not self.reading.options.audit_crowds
        return Region(category, box, outline, 1.0, crowd, first.id, first.place)

    def _fault(self, error: ValueError, source: Source, place: int) -> None:
        self.reading.bad_label(error, source.file, f"{source.noun} {place + 1}")

    def _guess_sizes(self) -> None:
        """An image without a size gets the smallest that holds the labels of all such images."""
        boxes = [
            mark.geometry.extent
            for _, _, marks in self._unsized.values()
            for mark in marks
            if isinstance(mark.geometry, Geometry)
        ]
        width, height = (math.ceil(max([1, *(box[at] for box in boxes if box[at] < 20_000)])) for at in (2, 3))
        sizes = [(one.image.width, one.image.height) for one in self._gathered.values()] + [(width, height)]
        width, height = (max(size[at] for size in sizes if size[at] < 20_001) for at in (0, 1))
        self.reading.notice(
            f"The size of {counted(len(self._unsized), 'image')} is unknown, so each counts as {width} × {height} "
            "pixels, which hold the labels; --images gives their sizes."
        )
        for position, (source, image, marks) in self._unsized.items():
            self._gathered[position] = self._gather(source, _sized(image, (width, height)), marks)
        self._unsized.clear()

    def dataset(self, list_classes: Callable[[], ClassList | None], rewrite: Rewrite, as_folder: bool) -> Dataset:
        """`list_classes` is asked once all the marks are in. Without `as_folder`, one file is written."""
        reading = self.reading
        if self._unsized:
            self._guess_sizes()
        naming = name_classes(reading, self.used, list_classes())
        task = self._task()
        if self._aside_kinds:
            kinds = some(f"{kind} ({count:,})" for kind, count in self._aside_kinds.most_common())
            reading.notice(f"Kept but not audited, as they have no area: {kinds}.")
        categories = [naming.categories.get(name) for name in self._spellings]
        entries = [self._entry(self._gathered.pop(at), task, naming, categories) for at in sorted(self._gathered)]
        if not naming.classes.names:
            raise reading.nothing_usable("holds no box, polygon or mask")
        kinds_by_class: dict[int | None, Counter[type[Geometry]]] = defaultdict(Counter)
        for name, own in self._kinds.items():
            kinds_by_class[naming.categories.get(name)] += own
        has_polygons = self.has_polygons or any(Polygon in own for own in self._kinds.values())
        manner = Manner(naming, dict(kinds_by_class), self._are_whole, self.has_groups, has_polygons)
        tree = tree_of(reading, list(self.files), entries) if as_folder else None
        listed = reading.class_file if reading.class_file != reading.options.classes else None
        return reading.dataset(task, naming.classes, entries, self.files, MarkWriter(rewrite, manner, tree, listed))

    def _task(self) -> Task:
        kinds = sum(self._kinds.values(), Counter())
        outlined = kinds.total() - kinds[Upright]
        if outlined and 2 * outlined >= kinds.total():
            return self.reading.task(self.title, Task.INSTANCES, Task.BOXES)
        if outlined and self.reading.options.task is None:
            self.reading.notice(
                "Most labels are upright boxes, so boxes are audited; --task instances audits outlines."
            )
        return self.reading.task(self.title, Task.BOXES, Task.INSTANCES)

    def _entry(self, gathered: _Gathered, task: Task, naming: Naming, categories: list[int | None]) -> Entry:
        source, regions, left_out = gathered.source, [], []
        for region in gathered.objects.load().regions:
            if (category := categories[region.category]) is None:
                unknown = shown(next(name for name, at in self._spellings.items() if at == region.category))
                self._fault(LabelError(FaultCause.UNKNOWN_CLASS, unknown), source, region.place or 0)
                left_out.append(LeftOut(None, (region.box,)))
            else:
                regions.append(
                    region.replace(category=category, outline=None if task is Task.BOXES else region.outline)
                )
        for name, boxes, is_fault in gathered.unaudited:
            category = None if name is None else naming.categories.get(name)
            left_out += [LeftOut(category, boxes)] if is_fault or category is not None else []
        ignored = tuple(Region(0, box, crowd=True, place=VOID) for box in gathered.ignored)
        return Entry(gathered.image, MarkedLayer(*packed(regions), tuple(left_out), source.file, source.key, ignored))


def _sized(image: ImageInfo, size: Size) -> ImageInfo:
    return msgspec.structs.replace(image, width=size[0], height=size[1])


def _inside(box: Box, image: ImageInfo) -> list[Box]:
    try:
        return [framed(box, image)[0]]
    except LabelError:
        return []
