"""Turns a COCO file's annotations into each image's labels.

Reading a large file spends its time here, so ordinary annotations are checked as arrays, a chunk at a time. Only
the others are looked at one by one.
"""

import struct
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, pairwise, repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.formats.coco.document import CocoLabel, IdIndex, as_id
from lederr.formats.coco.outlines import OutlineDecoder, in_chunks, longest_side
from lederr.formats.coco.turned import decide_turned, has_five
from lederr.formats.faults import FaultCause, LabelError
from lederr.formats.geometry import SLACK, box_around, four_numbers, framed, rotated_extent
from lederr.formats.left_out import LeftOut
from lederr.formats.names import spread
from lederr.formats.packing import BOX, CATEGORY, COLUMNS, PLACE, PackedLayer, row_of
from lederr.formats.reading import Reading
from lederr.formats.text import shown, to_flag, to_number
from lederr.structures import Box, Classes, ImageInfo, Polygons, Region, Rle
from lederr.structures.boxes import Floats, from_xywh

_LEFT_OUT = -1
_NO_BOX = (np.nan,) * 4


class AnnotationReader:
    def __init__(
        self,
        reading: Reading,
        classes: Classes,
        images: list[ImageInfo],
        index: IdIndex,
        masks: bool,
        sample: Sequence[CocoLabel],
    ) -> None:
        self.reading = reading
        self.categories = IdIndex(classes.ids)
        self.images = images
        self.index = index
        self.masks = masks
        self.decoder = OutlineDecoder(longest_side(images), reading.path)
        placed = [
            (label, images[at]) for label in spread(sample, 500) if (at := index.find(label.image_id)) is not None
        ]
        self.turned = decide_turned(reading, placed)
        self.decoder.watch_for_strays(placed)
        self.left_out: dict[int, list[LeftOut]] = {}
        self.crowds = Counter[bool]()  # by whether they have `attributes`
        self.sizes = np.array([*((image.width, image.height) for image in images), (0, 0)])

    def layers(self, annotations: Sequence[CocoLabel]) -> list[PackedLayer]:
        """One for each image."""
        rows, owners = np.zeros((len(annotations), COLUMNS)), np.empty(len(annotations), np.intp)
        rows[:, PLACE] = np.arange(len(rows))
        given_ids: list[Any] = []
        texts: list[Any] = []
        for span in in_chunks(len(annotations), "Reading the labels"):
            chunk, start = list(annotations[span]), span.start
            given_ids += [label.id for label in chunk]
            texts += [label.segmentation for label in chunk] if self.masks else []
            self.crowds.update(
                label.attributes is not None for label in chunk if label.iscrowd and to_flag(label.iscrowd)
            )
            outlines = self.decoder.ordinary(chunk) if self.masks else [None] * len(chunk)
            owners[span] = self._fill_ordinary(rows[span], chunk, outlines)
            for at in np.flatnonzero(owners[span] == _LEFT_OUT).tolist():
                place = start + at
                try:
                    owners[place], region = self._unusual(chunk[at], place, outlines[at])
                except ValueError as error:
                    self.reading.bad_label(error, self.reading.path, _where(chunk[at], place))
                    self._leave_out(chunk[at])
                    continue
                rows[place] = row_of(region)
                if self.masks:
                    texts[place] = msgspec.json.encode(region.outline)

        ids = self._ids(given_ids)
        del given_ids
        order = np.argsort(owners * len(owners) + np.arange(len(owners)))
        bounds = np.searchsorted(owners[order], np.arange(len(self.images) + 1)).tolist()
        rows, ids, texts = rows[order], ids[order], np.fromiter(texts, object)[order].tolist() if texts else []
        return [
            PackedLayer(rows[a:b], ids[a:b], texts[a:b] if self.masks else None, tuple(self.left_out.get(at, ())))
            for at, (a, b) in enumerate(pairwise(bounds))
        ]

    def _ids(self, given: list[Any]) -> NDArray[Any]:
        with suppress(OverflowError):
            if set(map(type, given)) == {int} and np.diff(np.sort(numbers := np.array(given, np.int64))).all():
                return numbers
        ids = [*map(as_id, given)]
        for own, uses in Counter(ids).items():
            if uses > 1 and own is not None:
                self.reading.fault(FaultCause.REPEATED_ID, self.reading.path, f"id {shown(own)} is used {uses} times")
        return np.array(ids, object)

    def _fill_ordinary(self, rows: Floats, chunk: list[CocoLabel], outlines: Sequence[Any]) -> NDArray[np.intp]:
        """Write the ordinary annotations to `rows`. Returns each one's image, and _LEFT_OUT for the others."""
        plain = [
            box
            if type(box := label.bbox) is list and len(box) == 4 and not label.iscrowd and label.attributes is None
            else _NO_BOX
            for label in chunk
        ]
        try:
            owners = np.array([*map(self.index.get, [label.image_id for label in chunk], repeat(_LEFT_OUT))])
            categories = np.array([*map(self.categories.get, [label.category_id for label in chunk], repeat(-1))])
            boxes = np.frombuffer(struct.pack(f"{4 * len(chunk)}d", *chain.from_iterable(plain))).reshape(-1, 4)
        except (TypeError, struct.error, OverflowError):
            return np.full(len(chunk), _LEFT_OUT)
        start, extent, sizes = boxes[:, :2], boxes[:, 2:], self.sizes[owners]
        with np.errstate(all="ignore"):
            ordinary = ((start >= 0) & (extent > SLACK) & (start + extent <= sizes + SLACK)).all(1) & (categories >= 0)
            rows[:, CATEGORY], rows[:, BOX] = categories, np.hstack([start, start + extent])
        if self.masks:
            pairs = zip(outlines, sizes[:, ::-1].tolist(), strict=True)
            ordinary &= [type(one) is list or (one is not None and one["size"] == shape) for one, shape in pairs]
        return np.where(ordinary, owners, _LEFT_OUT)

    def _unusual(self, label: CocoLabel, place: int, ordinary: Polygons | Rle | None) -> tuple[int, Region]:
        at, category = self.index.find(label.image_id), self.categories.find(label.category_id)
        if at is None:
            raise LabelError(FaultCause.UNKNOWN_IMAGE, f"image_id {shown(label.image_id)}")
        if category is None:
            raise LabelError(FaultCause.UNKNOWN_CLASS, f"category_id {shown(label.category_id)}")
        image = self.images[at]
        boxless = not label.bbox or label.bbox == [0, 0, 0, 0]
        outline, problem = self.decoder.checked(label, image, ordinary) if self.masks or boxless else (None, None)
        box, overhang = framed(box_around(outline) if boxless and outline else self._box(label, image), image)
        if problem:
            self.reading.bad_label(problem, self.reading.path, _where(label, place), FaultCause.BAD_OUTLINE)
        if overhang:
            self.reading.bad_label(overhang, self.reading.path, _where(label, place))
        crowd = to_flag(label.iscrowd) and not self.reading.options.audit_crowds
        return at, Region(category, box, outline, 1.0, crowd, as_id(label.id), place)

    def _box(self, label: CocoLabel, image: ImageInfo) -> Box:
        if self.turned and has_five(label.bbox):
            return self.turned.extent(label.bbox, image)
        box = from_xywh(four_numbers(label.bbox))
        rotation = label.attributes.get("rotation") if isinstance(label.attributes, dict) else None
        return rotated_extent(box, to_number(rotation)) if rotation and box[0] < box[2] and box[1] < box[3] else box

    def _leave_out(self, label: CocoLabel) -> None:
        if (at := self.index.find(label.image_id)) is None:
            return
        image, boxes = self.images[at], []
        with suppress(ValueError):
            boxes.append(box := self._box(label, image))
            if box[2] > image.width or box[3] > image.height:  # its size may be the far corner
                x, y, right, bottom = four_numbers(label.bbox)
                boxes += [(x, y, right, bottom)] if x < right and y < bottom else []
        with suppress(ValueError):
            if outline := self.decoder.checked(label, image, None)[0]:
                boxes.append(box_around(outline))
        self.left_out.setdefault(at, []).append(LeftOut(self.categories.find(label.category_id), tuple(boxes)))


def _where(annotation: CocoLabel, place: int) -> str:
    return f"annotations[{place}]" + ("" if annotation.id is None else f", id {shown(annotation.id)}")
