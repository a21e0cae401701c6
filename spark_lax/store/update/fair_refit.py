"""A store's fairness rule after a batch: kept while it fits, and else fitted again."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax import limits
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fairness.fit import fit_rule
from spark_lax.fairness.registry import criterion_named
from spark_lax.fairness.tasks import TooFewGroupsError, UnknownPositiveError
from spark_lax.formats.rule import PARITY, FairRule
from spark_lax.formats.store import FAIR_SUMS
from spark_lax.formats.store_state import StoreState
from spark_lax.steps import Steps
from spark_lax.store import contents, fair_sums
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.wording import listed


@dataclass(frozen=True)
class TrackedRule:
    """A large store's parity rule, with the sums that show whether it still fits."""

    rule: FairRule
    sums: pa.Table
    # The number of tasks that the rule was fitted on.
    tasks: int

    def write(self, attempt: Attempt) -> None:
        stored = {"rule": self.rule.as_json(), "tasks": self.tasks, "sums": self.sums.to_pydict()}
        (attempt.folder / FAIR_SUMS).write_text(json.dumps(stored))


def read_tracked_rule(snapshot: Snapshot) -> TrackedRule | None:
    if not snapshot.state.fair_sums:
        return None
    file = snapshot.folder(snapshot.state.fair_sums) / FAIR_SUMS
    if not file.exists():
        return None
    try:
        stored = file.read_json()
        sums = pa.table(stored["sums"], fair_sums.SCHEMA)
        return TrackedRule(FairRule.from_json(stored["rule"], file), sums, int(stored["tasks"]))
    except (ValueError, TypeError, KeyError):
        return None


def keep_rule(attempt: Attempt, state: StoreState, tracked: TrackedRule, added_sums: pa.Table) -> StoreState | None:
    """The state with today's rates, if the rule still fits after the batch. This reads no label."""
    tracked = replace(tracked, sums=fair_sums.add([tracked.sums, added_sums]))
    summary = fair_sums.summary_if_rule_fits(tracked.rule, tracked.sums, state.fairness or {}, tracked.tasks)
    if summary is None:
        return None
    tracked.write(attempt)
    return replace(state, fairness=summary, fair_sums=attempt.number)


def refit_rule(
    attempt: Attempt, state: StoreState, settings: StoreSettings, scratch: PathLike | None, steps: Steps
) -> StoreState:
    """Fits the rule to all current labels. Without ε it only measures the gap."""
    after = attempt.preview(state)
    if not after.columns or not after.columns.group or not settings.measures_fairness:
        return replace(state, fairness=None)
    labels = contents.plain_labels(after)
    columns = contents.score_columns(labels, after.columns, settings.positive, settings.criterion)
    epsilon = 1.0 if settings.epsilon is None else settings.epsilon
    is_tracked = state.tasks >= limits.FOLLOWED_TASKS and settings.criterion == PARITY
    margin = fair_sums.margin_for(epsilon) if is_tracked else 0.0
    state = replace(state, fair_sums=None)
    summary: dict[str, Any]
    try:
        if not state.tasks:
            raise TooFewGroupsError("the store has no labels.")
        rule, fit_summary = fit_rule(
            labels,
            columns,
            epsilon,
            criterion=settings.criterion,
            remedy="Measure it on known labels from every group, with audit(store.labels, truth=...).",
            margin=margin,
            seed=settings.seed,
            scratch=scratch,
        )
        summary = dict(fit_summary)
    except (TooFewGroupsError, UnknownPositiveError) as error:
        # An early batch can lack a group or a class. Then there is no gap.
        rule = FairRule(
            positive=columns.positive,
            negative=None,
            epsilon=epsilon,
            seed=settings.seed,
            columns=columns.column_names,
            thresholds={},
            cuts={},
            criterion=criterion_named(settings.criterion).name,
        )
        summary = {"gap_before": 0.0, "gap_after": 0.0, "flips": 0, "groups": {}, "warnings": [f"No gap yet: {error}"]}
    else:
        steps.seconds |= summary.pop("timings")
        if is_tracked:
            rows = contents.label_rows(after).parts(fair_sums.INPUTS)
            sums = rows.map(partial(fair_sums.sums_of, rule, 1)).reduce(fair_sums.add)
            TrackedRule(rule, sums, summary["tasks"]).write(attempt)
            state = replace(state, fair_sums=attempt.number)
    summary["lacks_positive"] = columns.positive not in ("", *state.classes)
    return replace(state, fairness=summary, rule=None if settings.epsilon is None else rule.as_json())


def labels_alike(one: StoreState, other: StoreState) -> bool:
    """Whether the rules of two states give every task the same label."""
    return all(
        ((one.rule or {}).get(name) or None) == ((other.rule or {}).get(name) or None)
        for name in ("cuts", "offsets", "exceptions")
    )


def require_measurable(state: StoreState, settings: StoreSettings) -> None:
    """The rate of a class that nobody has voted for is 0 in every group, which would pass any gate."""
    if (state.fairness or {}).get("lacks_positive") and len(state.classes) > 1:
        raise InputError(
            f"positive is '{settings.positive}', which is not a class, so max_gap cannot be checked. "
            f"Name one of: {listed(state.classes)}."
        )
