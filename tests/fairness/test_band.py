"""The solver, on exact histograms. `test_fair_labels.py` holds Spark to the same standard."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_lax.fairness import band
from spark_lax.fairness.diagnostics import Crowd, diagnose
from spark_lax.fairness.histogram import HASH_BITS, SCORE_STEPS, Bin, Histogram
from tests.fairness.programme import epsilons, groups_of_scores, optimum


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


def test_diagnostics_by_hand():
    crowd = Crowd(np.array([0.9]), np.array([1.0]), {3: 10}, vote_variance=0.25)
    found = diagnose({"a": crowd, "b": crowd}, mean_worker_gap=0.1, margin=0.1)
    # Both exponents are −ln 2√(0.9·0.1) = −ln 0.6.
    assert found["large_crowd_bound"] == pytest.approx({"majority": 2 * 0.6**3, "bayes": 2 * 0.6**3}, rel=1e-4)
    assert found["small_crowd_bound"] == pytest.approx(0.4688 / 0.75**0.5 * 0.3)
    assert found["majority_condition"]["a"] == {"value": 1.2, "holds": True}
    assert found["bayes_condition"]["a"]["value"] == pytest.approx(0.16)
