"""Computing each group's histogram on the engine, and refining it where a threshold falls."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.errors import InputError
from spark_lax.fairness.blocks import Block, GroupScores
from spark_lax.fairness.parity.histogram import HASH_BITS, LOWEST_HASH, NEUTRAL_RANK, Bin, Histogram
from spark_lax.fairness.tasks import ScoredTasks

_MOST_BINS_PER_GROUP = 2048
_MOST_BINS = 100_000
_BIN_KEYS = ["group", "position", "task_hash"]
_BIN_SUMS = ("tasks", "positives", "scores", "positive_scores", "likely")


class Window(NamedTuple):
    """The keys to count, and how many of their low bits a bin spans. None gives each task its own bin."""

    low_key: int
    high_key: int
    shift: int | None


class GroupHistograms:
    """Only bins reach the driver, and their number is bounded."""

    def __init__(self, tasks: ScoredTasks) -> None:
        self.tasks = tasks
        self._bins_per_pass = min(_MOST_BINS_PER_GROUP, _MOST_BINS // len(tasks.group_sizes))
        windows = {name: self._window(0, 2**63 - 1, size) for name, size in tasks.group_sizes.items()}
        self.by_group = {name: Histogram(bins) for name, bins in sorted(self._count_bins(windows).items())}

    @property
    def groups(self) -> list[Histogram]:
        return list(self.by_group.values())

    def refine(self, counts: Mapping[str, int]) -> None:
        """Splits the bins in which these groups' counts end, in one pass over the tasks."""
        windows = {}
        for name, count in counts.items():
            bins = self.by_group[name].bins_around(count, self._bins_per_pass)
            windows[name] = self._window(bins[-1].low_key, bins[0].high_key, sum(bin.tasks for bin in bins))
        for name, finer in self._count_bins(windows).items():
            if len(finer) == 1:
                raise InputError("Two tasks on a threshold have the same 64-bit hash. Choose another seed.")
            window = windows[name]
            self.by_group[name] = self.by_group[name].with_finer_bins(window.low_key, window.high_key, finer)

    def _window(self, low_key: int, high_key: int, tasks: int) -> Window:
        if tasks <= self._bins_per_pass:
            return Window(low_key, high_key, shift=None)
        keys_per_bin = max(high_key - low_key, 1) // self._bins_per_pass
        return Window(low_key, high_key, shift=keys_per_bin.bit_length())

    def _count_bins(self, windows: Mapping[str, Window]) -> dict[str, list[Bin]]:
        table = self.tasks.blocks.flat_map(partial(_bins_of_block, windows)).reduce(_add_bins)
        assert table is not None
        bins: dict[str, list[Bin]] = {}
        columns = table.select(["group", "task_hash", "low_key", "high_key", *_BIN_SUMS]).to_pydict()
        for group, low_hash, low_key, high_key, *sums in zip(*columns.values(), strict=True):
            if low_hash is None:
                low_hash = ((low_key % 2**HASH_BITS) << HASH_BITS) + LOWEST_HASH
            bins.setdefault(group, []).append(Bin(low_key, low_hash, high_key, *sums))
        return bins


def _bins_of_block(windows: Mapping[str, Window], block: Block) -> Iterator[pa.Table]:
    tables: list[pa.Table] = []
    for name, window in windows.items():
        if name in block.groups:
            tables.extend(_bins_of_group(name, window, block.groups[name]))
    if tables:
        yield pa.concat_tables(tables).combine_chunks()


def _bins_of_group(name: str, window: Window, scores: GroupScores) -> Iterator[pa.Table]:
    keys = (scores.rank.astype(np.int64) << HASH_BITS) + (scores.hashed >> HASH_BITS) + 2 ** (HASH_BITS - 1)
    is_inside = (keys >= window.low_key) & (keys <= window.high_key)
    if not is_inside.any():
        return
    if window.shift is None:
        keys = keys[is_inside]
        positions = keys
        starts = np.arange(len(keys))
        task_hashes = scores.hashed[is_inside]
    else:
        keys = np.sort(keys[is_inside])
        positions = (keys - window.low_key) >> window.shift
        starts = np.flatnonzero(np.diff(positions, prepend=-1))
        task_hashes = pa.nulls(len(starts), pa.int64())
    ends = np.append(starts[1:], len(keys))
    rank = keys >> HASH_BITS
    is_positive = rank & 1
    steps = rank >> 1

    def sum_by_bin(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, dtype=np.int64)

    yield pa.table(
        {
            "group": pa.repeat(name, len(starts)),
            "position": positions[starts],
            "task_hash": task_hashes,
            "low_key": keys[starts],
            "high_key": keys[ends - 1],
            "tasks": ends - starts,
            "positives": sum_by_bin(is_positive),
            "scores": sum_by_bin(steps),
            "positive_scores": sum_by_bin(steps * is_positive),
            "likely": sum_by_bin(rank >= NEUTRAL_RANK),
        }
    )


def _add_bins(tables: list[pa.Table]) -> pa.Table:
    aggregates = [("low_key", "min"), ("high_key", "max"), *((name, "sum") for name in _BIN_SUMS)]
    bins = pa.concat_tables(tables).group_by(_BIN_KEYS, use_threads=False).aggregate(aggregates)
    keys = {name: bins[name] for name in _BIN_KEYS}
    return pa.table(keys | {name: bins[f"{name}_{function}"] for name, function in aggregates})
