"""Labels from a model's weights as they stand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.answers.single import too_many_classes
from spark_lax.core.counts import Counts, Totals, WorkerCounts
from spark_lax.core.shard import Vocabulary
from spark_lax.core.vote import Weights
from spark_lax.engines.base import NoCache, Parts, Table
from spark_lax.engines.grouping import shards_for
from spark_lax.engines.tables import Computed
from spark_lax.fitting.priors import widened
from spark_lax.fitting.sharding import packed, vote_rows
from spark_lax.fitting.shards import VoteShards
from spark_lax.formats.model import ModelState
from spark_lax.methods.base import Method
from spark_lax.tables.labels import label_columns, label_rows, labels_table, shown_columns, typed_classes
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.rows import VoteRows


def predicted(state: ModelState, votes: Table, columns: VoteColumns) -> Any:
    """A frame of labels."""
    rows = replace(vote_rows(votes, replace(columns, gold=None), state.positive), counting=state.counting)
    is_native = votes.engine.name == "spark" and state.method.is_table_of_weights and state.counting.is_plain
    return (_natively if is_native else _by_shards)(state, votes, rows)


def _by_shards(state: ModelState, votes: Table, rows: VoteRows) -> Any:
    engine, columns, count = votes.engine, rows.columns, shards_for(votes.count())
    # Nothing would release Spark's cache.
    cache = NoCache() if engine.name == "spark" else engine.cache()
    parts, (summary, _) = packed(
        engine, votes.parts(columns.inputs).map(rows), None, count, state.seed, cache, None, rows.counting
    )
    state = _knowing(state, list(summary.class_votes), votes)
    shards = VoteShards(engine, parts, count, summary, state.vocabulary, cache, engine.driver_workers, 0)
    classes = typed_classes(state.vocabulary.classes, columns.label)

    def load(names: Sequence[str]) -> Parts[pa.Table]:
        return shards.map_shards(
            lambda shard, known: label_rows(
                shard, state.method.predict(shard, known), state.calibration, classes, names
            ),
            state.counts,
        )

    labels = Computed(engine, label_columns(columns.label.type, columns.group is not None), load)
    return engine.frame(labels_table(labels, columns))


def _natively(state: ModelState, votes: Table, rows: VoteRows) -> Any:
    """A join and a `groupBy`, which need no cache and no Python per vote."""
    from spark_lax.engines.spark import expressions, native_vote
    from spark_lax.engines.spark.frames import spark_type

    frame, columns = expressions.vote_frame(votes, rows), rows.columns
    counted = expressions.counted_rows(frame, state.seed)
    # Leaving out repeats takes a shuffle, which is needed here only if some label is new.
    for some in (frame.where(expressions.unusable_reason(frame).isNull()), counted):
        classes = [row[0] for row in some.select("label").distinct().take(limits.MAX_CLASSES + 1)]
        if set(classes) <= set(state.vocabulary.classes):
            break
    state = _knowing(state, classes, votes)
    typed_classes(state.vocabulary.classes, columns.label)
    weights_of = partial(_weights, state.method, state.counts.totals, state.vocabulary)
    weights = native_vote.weights_frame(votes.engine, state.counts, weights_of, state.vocabulary)
    newcomer = weights_of(Counts(pa.array([""]), np.zeros((1, len(state.counts.totals["workers"]))), {}))
    labels = native_vote.native_labels(
        counted, weights, newcomer, state.vocabulary, state.calibration, spark_type(columns.label), state.seed
    )
    return expressions.presented_frame(labels, shown_columns(columns))


def _knowing(state: ModelState, classes: list[str], votes: Table) -> ModelState:
    if len(classes) > limits.MAX_CLASSES:
        raise too_many_classes(classes)
    return widened(state, state.vocabulary.including(classes), votes.engine)


def _weights(method: Method, totals: Totals, vocabulary: Vocabulary, counts: Counts) -> Weights:
    return method.weights(WorkerCounts(counts.rows, totals, vocabulary))
