"""Simulated sets, numbers and comparisons. Each gives its votes, the truth, and the workers' true traits."""

import numpy as np
import pandas as pd

_NAMES = [f"w{at}" for at in range(10)]


def _tables(tasks, answer, truth, random, **traits):
    rows = [(f"t{task}", _NAMES[at], answer(task, at)) for task in range(tasks) for at in random.choice(10, 5, False)]
    truths = pd.DataFrame({"task": [f"t{task}" for task in range(tasks)], "label": truth})
    return pd.DataFrame(rows, columns=["task", "worker", "label"]), truths, pd.DataFrame(traits, _NAMES)


def ticked(tasks=1500):
    random = np.random.RandomState(0)
    truth, sensitivity, specificity = random.rand(tasks, 6) < 0.3, np.linspace(0.4, 0.95, 10), np.tile([0.97, 0.8], 5)

    def classes(chosen):
        return [f"c{at}" for at in np.flatnonzero(chosen)]

    def answer(task, worker):
        return classes(random.rand(6) < np.where(truth[task], sensitivity[worker], 1 - specificity[worker]))

    return _tables(tasks, answer, list(map(classes, truth)), random, sensitivity=sensitivity, specificity=specificity)


def measured(tasks=1500, offset=0.0):
    random = np.random.RandomState(0)
    truth, bias, spread = random.normal(50, 10, tasks), np.tile([-3, 3], 5), np.linspace(2, 8, 10)
    return _tables(
        tasks,
        lambda task, at: truth[task] + offset + random.normal(bias[at], spread[at]),
        truth,
        random,
        bias=bias,
        spread=spread,
    )


def compared(size=6000, items=20):
    random = np.random.RandomState(0)
    scores, reliability, bias = np.linspace(-2, 2, items), np.array([0, 0.5, 1, 1.5, 2] * 2), np.repeat([0, 0.8], 5)
    left, worker = random.randint(items, size=size), random.randint(10, size=size)
    right = (left + random.randint(1, items, size)) % items
    wins = random.logistic(size=size) < reliability[worker] * (scores[left] - scores[right]) + bias[worker]
    votes = pd.DataFrame(
        {"worker": np.array(_NAMES)[worker], "left": left, "right": right, "label": np.where(wins, left, right)}
    )
    traits = pd.DataFrame({"reliability": reliability, "position_bias": bias}, _NAMES)
    return votes, pd.DataFrame({"item": range(items), "score": scores}), traits


def uneven_groups(tasks=3000, groups=5, classes=4, seed=0):
    """The groups differ in their true rates, and in how often workers miss the class 1. Gives votes and truth."""
    random = np.random.RandomState(seed)
    group, worker = random.randint(groups, size=tasks), np.argsort(random.rand(tasks, 12), axis=1)[:, :5]
    tilt = group / (groups - 1)
    truth = np.where(random.rand(tasks) < 0.3 * tilt, 1, random.randint(classes, size=tasks))
    skill = np.linspace(0.5, 0.85, 12)[worker] - (0.35 * (1 - tilt) * (truth == 1))[:, None]
    label = np.where(random.rand(tasks, 5) < skill, truth[:, None], random.randint(classes, size=(tasks, 5)))
    truths = pd.DataFrame({"task": range(tasks), "label": truth, "group": group})
    return truths.loc[truths.index.repeat(5)].assign(worker=worker.ravel(), label=label.ravel()), truths
