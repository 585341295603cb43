"""Decodes `segmentation` fields. Ordinary ones are checked in bulk, which costs next to nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec

from lederr.formats.coco.document import CocoLabel, CocoResult
from lederr.formats.coco.strays import Strays
from lederr.formats.geometry import checked_outline
from lederr.formats.names import spread
from lederr.formats.run_lengths import sound_encodings
from lederr.formats.text import parse_json
from lederr.structures import ImageInfo, Polygons, Rle
from lederr.support.lazy import blocks
from lederr.support.progress import track

CHUNK = 1024  # annotations decoded together; their arrays then stay in the processor's cache
STRAY_SAMPLE = 64
_MANY = 200_000
_SHORTEST = len("[[1,1]]")


def in_chunks(count: int, label: str) -> Iterator[slice]:
    """The spans of so many records, with progress where they are many."""
    spans = blocks(count, CHUNK)
    return track(spans, label, -(-count // CHUNK)) if count >= _MANY else spans


def has_outline(annotation: CocoLabel) -> bool:
    size = len(annotation.segmentation)
    return size >= _SHORTEST and (size > 60 or bool(bytes(annotation.segmentation).strip(b"[]{} \t\r\n")))


def longest_side(images: Sequence[ImageInfo]) -> int:
    return max((max(image.width, image.height) for image in images), default=1)


class OutlineDecoder:
    def __init__(self, side: int, source: Path, strays: Strays | None = None) -> None:
        self.side, self.strays = side, strays
        coordinate: Any = Annotated[float, msgspec.Meta(ge=-side, le=2 * side)]
        ring: Any = Annotated[list[coordinate], msgspec.Meta(min_length=6, max_length=1000)]
        self._decode = msgspec.json.Decoder(list[ring] | Rle).decode
        self._source = source

    def watch_for_strays(self, sample: Sequence[tuple[CocoLabel, ImageInfo]]) -> None:
        outlined = []
        for annotation, image in spread(sample, STRAY_SAMPLE):
            with suppress(ValueError):
                if outline := self.checked(annotation, image, None)[0]:
                    outlined.append((outline, annotation.bbox, image))
        self.strays = Strays.among(outlined)

    def ordinary(self, annotations: Sequence[CocoLabel]) -> list[Polygons | Rle | None]:
        """Each annotation's outline; None where it has none, or needs `checked`. A mask's size is not yet checked."""
        if self.strays:
            return [None] * len(annotations)
        outlines: list[Any] = []
        encoded = []
        for annotation in annotations:
            try:
                outline = self._decode(annotation.segmentation)
            except (msgspec.DecodeError, RecursionError):
                outline = None
            if type(outline) is dict:
                encoded.append(len(outlines))
            elif outline:
                for ring in outline:
                    if len(ring) % 2 or ring[0] == ring[2] == ring[4] or ring[1] == ring[3] == ring[5]:
                        outline = None
            outlines.append(outline or None)
        for at, sound in zip(encoded, sound_encodings([outlines[at] for at in encoded]), strict=True):
            if not sound:
                outlines[at] = None
        return outlines

    def checked(
        self, annotation: CocoLabel, image: ImageInfo, ordinary: Polygons | Rle | None
    ) -> tuple[Polygons | Rle | None, ValueError | None]:
        """What is usable of one outline, and what was wrong with the rest."""
        if isinstance(ordinary, list) or (ordinary and ordinary["size"] == [image.height, image.width]):
            return ordinary, None
        if not has_outline(annotation):
            return checked_outline(annotation.poly, image) if isinstance(annotation, CocoResult) else (None, None)
        outline, problem = checked_outline(parse_json(bytes(annotation.segmentation), self._source), image)
        if self.strays and outline and not problem:
            return self.strays.put_right(outline, annotation.bbox, image)
        return outline, problem
