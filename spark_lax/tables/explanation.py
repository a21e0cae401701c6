"""One task's votes, each with its weight."""

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import positions
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.tables import of_rows, presented
from spark_lax.methods.base import Method
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.names import own_name

_COLUMNS = [Column("worker"), Column("label"), Column("weight", pa.float64())]


def votes_on(task: str, method: Method, shard: Shard, known: WorkerCounts) -> pa.Table:
    theirs = np.flatnonzero(shard.task == positions(pa.array([task]), shard.tasks)[0])
    weights = shard.shared(method.vote_weights(shard, known))[theirs] if len(theirs) else np.zeros(0)
    labels = pa.array(shard.vocabulary.classes).take(shard.label[theirs])
    return pa.table({"worker": shard.workers.take(shard.worker[theirs]), "label": labels, "weight": weights})


def explanation_table(engine: Engine, votes: pa.Table, columns: VoteColumns) -> Table:
    """The heaviest first."""
    rows = of_rows(
        engine, _COLUMNS, votes.sort_by([("weight", "descending"), ("worker", "ascending"), ("label", "ascending")])
    )
    weight = own_name("weight", [columns.worker.name, columns.label.name])
    return presented(rows, {"worker": columns.worker, "label": columns.label, "weight": weight}, is_sorted=False)
