"""The intervals of `agreement`. The true value is that of the same workers on very many tasks."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.battery.scoring import Promise, covers

_MANY_TASKS = 40_000


@dataclass(frozen=True, kw_only=True)
class Raters:
    """Each rater sees a task's true value with noise. Classes and ratings are that, cut at `cuts`."""

    level: str = "nominal"
    tasks: int = 100
    raters: int = 3
    cuts: tuple[float, ...] = (-0.5, 0.5)
    noise: float = 0.5
    missing: float = 0.0
    # The share of the tasks on which the noise is ten times as large.
    hard_tasks: float = 0.0
    shape: Literal["normal", "lognormal", "proportional"] = "normal"

    def measure(self, random: np.random.Generator, tasks: int) -> dict[str, float]:
        noise = self.noise * np.where(random.random((tasks, 1)) < self.hard_tasks, 10, 1)
        error = random.normal(0, noise, (tasks, self.raters))
        truth = random.normal(size=(tasks, 1))
        seen = {"normal": truth + error, "lognormal": np.exp(truth) + error, "proportional": np.exp(truth + error)}
        answers = seen[self.shape] if self.level == "interval" else np.digitize(seen[self.shape], self.cuts)
        task, worker = np.nonzero(random.random(answers.shape) >= self.missing)
        votes = pd.DataFrame({"task": task, "worker": worker, "label": answers[task, worker]})
        order = None if self.level == "interval" else range(len(self.cuts) + 1)
        result = sl.agreement(votes, level=self.level, order=order)
        if self.level == "interval":
            return dict(result.summary)
        of_class = result.classes.iloc[-1].add_prefix("class_") if result.classes["label"].iloc[-1] == order[-1] else {}
        return {**result.summary, **result.pairs.iloc[0], **result.workers.iloc[0].add_prefix("worker_"), **of_class}


@cache
def true_values(raters):
    return raters.measure(np.random.default_rng(0), _MANY_TASKS)


def covering(*names):
    def trial(raters, random):
        found = raters.measure(random, raters.tasks)
        defined = [name for name in names if not pd.isna(found.get(f"{name}_low"))]
        low, high = ([found[f"{name}_{end}"] for name in defined] for end in ("low", "high"))
        return covers(low, high, [true_values(raters)[name] for name in defined])

    return trial


_FIVE_LEVELS = (-1.2, -0.4, 0.4, 1.2)
CATEGORIES = {
    "three classes": Raters(),
    "twenty tasks": Raters(tasks=20),
    "five tasks, no agreement": Raters(tasks=5, raters=2, noise=100),
    "rare class": Raters(cuts=(1.8,), tasks=200),
    "near-perfect agreement": Raters(noise=0.05),
    "hard tasks": Raters(noise=0.2, hard_tasks=0.3),
    "half the votes missing": Raters(raters=5, missing=0.5),
    "five ratings": Raters(level="ordinal", cuts=_FIVE_LEVELS),
    "ratings with rare ends": Raters(level="ordinal", cuts=(-3, -1, 1, 3), tasks=50),
}
NUMBERS = {
    "normal values": Raters(level="interval"),
    "twenty values": Raters(level="interval", tasks=20),
    "lognormal values": Raters(level="interval", shape="lognormal", noise=1),
    "proportional noise": Raters(level="interval", shape="proportional", noise=0.3),
    "heavy-tailed noise": Raters(level="interval", noise=0.2, hard_tasks=0.05),
}
_WITHDRAWN = "intervals may not hold"

PROMISES = [
    Promise(
        name="agreement: alpha",
        trial=covering("alpha"),
        cases=CATEGORIES | NUMBERS,
        excused_by=_WITHDRAWN,
        quick_cases=["hard tasks"],
    ),
    Promise(
        name="agreement: the other coefficients",
        trial=covering(
            "fleiss_kappa", "gwet_ac1", "gwet_ac2", "kappa", "weighted_kappa", "class_alpha", "worker_alpha"
        ),
        cases=CATEGORIES,
        excused_by=_WITHDRAWN,
        runs=60,
    ),
]
