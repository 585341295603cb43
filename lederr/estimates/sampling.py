"""`estimate --draw`: list every label with its score, and draw a stratified sample for review."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lederr.estimates.labels import NO_LABEL, ImageLabels
from lederr.estimates.settings import EstimateSettings
from lederr.estimates.strata import UNFLAGGED_SCORE, Design, ReviewSample, Stratum, band_floors, band_of, draw
from lederr.structures import VOID, Dataset, Entry, Finding, Kind, Ranked, Region, Task
from lederr.structures.finding import class_name, key_names
from lederr.structures.ranking import Ranking, Variety
from lederr.support.errors import InputError
from lederr.support.lazy import Lazy
from lederr.support.progress import say
from lederr.support.seeds import generator
from lederr.support.workers import Workers

_BATCH = 64
_ROW = np.dtype([("image", "i4"), ("position", "i4"), ("category", "i4"), ("rank", "i4"), ("score", "f8")])
_UNFLAGGED = -1  # in place of a rank


@dataclass(frozen=True)
class Population:
    """A row for each label, and for each proposed object, with the rank and the score of its best finding."""

    dataset: Dataset
    min_area: int
    ranked: Ranking
    labels: NDArray[np.void]
    missing: NDArray[np.void]
    same_label: dict[str, str]

    @classmethod
    def of(cls, dataset: Dataset, ranked: Ranking, min_area: int, workers: Workers) -> "Population":
        table, indices = ranked.table, {name: at for at, name in enumerate(dataset.classes.names)}
        classes = [indices.get(_class_of(one) or "", VOID) for one in table.varieties]
        category, order = np.array(classes, np.int32)[table.variety], table.by_score()
        is_missing = table.of_kind(Kind.MISSING)[order]
        missing, proposed = np.empty(is_missing.sum(), _ROW), order[is_missing]
        values = table.images[proposed], NO_LABEL, category[proposed], proposed, table.scores[proposed]
        for name, column in zip(_ROW.names or (), values, strict=True):
            missing[name] = column

        flagged = order[~is_missing][np.argsort(table.images[order[~is_missing]], kind="stable")]
        bounds = np.searchsorted(table.images[flagged], np.arange(len(dataset.entries) + 1))

        def ranks_in(index: int) -> list[int]:
            return flagged[bounds[index] : bounds[index + 1]].tolist()

        def flagged_in(index: int) -> tuple[Entry, list[Region]]:
            if dataset.task is Task.SEMANTIC:
                return dataset.entries[index], [ranked[rank].finding.region for rank in ranks_in(index)]
            places = table.places[ranks_in(index)].tolist()  # all that tells an object, and no record need be read
            return dataset.entries[index], [Region(VOID, (0, 0, 0, 0), place=place) for place in places]

        items = Lazy(len(dataset.entries), flagged_in)
        listed = workers.each(partial(_list_labels, min_area), items, "Listing the labels", _BATCH)
        only, rows, same_label = dataset.classes.only, bytearray(), {}
        for index, result in enumerate(listed):
            if isinstance(result, InputError):
                say(f"{result}. Its labels are left out.")
                result = [], [NO_LABEL] * len(ranks_in(index))
            categories, positions = result
            best: dict[int, int] = {}
            for rank, position in zip(ranks_in(index), positions, strict=True):
                if position == NO_LABEL:  # part of a region under the least area: it counts as a label of its own
                    position, categories = len(categories), [*categories, int(category[rank])]
                if best.setdefault(position, rank) != rank:
                    same_label[table.keys[rank].decode()] = table.keys[best[position]].decode()
            in_image = [
                (index, position, own, best[position], table.scores[best[position]])
                if position in best
                else (index, position, own, _UNFLAGGED, UNFLAGGED_SCORE)
                for position, own in enumerate(categories)
                if position in best or only is None or own in only
            ]
            rows += np.array(in_image, _ROW).tobytes()
        return cls(dataset, min_area, ranked, np.frombuffer(rows, _ROW), missing, same_label)

    def empty_sample(self, shares: Sequence[float], labels_sha256: str | None, ranking_sha256: str) -> ReviewSample:
        strata = []
        for missing, rows in ((False, self.labels), (True, self.missing)):
            floors = band_floors(rows["score"], shares)
            bands = band_of(rows["score"], floors)
            for band, floor in enumerate(floors):
                present, sizes = np.unique(rows["category"][bands == band], return_counts=True)
                counts = dict(zip(present.tolist(), sizes.tolist(), strict=True))
                classes = {unit_class(one, self.dataset.classes.names): counts[one] for one in sorted(counts)}
                name = "unflagged" if floor == UNFLAGGED_SCORE else f"{'missing' if missing else 'flagged'}-{band + 1}"
                strata.append(Stratum(name, missing, floor, classes))
        return ReviewSample(Design(labels_sha256, ranking_sha256, strata, self.same_label), [])

    @cached_property
    def _key_names(self) -> list[str]:
        return key_names([entry.image for entry in self.dataset.entries])

    def items(self, rows: NDArray[np.void]) -> list[Ranked]:
        """What a reviewer is shown for each row: its best finding, or else the bare label."""
        items = {number: self.ranked[rank] for number, rank in enumerate(rows["rank"].tolist()) if rank != _UNFLAGGED}
        unflagged = rows["rank"] == _UNFLAGGED
        for index in np.unique(rows["image"][unflagged]).tolist():
            entry = self.dataset.entries[index]
            labels = ImageLabels.of(entry.labels.load(), entry.image.shape, self.min_area)
            for number in np.flatnonzero(unflagged & (rows["image"] == index)).tolist():
                label = labels.region(rows["position"][number])
                finding = Finding(Kind.SPURIOUS, label, score=0.0, reason="Drawn at random; nothing flagged it.")
                # Not the key of a `spurious` finding: a verdict on the bare label must never pass to its removal.
                named = f"unflagged {label.place} {finding.key(self._key_names[index], self.dataset.classes.names)}"
                key = hashlib.blake2b(named.encode(), digest_size=8).hexdigest()
                items[number] = Ranked(index, entry.image, finding, key, unflagged=True)
        return [items[number] for number in range(len(rows))]


def _class_of(variety: Variety) -> str | None:
    return variety.suggested if variety.kind == Kind.MISSING else variety.given


def unit_class(category: int, names: Sequence[str]) -> str:
    return class_name(category, names) or "void"


def _list_labels(min_area: int, item: tuple[Entry, list[Region]]) -> tuple[list[int], list[int]]:
    """The classes of an image's labels, and the label that each of its findings is about."""
    entry, flagged = item
    labels = ImageLabels.of(entry.labels.load(), entry.image.shape, min_area)
    return labels.categories, labels.positions(flagged)


