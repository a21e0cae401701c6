"""From a fit to the evidence about each worker: their votes by answer and label, and their record on gold."""

from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import AGREED, VOTES, Counts, WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.core.tallies import tally_rows
from spark_lax.core.vote import final_labels
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.tables import of_parts
from spark_lax.kinds.base import Fitted
from spark_lax.kinds.classes.workers import TALLY_COLUMNS, worker_rows
from spark_lax.methods.classes.base import VotingMethod


def fitted_tallies(fitted: Fitted[VotingMethod]) -> Table:
    """See `core.tallies`. A cell can have a row for each shard. They are made once, and held in the cache."""
    if "tallies" not in fitted.memo:
        solution = fitted.solution
        rows = fitted.shards.map_shards(partial(_tally_rows, solution.method), solution.deciding_counts)
        fitted.memo["tallies"] = of_parts(fitted.shards.engine, TALLY_COLUMNS, fitted.shards.cache.hold(rows))
    return fitted.memo["tallies"]


def fitted_workers(fitted: Fitted[VotingMethod], abstentions: Parts[pa.Table] | None) -> Table:
    shards = fitted.shards
    counts = fitted.solution.fit.counts
    return worker_rows(
        counts=count_parts(shards.engine, counts).map(_count_rows),
        size=counts.size,
        tallies=fitted_tallies(fitted),
        class_votes=shards.summary.class_votes,
        beta_prior=fitted.solution.method.beta_prior,
        gold=shards.map_shards(_gold_rows, None) if shards.summary.gold_tasks else None,
        abstained=abstentions,
    )


def decided_labels(method: VotingMethod, shard: Shard, counts: WorkerCounts) -> np.ndarray:
    return final_labels(shard, method.decide(shard, counts))


def _tally_rows(method: VotingMethod, shard: Shard, counts: WorkerCounts) -> pa.Table:
    return tally_rows(shard, decided_labels(method, shard, counts))


def _count_rows(counts: Counts) -> pa.Table:
    return pa.table({"worker": counts.workers, "votes": counts.rows[:, VOTES], "agreed": counts.rows[:, AGREED]})


def _gold_rows(shard: Shard, _: WorkerCounts) -> pa.Table:
    gold = shard.sampled_gold[shard.task]
    gold_votes = shard.per_worker(gold != NONE)
    gold_right = shard.per_worker(shard.label == gold)
    rows = pa.table({"worker": shard.workers, "gold_votes": gold_votes, "gold_right": gold_right})
    return rows.filter(gold_votes > 0)
