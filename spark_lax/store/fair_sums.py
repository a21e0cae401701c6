"""What a parity rule does to a store's labels, as sums by group and score.

A batch adds the sums of its rows and subtracts those of the rows that they replace, so the gap is known without
reading all labels.
"""

from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, index_in, summed_by
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.parity.criterion import above_cut
from spark_lax.fairness.parity.histogram import HASH_BITS, HIGHEST_RANK, LOWEST_HASH, NEUTRAL_RANK, Bin, Histogram
from spark_lax.fairness.parity.summary import TRADE_OFF_EPSILONS, trade_off
from spark_lax.fairness.scores import SCORE_STEPS, Scores
from spark_lax.fairness.soft_labels import soft_chances
from spark_lax.formats.rule import FairRule
from spark_lax.formats.store import TABLES

INPUTS = ["task", "label", "probabilities", "group"]
_BIN_SUMS = Bin._fields[3:]
# After the rule: the positive labels, their scores, the flipped labels, and the soft labels.
_SUMS = (*_BIN_SUMS, "after", "after_scores", "flips", "soft")
SCHEMA = pa.schema({"group": pa.string(), **dict.fromkeys(("bin", *_SUMS), pa.int64())})
_RANKS_A_BIN = 2**23
# A rule is fitted again once the store has grown by this share.
_GROWTH = 0.25

_SumsByGroup = dict[str, dict[str, int]]


def margin_for(epsilon: float) -> float:
    """How far inside the limit a large store aims, so that its rule lasts for many batches."""
    return min(epsilon / 10, 0.001)


def score_columns(positive: str) -> ScoreColumns:
    stored = {column.name: column for column in TABLES["labels"]}
    label = stored["label"]
    return ScoreColumns(
        task=stored["task"],
        group=stored["group"],
        label=label,
        score=None,
        probabilities=stored["probabilities"],
        new_label=label,
        positive=positive,
    )


def sums_of(rule: FairRule, sign: int, labels: pa.Table) -> pa.Table:
    scores = Scores(score_columns(rule.positive), labels.select(INPUTS).filter(labels["label"].is_valid()))
    rank = scores.rank
    was_positive = scores.was_positive
    # The last entry of each list serves the tasks whose group the rule does not know.
    group = index_in(scores.group, pa.array(rule.cuts, pa.string()))
    cut = np.array([*rule.cuts.values(), [0, 0]], np.int64)[group].T
    is_positive = np.where(group == NONE, was_positive, above_cut(rank, scores.hashed(rule.seed), cut))
    soft_group = index_in(scores.group, pa.array(rule.softness, pa.string()))
    softness = np.array([*rule.softness.values(), [1.0, 1.0]])[soft_group]
    soft = np.rint(soft_chances(scores, is_positive, softness) * SCORE_STEPS)
    score = rank >> 1
    before = [np.ones(len(rank)), was_positive, score, score * was_positive, rank >= NEUTRAL_RANK]
    after = [is_positive, score * is_positive, is_positive != was_positive, soft]
    signed = [sign * values.astype(np.int64) for values in (*before, *after)]
    return add([pa.table([scores.group, rank // _RANKS_A_BIN, *signed], schema=SCHEMA)])


def add(parts: list[pa.Table]) -> pa.Table:
    return summed_by(pa.concat_tables(parts), ["group", "bin"], _SUMS).select(SCHEMA.names)


def summary_if_rule_fits(
    rule: FairRule, sums: pa.Table, summary: dict[str, Any], fitted_tasks: int
) -> dict[str, Any] | None:
    """The rule's summary on today's labels; or None if it is over ε, or changes more labels than it needs to."""
    sums = sums.filter(pc.greater(sums["tasks"], 0))
    groups = {row["group"]: row for row in summed_by(sums, ["group"], _SUMS).to_pylist()}
    tasks_without_group = groups.pop(None, {"tasks": 0})["tasks"]
    has_same_groups = groups.keys() == summary["groups"].keys()
    has_same_groups &= bool(tasks_without_group) == bool(summary["tasks_without_group"])
    if not has_same_groups or summary["small_groups"] or not _still_fits(rule, groups, fitted_tasks):
        return None

    total = {name: sum(group[name] for group in groups.values()) for name in _SUMS}
    # Up to a constant, the expected number of right labels.
    right_before = 2 * total["positive_scores"] / SCORE_STEPS - total["positives"]
    right_after = 2 * total["after_scores"] / SCORE_STEPS - total["after"]
    group_summaries = {}
    for name, group in sorted(groups.items()):
        group_summaries[name] = summary["groups"][name] | {
            "tasks": group["tasks"],
            "flips": group["flips"],
            "rate_before": group["positives"] / group["tasks"],
            "rate_after": group["after"] / group["tasks"],
        }
    return summary | {
        "tasks": total["tasks"],
        "tasks_without_group": tasks_without_group,
        "gap_before": float(_gap(groups, "positives")),
        "gap_after": float(_gap(groups, "after")),
        "gap_of_large_groups": float(_gap(groups, "after")),
        "flips": total["flips"],
        "expected_accuracy_cost": (right_before - right_after) / total["tasks"],
        "groups": group_summaries,
        "trade_off": trade_off(_histograms(sums, list(groups)), sorted({*TRADE_OFF_EPSILONS, rule.epsilon})),
    }


def _still_fits(rule: FairRule, groups: _SumsByGroup, fitted_tasks: int) -> bool:
    epsilon = Fraction(repr(rule.epsilon))
    gap = _gap(groups, "after")
    if max(gap, _gap(groups, "soft") / SCORE_STEPS) > epsilon:
        return False
    if not rule.cuts:
        return True
    has_grown = sum(group["tasks"] for group in groups.values()) > (1 + _GROWTH) * fitted_tasks
    flips_too_many = gap < rule.epsilon - 3 * margin_for(rule.epsilon) or _gap(groups, "positives") <= epsilon
    return not has_grown and not flips_too_many


def _gap(groups: _SumsByGroup, name: str) -> Fraction:
    rates = [Fraction(group[name], group["tasks"]) for group in groups.values()]
    return max(rates) - min(rates)


def _histograms(sums: pa.Table, groups: list[str]) -> list[Histogram]:
    bins: dict[str, list[Bin]] = {name: [] for name in groups}
    for row in sums.to_pylist():
        if row["group"] in bins:
            start = min(row["bin"] * _RANKS_A_BIN, HIGHEST_RANK + 1) << HASH_BITS
            end = min((row["bin"] + 1) * _RANKS_A_BIN, HIGHEST_RANK + 1) << HASH_BITS
            bins[row["group"]].append(Bin(start, LOWEST_HASH, end - 1, *(row[name] for name in _BIN_SUMS)))
    return [Histogram(group_bins) for group_bins in bins.values()]
