"""Fitting a store's FairCrowd rule after a batch."""

from typing import Any

from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fairness.binning import TooFewGroupsError, UnknownPositiveError
from spark_lax.fairness.fair_labels import fit_rule
from spark_lax.formats.rule import Cuts
from spark_lax.steps import Steps
from spark_lax.store import contents
from spark_lax.store.attempt import Attempt
from spark_lax.store.settings import StoreSettings
from spark_lax.wording import listed


def fit_fairness(
    attempt: Attempt, settings: StoreSettings, scratch: PathLike | None, steps: Steps
) -> dict[str, Any] | None:
    """Fits the rule to all current labels, and puts it in the attempt's state. Without ε it only measures."""
    after, state = attempt.outcome, attempt.manifest["state"]
    if not after.columns or not after.columns.group or settings.positive is None:
        return None
    labels, epsilon = contents.plain_labels(after), 1.0 if settings.epsilon is None else settings.epsilon
    columns = contents.score_columns(labels, after.columns, settings.positive)
    try:
        if not state["tasks"]:
            raise TooFewGroupsError("the store has no labels.")
        cuts, summary = fit_rule(labels, columns, epsilon, None, settings.seed, scratch)
    except (TooFewGroupsError, UnknownPositiveError) as error:
        # An early batch can lack a group or a class. Then there is no gap.
        cuts = Cuts(columns.positive, None, epsilon, settings.seed, columns.column_names, {}, {})
        warning = f"No gap yet: {error}"
        summary = {"gap_before": 0.0, "gap_after": 0.0, "flips": 0, "groups": {}, "warnings": [warning]}
    else:
        steps.seconds |= summary.pop("timings")
    summary["lacks_positive"] = columns.positive not in state["classes"]
    if settings.epsilon is not None:
        state["rule"] = cuts.as_json()
    return summary


def require_measurable(state: dict[str, Any], settings: StoreSettings) -> None:
    """The rate of a class that nobody has voted for is 0 in every group, which would pass any gate."""
    if (state["fairness"] or {}).get("lacks_positive") and len(state["classes"]) > 1:
        raise InputError(
            f"positive is '{settings.positive}', which is not a class, so max_gap cannot be checked. "
            f"Name one of: {listed(state['classes'])}."
        )
