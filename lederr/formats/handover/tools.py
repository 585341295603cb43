"""The labelling tools, and finding one's export in what a user names."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lederr.formats.files import existing
from lederr.formats.handover.cvat import CVAT_TOOL
from lederr.formats.handover.forms import Tool
from lederr.formats.handover.label_studio import LABEL_STUDIO_TOOL
from lederr.formats.limits import MAX_DATASET_BYTES, check_bytes
from lederr.formats.reading import several_datasets
from lederr.support.errors import InputError

TOOLS = {tool.name: tool for tool in (CVAT_TOOL, LABEL_STUDIO_TOOL)}
_WANTED = 'Export a CVAT task as "CVAT for images 1.1", or a Label Studio project as JSON once it has annotations.'


@contextmanager
def opened_export(path: Path) -> Iterator[tuple[Tool, Path]]:
    """The tool and its file, given that file, its folder, or the archive that CVAT hands out."""
    if existing(path).is_dir() or path.suffix.lower() != ".zip":
        yield _recognised(path)
        return
    with TemporaryDirectory() as scratch:
        _unpack(path, file := Path(scratch, "annotations.xml"))
        try:
            yield _recognised(file)
        except InputError as error:
            raise (InputError(path, error.cause) if error.source == str(file) else error) from None


def _recognised(path: Path) -> tuple[Tool, Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    found = [(tool, file) for file in files for tool in TOOLS.values() if tool.recognises(file)]
    if len(found) > 1:
        raise several_datasets(path, (file for _, file in found))
    if not found:
        raise InputError(path, f"is no export that can be imported. {_WANTED}")
    return found[0]


def _unpack(path: Path, target: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [one for one in archive.infolist() if one.filename.rpartition("/")[2] == target.name]
            if len(members) != 1:
                raise InputError(path, f"holds {'several' if members else 'no'} {target.name}. {_WANTED}")
            check_bytes(path, members[0].file_size, MAX_DATASET_BYTES)
            with archive.open(members[0]) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(path, f"cannot be unpacked: {error}") from error
