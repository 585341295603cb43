"""A finding as JSON, and back. Its classes are names there, so that it outlasts any one class list."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec

from lederr.structures import VOID, Box, Finding, ImageInfo, Kind, Region, Task
from lederr.structures.boxes import from_xywh, to_xywh
from lederr.structures.finding import Context, class_name
from lederr.structures.masks import Shape, mask_area, rle_of
from lederr.structures.ranking import Variety

UNFLAGGED = "unflagged"  # in place of a kind, for a label that was drawn at random
DRAWN = "drawn-"  # begins the key of an object that a reviewer drew
KIND_IDS = {name: number for number, name in enumerate([*(kind.value for kind in Kind), UNFLAGGED], 1)}


class Rows(msgspec.Struct, frozen=True, gc=False):
    """An array's length, and the labels of some rows around one."""

    count: int
    runs: tuple[tuple[int, str], ...]  # a row, and the marks of those from there on


class ImageRecord(msgspec.Struct, gc=False, omit_defaults=True):
    """What an image is known again by. The first release wrote neither `sha256` nor `landmarks`."""

    id: Any
    file_name: Any
    width: int
    height: int
    sha256: str | None = None  # the start of its file's
    landmarks: list[Box] | None = None  # the corners of a few labels, in shares of the frame
    classes: list[str] | None = None  # in their place, where the labels are of whole images
    # These join the `classes` in what a verdict keeps.
    copies: int = 1  # the images with its bytes, itself among them
    namesakes: list[str] = []  # those of them that are named as it would be in another folder
    rows: Rows | None = None
    is_removed: bool = False  # an audit has found it gone, as its fixes demand

    @property
    def traits(self) -> object:
        """All but its id and size, in a form that can be hashed."""
        lists = map(tuple, (map(tuple, self.landmarks or ()), self.classes or (), self.namesakes))
        return self.file_name, self.sha256, *lists, self.copies, self.rows, self.is_removed

    @property
    def shape(self) -> Shape:
        return self.height, self.width

    @property
    def info(self) -> ImageInfo:
        return ImageInfo(str(self.file_name), self.width, self.height, self.id)


class _Area(msgspec.Struct, gc=False, omit_defaults=True):
    name: str | None = msgspec.field(name="class")
    bbox: Box
    segmentation: Any = None

    def region(self, indices: Mapping[str | None, int]) -> Region:
        return Region(indices.get(self.name, VOID), from_xywh(self.bbox), self.segmentation or None)


class ContextRecord(msgspec.Struct, gc=False, omit_defaults=True):
    neighbours: list[tuple[str | None, Annotated[list[float], msgspec.Meta(min_length=4, max_length=4)]]] = []
    copies: int = 1
    beneath: list[tuple[str | None, int]] = []
    touching: int = 0
    after: list[str] = []
    displaced: list[str | None] = []
    is_repeat: bool = False

    def indexed(self, indices: Mapping[str | None, int]) -> Context:
        neighbours = tuple(Region(indices.get(name, VOID), from_xywh(bbox)) for name, bbox in self.neighbours)
        beneath = {indices.get(name, VOID): pixels for name, pixels in self.beneath}
        displaced = tuple(indices.get(name, VOID) for name in self.displaced)
        return Context(neighbours, self.copies, beneath, self.touching, tuple(self.after), displaced, self.is_repeat)


