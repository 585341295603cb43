"""Gathers what a model says image by image. Whole rows of scores wait on disk."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from lederr.formats.classes import class_finder
from lederr.formats.coco.document import Id, loose_id
from lederr.formats.faults import FaultCause, counted
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.objects import ResultTable
from lederr.formats.whole.predictions.claims import Claim, Claims, claims_in
from lederr.formats.whole.predictions.listed import place_listed
from lederr.formats.whole.predictions.matrix import place_matrix
from lederr.structures import Predictions

_UNNAMED = re.compile(r"^LABEL_(\d{1,9})$")  # what Transformers calls the classes of a model without names


class ScoreCollector:
    def __init__(self, matching: Matching, stream: IO[bytes]) -> None:
        self.matching, self._stream = matching, stream
        self._rows: dict[int, int] = {}
        self._width = self._unscored = 0
        self._listed, self._has_objects = ResultTable("xywh"), False
        self._ids: dict[tuple[object, object], Id] = {}
        self._find_class = class_finder(matching.dataset.classes.names)

    def add(self, at: int, claims: Claims) -> None:
        """Raises ValueError."""
        if isinstance(claims, list):
            if claims and self._rows:
                raise ValueError("it names classes, where those before it give a score for each")
            self._add_listed(at, claims)
            return
        if self._listed.images or (self._rows and len(claims) != self._width):
            before = f"have {self._width}" if self._rows else "name their classes"
            raise ValueError(f"it has {counted(len(claims), 'score')}, where those before it {before}")
        if at in self._rows:
            raise ValueError(f"{self.matching.dataset.entries[at].image.name} has a row of scores already")
        self._rows[at], self._width = len(self._rows), len(claims)
        self._stream.write(claims.tobytes())

    def _add_listed(self, at: int, claims: list[Claim]) -> None:
        ids = [self._id(claim) for claim in claims]
        self._listed.seen.add(at)
        for own, claim in zip(ids, claims, strict=True):
            self._listed.add(at, own, (), 1.0 if claim.score is None else claim.score, None)
            self._unscored += claim.score is None
            self._has_objects |= claim.is_object

    def _id(self, claim: Claim) -> Id:
        if (key := claim[:2]) not in self._ids:
            if (given := claim.name if claim.category is None else claim.category) is None:
                raise ValueError("a score has no class")
            name = claim.name or str(given)
            is_ours = (claim.name or isinstance(given, str)) and self._find_class(name) is not None
            own = name if is_ours else loose_id(_UNNAMED.sub(r"\1", str(given)))  # `007` may be a name
            assert own is not None
            self._ids[key] = own
            if is_ours or loose_id(_UNNAMED.sub(r"\1", name)) != own or isinstance(own, str):
                self._listed.class_names.setdefault(own, name)
        return self._ids[key]

    def finished(self, names: Sequence[str] = (), is_by_order: bool = False) -> Predictions:
        """`names` are those of the rows' columns."""
        if self._rows:
            self._stream.flush()
            matrix = np.memmap(self._stream, np.float64, "r", shape=(len(self._rows), self._width))
            return place_matrix(self.matching, matrix, self._rows, names, is_by_order)
        if self._unscored:
            self.matching.tell(f"no score in {counted(self._unscored, 'prediction')}; each counts as certain.")
        return place_listed(self.matching, self._listed, self._has_objects, is_by_order)


@contextmanager
def collecting(matching: Matching, scratch: Path | None = None) -> Iterator[ScoreCollector]:
    with TemporaryFile(dir=scratch) as stream:
        yield ScoreCollector(matching, stream)


def place_values(matching: Matching, values: Iterable[tuple[int, str, Any]], is_by_order: bool = False) -> Predictions:
    """Each value comes with its entry, and its place for a message."""
    with collecting(matching) as collector:
        for at, place, value in values:
            try:
                collector.add(at, claims_in(value))
            except ValueError as error:
                matching.bad_label(error, matching.source, place, FaultCause.BAD_PREDICTION)
        return collector.finished(is_by_order=is_by_order)
