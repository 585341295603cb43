"""The time and the memory of a whole command, as its user would meet them."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

from lederr.support.errors import InputError


class Cost(NamedTuple):
    seconds: float
    mebibytes: float  # the peak resident memory of the command and its workers together


def _start(arguments: Sequence[object], **options: Any) -> Any:
    import psutil

    return psutil.Popen([sys.executable, "-m", "lederr", *map(str, arguments)], **options)


def _memory(command: Any) -> float:
    import psutil

    with suppress(psutil.Error):
        return sum(process.memory_info().rss for process in [command, *command.children(recursive=True)]) / 2**20
    return 0


def measured(arguments: Sequence[object], address_space: int | None = None, code: Path | None = None) -> Cost:
    """`address_space` caps each of its processes, on Linux. `code` is the folder of another version of lederr."""
    import psutil

    started, peak = time.perf_counter(), 0.0
    command = _start(arguments, stdout=subprocess.DEVNULL, cwd=code)
    if address_space:
        command.rlimit(psutil.RLIMIT_AS, (address_space, address_space))
    while command.poll() is None:
        peak = max(peak, _memory(command))
        time.sleep(0.1)
    if command.returncode:
        raise InputError(f"lederr {arguments[0]} {arguments[1]}", f"ended with status {command.returncode}")
    return Cost(time.perf_counter() - started, peak)


def first_finding(audit: Path) -> Cost:
    """From the start of `review` until it has answered what the page asks before it shows a finding."""
    started = time.perf_counter()
    server = _start(["review", audit, "--no-browser", "--port", 0], stdout=subprocess.PIPE, text=True)
    try:
        address = server.stdout.readline().split()[-1]

        def answer(route: str) -> Any:
            with urlopen(f"{address}api/{route}?reviewer=benchmark") as response:
                return json.load(response)

        answer("overview"), answer("verdicts")
        answer(f"cards/{answer('queue')['keys'][0]}")
        return Cost(time.perf_counter() - started, _memory(server))
    finally:
        server.kill()
        server.communicate()
