"""`estimate_rates`"""

from typing import Any

from spark_lax import limits
from spark_lax.engines import table_of
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.evaluation.rates import RANDOM_GOLD, Rates
from spark_lax.methods.base import AUTO
from spark_lax.methods.classes.registry import candidates_named
from spark_lax.methods.selection.selection import FitOptions
from spark_lax.sharding.checks import too_many_groups
from spark_lax.sharding.opening import VoteOptions, open_votes
from spark_lax.steps import Steps, log
from spark_lax.votes.columns import find_id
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
    options = VoteOptions(
        task_col=names[0],
        worker_col=names[1],
        label_col=names[2],
        time_col=names[3],
        group_col=None if by is None else find_id(table, by, "by").name,
        counting=counting,
        shards=shards,
        seed=seed,
        scratch=scratch,
    )
    opened = open_votes(table, options)
    columns = opened.columns
    if gold is None and not columns.gold:
        raise InputError(f"Rates need gold= (--gold), to measure the judges' bias. {RANDOM_GOLD}")
    gold_rows = None if gold is None else opened.known_labels(gold, "gold")
    with opened.new_cache() as cache, Steps().step("rates", "Estimating the classes' true shares"):
        sharded = opened.shard_one_question(cache, candidates, gold_rows)
        if len(sharded.summary.groups) > limits.MAX_GROUPS:
            raise too_many_groups(str(by))
        log.warning(RANDOM_GOLD)
        return Rates.of(sharded, columns, FitOptions(candidates))
