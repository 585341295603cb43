"""One call in a process of its own, so that all the memory that it took goes back to the system."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import TypeVar

from joblib.externals.loky import ProcessPoolExecutor

from lederr.support.errors import InputError

T = TypeVar("T")


def call_apart(work: Callable[[], T], purpose: str) -> T:
    executor = ProcessPoolExecutor(1, initializer=end_with, initargs=(os.getpid(),))
    result = executor.submit(work)
    try:
        return result.result()
    except BrokenExecutor as error:
        raise InputError(purpose, "its process was killed, perhaps for its memory") from error
    finally:
        executor.shutdown(kill_workers=not result.done())


def end_with(parent: int) -> None:
    """Else it would work on for hours after its parent was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
