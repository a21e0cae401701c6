"""What a fit of single classes adds to the summary: how its method was chosen, and what to beware of."""

from dataclasses import asdict

from spark_lax.errors import ArgumentWarning, PerformanceWarning, ReliabilityWarning
from spark_lax.kinds.base import Description, Fitted
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.la_onepass import LaOnePass
from spark_lax.methods.selection.cross_validation import FEWEST_GOLD_TASKS
from spark_lax.methods.selection.panel_detection import VotePattern
from spark_lax.wording import listed

# These count a family of near copies no higher than its votes.
_SAFE_WITH_COPIES = ("majority", "panel", "stacked")
_FEWEST_SHARED_TASKS = 50
# With 20 gold tasks, the calibration error on real sets is above 0.1 in one draw of six; with 100, in one of twenty.
_GOLD_TO_CALIBRATE = 50


def describe_fit(fitted: Fitted[VotingMethod]) -> Description:
    solution = fitted.solution
    method = solution.method.name
    families = _families_of_copies(solution.pattern)
    description = Description(
        {
            "calibration": asdict(solution.calibration) if solution.evidence else None,
            "chosen_because": solution.reason,
            "effective_votes": solution.panel.effective_votes if solution.panel else None,
            "near_copies": families,
            "held_out_accuracy": {score.method.name: score.accuracy for score in solution.held_out_scores},
        }
    )
    notes = description.notes
    warnings = description.warnings

    if solution.fit.counts.totals.get("uncompiled"):
        where = " on the executors" if fitted.shards.engine.name == "spark" else ""
        slowly = "Numba is missing, so the scan ran as plain Python: the same labels, more slowly."
        warnings.append(PerformanceWarning(f"{slowly} Install numba{where}."))
    if solution.reason:
        notes.append(f"auto chose {method}: {solution.reason}.")
    if families:
        copies = "; ".join(listed(family, most=8) for family in families[:5])
        if method in _SAFE_WITH_COPIES:
            notes.append(f"Near copies: {copies}.")
        else:
            warnings.append(
                ReliabilityWarning(
                    f"These workers are near copies, or far better than all others: {copies}. {method} takes their "
                    "agreement for skill. Use method='auto' (--method auto), best with gold."
                )
            )
    if _follows_one_of_two(fitted):
        warnings.append(
            ReliabilityWarning(
                f"With two workers, the votes cannot show which is the better, and {method} may follow the worse. "
                "Give gold= (--gold), add a third worker, or use method='majority' and review its ties."
            )
        )
    if solution.skewed_gold:
        warnings.append(solution.skewed_gold.warning)
    gold_tasks = fitted.shards.summary.gold_tasks
    if solution.reason and 0 < gold_tasks < FEWEST_GOLD_TASKS:
        too_few = f"auto needs {FEWEST_GOLD_TASKS} gold tasks to compare methods."
        warnings.append(ReliabilityWarning(f"{too_few} With fewer, it chose {method}."))
    if solution.evidence and not fitted.options.is_batch and gold_tasks < _GOLD_TO_CALIBRATE:
        warnings.append(
            ReliabilityWarning(
                f"Confidence is calibrated on only {gold_tasks} gold tasks, and may be off by 0.1 or more. "
                f"Give at least {_GOLD_TO_CALIBRATE}."
            )
        )
    if method == "stacked" and not gold_tasks:
        warnings.append(ArgumentWarning("stacked learns from gold, and has none. Give gold= (--gold)."))
    return description


def _follows_one_of_two(fitted: Fitted[VotingMethod]) -> bool:
    """Whoever wins the first disagreement by a toss weighs more from then on, and wins all others."""
    votes = fitted.shards.summary
    is_scan = isinstance(fitted.solution.method, LaOnePass)
    has_other_evidence = fitted.shards.has_gold or fitted.options.prior is not None
    is_pair = fitted.solution.fit.counts.size == 2 and votes.votes - votes.tasks >= _FEWEST_SHARED_TASKS
    return is_scan and is_pair and not has_other_evidence and (fitted.krippendorff_alpha or 0) < 1


def _families_of_copies(pattern: VotePattern) -> list[list[str]]:
    if not pattern.is_dense:
        return []
    return [sorted(pattern.members[member] for member in family) for family in pattern.families]
