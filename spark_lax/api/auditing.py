"""`audit`"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spark_lax.engines import table_of
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fairness.auditing import Audited, add_evidence_to, criteria_of, rates_of
from spark_lax.fairness.binning import Binning
from spark_lax.fairness.fair_labels import TRADE_OFF_EPSILONS, blank_rule, measure_trade_off, trade_off
from spark_lax.fairness.measuring import known_tasks
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.formats.rule import CRITERIA, PARITY
from spark_lax.report.display import summary_html
from spark_lax.require import require_number, require_seed
from spark_lax.steps import Steps
from spark_lax.tables.crossing import crossed, crossed_name
from spark_lax.wording import counted

if TYPE_CHECKING:
    from spark_lax.report.html import Page

# Beyond these, the audit leaves out the criteria that would take long.
_MOST_CLASSES, _MOST_GROUPS = 10, 50
_RATES_OF_LABELS = (
    "These are the rates of the labels, with any bias of the voters. For the true rates, give random gold to "
    "estimate_rates (spark-lax rates)."
)


@dataclass(frozen=True, repr=False)
class Audit:
    summary: dict[str, Any]
    # One row per worker; None without votes.
    workers: Any

    def __repr__(self) -> str:
        return "<Audit: gap {gap:.4f}, 95% interval {gap_low:.4f} to {gap_high:.4f}>".format(**self.summary)

    def report(self) -> "Page":
        """One page for a reviewer."""
        from spark_lax.report.audit import audit_sheet

        return audit_sheet(self.summary)

    def _repr_html_(self) -> str:
        return summary_html(repr(self), "group", self.summary["groups"], self.summary["warnings"])


def audit(
    labels: Any,
    *,
    group_col: Any,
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
    """Each group's positive rate, the gap with its 95% interval, and what each ε would cost.

    `criteria` has each criterion's gap, and the cost of bringing it within `epsilon`. With `votes`, also each worker's
    own gap and the poster's diagnostics; with `truth`, errors by group and the measured costs.
    """
    for each in (*epsilons, epsilon):
        require_number("epsilon", each, 0, 1)
    require_number("skill_margin", skill_margin, 0.001, 0.5)
    require_seed(seed)
    table = crossed(table_of(labels, "labels"), group_col := crossed_name(group_col))
    engine = table.engine
    truth = None if truth is None else engine.table(truth, "truth")
    columns = ScoreColumns.of(table, group_col, positive, task_col, label_col, score_col, needs_score=False)
    with engine.cache(scratch) as cache:
        with Steps().step("rates", "Measuring each group's positive rate"):
            has_scores = columns.score or columns.probabilities
            names = list(CRITERIA[:3] if has_scores else CRITERIA[:1])
            binning = Binning(table, columns, seed, cache, names)
            if (
                columns.probabilities
                and not columns.score
                and 2 < len(binning.classes) <= _MOST_CLASSES
                and len(binning.sizes) <= _MOST_GROUPS
            ):
                with suppress(InputError):  # The probabilities list too many classes.
                    binning, names = Binning(table, columns, seed, cache, CRITERIA), list(CRITERIA)
        summary: dict[str, Any] = rates_of(binning.groups) | {
            "positive": columns.positive,
            "engine": engine.name,
            "notes": [_RATES_OF_LABELS],
            "epsilon": float(epsilon),
            "too_small_to_measure": binning.too_small,
            "warnings": binning.warnings,
        }
        if binning.tasks_without_group:
            summary["warnings"].append(f"{counted(binning.tasks_without_group, 'task')} had no group.")
        summary["trade_off"] = trade_off(list(binning.groups.values()), epsilons) if has_scores else None
        with Steps().step("criteria", "Working out what each criterion would cost"):
            blank = blank_rule(binning, columns, epsilon, None, seed, PARITY)
            known = (
                None
                if truth is None or not blank.negative
                else known_tasks(table, columns, engine.table(truth, "truth"), binning.size, cache)
            )
            summary["criteria"] = (
                criteria_of(binning, blank, names[: None if len(binning.sizes) <= _MOST_GROUPS else 1], columns, known)
                if has_scores
                else None
            )
            if known and has_scores:
                measure_trade_off(summary["trade_off"], binning, blank, columns, known)
        if votes is None and truth is None:
            return Audit(summary, None)
        with Steps().step("evidence", "Comparing each group's labels with the votes or the truth"):
            others = {
                name: None if each is None else engine.table(each, name)
                for name, each in (("truth", truth), ("votes", votes))
            }
            audited = Audited(table, columns, binning.size, others["truth"], others["votes"], worker_col, time_col)
            workers = add_evidence_to(summary, audited, int(seed), skill_margin, cache)
    # The command line works on tables, and gets one back.
    return Audit(summary, workers if workers is None or isinstance(labels, Table) else engine.frame(workers))
