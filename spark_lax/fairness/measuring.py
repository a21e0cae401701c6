"""What rules do to the tasks whose truth is known."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import index_in, mask, summed_by, take_or_null
from spark_lax.core.intervals import share_interval
from spark_lax.engines.base import Parts, RunCache, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.fairness.apply import fair_label
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.gaps import FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE, RateCounts, gap_with_interval
from spark_lax.fairness.scores import Scores
from spark_lax.fairness.summaries import ErrorRates, Gap, Measurement, TradeOffPoint
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.formats.rule import FairRule
from spark_lax.kinds.classes.labels import WITHOUT_GOLD
from spark_lax.sharding.opening import known_rows
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.gold_marks import gold_mark, is_marked
from spark_lax.votes.task_values import one_per_task
from spark_lax.votes.text import as_text, from_text

# No column of a user's can have these names.
_TASK_TEXT = "\0task"
_TRUTH = "\0truth"
# By group: the tasks with a truth, the truly positive ones, and those labelled positive, rightly and wrongly.
CONFUSION_COUNTS = ("tasks", "positives", "true_positives", "false_positives")


def join_truth(tasks: ScoredTasks, truth: Table | None, cache: RunCache) -> Parts[pa.Table] | None:
    """The rows of the tasks whose truth is known, with that truth. None if there is no source of truth.

    A label that was set by gold says nothing about the votes. Given `truth`, such tasks are left out. Without it,
    the gold is the truth, and the task is scored as its votes alone would have it.
    """
    table = tasks.table
    columns = tasks.columns
    mark = gold_mark(table, columns.label)
    if truth is None:
        has_votes_opinion = WITHOUT_GOLD in table.names and pa.types.is_map(table.column(WITHOUT_GOLD).type)
        if not (mark and has_votes_opinion and columns.uses_probabilities):
            return None
        return cache.persist(table.parts([*columns.inputs, WITHOUT_GOLD]).map(partial(_gold_tasks_as_voted, columns)))

    inputs = [*columns.inputs, mark] if mark else columns.inputs
    labels = table.parts(inputs).map(partial(_tasks_without_gold, columns, mark))
    truth_rows = known_rows(truth, "truth", VoteColumns(columns.task, columns.task, columns.new_label))
    truth_rows = truth_rows.map(lambda rows: rows.rename_columns([_TASK_TEXT, "gold"]))
    shards = cogroup(_TASK_TEXT, shards_for(tasks.size), labels=labels, truth=truth_rows)
    return cache.persist(shards.flat_map(_join_shard))


def measure_rules(
    with_truth: Parts[pa.Table], columns: ScoreColumns, rules: Sequence[FairRule], error_rates: Sequence[str] = ()
) -> list[Measurement]:
    """Each rule's cost in accuracy and its groups' error rates, in one pass; and its true gap in `error_rates`."""
    counts = with_truth.map(partial(_count_by_rule, columns, rules)).reduce(_add_counts)
    counts_by_rule: list[dict[str, dict[str, int]]] = [{} for _ in rules]
    if counts is not None:
        for row in counts.sort_by("group").to_pylist():
            if row["group"] is not None:
                counts_by_rule[row["rule"]][row["group"]] = row
    return [_measurement(counts_by_group, error_rates) for counts_by_group in counts_by_rule]


def measure_trade_off(
    points: list[TradeOffPoint],
    rule_at: Callable[[float], FairRule],
    with_truth: Parts[pa.Table],
    columns: ScoreColumns,
) -> None:
    """Adds to each point its measured cost and error rates."""
    rules = [rule_at(point["epsilon"]) for point in points]
    for point, measurement in zip(points, measure_rules(with_truth, columns, rules), strict=True):
        point["measured_accuracy_cost"] = measurement["accuracy_cost"]
        point["groups"] = measurement["groups"]


def error_rate_gap(counts_by_group: Mapping[str, Mapping[str, int]], error_rates: Sequence[str]) -> Gap:
    """From each group's `CONFUSION_COUNTS`."""

    def by_group(name: str) -> np.ndarray:
        return np.array([counts[name] for counts in counts_by_group.values()])

    rates = {
        TRUE_POSITIVE_RATE: RateCounts(by_group("true_positives"), by_group("positives")),
        FALSE_POSITIVE_RATE: RateCounts(by_group("false_positives"), by_group("tasks") - by_group("positives")),
    }
    return gap_with_interval(list(counts_by_group), {name: rates[name] for name in error_rates})


