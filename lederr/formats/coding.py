"""Works out, for a whole dataset, what the values of its label maps mean."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from lederr.formats.classes import ClassList, is_background, make_classes, names_nothing
from lederr.formats.faults import some
from lederr.formats.limits import MAX_CLASSES
from lederr.formats.names import spread
from lederr.formats.rasters import COLOUR, Coding, Raster, describe, needs_colour_table, value_counts
from lederr.formats.reading import Reading
from lederr.formats.textures import is_smoothed
from lederr.structures import Classes
from lederr.support.errors import InputError
from lederr.support.progress import track

_SAMPLE = 16
_USUAL_VOIDS = (255, 65535, -1, -100)


class Census:
    """The pixels of each value: in a sample of the maps, or in all where a decision needs that."""

    def __init__(self, loaders: Sequence[tuple[Path | str, Callable[[], Raster]]]) -> None:
        self.pixels: Counter[int] = Counter()
        self.maps: Counter[int] = Counter()  # how many hold each value
        self.counted = 0
        self.smoothed = 0  # maps of 0 and 255 with soft edges
        self.shaded = 0  # maps that hold anything but 0 and 255
        self.colours: Counter[int] = Counter()  # of the RGB files
        self.coloured: Path | str | None = None  # a file whose channels differ
        self._left = dict(enumerate(loaders))
        self._count(spread(range(len(loaders)), _SAMPLE))

    @property
    def is_smoothed(self) -> bool:
        return 2 * self.smoothed > min(self.shaded, 2 * _SAMPLE) and not self.coloured

    def cut(self) -> None:
        """Count each value as 0 or 255."""
        light = sum(pixels for value, pixels in self.pixels.items() if value >= 128)
        self.pixels, self._left = Counter({0: self.pixels.total() - light, 255: light}), {}

    def complete(self) -> None:
        self._count(list(self._left))

    def _count(self, positions: list[int]) -> None:
        for position in track(positions, "Reading label maps", len(positions)):
            source, load = self._left.pop(position)
            try:
                raster = load()
            except InputError:
                continue  # it becomes a fault when its entry is loaded
            if raster.coloured:
                self.coloured = self.coloured or source
            else:
                self.pixels.update(counts := value_counts(raster.values))
                self.maps.update(counts.keys())
                self.counted += 1
                if counts.keys() - {0, 255}:
                    self.shaded += 1
                    self.smoothed += self.shaded <= 2 * _SAMPLE and is_smoothed(raster.values)
            if raster.rgb:
                self.colours.update(value_counts(raster.colours()))


def decide_coding(
    reading: Reading, census: Census, listed: ClassList | None, ignore: int | None, things: Sequence[int] | None = None
) -> tuple[Classes, Coding]:
    """`things` are the countable classes, where the format knows them."""
    table = [COLOUR + colour for colour in listed.colours] if listed and listed.colours else None
    if census.coloured and not table:
        raise needs_colour_table(census.coloured, (colour for colour, _ in census.colours.most_common()))
    if table and not census.coloured and not set(census.colours) <= set(table):
        table = None  # equal channels that the table does not explain are indices

    may_be_binary = ignore != 255 and (not listed or len(_real_names(listed)) <= 2)
    if may_be_binary and not census.shaded and not census.coloured:
        census.complete()
    if is_cut := may_be_binary and census.is_smoothed:
        reading.notice(
            "The masks hold 0 and 255 with smoothed edges, so they are cut at the middle: 128 is the object."
        )
        census.cut()
    names, values = _names_and_values(reading, census, listed, ignore, is_cut)
    kept = [at for at, value in enumerate(values) if value != ignore and value >= 0]
    if not kept:
        raise InputError(reading.path, "holds nothing but void")
    if table and census.colours:
        census.pixels.clear()  # an all-grey file among colour masks holds colours too
    void = _void(reading, census, values, ignore)
    coding = Coding(tuple(values[at] for at in kept), void, silent=frozenset({void, *_USUAL_VOIDS}), is_cut=is_cut)
    if table:
        spare = (colour for colour, _ in census.colours.most_common() if colour not in table)
        usual = next(spare, next(c for c in range(COLOUR + 0xFFFFFF, 0, -1) if c not in table))
        void_colour = table[values.index(ignore)] if ignore in values else usual
        known = {void_colour} if ignore in values else {COLOUR, COLOUR + 0xFFFFFF, COLOUR + 0xE0E0C0}
        silent = frozenset({void, *_USUAL_VOIDS, *known})
        coding = Coding(coding.values, void, tuple(table[at] for at in kept), void_colour, silent)
    names = [names[at] for at in kept]

    def usual_things() -> list[int]:
        if things is not None:
            return list(things)
        if listed and listed.stuff is not None:
            return [at for at, name in enumerate(names) if name not in listed.stuff and not is_background(name)]
        return _infer_things(reading, census, names, coding)

    return make_classes(names, [values[at] for at in kept], reading.options, usual_things), coding


def _real_names(listed: ClassList) -> list[str]:
    """Without LabelMe's name for −1."""
    return list(listed.names[bool(listed.ids and listed.ids[0] < 0) :])


