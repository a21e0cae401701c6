"""The main entry point."""

from collections.abc import Sequence
from typing import Any

from spark_lax.api.model import Model
from spark_lax.api.running import Run
from spark_lax.engines import table_of
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fitting.priors import as_prior, method_for, require_continuable
from spark_lax.fitting.sharding import Sharding, kind_rows
from spark_lax.formats.model import ModelState
from spark_lax.io.questions import QUESTION, melted
from spark_lax.methods import AUTO, DEFAULT, candidates_named
from spark_lax.methods.kinds import SINGLE, kind_named
from spark_lax.steps import Steps, log
from spark_lax.tables.crossing import crossed, crossed_name
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import EXCLUDED, Counting
from spark_lax.votes.spelling import text_of
from spark_lax.wording import listed


def aggregate(
    votes: Any,
    *,
    method: str = DEFAULT,
    task_col: str = "task",
    worker_col: str = "worker",
    label_col: str | list[str] = "label",
    time_col: str | None = None,
    group_col: Any = None,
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
    exclude: Any = None,
    question_col: str | None = None,
    kind: str = SINGLE,
    order: Sequence[Any] | None = None,
    max_labels: int | None = None,
    label_separator: str | None = None,
    decimal: str | None = None,
    **settings: Any,
) -> Any:
    """One label per task and one quality per worker, from a table with one row per vote.

    Args:
        votes: A Spark, pandas or Polars DataFrame, or a pyarrow Table. The results are of the same kind.
        time_col: Orders the tasks, and picks the latest of a worker's repeated votes.
        group_col: A per-task column, or a list of them to cross, carried into `labels`. `bayes` also learns by it.
        gold: Known labels, as a table of task and label. They inform the qualities, and are kept.
        prior: An earlier model to continue from.
        shards: By default one for each 1,000,000 rows.
        calibrate: Temper `confidence` and, given 20 gold tasks or more, make it match the accuracy on them.
        prior_col: For `bayes`, a classifier's probability of `positive`, or its map of probabilities.
        scratch: A path for intermediate files, where Spark may not cache.
        abstain: Answers that are no votes, such as a refusal or an error.
        min_votes: A task with fewer gets no label.
        repeats: "all" shares a worker's one vote on a task among their answers, where "latest" keeps one.
        exclude: Workers whose votes do not count.
        question_col: Each question gets its own classes and qualities. A list for `label_col` does the same.
        kind: "single", "multi" for sets of classes, "ordinal" or "numeric" (docs/answers.md).
        order: For "ordinal", the levels from low to high; numbers need none.
        max_labels: For "multi", the most classes that a task can get.
        label_separator: For "multi", what stands between the classes of an answer that is text.
        decimal: The decimal mark of numbers that are text, where they do not show it.
        settings: The method's own, such as `alpha` and `beta`.
    """
    kind_settings = {"order": order, "max_labels": max_labels, "label_separator": label_separator, "decimal": decimal}
    learner, counting = (
        kind_named(kind, kind_settings | (settings if kind != SINGLE else {})),
        Counting.of(abstain, min_votes, repeats, exclude),
    )
    candidates: list[Any] = [learner] if learner else candidates_named(method, settings)
    if learner and (method not in (DEFAULT, AUTO, kind) or prior is not None):
        raise InputError(f"The kind {kind} has its own method, which takes no prior. Leave method= and prior= out.")
    table = crossed(table_of(votes, "votes"), group_col := crossed_name(group_col))
    if isinstance(label_col, list | tuple):
        table, label_col, question_col = melted(table, label_col), "label", QUESTION
    names = task_col, worker_col, label_col, time_col, group_col, prior_col, question_col
    engine, columns = table.engine, VoteColumns.of(table, *names, takes_lists=bool(learner and learner.takes_lists))
    if prior_col is not None and not candidates[0].by_group:
        raise InputError(f"{method} cannot use prior_col. Use method='bayes'.")
    earlier = _priors(prior, columns)
    if earlier:
        candidates = [method_for(next(iter(earlier.values())))] if method == AUTO else candidates
        for state in earlier.values():
            require_continuable(state, candidates[0])
    elif gold is None and not columns.gold and not learner:
        candidates = candidates_named(method, settings, has_gold=False)
    sharding, rows = Sharding(candidates, shards, seed), kind_rows(table, columns, learner, counting, positive)
    known, steps, cache = None if gold is None else engine.table(gold, "gold"), Steps(), engine.cache(scratch)
    run = Run(method, candidates, calibrate, int(seed), None if positive is None else text_of(positive), steps)
    with cache.released_on_error():
        with steps.step("shard", "Checking the votes and sharding them by task"):
            sharded = sharding.by_question(
                table, rows, known, cache, {name: each.vocabulary for name, each in earlier.items()}
            )
        with steps.step("fit", f"Learning the workers' qualities with {kind if learner else method}"):
            result = run.of_questions(table, rows, sharded, earlier)
    if counting.exclude and EXCLUDED not in result.summary["rejected_by_reason"]:
        result.summary["warnings"].append(
            f"No vote is from an excluded worker ({listed(counting.exclude, 5)}). Check the ids."
        )
    for warning in result.summary["warnings"]:
        log.warning(warning)
    if engine.name == "memory" and not isinstance(votes, Table) and result.summary["rows_rejected"]:
        _ = result.rejected  # Now, as the user may go on to correct their frame in place.
    return result


def _priors(prior: Any, columns: VoteColumns) -> dict[str, ModelState]:
    if prior is None:
        return {}
    if not isinstance(prior, Model):
        raise InputError(f"prior is a {type(prior).__name__}. Give result.model, or what load_model returns.")
    if bool(prior.questions) != bool(columns.question):
        raise InputError(
            "Only one of the prior and the votes has questions. Give question_col=, or one of prior.questions."
        )
    return {question: as_prior(state) for question, state in prior._states.items()}
