"""What a rule does to a store's labels, as sums by group and score. A batch adds its rows, and takes back the old."""

from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, positions, summed_by
from spark_lax.fairness.fair_labels import TRADE_OFF_EPSILONS, trade_off
from spark_lax.fairness.histogram import HASH_BITS, HIGHEST_RANK, LOWEST_HASH, NEUTRAL_RANK, SCORE_STEPS, Bin, Histogram
from spark_lax.fairness.scores import ScoreColumns, Scores
from spark_lax.fairness.soft_labels import above_cut, soft_chances
from spark_lax.formats.rule import Cuts
from spark_lax.formats.store import TABLES

INPUTS = ["task", "label", "probabilities", "group"]
_SUMS = (*Bin._fields[3:], "after", "after_scores", "flips", "soft")
SCHEMA = pa.schema({"group": pa.string(), **dict.fromkeys(("bin", *_SUMS), pa.int64())})
_RANKS_A_BIN = 2**23
# A rule is fitted again once the store has grown by this share.
_GROWTH = 0.25


def margin_for(epsilon: float) -> float:
    """How far inside the limit a large store aims, so that its rule lasts for many batches."""
    return min(epsilon / 10, 0.001)


def score_columns(positive: str) -> ScoreColumns:
    own = {column.name: column for column in TABLES["labels"]}
    return ScoreColumns(own["task"], own["group"], own["label"], None, own["probabilities"], own["label"], positive)


def sums_of(rule: Cuts, sign: int, labels: pa.Table) -> pa.Table:
    scores = Scores(score_columns(rule.positive), labels.select(INPUTS).filter(labels["label"].is_valid()))
    rank, was = scores.rank, scores.was_positive
    group = positions(scores.group, pa.array(rule.cuts, pa.string()))
    cut = np.array([*rule.cuts.values(), [0, 0]], np.int64)[group].T
    after = np.where(group == NONE, was, above_cut(rank, scores.hashed(rule.seed), cut))
    kept = np.array([*rule.softness.values(), [1.0, 1.0]])[
        positions(scores.group, pa.array(rule.softness, pa.string()))
    ]
    soft, steps = np.rint(soft_chances(scores, after, kept) * SCORE_STEPS), rank >> 1
    sums = [np.ones(len(rank)), was, steps, steps * was, rank >= NEUTRAL_RANK, after, steps * after, after != was, soft]
    return add(
        [
            pa.table(
                [scores.group, rank // _RANKS_A_BIN, *(sign * each.astype(np.int64) for each in sums)], schema=SCHEMA
            )
        ]
    )


def add(parts: list[pa.Table]) -> pa.Table:
    return summed_by(pa.concat_tables(parts), ["group", "bin"], _SUMS).select(SCHEMA.names)


def followed(rule: Cuts, sums: pa.Table, summary: dict[str, Any], fitted_tasks: int) -> dict[str, Any] | None:
    """The summary of the rule on today's labels; or None if it is over ε, or changes more labels than it needs to."""
    sums = sums.filter(pc.greater(sums["tasks"], 0))
    groups = {row["group"]: row for row in summed_by(sums, ["group"], _SUMS).to_pylist()}
    loose = groups.pop(None, {"tasks": 0})["tasks"]
    if (
        groups.keys() != summary["groups"].keys()
        or summary["small_groups"]
        or bool(loose) != bool(summary["tasks_without_group"])
    ):
        return None

    def gap(name: str, unit: int = 1) -> Fraction:
        rates = [Fraction(row[name], row["tasks"] * unit) for row in groups.values()]
        return max(rates) - min(rates)

    total = {name: sum(row[name] for row in groups.values()) for name in _SUMS}
    epsilon, is_stale = Fraction(repr(rule.epsilon)), total["tasks"] > (1 + _GROWTH) * fitted_tasks
    if max(gap("after"), gap("soft", SCORE_STEPS)) > epsilon:
        return None
    if rule.cuts and (
        is_stale or gap("after") < rule.epsilon - 3 * margin_for(rule.epsilon) or gap("positives") <= epsilon
    ):
        return None
    gain = [
        2 * total[scores] / SCORE_STEPS - total[tasks]
        for scores, tasks in (("positive_scores", "positives"), ("after_scores", "after"))
    ]
    bins: dict[str, list[Bin]] = {name: [] for name in groups}
    for row in (each for each in sums.to_pylist() if each["group"] in bins):
        low, high = (min(each * _RANKS_A_BIN, HIGHEST_RANK + 1) << HASH_BITS for each in (row["bin"], row["bin"] + 1))
        bins[row["group"]].append(Bin(low, LOWEST_HASH, high - 1, *(row[name] for name in Bin._fields[3:])))
    return summary | {
        "tasks": total["tasks"],
        "tasks_without_group": loose,
        "gap_before": float(gap("positives")),
        **dict.fromkeys(("gap_after", "gap_of_large_groups"), float(gap("after"))),
        "flips": total["flips"],
        "expected_accuracy_cost": (gain[0] - gain[1]) / total["tasks"],
        "groups": {
            name: summary["groups"][name]
            | {"tasks": row["tasks"], "flips": row["flips"]}
            | {"rate_before": row["positives"] / row["tasks"], "rate_after": row["after"] / row["tasks"]}
            for name, row in sorted(groups.items())
        },
        "trade_off": trade_off(list(map(Histogram, bins.values())), sorted({*TRADE_OFF_EPSILONS, rule.epsilon})),
    }
