import warnings

import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.crowds import Crowd
from benchmarks.battery.scoring import Promise, all_promises, covers, score

QUICK = [
    pytest.param(promise, case, id=f"{promise.name}, {case}")
    for promise in all_promises()
    for case in promise.quick_cases
]


@pytest.mark.parametrize(("promise", "case"), QUICK)
def test_the_promise_holds_or_warns(promise, case):
    result = score(promise, case, promise.quick_runs)
    # So few runs can show only a miss by more than a standard error.
    slack = np.sqrt(promise.target * (1 - promise.target) / promise.quick_runs)
    assert result.verdict(slack) != "fails", f"held {result.held:.2f}, warned {result.warned:.2f}"


@pytest.mark.parametrize(
    ("half_width", "warning", "verdict"),
    [(1.96, None, "holds"), (0.5, None, "fails"), (0.5, "too narrow", "warns"), (0.5, "another matter", "fails")],
)
def test_a_narrow_interval_fails_unless_its_own_warning_is_given(half_width, warning, verdict):
    def trial(_, random):
        if warning:
            warnings.warn(sl.ReliabilityWarning(warning), stacklevel=1)
        estimates = random.normal(size=50)
        return covers(estimates - half_width, estimates + half_width, 0)

    result = score(Promise(name="a mean", trial=trial, cases={"normal": None}, excused_by="narrow"), "normal", 20)
    assert result.verdict() == verdict
    assert result.width == pytest.approx(2 * half_width)


def test_simulated_workers_have_the_accuracy_that_is_claimed_for_them():
    crowd = Crowd(tasks=20_000, workers=4, class_shares=(0.5, 0.3, 0.2), hard_tasks=0.2, shared_mistakes=0.1)
    votes, truth, workers = crowd.draw(np.random.default_rng(0))
    is_right = votes["label"] == truth["label"].to_numpy()[votes["task"]]
    assert is_right.groupby(votes["worker"]).mean().to_numpy() == pytest.approx(workers["accuracy"], abs=0.015)
