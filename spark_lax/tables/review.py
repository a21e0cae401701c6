"""The tasks on which more votes would help most."""

import heapq
import math
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import map_entries, mask, numbers
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import first_rows
from spark_lax.engines.tables import of_rows
from spark_lax.methods.la_onepass import TYPICAL_QUALITY
from spark_lax.require import require_whole_number
from spark_lax.votes.columns import Column

MOST_TASKS = 1_000_000
MOST_VOTES_A_TASK = 7
_NOTHING = 1e-9
_ORDER = [("expected_gain", "descending"), *((name, "ascending") for name in ("confidence", "votes", "task"))]


def worth_more_votes(labels: Table, classes: int, tasks: int | None, budget: int | None) -> Table:
    """`expected_gain` is the rise in the chance that the label is right, after typical workers' `extra_votes`."""
    limits = {"The number of tasks to review": tasks, "budget": budget}
    for name, limit in limits.items():
        require_whole_number(name, 1 if limit is None else limit, 1, MOST_TASKS)
    most = min(budget or 1, MOST_VOTES_A_TASK)
    gaining = labels.parts(labels.names).map(partial(_with_best_rate, classes, most))
    ranked = first_rows(gaining, _ORDER, min(filter(None, limits.values())))
    assert ranked is not None
    gains = _gains(classes, most, ranked)
    votes = np.ones(len(ranked), np.int64) if budget is None else _spent(gains, budget)
    ranked = ranked.drop_columns("expected_gain").append_column("extra_votes", pa.array(votes))
    ranked = ranked.append_column("expected_gain", pa.array(gains[np.arange(len(votes)), votes])).filter(votes > 0)
    made = [Column("expected_gain", pa.float64()), Column("extra_votes", pa.int64())]
    return of_rows(labels.engine, [*labels.columns, *made], ranked.sort_by(_ORDER))


def _with_best_rate(classes: int, most: int, labels: pa.Table) -> pa.Table:
    rate = (_gains(classes, most, labels)[:, 1:] / np.arange(1, most + 1)).max(axis=1)
    return labels.append_column("expected_gain", pa.array(rate)).filter(rate > _NOTHING)


def _gains(classes: int, most: int, labels: pa.Table) -> np.ndarray:
    """[task, number of votes]: over each rival and each way that the votes can fall, how far it would then lead."""
    task, names, chances = map_entries(labels["probabilities"])
    rivals = mask(pc.not_equal(names, labels["label"].take(task)))
    task, rival = task[rivals], numbers(chances)[rivals]
    own, right, wrong = (
        numbers(labels["confidence"])[task],
        TYPICAL_QUALITY,
        (1 - TYPICAL_QUALITY) / max(classes - 1, 1),
    )
    gains = np.zeros((len(labels), most + 1))
    for votes in range(1, most + 1):
        for theirs in range(1, votes + 1):
            for ours in range(min(theirs, votes - theirs + 1)):
                others = max(1 - right - wrong, 0) ** (votes - theirs - ours)
                if ways := math.comb(votes, theirs) * math.comb(votes - theirs, ours) * others:
                    lead = rival * (right**theirs * wrong**ours) - own * (wrong**theirs * right**ours)
                    gains[:, votes] += ways * np.bincount(task, np.maximum(lead, 0), len(labels))
    return np.minimum(gains, 1 - numbers(labels["confidence"])[:, None])


def _spent(gains: np.ndarray, budget: int) -> np.ndarray:
    """Always the step that gains most for each of its votes. One can take several, as two can turn what one cannot."""
    votes, rows = [0] * len(gains), gains.tolist()

    def best_step(task: int) -> tuple[float, int, int]:
        had, row = votes[task], rows[task]
        steps = range(1, min(len(row) - 1 - had, budget) + 1)
        return min((((row[had] - row[had + step]) / step, task, step) for step in steps), default=(0.0, task, 0))

    waiting = sorted(map(best_step, range(len(rows))))
    while waiting and budget and waiting[0][0] < -_NOTHING:
        _, task, step = heapq.heappop(waiting)
        if step <= budget:
            votes[task], budget = votes[task] + step, budget - step
        heapq.heappush(waiting, best_step(task))
    return np.array(votes, np.int64)
