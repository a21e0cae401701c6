"""Simulated panels of judges. Each gives its votes and the truth."""

import numpy as np
import pandas as pd


def long_table(answers, truth):
    """From each worker's answer on each task, where -1 is silence."""
    rows = [(f"t{at}", name, each) for name, own in answers.items() for at, each in enumerate(own) if each >= 0]
    truths = pd.DataFrame({"task": [f"t{at}" for at in range(len(truth))], "label": truth})
    return pd.DataFrame(rows, columns=["task", "worker", "label"]), truths


def noisy(random, answers, accuracy):
    return np.where(random.rand(len(answers)) < accuracy, answers, 1 - answers)


def with_copies(tasks=3000, independent=(0.85,) * 4, copied=0.65, copies=3, seed=0):
    random = np.random.RandomState(seed)
    truth = random.randint(2, size=tasks)
    original = noisy(random, truth, copied)
    answers = {f"judge{at}": noisy(random, truth, accuracy) for at, accuracy in enumerate(independent)}
    return long_table(answers | {f"copy{at}": noisy(random, original, 0.985) for at in range(copies)}, truth)


def rules(tasks=3000):
    random = np.random.RandomState(0)
    truth = random.randint(2, size=tasks)
    fires = {f"rule{at}": (says, random.rand(tasks)) for at, says in enumerate([1, 1, 1, 1, 1, 0])}
    answers = {
        name: np.where(lot < np.where(truth == says, 0.5, 0.08), says, -1) for name, (says, lot) in fires.items()
    }
    return long_table(answers, truth)


def favouring_b(tasks=2000, seed=0):
    """Systems A and B pass 70% and 64% of the time, and the judges pass a fifth of B's failures."""
    random = np.random.RandomState(seed)
    is_b = np.arange(tasks) % 2 == 1
    truth = (random.rand(tasks) < np.where(is_b, 0.64, 0.7)).astype(int)
    seems = truth | (is_b & (random.rand(tasks) < 0.2))
    votes, truths = long_table({f"judge{at}": noisy(random, seems, 0.92) for at in range(3)}, truth)
    return votes.assign(system=np.tile(np.where(is_b, "B", "A"), 3)), truths.assign(system=np.where(is_b, "B", "A"))
