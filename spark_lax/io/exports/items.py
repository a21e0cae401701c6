"""Whether the ids in several files mean the same items.

Label Studio and doccano number the tasks of each project afresh, so where each worker had a project of their own,
only what a task shows, such as its text or its picture, tells which tasks are the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, to_numpy
from spark_lax.core.hashing import text_keys
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import all_of, with_columns
from spark_lax.io.exports.answers import join_task_parts
from spark_lax.io.layouts.task_column import ID_NAMES
from spark_lax.votes import names
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text

ITEM = "\0item"
# Label Studio keeps an uploaded file under its project's number and eight random characters.
UPLOAD_PREFIX = r"^(?:https?://[^/]+)?/?(?:data/)?upload/\d+[/-][0-9a-f]{8}-"
# A project may show some items twice.
_TOLERATED_SHARE = 0.1
_MOST_CANDIDATES = 30


@dataclass(frozen=True)
class ItemKey:
    """A way to tell items apart."""

    columns: tuple[str, ...]
    strips_prefix: bool = True

    def __call__(self, rows: pa.Table) -> pa.Array:
        parts = [as_text(rows[name]) for name in self.columns]
        if self.strips_prefix:
            parts = [combine_chunks(pc.replace_substring_regex(part, UPLOAD_PREFIX, "")) for part in parts]
        return parts[0] if len(parts) == 1 else join_task_parts(parts)


@dataclass(frozen=True)
class Match:
    """How the items under one key relate to the ids."""

    key: ItemKey
    items: int
    characters: int
    # The items that several workers saw; of them, those under different ids; and those that one worker saw twice.
    shared: int
    renumbered: int
    doubled: int
    # The ids that stand for different items.
    reused_ids: int

    @property
    def ids_agree(self) -> bool:
        return not self.reused_ids and self.renumbered <= _TOLERATED_SHARE * self.shared

    @property
    def tells_items_apart(self) -> bool:
        return self.doubled <= _TOLERATED_SHARE * self.items

    @property
    def preference(self) -> tuple[int, int, bool, int, float]:
        name = self.key.columns[0].rpartition(".")[2]
        is_named_as_id = bool(names.matching([name], [*ID_NAMES, *names.SYNONYMS["task"]]))
        return self.shared, -self.doubled, is_named_as_id, -len(self.key.columns), self.characters / max(self.items, 1)


def best_match(table: Table, id_column: str, worker: str, candidates: Sequence[str]) -> Match:
    """Of the candidates, alone or all together, the one on which most workers meet."""
    keys = [ItemKey((name,)) for name in candidates[:_MOST_CANDIDATES]]
    if len(keys) > 1:
        keys.append(ItemKey(tuple(candidates[:_MOST_CANDIDATES])))
    return max(_measure(table, id_column, worker, keys), key=lambda match: match.preference)


def needs_prefix_stripped(table: Table, id_column: str, worker: str, task: str) -> bool:
    """Whether more workers meet on a task once the prefix of an upload is taken off its name."""
    as_is, stripped = _measure(table, id_column, worker, [ItemKey((task,), strips_prefix=False), ItemKey((task,))])
    return stripped.shared > as_is.shared and stripped.doubled <= as_is.doubled + _TOLERATED_SHARE * stripped.items


def with_items(table: Table, key: ItemKey) -> Table:
    return with_columns(table, all_of(table) | {ITEM: Column(ITEM)}, key.columns, lambda rows: {ITEM: key(rows)})


def _measure(table: Table, id_column: str, worker: str, keys: list[ItemKey]) -> list[Match]:
    inputs = list(dict.fromkeys([id_column, worker, *(name for key in keys for name in key.columns)]))
    pairs = table.parts(inputs).map(partial(_pairs, id_column, worker, keys))
    shards = cogroup("key", shards_for(2 * len(keys) * table.count()), pairs=pairs)
    totals = shards.map(partial(_count_pairs, len(keys))).reduce(lambda parts: np.sum(parts, axis=0))
    if totals is None:
        totals = np.zeros((len(keys), 6), np.int64)
    return [Match(key, *map(int, row)) for key, row in zip(keys, totals, strict=True)]


def _pairs(id_column: str, worker: str, keys: list[ItemKey], rows: pa.Table) -> pa.Table:
    """Each row once by its item with its id as the partner, and once the other way round. Hashes keep them small."""
    tables = []
    for number, key in enumerate(keys):
        items = key(rows)
        item_hashes = pa.array(text_keys(items)).cast(pa.string())
        ids = as_text(rows[id_column]).fill_null("")
        for is_item, own_side, partner in ((True, item_hashes, ids), (False, ids, item_hashes)):
            columns = {
                "key": own_side,
                "number": pa.repeat(number, len(rows)),
                "is_item": pa.repeat(is_item, len(rows)),
                "partner": partner,
                "worker": as_text(rows[worker]).fill_null(""),
                "characters": pc.utf8_length(items),
            }
            tables.append(pa.table(columns).filter(items.is_valid()))
    return pa.concat_tables(tables)


def _count_pairs(keys: int, shard: tuple[int, Sides]) -> np.ndarray:
    """For each key, the numbers of a `Match`."""
    pairs = shard[1]["pairs"]
    group = ["number", "is_item", "key"]
    sightings = pairs.group_by([*group, "worker", "partner"]).aggregate([("characters", "max")])
    by_key = sightings.group_by(group).aggregate(
        [("worker", "count_distinct"), ("worker", "count"), ("partner", "count_distinct"), ("characters_max", "max")]
    )
    is_item = to_numpy(by_key["is_item"])
    workers = to_numpy(by_key["worker_count_distinct"])
    has_partners = to_numpy(by_key["partner_count_distinct"]) > 1
    is_doubled = to_numpy(by_key["worker_count"]) > workers
    weights = [
        is_item,
        is_item * to_numpy(by_key["characters_max_max"]),
        is_item & (workers > 1),
        is_item & has_partners & ~is_doubled,
        is_item & is_doubled,
        ~is_item & has_partners,
    ]
    return np.stack([np.bincount(to_numpy(by_key["number"]), weight, keys) for weight in weights], axis=1)
