"""The dataset behind the findings: its pixels, and the labels around a finding.

Labels are read on first use, as a large file takes longer than the first finding may.
"""

import contextlib
import io
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from PIL import Image

from lederr.audits.audit import Audit
from lederr.audits.recognition import namesakes, readable_labels
from lederr.audits.records import UNFLAGGED, Record, class_indices
from lederr.evaluation.images import pixels_hash
from lederr.fixes.standing import Objects
from lederr.formats import holds_one_label
from lederr.formats.images import leads_outside, read_header, read_image
from lederr.review.shapes import Json, map_shapes, region_shape
from lederr.structures import VOID, Entry, ImageInfo, Kind, Layer, Ranked, Region, Task
from lederr.structures.finding import class_name
from lederr.structures.maps import paint_of
from lederr.structures.masks import crop_of
from lederr.structures.whole import SHOWS_THE_SAME, whole_labels
from lederr.support.errors import InputError
from lederr.support.progress import say

Window = tuple[int, int, int, int]  # left, top, right, bottom

_KEPT_PIXELS = 64_000_000  # of decoded images; the latest stays whatever its size
_MOST_SHAPES = 400


@dataclass(frozen=True)
class _Labels:
    entries: list[Entry | None]  # for each of the audit's images
    names: tuple[str, ...]
    notices: list[str]

    @property
    def holds_one(self) -> bool:
        return any(map(holds_one_label, filter(None, self.entries[:1])))