def _gold_tasks_as_voted(columns: ScoreColumns, rows: pa.Table) -> pa.Table:
    assert columns.label
    assert columns.probabilities
    rows = rows.filter(rows[WITHOUT_GOLD].is_valid())
    as_voted = {name: rows[name] for name in columns.inputs}
    as_voted[columns.probabilities.name] = rows[WITHOUT_GOLD]
    scores = Scores(columns, pa.table(as_voted))
    voted_label = pc.if_else(scores.value > 0.5, columns.positive, scores.runner_up())
    as_voted[columns.label.name] = from_text(voted_label, columns.label.type)
    as_voted[_TRUTH] = scores.label
    return pa.table(as_voted)


def _tasks_without_gold(columns: ScoreColumns, mark: str | None, rows: pa.Table) -> pa.Table:
    rows = rows.filter(pc.invert(is_marked(rows, mark))).select(columns.inputs)
    return rows.append_column(_TASK_TEXT, Scores(columns, rows).task)


def _join_shard(shard: tuple[int, Sides]) -> list[pa.Table]:
    _, sides = shard
    if "labels" not in sides or "truth" not in sides:
        return []
    rows = sides["labels"]
    truth = one_per_task(sides["truth"].rename_columns(["task", "gold"]), "truth")
    true_label = take_or_null(truth["gold"], index_in(rows[_TASK_TEXT], truth["task"]))
    return [rows.append_column(_TRUTH, true_label).filter(true_label.is_valid())]


def _count_by_rule(columns: ScoreColumns, rules: Sequence[FairRule], rows: pa.Table) -> pa.Table:
    scores = Scores(columns, rows)
    is_true = mask(pc.equal(rows[_TRUTH], columns.positive))
    tables = []
    for index, rule in enumerate(rules):
        is_labelled = np.zeros(0, bool)
        if len(rows):
            is_labelled = mask(pc.equal(as_text(fair_label(rule, columns, rows)), columns.positive))
        indicators = {
            "tasks": np.ones(len(rows)),
            "positives": is_true,
            "true_positives": is_labelled & is_true,
            "false_positives": is_labelled & ~is_true,
            "right_before": scores.was_positive == is_true,
        }
        counts = {name: values.astype(np.int64) for name, values in indicators.items()}
        tables.append(pa.table({"rule": np.full(len(rows), index), "group": scores.group, **counts}))
    return _add_counts(tables)


def _add_counts(tables: list[pa.Table]) -> pa.Table:
    return summed_by(pa.concat_tables(tables), ["rule", "group"], [*CONFUSION_COUNTS, "right_before"])


def _measurement(counts_by_group: Mapping[str, Mapping[str, int]], error_rates: Sequence[str]) -> Measurement:
    def total(name: str) -> int:
        return sum(counts[name] for counts in counts_by_group.values())

    tasks = total("tasks")
    true_negatives = tasks - total("positives") - total("false_positives")
    right_after = total("true_positives") + true_negatives
    measurement = Measurement(
        tasks=tasks,
        accuracy_cost=(total("right_before") - right_after) / tasks if tasks else None,
        groups={group: _error_rates(counts) for group, counts in counts_by_group.items()},
    )
    if error_rates:
        measurement["measured_gap"] = error_rate_gap(counts_by_group, error_rates)
    return measurement


def _error_rates(counts: Mapping[str, int]) -> ErrorRates:
    hit_rate, hit_low, hit_high = _rate_with_interval(counts["true_positives"], counts["positives"])
    negatives = counts["tasks"] - counts["positives"]
    alarm_rate, alarm_low, alarm_high = _rate_with_interval(counts["false_positives"], negatives)
    return ErrorRates(
        tasks=counts["tasks"],
        positives=counts["positives"],
        true_positive_rate=hit_rate,
        true_positive_rate_low=hit_low,
        true_positive_rate_high=hit_high,
        false_positive_rate=alarm_rate,
        false_positive_rate_low=alarm_low,
        false_positive_rate_high=alarm_high,
    )


def _rate_with_interval(successes: int, trials: int) -> tuple[float | None, float | None, float | None]:
    if not trials:
        return None, None, None
    return successes / trials, *share_interval(successes, trials)
