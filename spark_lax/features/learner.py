"""What differs between the kinds of answer when features are learnt from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spark_lax.core.arrays import map_entries, numbers
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.features.moments import Examples, Moments
from spark_lax.kinds.base import Fitted, Labeller
from spark_lax.methods.base import Method
from spark_lax.sharding.shards import VoteShards

# In nats, over the whole sample. Chance alone seldom gives the best of the candidates so much.
LEAST_EVIDENCE = 5.0


class Choice(NamedTuple):
    """The model that predicts held-out votes best."""

    description: str
    # How far its predictions are trusted.
    weight: float
    # The rise in the log likelihood of the sampled tasks' votes.
    evidence: float
    # [task, one of `prior_names`]
    priors: Callable[[Examples], np.ndarray]


@dataclass(frozen=True)
class FeatureLearner(ABC):
    """It is sent to the executors, so it holds no more than the labeller."""

    labeller: Labeller[Any]

    @abstractmethod
    def targets(self, shard: Any, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        """The `targets` and the `evidence` of `Examples`, for the shard's tasks."""

    @abstractmethod
    def choose(self, moments: Moments, fitted: Fitted[Any]) -> Choice: ...

    def prior_names(self, fitted: Fitted[Any]) -> tuple[str, ...]:
        """The keys of the maps in `Shard.priors`."""
        return fitted.shards.vocabulary.classes

    @abstractmethod
    def apply(self, fitted: Fitted[Any], shards: VoteShards, refit: Callable[..., Fitted[Any]]) -> Fitted[Any]:
        """The fit that follows from shards with priors. `refit(shards, options)` fits a method to them."""


def prior_matrix(shard: Shard, width: int) -> np.ndarray:
    """[task, one of `prior_names`]. The row of a task without features is NaN."""
    matrix = np.full((len(shard.tasks), width), np.nan)
    if shard.priors is not None:
        task, _, values = map_entries(shard.priors)
        matrix[task[::width]] = numbers(values).reshape(-1, width)
    return matrix


def with_method(fitted: Fitted[Any], method: Method) -> Fitted[Any]:
    """The same counts, read by a method that also heeds the priors."""
    return replace(fitted, solution=replace(fitted.solution, method=method), memo={})
