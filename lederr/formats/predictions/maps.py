"""A folder of predicted class maps or probability maps."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.formats.coco.document import Id
from lederr.formats.faults import counted, some
from lederr.formats.names import parts_of, relative_name, spread
from lederr.formats.predictions.agreement import Matching, Pairs, evident_classes, match_classes
from lederr.formats.predictions.arrays import (
    ARRAY_SUFFIXES,
    PredictedMap,
    channels_first,
    load_map,
    read_array,
    resized_values,
)
from lederr.formats.predictions.palettes import choose_colours
from lederr.formats.rasters import Coding, Raster, value_counts, write_raster
from lederr.structures import VOID, Dataset, ImageInfo, Layer, Predictions, Stored
from lederr.structures.dataset import IMAGE_SUFFIXES
from lederr.support.errors import InputError

Origin = Path | NDArray[Any]

SAMPLE_IMAGES = 12
_GRID = (48, 64)  # the points of each sampled image at which prediction and labels are compared
_POINTS_A_VOTE = 100  # neighbouring points are not independent evidence


def map_files(root: Path, files: Iterable[Path]) -> dict[str, Origin]:
    """Name -> file. Where an image has both, probabilities win over a class map."""
    found: dict[str, Origin] = {}
    for file in sorted(files, key=lambda file: (file.suffix.lower() in ARRAY_SUFFIXES, file.suffix.lower() == ".png")):
        if file.suffix.lower() in (*ARRAY_SUFFIXES, *IMAGE_SUFFIXES):
            found[(relative_name(file, root) or file.name).removesuffix(file.suffix)] = file
    return dict(sorted(found.items()))


def place_maps(matching: Matching, origins: Mapping[str, Origin]) -> Predictions:
    dataset = matching.dataset
    names = list(origins)
    paired = {at: names[index] for at, index in matching.pair(names).items()}
    sources = {at: str(origins[name]) if isinstance(origins[name], Path) else name for at, name in paired.items()}
    sample = [(at, origins[paired[at]], sources[at]) for at in spread(sorted(paired), SAMPLE_IMAGES)]
    survey = Survey(matching, sample, getattr(getattr(dataset.entries[0].labels, "coding", None), "colours", None))
    if survey.is_coloured:
        colours = choose_colours(matching, sample, survey.colours)
        by_labels = replace(matching, options=replace(matching.options, prediction_classes=None))  # as the colours are
        survey = Survey(by_labels, sample, colours)
    coding, channels, covered = survey.decide()
    layers: list[Stored | None] = [
        PredictedMap(origins[paired[at]], sources[at], entry.image.shape, coding, channels, survey.channel_count)
        if at in paired
        else None
        for at, entry in enumerate(dataset.entries)
    ]
    return as_predictions(matching, layers, covered)


def as_predictions(matching: Matching, layers: list[Stored | None], covered: frozenset[int]) -> Predictions:
    if absent := sum(layer is None for layer in layers):
        matching.tell(f"{absent:,} of {counted(len(layers), 'image')} have no prediction and are not audited.")
    return Predictions(matching.source.stem, layers, covered, True, matching.faults, matching.notices)


class Survey:
    """What a sample of the predictions holds, and how it meets the labels."""

    def __init__(
        self, matching: Matching, sample: Iterable[tuple[int, Origin, str]], colours: tuple[int, ...] | None = None
    ) -> None:
        self.matching = matching
        self.classes = matching.dataset.classes
        self.points: Counter[tuple[int, int]] = Counter()
        self.values: set[int] = set()
        self.labelled: Counter[int] = Counter()
        self.channel_counts: Counter[int] = Counter()
        self.errors: list[InputError] = []
        self.colours, self.is_coloured = colours, False
        for one in sample:
            self._add(*one)

    @property
    def channel_count(self) -> int:
        return self.channel_counts.most_common(1)[0][0] if self.channel_counts else 0

    def _add(self, at: int, origin: Origin, source: str) -> None:
        entry = self.matching.dataset.entries[at]
        try:
            loaded = load_map(origin, source)
            if isinstance(loaded, Raster):
                self.is_coloured |= loaded.coloured
                values = Coding((), colours=self.colours).stored(loaded, source)
                if loaded.rgb and self.colours:
                    ids = np.array([*(self.classes.ids or range(len(self.classes))), -1])
                    values = ids[Coding((), colours=self.colours).class_map(loaded, source)]
                self.values.update(value_counts(values))
                grid = resized_values(values, _GRID)
            else:
                scores = channels_first(loaded, entry.image.shape, len(self.classes))
                self.channel_counts[len(scores)] += 1
                self.values.update(range(len(scores)))
                grid = resized_values(scores.argmax(0), _GRID)
            labels = entry.labels.load().class_map
        except InputError as error:
            self.errors.append(error)
            return
        assert labels is not None
        self.labelled.update(category for category in value_counts(labels) if category != VOID)
        truth = resized_values(labels, _GRID)
        self.points.update(zip(grid[truth != VOID].tolist(), truth[truth != VOID].tolist(), strict=True))

    def decide(self, named: dict[Id, str] | None = None) -> tuple[Coding, tuple[int | None, ...], frozenset[int]]:
        if not self.values:
            raise self.errors[0]
        count = len(self.classes)
        votes: Pairs = Counter(
            {
                pair: n // _POINTS_A_VOTE
                for pair, n in self.points.items()
                if n >= _POINTS_A_VOTE and (self.colours or pair[0] != VOID)
            }
        )
        ids = [own for own in self.classes.ids if isinstance(own, int)]
        # The sample may lack a rare class.
        possible = self.values if self.channel_counts else self.values | set(ids) | set(range(count + 1))
        seen = self.values - {255, VOID}
        as_positions = self.channel_count == count if self.channel_counts else not seen <= set(ids)
        mapping: dict[Id, int] = {0: 0, 255: 1}
        if count != 2 or self.values != {0, 255}:
            mapping = match_classes(self.matching, sorted(possible - {VOID}), votes, named, as_positions)
        stored: dict[int, int] = {category: int(value) for value, category in mapping.items()}
        codes = tuple(stored.get(category) for category in range(count))
        if foreign := sorted(self.values - set(stored.values()) - {255, VOID}):
            self.matching.tell(f"{some(foreign)}: no such class in the labels, so it makes no claim there.")
        predicted = {category for category, value in stored.items() if value in self.values}
        covered = (
            frozenset(predicted) if self.channel_counts else evident_classes(self.matching, predicted, self.labelled)
        )
        colour_of: dict[Id | None, int] = dict(zip(self.classes.ids or range(count), self.colours or (), strict=False))
        colours = tuple(colour_of.get(code, 0) for code in codes) if self.is_coloured else self.colours
        return Coding(codes, colours=colours), codes, covered


def map_stems(dataset: Dataset, out: Path) -> Callable[[ImageInfo], Path]:
    """Where an image's map goes, less its suffix. `a.jpg` beside `a.png` keeps its whole name."""
    uses = Counter(entry.image.stem for entry in dataset.entries)

    def stem_of(image: ImageInfo) -> Path:
        parts = parts_of(image.name if uses[image.stem] > 1 else image.stem)
        stem = out.joinpath(*(part for part in parts if part != ".."))
        stem.parent.mkdir(parents=True, exist_ok=True)
        return stem

    return stem_of


