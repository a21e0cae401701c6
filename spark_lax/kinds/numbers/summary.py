"""What a fit of numbers or ratings adds to the summary, and what to beware of."""

from collections.abc import Sequence

from spark_lax.errors import InputWarning, ReliabilityWarning
from spark_lax.kinds.base import Description, Fitted
from spark_lax.methods.numbers.base import FREEDOM, OUTLIERS, MistypedGold, NumberFit, NumberMethod
from spark_lax.methods.numbers.scale import Scale
from spark_lax.methods.numbers.weighted import WeightedMean
from spark_lax.wording import counted, listed

_MOST_LISTED = 50


def describe_fit(fitted: Fitted[NumberMethod]) -> Description:
    solution = fitted.solution
    fit = solution.fit
    assert isinstance(fit, NumberFit)
    totals = fit.counts.totals
    scale = Scale.of(totals)
    outliers = round(totals["workers"][OUTLIERS])
    uses_gold = isinstance(solution.method, WeightedMean)
    held_out_error = None
    if totals["gold_tasks"] and uses_gold:
        corrected, without_gold = (totals["on_gold"][2:] * scale.unit).tolist()
        held_out_error = {"corrected": corrected, "without_gold": without_gold}
    description = Description(
        {
            "wild_votes": outliers,
            "held_out_error": held_out_error,
            "scatter_growth": float(scale.growth),
            "mistyped_gold": [slip._asdict() for slip in fit.mistyped_gold[:_MOST_LISTED]],
        }
    )
    notes = description.notes
    warnings = description.warnings

    if scale.growth:
        notes.append(
            "Votes scatter more where the values are larger, so each task is weighed at its own size. "
            f"The workers' bias and spread are those at a value of {scale.usual_size:.3g}."
        )
    if len(scale.ranks.levels):
        notes.append("Only the order of these uneven levels counts. Bias, spread and errors are in steps.")
    if held_out_error and not fit.is_corrected:
        notes.append("No correction was applied, because it did no better on held-out gold than none.")

    if fit.mistyped_gold:
        warnings.append(_mistyped(fit.mistyped_gold))
    if solution.skewed_gold:
        warnings.append(solution.skewed_gold.warning)
    if outliers:
        text = f"{counted(outliers, 'outlier')} got no weight. See wild_votes in labels and workers."
        warnings.append(InputWarning(text))
    if not totals["workers"][FREEDOM] and not totals["on_gold"][1]:
        warnings.append(ReliabilityWarning("No task has two votes, so labels have no interval."))
    elif not held_out_error:
        method = "" if uses_gold else " to the default method"
        warnings.append(
            ReliabilityWarning(
                "low and high hold only the workers' own scatter. An error that they share is not in them, and is "
                f"often the larger part. To measure it, give gold= (--gold){method}."
            )
        )
    return description


def _mistyped(slips: Sequence[MistypedGold]) -> InputWarning:
    values = listed((f"{slip.gold:.10g} for task {slip.task}, whose votes give {slip.mean:.4g}" for slip in slips), 5)
    return InputWarning(
        f"Gold that is far from its votes looks mistyped: {values}. "
        "It stays the label of its own task, and affects no other. Check it."
    )
