"""Predicted objects from any file: lined up with the labels, and shared out among the images."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.formats.coco.document import Id
from lederr.formats.faults import counted, some
from lederr.formats.names import spread
from lederr.formats.options import BoxForm
from lederr.formats.predictions.agreement import Matching, Pairs, evident_classes, has_no_class_order, match_classes
from lederr.formats.predictions.long_results import OutlineIndex
from lederr.structures import ImageInfo, Layer, Polygons, Predictions, Region, Rle, Stored, Task
from lederr.structures.boxes import Floats, box_array
from lederr.structures.overlap import box_iou
from lederr.support.errors import InputError
from lederr.support.lazy import blocks

_SAMPLE_IMAGES = 64
_SAMPLE_LABELS = 300  # of one image
_ROWS_AT_ONCE, _LABELS_AT_ONCE = 1 << 18, 32
_COVERS = 0.5  # IoU
_FEW_UNPREDICTED = 0.1  # of the labelled images

Outline = Polygons | Rle | None
Covering = tuple[Floats, NDArray[np.intp]]  # for each label: its best IoU, and the row of the surest box that covers it


@dataclass
class ResultTable:
    """One row for each predicted object, as its file gives it."""

    form: BoxForm  # what the file format says that its boxes are
    images: "array[int]" = field(default_factory=lambda: array("i"))  # positions among the dataset's entries
    classes: list[Id] = field(default_factory=list)
    boxes: "array[float]" = field(default_factory=lambda: array("d"))  # four to a row
    scores: "array[float]" = field(default_factory=lambda: array("d"))
    outlines: dict[int, Outline] = field(default_factory=dict)  # row -> its outline, in pixels
    in_file: OutlineIndex | None = None  # in place of `outlines`, for a long file
    seen: set[int] = field(default_factory=set)  # images that the file lists, if without a row
    unreadable: set[int] = field(default_factory=set)  # images whose file is broken
    class_names: dict[Id, str] = field(default_factory=dict)
    resized: bool = False  # whether it was brought to the labels' image sizes

    def add(self, image: int, class_id: Id, box: Iterable[float], score: float, outline: Outline) -> None:
        if outline:
            self.outlines[len(self.images)] = outline
        self.images.append(image)
        self.classes.append(class_id)
        self.boxes.extend(box)
        self.scores.append(score)

    @property
    def has_outlines(self) -> bool:
        return 2 * len(self.in_file or self.outlines) >= len(self.images)

    def by_image(self, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows in the order of their images, and where those of each of `count` images start."""
        images = np.asarray(self.images)
        order = np.argsort(images, kind="stable")
        return order, np.searchsorted(images[order], np.arange(count + 1))

    def outlines_of(self, rows: NDArray[np.intp], image: ImageInfo) -> Iterable[Outline]:
        return self.in_file.of(rows, image) if self.in_file else [*map(self.outlines.get, rows.tolist())]


class DetectionRows(msgspec.Struct, frozen=True, gc=False, eq=False):
    """One image's predictions, in a fifth of the memory that regions take."""

    rows: Floats  # (N, 6) class, corners, score
    outlines: Iterable[Outline] | None

    def load(self) -> Layer:
        rows = zip(self.rows.tolist(), self.outlines or [None] * len(self.rows), strict=True)
        return Layer(tuple([Region(int(c), (x0, y0, x1, y1), o, score) for (c, x0, y0, x1, y1, score), o in rows]))


def corners(boxes: Floats, form: str, sizes: Floats) -> Floats:
    """(N, 4) pixel corners of (N, 4) boxes in images of (N, 2) or (2,) width and height."""
    start, rest = boxes[:, :2], boxes[:, 2:]
    if form.startswith("cxcywh"):
        start = start - rest / 2
    end = rest if form.startswith("xyxy") else start + rest
    return np.hstack([start * sizes, end * sizes] if form.endswith("normalised") else [start, end])


