"""Simulated votes on classes and on numbers, and samples of gold, with the faults that real ones have."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd


class Simulated(NamedTuple):
    # task, worker, label
    votes: pd.DataFrame
    # task, label, difficulty (from 0 to 1)
    truth: pd.DataFrame
    # By worker. Classes: `accuracy`, their chance to be right on a random task. Numbers: `bias` and `spread`.
    workers: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Gold:
    tasks: int = 100
    # The share of the gold that is wrong: another class, or a number ten times too large.
    mistyped: float = 0.0
    picked_for_being_hard: bool = False

    def draw(self, truth: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        if self.picked_for_being_hard:
            gold = truth.nlargest(self.tasks, "difficulty")
        else:
            gold = truth.iloc[random.choice(len(truth), self.tasks, replace=False)]
        labels = gold["label"].to_numpy().copy()
        wrong = random.choice(self.tasks, round(self.mistyped * self.tasks), replace=False)
        if labels.dtype.kind == "f":
            labels[wrong] *= 10
        else:
            classes = truth["label"].max() + 1
            labels[wrong] = (labels[wrong] + random.integers(1, classes, len(wrong))) % classes
        return pd.DataFrame({"task": gold["task"].to_numpy(), "label": labels})


@dataclass(frozen=True, kw_only=True)
class Design:
    """Who votes on what."""

    tasks: int = 600
    workers: int = 20
    votes_per_task: int = 3
    # Worker k is asked in proportion to k to the power of minus this.
    long_tail: float = 0.0
    gold: Gold = Gold()

    def assign(self, random: np.random.Generator) -> np.ndarray:
        """[task, vote]: distinct workers, drawn by Gumbel's trick."""
        keys = random.gumbel(size=(self.tasks, self.workers)) - self.long_tail * np.log(np.arange(1, self.workers + 1))
        return np.argpartition(-keys, self.votes_per_task - 1, axis=1)[:, : self.votes_per_task]


@dataclass(frozen=True, kw_only=True)
class Crowd(Design):
    """Votes on the classes 0, 1, ..."""

    class_shares: tuple[float, ...] = (0.5, 0.5)
    # The range of the workers' accuracies on an ordinary task.
    skill: tuple[float, float] = (0.55, 0.95)
    guessers: float = 0.0
    # The share of the tasks on which everybody guesses.
    hard_tasks: float = 0.0
    # The share of the tasks that look like one wrong class to everybody.
    shared_mistakes: float = 0.0

    def draw(self, random: np.random.Generator) -> Simulated:
        classes = len(self.class_shares)
        truth = random.choice(classes, self.tasks, p=self.class_shares)
        difficulty = random.random(self.tasks)
        misleads = difficulty > 1 - self.shared_mistakes
        is_hard = ~misleads & (difficulty > 1 - self.shared_mistakes - self.hard_tasks)
        looks_like = np.where(misleads, (truth + random.integers(1, classes, self.tasks)) % classes, truth)

        skill = random.uniform(*self.skill, self.workers)
        skill[random.choice(self.workers, round(self.guessers * self.workers), replace=False)] = 1 / classes
        worker = self.assign(random)
        sees_it = random.random(worker.shape) < np.where(is_hard[:, None], 1 / classes, skill[worker])
        answers = (looks_like[:, None] + ~sees_it * random.integers(1, classes, worker.shape)) % classes

        ordinary = 1 - self.hard_tasks - self.shared_mistakes
        accuracy = ordinary * skill + self.hard_tasks / classes + self.shared_mistakes * (1 - skill) / (classes - 1)
        return _tables(worker, answers, truth, difficulty, accuracy=accuracy)


@dataclass(frozen=True, kw_only=True)
class Measurements(Design):
    """Votes that are numbers."""

    # Skewed noise has a long right tail. Proportional noise is 10% of true values that span several orders of size.
    noise: Literal["normal", "skewed", "heavy-tailed", "proportional"] = "normal"
    # The standard deviation of an error that all workers share on a task, in units of a usual worker's own.
    shared_error: float = 0.0

    def draw(self, random: np.random.Generator) -> Simulated:
        worker = self.assign(random)
        bias = random.normal(0, 0.3, self.workers)
        spread = random.uniform(0.5, 1.5, self.workers)
        if self.noise == "skewed":
            own_error = random.exponential(size=worker.shape) - 1
        elif self.noise == "heavy-tailed":
            own_error = random.standard_t(3, worker.shape) / np.sqrt(3)
        else:
            own_error = random.normal(size=worker.shape)
        error = bias[worker] + spread[worker] * own_error + random.normal(0, self.shared_error, (self.tasks, 1))
        difficulty = (np.abs(error).mean(axis=1).argsort().argsort() + 0.5) / self.tasks
        if self.noise == "proportional":
            truth = random.lognormal(0, 2, self.tasks)
            answers = truth[:, None] * np.exp(0.1 * error)
        else:
            truth = random.normal(50, 3, self.tasks)
            answers = truth[:, None] + error
        return _tables(worker, answers, truth, difficulty, bias=bias, spread=spread)


def _tables(worker, answers, truth, difficulty, **traits) -> Simulated:
    task = np.arange(len(truth))
    return Simulated(
        votes=pd.DataFrame({"task": task.repeat(worker.shape[1]), "worker": worker.ravel(), "label": answers.ravel()}),
        truth=pd.DataFrame({"task": task, "label": truth, "difficulty": difficulty}),
        workers=pd.DataFrame(traits).rename_axis("worker"),
    )


CROWDS = {
    "usual crowd": Crowd(),
    "one or two votes a worker": Crowd(tasks=300, workers=600),
    "long tail of workers": Crowd(workers=200, long_tail=1.2),
    "thousands of votes a worker": Crowd(tasks=3000, workers=5),
    "five classes": Crowd(class_shares=(0.4, 0.2, 0.2, 0.1, 0.1), skill=(0.4, 0.9), votes_per_task=5),
    "rare class": Crowd(class_shares=(0.96, 0.04), skill=(0.8, 0.98)),
    "guessers": Crowd(guessers=0.3, skill=(0.7, 0.95), votes_per_task=5),
    "hard tasks": Crowd(hard_tasks=0.3, skill=(0.75, 0.98)),
    "shared mistakes": Crowd(shared_mistakes=0.15, skill=(0.75, 0.98)),
}
# The cases that differ in their gold, for promises that use some.
CROWDS_BY_GOLD = {
    "scarce gold": Crowd(gold=Gold(tasks=20)),
    "mistyped gold": Crowd(gold=Gold(mistyped=0.02)),
    "gold picked for being hard": Crowd(hard_tasks=0.2, skill=(0.75, 0.98), gold=Gold(picked_for_being_hard=True)),
}
MEASUREMENTS = {
    "normal noise": Measurements(),
    "one or two votes a worker": Measurements(tasks=300, workers=600),
    "skewed noise": Measurements(noise="skewed"),
    "heavy-tailed noise": Measurements(noise="heavy-tailed"),
    "proportional noise": Measurements(noise="proportional"),
    "shared error": Measurements(shared_error=1.0),
}
MEASUREMENTS_BY_GOLD = {
    "scarce gold": Measurements(gold=Gold(tasks=20)),
    "mistyped gold": Measurements(gold=Gold(tasks=50, mistyped=0.02)),
    "gold picked for being hard": Measurements(gold=Gold(picked_for_being_hard=True)),
}
