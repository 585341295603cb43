"""Knowing an image and its classes again, in labels that have been renamed, reordered or edited since an audit."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from lederr.audits.records import ImageRecord
from lederr.estimates.labels import ImageLabels
from lederr.evaluation.images import pixels_hash
from lederr.formats.names import folded, spread
from lederr.structures import Box, Dataset, Entry, Finding, ImageInfo, Layer
from lederr.structures.boxes import Floats, areas, box_array
from lederr.structures.dataset import image_stem
from lederr.structures.masks import Shape
from lederr.structures.nearby import Places
from lederr.support.errors import InputError
from lederr.support.progress import track

_LANDMARKS = 4
_LANDMARK_ROUNDING = 0.004  # of the frame
_EXPORTERS_HASH = re.compile(r"([_-](jpe?g|png|bmp|tiff?|webp|gif))?[.-]rf[.-][0-9a-z]+$")


def describe_image(image: ImageInfo, labels: Layer, min_area: int) -> ImageRecord:
    marks = landmarks(label_boxes(labels, image.shape, min_area))
    return ImageRecord(image.id, image.name, image.width, image.height, pixels_hash(image), marks)


def describe_whole_image(image: ImageInfo, labels: Layer, names: Sequence[str]) -> ImageRecord:
    classes = [names[label.category] for label in labels.regions]
    return ImageRecord(image.id, image.name, image.width, image.height, pixels_hash(image), classes=classes)


def namesakes(dataset: Dataset) -> Callable[[ImageRecord], Entry | None]:
    """Finds an image's entry by its name alone. The suffix and the id count where they tell two apart."""
    by_stem = _grouped(entry.image.stem for entry in dataset.entries)

    def entry_of(image: ImageRecord) -> Entry | None:
        alike = (dataset.entries[at] for at in by_stem.get(image.info.stem, ()))
        return max(alike, key=lambda one: (one.image.name == image.file_name, one.image.id == image.id), default=None)

    return entry_of


def label_boxes(labels: Layer, shape: Shape, min_area: int) -> Floats:
    """(N, 4) in shares of the frame."""
    if labels.class_map is None:
        return in_shares(box_array(labels.regions), shape)
    return in_shares([crop.box for crop in ImageLabels.of(labels, shape, min_area).crops], shape)


def in_shares(boxes: Floats | Sequence[Box], shape: Shape) -> Floats:
    return np.reshape(boxes, (-1, 4)) / (shape[::-1] * 2)


def landmarks(boxes: Floats) -> list[Box]:
    """A few of the (N, 4) `boxes`, whatever their order."""
    ordered = boxes[np.lexsort((*boxes.T, areas(boxes)))].round(4).tolist()
    return list(dict.fromkeys(map(tuple, spread(ordered, _LANDMARKS))))


def bare_name(name: str) -> str:
    """Without folders and what exporters add. Roboflow also turns dots and spaces into hyphens."""
    name, count = folded(image_stem(name)).rpartition("/")[2], 1
    while count:
        name, count = _EXPORTERS_HASH.subn("", name)
    return re.sub(r"[\W_]+", "-", name)


class PixelHashes:
    """Each entry's, read when it is asked for unless all are `given`."""

    def __init__(self, entries: Sequence[Entry], given: Sequence[str | None]) -> None:
        self._entries, self._given, self._read = entries, given, dict[int, str | None]()

    def __getitem__(self, at: int) -> str | None:
        if at not in self._read:
            self._read[at] = self._given[at] if self._given else pixels_hash(self._entries[at].image)
        return self._read[at]

    def entries_with(self, sha256: str | None) -> list[int]:
        return self._by_hash.get(sha256, []) if sha256 else []

    @cached_property
    def _by_hash(self) -> dict[str, list[int]]:
        return _grouped(self[at] or "" for at in _each_position(self._entries))


def _each_position(entries: Sequence[Entry]) -> Iterable[int]:
    return track(range(len(entries)), "Looking for renamed images", len(entries))


