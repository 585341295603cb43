"""What the pixels say: a real object differs from its surroundings, and its outline follows edges."""

import cv2
import numpy as np

from lederr.detectors.candidates import Candidates, Scope
from lederr.detectors.candidates.maps import MapCandidates, some_pixels
from lederr.detectors.evidence.table import OF_A_LABEL, Columns, Looks, Lowers
from lederr.formats.images import readable_image
from lederr.structures import ImageInfo
from lederr.structures.boxes import Floats, areas
from lederr.structures.masks import Crop

_NAMES = (
    Looks("lightness"), Looks("redness"), Looks("yellowness"), Looks("texture"),
    "colour_contrast", "texture_contrast", Lowers("outline_edges", *OF_A_LABEL),
)  # fmt: skip
_LONGEST_SIDE = 640


def applies(scope: Scope) -> bool:
    return scope.has_pixels


def columns(candidates: Candidates) -> Columns:
    """NaN where the image cannot be read. Neighbouring samples of one image decode it once."""
    values = np.full((len(candidates), len(_NAMES)), np.nan, np.float32)
    images = [sample.image for sample in candidates.samples]
    first = np.maximum.accumulate([index * (image != images[index - 1]) for index, image in enumerate(images)])
    read_image = candidates.read_image if isinstance(candidates, MapCandidates) else readable_image
    owners = first[candidates.sample]
    for index in np.unique(owners):
        if (pixels := read_image(image := images[index])) is None:
            continue
        rows, (planes, scale) = np.flatnonzero(owners == index), _planes(pixels, image)
        if isinstance(candidates, MapCandidates):
            originals = [candidates.original[row] for row in rows.tolist()]
            known = {row: _mask_means(planes, scale, candidates.crops[row], image) for row in set(originals)}
            means = np.stack([known[row] for row in originals], 1)
        else:
            means = _box_means(planes, candidates.boxes[rows] * np.tile(scale, 2))
        inside, outline, outside = means
        contrast = np.linalg.norm(inside[:, :3] - outside[:, :3], axis=1)
        edges = [np.log((one[:, 3] + 1) / (outside[:, 3] + 1)) for one in (inside, outline)]
        values[rows] = np.column_stack([inside, contrast, *edges])
    return dict(zip(_NAMES, values.T, strict=True))


def _planes(pixels: np.ndarray, image: ImageInfo) -> tuple[np.ndarray, Floats]:
    """(h, w, 4) colour and edge strength, and their scale against the labels in x and y."""
    shrink = _LONGEST_SIDE / max(pixels.shape)
    if shrink < 1:
        size = max(round(pixels.shape[1] * shrink), 1), max(round(pixels.shape[0] * shrink), 1)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    luma, red, blue = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
    edges = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return cv2.merge([luma, red, 255 - blue, edges]), np.divide(luma.shape[::-1], (image.width, image.height))


def _box_means(planes: np.ndarray, boxes: Floats) -> Floats:
    """(3, N, 4) the mean of `planes` in the middle of each box, along its rim, and around it."""
    integral, (height, width) = cv2.integral(planes), planes.shape[:2]
    size = np.tile(boxes[:, 2:] - boxes[:, :2], 2) * (-1, -1, 1, 1)
    grown = boxes + np.array([-0.15, 0.03, 0.25])[:, None, None] * size
    corners = np.clip(grown.round(), 0, (width, height, width, height)).astype(int)
    left, top, right, bottom = np.moveaxis(corners, -1, 0)
    sums = integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
    return np.diff(sums, axis=0, prepend=0) / np.maximum(np.diff(areas(corners), axis=0, prepend=0), 1)[..., None]


def _mask_means(planes: np.ndarray, scale: Floats, crop: Crop, image: ImageInfo) -> Floats:
    """(3, 4) the mean of `planes` in the mask, along its outline, and around it."""
    around = crop.padded(4, image.shape)
    mask = around.mask.view(np.uint8)
    outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    means = []
    for part in (around.mask, outline.view(bool), cv2.dilate(mask, np.ones((9, 9), np.uint8)) > (mask | outline)):
        ys, xs = some_pixels(Crop(around.left, around.top, part))
        cells = (ys * scale[1]).astype(int) * planes.shape[1] + (xs * scale[0]).astype(int)
        means.append(cv2.mean(planes.reshape(-1, 1, 4).take(cells, axis=0)) if len(cells) else (0, 0, 0, 0))
    return np.array(means)
