"""What `aggregate` says about sets: their confidence and threshold, and their accuracy beside plain rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.battery.crowds import Design
from benchmarks.battery.promises.classes import CLEARLY_WORSE, MOST_EXCESS
from benchmarks.battery.scoring import Promise, Trial
from benchmarks.judges import calibration_error

CLASSES = 6


@dataclass(frozen=True, kw_only=True)
class Ticks(Design):
    """Workers tick each true class at their sensitivity, and each other class at their rate of false ticks."""

    tasks: int = 400
    votes_per_task: int = 5
    # The chance of each class. With None, a task has one class, or else it is among the `empty_tasks`.
    class_rate: float | None = None
    empty_tasks: float = 0.0
    sensitivity: tuple[float, float] = (0.6, 0.95)
    false_ticks: tuple[float, float] = (0.05, 0.3)
    # The standard deviation of the logarithm of how likely a wrong class looks to everybody.
    look_alikes: float = 0.0

    def draw(self, random):
        """The votes, and [task, class] matrices of the truth and of the number of ticks."""
        if self.class_rate:
            truth = random.random((self.tasks, CLASSES)) < self.class_rate
        else:
            truth = np.eye(CLASSES, dtype=bool)[random.integers(CLASSES, size=self.tasks)]
            truth[random.random(self.tasks) < self.empty_tasks] = False
        worker = self.assign(random)
        sensitivity = random.uniform(*self.sensitivity, self.workers)[worker, None]
        looks = random.lognormal(-(self.look_alikes**2) / 2, self.look_alikes, (self.tasks, 1, CLASSES))
        false_ticks = np.minimum(random.uniform(*self.false_ticks, self.workers)[worker, None] * looks, sensitivity)
        ticks = random.random(false_ticks.shape) < np.where(truth[:, None], sensitivity, false_ticks)
        task = np.arange(self.tasks).repeat(self.votes_per_task)
        votes = pd.DataFrame({"task": task, "worker": worker.ravel(), "label": as_lists(ticks.reshape(-1, CLASSES))})
        return votes, truth, ticks.sum(axis=1)


ONE_CLASS = {
    "all that may be right are ticked": Ticks(sensitivity=(0.9, 1), false_ticks=(0.3, 0.6)),
    "few ticks": Ticks(votes_per_task=3, sensitivity=(0.3, 0.6), false_ticks=(0.02, 0.1)),
    "look-alike classes": Ticks(look_alikes=1),
    "tasks with no class": Ticks(empty_tasks=0.3),
}
SEVERAL_CLASSES = {
    "usual crowd": Ticks(class_rate=0.3, false_ticks=(0.02, 0.15)),
    "one or two votes a worker": Ticks(class_rate=0.3, false_ticks=(0.02, 0.15), workers=1500),
    "rare classes": Ticks(class_rate=0.05, false_ticks=(0.01, 0.08)),
    "look-alike classes": Ticks(class_rate=0.3, false_ticks=(0.02, 0.15), look_alikes=1),
}


def as_lists(is_chosen):
    return [np.flatnonzero(row).tolist() for row in is_chosen]


def scored(design, votes, truth, **options):
    """The result, and its labels in the order of the tasks, with whether each `is_right`."""
    result = sl.aggregate(votes, kind="multi", max_labels=None if design.class_rate else 1, **options)
    labels = result.labels.sort_values("task")
    is_right = [sorted(label) == true for label, true in zip(labels["label"], as_lists(truth), strict=True)]
    return result, labels.assign(is_right=is_right)


def against_the_plain_rules(design, random):
    """The cost is the accuracy of the better plain rule less ours."""
    votes, truth, ticks = design.draw(random)
    plain = scored(design, votes, truth, method="majority")[1]["is_right"].mean()
    if not design.class_rate:
        is_most_ticked = (ticks == ticks.max(axis=1, keepdims=True)) & (ticks > 0)
        plain = max(plain, np.mean((is_most_ticked & truth).sum(axis=1) / np.maximum(is_most_ticked.sum(axis=1), 1)))
    loss = plain - scored(design, votes, truth)[1]["is_right"].mean()
    return Trial(held=loss <= CLEARLY_WORSE, width=loss)


def confidence_is_not_too_high(design, random):
    """The cost is the calibration error."""
    votes, truth, _ = design.draw(random)
    _, labels = scored(design, votes, truth)
    error = calibration_error(labels["confidence"].to_numpy(), labels["is_right"].to_numpy())
    excess = (error + np.mean(labels["confidence"] - labels["is_right"])) / 2
    return Trial(held=excess <= MOST_EXCESS, width=error)


def threshold_is_reached(design, random):
    """In place of a width, the share of the labels that is kept."""
    votes, truth, _ = design.draw(random)
    gold = pd.DataFrame({"task": range(design.gold.tasks), "label": as_lists(truth[: design.gold.tasks])})
    result, labels = scored(design, votes, truth, gold=gold)
    confidence, share = result.threshold(0.9)
    kept = labels[~labels["gold"] & (labels["confidence"] >= confidence)]
    return Trial(held=not share or kept["is_right"].mean() >= 0.9, width=share)


CASES = SEVERAL_CLASSES | {f"one class, {name}": design for name, design in ONE_CLASS.items()}
PROMISES = [
    Promise(
        name="sets: no worse than the plain rules",
        trial=against_the_plain_rules,
        cases=CASES,
        runs=10,
        quick_cases=["one class, all that may be right are ticked"],
        quick_runs=4,
    ),
    Promise(name="sets: confidence is not too high", trial=confidence_is_not_too_high, cases=CASES, runs=10),
    Promise(name="sets: threshold(0.9) is reached", trial=threshold_is_reached, cases=CASES, runs=60),
]
