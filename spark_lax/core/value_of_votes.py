"""The expected rise in the chance that a label is right, if more votes are cast on its task.

A label changes only where new votes put a rival class ahead of it. So the gain sums, over each rival and each way in
which the votes can fall, how far that rival would then lead. docs/budget.md says how the constants were checked.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from spark_lax.core.probabilities import UNCALIBRATED, Calibration

# The accuracy of a typical worker.
TYPICAL_QUALITY = 0.75

# Skill is accuracy on a scale from 0 for guessing to 1 for never erring. Its square is Krippendorff's alpha.
_TYPICAL_ALPHA = 0.35
# In tasks: how firmly a crowd's alpha is held at the typical one.
_ALPHA_STRENGTH = 10
_ALPHA_RANGE = (0.15, 0.9)
# A task that is still in doubt after many votes is a hard one, so skill is divided by 1 + this * (votes - 1).
_HARDENING = 0.1
# Votes differ in weight, so even one that cannot outnumber a label may turn it. In log odds, for a skill of 1.
_WEIGHT_SPREAD = 0.8
_TRUST_IN_RANKING = 0.5

# Gains are looked up by the task's votes, and by the label's lead over the rival in log odds.
_MOST_VOTES = 40
_LEAD_STEP = 1 / 32
_LEADS = np.arange(0, 12, _LEAD_STEP)


@dataclass(frozen=True, kw_only=True)
class VoteValue:
    """What the next votes of one crowd are worth."""

    class_count: int = 2
    skill: float = math.sqrt(_TYPICAL_ALPHA)
    # No vote removes its `doubt`, and its `overlap` says how far votes repeat each other's mistakes.
    calibration: Calibration = UNCALIBRATED
    # Whether confidence rests on more than the votes, as it does with a classifier's prior.
    has_other_evidence: bool = False
    # The share of a label's lead, in log odds, that is believed.
    trust: float = 1.0

    @property
    def for_ranking(self) -> "VoteValue":
        """Leads rest on estimated qualities, which votes improve too. So tasks are ranked as if leads were less."""
        return replace(self, trust=_TRUST_IN_RANKING)

    @property
    def accuracy(self) -> float:
        """The chance that one vote is right."""
        return self.skill + (1 - self.skill) / self.class_count

    def gains(
        self,
        confidence: np.ndarray,
        votes: np.ndarray,
        rival_task: np.ndarray,
        rival_chance: np.ndarray,
        most_votes: int,
    ) -> np.ndarray:
        """[task, number of new votes from 0], from each label's probability and those of its rival classes."""
        task_count = len(confidence)
        # A majority lists no class that nobody voted for, and nor does any method among many classes.
        unrivalled = np.flatnonzero(np.bincount(rival_task, minlength=task_count) == 0)
        if len(unrivalled):
            rival_task = np.append(rival_task, unrivalled)
            rival_chance = np.append(rival_chance, 1 - confidence[unrivalled])
        floor = self.calibration.doubt / self.class_count
        label_chance = np.maximum(confidence - floor, 1e-12)
        rival_chance = np.maximum(rival_chance - floor, 1e-12)
        odds = np.minimum(rival_chance / label_chance[rival_task], 1) ** self.trust
        if not self.has_other_evidence:
            # A method trusts a worker who was never contradicted, but a lead cannot exceed what its votes are worth.
            vote_weight = math.log1p(self.class_count * self.skill / (1 - self.skill))
            odds = np.maximum(odds, np.exp(-vote_weight * votes)[rival_task])
        total = label_chance + np.bincount(rival_task, rival_chance, task_count)
        label_chance = total / (1 + np.bincount(rival_task, odds, task_count))

        place = np.minimum(-np.log(odds) / _LEAD_STEP, len(_LEADS) - 1.001)
        below = place.astype(np.int64)
        toward_next = place - below
        cell = (np.clip(votes, 1, _MOST_VOTES) - 1)[rival_task] * len(_LEADS) + below
        gains = np.zeros((task_count, most_votes + 1))
        for new_votes in range(1, most_votes + 1):
            table = _gain_table(self.class_count, self.skill, max(_HARDENING, self.calibration.overlap), new_votes)
            of_rival = table[cell] * (1 - toward_next) + table[cell + 1] * toward_next
            gains[:, new_votes] = label_chance * np.bincount(rival_task, of_rival, task_count)
        return np.minimum(gains, np.maximum(1 - label_chance, 0)[:, None])

    def gains_if_right_or_wrong(self, confidence: np.ndarray, votes: np.ndarray, most_votes: int) -> np.ndarray:
        """The same where all that is known of a label is the chance that it is right."""
        return self.gains(confidence, votes, np.arange(len(confidence)), 1 - confidence, most_votes)

    def gains_without_a_vote(self, most_votes: int) -> np.ndarray:
        """By the number of new votes. A task without a label counts as wrong, so its first vote gains most."""
        rivals = self.class_count - 1
        rival_chance = np.full(rivals, (1 - self.accuracy) / rivals)
        only_task = np.zeros(rivals, np.int64)
        later = self.gains(np.array([self.accuracy]), np.ones(1, np.int64), only_task, rival_chance, most_votes - 1)
        return np.append(0, self.accuracy + later[0])


