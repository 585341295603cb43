"""Text, JSON and numbers, however they were saved. Every reader gets its characters here."""

import gc
import json
import math
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from lederr.formats.charsets import Text, decode, readable
from lederr.formats.limits import MAX_DATASET_BYTES, MAX_TEXT_BYTES, check_bytes
from lederr.support.errors import InputError
from lederr.support.progress import say

_BYTES_WORTH_A_WORD = 200 << 20  # parsing these takes a second
LINE_END = re.compile(r"(\r*\n|\r)")
# "1,5" has a decimal comma; "1,500" may as well have a thousands separator.
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(path, "is not a regular file")
        check_bytes(path, status.st_size, limit)
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(path, "does not fit in memory") from error


def _decoded(data: bytes, source: Path) -> Text:
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        raise InputError(source, f"is not text: byte {error.start} is not valid {error.encoding}") from error


def read_exactly(path: Path, limit: int = MAX_TEXT_BYTES) -> Text:
    """For a file that is to be written again."""
    return _decoded(read_bytes(path, limit), path)


def read_text(path: Path) -> str:
    """With "\\n" for every line end."""
    text = read_exactly(path).content
    if "\0" in text:
        raise InputError(path, "is not a text file")
    return plain(LINE_END.sub("\n", text) if "\r" in text else text)


def plain(text: str) -> str:
    """Readable, and without the marks that Windows puts at a file's ends, which joining files leaves inside."""
    return readable(text).replace("\ufeff", "").removesuffix("\x1a")


def read_start(path: Path) -> str:
    """Enough text to tell a format by; nothing for a file that cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as stream:
            data = stream.read(1 << 16)
    except OSError:
        return ""
    return plain(decode(data, "replace").content)


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, stripped."""
    return [line for line in map(str.strip, read_text(path).split("\n")) if line]


def to_number(value: object) -> float:
    """A finite number from a number or its text. Raises ValueError."""
    if isinstance(value, str):
        text = value.strip().replace("−", "-")
        if _THOUSANDS.fullmatch(text):
            raise ValueError(f"the comma in {value!r} may mark decimals or thousands")
        try:
            number = math.nan if "_" in text else float(text.replace(",", "."))
        except ValueError:
            number = math.nan
    else:
        number = value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    if not abs(number) < 1e18:
        raise ValueError(f"{shown(value)} is not a number")
    return float(number)


def to_integer(value: object) -> int:
    number = to_number(value)
    if not number.is_integer():
        raise ValueError(f"{shown(value)} is not a whole number")
    return int(number)


def to_flag(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() not in ("", "0", "0.0", "false", "no", "none", "null")
    return bool(value)


def spelled(number: float, decimals: int) -> str:
    """Fixed-point, without trailing zeros."""
    text = f"{round(number, decimals) + 0.0:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


@contextmanager
def collector_paused() -> Iterator[None]:
    """The garbage collector would scan millions of new objects again and again, and find no cycle."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def read_json_bytes(path: Path) -> bytes:
    """The file as UTF-8."""
    if read_start(path).lstrip()[:1] not in "{[":
        raise InputError(path, "is not JSON: it starts with neither { nor [")
    if len(data := read_bytes(path, MAX_DATASET_BYTES)) > _BYTES_WORTH_A_WORD:
        say(f"Reading {path.name}: {len(data) >> 20:,} MiB")
    return as_utf8(data, path)


def as_utf8(data: bytes, path: Path) -> bytes:
    if data.isascii() and b"\0" not in data[:64]:
        return data
    content = _decoded(data, path).content.removeprefix("\ufeff")
    try:
        return content.encode()
    except UnicodeEncodeError:  # only now is it worth searching a large file for undecoded bytes
        return readable(content).encode()


def parse_json(data: bytes, source: Path | str) -> Any:
    """Plain values. Takes NaN and Infinity, as Python writes them."""
    with json_errors(source), collector_paused():
        try:
            return msgspec.json.decode(data)
        except msgspec.DecodeError:
            return json.loads(data, strict=False)


@contextmanager
def json_errors(source: Path | str) -> Iterator[None]:
    """Turns all that parsing can raise into an InputError."""
    try:
        yield
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        cause = f"is not valid JSON: {error.msg.removesuffix(' at')} at {place}" if error.doc.strip() else "is empty"
        raise InputError(source, cause) from error
    except RecursionError as error:
        raise InputError(source, "is nested too deeply: past the limit of about 1,000 levels") from error
    except ValueError as error:
        raise InputError(source, f"is not valid JSON: {error}") from error
    except MemoryError as error:
        raise InputError(source, "does not fit in memory") from error


def dump_json(value: Any, source: Path | str) -> bytes:
    """NaN stays NaN; arrays and pycocotools' bytes become lists and text."""

    def as_json(item: Any) -> Any:
        if isinstance(item, bytes):
            return item.decode("latin-1")
        return item.tolist() if hasattr(item, "tolist") else str(item)

    try:
        return json.dumps(value, default=as_json, separators=(",", ":")).encode()
    except (RecursionError, TypeError, ValueError) as error:
        raise InputError(source, f"cannot be held as JSON: {error}") from error
