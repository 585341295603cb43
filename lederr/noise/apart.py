"""Injected labels for formats in which a pixel belongs to one object only."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lederr.noise.objects import STILL_RIGHT
from lederr.structures import Box, Finding, Kind, Layer, Region, Sample
from lederr.structures.masks import crop_of
from lederr.structures.overlap import crop_iou

_FREE, _INJECTED = -1, -2  # a pixel's owner, where that is no clean label


def kept_apart(clean: Sample, noisy: Layer, findings: Sequence[Finding]) -> tuple[Layer, list[Finding]]:
    """Cut each new or redrawn label to the pixels that no other has, as writing it would else erase theirs.

    An error that loses most of its pixels in this way, or all that was wrong with it, is taken back.
    """
    shape = clean.image.shape
    owners = np.full(shape, _FREE, np.int32)
    positions = {label.place: position for position, label in enumerate(clean.labels.regions)}
    clean_at, noisy_at = _by_box(clean.labels.regions), _by_box(noisy.regions)
    for position, label in enumerate(clean.labels.regions):
        crop = crop_of(label, shape)
        owners[crop.window][crop.mask] = position

    regions: list[Region | None] = list(noisy.regions)
    kept = []
    for finding in findings:
        if finding.kind not in (Kind.SPURIOUS, Kind.MISPLACED) or finding.pattern == "split":  # on its own pixels
            kept.append(finding)
            continue
        label, crop = finding.region, crop_of(finding.region, shape)
        own = positions[label.place] if finding.kind is Kind.MISPLACED else _FREE
        merged = [
            next(at for at in clean_at[other.box] if clean.labels.regions[at].outline == other.outline)
            for other in finding.added
        ]
        slot = next(at for at in noisy_at[label.box] if regions[at] == label)
        part = crop.where(np.isin(owners[crop.window], (_FREE, own, *merged)))
        is_right = finding.pattern in ("loose", "rough") and (
            crop_iou([part], [crop_of(finding.outcome, shape)]) >= STILL_RIGHT
        )
        if merged or (2 * part.area > crop.area and not is_right):
            owners[part.window][part.mask] = _INJECTED
            kept.append(finding.replace(region=label.replace(box=part.box, outline=part.rle(shape))))
            regions[slot] = kept[-1].region
        else:
            regions[slot] = None if own == _FREE else clean.labels.regions[own]
    return Layer(tuple(region for region in regions if region is not None)), kept


def _by_box(regions: Sequence[Region]) -> dict[Box, list[int]]:
    positions = defaultdict(list)
    for position, region in enumerate(regions):
        positions[region.box].append(position)
    return positions
