"""The main entry point."""

from typing import Any

from pyspark.sql import DataFrame

from spark_lax.core.shard import Space
from spark_lax.core.survey import REPEAT
from spark_lax.core.text import text_of
from spark_lax.engine import count_frames
from spark_lax.engine.files import PathLike
from spark_lax.engine.hold import Holder
from spark_lax.engine.layout import GOLD_COL, Layout
from spark_lax.engine.rejects import rejected_table
from spark_lax.engine.rows import engine_columns, engine_rows, known_labels
from spark_lax.engine.steps import Steps, log
from spark_lax.errors import InputError
from spark_lax.fitting.fitted import Fitted
from spark_lax.fitting.model import Learnt, Model, as_prior
from spark_lax.fitting.result import Result
from spark_lax.fitting.sharding import Sharding
from spark_lax.methods import AUTO, candidates_named
from spark_lax.methods.judging import FEWEST_GOLD_TASKS


def aggregate(
    votes: DataFrame,
    *,
    method: str = "la-twopass",
    task_col: str = "task",
    worker_col: str = "worker",
    label_col: str = "label",
    time_col: str | None = None,
    group_col: str | None = None,
    gold: DataFrame | None = None,
    prior: Model | None = None,
    shards: int | None = None,
    seed: int = 0,
    calibrate: bool = True,
    prior_col: str | None = None,
    positive: Any = None,
    scratch: PathLike | None = None,
    **settings: Any,
) -> Result:
    """One label per task and one quality per worker, from a table with one row per vote.

    Args:
        time_col: Orders the tasks, and picks the latest of a worker's repeated votes.
        group_col: A per-task column, carried into `labels`. `bayes` also learns by it.
        gold: Known labels, as a table of task and label. They inform the qualities, and are kept.
        prior: An earlier model to continue from.
        shards: By default one for each 1,000,000 rows.
        calibrate: Given 20 gold tasks or more, make `confidence` match the accuracy on them.
        prior_col: For `bayes`, a classifier's probability of `positive`, or its map of probabilities.
        scratch: A path for intermediate files, where Spark may not cache.
        settings: The method's own, such as `alpha` and `beta`.
    """
    candidates = candidates_named(method, settings)
    layout = Layout.of(votes, task_col, worker_col, label_col, time_col, group_col, prior_col)
    if prior_col is not None and not candidates[0].by_group:
        raise InputError(f"{method} cannot use prior_col. Use method='bayes'.")
    earlier = None if prior is None else as_prior(prior, candidates[0])
    if prior is not None or (gold is None and GOLD_COL not in votes.columns):
        candidates = candidates[:1]
    sharding = Sharding(layout, candidates, shards, seed)
    gold_rows = None if gold is None else known_labels(gold, layout.task, layout.label, "gold")
    rows = engine_rows(votes, layout, positive)

    steps, holder = Steps(), Holder(votes.sparkSession, scratch)
    with holder.released_on_error():
        with steps.step("shard", "Checking the votes and sharding them by task"):
            sharded = sharding.run(rows, gold_rows, holder, earlier.space if earlier else Space(()))
            candidates[0].check(sharded.space)
        with steps.step("fit", f"Learning the workers' qualities with {method}"):
            start = earlier.within(sharded.space).counts if earlier else None
            fitted = Fitted.of(sharded, layout, candidates, start, judged=calibrate or method == AUTO)

    solution, survey = fitted.solution, sharded.survey
    learnt = Learnt(
        solution.method,
        count_frames.lasting(solution.fit.counts),
        sharded.space,
        solution.calibration,
        layout.names,
        int(seed),
        None if positive is None else text_of(positive),
    )
    summary = fitted.summary()
    if method == AUTO and 0 < survey.gold_tasks < FEWEST_GOLD_TASKS:
        summary["warnings"].append(f"auto needs {FEWEST_GOLD_TASKS} gold tasks to choose, so it used la-confusion.")
    for warning in summary["warnings"]:
        log.warning(warning)
    columns = {f"{role}_col": name for role, name in layout.names.items()}
    summary["settings"] = {"method": method, **columns, "seed": int(seed), **solution.method.settings}
    summary["timings"] = steps.seconds
    repeating = sharded.repeating_tasks() if REPEAT in survey.rejected else None
    rejected = rejected_table(votes, engine_columns(votes, layout, positive), seed, survey.rejected, repeating)
    return Result(fitted, Model(votes.sparkSession, learnt), rejected, summary)
