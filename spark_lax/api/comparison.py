"""Which method suits these votes, by the evidence of the user's own gold tasks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spark_lax.core.intervals import Z_95, share_interval
from spark_lax.engines import table_of
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fitting.sharding import Sharding, vote_rows
from spark_lax.methods import METHODS, method_named
from spark_lax.methods.judging import judge
from spark_lax.steps import Steps
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import Counting


def compare_methods(
    votes: Any,
    gold: Any,
    *,
    methods: Sequence[str] | None = None,
    task_col: str = "task",
    worker_col: str = "worker",
    label_col: str = "label",
    time_col: str | None = None,
    shards: int | None = None,
    seed: int = 0,
    scratch: PathLike | None = None,
    abstain: Any = None,
    min_votes: int = 1,
    repeats: str = "latest",
) -> list[dict[str, Any]]:
    """Each method's accuracy on gold tasks held out from its fit, best first, with 95% intervals.

    `behind_best` is paired task by task, so its interval is tighter than those of the accuracies.
    """
    # Without groups, bayes is la-confusion with more passes; ebcc takes far fewer workers than the others.
    names = (
        [name for name in METHODS if name not in ("bayes", "ebcc")] if methods is None else list(dict.fromkeys(methods))
    )
    if not names:
        raise InputError("methods is empty. Name at least one, or leave it out to compare all.")
    candidates = [method_named(name, {}) for name in names]
    table, steps = table_of(votes, "votes"), Steps()
    own_rows = vote_rows(table, VoteColumns.of(table, task_col, worker_col, label_col, time_col))
    own_rows = replace(own_rows, counting=Counting.of(abstain, min_votes, repeats))
    with table.engine.cache(scratch) as cache:
        with steps.step("shard", "Checking the votes and sharding them by task"):
            sharded = Sharding(candidates, shards, seed).run(table, own_rows, table.engine.table(gold, "gold"), cache)
        with steps.step("compare", f"Comparing {len(names)} methods on held-out gold"):
            verdicts = sharded.solve(
                lambda passes: [replace(judge(passes, method), fits=()) for method in candidates], None
            )
    verdicts.sort(key=lambda verdict: -verdict.accuracy)
    rows = []
    for verdict in verdicts:
        low, high = share_interval(float(verdict.right.sum()), verdict.tasks)
        behind, error = verdicts[0].lead_over(verdict)
        rows.append(
            {"method": verdict.method.name, "gold_tasks": verdict.tasks}
            | {"accuracy": verdict.accuracy, "accuracy_low": low, "accuracy_high": high}
            | {"behind_best": behind, "behind_low": behind - Z_95 * error, "behind_high": behind + Z_95 * error}
        )
    return rows
