"""Ties that a method's own coin toss would hide.

A toss makes its winners agree with the label, and so weigh more when the same task is decided again.
"""

from dataclasses import replace

import numpy as np

from spark_lax.core.counts import AGREED, VOTES, WorkerCounts
from spark_lax.core.exact import fixed
from spark_lax.core.shard import NONE, Shard
from spark_lax.core.value_shard import spans
from spark_lax.core.vote import Decision, WorkerWeights, decide, voted_scores
from spark_lax.methods.classes.base import VotingMethod


def vote_showing_ties(method: VotingMethod, shard: Shard, known: WorkerCounts) -> Decision:
    """The usual labels. A task is also tied if its winner leads only by what this task added to the counts."""
    weights = method.weights(known)
    assert isinstance(weights, WorkerWeights)
    options, scores = shard.voted, voted_scores(shard, weights)
    decision = decide(shard, options, scores, weights.sharpness)
    is_level = shard.option_votes == shard.option_votes[decision.winner][options.task]
    is_open = (np.bincount(options.task[is_level], minlength=len(shard.tasks)) > 1) & (shard.gold == NONE)
    if shard.share is not None or not len(rivals := np.flatnonzero(is_open[options.task] & is_level)):
        return decision
    sizes, task = shard.option_votes[rivals], options.task[rivals]
    firsts, has_won = np.cumsum(sizes) - sizes, rivals == decision.winner[task]
    rival, votes = spans(shard.option_starts[rivals], sizes)
    rows = known.rows[shard.worker[votes]]
    rows[:, VOTES] -= 1
    rows[:, AGREED] -= has_won[rival]
    elsewhere = method.weights(replace(known, rows=np.maximum(rows, 0)))
    assert isinstance(elsewhere, WorkerWeights)
    without = np.add.reduceat(fixed(elsewhere.per_worker), firsts)
    of_winner = without[has_won][np.cumsum(np.diff(task, prepend=NONE) != 0) - 1]
    equals = rivals[~has_won & (np.abs(without - of_winner) <= sizes)]
    tied, logits = decision.tied.copy(), decision.logits.copy()
    tied[options.task[equals]], logits[equals] = True, 0.0
    return replace(decision, tied=tied, logits=logits)
