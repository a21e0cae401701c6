"""One task's votes, each with its weight."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import index_in
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Table
from spark_lax.engines.tables import of_rows
from spark_lax.errors import InputError
from spark_lax.kinds.base import Kind
from spark_lax.methods.base import Method
from spark_lax.pipeline.run import Run
from spark_lax.sharding.naming import under_user_names
from spark_lax.sharding.questions import all_questions
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.keys import text_of_task


def explain_task(run: Run, task: Any) -> Table:
    """The heaviest vote first. With questions, those on each question that the task has."""
    task_text = text_of_task(task, run.votes.columns.task)
    tables = {}
    for question, fitted in run.fits.items():
        find_votes = partial(votes_on, task_text, fitted.kind, fitted.solution.method, fitted.columns.label)
        votes = fitted.shards.gather(find_votes, fitted.solution.fit.counts, pa.concat_tables)
        if len(votes):
            tables[question] = _shown(run, votes, fitted.columns)
    if not tables:
        raise InputError(f"Task '{task}' has no vote that counts. Check its spelling, and the rejected rows.")
    return all_questions(tables, run.votes.columns.question)


def votes_on(task: str, kind: Kind[Any], method: Method, label: Column, shard: Shard, counts: WorkerCounts) -> pa.Table:
    """The `worker`, `label` and `weight` of each vote on the task. `label` is the user's column of answers."""
    votes = np.flatnonzero(shard.task == index_in(pa.array([task]), shard.tasks)[0])
    weights = np.zeros(0)
    if len(votes):
        weights = shard.times_share(method.vote_weights(shard, counts))[votes]
    answers = kind.vote_answers(label, shard, votes)
    return pa.table({"worker": shard.workers.take(shard.worker[votes]), "label": answers, "weight": weights})


def _shown(run: Run, votes: pa.Table, columns: VoteColumns) -> Table:
    label = run.kind.label_columns(columns.label)[0]
    heaviest_first = votes.sort_by([("weight", "descending"), ("worker", "ascending")])
    table = of_rows(run.votes.engine, [Column("worker"), label, Column("weight", pa.float64())], heaviest_first)
    user_columns = {"worker": columns.worker, "label": label.named(columns.label.name)}
    return under_user_names(table, user_columns, is_sorted=False)