def place_detections(matching: Matching, found: ResultTable, clip: bool = True) -> Predictions:
    entries = matching.dataset.entries
    if not found.images and matching.trusted:
        return Predictions(matching.source.stem, [Layer()] * len(entries), frozenset(), False)
    if not found.images:
        raise matching.nothing_usable()
    sizes = np.array([(entry.image.width, entry.image.height) for entry in entries], np.float64)
    images, raw = np.asarray(found.images), np.asarray(found.boxes).reshape(-1, 4)
    in_pixels = np.median(np.abs(raw[:: len(raw) // _ROWS_AT_ONCE + 1]).max(1)) > 2 and not found.resized
    if in_pixels and getattr(matching.dataset, "nominal", False) and not matching.options.trust_predictions:
        cause = "is in pixels, but the labels are shares of images whose sizes are unknown; pass --images"
        raise InputError(matching.source, cause)
    scores = _scores(matching, np.asarray(found.scores))
    order, starts = found.by_image(len(entries))

    wanted = 1000 if has_no_class_order(matching.dataset) else _SAMPLE_IMAGES
    candidates = spread(np.flatnonzero(np.diff(starts)).tolist(), 4 * wanted)
    sample = _Sample(matching, [(at, order[starts[at] : starts[at + 1]]) for at in candidates], scores, wanted)
    form, pairs = _line_up(matching, found, sample, raw, sizes)
    used = Counter(found.classes)
    mapping = match_classes(matching, used, pairs, found.class_names)
    if unknown := [own for own in used if own not in mapping]:
        count = counted(sum(used[own] for own in unknown), "prediction")
        lacking = some(found.class_names.get(own, own) for own in unknown)
        matching.tell(f"left out {count} of classes that the labels lack: {lacking}.")

    rows, kept, unseen = np.empty((len(order), 6)), 0, 0
    for block in blocks(len(order), _ROWS_AT_ONCE):
        own = order[block]
        boxes = corners(raw[own], form, frames := sizes[images[own]])
        if clip:
            boxes = np.clip(boxes, 0, np.tile(frames, 2))
        if form.endswith("normalised"):
            boxes = boxes.round(2)  # takes away the error of a text file's six decimals
        categories = np.array([mapping.get(found.classes[row], -1) for row in own.tolist()])
        visible = (boxes[:, 2:] > boxes[:, :2]).all(1) | (not clip)
        usable, unseen = visible & (categories >= 0), unseen + int((~visible).sum())
        span = slice(kept, kept := kept + int(usable.sum()))
        rows[span], order[span] = np.column_stack([categories, boxes, scores[own]])[usable], own[usable]
    if unseen:
        matching.tell(f"left out {counted(unseen, 'box')} without area inside the image.")
    order = order[:kept]
    del raw, scores, found.boxes, found.scores, found.classes  # as large as the rows, and this is the peak of an audit
    outlined = matching.dataset.task is Task.INSTANCES and found.has_outlines
    bounds = np.searchsorted(images[order], np.arange(len(entries) + 1)).tolist()
    seen = found.seen | set(np.flatnonzero(np.diff(starts)).tolist())
    layers: list[Stored | None] = [None] * len(entries)
    for at in seen:
        span = slice(bounds[at], bounds[at + 1])
        layers[at] = DetectionRows(rows[span], found.outlines_of(order[span], entries[at].image) if outlined else None)
    fill_unpredicted(matching, layers)
    for at in found.unreadable:
        layers[at] = None
    covered = covered_classes(matching, set(mapping.values()), sorted(seen))
    return Predictions(matching.source.stem, layers, covered, outlined, matching.faults, matching.notices)


def fit_to_labels(matching: Matching, found: ResultTable) -> float:
    """About how many labels a few images' boxes match, in the form that suits them best."""
    raw, scores, images = np.asarray(found.boxes).reshape(-1, 4), np.asarray(found.scores), np.asarray(found.images)
    own = [(at, np.flatnonzero(images == at)) for at in dict.fromkeys(found.images)]
    sample = _Sample(matching, own, scores, _SAMPLE_IMAGES)
    sizes = {at: np.array(matching.dataset.entries[at].image.shape[::-1], np.float64) for at, _ in own}
    forms = [matching.options.prediction_boxes] if matching.options.prediction_boxes else get_args(BoxForm)
    return max(float((_matches(sample.overlaps(raw, form, sizes)) ** 2).sum()) for form in forms)


def _scores(matching: Matching, scores: Floats) -> Floats:
    beyond = np.mean((scores < -0.01) | (scores > 1.01)) > 0.1
    if beyond and scores.min() >= 0 and 20 < scores.max() <= 100:
        matching.tell("its scores are read as percentages.")
        return scores / 100
    if beyond:
        matching.tell("its scores lie outside 0 to 1, so they are read as logits.")
        return 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    return np.clip(scores, 0, 1, out=scores)


class _Sample:
    """Some images' labels, each with as many of its surest predictions."""

    def __init__(
        self, matching: Matching, candidates: list[tuple[int, NDArray[np.intp]]], scores: Floats, size: int
    ) -> None:
        self.images: list[tuple[int, NDArray[np.intp], Floats, list[int]]] = []
        self.possible = 0  # matches, were all well
        for at, rows in (pair for start in range(4) for pair in candidates[start::4]):
            if len(self.images) == size:
                break
            try:
                labels = [r for r in matching.dataset.entries[at].labels.load().regions if not r.crowd]
            except InputError:
                continue
            if labels:
                surest = rows[np.argsort(-scores[rows], kind="stable")[: 2 * len(labels) + 2]]
                labels = spread(labels, _SAMPLE_LABELS)  # the predictions all stay, as any few would miss these
                self.images.append((at, surest, box_array(labels), [label.category for label in labels]))
                self.possible += min(len(surest), len(labels))

    def overlaps(self, raw: Floats, form: str, sizes: Floats | dict[int, Floats], shift: int = 0) -> list[Covering]:
        """For each image; with `shift`, against another image's labels."""
        overlaps = []
        for step, (at, rows, _, _) in enumerate(self.images):
            other, _, labels, _ = self.images[step - shift]
            scaled = labels * np.tile(sizes[at] / sizes[other], 2) if shift else labels
            predicted = corners(raw[rows], form, sizes[at])
            ious = (box_iou(predicted, scaled[some]) for some in blocks(len(scaled), _LABELS_AT_ONCE))
            best, surest = zip(*((part.max(0), (part >= _COVERS).argmax(0)) for part in ious), strict=True)
            overlaps.append((np.concatenate(best), rows[np.concatenate(surest)]))
        return overlaps


def _matches(overlaps: list[Covering]) -> Floats:
    """The IoU of each label that a prediction covers."""
    best = np.concatenate([np.zeros(0), *(ious for ious, _ in overlaps)])
    return best[best >= _COVERS]


def _line_up(matching: Matching, found: ResultTable, sample: _Sample, raw: Floats, sizes: Floats) -> tuple[str, Pairs]:
    """The form of the boxes, and which classes meet where a box covers a label."""
    form: str = matching.options.prediction_boxes or found.form
    overlaps = sample.overlaps(raw, form, sizes)
    fit = (_matches(overlaps) ** 2).sum()
    if not matching.options.prediction_boxes and not matching.options.trust_predictions:
        small = max(raw.max(), -raw.min()) <= 2
        others = [other for other in get_args(BoxForm) if other != form and other.endswith("normalised") == small]
        tried = {other: sample.overlaps(raw, other, sizes) for other in others}
        best = max(others, key=lambda other: (_matches(tried[other]) ** 2).sum())
        better = (_matches(tried[best]) ** 2).sum()
        if better > 1.5 * fit + 0.5 and better > 0.05 * sample.possible:
            counts = f"{len(_matches(tried[best]))} sampled labels are then matched, against {len(_matches(overlaps))}"
            matching.tell(f"its boxes are read as {best}, not {form}: {counts}. data.prediction_boxes sets the form.")
            form, overlaps = best, tried[best]
    matched = len(_matches(overlaps))
    if sample.possible >= 10 and matched < 0.25 * sample.possible:
        chance = len(_matches(sample.overlaps(raw, form, sizes, shift=1))) if len(sample.images) > 1 else 0
        if matched <= max(1, 1.5 * chance + 0.02 * sample.possible):
            evidence = f"{matched} of {sample.possible} sampled labels have a box on them, as many as by chance"
            matching.out_of_line(evidence, "Check that it is for these images at this size, set data.prediction_boxes")
    pairs: Pairs = Counter()
    for (*_, categories), (ious, surest) in zip(sample.images, overlaps, strict=True):
        for label in np.flatnonzero(ious >= _COVERS):
            pairs[found.classes[surest[label]], categories[label]] += 1
    return form, pairs


def _labelled_classes(matching: Matching, positions: list[int]) -> list[set[int]]:
    held = []
    for at in positions:
        try:
            held.append({region.category for region in matching.dataset.entries[at].labels.load().regions})
        except InputError:
            held.append(set())
    return held


def fill_unpredicted(matching: Matching, layers: list[Stored | None]) -> None:
    """A results file cannot tell an image where nothing was found from one that the model never saw."""
    absent = [at for at, layer in enumerate(layers) if layer is None]
    if not absent:
        return
    choice = matching.options.unpredicted
    if choice is None:
        sample = spread(absent, 200)
        labelled = len(absent) * sum(map(bool, _labelled_classes(matching, sample))) / len(sample)
        others = len(layers) - len(absent)
        choice = "empty" if labelled <= max(_FEW_UNPREDICTED * (labelled + others), min(2, others / 3)) else "skip"
    count = f"{len(absent):,} of {counted(len(layers), 'image')} have no prediction"
    if choice == "skip":
        matching.tell(
            f"{count} and are not audited. If the model saw them and found nothing, pass data.unpredicted=empty."
        )
        return
    if not matching.trusted:
        matching.tell(f"{count} and are audited as empty. If the model never saw them, pass data.unpredicted=skip.")
    for at in absent:
        layers[at] = Layer()


def covered_classes(matching: Matching, predicted: set[int], seen: list[int]) -> frozenset[int]:
    if len(predicted) == len(matching.dataset.classes):
        return frozenset(predicted)
    held = _labelled_classes(matching, spread(seen, 1000))
    return evident_classes(matching, predicted, Counter(category for image in held for category in image))
