"""From a fit to the evidence about each worker: their votes by answer and label, and their record on gold."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import AGREED, VOTES, Counts, WorkerCounts
from spark_lax.core.passes import GoldHidden
from spark_lax.core.shard import Shard
from spark_lax.core.tallies import tally_rows
from spark_lax.core.vote import final_labels
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.tables import of_parts
from spark_lax.kinds.base import Fitted
from spark_lax.kinds.classes.accuracy import yardstick_of_review
from spark_lax.kinds.classes.workers import TALLY_COLUMNS, Review, worker_rows
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.peer_review import REVIEW_COLUMNS, review_votes


def fitted_tallies(fitted: Fitted[VotingMethod]) -> Table:
    """See `core.tallies`. A cell can have a row for each shard. They are made once, and held in the cache."""
    if "tallies" not in fitted.memo:
        solution = fitted.solution
        rows = fitted.shards.map_shards(partial(_tally_rows, solution.method), solution.deciding_counts)
        fitted.memo["tallies"] = of_parts(fitted.shards.engine, TALLY_COLUMNS, fitted.shards.cache.persist(rows))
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
        review=_review(fitted),
        abstained=abstentions,
    )


def decided_labels(method: VotingMethod, shard: Shard, counts: WorkerCounts) -> np.ndarray:
    return final_labels(shard, method.decide(shard, counts))


def _review(fitted: Fitted[VotingMethod]) -> Review:
    # The review's rows are narrow, so the limits that a method with confusion matrices sets do not apply to them.
    engine = fitted.shards.engine
    shards = replace(fitted.shards, driver_limit=engine.driver_workers, row_width=len(REVIEW_COLUMNS), refusal=None)
    # Gold that was picked for being hard or easy would move every worker's accuracy.
    counts = review_votes(GoldHidden(shards, None) if fitted.solution.skewed_gold else shards)
    yardstick = yardstick_of_review(counts.totals, max(shards.vocabulary.class_count, 2))
    return Review(count_parts(engine, counts).map(_review_rows), yardstick)


def _review_rows(counts: Counts) -> pa.Table:
    return pa.table({"worker": counts.workers, **dict(zip(REVIEW_COLUMNS, counts.rows.T, strict=True))})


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
