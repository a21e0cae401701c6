"""The poster's bounds and crowd conditions, as we read them (docs/fairness.md)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

ETA = 0.4688

ASSUMPTIONS = {
    "large_crowd_bound": "Votes are independent given the truth, and a worker's accuracy depends only on the group.",
    "small_crowd_bound": (
        "Votes are independent within a group. They are not when they follow a common truth, so the gap can "
        "exceed this figure: it is a diagnostic, not a guarantee."
    ),
    "conditions": "They concern an ever larger crowd; the figures extend today's mix of workers.",
}


@dataclass(frozen=True)
class Crowd:
    """One group's votes. Workers count in proportion to their votes."""

    # Distinct accuracies p, and the share of the votes that has each.
    accuracy: np.ndarray
    share: np.ndarray
    # The number of tasks for each number of votes R.
    tasks_by_votes: Mapping[int, int]
    # The mean of l·(1 − l), where l is a worker's positive rate.
    vote_variance: float

    @property
    def votes_per_task(self) -> float:
        return sum(votes * tasks for votes, tasks in self.tasks_by_votes.items()) / sum(self.tasks_by_votes.values())

    @property
    def bayes_exponent(self) -> float:
        return float(-self.share @ np.log(2 * np.sqrt(self.accuracy * (1 - self.accuracy))))

    @property
    def majority_exponent(self) -> float:
        t = np.geomspace(1e-3, 1, 2001)[:, None]
        return max(float(-np.min(np.log(self.accuracy * t + (1 - self.accuracy) / t) @ self.share)), 0.0)

    def error_bound(self, exponent: float) -> float:
        """E[exp(−R·K)] over the tasks."""
        bounds = [tasks * np.exp(-votes * exponent) for votes, tasks in self.tasks_by_votes.items()]
        return float(sum(bounds) / sum(self.tasks_by_votes.values()))

    def majority_condition(self, margin: float) -> float:
        """|G|/R·(1 + 2·margin) + 2·C·|B|/R, with C the lowest accuracy in B. It holds above 1."""
        good, bad = self.accuracy >= 0.5 + margin, self.accuracy <= 0.5 - margin
        lowest = self.accuracy[bad].min() if bad.any() else 0.0
        return float(self.share[good].sum() * (1 + 2 * margin) + 2 * lowest * self.share[bad].sum())

    @property
    def bayes_condition(self) -> float:
        """The mean of (p − ½)². The poster's sum diverges when it is above 0."""
        return float(self.share @ (self.accuracy - 0.5) ** 2)


def diagnose(crowds: Mapping[str, Crowd], mean_worker_gap: float | None, margin: float) -> dict[str, Any]:
    """For two groups."""
    variance = min(crowd.votes_per_task * crowd.vote_variance for crowd in crowds.values())
    crowd_size = float(np.mean([crowd.votes_per_task for crowd in crowds.values()]))
    is_defined = variance > 0 and mean_worker_gap is not None
    found: dict[str, Any] = {
        "groups": list(crowds),
        "large_crowd_bound": {
            "majority": sum(crowd.error_bound(crowd.majority_exponent) for crowd in crowds.values()),
            "bayes": sum(crowd.error_bound(crowd.bayes_exponent) for crowd in crowds.values()),
        },
        "small_crowd_bound": ETA / variance**0.5 * crowd_size * (mean_worker_gap or 0) if is_defined else None,
        "skill_margin": margin,
        "majority_condition": {
            name: {"value": crowd.majority_condition(margin), "holds": crowd.majority_condition(margin) > 1}
            for name, crowd in crowds.items()
        },
        "bayes_condition": {
            name: {"value": crowd.bayes_condition, "holds": crowd.bayes_condition > 0} for name, crowd in crowds.items()
        },
        "assumptions": ASSUMPTIONS,
    }
    return found | {"uninformative": [name for name, bound in bounds_in(found).items() if (bound or 0) > 1]}


def bounds_in(diagnostics: Mapping[str, Any]) -> dict[str, float | None]:
    large = {f"large-crowd bound ({name})": bound for name, bound in diagnostics["large_crowd_bound"].items()}
    return large | {"small-crowd bound": diagnostics["small_crowd_bound"]}


def bounds_in_words(diagnostics: Mapping[str, Any]) -> str:
    """No gap is above 1, so a bound that is says nothing."""
    words = {
        name: "undefined" if bound is None else "uninformative" if bound > 1 else f"{bound:.4f}"
        for name, bound in bounds_in(diagnostics).items()
    }
    return "; ".join(f"{name}: {word}" for name, word in words.items())
