"""Batches on this machine's cores: in worker processes, and in this one while it would otherwise wait."""

import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

import cloudpickle
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from lederr.support.apart import end_with
from lederr.support.errors import InputError
from lederr.support.jobs import pack, run_packed
from lederr.support.progress import hide_progress

T = TypeVar("T")
R = TypeVar("R")

_QUEUED_FOR_A_WORKER = 2
_AHEAD_FOR_A_PROCESS = 8  # results that wait for a slow reader, or behind a slow batch
_IDLE_SECONDS = 300
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def warm_up(processes: int, modules: Sequence[str]) -> None:
    """Start the workers and have them import `modules`, without waiting for it."""
    for _ in range(processes - 1):
        _executor(processes).submit(_load, modules)


def _load(modules: Sequence[str]) -> None:
    for module in modules:
        import_module(module)


def run_in_pool(processes: int, work: Callable[[T], R], batches: Sequence[T]) -> Iterator[R]:
    """Yield `work(batch)` in order. This process is one of the `processes`."""
    executor, job, waiting = _executor(processes), pack(work), deque(range(len(batches)))
    results: deque[Future[R]] = deque()

    def may_start() -> bool:
        return bool(waiting) and len(results) < _AHEAD_FOR_A_PROCESS * processes

    def has_room() -> bool:
        """Near the end nothing queues, or this process would stand idle."""
        each = _QUEUED_FOR_A_WORKER if len(waiting) > _QUEUED_FOR_A_WORKER * processes else 1
        return sum(not result.done() for result in results) < each * (processes - 1)

    try:
        with quick_thread_switches(), threadpool_limits(_threads(processes)):
            while waiting or results:
                while may_start() and has_room():
                    results.append(executor.submit(run_packed, job, cloudpickle.dumps(batches[waiting.popleft()])))
                if results[0].done() or not may_start():
                    yield results[0].result()
                    results.popleft()
                else:
                    results.append(_done(work(batches[waiting.popleft()])))
    except BrokenExecutor as error:
        cause = "a worker process was killed, perhaps for its memory. Run again, with fewer processes."
        raise InputError(f"run.processes={processes}", cause) from error
    finally:
        if not all(result.done() for result in results):
            executor.shutdown(kill_workers=True)


def _done(result: R) -> Future[R]:
    future: Future[R] = Future()
    future.set_result(result)
    return future


def _threads(processes: int) -> int:
    return max(cpu_count() // processes, 1)


def _executor(processes: int) -> Any:
    # loky takes a second model in a worker for a leak, and replaces the worker between two batches. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    limits = dict.fromkeys(_THREAD_SETTINGS, str(_threads(processes)))
    return get_reusable_executor(
        processes - 1, timeout=_IDLE_SECONDS, initializer=_begin, initargs=(os.getpid(),), env=limits
    )


def _begin(parent: int) -> None:
    end_with(parent)
    hide_progress()


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    """While one thread computes, another that reads a pipe or a socket would wait 5 ms for each piece."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 10)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
