"""A model's classes map to a dataset's by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from lederr.formats.classes import class_finder
from lederr.structures import VOID

# Words for the very same class. A pedestrian is only some persons, and a bike may have a motor, so neither is here.
_SYNONYMS = (
    ("aeroplane", "airplane", "aircraft", "plane"),
    ("motorbike", "motorcycle"),
    ("car", "automobile"),
    ("truck", "lorry"),
    ("person", "people", "human"),
    ("couch", "sofa"),
    ("tv", "tvmonitor", "tv/monitor", "television"),
    ("cell phone", "mobile phone", "phone", "smartphone"),
    ("refrigerator", "fridge"),
    ("microwave", "microwave oven"),
    ("remote", "remote control"),
    ("keyboard", "computer keyboard"),
    ("hair drier", "hair dryer"),
    ("donut", "doughnut"),
    ("potted plant", "houseplant"),
    ("traffic light", "traffic signal"),
    ("sidewalk", "pavement"),
)
_WORDS = [word for group in _SYNONYMS for word in group]
_GROUPS = [group for group in _SYNONYMS for _ in group]
_find_word = class_finder(_WORDS)


def match_names(theirs: Sequence[str], ours: Sequence[str], aliases: Mapping[str, str]) -> tuple[int, ...]:
    """For each of a model's names, the index of the dataset's class, or VOID.

    An alias wins, then the exact name, then the name without case, spaces and hyphens. A name such as "car, auto" is a
    list of spellings. A synonym or a plural serves only a class that the model has under no other name.
    """
    find, find_alias, renamed = class_finder(ours), class_finder(list(aliases)), list(aliases.values())
    spellings = [[name, *name.split(",")] if (at := find_alias(name)) is None else [renamed[at]] for name in theirs]
    direct = [_first(find, own) for own in spellings]
    taken = set(direct)
    loose = (_first(find, _kin(own[0])) if at == VOID else VOID for own, at in zip(spellings, direct, strict=True))
    return tuple(at if other in taken or other == VOID else other for at, other in zip(direct, loose, strict=True))


def _first(find: Callable[[str], int | None], spellings: Iterable[str]) -> int:
    return next((index for index in map(find, filter(None, spellings)) if index is not None), VOID)


def _kin(name: str) -> list[str]:
    words = _GROUPS[at] if (at := _find_word(name)) is not None else (name,)
    return [form for word in words if len(word) > 1 for form in (word, f"{word}s", word.removesuffix("s"))]
