"""Knowing an image again where labels have no places, and so give it no landmarks: by its bytes, name or row."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from msgspec.structs import replace

from lederr.audits.recognition import PixelHashes, readable_labels
from lederr.audits.records import UNFLAGGED, ImageRecord, Seen
from lederr.audits.rows import RowOrder, is_in_place, mark_of
from lederr.formats import names_are_rows
from lederr.structures import Dataset
from lederr.structures.dataset import image_stem
from lederr.structures.verdict import Verdict, Votes


class ImageTraits:
    """What tells each of an audit's `images` from the others. Only a verdict keeps that, as it would swell a report."""

    def __init__(self, images: Sequence[ImageRecord], form: str, class_ids: Mapping[str, object]) -> None:
        self._images, self._are_rows, self._ids = images, names_are_rows(form), class_ids

    def completed(self, number: int) -> ImageRecord:
        if (image := self._images[number]).classes is None:
            return image
        copies = self._names_by_hash[image.sha256] if image.sha256 else [image.file_name]
        namesakes = [name for name in copies if name != image.file_name and _may_be_moved(image.file_name, name)]
        rows = self._order.around(number) if self._are_rows else None
        return replace(image, copies=len(copies), namesakes=namesakes, rows=rows)

    @cached_property
    def _names_by_hash(self) -> dict[str | None, list[str]]:
        names = defaultdict(list)
        for image in self._images:
            names[image.sha256].append(image.file_name)
        return names

    @cached_property
    def _order(self) -> RowOrder:
        mark = cache(lambda classes: mark_of(self._ids.get(name, name) for name in classes))
        return RowOrder([mark(tuple(image.classes or ())) for image in self._images])


def _may_be_moved(name: str, other: str) -> bool:
    """In its new folder a file keeps its name, or gets a number after it."""
    short, long = sorted((image_stem(one).rpartition("/")[2] for one in (name, other)), key=len)
    return long.startswith(short) and re.fullmatch(r"(_\d+)*", long[len(short) :]) is not None


@dataclass
class _Accepted:
    """What the accepted fixes of one image say."""

    classes: set[str | None] = field(default_factory=set)  # that it had, or gets
    removed: dict[str | None, str] = field(default_factory=dict)  # class -> the audit in which that was accepted


def _classes_given(seen: Seen, votes: Votes) -> list[str | None]:
    """By each verdict that accepts a fix; None for a removal."""
    accepts = (line for line in votes.values() if line.verdict is Verdict.ACCEPT)
    edits = (line.edit.category if line.edit else None for line in accepts)
    return [edit or seen.claim.suggested for edit in edits if edit or seen.claim.kind != UNFLAGGED]


class WholeImageFinder:
    """`unreviewed` names the images that the last `fix` changed without a verdict."""

    def __init__(self, dataset: Dataset, hashes: Sequence[str | None], unreviewed: Container[str]) -> None:
        self._entries, self._classes, self._are_rows = dataset.entries, dataset.classes, names_are_rows(dataset.format)
        self._hashes, self._unreviewed = PixelHashes(dataset.entries, hashes), unreviewed
        self._accepted: dict[tuple[str, str | None], _Accepted] = defaultdict(_Accepted)
        self._of_rows: dict[str, set[str | None]] = defaultdict(set)
        self._marks: dict[int, str] = {}

    def expect(self, seen: Seen, votes: Votes) -> None:
        """Take note of a claim, whose fix may have moved, changed or removed its image."""
        image, claim = seen.image, seen.claim
        for given in _classes_given(seen, votes):
            accepted = self._accepted[image.file_name, image.sha256]
            accepted.classes |= {*(image.classes or ()), claim.given, given}
            self._of_rows[image.file_name] |= accepted.classes
            if given is None and not (claim.context and claim.context.is_repeat):
                accepted.removed[claim.given] = seen.audit

    def find(self, seen: ImageRecord) -> int | None:
        if seen.is_removed and len(self._hashes.entries_with(seen.sha256)) < seen.copies > 1:
            return None  # one of its copies may have moved into its place
        if (at := self._by_name.get(seen.file_name)) is not None:
            has_bytes = seen.sha256 and self._hashes[at]
            if seen.sha256 == self._hashes[at] if has_bytes else self._is_same_row(seen, at):
                return at
        return self._moved(seen)

    def went_with_its_image(self, seen: Seen, votes: Votes) -> bool:
        """Of a claim whose image is not found: whether fixes left it no label, and so neither file nor row."""
        image = seen.image
        is_replaced = image.file_name in self._by_name and not image.is_removed
        if self._are_rows or is_replaced or not self._loses_all(image):
            return False
        # A class that was accepted beside the removal would have kept the image.
        is_beside = seen.audit in map(self._accepted[image.file_name, image.sha256].removed.get, image.classes or ())
        return not is_beside or all(one is None for one in _classes_given(seen, votes))

    def _loses_all(self, seen: ImageRecord) -> bool:
        removed = self._accepted[seen.file_name, seen.sha256].removed
        return bool(seen.classes) and removed.keys() >= {*(seen.classes or ())}

    def _moved(self, seen: ImageRecord) -> int | None:
        name, copies = str(seen.file_name), self._hashes.entries_with(seen.sha256)
        if len(copies) == seen.copies == 1:
            return copies[0]
        ranks = {}
        for at in copies:
            now, classes = self._entries[at].image.name, self._classes_of(at)
            is_expected = bool(classes) and classes <= self._accepted[seen.file_name, seen.sha256].classes
            may_be_gone = len(copies) < seen.copies and (self._loses_all(seen) or not is_expected)
            if now not in seen.namesakes and _may_be_moved(name, now) and not may_be_gone:
                *folders, file = now.split("/")
                is_changed, splits = classes != {*(seen.classes or ())}, folders[:-1] == name.split("/")[:-2]
                ranks[at] = splits, is_expected, is_changed, name.endswith(f"/{file}")
        return max(ranks, key=ranks.__getitem__, default=None)

    def _is_same_row(self, seen: ImageRecord, at: int) -> bool:
        """A table's row is known by its name."""
        if seen.rows is None or not self._are_rows:
            return seen.rows is None and not self._are_rows
        return seen.rows.count == len(self._entries) and is_in_place(at, seen.rows, self._mark_of, self._is_fixed)

    def _mark_of(self, at: int) -> str:
        if at not in self._marks:
            ids = self._classes.ids or self._classes.names
            self._marks[at] = mark_of(ids[one.category] for one in readable_labels(self._entries[at]).regions)
        return self._marks[at]

    def _is_fixed(self, at: int) -> bool:
        name = self._entries[at].image.name
        return name in self._unreviewed or (name in self._of_rows and self._classes_of(at) <= self._of_rows[name])

    def _classes_of(self, at: int) -> set[str]:
        return {self._classes.names[label.category] for label in readable_labels(self._entries[at]).regions}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {entry.image.name: at for at, entry in enumerate(self._entries)}