def _names_and_values(
    reading: Reading, census: Census, listed: ClassList | None, ignore: int | None, is_cut: bool
) -> tuple[list[str], list[int]]:
    names = _real_names(listed) if listed else []
    if not listed:
        census.complete()
    if len(names) <= 2 and 255 in census.pixels and set(census.pixels) <= {0, 255} and ignore != 255:
        if not is_cut:
            reading.notice(
                "The masks hold only 0 and 255, so 255 is the object and not void; --ignore 255 makes it void."
            )
        return (["background", *names, "foreground"][:2] if len(names) < 2 else names), [0, 255]
    if listed and listed.ids:
        return list(listed.names), list(listed.ids)
    if not listed:
        values = sorted(value for value in census.pixels if value >= 0 and not _is_void(value, census, ignore))
        if len(values) > MAX_CLASSES:
            raise InputError(reading.path, f"holds {len(values):,} values, past the limit of {MAX_CLASSES:,} classes")
        reading.notice(
            "The classes are named by their values; --classes names them. If the values are objects' ids, pass "
            "--task instances."
        )
        return [str(value) for value in values], values
    if len(names) == 1 and not names_nothing(names[0]) and ignore != 1 and 1 in census.pixels:
        return ["background", *names], [0, 1]
    if ignore == 0 and not names_nothing(names[0]) and not listed.colours:
        if len(names) not in census.pixels:
            census.complete()
        if len(names) in census.pixels:
            reading.notice(f"0 is void and the values reach {len(names)}, so the class list starts at 1.")
            return names, list(range(1, len(names) + 1))
    return names, list(range(len(names)))


def _is_void(value: int, census: Census, ignore: int | None) -> bool:
    """255 is a class only among other values that high, as in a 16-bit map of 847 classes."""
    if value == 255 and ignore is None:
        return not any(255 < other < 65535 for other in census.pixels)
    return value == ignore or (value == 65535 and ignore is None)


def _void(reading: Reading, census: Census, values: list[int], ignore: int | None) -> int:
    """--ignore, a usual void value, or the one value beyond the classes that most maps hold."""
    known = set(values)
    spare = [value for value, _ in census.pixels.most_common() if value not in known]
    usual = [value for value in spare if value in _USUAL_VOIDS]
    void = ignore
    if void is None and (usual or (len(spare) == 1 and 2 * census.maps[spare[0]] >= census.counted)):
        void = (usual or spare)[0]
        shifted = " If the class list starts at 1, pass --ignore 0." if void == len(values) else ""
        reading.notice(f"The value {void} is no class, so it is void; --ignore names the void value.{shifted}")
    if stray := [value for value in spare if value != void and value not in usual]:
        reading.notice(f"Values that are no class are read as void: {describe(stray)}. `lederr check` lists the files.")
    return next(value for value in (255, 65535, 254) if value not in known) if void is None else void


def _infer_things(reading: Reading, census: Census, names: list[str], coding: Coding) -> list[int]:
    """Stuff is what is named background, or holds more than an equal share of the pixels."""
    colours = coding.colours or [0] * len(names)
    pixels = [census.pixels[v or 0] + census.colours[c] for v, c in zip(coding.values, colours, strict=True)]
    stuff = [at for at, name in enumerate(names) if is_background(name) or pixels[at] * len(names) > sum(pixels)]
    if stuff:
        reading.notice(
            f"Taken for stuff, by name or share of the pixels: {some((names[at] for at in stuff), 12)}. The other "
            "classes are things; --only or data.things names them."
        )
    return [at for at in range(len(names)) if at not in stuff]
