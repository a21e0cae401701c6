"""The solver, on exact histograms. `test_criterion.py` holds whole tables to the same standard."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_lax.fairness.parity import band
from spark_lax.fairness.parity.histogram import HASH_BITS, Bin, Histogram
from spark_lax.fairness.scores import SCORE_STEPS
from tests.fairness.reference import epsilons, groups_of_scores, optimum


def histogram(scores):
    bins = []
    for at, score in enumerate(scores):
        steps, positive = round(score * SCORE_STEPS), int(score >= 0.5)
        key = ((2 * steps + positive) << HASH_BITS) + at
        bins.append(Bin(key, 0, key, 1, positive, steps, steps * positive, positive))
    return Histogram(bins)


@settings(max_examples=300)
@given(groups_of_scores, epsilons)
def test_the_gap_is_met_within_one_task_a_group_of_the_optimum(scores, epsilon):
    groups = [histogram(each) for each in scores]
    width = band.reachable(epsilon, min(map(len, scores)))
    taken = band.best_counts(groups, width)
    assert band.gap_of(taken, groups) <= max(Fraction(str(epsilon)), Fraction(1, min(map(len, scores))))
    ranked = [sorted(each, reverse=True) for each in scores]
    gain = sum(2 * score - 1 for each, count in zip(ranked, taken, strict=True) for score in each[:count])
    assert gain >= optimum(scores, float(width)) - len(groups)
    for each, count, threshold in zip(ranked, taken, band.thresholds(groups, taken), strict=True):
        assert all(score >= threshold - 1e-8 for score in each[:count])
        assert all(score <= threshold + 1e-8 for score in each[count:])


@given(st.integers(0, 999), st.sampled_from([0.0, 0.02, 0.1]))
@settings(max_examples=20)
def test_two_groups_get_the_posters_thresholds(seed, epsilon):
    random = np.random.default_rng(seed)
    groups = [histogram(random.beta(2, 3, 3000)), histogram(random.beta(3, 2, 1000))]
    low, high = band.thresholds(groups, band.best_counts(groups, band.reachable(epsilon, 1000)))
    beta = 0.25 * (2 * high - 1)
    assert beta > 0
    assert low == pytest.approx(0.5 - beta / (2 * 0.75), abs=0.002)
