"""`audit`"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spark_lax.engines import table_of
from spark_lax.engines.files import PathLike
from spark_lax.fairness.auditing import Audited, add_evidence_to, rates_of
from spark_lax.fairness.binning import Binning
from spark_lax.fairness.fair_labels import TRADE_OFF_EPSILONS, trade_off
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.report.display import summary_html
from spark_lax.require import require_number, require_seed
from spark_lax.steps import Steps
from spark_lax.wording import counted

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

    def _repr_html_(self) -> str:
        return summary_html(repr(self), "group", self.summary["groups"], self.summary["warnings"])


def audit(
    labels: Any,
    *,
    group_col: str,
    positive: Any,
    votes: Any = None,
    truth: Any = None,
    task_col: str | None = None,
    worker_col: str = "worker",
    label_col: str | None = None,
    score_col: str | None = None,
    time_col: str | None = None,
    epsilons: Sequence[float] = TRADE_OFF_EPSILONS,
    skill_margin: float = 0.1,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Audit:
    """Each group's positive rate, the gap with its 95% interval, and what each ε would cost.

    With `votes`, also each worker's own gap and the poster's diagnostics; with `truth`, errors by group.
    """
    for epsilon in epsilons:
        require_number("epsilon", epsilon, 0, 1)
    require_number("skill_margin", skill_margin, 0.001, 0.5)
    require_seed(seed)
    table = table_of(labels, "labels")
    engine = table.engine
    columns = ScoreColumns.of(table, group_col, positive, task_col, label_col, score_col, needs_score=False)
    with engine.cache(scratch) as cache:
        with Steps().step("rates", "Measuring each group's positive rate"):
            binning = Binning(table, columns, seed, cache)
        summary: dict[str, Any] = rates_of(binning.groups) | {
            "positive": columns.positive,
            "engine": engine.name,
            "notes": [_RATES_OF_LABELS],
            "warnings": [],
        }
        if binning.tasks_without_group:
            summary["warnings"].append(f"{counted(binning.tasks_without_group, 'task')} had no group.")
        has_scores = columns.score or columns.probabilities
        summary["trade_off"] = trade_off(list(binning.groups.values()), epsilons) if has_scores else None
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
    return Audit(summary, workers if workers is None or table is labels else engine.frame(workers))
