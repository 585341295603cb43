"""The two kinds of file that hold rows: JSON lines, and Parquet."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lederr.formats.faults import Notes
from lederr.formats.huggingface.objects import Record
from lederr.formats.json_edits import JsonText, Member
from lederr.formats.limits import MAX_ARRAY_BYTES, check_bytes
from lederr.formats.text import shown
from lederr.support.errors import InputError, require_extra

Edit = Callable[[int, Record], Record]  # a row's number and the row -> the row to write
_BATCH = 64  # rows, each perhaps with its image
_LINE = re.compile(r"[^\s\ufeff\x1a][^\r\n]*")


def is_parquet(file: Path) -> bool:
    try:
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            return stream.read(4) == b"PAR1"
    except OSError:
        return False


def rows_of(file: Path, notes: Notes) -> Iterator[tuple[int, Record]]:
    """Each with its number, from 0. A line that cannot be read is a fault."""
    if is_parquet(file):
        with _parquet(file) as parquet:
            batches = (
                batch
                for group in range(parquet.num_row_groups)
                for batch in parquet.iter_batches(_BATCH, [group], use_threads=False)
            )
            yield from enumerate(row for batch in batches for row in batch.to_pylist())
    else:
        yield from ((number, member.value) for number, member in json_lines(JsonText(file), file, notes))


def rewrite_rows(file: Path, edit: Edit, target: Path) -> None:
    if is_parquet(file):
        _rewrite_parquet(file, edit, target)
    else:
        text = JsonText(file)
        lines = json_lines(text, file, Notes())
        text.write(((member, edit(number, member.value)) for number, member in lines), target)


def json_lines(text: JsonText, file: Path, notes: Notes) -> Iterator[tuple[int, Member]]:
    number = done = 0
    for line in _LINE.finditer(text.content):
        gap = text.content[done : line.start()]
        number, done = number + (gap.count("\n") or gap.count("\r")), line.end()
        try:
            member = text.member_within(line.start(), line.end())
            if not isinstance(member.value, dict):
                raise InputError(file, f"{shown(member.value)} is not an object")
        except InputError as error:
            notes.unreadable(InputError(file, f"line {number + 1}: {error.cause.replace('line 1, ', '')}"))
        else:
            yield number, member


@contextmanager
def _parquet(file: Path) -> Iterator[Any]:
    require_extra("parquet", str(file), "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with file.open("rb") as stream:
            parquet = pq.ParquetFile(stream)
            for group in range(parquet.num_row_groups):
                check_bytes(file, parquet.metadata.row_group(group).total_byte_size, MAX_ARRAY_BYTES)
            yield parquet
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(file, f"cannot be used as Parquet: {' '.join(str(error).split())}") from error


def declared_names(file: Path, key: str) -> list[str] | None:
    """The names of the `ClassLabel` feature called `key`, which `datasets` keeps in a Parquet file's metadata."""
    if not is_parquet(file):
        return None
    with _parquet(file) as parquet:
        described = (parquet.schema_arrow.metadata or {}).get(b"huggingface", b"{}")
    try:
        return next(_class_labels(json.loads(described), key, False), None)
    except (ValueError, RecursionError):
        return None


def _class_labels(feature: Any, key: str, is_named: bool) -> Iterator[list[str]]:
    if is_named and isinstance(feature, dict) and isinstance(feature.get("names"), list) and feature["names"]:
        yield [str(name) for name in feature["names"]]
    parts: Mapping[Any, Any] = dict(enumerate(feature)) if isinstance(feature, list) else feature
    for name, part in parts.items() if isinstance(parts, dict) else ():
        yield from _class_labels(part, key, is_named or name == key)


def _is_picture(kind: Any) -> bool:
    """Bytes, alone or with their path. Objects may hold some too, as their masks."""
    return str(kind).endswith("binary") or str(kind).startswith("struct<bytes:")


def _rewrite_parquet(file: Path, edit: Edit, target: Path) -> None:
    """With the same schema, metadata, row groups and compression. Only the changed columns pass through Python."""
    with _parquet(file) as parquet, target.open("wb") as stream:
        import pyarrow as pa
        import pyarrow.parquet as pq

        schema, first = parquet.schema_arrow, 0
        codec = parquet.metadata.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
        with pq.ParquetWriter(stream, schema, compression=codec) as writer:
            for group in range(parquet.num_row_groups):
                table = parquet.read_row_group(group, use_threads=False)
                rows = table.select([field.name for field in schema if not _is_picture(field.type)]).to_pylist()
                edited = [edit(number, row) for number, row in enumerate(rows, first)]
                pairs = zip(rows, edited, strict=True)
                for name in {name for row, new in pairs for name in row if new[name] is not row[name]}:
                    values = pa.array([row[name] for row in edited], schema.field(name).type)
                    table = table.set_column(schema.get_field_index(name), schema.field(name), values)
                writer.write_table(table, row_group_size=max(len(rows), 1))
                first += len(rows)
