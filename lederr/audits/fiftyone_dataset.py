"""An audit as a FiftyOne dataset. Nothing else imports FiftyOne."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from lederr.audits.audit import Audit
from lederr.audits.exchange.batch import Baseline
from lederr.audits.exchange.flags import suggestion_of
from lederr.audits.exchange.stock import Stock
from lederr.audits.records import Record
from lederr.structures import VOID, ImageInfo, Region
from lederr.structures.boxes import to_xywh
from lederr.structures.finding import class_name
from lederr.structures.masks import crop_of
from lederr.support.errors import InputError
from lederr.support.progress import say

Fields = dict[str, Any]
_LABEL_FIELDS = ("labels", "findings", "suggestions")


def fiftyone_dataset(audit: Audit, name: str | None, top: int | None, images: Path | None) -> Any:
    audit.task.require_places(audit.path, "`to_fiftyone`")
    if find_spec("fiftyone") is None:
        raise InputError("Audit.to_fiftyone", "needs FiftyOne. Run: pip install fiftyone")
    import fiftyone as fo

    def sample(fields: Fields) -> Any:
        for field in _LABEL_FIELDS:
            if isinstance(value := fields[field], list):
                fields[field] = fo.Detections(detections=[fo.Detection(**one) for one in value])
            else:
                fields[field] = fo.Segmentation(mask=value)
        width, height = fields.pop("size")
        return fo.Sample(metadata=fo.ImageMetadata(width=width, height=height), **fields)

    if name is not None and fo.dataset_exists(name):
        raise InputError(name, "FiftyOne has a dataset of this name; choose another, or delete that one")
    rows, dataset = sample_fields(audit, top, images), fo.Dataset(name)
    try:
        dataset.add_samples(map(sample, rows), dynamic=True)  # which makes the attributes filters in the app
        if not len(dataset):
            raise InputError(audit.path, "has no finding to show whose image was found; pass `top` or `images`")
    except BaseException:
        dataset.delete()
        raise
    dataset.default_classes = audit.class_names
    dataset.default_mask_targets = dict(enumerate(audit.class_names, 1))
    return dataset


def sample_fields(audit: Audit, top: int | None, images: Path | None) -> Iterator[Fields]:
    """Each sample as plain values, best first. A label map counts its classes from 1, as FiftyOne does not draw 0."""
    if top is not None and top < 1:
        raise InputError("top", f"must be 1 or more, not {top}")
    stock, table = Stock(audit, audit.votes(audit.log()), images), audit.report.table
    rows = table.by_score()[: top or int(np.count_nonzero(table.scores >= stock.least_score))]
    keys = set(table.keys_at(rows))
    for number in dict.fromkeys(table.images[rows].tolist()):
        image = stock.dataset.entries[number].image
        try:
            if image.path is None:
                raise InputError(image.name, "its image was not found")
            base = Baseline(stock.batch, stock.image(number))
        except InputError as error:
            say(f"Notice: left out {error}")
            continue
        records = [record for record in stock.records_in(number) if record.key in keys and record.key in base.fixes]
        yield {"filepath": str(image.path), "file_name": image.name, "size": image.shape[::-1]} | _fields(base, records)


def _fields(base: Baseline, records: Sequence[Record]) -> Fields:
    image, names, class_map = base.image, base.batch.names, base.layer.class_map
    verdicts = {offer.key: offer.settled and offer.settled.value for offer in base.sent.offers}
    findings, suggestions = [], []
    for record in records:
        fix = base.fixes[record.key]
        own = {"key": record.key, "kind": record.kind, "confidence": record.score, "verdict": verdicts[record.key]}
        words = {"reason": record.reason, "suggestion": suggestion_of(fix, names), "pattern": record.pattern}
        classes = {"given": record.given, "suggested": record.suggested}
        findings.append(_detection(fix.region, record.kind, image) | own | words | classes)
        for area in fix.paint or fix.results:
            suggestions.append(_detection(area, class_name(area.category, names) or "void", image) | own)
    if class_map is None:
        real = (label for label in base.sent.labels if label.place != VOID)
        labels: Any = [_detection(one, names[one.category], image) | {"iscrowd": one.crowd} for one in real]
    else:
        labels = (class_map - VOID).astype(np.uint8 if len(names) < 256 else np.uint16)
    score = max((record.score for record in records), default=None)
    return {"score": score, "labels": labels, "findings": findings, "suggestions": suggestions}


def _detection(region: Region, label: str, image: ImageInfo) -> Fields:
    """FiftyOne stretches a mask over its box, so the box is the mask's own."""
    crop = crop_of(region, image.shape) if region.outline else None
    box, mask = (crop.box, crop.mask) if crop and crop.area else (region.box, None)
    shares = np.divide(to_xywh(box), (image.width, image.height) * 2).tolist()
    return {"label": label, "bounding_box": shares, "mask": mask}
