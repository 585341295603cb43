"""One image under two names, labelled in two ways.

Each difference gives one finding, on one side, so that accepting them all makes the copies agree.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from lederr.detectors.rules.labels import Labels
from lederr.detectors.rules.twins import support
from lederr.formats.images import readable_image
from lederr.structures import Classes, ClassMap, Entry, Finding, ImageInfo, Kind, Region
from lederr.structures.content import layer_hash
from lederr.structures.maps import components, difference, kind_of_change, paint_of
from lederr.structures.overlap import Pairs, box_pairs
from lederr.support.errors import InputError

TWO_WAYS = "labelled_two_ways"
MOST_VERSIONS = 6  # a picture with more labellings than this is a placeholder, such as a black frame

_MOST_VERSIONS_OF_A_BLANK = 2
_MATCH, _NEAR = 0.5, 0.1  # the IoU of one label drawn twice, and of one that has slipped
# One side is wrong. Objects are overlooked more often than invented; otherwise either side may be the one.
_OVERLOOKED, _EITHER, _OUTVOTED, _NOTHING_SHARED = 0.75, 0.5, 0.9, 0.15


@dataclass(frozen=True)
class _Version:
    """One way to label the image, with the copies that have it."""

    positions: list[int]
    entry: Entry


def differences(classes: Classes, min_area: int, copies: dict[int, Entry]) -> list[tuple[int, Finding]]:
    """The findings among the `copies` of one image, each with its copy's position."""
    by_labels = defaultdict(list)
    for position, entry in copies.items():
        with suppress(InputError):  # the audit lists it as a fault
            by_labels[layer_hash(entry.labels.load(), classes.names)].append(position)
    if not 1 < len(by_labels) <= MOST_VERSIONS:
        return []
    if len(by_labels) > _MOST_VERSIONS_OF_A_BLANK and _is_blank(next(iter(copies.values())).image):
        return []
    versions = [_Version(by_labels[key], copies[by_labels[key][0]]) for key in sorted(by_labels)]
    leader, *others = sorted(versions, key=lambda version: _standing(version, classes.names), reverse=True)
    found = []
    for other in others:
        is_outvoted = len(leader.positions) > len(other.positions)
        for own, rival in ((other, leader), (leader, other))[: 1 if is_outvoted else 2]:
            for position in own.positions:
                comparison = _Comparison(copies[position], rival.entry, classes, min_area, own is other, is_outvoted)
                found += [(position, finding) for finding in comparison.findings()]
    return found


def _is_blank(image: ImageInfo) -> bool:
    """One flat colour shows no object, so it stands in for pictures that differ."""
    pixels = readable_image(image)
    return pixels is not None and bool((pixels == pixels[0, 0]).all())


def _standing(version: _Version, names: Sequence[str]) -> tuple[int, int, float]:
    """The others are mended to match the version with the most copies, labels, and support from the reference."""
    labels, supported = Labels.of(version.entry, names), 0.0
    with suppress(InputError):
        if stored := version.entry.prediction:
            seen, class_map = stored.load(), version.entry.labels.load().class_map
            supported = (support(labels, seen) if class_map is None else class_map == seen.class_map).sum()
    return len(version.positions), len(labels.regions), round(float(supported), 3)


