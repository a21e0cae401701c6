"""Labels from a model's counts as they stand."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spark_lax import limits
from spark_lax.engines.base import NoCache, Table
from spark_lax.engines.grouping import shards_for
from spark_lax.errors import InputError
from spark_lax.features.fitting import apply_features
from spark_lax.formats.model import ModelState
from spark_lax.kinds.base import Labeller, parse_answers
from spark_lax.pipeline.native_prediction import can_predict_natively, predict_natively
from spark_lax.pipeline.priors import extend_vocabulary
from spark_lax.pipeline.run import shown_labels
from spark_lax.sharding.opening import Votes
from spark_lax.sharding.questions import all_questions
from spark_lax.sharding.shards import VoteShards
from spark_lax.sharding.shuffle import NO_QUESTION, shuffle_votes
from spark_lax.sharding.task_table import TaskTable
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.hints import too_many_classes
from spark_lax.wording import listed


def predict_labels(states: Mapping[str, ModelState], votes: Votes, tasks: TaskTable | None = None) -> Any:
    """A frame of labels. `states` has the model of each question."""
    engine = votes.engine
    first_question = next(iter(states))
    if tasks is None and can_predict_natively(states[first_question], votes):
        return predict_natively(states[first_question], votes)

    # A frame of predictions has no `release`, so nothing would free Spark's cache.
    cache = NoCache() if engine.name == "spark" else engine.cache()
    shard_count = shards_for(votes.table.count() * votes.rows.answers.size)
    shuffled = shuffle_votes(votes.table, votes.rows, shard_count=shard_count, seed=votes.options.seed, cache=cache)
    answered = {question: votes_on_it for question, votes_on_it in shuffled.items() if votes_on_it.summary.votes}
    if unknown := sorted(answered.keys() - states.keys()):
        raise InputError(f"The model knows the questions {listed(states)}, and not {listed(unknown)}. Leave those out.")
    if not answered:
        # The result has no rows, but it has its columns.
        answered = {first_question: shuffled[NO_QUESTION]}

    tables = {}
    for question, votes_on_it in answered.items():
        shards = VoteShards(
            engine=engine,
            parts=votes_on_it.shards,
            count=shard_count,
            summary=votes_on_it.summary,
            vocabulary=states[question].vocabulary,
            cache=cache,
            driver_limit=engine.driver_workers,
            row_width=0,
        )
        tables[question] = _label_question(states[question], shards, replace(votes.columns, question=None), tasks)
    labels = all_questions(tables, votes.columns.question)
    return engine.frame(tasks.attach(labels, tasks.kept) if tasks else labels)


def _label_question(state: ModelState, shards: VoteShards, columns: VoteColumns, tasks: TaskTable | None) -> Table:
    assert state.kind
    if len(shards.summary.class_votes) > limits.MAX_CLASSES:
        raise too_many_classes(list(shards.summary.class_votes))
    shards, parser = parse_answers(state.kind, shards, columns.label)
    if parser.parse:
        # This refuses a bad answer now, and not from inside a later Spark job.
        shards.parts.map(lambda _: 0).reduce(sum)
    labeller = Labeller(
        kind=state.kind,
        method=state.method,
        calibration=state.calibration,
        label=columns.label,
        has_groups=columns.group is not None,
        is_prediction=True,
    )
    counts = extend_vocabulary(state, shards.vocabulary, shards.engine).counts
    if state.features and tasks and tasks.features:
        labeller, shards = apply_features(state, labeller, shards, counts, tasks)
    return shown_labels(labeller.table(shards, counts), labeller, columns)