class Scenery:
    def __init__(self, audit: Audit, images: Path | None) -> None:
        self.audit = audit
        self.images = audit.report.infos
        self._images = images or audit.inputs.images
        self._labels: _Labels | None = None
        self._reading = threading.Lock()
        self._decoded: dict[int, Image.Image] = {}
        self._decoding = threading.Lock()

    def labels(self) -> _Labels:
        """Never fails: without the label files, there are only the findings to see."""
        with self._reading:
            if self._labels is None:
                self._labels = self._read()
                for notice in self._labels.notices:
                    say(notice)
            return self._labels

    def layer(self, number: int) -> Layer:
        """The labels of an image; none where they cannot be read."""
        layer = readable_labels(entry) if (entry := self.labels().entries[number]) else Layer()
        if self.audit.task.has_places:
            return layer
        return whole_labels(self.images[number], (label.category for label in layer.regions))  # in the audit's frame

    def item(self, key: str, names: Sequence[str]) -> Ranked:
        record = self.audit.record(key)
        assert record is not None
        finding, number = record.finding(class_indices(names)), record.image_number
        return Ranked(number, self.images[number], finding, key, unflagged=record.kind == UNFLAGGED)

    def beneath(self, item: Ranked, wait: bool, place: Region | None = None) -> list[Region]:
        """What a label map has in a finding's region, or `place`. Without `wait`, nothing until it has been read."""
        if (not wait and self._labels is None) or (class_map := self.layer(item.index).class_map) is None:
            return []
        crop = crop_of(place or item.finding.region, item.image.shape)
        if class_map.shape != item.image.shape or not crop.area:
            return []
        names, audited = self.labels().names, class_indices(self.audit.class_names)
        areas = paint_of(crop, class_map[crop.window][crop.mask], item.image.shape)
        return [area.replace(category=audited.get(class_name(area.category, names), VOID)) for area in areas]

    @cached_property
    def has_bare_additions(self) -> bool:
        """Whether some missing object comes without an outline."""
        return any(one.box_only and one.kind == Kind.MISSING for one in self.audit.report.table.counts)

    def surroundings(self, key: str) -> list[Json]:
        """The other labels of a finding's image, or all the regions of its label map."""
        item = self.item(key, self.labels().names)
        layer, finding = self.layer(item.index), item.finding
        own = self.own_label(key, layer)
        others = [label for label in layer.regions if label is not own]
        others.sort(key=lambda label: sum(abs(a - b) for a, b in zip(label.box, finding.region.box, strict=True)))
        return self._shapes(Layer(tuple(others[:_MOST_SHAPES]), layer.class_map), item.index)

    def own_label(self, key: str, layer: Layer) -> Region | None:
        item = self.item(key, self.labels().names)
        objects = Objects(item.image.shape)
        alike = objects.alike(item.finding, *objects.around([item.finding], layer.regions))
        return max(alike, key=lambda label: label.place == item.finding.region.place, default=None)

    def twin(self, record: Record) -> int | None:
        """The image with the same picture and another class. Only the finding's reason names it."""
        name, found, _ = str(record.reason).rpartition(SHOWS_THE_SAME)
        return next(iter(self.audit.report.image_numbers(name)), None) if found else None

    def listed(self, number: int) -> Json:
        """A whole image has its own size, though an audit without pixels knew none."""
        image = self.images[number]
        if not self.audit.task.has_places and (entry := self.labels().entries[number]):
            image = entry.image
        return {"number": number, "name": image.name, "width": image.width, "height": image.height}

    def all_labels(self, number: int) -> list[Json]:
        return self._shapes(self.layer(number), number)

    def _shapes(self, layer: Layer, number: int) -> list[Json]:
        names, shape = self.labels().names, self.images[number].shape
        if layer.class_map is not None:
            return sorted(map_shapes(layer.class_map, names), key=lambda shape: -shape["anchor"][2])[:_MOST_SHAPES]
        return [region_shape(one, shape) | {"name": names[one.category], "crowd": one.crowd} for one in layer.regions]

    def jpeg(self, number: int, window: Window | None, longest_side: int) -> bytes:
        """A part of an image. It is always decoded and encoded again, so nothing but pixels is ever served."""
        picture = self._picture(number)
        left, top, right, bottom = window or (0, 0, *picture.size)
        if not (0 <= left < right <= picture.width and 0 <= top < bottom <= picture.height):
            raise InputError(self.images[number].name, "has no such window")
        scale = min(1.0, longest_side / max(right - left, bottom - top))
        size = max(round((right - left) * scale), 1), max(round((bottom - top) * scale), 1)
        part = picture.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom), reducing_gap=2.0)
        stream = io.BytesIO()
        part.save(stream, "JPEG", quality=95, subsampling=0)
        return stream.getvalue()

    def _picture(self, number: int) -> Image.Image:
        image = self._located(number)
        with self._decoding:  # one at a time: an aerial tile takes gigabytes
            picture = self._decoded.pop(number, None) or Image.fromarray(read_image(image))
            self._decoded[number] = picture
            while len(self._decoded) > 1 and sum(p.width * p.height for p in self._decoded.values()) > _KEPT_PIXELS:
                del self._decoded[next(iter(self._decoded))]
            return picture

    def _located(self, number: int) -> ImageInfo:
        image = self.images[number]
        if not self.audit.task.has_places:  # no label would show that another picture has taken the name
            entry, audited = self.labels().entries[number], self.audit.report.images[number].sha256
            found = entry.image if entry else msgspec.structs.replace(image, path=self._obvious_path(image))
            return found if audited in (None, pixels_hash(found)) else image
        if self._labels is None and (path := self._obvious_path(image)):
            return msgspec.structs.replace(image, path=path)
        entry = self.labels().entries[number]
        if entry is not None and entry.image.shape == image.shape:
            return entry.image
        return msgspec.structs.replace(image, path=self._obvious_path(image))

    def _obvious_path(self, image: ImageInfo) -> Path | None:
        """The image's file, where its name says so plainly that the labels' reader would find the same."""
        if self._images is None or leads_outside(image.name) or Path(image.name).anchor:
            return None
        path, labels = self._images / image.name, self.audit.inputs.labels
        if self.audit.task is Task.SEMANTIC and labels and path.is_relative_to(labels):
            return None  # it may be the label map itself
        with contextlib.suppress(InputError, OSError, ValueError):
            if read_header(path) == (image.width, image.height, 1):
                return path
        return None

    def _read(self) -> _Labels:
        audit = self.audit
        try:
            dataset = audit.read_labels(self._images)
        except InputError as error:
            notice = f"Only the findings are shown, without the labels around them. {error}"
            return _Labels([None] * len(self.images), tuple(audit.class_names), [notice])
        notices = []
        if not audit.has_audited(dataset):
            notices.append(f"{dataset.path} has changed since the audit. Audit again to see that; verdicts are kept.")
        if not any(entry.image.path for entry in dataset.entries):
            shown = "outlines" if audit.task.has_places else "labels and scores"
            notices.append(f"The images were not found, so only {shown} are shown. Start again with --images DIR.")
        entries = list(map(namesakes(dataset), audit.report.images))
        return _Labels(entries, dataset.classes.extended(audit.class_names).names, notices)
