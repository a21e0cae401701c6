"""Measure a gap, without changing any label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.intervals import share_interval
from spark_lax.engines.base import Parts, RunCache, Table
from spark_lax.engines.grouping import grouped, shards_for
from spark_lax.fairness import criteria, worker_gaps
from spark_lax.fairness.binning import Binning
from spark_lax.fairness.evidence import ERRORS, Evidence, add_evidence, evidence_of, grouped_tasks
from spark_lax.fairness.fair_labels import parity
from spark_lax.fairness.histogram import Histogram
from spark_lax.fairness.measuring import measured
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.fitting.scoring import class_scores, no_truth_matches
from spark_lax.fitting.sharding import known_rows, vote_rows
from spark_lax.formats.rule import ODDS, OPPORTUNITY, PARITY, Cuts
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.gold_marks import gold_mark
from spark_lax.wording import counted


class Audited(NamedTuple):
    labels: Table
    columns: ScoreColumns
    size: int
    truth: Table | None
    votes: Table | None
    worker_col: str
    time_col: str | None


def add_evidence_to(
    summary: dict[str, Any], audited: Audited, seed: int, margin: float, cache: RunCache
) -> Table | None:
    """Adds errors by group, given a truth, and diagnostics, given votes. Returns each worker's gap."""
    labels, columns, truth, votes = audited.labels, audited.columns, audited.truth, audited.votes
    like = VoteColumns(columns.task, columns.task, columns.new_label)
    mark = gold_mark(labels, columns.label)
    inputs = list(dict.fromkeys([*columns.inputs, *filter(None, [mark])]))
    sides = {"labels": labels.parts(inputs).map(partial(grouped_tasks, columns, mark))}
    if truth:
        sides["truth"] = known_rows(truth, "truth", like)
    if votes:
        own = replace(
            VoteColumns.of(votes, like.task.name, audited.worker_col, like.label.name, audited.time_col), gold=None
        )
        sides["votes"] = votes.parts(own.inputs).map(vote_rows(votes, own, like=replace(like, worker=own.worker)))
    shards = shards_for(audited.size + sum(table.count() for table in (truth, votes) if table))
    pair = [summary["lowest_group"], summary["highest_group"]]
    found = grouped("task", shards, 0, None, **sides).flat_map(
        partial(evidence_of, columns.positive, seed, bool(truth), pair)
    )
    held = cache.hold(found)
    total = held.map(lambda each: add_evidence([each])).total(add_evidence)
    assert total is not None
    if truth:
        _add_errors(summary, total.errors)
    if not votes:
        return None
    summary["diagnostics"] = worker_gaps.crowd_diagnostics(_worker_counts(held, shards), total.sizes, pair, margin)
    summary["diagnostics"]["accuracy_against"] = "truth" if truth else "labels"
    # Not from what is held, as the table outlives the cache.
    return worker_gaps.gaps_table(labels.engine, _worker_counts(found, shards), own.worker, columns.group)


def _worker_counts(found: Parts[Evidence], shards: int) -> Parts[pa.Table]:
    return worker_gaps.by_worker(found.flat_map(lambda each: [] if each.counts is None else [each.counts]), shards)


def rates_of(groups: Mapping[str, Histogram]) -> dict[str, Any]:
    positives, sizes = np.array([[group.positives, group.size] for group in groups.values()]).T
    ranked = [name for _, name in sorted(zip(positives / sizes, groups, strict=True))]
    per_group = {
        name: {"tasks": group.size, "rate": group.positives / group.size}
        | dict(zip(("rate_low", "rate_high"), share_interval(group.positives, group.size), strict=True))
        for name, group in groups.items()
    }
    return gap_with_interval(positives[:, None], sizes[:, None]) | {
        "lowest_group": ranked[0],
        "highest_group": ranked[-1],
        "groups": per_group,
    }


