"""Prediction as a Spark join and `groupBy`, which need no cache and no Python for each vote."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.counts import Counts, Totals, WorkerCounts
from spark_lax.core.shard import Vocabulary
from spark_lax.core.vote import Weights
from spark_lax.formats.model import ModelState
from spark_lax.kinds.classes.labels import shown_columns, typed_classes
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.pipeline.priors import extend_vocabulary
from spark_lax.sharding.opening import Votes
from spark_lax.votes.hints import too_many_classes


def can_predict_natively(state: ModelState, votes: Votes) -> bool:
    is_weighted_vote = isinstance(state.method, VotingMethod) and state.method.is_table_of_weights
    has_plain_votes = state.counting.is_plain and not votes.columns.question and not votes.columns.task.parts
    return votes.engine.name == "spark" and is_weighted_vote and has_plain_votes


def predict_natively(state: ModelState, votes: Votes) -> Any:
    from spark_lax.engines.spark import expressions, native_vote
    from spark_lax.engines.spark.frames import spark_type

    rows = expressions.vote_frame(votes.table, votes.rows)
    counted = expressions.counted_rows(rows, state.seed)
    classes = _classes_in(rows.where(expressions.unusable_reason(rows).isNull()))
    if not set(classes) <= set(state.vocabulary.classes):
        # A new class may occur only in repeats. Leaving those out takes a shuffle, so it is done only here.
        classes = _classes_in(counted)
    if len(classes) > limits.MAX_CLASSES:
        raise too_many_classes(classes)
    state = extend_vocabulary(state, state.vocabulary.including(classes), votes.engine)
    label = votes.columns.label
    typed_classes(state.vocabulary.classes, label)

    weights_of = partial(_weights, state.method, state.counts.totals, state.vocabulary)
    weights = native_vote.weights_frame(votes.engine, state.counts, weights_of, state.vocabulary)
    newcomer = weights_of(Counts(pa.array([""]), np.zeros((1, len(state.counts.totals["workers"]))), {}))
    labels = native_vote.native_labels(
        counted, weights, newcomer, state.vocabulary, state.calibration, spark_type(label), seed=state.seed
    )
    return expressions.frame_with_user_names(labels, shown_columns(votes.columns))


def _classes_in(rows: Any) -> list[str]:
    return [row[0] for row in rows.select("label").distinct().take(limits.MAX_CLASSES + 1)]


def _weights(method: VotingMethod, totals: Totals, vocabulary: Vocabulary, counts: Counts) -> Weights:
    return method.weights(WorkerCounts(counts.rows, totals, vocabulary))
