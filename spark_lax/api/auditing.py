"""`audit`"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from spark_lax.api.frames import AnyTable
from spark_lax.api.labelled import open_labels
from spark_lax.api.result import Result
from spark_lax.api.saving import Contents, Destination, OutputFormat
from spark_lax.engines.base import Engine
from spark_lax.engines.files import PathLike
from spark_lax.fairness.audit.run import AuditOptions, run_audit
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.parity.summary import TRADE_OFF_EPSILONS
from spark_lax.fairness.reliability import describe_gap, measured_gaps
from spark_lax.fairness.summaries import AuditSummary
from spark_lax.report.display import summary_html
from spark_lax.require import require_number, require_seed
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
    _engine: Engine = field(repr=False)

    def __repr__(self) -> str:
        summary = self.summary
        text = f"gap {summary['gap']:.4f}, 95% interval {summary['gap_low']:.4f} to {summary['gap_high']:.4f}"
        measured = measured_gaps(summary)
        if measured:
            text = f"{describe_gap(measured[0])} In positive rates: {text}"
        return f"<Audit: {text}>"

    def report(self) -> "Page":
        """Makes one page for a reviewer. Gaps that were measured on a truth come first.

        Returns:
            The report. It shows itself in a notebook, and has its `html` and its `findings` as text.

        Examples:
            >>> crowd = sl.simulate(tasks=500, classes=2, groups=2)
            >>> audit = sl.audit(sl.aggregate(crowd.votes, group_col="group"), positive=1, truth=crowd.truth)
            >>> audit.report().findings[0][:17]
            'Against the truth'
        """
        from spark_lax.report.audit import audit_report  # Matplotlib is slow to load.

        return audit_report(self.summary)

    def save(
        self,
        folder: PathLike | Destination,
        *,
        format: OutputFormat = "parquet",
        overwrite: bool = False,
        report: bool = True,
    ) -> None:
        """Writes the folder that `spark-lax audit` writes: `summary.json`, `report.html` and, given votes, `workers/`.

        Args:
            folder: The folder to write.
            format: The format of the table of workers.
            overwrite: Whether to replace earlier output in the folder. Other files there are left alone.
            report: Whether to write the report.

        Raises:
            InputError: The folder holds output already, or the driver and the executors do not both see it.

        Examples:
            >>> votes = sl.simulate(tasks=300, classes=2, groups=2).votes
            >>> audit = sl.audit(sl.aggregate(votes, group_col="group"), positive=1, votes=votes)
            >>> audit.save("audit", report=False)
            >>> sorted(os.listdir("audit"))
            ['summary.json', 'workers']
        """
        tables = {} if self.workers is None else {"workers": self._engine.table(self.workers, "workers")}
        contents = Contents(tables=tables, summary=self.summary, make_report=self.report if report else None)
        Destination.of(self._engine, folder, format, overwrite).write(contents)

    def _repr_html_(self) -> str:
        return summary_html(repr(self), "group", self.summary["groups"], self.summary["warnings"])


def audit(
    labels: Result[Any] | AnyTable,
    *,
    group_col: str | Sequence[str] | None = None,
    positive: Any,
    votes: AnyTable | None = None,
    truth: AnyTable | None = None,
    task_col: str | Sequence[str] | None = None,
    worker_col: str | None = None,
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
        labels: A result of `aggregate` whose labels are classes or ratings, or any table with one row per task. The
            costs need probabilities or a score.
        group_col: The column of groups, or a list of columns to cross. By default, that of the result.
        positive: The class whose rates are compared.
        votes: The votes behind the labels. They give each worker's own gap, and the diagnostics.
        truth: A table of known labels. It gives the true gaps in error rates, errors by group and measured costs.
            Without it the gaps in error rates are only expected ones, and a warning says so.
        task_col: The column of task ids in every table, or several. By default it is that of `aggregate`, or `task`.
        worker_col: The column of workers in `votes`. By default it is that of the result, or `worker`.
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
        >>> crowd = sl.simulate(tasks=1000, classes=2, groups=2)
        >>> result = sl.aggregate(crowd.votes, group_col="group")
        >>> summary = sl.audit(result, positive=1, truth=crowd.truth).summary
        >>> summary["highest_group"], summary["gap_low"] > 0
        ('g1', True)
        >>> summary["measured_gaps"]["opportunity"]["measure"]
        'true_positive_rate'
    """
    for limit in (*epsilons, epsilon):
        require_number("epsilon", limit, 0, 1)
    require_number("skill_margin", skill_margin, 0.001, 0.5)
    require_seed(seed)
    labelled = open_labels(labels, group_col=group_col, task_col=task_col, label_col=label_col)
    table = labelled.table
    engine = table.engine
    columns = ScoreColumns.of(
        table,
        labelled.group_col,
        positive,
        task_col=labelled.task_col,
        label_col=labelled.label_col,
        score_col=score_col,
        if_no_score="ignore" if labelled.are_ratings else "look",
    )
    options = AuditOptions(
        truth=None if truth is None else engine.table(truth, "truth"),
        votes=None if votes is None else engine.table(votes, "votes"),
        worker_col=worker_col or labelled.worker_col or "worker",
        time_col=time_col,
        epsilon=epsilon,
        epsilons=epsilons,
        skill_margin=skill_margin,
        seed=int(seed),
        learnt_by_group=labelled.learnt_by_group,
    )
    with engine.cache(scratch) as cache:
        summary, workers, warnings = run_audit(table, columns, options, cache)
    summary["warnings"] = announce(warnings)
    return Audit(summary, None if workers is None else engine.frame(workers), engine)
