"""Finished batches on disk, so that a killed run resumes."""

import io
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from enum import Enum
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from types import BuiltinFunctionType, FunctionType
from typing import Any, TypeVar

import msgspec
import numpy as np

from lederr.support.errors import Fault, InputError
from lederr.support.files import atomic, visible_files
from lederr.support.seeds import digest, stable_hash

T = TypeVar("T")


def fingerprint(settings: object, inputs: Iterable[Path | None]) -> str:
    """A hash that changes with lederr's version, with `settings`, and when a file in or under `inputs` is touched."""
    encoded = msgspec.json.encode([version("lederr"), settings], enc_hook=os.fspath, order="deterministic")
    files = (file for path in filter(None, inputs) for file in (visible_files(path) if path.is_dir() else [path]))
    return digest(chain([encoded], map(_stamp, files)))


def _stamp(file: Path) -> object:
    with suppress(OSError):
        status = file.stat()
        return file.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return file.absolute()


@dataclass(frozen=True)
class Shards:
    """A folder of ours for results, which only a run with the same `fingerprint` reads again.

    A result may hold plain values, NumPy arrays, paths, faults, InputErrors and the types of `lederr.structures`.
    The folder may have come from someone else, so loading builds those and calls nothing else.
    """

    folder: Path
    fingerprint: str

    def path(self, *batch: object) -> Path:
        return self.folder / f"{stable_hash(self.fingerprint, *batch):016x}.shard"

    def clear(self) -> None:
        """Remove every shard, stale ones and drafts too, once the run's outputs are written."""
        with suppress(OSError):
            for shard in self.folder.glob("*.shard"):
                shard.unlink()
            self.folder.rmdir()


class Bulk:
    """Many bytes in a result. Once its shard is written, they are read from there and take no memory."""

    def __init__(self, content: bytes) -> None:
        self.home: bytes | tuple[Path, int] = content
        self._length = len(content)

    def __len__(self) -> int:
        return self._length

    def read(self, start: int, end: int) -> bytes:
        if isinstance(self.home, bytes):
            return self.home[start:end]
        with suppress(OSError), self.home[0].open("rb") as stream:
            stream.seek(self.home[1] + start)
            if len(content := stream.read(end - start)) == end - start:
                return content
        raise InputError(self.home[0], "was removed or changed while this run needed it; run again")


def kept(path: Path, compute: Callable[[], T]) -> T:
    """The shard at `path`. Where that is absent or damaged, it is computed and stored."""
    if (result := read_shard(path)) is None:
        write_shard(path, result := compute())
    return result


def read_shard(path: Path) -> Any:
    """None where it is absent or damaged."""
    with suppress(Exception):  # a damaged pickle can raise nearly anything
        return _Unpickler(path).load()
    return None


def write_shard(path: Path, result: object) -> None:
    stream = io.BytesIO()
    (pickler := _Pickler(stream)).dump(result)
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(zlib.compress(stream.getvalue(), 1))
        offsets = []
        for bulk in pickler.bulks:
            offsets.append(file.tell())
            file.write(bulk.read(0, len(bulk)))
    for bulk, offset in zip(pickler.bulks, offsets, strict=True):
        bulk.home = path, offset


def offer_shard(path: Path, result: object) -> None:
    """For a result that only saves a later run time. Failing to store it must not pass for a fault of its image."""
    with suppress(InputError):
        write_shard(path, result)


def _is_data(kind: object) -> bool:
    if not isinstance(kind, type):
        return False
    is_record = issubclass(kind, msgspec.Struct | Enum) or is_dataclass(kind)
    return kind is Fault or (is_record and kind.__module__.startswith("lederr.structures."))


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.bulks: list[Bulk] = []

    def persistent_id(self, value: object) -> tuple[str, bytes] | None:
        if isinstance(value, Bulk):
            self.bulks.append(value)
            return "bulk", b"%d %d" % (len(value), zlib.crc32(value.read(0, len(value))))
        if isinstance(value, Path):
            return "path", os.fsencode(value)
        if isinstance(value, InputError):  # importing Dask changes how exceptions are pickled
            return "error", os.fsencode(f"{value.source}\0{value.cause}")
        if isinstance(value, np.ndarray | np.generic):
            stream = io.BytesIO()
            np.save(stream, value, allow_pickle=False)
            return "array" if isinstance(value, np.ndarray) else "scalar", stream.getvalue()
        return None

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, type | FunctionType | BuiltinFunctionType) and not _is_data(value):
            raise TypeError(f"a shard cannot hold {value!r}, as it would not be read again")
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, path: Path) -> None:
        self._path, self._data, inflater = path, path.read_bytes(), zlib.decompressobj()
        super().__init__(io.BytesIO(inflater.decompress(self._data)))
        self._next_bulk = len(self._data) - len(inflater.unused_data)
        if not inflater.eof:
            raise pickle.UnpicklingError("cut short")

    def _bulk(self, length: int, checksum: int) -> Bulk:
        start, self._next_bulk = self._next_bulk, self._next_bulk + length
        bulk = Bulk(content := self._data[start : self._next_bulk])
        if zlib.crc32(content) != checksum:
            raise pickle.UnpicklingError("damaged")
        bulk.home = self._path, start
        return bulk

    def persistent_load(self, stored: tuple[str, bytes]) -> object:
        kind, content = stored
        if kind == "bulk":
            return self._bulk(*map(int, content.split()))
        if kind == "path":
            return Path(os.fsdecode(content))
        if kind == "error":
            return InputError(*os.fsdecode(content).split("\0", 1))
        array = np.load(io.BytesIO(content), allow_pickle=False)
        return array if kind == "array" else array[()]

    def find_class(self, module: str, name: str) -> Any:
        kind = vars(sys.modules[module]).get(name)
        if not _is_data(kind):
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return kind