class ImageFinder:
    """Finds among a dataset's entries the image that an audit recorded. `known` are those of the latest audit."""

    def __init__(
        self, dataset: Dataset, min_area: int, known: Sequence[ImageRecord], hashes: Sequence[str | None] = ()
    ) -> None:
        self._entries, self._min_area = dataset.entries, min_area
        self._listed, self._hashes, self._boxes = known, PixelHashes(dataset.entries, hashes), dict[int, Floats]()

    @cached_property
    def _known(self) -> dict[str, ImageRecord]:
        return {str(image.file_name): image for image in self._listed}

    def find(self, seen: ImageRecord, fixed: Floats, is_ours: bool) -> int | None:
        """`fixed` are the (N, 4) boxes that its verdicts may have put there. One that `is_ours` has been held against
        every audit since it was seen, so none of the `known` images under another name can be it.
        """
        name, marks = str(seen.file_name), np.reshape(seen.landmarks or (), (-1, 4))
        named = self._by_name.get(bare_name(name), [])
        exact = [at for at in named if self._entries[at].image.name == name]
        if len(exact) == 1 and self._same_pixels(seen, exact[0]) is not False:
            least = len(marks) / 2 if self._same_pixels(seen, exact[0]) else max(len(marks), 1)
            if self._shared(marks, exact[0]) >= least and self._entries[exact[0]].image.shape == seen.shape:
                return exact[0]
        copies = self._hashes.entries_with(seen.sha256)
        ranks = {}
        for at in {*named, *copies, *self._with_box(marks[:1])}:
            image, same_pixels, shared = self._entries[at].image, self._same_pixels(seen, at), self._shared(marks, at)
            has_all, other = 0 < shared == len(marks), self._known.get(image.name) if is_ours else None
            fits = shared or self._shared(fixed, at)
            fits = fits or not (len(self._boxes_of(at)) or (len(marks) and same_pixels is False))
            own = np.reshape(other.landmarks or (), (-1, 4)) if other else marks[:0]
            is_unclaimed = has_all and not 0 < len(own) == self._shared(own, at)
            if at in exact:
                by_name_alone = same_pixels is None and image.shape == seen.shape and len(marks) < 2
                is_it = same_pixels or fits or (by_name_alone and not self._has_known_labels(at))
            elif same_pixels and other and other.sha256 == seen.sha256:  # a copy, with verdicts of its own
                is_it = is_unclaimed
            elif same_pixels:
                is_it = len(copies) == 1 or has_all or (at in named and not other)
            elif at in named:
                is_it = fits and not other
            else:
                is_it = is_unclaimed and same_pixels is None
            if is_it:
                names = at in named, image.stem == image_stem(name), at in exact, at in exact and image.id == seen.id
                ranks[at] = bool(same_pixels), has_all, names[0], shared, *names[1:]
        best = [at for at, rank in ranks.items() if rank == max(ranks.values())]
        return best[0] if len(best) == 1 else None

    def _has_known_labels(self, at: int) -> bool:
        return tuple(landmarks(self._boxes_of(at))) in self._known_landmarks

    @cached_property
    def _known_landmarks(self) -> set[tuple[Box, ...]]:
        return {tuple(image.landmarks) for image in self._known.values() if image.landmarks}

    def _same_pixels(self, seen: ImageRecord, at: int) -> bool | None:
        return seen.sha256 == self._hashes[at] if seen.sha256 and self._hashes[at] else None

    def _boxes_of(self, at: int) -> Floats:
        if at not in self._boxes:
            self._boxes[at] = label_boxes(
                readable_labels(self._entries[at]), self._entries[at].image.shape, self._min_area
            )
        return self._boxes[at]

    def _shared(self, marks: Floats, at: int) -> int:
        rounding = max(_LANDMARK_ROUNDING, 1 / min(self._entries[at].image.shape))
        return int((np.abs(marks[:, None] - self._boxes_of(at)).max(2) <= rounding).any(1).sum())

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        return _grouped(bare_name(entry.image.name) for entry in self._entries)

    @cached_property
    def _all_boxes(self) -> tuple[Floats, np.ndarray]:
        """Every label's box by its left edge, and its entry."""
        boxes = [self._boxes_of(at) for at in _each_position(self._entries)]
        joined, owners = np.concatenate(boxes), np.repeat(np.arange(len(boxes)), list(map(len, boxes)))
        order = np.argsort(joined[:, 0])
        return joined[order], owners[order]

    def _with_box(self, marks: Floats) -> list[int]:
        if not len(marks):
            return []
        boxes, owners = self._all_boxes
        band = slice(*np.searchsorted(boxes[:, 0], marks[0, 0] + np.array([-1, 1]) * _LANDMARK_ROUNDING))
        return owners[band][np.abs(boxes[band] - marks).max(1) <= _LANDMARK_ROUNDING].tolist()


def readable_labels(entry: Entry) -> Layer:
    """None for an entry that cannot be read, which the audit lists as a fault."""
    try:
        return entry.labels.load()
    except InputError:
        return Layer()


class NearbyLabels:
    """An entry's labels, read once for many findings."""

    def __init__(self, entry: Entry) -> None:
        self.layer = readable_labels(entry)
        self._places = Places.of_regions(self.layer.regions)

    def around(self, finding: Finding) -> Layer:
        return Layer(tuple(self.layer.regions[at] for at in self._places.near(finding)), self.layer.class_map)


def _grouped(values: Iterable[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for at, value in enumerate(values):
        groups[value].append(at)
    return groups


def class_changes(
    before: Mapping[str, object], now: Mapping[str, object], witnesses: Iterable[tuple[str, str | None]]
) -> dict[str, str | None]:
    """The classes that have another name now; with None, those in doubt, as the list was edited and the labels not.

    `before` and `now` map names to ids. `witnesses` are some labels' former class, and the present one at their place.
    """
    moved = [name for name, own in before.items() if now.get(name) != own]
    votes: dict[str, Counter[str | None]] = {name: Counter() for name in moved}
    for former, present in witnesses if moved else ():
        votes.get(former, Counter())[present] += 1
    names, changes = {own: name for name, own in now.items()}, dict[str, str | None]()
    # Classes of one name are read as "crane" and "crane (7)", which may come to mean each other.
    numbered = {name: name.removesuffix(f" ({own})") for name, own in before.items() if name.endswith(f" ({own})")}
    alike, same_ids = {*numbered, *numbered.values()}, names.keys() == set(before.values())
    for name in moved:
        new = votes[name].most_common(1)[0][0] if votes[name] else names.get(before[name])
        if new is None or new == name:
            continue
        is_nameless = name in alike and (same_ids or now[new] != before[name])
        if (name not in now or is_nameless) and (new not in before or (is_nameless and new in alike)):
            changes[name] = new
    listed = [name for name in moved if name in now and name not in changes]
    followed = sum(2 * votes[name][name] + votes[name][None] - votes[name].total() for name in listed) > 0
    return changes if followed else changes | dict.fromkeys(listed)
