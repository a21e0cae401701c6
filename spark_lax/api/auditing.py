"""`audit`"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spark_lax.engines import table_of
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.fairness.audit.run import AuditOptions, run_audit
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.parity.summary import TRADE_OFF_EPSILONS
from spark_lax.fairness.reliability import describe_gap, measured_gaps
from spark_lax.fairness.summaries import AuditSummary
from spark_lax.report.display import summary_html
from spark_lax.require import require_number, require_seed
from spark_lax.sharding.crossing import crossed, crossed_name
from spark_lax.steps import announce

if TYPE_CHECKING:
    from spark_lax.report.html import Page


@dataclass(frozen=True, repr=False)
class Audit:
    """What `audit` returns.

    Attributes:
        summary: The groups' rates, each criterion's gap with its interval, and what closing it would cost.
        workers: One row per worker: the `gap` between their highest and lowest group with a 95% interval, and the
            `excess_gap` that the labels of the same tasks do not have. None without votes.
    """

    summary: AuditSummary
    workers: Any

    def __repr__(self) -> str:
        summary = self.summary
        text = f"gap {summary['gap']:.4f}, 95% interval {summary['gap_low']:.4f} to {summary['gap_high']:.4f}"
        measured = measured_gaps(summary)
        if measured:
            text = f"{describe_gap(measured[0])} In positive rates: {text}"
        return f"<Audit: {text}>"

    def report(self) -> "Page":
        """Returns the audit as one page of HTML. Gaps that were measured on a truth come first."""
        from spark_lax.report.audit import audit_sheet  # Matplotlib is slow to load.

        return audit_sheet(self.summary)

    def _repr_html_(self) -> str:
        return summary_html(repr(self), "group", self.summary["groups"], self.summary["warnings"])


def audit(
    labels: Any,
    *,
    group_col: str | Sequence[str],
    positive: Any,
    votes: Any = None,
    truth: Any = None,
    task_col: str | None = None,
    worker_col: str = "worker",
    label_col: str | None = None,
    score_col: str | None = None,
    time_col: str | None = None,
    epsilons: Sequence[float] = TRADE_OFF_EPSILONS,
    epsilon: float = 0.05,
    skill_margin: float = 0.1,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Audit:
    """Measures the gaps between groups, and what closing them would cost. No label is changed.

    A gap's 95% interval is Newcombe's (1998), with Bonferroni's correction for all pairs of groups. The diagnostics
    are the bounds and conditions of Singer et al.

    Args:
        labels: `result.labels`, or any table with one row per task. Costs need probabilities or a score.
        group_col: The column of groups, or a list of columns to cross.
        positive: The class whose rates are compared.
        votes: The votes behind the labels. They give each worker's own gap, and the diagnostics.
        truth: A table of known labels. It gives the true gaps in error rates, errors by group and measured costs.
            Without it the gaps in error rates are only expected ones, and a warning says so.
        task_col: The column of task ids, in every table. By default it is that of `aggregate`, or `task`.
        worker_col: The column of workers in `votes`.
        label_col: The column of labels, in every table. By default it is that of `aggregate`, or `label`.
        score_col: The column of P(positive). By default that comes from `probabilities`, or else from a column
            `score`, provided that it agrees with the labels.
        time_col: The column of `votes` that tells which of a worker's repeated votes is the latest.
        epsilons: The limits on parity whose costs are listed in `trade_off`.
        epsilon: The limit at which the criteria are compared.
        skill_margin: How far above or below one half a worker's accuracy must be to count as good or bad in the
            diagnostics.
        seed: Decides among tasks whose scores are equal.
        scratch: On Spark, a folder for working copies, where the cache cannot be used.

    Returns:
        The summary, the workers' gaps and a report.

    Raises:
        InputError: A column is missing, a task has two rows, there are fewer than two groups, `positive` is no class,
            or the truth or the votes match no task.

    Examples:
        >>> import spark_lax as sl
        >>> crowd = sl.simulate(tasks=1000, classes=2, groups=2)
        >>> result = sl.aggregate(crowd.votes, group_col="group")
        >>> summary = sl.audit(result.labels, group_col="group", positive=1, truth=crowd.truth).summary
        >>> summary["highest_group"], summary["gap_low"] > 0
        ('g1', True)
        >>> summary["measured_gaps"]["opportunity"]["measure"]
        'true_positive_rate'
    """
    for limit in (*epsilons, epsilon):
        require_number("epsilon", limit, 0, 1)
    require_number("skill_margin", skill_margin, 0.001, 0.5)
    require_seed(seed)
    group_name = crossed_name(group_col)
    table = crossed(table_of(labels, "labels"), group_name)
    engine = table.engine
    columns = ScoreColumns.of(
        table, group_name, positive, task_col=task_col, label_col=label_col, score_col=score_col, if_no_score="look"
    )
    options = AuditOptions(
        truth=None if truth is None else engine.table(truth, "truth"),
        votes=None if votes is None else engine.table(votes, "votes"),
        worker_col=worker_col,
        time_col=time_col,
        epsilon=epsilon,
        epsilons=epsilons,
        skill_margin=skill_margin,
        seed=int(seed),
        learnt_by_group=None,
    )
    with engine.cache(scratch) as cache:
        summary, workers, warnings = run_audit(table, columns, options, cache)
    summary["warnings"] = announce(warnings)
    # The command line works on tables, and gets one back.
    return Audit(summary, workers if workers is None or isinstance(labels, Table) else engine.frame(workers))
