"""Votes summed by worker, answer and the task's label: the evidence behind flags and label stores."""

import numpy as np
import pyarrow as pa

from spark_lax.core.shard import NONE, Shard

# `peers` is in these units, so that it adds exactly.
PEER_UNIT = 2**16


def tally_rows(shard: Shard, label: np.ndarray, weight: np.ndarray | None = None) -> pa.Table:
    """`paired` counts the votes that can be checked, against gold or else against the task's other votes.

    `peers` sums, over those, the share of that check that gives the same answer. A vote never backs itself.
    Given a `weight` for each task, a column of that name sums it.
    """
    shard = shard.with_whole_votes()
    task = shard.voted.task
    classes = shard.vocabulary.class_count
    other_votes = shard.sizes[task].astype(np.int64) - 1
    gold = shard.gold[task]
    peers = (shard.option_votes - 1) * PEER_UNIT // np.maximum(other_votes, 1)
    peers = np.where(gold == NONE, peers, (shard.voted.label == gold) * PEER_UNIT)
    # A vote's position in a flattened [worker, answer, label] table.
    cell = (shard.worker.astype(np.int64) * classes + shard.label) * classes + label[shard.task]
    encoded = pa.array(cell).dictionary_encode()
    cells = encoded.dictionary.to_numpy()
    position = encoded.indices.to_numpy()

    def summed(of_option: np.ndarray) -> np.ndarray:
        return np.bincount(position, np.repeat(of_option, shard.option_votes)).astype(np.int64)

    names = pa.array(shard.vocabulary.classes, pa.string())
    columns = {
        "worker": shard.workers.take(cells // classes**2),
        "answer": names.take(cells // classes % classes),
        "label": names.take(cells % classes),
        "votes": np.bincount(position),
        "paired": summed((other_votes > 0) | (gold != NONE)),
        "peers": summed(peers),
    }
    if weight is not None:
        columns["weight"] = np.bincount(position, weight[shard.task])
    return pa.table(columns)
