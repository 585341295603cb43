"""The one seam that the work for each image goes through."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from joblib import cpu_count

from lederr.support.cluster import connected, run_on_cluster
from lederr.support.errors import InputError
from lederr.support.lazy import Lazy, mapped
from lederr.support.pool import run_in_pool, warm_up
from lederr.support.progress import progress, say
from lederr.support.shards import Shards, kept, write_shard

T = TypeVar("T")
R = TypeVar("R")

# Starting processes costs about this much, so shorter jobs stay in this one.
_SECONDS_WORTH_A_POOL = 3.0


@dataclass(frozen=True)
class Workers:
    """Runs a function over batches of items. `configs/run/default.yaml` explains the fields."""

    processes: int = 0
    cluster: str | None = None
    connect_seconds: float = 5
    is_eager: bool = False  # the work ahead is known to be worth more processes

    def eager(self, *modules: str) -> "Workers":
        """For long work, which is in these `modules`. The other processes load them while this one goes on."""
        if self.cluster is None:
            warm_up(self.processes or cpu_count(), modules)
        return replace(self, is_eager=True)

    def check(self) -> None:
        """Refuse a cluster that does not answer now, before any long work is done."""
        if self.cluster is not None:
            with connected(self.cluster, self.connect_seconds):
                pass

    def map(
        self,
        work: Callable[[Sequence[T]], R],
        items: Sequence[T],
        label: str,
        batch_size: int,
        keep: Shards | None = None,
    ) -> Iterator[R]:
        """Yield `work(batch)` for each batch, in order. `work` and the items must be picklable.

        With `keep`, each result is stored, and one that an earlier run stored is not computed again.
        """
        starts = range(0, len(items), batch_size)
        batches = mapped(lambda start: items[start : start + batch_size], starts)
        paths = [keep.path(label, len(items), batch_size, number) if keep else None for number in range(len(batches))]
        done = {path for path in paths if path and path.exists()}
        if done:
            say(f"{label}: resuming, with {len(done)} of {len(batches)} batches done")
        fresh = self._run(work, mapped(batches.__getitem__, [at for at, path in enumerate(paths) if path not in done]))
        with progress(label, len(items)) as advance, closing(fresh):
            for number, (start, path) in enumerate(zip(starts, paths, strict=True)):
                if path in done:
                    result = kept(path, partial(work, batches[number]))
                else:
                    result = next(fresh)
                    if path:
                        write_shard(path, result)
                advance(min(batch_size, len(items) - start))
                yield result

    def each(self, work: Callable[[T], R], items: Sequence[T], label: str, batch_size: int) -> Iterator[R | InputError]:
        """Yield `work(item)` for each item, in order, or the InputError that it raised."""
        for results in self.map(partial(_attempt_each, work), items, label, batch_size):
            yield from results

    def each_readable(self, work: Callable[[T], R], items: Sequence[T], label: str, batch_size: int) -> list[R]:
        """Without the items that cannot be read, which an audit has listed as faults."""
        return [result for result in self.each(work, items, label, batch_size) if not isinstance(result, InputError)]

    def together(self, work: Callable[[T], R], items: Sequence[T], is_long: bool) -> list[R]:
        """A few large jobs on this machine. Long ones run side by side and share out its cores."""
        processes = min(self.processes or cpu_count(), len(items))
        return list(run_in_pool(processes, work, items) if is_long and processes > 1 else map(work, items))

    def call(self, work: Callable[[], R]) -> R:
        """`work()` where the batches run: on one of a cluster's workers, or else in this process."""
        (result,) = self._run(lambda _: work(), [[None]])
        return result

    def _run(self, work: Callable[[Sequence[T]], R], batches: Sequence[Sequence[T]]) -> Generator[R, None, None]:
        if self.cluster is not None:
            yield from run_on_cluster(self.cluster, self.connect_seconds, work, batches)
            return
        processes = self.processes or cpu_count()
        done, is_worth_a_pool = 0, self.is_eager
        while done < len(batches) and not (is_worth_a_pool and processes > 1 and len(batches) - done > 1):
            started = time.perf_counter()
            result, done = work(batches[done]), done + 1
            is_worth_a_pool = (time.perf_counter() - started) * (len(batches) - done) > _SECONDS_WORTH_A_POOL
            yield result
        if done < len(batches):
            yield from run_in_pool(processes, work, Lazy(len(batches) - done, lambda at: batches[done + at]))


def _attempt_each(work: Callable[[T], R], batch: Sequence[T]) -> list[R | InputError]:
    results: list[R | InputError] = []
    for item in batch:
        try:
            results.append(work(item))
        except InputError as error:
            results.append(InputError(error.source, error.cause))  # without a traceback, which holds the item's arrays
    return results
