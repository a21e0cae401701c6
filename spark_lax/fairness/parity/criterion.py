"""The FairCrowd rule of Singer et al.: a threshold for each group, so that the positive rates are within ε.

A group's *cut* is a pair of a rank and a hash. A task is positive when its own pair is at least the cut.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in
from spark_lax.fairness.blocks import Block
from spark_lax.fairness.criterion import Flips, RuleFit
from spark_lax.fairness.parity import band
from spark_lax.fairness.parity.binning import GroupHistograms
from spark_lax.fairness.parity.histogram import HASH_BITS, HIGHEST_RANK, LOWEST_HASH, Histogram
from spark_lax.fairness.parity.summary import positive_rate_gap, summarise, warn_of_unreachable_limit
from spark_lax.fairness.scores import SCORE_STEPS, Scores
from spark_lax.fairness.soft_labels import doubt_steps, shares_of_doubt_kept
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.formats.rule import PARITY, CriterionName, FairRule

# After this many refinements the counts stand, and further passes only find their cuts.
_SOLVING_ROUNDS = 8


class Parity:
    name: CriterionName = PARITY
    has_positive_class = True
    error_rates: tuple[str, ...] = ()
    encoder = None

    def fit(self, tasks: ScoredTasks, blank: FairRule, *, margin: float = 0.0, with_trade_off: bool = True) -> RuleFit:
        return fit_parity(GroupHistograms(tasks), blank, margin)

    def flips(self, rule: FairRule, scores: Scores) -> Flips:
        group = index_in(scores.group, pa.array(rule.cuts, pa.string()))
        # The last row serves the groups that have no cut, whose index is NONE.
        cuts = np.array([*rule.cuts.values(), [0, 0]], np.int64)
        is_positive = above_cut(scores.rank, scores.hashed(rule.seed), cuts[group].T)
        return Flips((group != NONE) & (scores.rank != NONE) & (is_positive != scores.was_positive))


def above_cut(rank: np.ndarray, hashed: np.ndarray, cut: np.ndarray) -> np.ndarray:
    cut_rank, cut_hash = cut
    return (rank > cut_rank) | ((rank == cut_rank) & (hashed >= cut_hash))


def fit_parity(histograms: GroupHistograms, blank: FairRule, margin: float = 0.0) -> RuleFit:
    epsilon = blank.epsilon
    margin_fits = all(group.size * margin >= 1 for group in histograms.groups)
    if margin_fits and band.fair_counts(histograms.groups, epsilon) is not None:
        epsilon -= margin
    counts = _find_exact_counts(histograms, epsilon)
    rule = _with_cuts(blank, histograms, counts)

    doubts = histograms.tasks.blocks.map(partial(_sum_doubts, rule.cuts)).reduce(_add_doubts) or {}
    rule = replace(rule, softness={name: shares_of_doubt_kept(doubts[name]) for name in sorted(doubts)})

    def rule_at(other_epsilon: float) -> FairRule:
        return _with_cuts(blank, histograms, _find_exact_counts(histograms, other_epsilon))

    summary = summarise(histograms, rule, counts)
    return RuleFit(
        rule=rule,
        summary=summary,
        warnings=warn_of_unreachable_limit(histograms.groups, summary),
        gap_before=positive_rate_gap(histograms.by_group),
        rule_at=rule_at,
    )


def _find_exact_counts(histograms: GroupHistograms, epsilon: float) -> list[int] | None:
    """Refines the histograms until every group's count ends on the edge of a bin."""
    counts = band.fair_counts(histograms.groups, epsilon)
    refinements = 0
    while counts is not None:
        inside_a_bin = {
            name: count
            for (name, group), count in zip(histograms.by_group.items(), counts, strict=True)
            if not group.is_edge(count)
        }
        if not inside_a_bin:
            break
        histograms.refine(inside_a_bin)
        refinements += 1
        if refinements <= _SOLVING_ROUNDS:
            counts = band.fair_counts(histograms.groups, epsilon)
    return counts


def _with_cuts(blank: FairRule, histograms: GroupHistograms, counts: Sequence[int] | None) -> FairRule:
    names = list(histograms.by_group)
    if counts is None:
        return replace(blank, thresholds=dict.fromkeys(names, 0.5), cuts={})
    thresholds = dict(zip(names, band.thresholds(histograms.groups, counts), strict=True))
    cuts = {
        name: _cut_of(histograms.by_group[name], count, thresholds[name])
        for name, count in zip(names, counts, strict=True)
    }
    return replace(blank, thresholds=thresholds, cuts=cuts)


def _cut_of(group: Histogram, count: int, threshold: float) -> list[int]:
    """The cut with exactly `count` tasks at or above it. Where there is room, it lies at the threshold."""
    first_negative_rank = -1
    if count < group.size:
        first_negative_rank = group.bins[group.bin_at(count)].high_key >> HASH_BITS
    last_positive_rank = HIGHEST_RANK + 1
    if count:
        last_positive = group.bins[group.bin_at(count - 1)]
        last_positive_rank = last_positive.low_key >> HASH_BITS
        if last_positive_rank == first_negative_rank:
            return [last_positive_rank, last_positive.low_hash]
    threshold_rank = 2 * round(threshold * SCORE_STEPS) + 1
    return [min(max(threshold_rank, first_negative_rank + 1), last_positive_rank), LOWEST_HASH]


def _sum_doubts(cuts: Mapping[str, list[int]], block: Block) -> dict[str, np.ndarray]:
    """For each group, the doubt on its negative tasks and on its positive ones. See `fairness.soft_labels`."""
    sums = {}
    for name, group in block.groups.items():
        if name is None:
            continue
        was_positive = group.rank % 2 == 1
        is_positive = above_cut(group.rank, group.hashed, np.array(cuts[name])) if cuts else was_positive
        doubt = doubt_steps(group.positive_steps, is_positive, is_positive != was_positive)
        sums[name] = np.array([doubt[~is_positive].sum(), doubt[is_positive].sum()])
    return sums


def _add_doubts(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    total: dict[str, np.ndarray] = {}
    for sums in parts:
        for name, doubts in sums.items():
            total[name] = total.get(name, 0) + doubts
    return total
