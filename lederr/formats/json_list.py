"""Edits one list of a JSON file, and leaves the rest of its text as it is."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from lederr.formats.charsets import Text
from lederr.formats.limits import MAX_DATASET_BYTES
from lederr.formats.text import collector_paused, read_exactly
from lederr.support.lazy import Lazy, blocks

_PARSE = json.JSONDecoder(strict=False).raw_decode
_TOKEN = re.compile(r"[^\s,:]")
_FOREIGN = re.compile(r"[^\0-\x7f]")
_RECORDS_AT_ONCE = 10_000


class JsonList:
    """The records under one key of a valid file's outer object. Each is parsed anew when it is asked for."""

    def __init__(self, source: Path | bytes, key: str) -> None:
        text = read_exactly(source, MAX_DATASET_BYTES) if isinstance(source, Path) else Text(source.decode(), "utf-8")
        self._text, self._content, self._keyed = text, text.content, False
        self._starts, self._ends = array("q"), array("q")
        self._frame: tuple[str, str] | None = None  # the text before and after the records
        at = self._next(self._content.index("{") + 1)
        with collector_paused():
            while self._content[at] != "}":
                name, at = _PARSE(self._content, at)
                at = self._find_records(self._next(at)) if name == key else _PARSE(self._content, self._next(at))[1]
                at = self._next(at)
        self._frame = self._frame or (f'{self._content[:at]},"{key}":[', f"]{self._content[at:]}")

    @property
    def records(self) -> Lazy[Any]:
        return Lazy(len(self._starts), lambda place: self._parsed(self._starts[place])[0])

    def _next(self, at: int) -> int:
        return next(_TOKEN.finditer(self._content, at)).start()

    def _parsed(self, at: int) -> tuple[Any, int]:
        return _PARSE(self._content, self._next(_PARSE(self._content, at)[1]) if self._keyed else at)

    def _find_records(self, start: int) -> int:
        content, starts, ends = self._content, array("q"), array("q")
        self._keyed = content[start] == "{"  # LIVECell's first release keys them by id
        at = self._next(start + 1) if content[start] in "[{" else start + len("null") - 1
        while content[start] in "[{" and content[at] not in "]}":
            starts.append(at)
            ends.append(self._parsed(at)[1])
            at = self._next(ends[-1])
        self._starts, self._ends, self._keyed = starts, ends, self._keyed and bool(starts)
        if starts:
            self._frame = content[: starts[0]], content[ends[-1] :]
        else:
            self._frame = f"{content[:start]}[", f"]{content[at + 1 :]}"
        return at + 1

    def write(self, changed: Mapping[int, Any], added: Iterable[Any], target: Path) -> None:
        """The file with the records at some places `changed`, to None for a removal, and others `added` at the end.

        A changed or new record is laid out as the first one is.
        """
        assert self._frame
        content, starts, ends = self._content, self._starts, self._ends
        model = content[starts[0] : ends[0]] if starts else ""
        margin = self._frame[0][len(self._frame[0].rstrip()) :]
        inner = re.search(r"[\r\n]+([ \t]*)", model)
        indent = inner[1].removeprefix(margin.lstrip("\r\n")) if inner else None
        colon = ": " if '": ' in model else ":"
        comma = ", " if colon == ": " and not inner else ","

        @cache
        def spelled(character: str) -> str:
            return character if character in content else json.dumps(character)[1:-1]

        def new(record: Any) -> str:
            text = json.dumps(record, ensure_ascii=False, indent=indent, separators=(comma, colon))
            text = json.dumps(str(record.get("id"))) + colon + text if self._keyed else text
            return _FOREIGN.sub(lambda found: spelled(found[0]), text.replace("\n", margin or "\n"))

        def former() -> Iterator[str]:
            first = 0
            for place in [*sorted(changed), len(starts)]:
                for kept in blocks(place - first, _RECORDS_AT_ONCE):
                    yield content[starts[first + kept.start] : ends[first + kept.stop - 1]]
                if changed.get(place) is not None:
                    yield new(changed[place])
                first = place + 1

        between = content[ends[0] : starts[1]] if len(starts) > 1 else f",{margin}"
        with target.open("w", encoding=self._text.encoding, errors="surrogateescape", newline="") as stream:
            stream.write(self._frame[0])
            stream.writelines(between * bool(at) + piece for at, piece in enumerate(chain(former(), map(new, added))))
            stream.write(self._frame[1])