def gap_with_interval(successes: np.ndarray, trials: np.ndarray) -> dict[str, Any]:
    """From [group, rate]. The interval is Newcombe's, widened by Bonferroni to hold for all pairs and rates at once."""
    z, found = NormalDist().inv_cdf(1 - 0.05 / (trials.size * max(len(trials) - 1, 1))), []
    for won, tried in zip(successes.T, trials.T, strict=True):
        won, tried = won[tried > 0], tried[tried > 0]
        if len(tried) > 1:
            rate, (low, high) = (
                won / tried,
                np.array([share_interval(*each, z) for each in zip(np.minimum(won, tried), tried, strict=True)]).T,
            )
            difference, others = rate[:, None] - rate, ~np.eye(len(rate), dtype=bool)
            below, above = np.hypot((rate - low)[:, None], high - rate), np.hypot((high - rate)[:, None], rate - low)
            found.append([difference.max(), (difference - below)[others].max(), (difference + above)[others].max()])
    values = np.clip(np.max(found, axis=0), 0, 1).tolist() if found else [None] * 3
    return dict(zip(("gap", "gap_low", "gap_high"), values, strict=True))


def criteria_of(
    binning: Binning, blank: Cuts, names: Sequence[str], columns: ScoreColumns, known: Parts[pa.Table] | None
) -> dict[str, Any]:
    """Each criterion's gap, and what it costs to bring that within the blank rule's ε; measured too, given a truth."""
    found, rules = {}, []
    for name in names:
        if name == PARITY:
            gap, (rule, summary) = rates_of(binning.groups), parity(binning, blank)
        else:
            rule, summary, sums = criteria.fitted(binning, replace(blank, criterion=name), with_trade_off=False)
            gap = gap_with_interval(sums.before, sums.masses)
        found[name] = {key: gap[key] for key in ("gap", "gap_low", "gap_high")} | {
            key: summary[key] for key in ("flips", "expected_accuracy_cost")
        }
        rules.append(rule)
    if known:
        now, *after = measured(known, columns, [blank, *rules])
        sizes = np.array(
            [[each["positives"], each["tasks"] - each["positives"]] for each in now["groups"].values()]
        ).reshape(-1, 2)
        rates = np.array(
            [[each["true_positive_rate"] or 0, each["false_positive_rate"] or 0] for each in now["groups"].values()]
        ).reshape(-1, 2)
        for name, outcome in zip(names, after, strict=True):
            found[name]["measured_accuracy_cost"] = outcome["accuracy_cost"]
            if name in (OPPORTUNITY, ODDS) and len(sizes):
                own = slice(1 + (name == ODDS))
                found[name] |= {
                    f"measured_{key}": value
                    for key, value in gap_with_interval((rates * sizes)[:, own], sizes[:, own]).items()
                }
    return found


def _add_errors(summary: dict[str, Any], errors: pa.Table) -> None:
    rows = [list(row.values()) for row in errors.select(["group", *ERRORS[:4]]).to_pylist() if row["tasks"]]
    if gold := sum(errors["gold"].to_pylist()):
        summary["warnings"].append(f"{counted(gold, 'task')} got the truth as gold, so the errors leave them out.")
    if not rows and gold:
        return
    if not rows:
        raise no_truth_matches()
    for name, *counts in rows:
        summary["groups"][name] |= _errors(*counts)
    summary["overall"] = _errors(*(sum(row[at] for row in rows) for at in range(1, 5)))
    true_rates = [summary["groups"][row[0]]["true_rate"] for row in rows]
    summary["true_gap"] = max(true_rates) - min(true_rates)


def _errors(tasks: int, right: int, labelled: int, true: int) -> dict[str, Any]:
    return {
        "tasks_with_truth": tasks,
        "true_rate": true / tasks,
        "accuracy": (tasks - labelled - true + 2 * right) / tasks,
        "f1": class_scores(right, labelled, true)["f1"],
        "false_positive_rate": (labelled - right) / (tasks - true) if tasks > true else None,
        "false_negative_rate": (true - right) / true if true else None,
    }
