"""Progress and notices, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_LOG_LINES = 15
_SECONDS_TO_THE_FIRST_LINE = 1  # of work that will take longer than that
_HIDDEN = threading.Event()


def hide_progress() -> None:
    """In a worker, whose bars would run into the command's own."""
    _HIDDEN.set()


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield `advance(steps)`. A terminal shows a bar with the time left; a log gets a line now and then."""
    if _HIDDEN.is_set():
        yield lambda steps: None
        return
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(label), total=total)
            yield lambda steps: bar.advance(task, steps)
        return

    started = logged = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, logged
        done += steps
        now = time.monotonic()
        if now - started < _SECONDS_TO_THE_FIRST_LINE or not 0 < done < total:
            return
        left = (now - started) * (total / done - 1)
        if now - logged >= _SECONDS_BETWEEN_LOG_LINES or (logged == started and left > _SECONDS_BETWEEN_LOG_LINES):
            logged = now
            say(f"{label}: {done}/{total}, {timedelta(seconds=round(left))} left")

    yield advance


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)
