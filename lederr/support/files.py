"""Atomic writing, and hashes of inputs."""

import hashlib
import mmap
import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from lederr.support.errors import InputError

T = TypeVar("T")

Contents = bytes | mmap.mmap
_MOST_BYTES_READ = 128 << 20
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_DRAFT = re.compile(r"\.lederr-([0-9a-f]{8})-(\d{1,9})-")  # the host, and the process that writes it
_HASHED = re.compile(r"[0-9a-f]{16}(-\d+\.shard|\.(pixels|features)\.npy)?")
_HOST = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_SECONDS_UNTIL_ABANDONED = 24 * 3600


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`. The file or folder made there replaces `target` if the block succeeds."""
    target = target.absolute()
    draft = target.with_name(f".lederr-{_HOST}-{os.getpid()}-{secrets.token_hex(4)}{target.suffix[:16]}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep(target.parent, int(time.monotonic()))
        yield draft
        if draft.is_dir() and target.is_dir():
            former = target.rename(draft.with_name(f"{draft.name}.old"))
            draft.rename(target)
            shutil.rmtree(former)
        else:
            draft.replace(target)
    except OSError as error:
        raise InputError(target, f"cannot be written: {error.strerror or error}") from error
    finally:
        if os.path.lexists(draft):
            _remove(draft)


def _remove(draft: Path) -> None:
    shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def prune(folder: Path, keep: Container[Path] = ()) -> None:
    """Remove the work that earlier runs named by a hash in `folder`. A link may lead to anyone's files, and stays."""
    for path in [] if folder.is_symlink() else list(folder.glob("*")):
        if _HASHED.fullmatch(path.name) and path not in keep and not path.is_symlink():
            _remove(path)


@lru_cache(maxsize=8)
def _sweep(folder: Path, second: int) -> None:
    """Remove the drafts that killed runs left in `folder`. At most once a `second`, as it may hold many files."""
    for draft in folder.glob(".lederr-*"):
        with suppress(OSError):
            writer = _DRAFT.match(draft.name)
            is_old = time.time() - draft.lstat().st_ctime > _SECONDS_UNTIL_ABANDONED
            if writer and (is_old or (writer[1] == _HOST and _has_ended(int(writer[2])))):
                _remove(draft)


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, any signal ends the process
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def write_text(target: Path, text: str) -> None:
    with atomic(target) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(target: Path, value: Any, indent: int = 0) -> None:
    encoded = msgspec.json.encode(value)
    with atomic(target) as draft:
        draft.write_bytes(msgspec.json.format(encoded, indent=indent) + b"\n" if indent else encoded)


def contents(path: Path) -> Contents:
    """A large file is mapped, so only the parts that are used take memory. A small one does not stay open."""
    with path.open("rb") as stream:
        is_large = os.fstat(stream.fileno()).st_size > _MOST_BYTES_READ
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if is_large else stream.read()


def read_json_object(path: Path) -> dict[str, Any]:
    """One of our own files."""
    return read_json_as(path, dict, "a JSON object")


def read_json_as(path: Path, form: type[T], noun: str) -> T:
    try:
        return msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=form, strict=False)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(path, f"is not {noun}: {error}") from error


def visible_files(root: Path) -> list[Path]:
    """Every file under `root`, sorted, without hidden ones and those that operating systems leave behind."""
    found: list[Path] = []
    visited = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        found.extend(Path(folder, name) for name in files if _is_visible(name))
    return sorted(found)


def visible_folders(folder: Path) -> list[Path]:
    """Those right in `folder`, sorted by name as text."""
    return [folder / name for _, names, _ in islice(os.walk(folder), 1) for name in sorted(filter(_is_visible, names))]


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _CLUTTER


def content_hash(root: Path, files: list[Path] | None = None) -> str:
    """SHA-256 of a file; or of the names and contents of `files`, by default all those under the folder `root`."""
    if files in (None, [root]) and root.is_file():
        return _file_hash(root)
    digest = hashlib.sha256()
    for file in visible_files(root) if files is None else sorted(files):
        digest.update(os.fsencode(f"{Path(os.path.relpath(file, root)).as_posix()}\0{_file_hash(file)}\0"))
    return digest.hexdigest()


def _file_hash(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def refuse_overlap(out: Path, *inputs: Path | None) -> None:
    """Refuse an output path that is an input, or lies inside one."""
    for source in filter(None, inputs):
        if out.resolve().is_relative_to(source.resolve()):
            raise InputError(out, f"would write into the input {source}; choose another --out")