def gains_of_many_parts(confidence: np.ndarray, votes: np.ndarray, most_votes: int) -> np.ndarray:
    """[task, number of votes], for a label of many words or objects, of which `confidence` is the share that is right.

    Its error is taken to fall with the square root of the votes, as it roughly does on real crowds.
    """
    return (1 - confidence[:, None]) * (1 - np.sqrt(votes[:, None] / (votes[:, None] + np.arange(most_votes + 1))))


def skill_from_agreement(alpha: float | None, votes: int, tasks: int) -> float:
    """From Krippendorff's alpha. It needs no labels, so a worker's own vote cannot flatter it."""
    compared_tasks = 0 if alpha is None else min(votes - tasks, tasks)
    shrunk = (compared_tasks * (alpha or 0) + _ALPHA_STRENGTH * _TYPICAL_ALPHA) / (compared_tasks + _ALPHA_STRENGTH)
    # Rounded, so that later rounds can use the same tables.
    return round(math.sqrt(np.clip(shrunk, *_ALPHA_RANGE)), 2)


@lru_cache(maxsize=256)
def _gain_table(class_count: int, skill: float, hardening: float, new_votes: int) -> np.ndarray:
    """[votes so far, lead], flattened: the gain over one rival, as a share of the label's probability."""
    from scipy.special import ndtr  # It is slow to import.

    skill_here = (skill / (1 + hardening * np.arange(_MOST_VOTES)))[:, None]
    wrong = (1 - skill_here) / class_count
    right = skill_here + wrong
    elsewhere = (class_count - 2) * wrong
    spread = _WEIGHT_SPREAD * skill_here * math.sqrt(new_votes)

    # Only the rival's margin among the new votes matters, so the outcomes are summed by it.
    if_label_is_true: dict[int, np.ndarray] = {}
    for for_rival, for_label, orders in _outcomes(new_votes):
        chance = orders * wrong**for_rival * right**for_label * elsewhere ** (new_votes - for_rival - for_label)
        if_label_is_true[for_rival - for_label] = if_label_is_true.get(for_rival - for_label, 0) + chance
    gain = np.zeros((_MOST_VOTES, len(_LEADS)))
    for margin, chance in if_label_is_true.items():
        rival_lead = margin * np.log(right / wrong) - _LEADS
        turned_rightly = np.exp(rival_lead) * ndtr(rival_lead / spread + spread / 2)
        turned_wrongly = ndtr(rival_lead / spread - spread / 2)
        gain += chance * np.maximum(turned_rightly - turned_wrongly, 0)
    # The last column stands for every lead beyond the table.
    gain[:, -2:] = 0
    return gain.ravel()


def _outcomes(votes: int) -> Iterator[tuple[int, int, int]]:
    """The votes for the rival, those for the label, and in how many orders they can come."""
    for for_rival in range(votes + 1):
        for for_label in range(votes - for_rival + 1):
            yield for_rival, for_label, math.comb(votes, for_rival) * math.comb(votes - for_rival, for_label)
