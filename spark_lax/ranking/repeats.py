"""Which of a worker's verdicts on the same task, with the same items on the same sides, counts."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import mask
from spark_lax.core.hashing import task_keys
from spark_lax.engines.base import Parts
from spark_lax.engines.grouping import Sides, cogroup
from spark_lax.votes.coding import encode
from spark_lax.votes.repeats import REPEAT, in_order_of, repeating, superseded

_KEY = "repeat_key"


def mark_repeats(rows: Parts[pa.Table], repeats: str, shards: int) -> Parts[pa.Table]:
    """Rows as `PairRows` gives them, with a reason for those that another supersedes. Other columns are passed on."""
    return cogroup(_KEY, shards, rows=rows.map(_with_key)).map(partial(_marked, repeats))


def _with_key(rows: pa.Table) -> pa.Table:
    ids = [rows[name].fill_null("") for name in ("task", "worker", "left", "right") if name in rows.column_names]
    return rows.append_column(_KEY, pc.binary_join_element_wise(*ids, "\x1f"))


def _marked(repeats: str, shard: tuple[int, Sides]) -> pa.Table:
    rows = shard[1]["rows"]
    keys, key = encode(rows[_KEY])
    rivals = repeating(mask(rows["reason"].is_null()), key)
    is_repeat = np.zeros(len(rows), bool)
    if len(rivals):
        verdicts = rows.select([name for name in ("time",) if name in rows.column_names])
        verdicts = in_order_of(repeats, verdicts.append_column("label", rows["won"].cast(pa.string())).take(rivals))
        is_repeat[rivals[superseded(verdicts, key[rivals], task_keys(keys, 0)[key[rivals]])]] = True
    reason = pc.if_else(is_repeat, REPEAT, rows["reason"])
    return rows.drop_columns([_KEY, "reason"]).append_column("reason", reason)
