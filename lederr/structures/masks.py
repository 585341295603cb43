"""Masks: run-length encoded to store and compare, cropped to their box to compute with."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from lederr.structures.boxes import Floats
from lederr.structures.region import Box, Mask, Region, Rle

Shape = tuple[int, int]  # height, width
Window = tuple[slice, slice]

# pycocotools' decoder calls NumPy 2 in an outdated way, with a correct result.
warnings.filterwarnings("ignore", "__array__ implementation doesn't accept a copy", DeprecationWarning)


@dataclass(frozen=True, slots=True, eq=False)
class Crop:
    """A mask cut to its box."""

    left: int
    top: int
    mask: Mask

    @classmethod
    def tight(cls, mask: Mask, left: int = 0, top: int = 0) -> "Crop":
        """The set pixels of `mask`, whose corner lies at `left`, `top`."""
        (rows,), (columns,) = mask.any(1).nonzero(), mask.any(0).nonzero()
        if not rows.size:
            return cls(left, top, mask[:0, :0])
        cut = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(left + int(columns[0]), top + int(rows[0]), np.ascontiguousarray(cut))

    @property
    def box(self) -> Box:
        height, width = self.mask.shape
        return self.left, self.top, self.left + width, self.top + height

    @property
    def window(self) -> Window:
        """Index a whole frame with it to get the part under `mask`."""
        height, width = self.mask.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def where(self, keep: Mask) -> "Crop":
        """The part of it that is also set in `keep`, which has the shape of `mask`."""
        return Crop.tight(self.mask & keep, self.left, self.top)

    def over(self, other: "Crop") -> Mask:
        """Its pixels in the window of `other`."""
        mask = np.zeros(other.mask.shape, bool)
        own = self.mask[max(other.top - self.top, 0) :, max(other.left - self.left, 0) :]
        part = mask[max(self.top - other.top, 0) :, max(self.left - other.left, 0) :]
        height, width = min(own.shape[0], part.shape[0]), min(own.shape[1], part.shape[1])
        part[:height, :width] = own[:height, :width]
        return mask

    def joined(self, other: "Crop") -> "Crop":
        """The pixels of both, in the box around both."""
        left, top = min(self.left, other.left), min(self.top, other.top)
        right, bottom = map(max, self.box[2:], other.box[2:])
        around = Crop(left, top, np.empty((int(bottom - top), int(right - left)), bool))
        return Crop(left, top, self.over(around) | other.over(around))

    def whole(self, shape: Shape) -> Mask:
        """(H, W) the same pixels in the frame."""
        mask = np.zeros(shape, bool)
        mask[self.window] = self.mask
        return mask

    def padded(self, margin: int, shape: Shape) -> "Crop":
        """The same pixels with up to `margin` empty ones on each side, inside the frame."""
        height, width = self.mask.shape
        top, left = min(margin, self.top), min(margin, self.left)
        bottom, right = min(margin, shape[0] - self.top - height), min(margin, shape[1] - self.left - width)
        mask = np.zeros((top + height + bottom, left + width + right), bool)
        mask[top : top + height, left : left + width] = self.mask
        return Crop(self.left - left, self.top - top, mask)

    def rle(self, shape: Shape) -> Rle:
        """Encode from the crop's own runs, so that the cost does not grow with the frame."""
        height, width = self.mask.shape
        fenced = np.zeros((width, height + 2), bool)
        fenced[:, 1:-1] = self.mask.T
        columns, rows = np.divmod((fenced[:, 1:] != fenced[:, :-1]).ravel().nonzero()[0], height + 1)
        edges = (columns + self.left) * shape[0] + rows + self.top
        if height == shape[0]:  # a run that ends one column and one that starts the next are a single run
            positions, repeats = np.unique(edges, return_counts=True)
            edges = positions[repeats == 1]
        edges = np.concatenate([[0], edges, [shape[0] * shape[1]]])
        counts = (edges[1:] - edges[:-1]).tolist()
        if len(counts) > 1 and counts[-1] == 0:
            counts.pop()
        return as_text(coco_mask.frPyObjects({"size": list(shape), "counts": counts}, *shape))

    def region(self, category: int, shape: Shape, score: float = 1.0) -> Region:
        return Region(category, self.box, self.rle(shape), score)


