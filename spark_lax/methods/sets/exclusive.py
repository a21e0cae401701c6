"""Classes that exclude all others, as "None of these" does. The votes show which they are, so no name is needed."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core import subsets
from spark_lax.core.counts import Totals

# A class is exclusive if chance would have put it beside another this often, and it almost never was.
_EXPECTED_IN_COMPANY = 7.0
_TOLERATED_SLIPS = 0.05
_SINGLE_ANSWERS_TO_BE_SURE = 30
_IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class SetDistribution:
    """That of `core.subsets`, in which an exclusive class comes only as a set of one. Arrays are [class, task]."""

    logits: np.ndarray
    size_terms: np.ndarray
    is_exclusive: np.ndarray

    def marginals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """P(class is in the set), P(size), and the logarithm of the normaliser."""
        if not self.is_exclusive.any():
            return subsets.marginals(self.logits, self.size_terms)
        chances = np.zeros_like(self.logits)
        ordinary = ~self.is_exclusive
        ordinary_chances, size_chances, log_ordinary = subsets.marginals(self.logits[ordinary], self.size_terms)
        scores = self._scores_alone()
        log_total = np.logaddexp(log_ordinary, np.logaddexp.reduce(scores, axis=0))
        is_ordinary_set = np.exp(log_ordinary - log_total)
        chances[ordinary] = ordinary_chances * is_ordinary_set
        chances[self.is_exclusive] = np.exp(scores - log_total)
        size_chances = size_chances * is_ordinary_set
        size_chances[1] += 1 - is_ordinary_set
        return chances, size_chances, log_total

    def likeliest(self, priority: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which classes the likeliest set has, and its score. `priority` settles ties."""
        if not self.is_exclusive.any():
            return subsets.likeliest(self.logits, self.size_terms, priority)
        is_exclusive = self.is_exclusive[:, None]
        ordinary_set, ordinary_score = subsets.likeliest(
            np.where(is_exclusive, _IMPOSSIBLE, self.logits), self.size_terms, priority
        )
        size_terms_of_one = np.vstack([np.full_like(self.size_terms[:1], _IMPOSSIBLE), self.size_terms[1:2]])
        exclusive_set, exclusive_score = subsets.likeliest(
            np.where(is_exclusive, self.logits, _IMPOSSIBLE), size_terms_of_one, priority
        )
        wins = exclusive_score.round(9) > ordinary_score.round(9)
        return np.where(wins, exclusive_set, ordinary_set), np.where(wins, exclusive_score, ordinary_score)

    def _scores_alone(self) -> np.ndarray:
        return np.clip(self.logits[self.is_exclusive], -subsets.SUREST, subsets.SUREST) + self.size_terms[1]


def exclusive_classes(totals: Totals) -> np.ndarray:
    """Whether each class is exclusive. If no answer at all names two classes, all are."""
    ticks = totals["by_class"][:, 2]
    alone = totals["alone"]
    in_company = np.maximum(ticks - alone, 0)
    if not totals["answer_sizes"][2:].any():
        return np.full(len(ticks), alone.sum() >= _SINGLE_ANSWERS_TO_BE_SURE)
    share_of_others = (in_company.sum() - in_company) / np.maximum(ticks.sum() - ticks, 1)
    expected = ticks * share_of_others
    return (expected >= _EXPECTED_IN_COMPANY) & (in_company <= _TOLERATED_SLIPS * expected)
