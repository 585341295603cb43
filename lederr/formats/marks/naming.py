"""The classes of labels that spell out their class: by its name, its number, or a code."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from lederr.formats.classes import ClassList, class_finder, distinct_names, is_background, make_classes, tidied
from lederr.formats.limits import MAX_CLASSES
from lederr.formats.marks.mark import ClassName
from lederr.formats.reading import Reading
from lederr.formats.text import to_integer
from lederr.structures import Classes
from lederr.support.errors import InputError

_Named = tuple[list[str], list[int | str], dict[ClassName, int | None]]  # names, ids, and each spelling's class


@dataclass(frozen=True)
class Naming:
    classes: Classes
    categories: Mapping[ClassName, int | None]  # for each spelling in the files
    spellings: Mapping[str, ClassName]  # for each class
    is_numbered: bool

    def spelled(self, name: str) -> ClassName:
        """Also for a class whose last label has gone since an audit."""
        own = self.spellings.get(name, name)
        model = next(iter(self.categories), 0)
        return type(model)(own) if self.is_numbered and str(own).lstrip("-").isdecimal() else own


def name_classes(reading: Reading, used: Counter[ClassName], listed: ClassList | None) -> Naming:
    if len(used) > MAX_CLASSES:
        raise InputError(reading.path, f"names {len(used):,} classes, past the limit of {MAX_CLASSES:,}")
    numbers = {own: number for own in used if (number := _number(own)) is not None}
    is_numbered = 2 * sum(used[own] for own in numbers) > used.total()
    if listed is None:
        is_numbered &= len(numbers) == len(used)
    elif is_numbered:
        is_numbered = not {tidied(str(own)) for own in numbers} <= {tidied(name) for name in listed.names}
    codes = dict(zip(listed.codes, listed.names, strict=True)) if listed and listed.codes else {}
    if codes.keys() & used.keys():
        names, ids, categories = _coded(used, codes)
    elif is_numbered:
        names, ids, categories = _numbered(reading, numbers, listed)
    else:
        names, ids, categories = _spelled_out(reading, used, None if codes else listed)
    classes = make_classes(names, ids or range(len(names)), reading.options)
    spellings: dict[str, ClassName] = {name: code for code, name in codes.items()}
    spellings |= zip(classes.names, ids if is_numbered else names, strict=True) if not codes else ()
    for own, _ in reversed(used.most_common()):
        if (category := categories.get(own)) is not None:
            spellings[classes.names[category]] = own
    return Naming(replace(classes, ids=tuple(ids)), categories, spellings, is_numbered)


def _number(own: ClassName) -> int | None:
    """ "007" is a name."""
    try:
        number = to_integer(own)
    except ValueError:
        return None
    return number if str(own).strip().startswith(str(number)) else None


def _coded(used: Counter[ClassName], codes: Mapping[str, str]) -> _Named:
    """Only those in use, of the 20,000 that Open Images describes."""
    ids: list[int | str] = [code for code in codes if code in used]
    return [codes[str(code)] for code in ids], ids, {code: at for at, code in enumerate(ids)}


def _numbered(reading: Reading, numbers: Mapping[ClassName, int], listed: ClassList | None) -> _Named:
    present = sorted(set(numbers.values()))
    if listed is None:
        reading.notice("There is no list of names, so the classes are named by their ids; --classes names them.")
        names, ids = [str(number) for number in present], present
    else:
        first = int(present[0] == 1 and present[-1] == len(listed.names) and not listed.ids)
        if first:
            reading.notice(f"The class ids run from 1 to {present[-1]}, so the class list starts at 1.")
        names, ids = list(listed.names), list(listed.ids or range(first, first + len(listed.names)))
    positions = {own: at for at, own in enumerate(ids)}
    return names, [*ids], {own: positions.get(number) for own, number in numbers.items()}


def _spelled_out(reading: Reading, used: Counter[ClassName], listed: ClassList | None) -> _Named:
    tidy: Counter[str] = Counter()
    for own, count in used.items():
        tidy[tidied(str(own))] += count
    ids: list[int | str] = []
    if listed:
        pairs = zip(listed.ids or range(len(listed.names)), listed.names, strict=True)
        kept = [(own, name) for own, name in pairs if own >= 0 and (name in tidy or not is_background(name))]
        names, ids = [name for _, name in kept], [own for own, _ in kept if reading.class_file]
    else:
        names = distinct_names(tidy, reading)
    find = class_finder([tidied(name) for name in names])
    return names, ids, {own: find(tidied(str(own))) for own in used}
