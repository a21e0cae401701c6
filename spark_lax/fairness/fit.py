"""Fitting a rule of any criterion to a table."""

from typing import Any

from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError, InputWarning, SparkLaxWarning
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.criterion import Criterion
from spark_lax.fairness.measuring import join_truth, measure_rules, measure_trade_off
from spark_lax.fairness.registry import criterion_named
from spark_lax.fairness.reliability import warn_of_true_gap
from spark_lax.fairness.summaries import FairSummary
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.fairness.truth_sample import warn_of_picked_truth
from spark_lax.formats.rule import PARITY, FairRule
from spark_lax.require import require_number, require_seed
from spark_lax.steps import Steps, announce
from spark_lax.votes.columns import BY
from spark_lax.wording import counted


def fit_rule(
    labels: Table,
    columns: ScoreColumns,
    epsilon: float,
    *,
    criterion: str = PARITY,
    negative: Any = None,
    truth: Table | None = None,
    learnt_by_group: bool | None = None,
    remedy: str | None = None,
    margin: float = 0.0,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> tuple[FairRule, FairSummary]:
    """Fits the rule, announces its warnings, and sums up what it does to these labels.

    If parity must change any label, it aims `margin` inside ε. For `learnt_by_group` and `remedy`, see
    `warn_of_true_gap`.
    """
    require_number("epsilon", epsilon, 0, 1)
    require_seed(seed)
    chosen = criterion_named(criterion)
    steps = Steps()
    with (
        labels.engine.cache(scratch) as cache,
        steps.step("fairness", f"Fitting thresholds for a gap of at most {epsilon:g}"),
    ):
        tasks = ScoredTasks(
            labels,
            columns,
            seed=seed,
            cache=cache,
            encoders=[chosen.encoder],
            lists_classes=not chosen.has_positive_class,
        )
        fit = chosen.fit(tasks, tasks.blank_rule(chosen.name, epsilon, negative), margin=margin)
        _require_negative_class(fit.rule, chosen, columns)
        warnings = [*fit.warnings, *_warn_of_input(tasks)]
        with_truth = join_truth(tasks, truth, cache) if chosen.has_positive_class else None
        if with_truth is not None:
            fit.summary["on_gold"] = measure_rules(with_truth, columns, [fit.rule], chosen.error_rates)[0]
            if truth and fit.rule_at:
                measure_trade_off(fit.summary["trade_off"], fit.rule_at, with_truth, columns)
            warnings += warn_of_picked_truth(tasks, with_truth)

    if chosen.error_rates:
        warnings += warn_of_true_gap(
            fit.summary.get("on_gold"),
            error_rates=chosen.error_rates,
            groups=tasks.group_sizes,
            # With no limit, the gap that is reported is the one to vouch for.
            epsilon=epsilon if epsilon < 1 else fit.summary["gap_after"],
            learnt_by_group=learnt_by_group,
            remedy=remedy,
        )
    fit.summary["warnings"] = announce(warnings)
    fit.summary["timings"] = steps.seconds
    return fit.rule, fit.summary


def _require_negative_class(rule: FairRule, criterion: Criterion, columns: ScoreColumns) -> None:
    writes_negatives = criterion.has_positive_class and (rule.changes_labels or not columns.label)
    if rule.negative == columns.positive or (rule.negative is None and writes_negatives):
        raise InputError(f"The table shows no class besides '{columns.positive}'. Name another with negative=.")


def _warn_of_input(tasks: ScoredTasks) -> list[SparkLaxWarning]:
    warnings = []
    if BY in tasks.columns.group.name:  # Crossing columns makes small groups that the user may not expect.
        warnings += tasks.warn_of_small_groups()
    if tasks.tasks_without_group:
        warnings.append(
            InputWarning(
                f"{counted(tasks.tasks_without_group, 'task')} had no group. Such tasks keep their label and are "
                "outside the limit."
            )
        )
    return warnings + tasks.score_warnings
