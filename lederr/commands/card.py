"""`lederr.card`."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from lederr.audits.audit import Audit, is_audit
from lederr.commands.estimate import verified_figures
from lederr.commands.options import PathName, refuse_under_one
from lederr.config import load_config
from lederr.estimates.duplicates import Signature, find_duplicates, signature
from lederr.estimates.labels import ImageLabels
from lederr.formats import inner_splits
from lederr.formats.images import list_images, read_image
from lederr.reports.card import Contents, Leaks, Split, refuse_edited_card, write_card
from lederr.structures import Dataset, Entry, ImageInfo
from lederr.structures.boxes import areas, box_array
from lederr.structures.masks import mask_area, rle_of
from lederr.structures.whole import has_one_label_each
from lederr.support.errors import InputError
from lederr.support.progress import say
from lederr.support.workers import Workers

_BATCH = 32
_COCO_SIZES = (32**2, 96**2)  # where medium and large objects begin


def card(
    folder: PathName,
    *splits: PathName,
    out: PathName | None = None,
    agree: int | None = None,
    overrides: Sequence[str] = (),
) -> Path:
    """Write a dataset card for an audit's `folder`, by default as its README.md, and return the card's path.

    Each of the other `splits` is an audit's folder, or a folder of images that is only searched for duplicates.
    """
    refuse_under_one("--agree", agree)
    config, paths = load_config(overrides), [Path(path) for path in (folder, *splits)]
    settings, workers = config.section("card", CardSettings), config.section("run", Workers)
    target = Audit(paths[0]).card_path if out is None else Path(out)
    refuse_edited_card(target)

    described: list[Split] = []
    images, title = {}, ""
    for name, path in zip(_distinct_names(paths), paths, strict=True):
        if described and not is_audit(path):
            images[name] = list_images(path)
            continue
        audit = Audit(path, _config=config)
        dataset, log = audit.audited_labels(), audit.log()
        for notice in log.notices:
            say(f"Notice: {notice}")
        described.append(_describe_split(name, audit, dataset, verified_figures(audit, log, agree), workers))
        title = title or Path(str(dataset.path)).stem
        inner = inner_splits(dataset)
        images |= {name if len(inner) == 1 else f"{name}/{part}": listed for part, listed in inner.items()}
    leaks = _find_leaks(images, settings.distance, workers) if len(images) > 1 else None
    write_card(target, title, described, leaks, settings.rows)
    return target


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each folder's name, with as many of its parents' as tell it from the others."""
    parts = [path.resolve().parts for path in paths]
    if len(set(parts)) < len(parts):
        raise InputError(" ".join(map(str, paths)), "names one folder twice")
    names = []
    for own in parts:
        depth = 1
        while sum(other[-depth:] == own[-depth:] for other in parts) > 1:
            depth += 1
        names.append("/".join(own[-depth:]))
    return names


@dataclass(frozen=True)
class CardSettings:
    distance: Annotated[int, Meta(ge=0, le=32)]
    rows: Annotated[int, Meta(ge=0)]


def _describe_split(name: str, audit: Audit, dataset: Dataset, figures: dict[str, Any], workers: Workers) -> Split:
    sizes: dict[str, Counter[int]] = defaultdict(Counter)
    images: Counter[str] = Counter()
    counts: list[int] = []
    measure = partial(_measure, audit.options.min_area)
    for labels in workers.each_readable(measure, dataset.entries, "Counting labels", _BATCH):
        counts.append(len({category for category, _ in labels}))
        images.update({dataset.classes.names[category] for category, _ in labels})
        for category, size in labels:
            sizes[dataset.classes.names[category]][size] += 1
    classes = {one: (images[one], *(sizes[one][size] for size in range(3))) for one in dataset.classes.names}
    frames = Counter((entry.image.width, entry.image.height) for entry in dataset.entries)
    changes = audit.latest_changes() or {}
    errata = changes if changes.get("labels", {}).get("sha256") == audit.inputs.labels_sha256 else None
    first_two = np.greater.outer(counts, range(2)).astype(float)
    has_several = not dataset.task.has_places and not has_one_label_each(first_two)
    contents = Contents(frames, counts.count(0), classes, dataset.task.has_places, has_several)
    return Split(name, audit.summary, contents, figures, errata)


def _measure(min_area: int, entry: Entry) -> list[tuple[int, int]]:
    """Its labels' classes and sizes: 0 small, 1 medium, 2 large."""
    labels = ImageLabels.of(entry.labels.load(), entry.image.shape, min_area)
    pixels = [crop.area for crop in labels.crops] + [
        mask_area(rle_of(one, labels.shape)) if one.outline else areas(box_array([one]))[0] for one in labels.objects
    ]
    return list(zip(labels.categories, np.digitize(pixels, _COCO_SIZES).tolist(), strict=True))


def _find_leaks(splits: Mapping[str, Sequence[ImageInfo]], distance: int, workers: Workers) -> Leaks:
    signatures = {
        name: workers.each_readable(_signature, images, f"Hashing {name}", _BATCH) for name, images in splits.items()
    }
    pairs = find_duplicates(signatures, distance)
    return Leaks({name: (len(signatures[name]), len(images)) for name, images in splits.items()}, distance, pairs)


def _signature(image: ImageInfo) -> Signature:
    return signature(image.name, read_image(image))
