"""The forecasts of `next_votes`, and the probabilities that features give."""

from dataclasses import replace

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.battery.crowds import CROWDS
from benchmarks.battery.scoring import Promise, Trial

CASES = {
    name: replace(CROWDS[name], tasks=2000, votes_per_task=9)
    for name in ("usual crowd", "five classes", "rare class", "guessers", "hard tasks", "shared mistakes")
}
ROUNDS = 3
VOTES_A_ROUND = 300


def right_labels(result, truth):
    return int((result.labels["label"].to_numpy() == truth["label"].to_numpy()).sum())


def forecast(crowd, random):
    """From two votes a task. The real gain is itself random, by about the root of the labels that change.

    Only the mean over many crowds is within a quarter: votes do not show early whether the doubtful tasks are hard.
    """
    votes, truth, _ = crowd.draw(random)
    votes = votes.sample(frac=1, random_state=random.integers(2**31))
    turn = votes.groupby("task").cumcount()
    held = np.full(crowd.tasks, 2)
    first = result = sl.aggregate(votes[turn < 2], method="la-confusion")
    expected = 0.0
    for _ in range(ROUNDS):
        plan = result.next_votes(VOTES_A_ROUND)
        expected += plan["expected_gain"].sum()
        held += np.bincount(plan["task"], minlength=crowd.tasks)
        result = sl.aggregate(votes[turn < held[votes["task"]]], method="la-confusion")
    real = right_labels(result, truth) - right_labels(first, truth)
    noise = np.sqrt((result.labels["label"] != first.labels["label"]).sum())
    return Trial(held=real / 2 - noise <= expected <= 2 * (real + noise), width=expected / max(real, 1))


def confidence_with_features(crowd, random):
    """The features show the true class, also where the workers share a mistake."""
    votes, truth, _ = replace(crowd, tasks=1000, votes_per_task=2).draw(random)
    vectors = 1.5 * np.eye(8)[truth["label"]] + random.normal(size=(len(truth), 8))
    tasks = pd.DataFrame({"task": truth["task"], "embedding": list(vectors)})
    result = sl.aggregate(votes, tasks=tasks, features="embedding")
    excess = result.labels["confidence"].mean() - right_labels(result, truth) / len(truth)
    return Trial(held=abs(excess) <= 0.1, width=excess)


PROMISES = [
    Promise(
        name="planning: the forecast gain, within a factor of two",
        trial=forecast,
        cases=CASES,
        runs=30,
        quick_cases=["usual crowd"],
        quick_runs=3,
    ),
    Promise(
        name="planning: mean confidence with features, within 0.1",
        trial=confidence_with_features,
        cases=CASES,
        runs=30,
        quick_cases=["usual crowd"],
        quick_runs=3,
    ),
]
