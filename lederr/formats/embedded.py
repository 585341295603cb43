"""Images that lie inside a label file. Models and the review need files, so each is unpacked into a cache."""

import hashlib
import os
from pathlib import Path

from lederr.formats.faults import Notes
from lederr.support.files import atomic


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lederr", "images").absolute()


def unpacked(data: bytes, name: str, notes: Notes) -> Path:
    """Named by its content, so that corrected labels find the copy of the original ones."""
    key = hashlib.sha256(data + name.encode(errors="replace")).hexdigest()
    file = cache_folder() / key[:2] / key[2:32]
    if not (file.is_file() and file.stat().st_size == len(data)):
        with atomic(file) as draft:
            draft.write_bytes(data)
    notes.notice(
        f"Images inside the label files are unpacked into {cache_folder()}, which may be deleted between runs."
    )
    return file