class _SavedMap(msgspec.Struct, frozen=True, gc=False, eq=False):
    path: Path

    def load(self) -> Layer:
        return Layer(probabilities=np.divide(read_array(self.path), 255, dtype=np.float32))


def saved_maps(dataset: Dataset, out: Path) -> list[Stored | None]:
    """Each entry's probabilities exactly as `write_maps` was given them, to be written again."""
    stem_of = map_stems(dataset, out)
    files = (Path(f"{stem_of(entry.image)}.npz") for entry in dataset.entries)
    return [_SavedMap(file) if file.is_file() else None for file in files]


def write_maps(dataset: Dataset, layers: Iterable[tuple[ImageInfo, Layer]], out: Path) -> None:
    """Probabilities as eight-bit .npz; a class map as a PNG of the labels' own values."""
    ids = [int(own) for own in dataset.classes.ids or range(len(dataset.classes))]
    values = np.array([*ids, next(void for void in (255, 254, 65535) if void not in ids)])
    out.mkdir()
    stem_of = map_stems(dataset, out)
    for image, layer in layers:
        stem = stem_of(image)
        if layer.probabilities is not None:
            np.savez_compressed(f"{stem}.npz", probabilities=np.rint(layer.probabilities * 255).astype(np.uint8))
        elif layer.class_map is not None:
            write_raster(values[layer.class_map], Path(f"{stem}.png"))
