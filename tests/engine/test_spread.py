from collections import Counter
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from spark_lax.core import chunks
from spark_lax.core.counts import VOTES, tally
from spark_lax.engine import spread
from spark_lax.engine.parcels import RESIDENT

SHARDS = st.lists(st.dictionaries(st.text("abé1", min_size=1, max_size=3), st.integers(1, 9)), min_size=1, max_size=5)


@given(SHARDS, st.integers(2, 5), st.integers(1, 20))
def test_each_shard_is_sent_the_sums_of_its_own_workers(shards, buckets, rows_at_once):
    parts = [tally(pa.array([*shard], pa.string()), [np.array([*shard.values()], float)] * 2) for shard in shards]
    pieces = [piece for at, part in enumerate(parts) for piece in spread.pieces_of(part, buckets, at)]
    with patch.object(chunks, "ROWS_AT_ONCE", rows_at_once):
        sent = list(spread.gather(True, iter(sorted(pieces, key=lambda piece: piece.address))))

    table, replies = {}, [np.zeros(len(shard)) for shard in shards]
    for parcel in sent:
        if parcel.sender == RESIDENT:
            table |= zip(parcel.contents.workers.to_pylist(), parcel.contents.rows[:, VOTES], strict=True)
        else:
            positions, rows = parcel.contents
            replies[parcel.address][positions] = rows[:, VOTES]
    expected = sum(map(Counter, shards), Counter())
    assert table == expected
    assert [reply.tolist() for reply in replies] == [[expected[worker] for worker in shard] for shard in shards]
