"""An XML file as a tree, and written again with only the changed elements spelled anew."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, indent, tostring
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from lederr.formats.charsets import readable
from lederr.formats.faults import Refusal
from lederr.formats.limits import MAX_NESTING, MAX_TEXT_BYTES
from lederr.formats.text import read_exactly
from lederr.support.errors import InputError

_PROLOG = re.compile(r"\ufeff?(\s*<\?xml[^>]*>)?", re.IGNORECASE)
# The parser refuses undecoded bytes and bare ampersands, so private-use characters stand in for them.
_REFUSED = re.compile(r"[\udc80-\udcff]|&(?!#?\w+;)")
_STAND_IN = re.compile("[\U00100026\U0010dc80-\U0010dcff]")
_PRIVATE = 0x100000
_ATTRIBUTE = r"""\s+(?P<name>[^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')"""
_START_TAG = rf"<(?P<tag>[^\s/>]+)(?P<attributes>(?:{_ATTRIBUTE})*)\s*(?P<empty>/?)>"
_START_TAG_BYTES = re.compile(_START_TAG.encode())
_ESCAPES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def _restored(text: str) -> str:
    return text if text.isascii() else _STAND_IN.sub(lambda found: chr(ord(found[0]) - _PRIVATE), text)


class XmlTree(TreeBuilder):
    """Raises a Refusal for a file that must stop the run, and InputError for one that is only broken.

    With `visit`, each child of the root is handed to that and then emptied, so a long file is never a whole tree.
    """

    def __init__(
        self, path: Path, limit: int = MAX_TEXT_BYTES, visit: Callable[["XmlTree", Element], None] | None = None
    ) -> None:
        super().__init__(insert_comments=True)
        self._path, self._text, self._visit = path, read_exactly(path, limit), visit
        self._splices: list[tuple[int, int, str]] = []
        content = self._text.content
        self._start, self._end = next(_PROLOG.finditer(content)).end(), len(content.rstrip("\x1a\0"))
        self._body = _REFUSED.sub(lambda c: chr(_PRIVATE + ord(c[0])), content[self._start : self._end]).encode()
        self._starts: list[int] = []  # of the open elements
        self._spans: dict[Element, tuple[int, int]] = {}  # in `_body`: where each starts, and its end tag
        parser = DefusedXMLParser(target=self, encoding="utf-8")
        self._expat = parser.parser
        try:
            parser.feed(self._body)
            self.root: Element = parser.close()
        except DefusedXmlException as error:
            raise Refusal(path, "declares an entity, which can expand without end or point outside the file") from error
        except ParseError as error:
            raise InputError(path, f"is not valid XML: {error}") from error
        finally:
            del self._expat  # a cycle, which would stay while the collector is paused

    def start(self, tag: Any, attributes: Any, /) -> Element:
        if len(self._starts) == MAX_NESTING:
            raise Refusal(self._path, f"is nested past the limit of {MAX_NESTING} levels")
        self._starts.append(self._expat.CurrentByteIndex)
        return super().start(tag, attributes)

    def end(self, tag: Any, /) -> Element:
        element, start = super().end(tag), self._starts.pop()
        if len(self._starts) <= 2:
            self._spans[element] = start, self._expat.CurrentByteIndex
        if self._visit and len(self._starts) == 1:
            self._visit(self, element)
            self._spans.clear()
            element.clear()
        return element

    @property
    def text(self) -> str:
        return self._text.content

    def _span(self, element: Element) -> tuple[int, int]:
        start, closing = self._spans[element]
        opening = _START_TAG_BYTES.match(self._body, start)
        return start, opening.end() if opening and opening["empty"] else self._body.index(b">", closing) + 1

    def source(self, element: Element) -> str:
        """As the file spells it."""
        return self._body[slice(*self._span(element))].decode()

    def _margin_start(self, at: int) -> int:
        while self._body[at - 1 : at].isspace():
            at -= 1
        return at

    def _margin(self, element: Element) -> str:
        start = self._spans[element][0]
        return self._body[self._margin_start(start) : start].decode()

    def child_margin(self, parent: Element) -> str:
        """The line end and the indentation before a child of `parent`, itself a child of the root."""
        if children := list(filter(tag_of, parent)):
            return self._margin(children[0])
        return (margin := self._margin(parent)) + margin.lstrip("\r\n")

    def replace_children(self, parent: Element, sources: Mapping[Element, str | None], added: Sequence[str]) -> None:
        """For `edited`, in the order of the file. A source of None removes its child."""
        for child, source in sources.items():
            start, end = self._span(child)
            self._splices.append((start if source else self._margin_start(start), end, source or ""))
        new, end = "".join(self.child_margin(parent) + source for source in added), self._span(parent)[1]
        if new and self._body.endswith(b"/>", 0, end):
            self._splices.append((end - 2, end, f">{new}{self._margin(parent)}</{parent.tag}>"))
        elif new:
            last = self._margin_start(self._spans[parent][1])
            self._splices.append((last, last, new))

    def edited(self) -> bytes:
        pieces, done = [], 0
        for start, end, source in self._splices:
            pieces += [self._body[done:start], self._encodable(source)]
            done = end
        return self._encoded([*pieces, self._body[done:]])

    def with_children(self, changed: Mapping[Element, bool], added: Sequence[Element]) -> bytes:
        """`changed` are children of the root: True for one to spell anew, False for one to remove."""
        body, line_end = self._body, self._text.line_end
        margin = (self.root.text or "") if (self.root.text or "").isspace() else ""
        margin = margin[max(margin.rfind("\n"), 0) :]

        def spelled(element: Element) -> bytes:
            element.tail = None
            return self._encodable((margin + tostring(element, "unicode")).replace("\n", line_end))

        pieces, done = [], 0
        for element in (child for child in self.root if child in changed):
            start, closing = self._spans[element]
            pieces += [body[done:start].rstrip(), spelled(element) if changed[element] else b""]
            done = body.index(b">", closing) + 1
        closing = self._spans[self.root][1]
        if not body.startswith(b"</", closing):  # the root is one empty tag
            name = re.findall(rb"[^<\s/]+", body[self._spans[self.root][0] : closing])[0]
            body, closing = body[: closing - 2] + b"></" + name + body[closing - 1 :], closing - 1
        last = len(body[:closing].rstrip())
        for element in added if "\n" in margin else ():
            indent(element, margin[1:], level=1)
        return self._encoded([*pieces, body[done:last], *map(spelled, added), body[last:]])

    def _encoded(self, pieces: Sequence[bytes]) -> bytes:
        content = self._text.content
        return self._text.encoded(content[: self._start] + _restored(b"".join(pieces).decode()) + content[self._end :])

    def _encodable(self, text: str) -> bytes:
        """An ASCII file stays so, as it may declare any encoding."""
        encoding = "ascii" if self._text.content.isascii() else self._text.encoding
        fitting = (c if _STAND_IN.match(c) or c.encode(encoding, "ignore") else f"&#{ord(c)};" for c in text)
        return "".join(fitting).encode()


def with_attributes(source: str, values: Mapping[str, str | None], tag: str | None = None) -> str:
    """An element's source with other attributes, and under another `tag`. A value of None removes one."""
    opening, left = re.match(_START_TAG, source, re.ASCII), dict(values)
    assert opening

    def spelled(name: str) -> str:
        return "" if (value := left.pop(name)) is None else f' {name}="{escape(value, _ESCAPES)}"'

    def replaced(found: re.Match[str]) -> str:
        return spelled(found["name"]) if found["name"] in left else found[0]

    attributes = re.sub(_ATTRIBUTE, replaced, opening["attributes"], flags=re.ASCII) + "".join(map(spelled, list(left)))
    rest = source[opening.end("attributes") :]
    if tag and tag != opening["tag"] and not opening["empty"]:
        rest = f"{rest[: rest.rindex('</')]}</{tag}>"
    return f"<{tag or opening['tag']}{attributes}{rest}"


def attribute_of(element: Element, name: str) -> str:
    return readable(_restored(element.get(name, "")))


def tag_of(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower() if isinstance(element.tag, str) else ""


def part(element: Element | None, *tags: str) -> Element | None:
    """A direct child only: an object's parts and attributes have names and boxes too."""
    for tag in tags:
        element = None if element is None else next((child for child in element if tag_of(child) == tag), None)
    return element


def text_of(element: Element | None, *tags: str) -> str:
    found = part(element, *tags)
    if found is None:
        return ""
    return readable(_restored("".join([found.text or "", *(child.tail or "" for child in found)]))).strip()
