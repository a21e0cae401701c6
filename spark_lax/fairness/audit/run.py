"""The steps of an audit: the groups' rates, each criterion's gap and cost, and the evidence of truth and votes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from spark_lax.core.intervals import share_interval
from spark_lax.engines.base import Parts, RunCache, Table
from spark_lax.engines.grouping import cogroup, shards_for
from spark_lax.errors import InputWarning, SparkLaxWarning
from spark_lax.fairness.audit.criteria import ERROR_RATE_CRITERIA, compare_criteria, fit_beyond_parity
from spark_lax.fairness.audit.crowds import diagnose_crowds
from spark_lax.fairness.audit.errors import add_errors
from spark_lax.fairness.audit.evidence import Evidence, add_evidence, count_evidence, label_rows
from spark_lax.fairness.audit.worker_gaps import sum_by_worker, worker_gaps_table
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.measuring import join_truth, measure_trade_off
from spark_lax.fairness.parity.binning import GroupHistograms
from spark_lax.fairness.parity.criterion import fit_parity
from spark_lax.fairness.parity.summary import positive_rate_gap, trade_off
from spark_lax.fairness.reliability import warn_of_unmeasured_audit
from spark_lax.fairness.summaries import AuditGroup, AuditSummary
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.fairness.truth_sample import warn_of_picked_truth
from spark_lax.formats.rule import OPPORTUNITY, PARITY
from spark_lax.sharding.opening import known_rows, vote_rows
from spark_lax.steps import Steps
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.gold_marks import gold_mark
from spark_lax.wording import counted

_RATES_OF_LABELS = (
    "These are the rates of the labels, with any bias of the voters. For the true rates, give random gold to "
    "estimate_rates (spark-lax rates)."
)


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    """The arguments of `spark_lax.audit`, with its frames opened as tables."""

    truth: Table | None
    votes: Table | None
    worker_col: str
    time_col: str | None
    epsilon: float
    epsilons: Sequence[float]
    skill_margin: float
    seed: int
    # Whether the method behind the probabilities told the groups apart, if that is known.
    learnt_by_group: bool | None


class AuditOutput(NamedTuple):
    summary: AuditSummary
    workers: Table | None
    warnings: list[SparkLaxWarning]


def run_audit(labels: Table, columns: ScoreColumns, options: AuditOptions, cache: RunCache) -> AuditOutput:
    steps = Steps()
    with steps.step("rates", "Measuring each group's positive rate"):
        encoders = [criterion.encoder for criterion in ERROR_RATE_CRITERIA] if columns.has_scores else []
        tasks = ScoredTasks(
            labels, columns, seed=options.seed, cache=cache, encoders=encoders, lists_classes=columns.uses_probabilities
        )
        histograms = GroupHistograms(tasks)
    summary = _summarise_rates(histograms, options.epsilon)
    warnings = tasks.warn_of_small_groups()
    if tasks.tasks_without_group:
        warnings.append(InputWarning(f"{counted(tasks.tasks_without_group, 'task')} had no group."))

    if columns.has_scores:
        with steps.step("criteria", "Working out what each criterion would cost"):
            warnings += _add_costs(summary, histograms, options, cache)
    workers = None
    if options.truth or options.votes:
        with steps.step("evidence", "Comparing each group's labels with the votes or the truth"):
            workers = _add_evidence(summary, warnings, tasks, options, cache)

    warnings += tasks.score_warnings
    if OPPORTUNITY in (summary["criteria"] or {}) and "measured_gaps" not in summary:
        warnings.append(warn_of_unmeasured_audit(options.learnt_by_group))
    return AuditOutput(summary, workers, warnings)


def _summarise_rates(histograms: GroupHistograms, epsilon: float) -> AuditSummary:
    groups = {}
    for name, group in histograms.by_group.items():
        low, high = share_interval(group.positives, group.size)
        groups[name] = AuditGroup(tasks=group.size, rate=group.positives / group.size, rate_low=low, rate_high=high)
    # There are two groups or more, so no part of this gap is None.
    gap = positive_rate_gap(histograms.by_group)
    tasks = histograms.tasks
    return AuditSummary(
        gap=gap["gap"] or 0.0,
        gap_low=gap["gap_low"] or 0.0,
        gap_high=gap["gap_high"] or 0.0,
        lowest_group=str(gap["lowest_group"]),
        highest_group=str(gap["highest_group"]),
        groups=groups,
        positive=tasks.columns.positive,
        engine=tasks.table.engine.name,
        notes=[_RATES_OF_LABELS],
        epsilon=float(epsilon),
        too_small_to_measure=tasks.too_small,
        warnings=[],
        trade_off=None,
        criteria=None,
    )


def _add_costs(
    summary: AuditSummary, histograms: GroupHistograms, options: AuditOptions, cache: RunCache
) -> list[SparkLaxWarning]:
    tasks = histograms.tasks
    points = trade_off(histograms.groups, options.epsilons)
    blank = tasks.blank_rule(PARITY, options.epsilon)
    with_truth = None
    if options.truth and blank.negative:
        with_truth = join_truth(tasks, options.truth, cache)
    parity = fit_parity(histograms, blank)
    summary["criteria"] = compare_criteria([parity, *fit_beyond_parity(tasks, blank, cache)], tasks, with_truth)
    if with_truth is not None and parity.rule_at and points:
        measure_trade_off(points, parity.rule_at, with_truth, tasks.columns)
    summary["trade_off"] = points
    return [] if with_truth is None else warn_of_picked_truth(tasks, with_truth)


def _add_evidence(
    summary: AuditSummary, warnings: list[SparkLaxWarning], tasks: ScoredTasks, options: AuditOptions, cache: RunCache
) -> Table | None:
    """Adds errors by group, given a truth, and diagnostics, given votes. Returns the table of workers' gaps."""
    columns = tasks.columns
    mark = gold_mark(tasks.table, columns.label)
    inputs = [*columns.inputs, mark] if mark and mark not in columns.inputs else columns.inputs
    sides = {"labels": tasks.table.parts(inputs).map(partial(label_rows, columns, mark))}
    row_count = tasks.size
    # Ids and classes of the other tables are spelled as those of the labels.
    like_labels = VoteColumns(task=columns.task, worker=columns.task, label=columns.new_label)
    if options.truth:
        sides["truth"] = known_rows(options.truth, "truth", like_labels)
        row_count += options.truth.count()
    if options.votes:
        vote_columns = VoteColumns.of(
            options.votes, columns.task.name, options.worker_col, columns.new_label.name, options.time_col
        )
        vote_columns = replace(vote_columns, gold=None)
        like_labels = replace(like_labels, worker=vote_columns.worker)
        to_vote_rows = vote_rows(options.votes, vote_columns, like=like_labels)
        sides["votes"] = options.votes.parts(vote_columns.inputs).map(to_vote_rows)
        row_count += options.votes.count()

    shards = shards_for(row_count)
    compared_groups = [summary["lowest_group"], summary["highest_group"]]
    count_shard = partial(
        count_evidence,
        positive=columns.positive,
        seed=options.seed,
        has_truth=options.truth is not None,
        compared_groups=compared_groups,
    )
    evidence = cogroup("task", shards, seed=0, most_rows=None, **sides).flat_map(count_shard)
    cached = cache.persist(evidence)
    total = cached.map(lambda part: add_evidence([part])).reduce(add_evidence)
    assert total is not None
    if options.truth:
        warnings += add_errors(summary, total.errors)
    if not options.votes:
        return None
    diagnostics = diagnose_crowds(
        _vote_counts(cached, shards), total.crowd_sizes, compared_groups, options.skill_margin
    )
    diagnostics["accuracy_against"] = "truth" if options.truth else "labels"
    summary["diagnostics"] = diagnostics
    # The table outlives the cache, so it does not read from it.
    return worker_gaps_table(tasks.table.engine, _vote_counts(evidence, shards), like_labels.worker, columns.group)


def _vote_counts(evidence: Parts[Evidence], shards: int) -> Parts[pa.Table]:
    return sum_by_worker(evidence.flat_map(lambda part: [] if part.vote_counts is None else [part.vote_counts]), shards)
