"""Runs that write to one folder take turns, as each removes and replaces the files that the other works from."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from lederr.support.progress import say


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, so a killed run leaves none. A folder that stays empty is removed again."""
    absent = list(takewhile(lambda path: not os.path.lexists(path), (folder, *folder.parents)))
    with ExitStack() as stack:
        # Windows and some network file systems have no such lock. A folder that cannot be made is refused later.
        with suppress(ImportError, OSError):
            while not _locked(folder, stack):
                pass
        try:
            yield
        finally:
            with suppress(OSError):
                for path in absent:
                    path.rmdir()


def _locked(folder: Path, stack: ExitStack) -> bool:
    """False where the run that was waited for has removed the folder."""
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say(f"Waiting for another run that writes to {folder}")
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked process may outlive the block
    return folder.exists() and os.path.samestat(os.fstat(descriptor), folder.stat())
