"""Algorithm 1 of Yang et al.: decide each task in turn, and update its voters' qualities at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_lax.core.compiling import compiled
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.exact import UNIT
from spark_lax.core.shard import NONE, Shard
from spark_lax.core.ties import class_marks, tie_priority

# Plain Python scans this many votes in less time than Numba takes to load.
_WORTH_COMPILING = 100_000


@dataclass(frozen=True)
class Scan:
    """The score of each voted option when its task came up, and what each worker's counts gained."""

    scores: np.ndarray
    votes: np.ndarray
    agreed: np.ndarray
    # Whether Numba would have saved time, and is missing.
    uncompiled: bool


def scan(shard: Shard, start: WorkerCounts, alpha: float, beta: float) -> Scan:
    """Gold tasks are passed over: they are already in the counts that the scan starts from."""
    options = shard.voted
    priority = tie_priority(shard.keys[options.task], class_marks(shard.vocabulary.classes)[options.label])
    # In the order of `_kernel`'s arguments.
    inputs = [
        np.flatnonzero(shard.gold == NONE),
        options.starts,
        shard.option_starts,
        priority,
        shard.worker,
        np.ones(len(shard.worker), np.float32) if shard.share is None else shard.share.astype(np.float32),
        start.agreed + (alpha - 1.0),
        start.votes + (alpha + beta - 2.0),
    ]
    outputs: list[Any] = [np.zeros(len(priority), np.int64), *np.zeros((2, len(shard.workers)))]
    is_large = len(shard.worker) >= _WORTH_COMPILING
    kernel = compiled_kernel() if is_large else None
    if kernel:
        kernel(*inputs, *outputs)
    else:
        # Plain Python indexes lists several times faster than arrays.
        outputs = [output.tolist() for output in outputs]
        _kernel(*(array.tolist() for array in inputs), *outputs)
    scores, votes, agreed = outputs
    return Scan(
        scores=np.asarray(scores, np.int64),
        votes=np.asarray(votes),
        agreed=np.asarray(agreed),
        uncompiled=is_large and not kernel,
    )


def compiled_kernel() -> Callable[..., None] | None:
    return compiled(_kernel)


def _kernel(
    tasks: Any,
    task_options: Any,
    option_starts: Any,
    priority: Any,
    worker: Any,
    share: Any,
    start_agreed: Any,
    start_votes: Any,
    scores: Any,
    votes: Any,
    agreed: Any,
) -> None:
    """Fills `scores`, `votes` and `agreed`. It runs compiled on arrays, or as it stands on lists."""
    for task in tasks:
        first = task_options[task]
        end = task_options[task + 1]
        best = 0
        for option in range(first, end):
            score = 0
            for vote in range(option_starts[option], option_starts[option + 1]):
                voter = worker[vote]
                quality = (start_agreed[voter] + agreed[voter]) / (start_votes[voter] + votes[voter])  # eq. 8
                score += int(quality * share[vote] * UNIT + 0.5)  # eq. 5
            scores[option] = score
            best = max(best, score)
        # Each weight is rounded by up to half a unit, so scores this close may be equal.
        lowest_tied = best - (option_starts[end] - option_starts[first])
        winner = -1
        for option in range(first, end):
            if scores[option] >= lowest_tied and (winner < 0 or priority[option] >= priority[winner]):
                winner = option
        for vote in range(option_starts[first], option_starts[end]):
            votes[worker[vote]] += share[vote]
        for vote in range(option_starts[winner], option_starts[winner + 1]):
            agreed[worker[vote]] += share[vote]