@dataclass(frozen=True)
class _Comparison:
    """What `own` should take over from `rival`: the objects that it lacks, and if it `yields`, class and place too."""

    own: Entry
    rival: Entry
    classes: Classes
    min_area: int
    yields: bool
    is_outvoted: bool

    def findings(self) -> Iterator[Finding]:
        own, rival = self.own.labels.load(), self.rival.labels.load()
        if own.class_map is not None and rival.class_map is not None:
            changes, shares_any = list(self._in_maps(own.class_map, rival.class_map)), True
        else:
            first, second = (Labels(layer, self.own.image.shape, self.classes.names) for layer in (own, rival))
            matches = _matched(first, second) if self.yields else {b: a for a, b in _matched(second, first).items()}
            changes = list(self._among_objects(first, second, matches, [one for one in own.regions if one.crowd]))
            shares_any = bool(matches) or not first.regions or not second.regions
        for change in changes:
            if not shares_any:  # some datasets list an image once for each object or class
                score = _NOTHING_SHARED
            elif self.is_outvoted:
                score = _OUTVOTED
            else:
                score = _OVERLOOKED if change.kind is Kind.MISSING else _EITHER
            if self.is_outvoted or change.kind is Kind.MISSING or (self.yields and change.kind is not Kind.SPURIOUS):
                reason = f"{self.rival.image.name} is the same image, and {change.reason}."
                yield change.replace(score=score, reason=reason, pattern=TWO_WAYS)

    def _among_objects(
        self, own: Labels, rival: Labels, matches: dict[int, int], crowds: Sequence[Region]
    ) -> Iterator[Finding]:
        names, pairs = self.classes.names, box_pairs(own.boxes, rival.boxes)
        overlaps = {(row, column): iou for row, column, iou in pairs.tuples()}
        for row, label in enumerate(own.regions):
            if row not in matches:
                yield Finding(Kind.SPURIOUS, label, reason=f"has no {names[label.category]} here")
                continue
            other = rival.regions[matches[row]].replace(id=None, place=None)
            name = names[other.category]
            if other.category != label.category:
                yield Finding(Kind.WRONG_CLASS, label, other.category, reason=f"labels this {name}")
            elif (overlap := overlaps[row, matches[row]]) < _MATCH:
                reason = f"its {name} overlaps this one at IoU {overlap:.2f} only"
                yield Finding(Kind.MISPLACED, label, other.category, other, reason=reason)
        # A near duplicate there is no object that is missing here.
        present = {*matches.values(), *pairs.at_least(0.7).columns.tolist()}
        for column in sorted(set(range(len(rival.regions))) - present):
            other = rival.regions[column].replace(id=None, place=None)
            if not any(_holds(crowd, other) for crowd in crowds):
                yield Finding(Kind.MISSING, other, other.category, reason=f"has a {names[other.category]} here")

    def _in_maps(self, own: ClassMap, rival: ClassMap) -> Iterator[Finding]:
        differing, shape, names = difference(own, rival), self.own.image.shape, self.classes.names
        for given, right in np.unique(np.column_stack([own[differing], rival[differing]]), axis=0).tolist():
            for crop in components((own == given) & (rival == right), self.min_area):
                # Two people never draw one border alike, so a strip along it is no difference.
                if cv2.erode(np.pad(crop.mask, 1).view(np.uint8), np.ones((5, 5), np.uint8)).any():
                    kind = kind_of_change(given, right, self.classes)
                    region = crop.region(right if kind is Kind.MISSING else given, shape)
                    paint = paint_of(crop, np.full(crop.area, right, np.int16), shape)
                    yield Finding(kind, region, right, paint=paint, reason=f"labels this {names[right]}")


def _matched(first: Labels, second: Labels) -> dict[int, int]:
    """One partner for each label that has one: the same label, else one of another class, else one that slipped."""
    rows, columns, overlaps = box_pairs(first.boxes, second.boxes)
    same = first.category[rows] == second.category[columns]
    fit = np.where(overlaps >= _MATCH, overlaps + 1 + same, overlaps * same * (overlaps >= _NEAR))
    order = np.argsort(-fit, kind="stable")[: np.count_nonzero(fit)]
    return Pairs(rows[order], columns[order], overlaps[order]).one_to_one()


def _holds(crowd: Region, label: Region) -> bool:
    left, top, right, bottom = label.box
    return crowd.box[0] <= (left + right) / 2 <= crowd.box[2] and crowd.box[1] <= (top + bottom) / 2 <= crowd.box[3]
