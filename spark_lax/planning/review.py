"""The tasks on which more votes would help most."""

import heapq
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import combine_chunks, lists_of, to_numpy
from spark_lax.core.value_of_votes import VoteValue
from spark_lax.engines.base import Table, united
from spark_lax.engines.grouping import first_rows
from spark_lax.kinds.base import Kind
from spark_lax.pipeline.run import Run
from spark_lax.planning.candidates import MOST_VOTES_PER_TASK
from spark_lax.planning.queue import shown_queue
from spark_lax.require import require_whole_number
from spark_lax.votes.columns import Column

MOST_TASKS = 1_000_000
_NO_GAIN = 1e-9
# Among tasks with equal gains, these columns decide, as far as the labels have them.
_TIE_BREAKS = ("confidence", "votes", "task", "question")


def review_tasks(run: Run, tasks: int | None, budget: int | None) -> Table:
    """The best `tasks` for one more vote each or, given a `budget` of votes, those that should get some of them."""
    limits = {"The number of tasks to review": tasks, "budget": budget}
    for name, limit in limits.items():
        if limit is not None:
            require_whole_number(name, limit, 1, MOST_TASKS)
    most_votes = min(budget or 1, MOST_VOTES_PER_TASK)
    labeller = replace(next(iter(run.fits.values())).labeller, has_gold=False, has_corrections=False)
    extras = ["gold", *(column.name for column in labeller.kind.extra_columns(labeller))]
    columns = [column for column in labeller.columns if column.name not in extras]

    candidates = [
        fitted.labels()
        .parts([column.name for column in columns])
        .map(partial(_with_gains, fitted.kind, fitted.vote_value, most_votes, question))
        for question, fitted in run.fits.items()
    ]
    if run.has_questions:
        columns.insert(1, Column("question"))
    names = [column.name for column in columns]
    order = [("expected_gain", "descending"), *((name, "ascending") for name in _TIE_BREAKS if name in names)]
    best = first_rows(united(candidates), order, min(limit for limit in limits.values() if limit is not None))
    assert best is not None

    gains = to_numpy(combine_chunks(best["gains"]).flatten()).reshape(len(best), most_votes + 1)
    extra_votes = np.ones(len(best), np.int64) if budget is None else _spend(gains, budget)
    rows = best.select(names).append_column("expected_gain", pa.array(gains[np.arange(len(best)), extra_votes]))
    columns.append(Column("expected_gain", pa.float64()))
    if budget is not None:
        rows = rows.append_column("extra_votes", pa.array(extra_votes))
        columns.append(Column("extra_votes", pa.int64()))
    columns = [column for column in columns if column.name not in labeller.kind.hidden_columns]
    rows = rows.filter(extra_votes > 0).sort_by(order).select([column.name for column in columns])
    return shown_queue(run.votes.engine, rows, columns, run.votes.columns, run.tasks)


def _with_gains(kind: Kind[Any], value: VoteValue, most_votes: int, question: str, labels: pa.Table) -> pa.Table:
    """The tasks that can gain at all. For now, `expected_gain` is the most that each can gain for a vote."""
    gains = kind.gains(labels, value, most_votes)
    gain_per_vote = (gains[:, 1:] / np.arange(1, most_votes + 1)).max(axis=1)
    labels = labels.append_column("question", pa.repeat(question, len(labels)))
    labels = labels.append_column("gains", lists_of(gains))
    return labels.append_column("expected_gain", pa.array(gain_per_vote)).filter(gain_per_vote > _NO_GAIN)


def _spend(gains: np.ndarray, budget: int) -> np.ndarray:
    """Each task's extra votes, by always taking the step that gains most for each of its votes.

    A step can take several votes, because two can turn a label that one cannot.
    """
    extra_votes = [0] * len(gains)
    gains_by_task = gains.tolist()

    def best_step(task: int) -> tuple[float, int, int]:
        """The gain for each vote, negated for the heap; the task; and the number of votes."""
        spent = extra_votes[task]
        task_gains = gains_by_task[task]
        sizes = range(1, min(len(task_gains) - 1 - spent, budget) + 1)
        steps = [((task_gains[spent] - task_gains[spent + size]) / size, task, size) for size in sizes]
        return min(steps, default=(0.0, task, 0))

    heap = sorted(best_step(task) for task in range(len(gains)))
    while heap and budget and heap[0][0] < -_NO_GAIN:
        _, task, size = heapq.heappop(heap)
        if size <= budget:
            extra_votes[task] += size
            budget -= size
        heapq.heappush(heap, best_step(task))
    return np.array(extra_votes, np.int64)