def crop_boxes(crops: Iterable[Crop]) -> Floats:
    """(N, 4) corners."""
    return np.array([crop.box for crop in crops], np.float64).reshape(-1, 4)


def as_text(encoded: Any) -> Rle:
    """pycocotools' encoding with its bytes as text, which JSON can hold."""
    return {"size": [int(side) for side in encoded["size"]], "counts": encoded["counts"].decode("ascii")}


def rle_of(region: Region, shape: Shape) -> Rle:
    """The region's mask. Its box stands in where it has no outline."""
    if isinstance(region.outline, dict):
        return region.outline
    left, top, right, bottom = region.box
    rings = [ring for ring in region.outline or () if len(ring) >= 6]
    rings = rings or [[left, top, right, top, right, bottom, left, bottom]]
    filled = coco_mask.frPyObjects(rings, *shape)
    return as_text(coco_mask.merge(filled) if len(filled) > 1 else filled[0])


def crop_of(region: Region, shape: Shape) -> Crop:
    """Decoded inside its box alone. pycocotools would fill the whole frame."""
    rle = rle_of(region, shape)
    left, top, width, height = map(int, coco_mask.toBbox(rle).tolist())
    edges = _run_lengths(rle["counts"]).cumsum()
    spans = edges[: len(edges) // 2 * 2].reshape(-1, 2)
    columns, rows = np.divmod(spans[spans[:, 0] < spans[:, 1]] - (0, 1), rle["size"][0])  # each run's first and last
    inside = (columns - left) * height + (rows - top) + (0, 1)
    edges = np.concatenate([[0], inside.ravel(), [width * height]])
    pixels = (np.arange(len(edges) - 1) % 2 == 1).repeat(edges[1:] - edges[:-1])
    return Crop(left, top, np.ascontiguousarray(pixels.reshape(width, height).T))


def _run_lengths(text: str) -> np.ndarray:
    """From COCO's text, in which a character holds five bits of a signed number, and whether more follow."""
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    is_last = codes < 32
    bits = np.where(is_last, (codes ^ 16) - 16, codes - 32)
    firsts = np.concatenate([[0], is_last.nonzero()[0] + 1])
    digits = np.arange(len(codes)) - firsts[:-1].repeat(firsts[1:] - firsts[:-1])
    runs = np.add.reduceat(bits << 5 * digits, firsts[:-1])
    # From the fourth on, a number is the difference to the last run but one.
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def mask_area(rle: Rle) -> int:
    return int(coco_mask.area(rle))


def resampled(picture: np.ndarray, covers: Floats, wanted: Floats, shape: Shape) -> np.ndarray:
    """`picture` lies over the box `covers`. Give what lies over the box `wanted`, in `shape` pixels."""
    source = np.maximum(covers[2:] - covers[:2], 1e-3) / picture.shape[::-1]
    target = (wanted[2:] - wanted[:2]) / shape[::-1]
    to_source = np.column_stack([np.diag(target / source), (wanted[:2] + target / 2 - covers[:2]) / source - 0.5])
    return cv2.warpAffine(np.array(picture), to_source, shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def paste(chances: np.ndarray, box: np.ndarray, shape: Shape) -> tuple[Crop, float]:
    """The pixels of the frame that small `chances`, stretched over `box`, cover; and their mean chance."""
    left, top = np.floor(box[:2]).clip(0, np.subtract(shape[::-1], 1)).astype(int).tolist()
    right, bottom = np.ceil(box[2:]).clip((left + 1, top + 1), shape[::-1]).astype(int).tolist()
    pasted = resampled(chances, box, np.array([left, top, right, bottom]), (bottom - top, right - left))
    mask = pasted >= 0.5
    return Crop.tight(mask, left, top), float(pasted[mask].mean()) if mask.any() else 0.0
