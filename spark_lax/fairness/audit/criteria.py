"""Each criterion's gap, and what closing it would cost."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from spark_lax import limits
from spark_lax.engines.base import Parts, RunCache
from spark_lax.fairness.criterion import RuleFit
from spark_lax.fairness.measuring import measure_rules
from spark_lax.fairness.registry import criterion_named
from spark_lax.fairness.summaries import CriterionAudit
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.formats.rule import ALL_CLASSES, ODDS, OPPORTUNITY, FairRule

ERROR_RATE_CRITERIA = (criterion_named(OPPORTUNITY), criterion_named(ODDS))
# Beyond these, the audit leaves out the criteria that would take long.
_MOST_CLASSES = 10
_MOST_GROUPS = 50


def fit_beyond_parity(tasks: ScoredTasks, blank: FairRule, cache: RunCache) -> list[RuleFit]:
    """`tasks` must have the encoders of `ERROR_RATE_CRITERIA`, and list its classes if it has probabilities."""
    if len(tasks.group_sizes) > _MOST_GROUPS:
        return []
    fits = [
        criterion.fit(tasks, replace(blank, criterion=criterion.name), with_trade_off=False)
        for criterion in ERROR_RATE_CRITERIA
    ]
    has_few_classes = 2 < len(tasks.class_sizes) <= _MOST_CLASSES and len(tasks.all_classes) <= limits.LISTED_CLASSES
    if tasks.columns.uses_probabilities and has_few_classes:
        # Its arrays grow with the classes, so they are made only once those are known to be few.
        criterion = criterion_named(ALL_CLASSES)
        with_classes = ScoredTasks(
            tasks.table, tasks.columns, seed=tasks.seed, cache=cache, encoders=[criterion.encoder], lists_classes=True
        )
        fits.append(criterion.fit(with_classes, replace(blank, criterion=criterion.name), with_trade_off=False))
    return fits


def compare_criteria(
    fits: Sequence[RuleFit], tasks: ScoredTasks, with_truth: Parts[pa.Table] | None
) -> dict[str, CriterionAudit]:
    criteria: dict[str, CriterionAudit] = {}
    for fit in fits:
        criteria[fit.rule.criterion] = {
            **fit.gap_before,
            "flips": fit.summary["flips"],
            "expected_accuracy_cost": fit.summary["expected_accuracy_cost"],
        }
    if with_truth is not None:
        rules = [fit.rule for fit in fits]
        for rule, measurement in zip(rules, measure_rules(with_truth, tasks.columns, rules), strict=True):
            criteria[rule.criterion]["measured_accuracy_cost"] = measurement["accuracy_cost"]
    return criteria
