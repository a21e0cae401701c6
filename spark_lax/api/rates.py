"""`estimate_rates`"""

from dataclasses import replace
from typing import Any

from spark_lax import limits
from spark_lax.engines import table_of
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.evaluation.rates import RANDOM_GOLD, Rates
from spark_lax.fitting.checks import too_many_groups
from spark_lax.fitting.sharding import Sharding, vote_rows
from spark_lax.methods import AUTO, candidates_named
from spark_lax.methods.solving import Request
from spark_lax.steps import Steps, log
from spark_lax.votes.columns import VoteColumns, find_id
from spark_lax.votes.counting import Counting


def estimate_rates(
    votes: Any,
    gold: Any,
    *,
    by: str | None = None,
    differences: bool = False,
    method: str = AUTO,
    task_col: str = "task",
    worker_col: str = "worker",
    label_col: str = "label",
    time_col: str | None = None,
    abstain: Any = None,
    min_votes: int = 1,
    repeats: str = "latest",
    shards: int | None = None,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Any:
    """Each class's true share of the tasks that have votes: `label`, `rate`, and a 95% interval from `low` to `high`.

    The interval is valid however biased the judges are, provided that gold is a random sample of the tasks.

    Args:
        by: A per-task column to split by.
        differences: Give instead the `difference` between each value of `by` and each `other` one.
    """
    if differences and by is None:
        raise InputError("differences needs a column to split by. Name it with by= (--by).")
    names, counting = (task_col, worker_col, label_col, time_col), Counting.of(abstain, min_votes, repeats)
    rates = fit_rates(votes, gold, by, names, counting, method, shards, seed, scratch)
    return rates.engine.frame(
        rates.differences() if differences else rates.overall() if by is None else rates.by_group()
    )


def fit_rates(
    votes: Any,
    gold: Any,
    by: str | None,
    names: tuple[str, str, str, str | None],
    counting: Counting,
    method: str = AUTO,
    shards: int | None = None,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Rates:
    table, candidates = table_of(votes, "votes"), candidates_named(method, {}, has_gold=False)
    columns = VoteColumns.of(table, *names, None if by is None else find_id(table, by, "by").name)
    if gold is None and not columns.gold:
        raise InputError(f"Rates need gold= (--gold), to measure the judges' bias. {RANDOM_GOLD}")
    known = None if gold is None else table.engine.table(gold, "gold")
    with table.engine.cache(scratch) as cache, Steps().step("rates", "Estimating the classes' true shares"):
        rows = replace(vote_rows(table, columns), counting=counting)
        sharded = Sharding(candidates, shards, seed).run(table, rows, known, cache)
        if len(sharded.summary.groups) > limits.MAX_GROUPS:
            raise too_many_groups(str(by))
        log.warning(RANDOM_GOLD)
        return Rates.of(sharded, columns, Request(candidates))
