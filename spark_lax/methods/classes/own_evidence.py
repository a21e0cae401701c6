"""Finds the ties that a method's own tie-break would hide.

When the first pass breaks a tie, the workers on the winning side gain one agreed vote. In the next pass they weigh a
little more, and the same task no longer looks tied. A leave-one-task-out vote shows that it is.
"""

from dataclasses import replace

import numpy as np

from spark_lax.core.counts import AGREED, VOTES, WorkerCounts
from spark_lax.core.exact import to_fixed_point
from spark_lax.core.shard import NONE, Shard
from spark_lax.core.value_shard import spans
from spark_lax.core.vote import Decision, WorkerWeights, decide, voted_scores
from spark_lax.methods.classes.base import VotingMethod


def vote_showing_ties(method: VotingMethod, shard: Shard, counts: WorkerCounts) -> Decision:
    """The usual labels. A task is also tied if its winner leads only by what this task added to the counts."""
    weights = method.weights(counts)
    assert isinstance(weights, WorkerWeights)
    options = shard.voted
    decision = decide(shard, options, voted_scores(shard, weights), weights.sharpness)
    if shard.share is not None:
        return decision
    rivals = _options_level_with_winner(shard, decision)
    if not len(rivals):
        return decision

    task = options.task[rivals]
    has_won = rivals == decision.winner[task]
    scores = _leave_one_out_scores(method, shard, counts, rivals, has_won)
    task_number = np.cumsum(np.diff(task, prepend=NONE) != 0) - 1
    winner_scores = scores[has_won][task_number]
    # Each weight is rounded by up to half a unit, so scores this close may be equal.
    is_equal = np.abs(scores - winner_scores) <= shard.option_votes[rivals]
    tied_options = rivals[is_equal & ~has_won]

    tied = decision.tied.copy()
    tied[options.task[tied_options]] = True
    logits = decision.logits.copy()
    logits[tied_options] = 0.0
    return replace(decision, tied=tied, logits=logits)


def _options_level_with_winner(shard: Shard, decision: Decision) -> np.ndarray:
    """On tasks without gold where another option has as many votes as the winner: all such options, and the winner."""
    task = shard.voted.task
    is_level = shard.option_votes == shard.option_votes[decision.winner][task]
    is_contested = (np.bincount(task[is_level], minlength=len(shard.tasks)) > 1) & (shard.gold == NONE)
    return np.flatnonzero(is_contested[task] & is_level)


def _leave_one_out_scores(
    method: VotingMethod, shard: Shard, counts: WorkerCounts, options: np.ndarray, has_won: np.ndarray
) -> np.ndarray:
    """The options' scores, with each voter weighed as if they had not voted on that task."""
    sizes = shard.option_votes[options]
    option_of_vote, votes = spans(shard.option_starts[options], sizes)
    rows = counts.rows[shard.worker[votes]]
    rows[:, VOTES] -= 1
    rows[:, AGREED] -= has_won[option_of_vote]
    weights = method.weights(replace(counts, rows=np.maximum(rows, 0)))
    assert isinstance(weights, WorkerWeights)
    return np.add.reduceat(to_fixed_point(weights.per_worker), np.cumsum(sizes) - sizes)
