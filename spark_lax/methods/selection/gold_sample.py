"""Whether the gold tasks could be a random sample, judged by how far their votes agree."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts, only_totals
from spark_lax.core.exact import quantise
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Shard
from spark_lax.errors import ReliabilityWarning

# For each task of a shard, a number from 0 to 1 that does not depend on gold, or on how many votes the task has.
TaskAgreement = Callable[[Any, WorkerCounts], np.ndarray]

_FEWEST_TASKS = 10
_STANDARD_ERRORS = 3.5
# With thousands of gold tasks, a difference can be sure and yet too small to matter. This is in standard deviations.
_SMALLEST_DIFFERENCE = 0.2


class SkewedGold(NamedTuple):
    """The mean agreement of the votes on the gold tasks, and on the others."""

    on_gold: float
    elsewhere: float

    @property
    def warning(self) -> ReliabilityWarning:
        how = "harder" if self.on_gold < self.elsewhere else "easier"
        return ReliabilityWarning(
            f"The gold is no random sample: its tasks are {how} than the others. Votes agree {self.on_gold:.0%} of "
            f"the time on them, and {self.elsewhere:.0%} elsewhere. What is measured on this gold does not hold for "
            "the other tasks. Draw the gold at random."
        )


def pair_agreement(shard: Shard, _: WorkerCounts) -> np.ndarray:
    """The share of each task's pairs of votes that give the same answer."""
    shard = shard.with_whole_votes()
    agreeing = np.add.reduceat(shard.option_votes * (shard.option_votes - 1.0), shard.voted.starts[:-1])
    return agreeing / np.maximum(shard.sizes * (shard.sizes - 1.0), 1)


def find_skewed_gold(
    passes: Passes, agreement: TaskAgreement = pair_agreement, counts: SummedCounts | None = None
) -> SkewedGold | None:
    """A two-sample z-test. None if the gold passes it, or if there are too few tasks to tell."""
    totals = passes.total(partial(_moments, agreement), counts).totals
    tasks = totals["tasks"]
    if tasks.min() < _FEWEST_TASKS:
        return None
    elsewhere, on_gold = totals["sum"] / tasks
    variance = totals["squares"].sum() / tasks.sum() - (totals["sum"].sum() / tasks.sum()) ** 2
    # Where nearly all tasks are unanimous, one that is not would be many standard errors, so it is allowed for.
    difference = abs(on_gold - elsewhere) - 1 / tasks.min()
    least = max(_STANDARD_ERRORS * np.sqrt((1 / tasks).sum()), _SMALLEST_DIFFERENCE) * np.sqrt(max(variance, 0))
    return SkewedGold(float(on_gold), float(elsewhere)) if difference > least else None


def _moments(agreement: TaskAgreement, shard: Shard, counts: WorkerCounts) -> Counts:
    is_paired = shard.voters > 1
    values = quantise(agreement(shard, counts)[is_paired])
    is_gold = (shard.sampled_gold != NONE)[is_paired].astype(int)
    return only_totals(
        tasks=np.bincount(is_gold, minlength=2),
        sum=np.bincount(is_gold, values, 2),
        squares=np.bincount(is_gold, quantise(values**2), 2),
    )
