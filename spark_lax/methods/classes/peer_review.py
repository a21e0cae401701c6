"""Scores each vote against the other votes on its task, whatever method decided the labels.

A worker who is right with probability a, among K classes, has the skill s = (K·a − 1) / (K − 1): 0 for a guesser and 1
for one who is always right. If mistakes are independent, two workers agree with the skill s₁·s₂. The first pass
estimates every skill from that. The second uses those skills to work out the posterior of each task without one of its
votes, and scores the vote by the probability that this posterior gives its answer.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import Counts, SummedCounts, Totals, WorkerCounts, tally
from spark_lax.core.exact import quantise
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Shard

# The columns of the first pass: the votes whose task has another, and their share of agreeing peers, less 1 / K.
_PAIRED, _PAIR_LEAD = range(2)
# The columns of `review_votes`. A lead is a probability less 1 / K. A vote's information is from 0, if the other votes
# say nothing, to 1, if they settle the task; its expected lead is the information times the worker's true lead.
REVIEW_COLUMNS = (
    "reviewed",
    "lead",
    "information",
    "squared_information",
    "blind_lead",
    "gold_votes",
    "gold_right",
    "gold_blind_lead",
)
# How firmly a peer's skill is held at the crowd's, in votes on tasks whose truth is known.
_PEER_STRENGTH = 6.0
_HIGHEST_SKILL = 0.98
# Agreement that is no better than chance would give an infinite estimate.
_LOWEST_CROWD_SKILL = 0.1


class _Review(NamedTuple):
    """For each vote."""

    lead: np.ndarray
    information: np.ndarray


def review_votes(passes: Passes) -> SummedCounts:
    """Each worker's REVIEW_COLUMNS, and totals that compare the review with the gold."""
    return passes.total(_review_counts, passes.total(_pair_counts))


def crowd_skill(paired: float, pair_lead: float, class_count: int) -> float:
    """The skill of a typical vote, from how often two votes on a task agree."""
    pair_skill = pair_lead / max(paired, 1) / (1 - 1 / class_count)
    return float(np.sqrt(np.clip(pair_skill, _LOWEST_CROWD_SKILL**2, 1)))


def skill_of_peers(
    paired: np.ndarray, pair_lead: np.ndarray, all_paired: float, skill: float, class_count: int
) -> np.ndarray:
    """For each worker, the crowd's skill without theirs. In a small panel, the best worker has the weakest peers."""
    share = np.minimum(paired / max(all_paired, 1), 0.5)
    own_skill = pair_lead / np.maximum(paired, 1) / (1 - 1 / class_count) / skill
    return np.clip((skill - share * own_skill) / (1 - share), max(skill / 2, _LOWEST_CROWD_SKILL), 1)


def _pair_leads(shard: Shard, class_count: int) -> np.ndarray:
    """For each option: the share of the task's other votes that agree with one of its votes, less 1 / K."""
    others = shard.sizes[shard.voted.task] - 1
    return quantise((shard.option_votes - 1) / np.maximum(others, 1) - 1 / class_count) * (others > 0)


def _pair_counts(shard: Shard, _: WorkerCounts) -> Counts:
    shard = shard.with_whole_votes()
    class_count = max(shard.vocabulary.class_count, 2)
    is_paired = shard.sizes > 1
    leads = np.repeat(_pair_leads(shard, class_count), shard.option_votes)
    return tally(
        shard.workers,
        [shard.per_worker(np.repeat(is_paired, shard.sizes)), shard.per_worker(leads)],
        class_votes=np.bincount(shard.voted.label, shard.option_votes, class_count),
        paired_tasks=is_paired.sum(),
    )


def _class_prior(totals: Totals, skill: float) -> np.ndarray:
    """Mistakes make rare classes look commoner than they are, so they are taken out of the votes' shares."""
    shares = (totals["class_votes"] + 1) / (totals["class_votes"] + 1).sum()
    prior = np.maximum((shares - (1 - skill) / len(shares)) / skill, shares / 4)
    return prior / prior.sum()


