"""Fitting a store's FairCrowd rule after a batch."""

from typing import Any

from spark_lax.engines.files import PathLike
from spark_lax.fairness.binning import TooFewGroupsError, UnknownPositiveError
from spark_lax.fairness.fair_labels import fit_rule
from spark_lax.formats.rule import Cuts
from spark_lax.steps import Steps, log
from spark_lax.store import contents
from spark_lax.store.attempt import Attempt
from spark_lax.store.settings import StoreSettings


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
        cuts, summary = fit_rule(labels, columns, epsilon, None, settings.seed, scratch)
    except (TooFewGroupsError, UnknownPositiveError) as error:
        # An early batch can lack a group or a class. Then there is no gap.
        cuts = Cuts(columns.positive, None, epsilon, settings.seed, columns.column_names, {}, {})
        warning = f"No gap yet: {error}"
        summary = {"gap_before": 0.0, "gap_after": 0.0, "flips": 0, "groups": {}, "warnings": [warning]}
        log.warning(warning)
    else:
        steps.seconds |= summary.pop("timings")
    if settings.epsilon is not None:
        state["rule"] = cuts.as_json()
    return summary
