"""Keeping a store's segments few: a batch takes the last ones in, if they are several and alike in size."""

from collections.abc import Sequence

import pyarrow as pa

from spark_lax.engines.base import Parts
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.store.log.damage import parts_in
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update.merge import current_rows

_FEWEST = 4
# Of Parquet, which holds about a million votes. This bounds what one batch spends on it.
_MOST_BYTES = 16_000_000
_BYTES_A_SHARD = 8_000_000


def to_take_in(now: Snapshot) -> list[int]:
    taken, sizes = list[int](), list[int]()
    for number in reversed(now.own_segments):
        size = size_of(now, [number])
        if sum(sizes) + size > _MOST_BYTES or (sizes and size > 2 * max(sizes)):
            break
        taken, sizes = [number, *taken], [size, *sizes]
    return taken if len(taken) >= _FEWEST else []


def size_of(now: Snapshot, segments: Sequence[int]) -> int:
    return sum(sum(parts_in(now.folder(number) / table).values()) for number in segments for table in tables_of(now))


def tables_of(now: Snapshot) -> list[str]:
    return ["labels", "votes"] if now.settings.keep_votes else ["labels"]


def compacted(
    now: Snapshot, segments: Sequence[int], new: dict[str, Parts[pa.Table]], size: int = 0
) -> Parts[dict[str, pa.Table]]:
    """The current rows of those segments and of `new`, which has `size` votes, sorted by task."""
    sides = {}
    for name in tables_of(now):
        stored = now.read(name, segments)
        sides[name] = stored.parts(stored.names).union(new[name]) if name in new else stored.parts(stored.names)
    return grouped("task", shards_for(size) + size_of(now, segments) // _BYTES_A_SHARD, 0, None, **sides).flat_map(
        _current
    )


def _current(group: tuple[int, Sides]) -> list[dict[str, pa.Table]]:
    if "labels" not in (sides := group[1]):
        return []
    labels, votes = current_rows(sides["labels"], sides.get("votes"))
    return [{"labels": labels.sort_by("task"), "votes": votes.sort_by("task")}]
