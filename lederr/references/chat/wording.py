"""What the model is asked, and what its replies mean."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from lederr.formats.classes import class_finder
from lederr.references.chat.server import Reply

_OF_WHOLE = "the classes that are visible anywhere in the picture"
_OF_CROP = "the classes that fit the thing which fills the middle of the picture, which is cut from a larger one"
_THOUGHTS = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_FENCE = re.compile(r"```(json)?", re.IGNORECASE)
_HEADING = re.compile(r"""\b(present|answer)["'*_ ]*:[*_\s]*""", re.IGNORECASE)
_BULLET = re.compile(r"\s*([-*•]|\d+[.)])\s+")
_NONE = re.compile(r"none( of (these|them|the \w+))?|nothing|null", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\W*(?:answer\W+)?(yes|no)\s*(?:[^\w\s]|$)", re.IGNORECASE | re.MULTILINE)
_WRAPPING = " \t\n\"'`*.“”"
_SHORTEST_ECHO = 10  # names: a weak model repeats the list that it was given

Find = Callable[[str], int | None]


def prompt_for(names: Sequence[str], is_crop: bool) -> str:
    """Names are quoted, so that none reads as a part of the question."""
    if len(names) == 1:  # a small model can answer this, though it cannot pick from a list
        return f"Does the picture show {json.dumps(names[0], ensure_ascii=False)}? Answer yes or no."
    return (
        f"Classes: {json.dumps(list(names), ensure_ascii=False)}\n"
        f"First describe the picture in one sentence. Then list {_OF_CROP if is_crop else _OF_WHOLE}. "
        "Use only the classes above, spelled as they are. The list is empty if none of them applies.\n"
        'Reply with JSON alone: {"description": "...", "present": ["..."]}'
    )


def present_in(reply: Reply, names: Sequence[str]) -> set[int] | None:
    """The positions of the `names` that it affirms. None is no vote, and an empty set a vote against them all."""
    text = _FENCE.sub("", _THOUGHTS.sub("", reply.text)).strip()
    if len(names) == 1:
        said = _YES_OR_NO.match(text) or _YES_OR_NO.match(text.rpartition("\n")[2])
        return None if said is None else {0} if said[1].lower() == "yes" else set()
    found = next((one for one in _readings(text, class_finder(names), bool(reply.cut_at)) if one is not None), None)
    is_echo = len(names) >= _SHORTEST_ECHO and found == list(range(len(names)))
    return None if found is None or is_echo else set(found)


def _readings(text: str, find: Find, is_cut: bool) -> Iterator[list[int] | None]:
    """After each heading, from the last, and then the whole text. Prose is never searched: it may deny a name."""
    starts = [*reversed([heading.end() for heading in _HEADING.finditer(text)]), 0]
    for start in sorted(starts, key=lambda start: not text.startswith("[", start)):  # a list is the surest sign
        if text.startswith("[", start):
            yield _bracketed(text[start:], find)
        elif not is_cut:
            yield _plain(text[start:], find, is_headed=start > 0)


def _bracketed(text: str, find: Find) -> list[int] | None:
    inside, closed, _ = text[1:].partition("]")
    items = inside.split(",") if closed else None
    with suppress(ValueError, RecursionError):
        items = json.JSONDecoder().raw_decode(text)[0]
    if items is None or items == ["..."] or not all(isinstance(item, str | int) for item in items):
        return None
    return [at for item in items if (at := _position(str(item), find)) is not None]


def _plain(text: str, find: Find, is_headed: bool) -> list[int] | None:
    """Bullets, or one line with commas. Without a heading, only a text that is nothing but names counts."""
    lines = text.splitlines() or [""]
    if is_headed:
        lines = lines[: next((at for at, line in enumerate(lines) if not _BULLET.match(line)), len(lines)) or 1]
    items = [line[bullet.end() :] if (bullet := _BULLET.match(line)) else line.rstrip(" ,}") for line in lines]
    if len(items) == 1 and _position(items[0], find) is None:
        if _NONE.fullmatch(items[0].strip(_WRAPPING)):
            return []
        items = items[0].split(",")
    found = [at for item in items if (at := _position(item, find)) is not None]
    return found if found and (is_headed or len(found) == len(items)) else None


def _position(item: str, find: Find) -> int | None:
    spellings = item, item.strip(_WRAPPING), item.strip().removeprefix("and ").strip(_WRAPPING)
    return next((at for at in map(find, spellings) if at is not None), None)
