"""Which method suits these votes, by the evidence of the user's own gold tasks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from spark_lax.api.arguments import MethodName, Repeats
from spark_lax.api.frames import AnyTable
from spark_lax.api.summaries import MethodScore
from spark_lax.core.intervals import Z_95, share_interval
from spark_lax.core.passes import Passes
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.registry import METHODS, method_named
from spark_lax.methods.selection.cross_validation import HeldOutScore, cross_validate
from spark_lax.sharding.opening import VoteOptions, open_votes
from spark_lax.steps import Steps, announce
from spark_lax.votes.anonymous import require_worker_ids
from spark_lax.votes.counting import Counting

# Without groups, bayes is la-confusion with more passes. ebcc takes far fewer workers than the others.
_ONLY_ON_REQUEST = ("bayes", "ebcc")


def compare_methods(
    votes: AnyTable,
    gold: AnyTable,
    *,
    methods: Sequence[MethodName] | None = None,
    task_col: str | Sequence[str] = "task",
    worker_col: str = "worker",
    label_col: str = "label",
    time_col: str | None = None,
    shards: int | None = None,
    seed: int = 0,
    scratch: PathLike | None = None,
    abstain: Any = None,
    min_votes: int = 1,
    repeats: Repeats = "latest",
    exclude: Any = None,
) -> list[MethodScore]:
    """Compares the methods for single classes by two-fold cross-validation on gold tasks.

    Args:
        votes: A table with one row for each vote.
        gold: Known labels, as a table of task and label. Each is hidden from the fit that it scores.
        methods: The methods to compare. By default all but "bayes" and "ebcc".
        task_col: The column of tasks, or a list of columns that together name a task.
        worker_col: The column of workers.
        label_col: The column of answers.
        time_col: The column of times, which picks the latest of a worker's repeated votes.
        shards: The number of shards of whole tasks. By default there is one for each 1,000,000 rows.
        seed: Orders the tasks, settles ties, and deals the gold into folds.
        scratch: A path for Spark's intermediate files, on platforms where it may not cache.
        abstain: One or several answers that are no votes.
        min_votes: A task with fewer votes gets no label.
        repeats: Which of a worker's answers on one task count, as in `aggregate`.
        exclude: One or several workers whose votes do not count.

    Returns:
        Each method's accuracy with its 95% interval, the best first. `behind_best` is paired task by task, so its
        interval is tighter than those of the accuracies.

    Raises:
        InputError: A method is unknown, a column is missing, or no gold task has a vote.

    Examples:
        >>> crowd = sl.simulate(tasks=2000, workers=20)
        >>> scores = sl.compare_methods(crowd.votes, crowd.truth[:1000], methods=["majority", "la-twopass"])
        >>> [score["method"] for score in scores]
        ['la-twopass', 'majority']
    """
    names = [name for name in METHODS if name not in _ONLY_ON_REQUEST] if methods is None else list(methods)
    if not names:
        raise InputError("methods is empty. Name at least one, or leave it out to compare all.")
    candidates = [method_named(name, {}) for name in dict.fromkeys(names)]
    options = VoteOptions(
        task_col=task_col,
        worker_col=worker_col,
        label_col=label_col,
        time_col=time_col,
        counting=Counting.of(abstain, min_votes, repeats, exclude),
        shards=shards,
        seed=seed,
        scratch=scratch,
    )
    opened = open_votes(votes, options)
    require_worker_ids(opened.columns, "A comparison of methods")
    steps = Steps()
    with opened.new_cache() as cache:
        with steps.step("shard", "Checking the votes and sharding them by task"):
            sharded = opened.shard_one_question(cache, candidates, opened.known_labels(gold, "gold"))
        with steps.step("compare", f"Comparing {len(candidates)} methods on held-out gold"):
            scores = sharded.solve(partial(_score_all, candidates), None)
    announce(opened.option_warnings(sharded.summary.rejected))
    scores.sort(key=lambda score: -score.accuracy)
    return [_row_of(score, best=scores[0]) for score in scores]


def _score_all(candidates: Sequence[VotingMethod], passes: Passes) -> list[HeldOutScore]:
    # The fits themselves need not come to the driver.
    return [replace(cross_validate(passes, method), fold_counts=()) for method in candidates]


def _row_of(score: HeldOutScore, best: HeldOutScore) -> MethodScore:
    low, high = share_interval(float(score.right.sum()), score.tasks)
    behind, error = best.lead_over(score)
    return MethodScore(
        method=score.method.name,
        gold_tasks=score.tasks,
        accuracy=score.accuracy,
        accuracy_low=low,
        accuracy_high=high,
        behind_best=behind,
        behind_low=behind - Z_95 * error,
        behind_high=behind + Z_95 * error,
    )