def _vote_weights(shard: Shard, pairs: WorkerCounts, skill: float, class_count: int) -> np.ndarray:
    """The log odds that each vote adds to its answer, from its worker's record on their other tasks."""
    paired = pairs.rows[:, _PAIRED]
    pair_lead = pairs.rows[:, _PAIR_LEAD]
    peers = skill_of_peers(paired, pair_lead, pairs.totals["workers"][_PAIRED], skill, class_count)
    # A least-squares estimate, shrunk toward the crowd's. Its two sums are each given less this task's part.
    per_lead = peers / (1 - 1 / class_count)
    evidence = pair_lead * per_lead + _PEER_STRENGTH * skill
    precision = np.maximum(paired - 1, 0) * peers**2 + _PEER_STRENGTH
    lead_here = np.repeat(_pair_leads(shard, class_count), shard.option_votes)
    vote_skill = (evidence[shard.worker] - lead_here * per_lead[shard.worker]) / precision[shard.worker]
    vote_skill = np.clip(vote_skill, -0.5 / (class_count - 1), _HIGHEST_SKILL)
    return quantise(np.log1p(class_count * vote_skill / (1 - vote_skill)))


def _review(shard: Shard, weights: np.ndarray, prior: np.ndarray) -> _Review:
    class_count = len(prior)
    options = shard.voted
    first_options = options.starts[:-1]
    scores = np.add.reduceat(weights, shard.option_starts[:-1])
    best = np.maximum(np.maximum.reduceat(scores, first_options), 0)
    odds = prior[options.label] * np.exp(scores - best[options.task])

    def sum_over_other_classes(power: int) -> np.ndarray:
        """For each vote: the sum of the odds, to this power, of all classes but its answer."""
        unvoted = (prior**power).sum() - np.add.reduceat(prior[options.label] ** power, first_options)
        all_classes = np.add.reduceat(odds**power, first_options) + unvoted * np.exp(-power * best)
        return np.repeat(np.maximum(all_classes[options.task] - odds**power, 0), shard.option_votes)

    # Leaving a vote out changes only the odds of its own answer.
    answer_odds = np.repeat(odds, shard.option_votes) * np.exp(-weights)
    total = answer_odds + sum_over_other_classes(1)
    sum_of_squares = (answer_odds**2 + sum_over_other_classes(2)) / total**2
    information = np.clip((class_count * sum_of_squares - 1) / (class_count - 1), 0, 1)
    return _Review(lead=quantise(answer_odds / total - 1 / class_count), information=quantise(information))


def _review_counts(shard: Shard, pairs: WorkerCounts) -> Counts:
    shard = shard.with_whole_votes()
    class_count = max(shard.vocabulary.class_count, 2)
    crowd = pairs.totals["workers"]
    skill = crowd_skill(crowd[_PAIRED], crowd[_PAIR_LEAD], class_count)
    prior = _class_prior(pairs.totals, skill)
    review = _review(shard, _vote_weights(shard, pairs, skill, class_count), prior)
    # What the same answer would score on a task picked at random.
    blind_lead = quantise(prior - 1 / class_count)[shard.label]

    is_reviewed = np.repeat((shard.sizes > 1) & (shard.sampled_gold == NONE), shard.sizes)
    on_gold = np.flatnonzero(np.repeat(shard.sampled_gold != NONE, shard.sizes))
    is_right = shard.label[on_gold] == shard.sampled_gold[shard.task[on_gold]]
    sum_on_gold = partial(np.bincount, shard.worker[on_gold], minlength=len(shard.workers))

    def columns() -> Iterator[np.ndarray]:
        yield shard.per_worker(is_reviewed)
        for values in (review.lead, review.information, quantise(review.information**2), blind_lead):
            yield shard.per_worker(values * is_reviewed)
        for values in (None, is_right, blind_lead[on_gold]):
            yield sum_on_gold(weights=values)

    return tally(
        shard.workers,
        list(columns()),
        paired_tasks=float(np.sum(shard.sizes > 1)),
        **_sums_on_gold(shard, review, on_gold, quantise(is_right - 1 / class_count)),
    )


def _sums_on_gold(shard: Shard, review: _Review, votes: np.ndarray, true_lead: np.ndarray) -> Totals:
    """Over the gold tasks that have two votes. `votes` are the positions of all votes on gold."""
    is_paired = shard.sizes[shard.task[votes]] > 1
    votes = votes[is_paired]
    _, task = np.unique(shard.task[votes], return_inverse=True)
    # Votes on one task are not independent, so variances are taken between tasks.
    leads = np.stack([np.bincount(task, true_lead[is_paired]), np.bincount(task, review.lead[votes])])
    return {
        "gold_size": np.array([leads.shape[1], len(votes), review.information[votes].sum()]),
        "gold_leads": leads.sum(axis=1),
        "gold_products": quantise(leads[:, None] * leads[None]).sum(axis=2),
    }
