"""Keeping a store's segments few: a batch merges the last ones into its own, if they are several and alike in size."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in, last_of_runs, sort_order, take_or_null, to_numpy
from spark_lax.engines.base import Parts
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.formats.store import no_rows
from spark_lax.store.log.damage import part_sizes
from spark_lax.store.snapshot import Snapshot
from spark_lax.votes.coding import encode

_FEWEST_TO_MERGE = 4
# Of Parquet, which holds about a million votes. This bounds what one batch spends on merging.
_MOST_BYTES_TO_MERGE = 16_000_000
_BYTES_A_SHARD = 8_000_000


def segments_to_merge(snapshot: Snapshot) -> list[int]:
    sizes: dict[int, int] = {}
    for number in reversed(snapshot.recent_segments):
        size = _size_of(snapshot, [number])
        is_much_larger = bool(sizes) and size > 2 * max(sizes.values())
        if is_much_larger or sum(sizes.values()) + size > _MOST_BYTES_TO_MERGE:
            break
        sizes[number] = size
    return sorted(sizes) if len(sizes) >= _FEWEST_TO_MERGE else []


def compact(
    snapshot: Snapshot,
    segments: Sequence[int],
    new_tables: Mapping[str, Parts[pa.Table]] | None = None,
    new_votes: int = 0,
) -> Parts[dict[str, pa.Table]]:
    """The current `labels` and `votes` of those segments and of the new tables, sorted by task."""
    sides = {}
    for name in snapshot.segment_tables:
        stored = snapshot.read(name, segments)
        sides[name] = stored.parts(stored.names)
        if new_tables and name in new_tables:
            sides[name] = sides[name].union(new_tables[name])
    shards = shards_for(new_votes) + _size_of(snapshot, segments) // _BYTES_A_SHARD
    return cogroup("task", shards, 0, None, **sides).flat_map(_compact_shard)


def current_rows(labels: pa.Table, votes: pa.Table | None) -> tuple[pa.Table, pa.Table]:
    """Each task's latest label row, and the votes of that commit."""
    _, task = encode(labels["task"])
    order = sort_order(task=task, commit=labels["commit"])
    latest = labels.take(order[last_of_runs(task[order])])
    if votes is None:
        return latest, no_rows("votes")
    latest_commit = take_or_null(latest["commit"], index_in(votes["task"], latest["task"]))
    return latest, votes.filter(to_numpy(latest_commit.fill_null(NONE)) == to_numpy(votes["commit"]))


def _compact_shard(shard: tuple[int, Sides]) -> list[dict[str, pa.Table]]:
    _, sides = shard
    if "labels" not in sides:
        return []
    labels, votes = current_rows(sides["labels"], sides.get("votes"))
    return [{"labels": labels.sort_by("task"), "votes": votes.sort_by("task")}]


def _size_of(snapshot: Snapshot, segments: Sequence[int]) -> int:
    folders = [snapshot.folder(number) / table for number in segments for table in snapshot.segment_tables]
    return sum(sum(part_sizes(folder).values()) for folder in folders)
