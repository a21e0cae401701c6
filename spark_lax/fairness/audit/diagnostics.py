"""The bounds and crowd conditions of Singer et al., as we read them (docs/fairness.md)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from spark_lax.fairness.summaries import Condition, Diagnostics

# The constant of the small-crowd bound.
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
        """The mean over the tasks of exp(−votes · exponent)."""
        bounds = [tasks * np.exp(-votes * exponent) for votes, tasks in self.tasks_by_votes.items()]
        return float(sum(bounds) / sum(self.tasks_by_votes.values()))

    def majority_condition(self, margin: float) -> float:
        """Above 1 where the good workers outweigh the bad ones, who all count with the lowest accuracy among them."""
        good = self.accuracy >= 0.5 + margin
        bad = self.accuracy <= 0.5 - margin
        lowest = self.accuracy[bad].min() if bad.any() else 0.0
        return float(self.share[good].sum() * (1 + 2 * margin) + 2 * lowest * self.share[bad].sum())

    @property
    def bayes_condition(self) -> float:
        """The mean of (p − ½)². Where it is above 0, the Bayesian vote of an ever larger crowd finds the truth."""
        return float(self.share @ (self.accuracy - 0.5) ** 2)


def diagnose(crowds: Mapping[str, Crowd], mean_worker_gap: float | None, margin: float) -> Diagnostics:
    """For two groups."""
    variance = min(crowd.votes_per_task * crowd.vote_variance for crowd in crowds.values())
    small_crowd_bound = None
    if variance > 0 and mean_worker_gap is not None:
        crowd_size = float(np.mean([crowd.votes_per_task for crowd in crowds.values()]))
        small_crowd_bound = ETA / variance**0.5 * crowd_size * mean_worker_gap
    diagnostics = Diagnostics(
        groups=list(crowds),
        large_crowd_bound={
            "majority": sum(crowd.error_bound(crowd.majority_exponent) for crowd in crowds.values()),
            "bayes": sum(crowd.error_bound(crowd.bayes_exponent) for crowd in crowds.values()),
        },
        small_crowd_bound=small_crowd_bound,
        skill_margin=margin,
        majority_condition={name: _condition(crowd.majority_condition(margin), 1) for name, crowd in crowds.items()},
        bayes_condition={name: _condition(crowd.bayes_condition, 0) for name, crowd in crowds.items()},
        assumptions=ASSUMPTIONS,
        uninformative=[],
    )
    # No gap is above 1, so a bound that is says nothing.
    diagnostics["uninformative"] = [name for name, bound in _bounds_by_name(diagnostics).items() if (bound or 0) > 1]
    return diagnostics


def bounds_in_words(diagnostics: Diagnostics) -> str:
    phrases = []
    for name, bound in _bounds_by_name(diagnostics).items():
        if bound is None:
            phrases.append(f"{name}: undefined")
        elif name in diagnostics["uninformative"]:
            phrases.append(f"{name}: uninformative")
        else:
            phrases.append(f"{name}: {bound:.4f}")
    return "; ".join(phrases)


def _condition(value: float, must_exceed: float) -> Condition:
    return Condition(value=value, holds=value > must_exceed)


def _bounds_by_name(diagnostics: Diagnostics) -> dict[str, float | None]:
    large = {f"large-crowd bound ({name})": bound for name, bound in diagnostics["large_crowd_bound"].items()}
    return {**large, "small-crowd bound": diagnostics["small_crowd_bound"]}
