"""Simulated votes with known truth, at any size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack, overload

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.api.sessions import session_optional
from spark_lax.core.crowd import Crowd
from spark_lax.engines import engine_for
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.require import require_number, require_seed, require_whole_number
from spark_lax.votes.columns import Column

_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Simulation:
    """A simulated crowd. With groups, `votes` and `truth` also have the column `group`.

    Attributes:
        votes: A row for each vote: `task`, `worker` and `label`.
        truth: A row for each task: `task` and its true `label`.
        workers: A row for each worker: `worker`, their `skill`, and their `favourite` class.
    """

    votes: Any
    truth: Any
    workers: Any


class CrowdArguments(TypedDict, total=False):
    tasks: int
    workers: int
    classes: int
    votes_per_task: int
    skill: tuple[float, float]
    long_tail: float
    class_bias: float
    groups: int
    group_gap: float
    seed: int


@overload
def simulate(**arguments: Unpack[CrowdArguments]) -> Simulation: ...
@overload
def simulate(spark: Any, **arguments: Unpack[CrowdArguments]) -> Simulation: ...
@session_optional
def simulate(
    spark: Any,
    *,
    tasks: int = 10_000,
    workers: int = 200,
    classes: int = 3,
    votes_per_task: int = 5,
    skill: tuple[float, float] = (0.3, 0.95),
    long_tail: float = 1.0,
    class_bias: float = 0.0,
    groups: int = 0,
    group_gap: float = 0.2,
    seed: int = 0,
) -> Simulation:
    """Makes the votes of a crowd whose truth is known. The same arguments give the same votes on either engine.

    Args:
        spark: A Spark session, for tables of any size. If it is left out, the tables are pandas frames.
        tasks: The number of tasks.
        workers: The number of workers.
        classes: The number of classes, which are the integers from 0.
        votes_per_task: The number of workers who vote on each task.
        skill: A worker's chance of answering right is drawn evenly from this range.
        long_tail: 0 spreads the work evenly. The higher it is, the more of the work a few workers do.
        class_bias: The chance that a worker gives their favourite class without looking.
        groups: The number of groups that the tasks fall into, if any.
        group_gap: How much more often class 1 is the truth in the last group than in the first.
        seed: Another seed gives another crowd.

    Returns:
        The votes, the truth and the workers.

    Raises:
        InputError: An argument is out of its range.

    Examples:
        >>> crowd = sl.simulate(tasks=100, votes_per_task=3)
        >>> crowd.votes.shape, crowd.truth.shape
        ((300, 3), (100, 2))
    """
    require_whole_number("tasks", tasks, 1, 10**12)
    require_whole_number("workers", workers, 1, 10**9)
    require_whole_number("classes", classes, 2, limits.MAX_CLASSES)
    require_whole_number("votes_per_task", votes_per_task, 1, workers)
    require_whole_number("groups", groups, 0, limits.MAX_GROUPS)
    if not isinstance(skill, tuple | list) or len(skill) != 2:
        raise InputError(f"skill is {skill!r}. Give the lowest and the highest, such as (0.3, 0.95).")
    require_number("The lowest skill", skill[0], 0, 1)
    require_number("The highest skill", skill[1], skill[0], 1)
    require_number("long_tail", long_tail, 0, 100)
    require_number("class_bias", class_bias, 0, 1)
    require_number("group_gap", group_gap, 0, 1)
    require_seed(seed)

    engine = engine_for(spark)
    crowd = Crowd(
        tasks=tasks,
        workers=workers,
        classes=classes,
        votes_per_task=votes_per_task,
        skill=(skill[0], skill[1]),
        long_tail=long_tail,
        class_bias=class_bias,
        groups=groups,
        group_gap=group_gap,
        seed=seed,
    )

    def frame(size: int, rows: Callable[[np.ndarray], pa.Table]) -> Any:
        starts = engine.numbers(-(-size // _ROWS_AT_ONCE)).map(lambda run: run * _ROWS_AT_ONCE)
        parts = starts.map(lambda start: rows(np.arange(start, min(start + _ROWS_AT_ONCE, size))))
        columns = [Column(field.name, field.type) for field in rows(np.arange(1)).schema]
        return engine.frame(Computed(engine, columns, lambda _: parts, size))

    return Simulation(
        frame(tasks * votes_per_task, crowd.vote_rows),
        frame(tasks, crowd.truth_rows),
        frame(workers, crowd.worker_rows),
    )
