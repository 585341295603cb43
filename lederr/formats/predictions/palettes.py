"""Which colour means which class, where predictions were saved as pictures to look at."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lederr.formats.cityscapes import labels as cityscapes
from lederr.formats.classes import class_finder, read_class_list
from lederr.formats.images import opened
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.arrays import load_map, resized_values
from lederr.formats.rasters import COLOUR, Raster, describe
from lederr.formats.voc.masks import PALETTE as VOC_PALETTE
from lederr.structures import VOID
from lederr.support.errors import InputError

Colours = tuple[int, ...]  # for each class; _NONE where it has none

_NONE = 0
_GRID = (48, 64)
_REMEDY = "list its classes in a file with lines of `name R G B`, and pass data.prediction_classes=FILE"


def choose_colours(
    matching: Matching, sample: Sequence[tuple[int, Path | NDArray[Any], str]], own: Colours | None
) -> Colours | None:
    """A given table, or the well-known palette that agrees with the labels. `own` are the colours of those."""
    given = matching.options.prediction_classes
    if given and (listed := read_class_list(given)).colours:
        return _by_name(matching, listed.names, [COLOUR + colour for colour in listed.colours])
    points = _points(matching, sample)
    if not points:
        return own

    def agreement(colours: Colours) -> float:
        """The mean over the classes, or a black background alone would fit most palettes."""
        return sum(points[colours[label], label] / count for label, count in labelled.items()) / len(labelled)

    labelled, painted = Counter[int](), Counter[int]()
    for (colour, label), count in points.items():
        labelled[label] += count
        painted[colour] += count
    fitting = []
    for title, colours, all_colours in _palettes(matching, own):
        for order, convert in (("", int), (", in blue, green, red order", _swapped)):
            if _explains(painted, {*map(convert, all_colours)}, 0.98) and _explains(
                painted, {*map(convert, colours)}, 0.5
            ):
                fitting.append((title + order, tuple(map(convert, colours))))
    title, best = max(fitting, key=lambda pair: agreement(pair[1]), default=("", None))
    if own and (not best or agreement(best) <= agreement(own) + 0.05):
        return own
    if not best and len(painted) > 256 + len(matching.dataset.classes):
        cause = f"holds {len(painted):,} colours or more, as masks drawn over photos do; save the class maps themselves"
        raise InputError(matching.source, cause)
    if not best:
        colours_seen = describe(colour for colour, _ in painted.most_common())
        raise InputError(matching.source, f"holds colour masks in no known palette, with {colours_seen}; {_REMEDY}")
    matching.tell(f"its colours are read as {title}.")
    return best


def _explains(painted: Counter[int], colours: set[int], share: float) -> bool:
    """Black and white count for nothing, as they are the background or void of most palettes."""
    telling = {colour: count for colour, count in painted.items() if colour not in (COLOUR, COLOUR + 0xFFFFFF)}
    return sum(count for colour, count in telling.items() if colour in colours) >= share * sum(telling.values())


def _points(matching: Matching, sample: Sequence[tuple[int, Path | NDArray[Any], str]]) -> Counter[tuple[int, int]]:
    """How often each colour lies on each class."""
    points: Counter[tuple[int, int]] = Counter()
    for at, origin, source in sample:
        with suppress(InputError):
            loaded, labels = load_map(origin, source), matching.dataset.entries[at].labels.load().class_map
            if isinstance(loaded, Raster) and loaded.rgb and labels is not None:
                colours, truth = resized_values(loaded.colours(), _GRID), resized_values(labels, _GRID)
                points.update(zip(colours[truth != VOID].tolist(), truth[truth != VOID].tolist(), strict=True))
    return points


def _palettes(matching: Matching, own: Colours | None) -> Iterator[tuple[str, Colours, Sequence[int]]]:
    """Each with the classes' colours, and all that it holds."""
    classes = matching.dataset.classes

    def by_value(title: str, palette: Sequence[int]) -> tuple[str, Colours, Sequence[int]]:
        values = classes.ids or range(len(classes))
        fitting = (palette[at] if isinstance(at, int) and 0 <= at < len(palette) else _NONE for at in values)
        return title, _distinct(list(fitting)), palette

    if own:
        yield "the labels' colours", own, own
    if palette := _palette_of(getattr(matching.dataset.entries[0].labels, "path", None)):
        yield by_value("those of the labels' palette", palette)
    every = cityscapes.COLOURS.tolist()
    yield "Cityscapes'", _by_name(matching, cityscapes.NAMES, every), every
    yield by_value("Cityscapes'", [every[label] for label in cityscapes.TRAINED])
    yield by_value("Cityscapes'", every)
    yield by_value("Pascal VOC's", [COLOUR + colour for colour in VOC_PALETTE])


def _palette_of(mask: Path | None) -> list[int]:
    with suppress(InputError):
        if mask:
            with opened(mask) as image:
                channels = bytes(image.getpalette() or ())
            return [COLOUR + int.from_bytes(channels[at : at + 3]) for at in range(0, len(channels), 3)]
    return []


def _by_name(matching: Matching, names: Sequence[str], colours: Sequence[int]) -> Colours:
    found = map(class_finder(names), matching.dataset.classes.names)
    return _distinct([_NONE if at is None else colours[at] for at in found])


def _distinct(colours: list[int]) -> Colours:
    """A colour that several classes share means the first."""
    first = {colour: at for at, colour in reversed(list(enumerate(colours)))}
    return tuple(colour if first[colour] == at else _NONE for at, colour in enumerate(colours))


def _swapped(colour: int) -> int:
    """As OpenCV writes an RGB array."""
    return colour and COLOUR + int.from_bytes((colour - COLOUR).to_bytes(3), "little")
