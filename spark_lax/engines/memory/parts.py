"""Parts in this process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.engines.base import FAN_IN, Other, Part, Parts, RunCache, folded

# Each thread holds a shard, and more than these gain little, as they wait for Python's lock.
_MOST_THREADS = 8


@dataclass(frozen=True)
class MemoryParts(Parts[Part]):
    # Gives one function for each piece of work.
    jobs: Callable[[], Sequence[Callable[[], Iterable[Part]]]]

    @staticmethod
    def of(values: Sequence[Other]) -> MemoryParts[Other]:
        return MemoryParts(lambda: [partial(list, [value]) for value in values])

    def map_partitions(self, function: Callable[[Iterator[Part]], Iterable[Other]]) -> MemoryParts[Other]:
        def run(job: Callable[[], Iterable[Part]]) -> Iterable[Other]:
            return function(iter(job()))

        return MemoryParts(lambda: [partial(run, job) for job in self.jobs()])

    def union(self, other: Parts[Any]) -> MemoryParts[Any]:
        assert isinstance(other, MemoryParts)
        return MemoryParts(lambda: [*self.jobs(), *other.jobs()])

    def shuffle(self, count: int, gather: Callable[[int, Iterator[Any]], Iterable[Other]]) -> MemoryParts[Other]:
        def jobs() -> list[Callable[[], Iterable[Other]]]:
            pieces = defaultdict(list)
            addressed: Iterator[Any] = self.run()
            for address, piece in addressed:
                pieces[address].append(piece)

            def gathered(address: int) -> Iterable[Other]:
                return gather(address, iter(pieces.pop(address)))

            return [partial(gathered, address) for address in sorted(pieces)]

        return MemoryParts(jobs)

    def reduce(self, add: Callable[[list[Part]], Part], fan_in: int = FAN_IN) -> Part | None:
        return next(iter(folded(add, fan_in, self.run())), None)

    def run(self) -> Iterator[Part]:
        """In the order of the jobs."""
        jobs = self.jobs()
        if len(jobs) == 1:
            yield from jobs[0]()
            return
        pool = ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS))
        try:
            for parts in pool.map(lambda job: list(job()), jobs):
                yield from parts
        finally:
            pool.shutdown(cancel_futures=True)


class MemoryCache(RunCache):
    def persist(self, parts: Parts[Part]) -> Parts[Part]:
        assert isinstance(parts, MemoryParts)
        return MemoryParts.of(list(parts.run()))

    def persist_apart(self, pairs: Parts[tuple[int, Any]], count: int) -> list[Parts[Any]]:
        assert isinstance(pairs, MemoryParts)
        pieces: list[list[Any]] = [[] for _ in range(count)]
        for address, piece in pairs.run():
            pieces[address].append(piece)
        return [MemoryParts.of(at_address) for at_address in pieces]

    def release(self) -> None:
        """What is held goes with the result that uses it."""
