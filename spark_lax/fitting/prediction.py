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
from spark_lax.engines.base import Engine, NoCache, Parts, Table
from spark_lax.engines.grouping import shards_for
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.fitting.fitted_kind import FittedKind, read_answers
from spark_lax.fitting.packing import NO_QUESTION, Packing
from spark_lax.fitting.priors import widened
from spark_lax.fitting.sharding import kind_rows
from spark_lax.fitting.shards import VoteShards
from spark_lax.formats.model import ModelState, QuestionStates
from spark_lax.methods.base import Method
from spark_lax.methods.kinds.base import Kind
from spark_lax.tables.labels import label_columns, label_rows, labels_table, shown_columns, typed_classes
from spark_lax.tables.questions import all_questions
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.rows import VoteRows
from spark_lax.wording import listed


def predicted(state: ModelState | QuestionStates, votes: Table, columns: VoteColumns) -> Any:
    """A frame of labels."""
    states = state.each if isinstance(state, QuestionStates) else {NO_QUESTION: state}
    first, engine = next(iter(states.values())), votes.engine
    kind = first.method if isinstance(first.method, Kind) else None
    rows = kind_rows(votes, replace(columns, gold=None), kind, first.counting, first.positive)
    is_plain = first is state and not kind and first.method.is_table_of_weights and first.counting.is_plain
    if engine.name == "spark" and is_plain:
        return _natively(first, votes, rows)
    # Nothing would release Spark's cache.
    cache, count = NoCache() if engine.name == "spark" else engine.cache(), shards_for(votes.count())
    packed = Packing(first.seed, first.counting, is_open=bool(kind)).run(
        engine, votes.parts(columns.inputs).map(rows), None, count, cache
    )
    asked = {question: each for question, each in packed.items() if each[1].summary.votes}
    if unknown := sorted(asked.keys() - states.keys()):
        raise InputError(f"The model knows the questions {listed(states)}, and not {listed(unknown)}. Leave those out.")
    tables = {}
    for question, (parts, found) in (asked or {next(iter(states)): packed[NO_QUESTION]}).items():
        own = states[question]
        shards = VoteShards(engine, parts, count, found.summary, own.vocabulary, cache, engine.driver_workers, 0)
        tables[question] = (_of_kind if kind else _of_classes)(own, shards, rows.columns)
    return engine.frame(all_questions(tables, columns.question) if columns.question else tables[NO_QUESTION])


def _of_kind(state: ModelState, shards: VoteShards, columns: VoteColumns) -> Table:
    shards, reading = read_answers(shards, state.method, columns.label)
    shards.parts.map(lambda _: 0).total(sum)  # A bad answer is refused here, and not from inside a later Spark job.
    counts: Any = widened(state, state.vocabulary.including(reading.vocabulary.classes), shards.engine).counts
    return FittedKind(shards, columns, state.method, reading, counts).shown_labels()


def _of_classes(state: ModelState, shards: VoteShards, columns: VoteColumns) -> Table:
    state = _knowing(state, list(shards.summary.class_votes), shards.engine)
    shards, classes = (
        replace(shards, vocabulary=state.vocabulary),
        typed_classes(state.vocabulary.classes, columns.label),
    )
    method, calibration = state.method, state.calibration

    def load(names: Sequence[str]) -> Parts[pa.Table]:
        return shards.map_shards(
            lambda shard, known: label_rows(shard, method.predict(shard, known), calibration, classes, names),
            state.counts,
        )

    made = label_columns(columns.label.type, bool(columns.group), method.task_columns)
    return labels_table(Computed(shards.engine, made, load), columns, *method.task_columns)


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
    state = _knowing(state, classes, votes.engine)
    typed_classes(state.vocabulary.classes, columns.label)
    weights_of = partial(_weights, state.method, state.counts.totals, state.vocabulary)
    weights = native_vote.weights_frame(votes.engine, state.counts, weights_of, state.vocabulary)
    newcomer = weights_of(Counts(pa.array([""]), np.zeros((1, len(state.counts.totals["workers"]))), {}))
    labels = native_vote.native_labels(
        counted, weights, newcomer, state.vocabulary, state.calibration, spark_type(columns.label), state.seed
    )
    return expressions.presented_frame(labels, shown_columns(columns))


def _knowing(state: ModelState, classes: list[str], engine: Engine) -> ModelState:
    if len(classes) > limits.MAX_CLASSES:
        raise too_many_classes(classes)
    return widened(state, state.vocabulary.including(classes), engine)


def _weights(method: Method, totals: Totals, vocabulary: Vocabulary, counts: Counts) -> Weights:
    return method.weights(WorkerCounts(counts.rows, totals, vocabulary))
