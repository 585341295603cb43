"""A JSON text that is read piece by piece, and written again with only what changed spelled anew."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lederr.formats.limits import MAX_DATASET_BYTES
from lederr.formats.text import json_errors, read_exactly

_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,:\ufeff\x1a]*")


class Member(NamedTuple):
    """Of an object or a list."""

    key: str | None
    value: Any
    start: int  # of its key, where it has one
    at: int  # of its value
    end: int


class Items(list[Any]):
    """A list that knows which of the former list's items each of its own stands for."""

    def __init__(
        self, former: Sequence[Any], kept: Mapping[int, Any], added: Iterable[Any], gone: Iterable[int]
    ) -> None:
        """`kept` replaces items by their positions. Those of `gone` that it lacks are removed."""
        removed = set(gone) - kept.keys()
        staying = [at for at in range(len(former)) if at not in removed]
        known = former.origins if isinstance(former, Items) else range(len(former))
        self.origins: list[int] = [known[at] for at in staying if at < len(known)]
        super().__init__([*(kept.get(at, former[at]) for at in staying), *added])


class JsonText:
    def __init__(self, path: Path) -> None:
        self._path, self.text = path, read_exactly(path, MAX_DATASET_BYTES)
        self.content = self.text.content
        self.start = self.after_gap(0)

    def after_gap(self, at: int) -> int:
        return next(_GAP.finditer(self.content, at)).end()

    def member_at(self, at: int) -> Member:
        with json_errors(self._path):
            value, end = _DECODER.raw_decode(self.content, at)
        return Member(None, value, at, at, end)

    def member_within(self, start: int, end: int) -> Member:
        """The one value of a line."""
        line = self.content[start:end].rstrip(" \t\x1a")
        with json_errors(self._path):
            return Member(None, _DECODER.decode(line), start, start, start + len(line))

    def document(self) -> Member:
        root = self.member_at(self.start)
        self._expect_end(root.end)
        return root

    def records(self) -> Iterator[Member]:
        """The items of the outer list, one at a time; or the outer object."""
        if not self.content.startswith("[", self.start):
            yield self.document()
            return
        end = self.start + 1
        for member in self._members(self.start):
            end = member.end
            yield member
        self._expect_end(self.after_gap(end) + 1)

    def _expect_end(self, at: int) -> None:
        if (at := self.after_gap(at)) < len(self.content):
            with json_errors(self._path):
                raise json.JSONDecodeError("Extra data", self.content, at)

    def _members(self, opening: int) -> Iterator[Member]:
        start = self.after_gap(opening + 1)
        while not self.content.startswith(("]", "}"), start):
            member = self.member_at(start)
            if self.content[opening] == "{":
                member = self.member_at(self.after_gap(member.end))._replace(key=member.value, start=start)
            yield member
            start = self.after_gap(member.end)

    def write(self, changed: Iterable[tuple[Member, Any]], target: Path) -> None:
        """The file with new values for some members, which are in the order of the text."""
        with target.open("wb") as stream:
            done = 0
            for member, value in changed:
                stream.write(self.text.encoded(self.content[done : member.at] + self.respelled(member, value)))
                done = member.end
            stream.write(self.text.encoded(self.content[done:]))

    def respelled(self, former: Member, value: Any, margin: str = "") -> str:
        """`margin` is the line end and the indentation before `former`; it is empty in a text without any."""
        old = former.value
        if old is value or old == value:
            return self.content[former.at : former.end]
        is_object = isinstance(old, dict) and isinstance(value, dict)
        is_list = (
            isinstance(old, list) and isinstance(value, list) and (isinstance(value, Items) or len(old) == len(value))
        )
        if not (old and value and (is_object or is_list)):
            return self._new(value, margin if not old or self._spans_lines(former) else "")
        members = list(self._members(former.at))
        lead = self.content[former.at + 1 : members[0].start]
        inner = lead.lstrip(" \t")
        between = self.content[members[0].end : members[1].start] if len(members) > 1 else f",{inner or self._space}"

        def kept(at: int, own: Any) -> str:
            member = members[at]
            before = self.content[members[at - 1].end if at else member.start : member.at]
            return ("" if at else between) + before + self.respelled(member, own, inner)

        if is_object:
            pieces = [kept(at, value[member.key]) for at, member in enumerate(members) if member.key in value]
            keys = [key for key in value if key not in old]
            pieces += [f"{between}{self._new(key, '')}:{self._space}{self._new(value[key], inner)}" for key in keys]
        else:
            origins = value.origins if isinstance(value, Items) else range(len(value))
            pieces = [kept(at, own) for at, own in zip(origins, value, strict=False)]
            layout = inner if self._spans_lines(members[0]) else ""
            pieces += [between + self._new(own, layout) for own in value[len(origins) :]]
        body = "".join(pieces)
        body = body[next(_GAP.finditer(body)).end() :]
        return self.content[former.at : members[0].start] + body + self.content[members[-1].end : former.end]

    def _spans_lines(self, member: Member) -> bool:
        return any(self.content.find(end, member.at, member.end) >= 0 for end in "\n\r")

    @cached_property
    def _space(self) -> str:
        return " " if '": ' in self.content[:4096] else ""

    @cached_property
    def _indent(self) -> str:
        return found[1] if (found := re.search(r"[\r\n]([ \t]+)", self.content[:4096])) else ""

    def _new(self, value: Any, margin: str) -> str:
        separators = "," if margin else f",{self._space}", f":{self._space}"
        text = json.dumps(value, ensure_ascii=False, indent=self._indent if margin else None, separators=separators)
        # A character that the file does not hold yet may not fit its encoding.
        escapes = {ord(c): json.dumps(c)[1:-1] for c in set(text) if not c.isascii() and c not in self.content}
        return text.translate(escapes).replace("\n", margin)
