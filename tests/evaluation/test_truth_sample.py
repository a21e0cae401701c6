import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.crowds import Crowd


def test_only_a_truth_of_hard_tasks_gets_the_warning():
    votes, truth, _ = Crowd(hard_tasks=0.3, skill=(0.8, 0.98)).draw(np.random.default_rng(0))
    result = sl.aggregate(votes)
    with pytest.warns(sl.ReliabilityWarning, match="truth is no random sample"):
        assert sl.evaluate(result, truth.nlargest(100, "difficulty"))["warnings"]
    assert "warnings" not in sl.evaluate(result, truth[:100])
    assert "warnings" not in sl.evaluate(result, truth)


def test_the_certainty_of_gold_tasks_is_no_sign_of_an_odd_truth():
    votes, truth, _ = Crowd().draw(np.random.default_rng(0))
    assert "warnings" not in sl.evaluate(sl.aggregate(votes, gold=truth[:300]), truth)
