"""A benchmark's cases, and the errors that each one holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
from pycocotools import mask as coco_mask

from lederr.audits.errors_json import ErrorReport
from lederr.evaluation.images import for_each
from lederr.formats import read_labels
from lederr.formats.options import DataOptions
from lederr.noise import NoiseSettings, inject, learn_priors
from lederr.structures import Dataset, Entry, Finding, ImageInfo, Kind, Layer, Region
from lederr.structures.boxes import box_array, from_xywh
from lederr.structures.dataset import load_readable
from lederr.structures.finding import by_image
from lederr.structures.overlap import box_iou

Errors = list[list[Finding]]  # for each entry


@dataclass(frozen=True)
class Case:
    """Labels, a reference (by default `self`), and one of five sources of known errors."""

    labels: Path
    images: Path | None = None
    predictions: tuple[Path, ...] = ()
    task: str | None = None
    planted: Path | None = None  # a report of the errors in `labels`
    inject: dict[str, Any] | None = None  # noise settings: errors are injected into `labels`
    corrected: Path | None = None  # the labels after a second labelling; the boxes that it added are the errors
    changes: Path | None = None  # real corrections, as a list of image_id and bbox
    emptied: tuple[int, int] | None = None  # the images at this position, and at these steps from it, lose their labels
    id_parity: int | None = None  # 0 scores only the images with even ids, 1 those with odd ones
    giveaways: bool = True  # whether to measure what the labels alone give away; real errors have nothing to hide
    by_label: bool = False  # most objects are unlabelled by design, so only the labels are ranked


@dataclass(frozen=True)
class SpeedCase:
    labels: Path
    predictions: Path
    repeats: tuple[int, ...]  # lederr audits the data repeated so many times ...
    peer_repeats: int  # ... and cleanlab this many
    follow_up: bool = False  # also time `review`, `estimate` and `fix` on each audit


@dataclass(frozen=True)
class JudgedCase:
    """Labels of whole images, of which a crowd has judged the most doubtful."""

    labels: Path
    predictions: Path
    votes: Path


@dataclass(frozen=True)
class CropsCase:
    """The objects of a COCO file, cut out into a folder for each class, with some in the wrong one."""

    labels: Path
    images: Path
    id_parity: int | None
    commonest: int
    rate: float
    flips: Literal["kin", "paired", "any"]  # to any class of its supercategory, always to the same one, or to any class


@dataclass(frozen=True)
class LargestCase:
    """The images of a COCO file, each with only its largest object's class."""

    labels: Path
    images: Path
    id_parity: int | None
    detections: Path


@dataclass(frozen=True)
class Benchmark:
    root: Path
    seeds: int = 1  # the figures are means over so many
    reviewed: bool = False  # compare orders of review, in place of detectors
    cases: dict[str, Case] = field(default_factory=dict)
    speed: dict[str, SpeedCase] = field(default_factory=dict)
    judged: dict[str, JudgedCase] = field(default_factory=dict)
    crops: dict[str, CropsCase] = field(default_factory=dict)
    largest: dict[str, LargestCase] = field(default_factory=dict)
    shapes: tuple[float, ...] = ()  # the scales of the case `shapes`


def with_errors(
    dataset: Dataset, case: Case, root: Path, options: DataOptions, noise: NoiseSettings, seed: int
) -> tuple[Dataset, Errors]:
    """The dataset to audit, and its known errors."""
    entries, images = dataset.entries, [entry.image for entry in dataset.entries]
    if case.inject is not None:
        noise = msgspec.convert(msgspec.to_builtins(noise) | case.inject, NoiseSettings)
        priors = learn_priors(load_readable(entries), dataset.classes) if noise.realistic else None
        noisy, errors = [], []
        for entry in entries:
            sample, found = inject(entry.load(), dataset.task, dataset.classes, noise, seed, 0, priors)
            noisy.append(Entry(entry.image, sample.labels, entry.prediction))
            errors.append(found)
        return replace(dataset, entries=noisy), errors
    if case.emptied is not None:
        entries, errors = list(entries), [[] for _ in entries]
        for index in range(case.emptied[0], len(entries), case.emptied[1]):
            image, labels = images[index], entries[index].labels.load().regions
            errors[index] = [Finding(Kind.MISSING, label, label.category) for label in labels if not label.crowd]
            entries[index] = Entry(image, Layer(), entries[index].prediction)
        return replace(dataset, entries=entries), errors
    if case.planted is not None:
        known = _known_errors(root / case.planted, dataset.classes.names)
        return dataset, [found or [] for found in for_each(images, known)]
    if case.corrected is not None:
        corrected = read_labels(root / case.corrected, options).entries
        pairs = zip(entries, for_each(images, ((one.image, one.labels) for one in corrected)), strict=True)
        return dataset, [
            _added(one.labels.load().regions, after.load().regions if after else ()) for one, after in pairs
        ]
    assert case.changes is not None
    changed: dict[object, list[Finding]] = {entry.image.id: [] for entry in entries}
    for change in msgspec.json.decode((root / case.changes).read_bytes()):
        changed[change["image_id"]].append(Finding(Kind.MISPLACED, Region(0, from_xywh(change["bbox"]))))
    return dataset, list(changed.values())


def _known_errors(path: Path, names: Sequence[str]) -> list[tuple[ImageInfo, list[Finding]]]:
    report = ErrorReport.read(path)
    for record in report.records:
        if record.suggested_segmentation and not record.suggested_bbox:  # a right shape may come as a mask alone
            record.suggested_bbox = tuple(coco_mask.toBbox(record.suggested_segmentation).tolist())
    return by_image(report.infos, report.ranked(names))


def _added(before: Sequence[Region], after: Sequence[Region]) -> list[Finding]:
    overlaps = box_iou(box_array(after), box_array(before)).max(1, initial=0)
    return [Finding(Kind.MISSING, region) for region, overlap in zip(after, overlaps, strict=True) if overlap < 0.5]
