"""What a reader of the coefficients has to know about these votes."""

import numpy as np

from spark_lax.core.agreement import EXPECTED, OBSERVED, ONE, PAIRED, VALUES, relative_variance
from spark_lax.core.arrays import to_numpy
from spark_lax.errors import ReliabilityWarning, SparkLaxWarning
from spark_lax.reliability.tables import QuestionAgreement
from spark_lax.sharding import checks
from spark_lax.votes import anonymous
from spark_lax.wording import counted, option

_FEWEST_TASKS = 10
# The checks of the votes advise a kind of answer, which here is chosen by the level.
_ADVICE = {
    "kind='multi' (--kind multi)": "level='sets' (--level sets)",
    "kind='numeric' (--kind numeric)": "level='interval' (--level interval)",
}


def warnings_about_votes(question: QuestionAgreement, class_warnings: list[SparkLaxWarning]) -> list[SparkLaxWarning]:
    warnings = []
    for warning in [*class_warnings, *checks.workers_spelled_twice(question.counts)]:
        text = str(warning)
        for of_kind, of_level in _ADVICE.items():
            text = text.replace(of_kind, of_level)
        warnings.append(type(warning)(text))
    return warnings


def warnings_about_intervals(question: QuestionAgreement) -> list[SparkLaxWarning]:
    tasks = round(question.overall_sums[ONE, PAIRED])
    alpha = question.overall()["alpha"]
    if alpha is None:
        cause = "all answers are the same" if tasks else "no task has two votes"
        return [ReliabilityWarning(f"Alpha is undefined, as {cause}.")]
    if tasks < _FEWEST_TASKS:
        return [
            ReliabilityWarning(
                f"The intervals may not hold, as they rest on {counted(tasks, 'task')} with two votes or more."
            )
        ]
    if question.margins.level == "interval" and _has_heavy_tails(question.overall_sums, alpha):
        return [
            ReliabilityWarning(
                "The intervals may not hold, as a few extreme values decide alpha. Take the logarithm of the answers, "
                "or use level='ordinal' (--level ordinal), which goes by their ranks."
            )
        ]
    return []


def notes_about(question: QuestionAgreement, pair_workers: int) -> list[str]:
    margins = question.margins
    overall = question.overall()
    notes = []
    if not question.has_worker_ids:
        notes.append(anonymous.NOTE)
    if question.worker_count > pair_workers:
        notes.append(f"pairs has the {pair_workers:,} busiest workers; pair_workers= takes more.")
    raw_agreement = overall["raw_agreement"] or 0
    commonest = 0 if margins.frequency is None else margins.frequency.max()
    if raw_agreement >= 0.8 and commonest >= 0.8 and (overall["alpha"] or 0) < 0.667:
        notes.append(
            f"Raw agreement is high ({raw_agreement:.0%}), but one class dominates ({commonest:.0%} of the votes), so "
            "chance alone explains most of it. Report Gwet's AC1 beside alpha."
        )
    if margins.level == "ordinal" and not margins.declared_levels and margins.answers is not None:
        gaps = np.diff(to_numpy(margins.answers))
        if len(gaps) and not np.allclose(gaps, gaps[0], atol=0):
            notes.append(
                "The levels that were used count as evenly spaced, and as the whole scale. If it has others, declare "
                f"them all with {option('order')}, which changes the weighted kappa, AC1 and AC2."
            )
    return notes


def _has_heavy_tails(sums: np.ndarray, alpha: float) -> bool:
    """Whether the values, or their disagreements, have longer tails than normal ones, and too few tasks for that."""
    tasks = sums[ONE, PAIRED]
    votes = sums[ONE, VALUES] / tasks
    of_values = relative_variance(sums, EXPECTED)
    of_normal_values = (1 + (votes - 1) * alpha**2) / (2 * votes * tasks)
    if of_values > max(1.7 * of_normal_values, 0.05**2):
        return True
    of_normal_disagreements = 2 / tasks
    return relative_variance(sums, OBSERVED) > max(2.5 * of_normal_disagreements, 0.15**2)
