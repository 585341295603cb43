"""Class lists and colour tables, and the classes that a dataset ends up with."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from lederr.formats.charsets import readable
from lederr.formats.faults import Notes, some
from lederr.formats.limits import MAX_CLASSES
from lederr.formats.names import folded
from lederr.formats.options import DataOptions
from lederr.formats.text import parse_json, read_lines, to_integer
from lederr.structures import Classes
from lederr.support.errors import InputError

_RGB = r"\(?(?P<r>\d{1,3})[\s,;]+(?P<g>\d{1,3})[\s,;]+(?P<b>\d{1,3})\)?"
_COLOUR_ROWS = [
    re.compile(rf"{_RGB}[\s,;]+(?P<name>.+)"),  # CamVid's label_colors.txt
    re.compile(rf"(?P<name>.{{1,200}}?)[\s,;:]+{_RGB}(:.*)?"),  # class_dict.csv, CVAT's labelmap.txt
    re.compile(r"(?P<name>.{1,200}?)[\s,;:]+#(?P<r>[\da-f]{2})(?P<g>[\da-f]{2})(?P<b>[\da-f]{2})", re.IGNORECASE),
]
_NUMBERED_ROWS = [
    re.compile(r'"?(?P<id>\d{1,9})"?\s*[,;:=\t]\s*(?P<name>[^\d\s,;][^,;\t]*)[,;]*'),
    re.compile(r'(?P<name>[^,;\t]{1,200}?)\s*(?:[,;=\t]|: )\s*"?(?P<id>\d{1,9})"?[,;]*'),  # keras-retinanet's
    re.compile(r"(?P<id>\d{1,9}) +(?P<name>\D.*)"),
]
_ID_HEADER = re.compile(r"(\b|_)(id|idx|index|value)\b", re.IGNORECASE)
_CODE_ROW = re.compile(r'"?(?P<code>/[mg]/\w+)"?[,;\t]\s*"?(?P<name>.{1,200}?)"?[,;]*')
_ITEM_NAME = re.compile(r"""\b(display_name|name)\s*:\s*(["'])(.*?)\2""")
_COLUMNS = (("name", "class", "label", "class_name"), ("r", "red"), ("g", "green"), ("b", "blue"))
_BACKGROUND = {"background", "backgroundclass", "bg"}
_VOID = {"void", "unlabeled", "unlabelled", "ignore", "other", "none", "unknown"}
# The 35 that the scene-parsing benchmark marks so in its object150_info.csv. The download's own table lacks the column.
_ADE20K_STUFF = frozenset({
    "wall", "building", "sky", "floor", "ceiling", "road", "grass", "sidewalk", "earth", "mountain", "water", "house",
    "sea", "rug", "field", "sand", "skyscraper", "grandstand", "path", "runway", "stairway", "river", "bridge", "hill",
    "hovel", "tower", "dirt track", "land", "escalator", "stage", "conveyer belt", "swimming pool", "waterfall", "lake",
    "pier",
})  # fmt: skip


@dataclass(frozen=True)
class ClassList:
    names: tuple[str, ...]
    ids: tuple[int, ...] | None = None  # where the file states them
    colours: tuple[int, ...] | None = None  # 0xRRGGBB
    stuff: frozenset[str] | None = None  # where the dataset's makers say which classes are not countable
    codes: tuple[str, ...] | None = None  # what Open Images' labels hold in place of the names


def read_class_list(path: Path) -> ClassList:
    """One name a line, with or without its number; a colour table; or one of the tables that datasets come with."""
    lines = read_lines(path)
    if listed := _label_map(lines) or _json_names(path, lines):
        return listed
    if not 0 < len(lines) <= MAX_CLASSES:
        raise InputError(path, f"has {len(lines):,} lines; a class list has from 1 to {MAX_CLASSES:,}")
    if lines[0].lower().split()[:2] == ["idx", "ratio"]:
        rows = [row for row in (line.split(None, 4) for line in lines[1:]) if len(row) == 5 and row[0].isdecimal()]
        names = (re.split("[,;]", row[4])[0].strip() for row in rows)
        return ClassList(tuple(names), tuple(int(row[0][:9]) for row in rows), stuff=_ADE20K_STUFF)
    if lines[0] == "__ignore__" and lines[1:] and is_background(lines[1]):  # LabelMe counts from −1
        return ClassList(tuple(lines), tuple(range(-1, len(lines) - 1)))
    uncommented = [line for line in lines if not line.startswith("#")]
    return (
        _table_with_header(path, lines)
        or _colour_table(uncommented)
        or _described_codes(uncommented)
        or _numbered_names(uncommented)
        or ClassList(tuple(lines))
    )


def _by_id(pairs: Sequence[tuple[str, str]]) -> ClassList | None:
    """From each id's digits and its name. None unless both are distinct."""
    names = dict(sorted((int(own), name.strip(" \"'")) for own, name in pairs))
    is_sound = 0 < len(pairs) == len(set(names.values())) <= MAX_CLASSES
    return ClassList(tuple(names.values()), tuple(names)) if is_sound else None


def _label_map(lines: list[str]) -> ClassList | None:
    """TensorFlow's .pbtxt file."""
    items = re.findall(r"\bitem\s*:?\s*\{([^{}]*)", "\n".join(lines))
    found = [(re.search(r"\bid\s*:\s*(\d{1,9})", item), _ITEM_NAME.findall(item)) for item in items]
    return _by_id([(own[1], min(names)[2]) for own, names in found if own and names])  # display_name before name


def _json_names(path: Path, lines: list[str]) -> ClassList | None:
    """A list of names, or Hugging Face's `id2label`."""
    if not re.match(r'[\[{]\s*"', "".join(lines[:2])):
        return None
    value = parse_json("\n".join(lines).encode(), path)
    value = value.get("id2label", value) if isinstance(value, dict) else value
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    pairs: list[tuple[str, Any]] = [(str(name), key) if type(name) is int else (str(key), name) for key, name in items]
    is_plain = all(re.fullmatch(r"\d{1,9}", own) and isinstance(name, str) for own, name in pairs)
    if not (listed := is_plain and _by_id(pairs)):
        raise InputError(path, "is neither a list of distinct class names, nor a map between them and their ids")
    return listed


def _described_codes(lines: list[str]) -> ClassList | None:
    """Open Images' class descriptions."""
    rows = [row for row in map(_CODE_ROW.fullmatch, lines) if row]
    if not rows or len(rows) < len(lines) - 1:  # the first line may be a header
        return None
    return ClassList(tuple(row["name"] for row in rows), codes=tuple(row["code"] for row in rows))


def _numbered_names(lines: list[str]) -> ClassList | None:
    for pattern in _NUMBERED_ROWS:
        matches = [pattern.fullmatch(line) for line in lines]
        if len(lines) < 2 or not all(matches[1:]) or not (matches[0] or _ID_HEADER.search(lines[0])):
            continue
        listed = _by_id([(row["id"], row["name"]) for row in matches if row])
        # After a mere space, the number may be part of the name, as in "20 km/h" and "1 star".
        counts_up = listed and listed.ids == tuple(range(len(listed.names)))
        if listed and (counts_up or pattern is not _NUMBERED_ROWS[-1]):
            return listed
    return None


def _table_with_header(path: Path, lines: list[str]) -> ClassList | None:
    """A spreadsheet whose header names a column for the name and for red, green and blue."""
    rows = [[cell.strip(' "') for cell in re.split(r"[,;\t|]", line)] for line in lines]
    for start, header in enumerate(rows[:5], 1):
        found = [next((at for at, cell in enumerate(header) if cell.lower() in names), None) for names in _COLUMNS]
        name, *channels = columns = [at for at in found if at is not None] or [0]
        if len(columns) == len(_COLUMNS):
            body = [row for row in rows[start:] if any(row)]
            try:
                colours = (int.from_bytes(bytes(to_integer(row[at]) for at in channels)) for row in body)
                return ClassList(tuple(row[name] for row in body), colours=tuple(colours)) if body else None
            except (IndexError, ValueError) as error:
                raise InputError(path, f"a row lacks a name or three numbers from 0 to 255: {error}") from error
    return None


def _colour_table(lines: list[str]) -> ClassList | None:
    for pattern in _COLOUR_ROWS:
        matches = [pattern.fullmatch(line.replace('"', "")) for line in lines]
        rows = [row for row in matches if row]
        if rows and all(matches[1:]):  # the first line may be a header
            base = 16 if "#" in pattern.pattern else 10
            colours = (
                sum(int(row[c], base) << shift for c, shift in zip("rgb", (16, 8, 0), strict=True)) for row in rows
            )
            return ClassList(tuple(row["name"].strip() for row in rows), colours=tuple(colours))
    return None


def tidied(name: str) -> str:
    """One spelling for names that look the same: composed accents, and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", readable(name)).split())


def distinct_names(used: Counter[str], notes: Notes) -> list[str]:
    """Sorted. `Car` and `car` are one class, under its commonest spelling; the letters `A` and `a` are two."""
    spellings: dict[str, str] = {}
    for name, _ in used.most_common():
        spellings.setdefault(folded(name) if len(name) > 2 else name, name)
    names = sorted(spellings.values())
    if merged := sorted(used.keys() - set(names)):
        notes.notice(f"Read as a class that differs only in letter case: {some(merged)}. --classes keeps them apart.")
    return names


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", folded(name))


def is_background(name: str) -> bool:
    return _plain(name) in _BACKGROUND


def names_nothing(name: str) -> bool:
    return _plain(name) in _BACKGROUND | _VOID


def class_finder(names: Sequence[str]) -> Callable[[str], int | None]:
    """Name -> index. Letter case, spaces, hyphens and underscores count only where they tell two classes apart."""
    exact = {name: index for index, name in enumerate(names)}
    uses = Counter(map(_plain, names))
    loose = {_plain(name): index for index, name in enumerate(names) if uses[_plain(name)] == 1}
    return lambda name: exact.get(name, loose.get(_plain(name)))


def make_classes(
    names: Sequence[str],
    ids: Sequence[int | str],
    options: DataOptions,
    usual_things: Callable[[], Iterable[int]] | None = None,
) -> Classes:
    """Apply --only and data.things. `usual_things` is for label maps; among objects every class is a thing."""
    seen: set[str] = set()
    distinct = []
    for name, own_id in zip(map(tidied, names), ids, strict=True):
        distinct.append(f"{name} ({own_id})" if name in seen else name)
        seen.add(name)
    only, things = (
        classes_named(options.only, distinct, "--only"),
        classes_named(options.things, distinct, "data.things"),
    )
    if usual_things is None:
        things = frozenset(range(len(names)))
    return Classes(
        tuple(distinct), only or things or frozenset(usual_things() if usual_things else ()), only, tuple(ids)
    )


def classes_named(wanted: Sequence[str] | None, names: Sequence[str], option: str) -> frozenset[int] | None:
    find = class_finder(names)
    found = set()
    for name in wanted or ():
        if (index := find(name)) is None:
            close = get_close_matches(name, names, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the classes are {some(names, 20)}"
            raise InputError(option, f"there is no class {name!r}; {hint}")
        found.add(index)
    return frozenset(found) or None