class Record(msgspec.Struct, gc=False, omit_defaults=True):
    """An annotation of a report. docs/audit.md explains the fields."""

    bbox: Box
    key: Any = None
    score: float = 1.0
    annotation_id: Any = None
    place: int | None = None
    given: str | None = None
    suggested: str | None = None
    segmentation: Any = None
    suggested_bbox: Box | None = None
    suggested_segmentation: Any = None
    suggested_polygons: Any = None
    box_only: bool = False
    added: tuple[_Area, ...] = ()
    paint: tuple[_Area, ...] = ()
    context: ContextRecord | None = None
    kind: Any = None  # the name of its category
    # These say where it stands in one report, and are no part of what was judged.
    id: Any = None
    image_id: Any = None
    category_id: Any = None
    reason: Any = ""
    candidates: dict[str, float] | None = None
    pattern: Any = None
    stratum: Any = None
    iscrowd: Any = 0  # among known errors: a place that counts neither way
    image_number: int = 0
    position: int = 0

    def without_report(self) -> "Record":
        fields = self.__struct_fields__
        return Record(*(getattr(self, name) for name in fields[: fields.index("id")]))

    @property
    def variety(self) -> Variety:
        return Variety(
            self.kind, str(self.pattern) if self.pattern else None, self.given, self.suggested, self.box_only
        )

    @property
    def classes_written(self) -> set[str]:
        return {name for name in (self.suggested, *(area.name for area in (*self.added, *self.paint))) if name}

    def finding(self, indices: Mapping[str | None, int]) -> Finding:
        """`indices` maps class names; a name that it lacks reads as VOID. An unflagged label reads as its removal."""
        kind, suggested = Kind.SPURIOUS if self.kind == UNFLAGGED else Kind(self.kind), indices.get(self.suggested)
        category = indices.get(self.given if kind.takes_label else self.suggested, VOID)
        outline = self.segmentation or None
        replacement = None
        if self.suggested_bbox:
            new_outline = self.suggested_polygons or self.suggested_segmentation
            replacement = Region(category, from_xywh(self.suggested_bbox), new_outline)
        elif not kind.takes_label and (self.box_only or self.suggested_polygons):
            outline = self.suggested_polygons
        region = Region(
            category, from_xywh(self.bbox), outline, 1.0, bool(self.iscrowd), self.annotation_id, self.place
        )
        candidates = {indices[name]: p for name, p in (self.candidates or {}).items() if name in indices}
        context = self.context.indexed(indices) if self.context else None
        return Finding(
            kind,
            region,
            suggested,
            replacement,
            tuple(area.region(indices) for area in self.paint),
            self.score,
            self.reason,
            candidates or None,
            context=context,
            pattern=self.pattern,
            added=tuple(part.region(indices) for part in self.added),
        )


class Seen(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """What a reviewer judged."""

    image: ImageRecord
    claim: Record
    audit: str  # two findings of one audit are never one claim
    renamed: list[tuple[str, str]] = []  # the classes that have had other names since


def is_whole(seen: Seen) -> bool:
    """Whether one that was read from a file can be followed."""
    return isinstance(seen.claim.kind, str) and seen.claim.kind in KIND_IDS and min(seen.image.shape) > 0


def is_drawn(key: str) -> bool:
    return key.startswith(DRAWN)


def class_indices(names: Sequence[str]) -> dict[str | None, int]:
    return {name: index for index, name in enumerate(names)}


def context_record(context: Context, names: Sequence[str]) -> ContextRecord:
    return ContextRecord(
        [(class_name(one.category, names), to_xywh(one.box)) for one in context.neighbours],
        context.copies,
        [(class_name(category, names), pixels) for category, pixels in context.beneath.items()],
        context.touching,
        list(context.after),
        [class_name(category, names) for category in context.displaced],
        context.is_repeat,
    )


def area_record(area: Region, names: Sequence[str], outlined: bool) -> dict[str, Any]:
    outline = {"segmentation": area.outline} if outlined and area.outline else {}
    return {"class": class_name(area.category, names), "bbox": to_xywh(area.box), **outline}


def to_annotation(finding: Finding, shape: Shape, names: Sequence[str], task: Task) -> dict[str, Any]:
    """A finding's own fields, as `Record` reads them."""
    region, label, replacement = finding.region, finding.label, finding.replacement
    bbox = to_xywh(region.box)
    annotation: dict[str, Any] = {
        "category_id": KIND_IDS[finding.kind],
        "bbox": bbox,
        "area": round(bbox[2] * bbox[3], 4),
        "iscrowd": 0,
        "score": finding.score,
        "annotation_id": label and label.id,
        "place": label and label.place,
        "given": class_name(finding.given, names),
        "suggested": class_name(finding.suggested, names),
        "reason": finding.reason,
    }
    if finding.pattern is not None:
        annotation["pattern"] = finding.pattern
    if replacement is not None:
        annotation["suggested_bbox"] = to_xywh(replacement.box)
    if finding.added:
        annotation["added"] = [area_record(part, names, outlined=task.has_outlines) for part in finding.added]
    if finding.candidates is not None:
        annotation["candidates"] = {names[category]: round(p, 4) for category, p in finding.candidates.items()}
    if finding.context is not None:
        annotation["context"] = msgspec.to_builtins(context_record(finding.context, names))
    if not task.has_outlines:
        return annotation
    annotation["segmentation"] = rle_of(region, shape)
    annotation["area"] = mask_area(annotation["segmentation"])
    if replacement is not None and replacement.outline:
        annotation["suggested_segmentation"] = rle_of(replacement, shape)
    new = replacement if label else region
    if new is not None and not new.outline:
        annotation["box_only"] = True
    elif new is not None and isinstance(new.outline, list):
        annotation["suggested_polygons"] = new.outline
    if finding.paint:
        annotation["paint"] = [area_record(area, names, outlined=True) for area in finding.paint]
    return annotation