def draw_sample(
    population: Population, earlier: ReviewSample, count: int, settings: EstimateSettings, seed: int
) -> ReviewSample:
    """The `earlier` sample with `count` more labels, and some proposed objects on top."""
    rng = generator("sample", seed, len(earlier.drawn))
    labels = _draw_more(population, earlier, False, count, settings, rng)
    missing = _draw_more(population, earlier, True, math.ceil(count * settings.missing_share), settings, rng)
    turns = [(number / len(side), drawn) for side in (labels, missing) for number, drawn in enumerate(side)]
    return ReviewSample(earlier.design, earlier.drawn + [drawn for _, drawn in sorted(turns, key=lambda turn: turn[0])])


def _draw_more(
    population: Population, earlier: ReviewSample, missing: bool, count: int, settings: EstimateSettings, rng: Generator
) -> list[Ranked]:
    rows = population.missing if missing else population.labels
    strata = earlier.design.strata_of(missing)
    floors = [stratum.min_score for stratum in strata]
    keys = {drawn.key for drawn in earlier.drawn}
    taken = np.isin(rows["image"], [drawn.index for drawn in earlier.drawn])
    taken[taken] = [item.key in keys for item in population.items(rows[taken])]
    chosen = rows[draw(rows["score"], rows["category"] + 1, floors, taken, count, settings.least_rate, rng)]
    bands = band_of(chosen["score"], floors)
    return [item.replace(stratum=strata[band].name) for item, band in zip(population.items(chosen), bands, strict=True)]
