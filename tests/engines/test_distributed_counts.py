from collections import Counter
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from spark_lax.core import chunks
from spark_lax.core.counts import VOTES, tally
from spark_lax.engines import distributed_counts as distributed
from spark_lax.engines.memory.parts import MemoryParts

SHARDS = st.lists(st.dictionaries(st.text("abé1", min_size=1, max_size=3), st.integers(1, 9)), min_size=1, max_size=5)


@given(SHARDS, st.integers(2, 5), st.integers(1, 20), st.sampled_from(["these shards", "others"]))
def test_each_shard_is_sent_the_sums_of_its_own_workers(shards, buckets, rows_at_once, asking):
    parts = [tally(pa.array([*shard], pa.string()), [np.array([*shard.values()], float)] * 2) for shard in shards]
    pieces = MemoryParts.of(
        [piece for at, part in enumerate(parts) for piece in distributed.pieces_of(buckets, part, at)]
    )
    workers = MemoryParts.of([(at, part.workers) for at, part in enumerate(parts)])
    with patch.object(chunks, "ROWS_AT_ONCE", rows_at_once):
        summed = distributed.merged(pieces, buckets, None, "these shards")
        sent = list(distributed.looked_up(summed, asking, workers, 10).run())

    counts, replies = distributed.gathered(summed), [np.zeros(len(shard)) for shard in shards]
    table = dict(zip(counts.workers.to_pylist(), counts.rows[:, VOTES], strict=True))
    for shard, reply in sent:
        replies[shard][reply.positions] = reply.rows[:, VOTES]
    expected = sum(map(Counter, shards), Counter())
    assert table == expected
    assert [reply.tolist() for reply in replies] == [[expected[worker] for worker in shard] for shard in shards]
