"""The main entry point."""

from dataclasses import asdict, replace
from typing import Any

from spark_lax.api.model import Model
from spark_lax.api.result import Result
from spark_lax.core.shard import Vocabulary
from spark_lax.engines import table_of
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fitting.checks import failures_counted
from spark_lax.fitting.fitted import Fitted
from spark_lax.fitting.priors import as_prior, method_for, require_continuable, widened
from spark_lax.fitting.result_tables import ResultTables
from spark_lax.fitting.sharding import Sharding, vote_rows
from spark_lax.formats.model import ModelState
from spark_lax.methods import AUTO, DEFAULT, candidates_named
from spark_lax.methods.judging import FEWEST_GOLD_TASKS
from spark_lax.methods.solving import Request
from spark_lax.steps import Steps, log
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import Counting
from spark_lax.votes.spelling import text_of


def aggregate(
    votes: Any,
    *,
    method: str = DEFAULT,
    task_col: str = "task",
    worker_col: str = "worker",
    label_col: str = "label",
    time_col: str | None = None,
    group_col: str | None = None,
    gold: Any = None,
    prior: Model | None = None,
    shards: int | None = None,
    seed: int = 0,
    calibrate: bool = True,
    prior_col: str | None = None,
    positive: Any = None,
    scratch: PathLike | None = None,
    abstain: Any = None,
    min_votes: int = 1,
    repeats: str = "latest",
    **settings: Any,
) -> Result:
    """One label per task and one quality per worker, from a table with one row per vote.

    Args:
        votes: A Spark, pandas or Polars DataFrame, or a pyarrow Table. The results are of the same kind.
        time_col: Orders the tasks, and picks the latest of a worker's repeated votes.
        group_col: A per-task column, carried into `labels`. `bayes` also learns by it.
        gold: Known labels, as a table of task and label. They inform the qualities, and are kept.
        prior: An earlier model to continue from.
        shards: By default one for each 1,000,000 rows.
        calibrate: Temper `confidence` and, given 20 gold tasks or more, make it match the accuracy on them.
        prior_col: For `bayes`, a classifier's probability of `positive`, or its map of probabilities.
        scratch: A path for intermediate files, where Spark may not cache.
        abstain: Answers that are no votes, such as a refusal or an error.
        min_votes: A task with fewer gets no label.
        repeats: "all" shares a worker's one vote on a task among their answers, where "latest" keeps one.
        settings: The method's own, such as `alpha` and `beta`.
    """
    candidates, counting = candidates_named(method, settings), Counting.of(abstain, min_votes, repeats)
    table = table_of(votes, "votes")
    engine, columns = (
        table.engine,
        VoteColumns.of(table, task_col, worker_col, label_col, time_col, group_col, prior_col),
    )
    if prior_col is not None and not candidates[0].by_group:
        raise InputError(f"{method} cannot use prior_col. Use method='bayes'.")
    if prior is not None and not isinstance(prior, Model):
        raise InputError(f"prior is a {type(prior).__name__}. Give result.model, or what load_model returns.")
    if earlier := prior and as_prior(prior._state):
        candidates = [method_for(earlier)] if method == AUTO else candidates
        require_continuable(earlier, candidates[0])
    elif gold is None and not columns.gold:
        candidates = candidates_named(method, settings, has_gold=False)
    sharding, rows = Sharding(candidates, shards, seed), replace(vote_rows(table, columns, positive), counting=counting)
    known = None if gold is None else engine.table(gold, "gold")

    steps, cache = Steps(), engine.cache(scratch)
    with cache.released_on_error():
        with steps.step("shard", "Checking the votes and sharding them by task"):
            sharded = sharding.run(table, rows, known, cache, earlier.vocabulary if earlier else Vocabulary(()))
            candidates[0].check(sharded.vocabulary)
        with steps.step("fit", f"Learning the workers' qualities with {method}"):
            start = widened(earlier, sharded.vocabulary, engine).counts if earlier else None
            fitted = Fitted.of(sharded, columns, Request(candidates, start, calibrate))

    solution, summary = fitted.solution, fitted.summary()
    if method == AUTO and 0 < sharded.summary.gold_tasks < FEWEST_GOLD_TASKS:
        summary["warnings"].append(f"auto needs {FEWEST_GOLD_TASKS} gold tasks to choose, so it went by the table.")
    if method == "stacked" and not sharded.has_gold:
        summary["warnings"].append("stacked learns from gold, and has none. Give gold= (--gold).")
    summary["warnings"] += failures_counted(sharded.summary) if abstain is None else []
    for warning in summary["warnings"]:
        log.warning(warning)
    names = {f"{role}_col": name for role, name in columns.names.items()}
    summary["settings"] = {"method": method, **names, "seed": int(seed), **solution.method.settings}
    summary["settings"] |= {} if counting.is_plain else {**asdict(counting), "abstain": list(counting.abstain or ())}
    summary["timings"] = steps.seconds
    positive = None if positive is None else text_of(positive)
    state = ModelState(
        solution.method,
        solution.fit.counts,
        sharded.vocabulary,
        solution.calibration,
        columns.names,
        int(seed),
        positive,
        counting,
    )
    result = Result(ResultTables(fitted, table, rows, int(seed)), Model(engine, state), summary)
    if engine.name == "memory" and table is not votes and summary["rows_rejected"]:
        _ = result.rejected  # Now, as the user may go on to correct their frame in place.
    return result
