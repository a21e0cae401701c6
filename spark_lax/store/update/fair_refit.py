"""A store's FairCrowd rule after a batch: kept while it fits, and else fitted again."""

import json
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fairness.binning import TooFewGroupsError, UnknownPositiveError
from spark_lax.fairness.fair_labels import fit_rule
from spark_lax.formats.rule import PARITY, Cuts
from spark_lax.formats.store import FAIR_SUMS
from spark_lax.steps import Steps
from spark_lax.store import contents, fair_sums
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.wording import listed


class Followed(NamedTuple):
    rule: Cuts
    sums: pa.Table
    # The number of tasks that the rule was fitted on.
    tasks: int


def read_followed(now: Snapshot) -> Followed | None:
    if not now.state["fair_sums"] or not (file := now.folder(now.state["fair_sums"]) / FAIR_SUMS).exists():
        return None
    try:
        stored = file.read_json()
        return Followed(
            Cuts.from_json(stored["rule"], file), pa.table(stored["sums"], fair_sums.SCHEMA), int(stored["tasks"])
        )
    except (ValueError, TypeError, KeyError):
        return None


def follow_fairness(attempt: Attempt, followed: Followed | None, added: pa.Table | None) -> dict[str, Any] | None:
    """The summary, if the rule still fits after the batch. This reads no label."""
    if not followed or added is None:
        return None
    followed = followed._replace(sums=fair_sums.add([followed.sums, added]))
    if summary := fair_sums.followed(
        followed.rule, followed.sums, attempt.manifest["state"]["fairness"], followed.tasks
    ):
        _write(attempt, followed)
    return summary


def _write(attempt: Attempt, followed: Followed) -> None:
    stored = {"rule": followed.rule.as_json(), "tasks": followed.tasks, "sums": followed.sums.to_pydict()}
    (attempt.folder / FAIR_SUMS).write_text(json.dumps(stored))
    attempt.manifest["state"]["fair_sums"] = attempt.number


def fit_fairness(
    attempt: Attempt, settings: StoreSettings, scratch: PathLike | None, steps: Steps
) -> dict[str, Any] | None:
    """Fits the rule to all current labels, and puts it in the attempt's state. Without ε it only measures."""
    after, state = attempt.outcome, attempt.manifest["state"]
    if not after.columns or not after.columns.group or not settings.is_measured:
        return None
    labels, epsilon = contents.plain_labels(after), 1.0 if settings.epsilon is None else settings.epsilon
    columns, is_large = (
        contents.score_columns(labels, after.columns, settings.positive, settings.criterion),
        state["tasks"] >= limits.FOLLOWED_TASKS and settings.criterion == PARITY,
    )
    state["fair_sums"] = None
    try:
        if not state["tasks"]:
            raise TooFewGroupsError("the store has no labels.")
        cuts, summary = fit_rule(
            labels,
            columns,
            epsilon,
            None,
            settings.seed,
            scratch,
            fair_sums.margin_for(epsilon) * is_large,
            settings.criterion,
        )
    except (TooFewGroupsError, UnknownPositiveError) as error:
        # An early batch can lack a group or a class. Then there is no gap.
        cuts = Cuts(
            columns.positive, None, epsilon, settings.seed, columns.column_names, {}, {}, criterion=settings.criterion
        )
        warning = f"No gap yet: {error}"
        summary = {"gap_before": 0.0, "gap_after": 0.0, "flips": 0, "groups": {}, "warnings": [warning]}
    else:
        steps.seconds |= summary.pop("timings")
        if is_large:
            rows = contents.label_rows(after).parts(fair_sums.INPUTS)
            _write(
                attempt,
                Followed(cuts, rows.map(partial(fair_sums.sums_of, cuts, 1)).total(fair_sums.add), summary["tasks"]),
            )
    summary["lacks_positive"] = columns.positive not in ("", *state["classes"])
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
