"""What differs between the kinds of answer when features are learnt from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in, map_entries, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.feature_model import Predictor
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.features.moments import Examples, Moments
from spark_lax.kinds.base import Fitted, Labeller
from spark_lax.methods.base import Method
from spark_lax.sharding.shards import VoteShards

# In nats, over the whole sample. Chance alone seldom gives the best of the candidates so much.
LEAST_EVIDENCE = 5.0


class Choice(NamedTuple):
    """The model that predicts held-out votes best."""

    predictor: Predictor
    # How far its predictions are trusted.
    weight: float
    # The rise in the log likelihood of the sampled tasks' votes.
    evidence: float


@dataclass(frozen=True)
class FeatureLearner(ABC):
    """It is sent to the executors, so it holds no more than the labeller."""

    labeller: Labeller[Any]

    @abstractmethod
    def targets(self, shard: Any, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        """The `targets` and the `evidence` of `Examples`, for the shard's tasks."""

    @abstractmethod
    def choose(self, moments: Moments, fitted: Fitted[Any]) -> Choice: ...

    @abstractmethod
    def priors(self, predictor: Predictor, examples: Examples) -> np.ndarray:
        """[task, one of `prior_names`]"""

    def prior_names(self, vocabulary: Vocabulary) -> tuple[str, ...]:
        """The keys of the maps in `Shard.priors`."""
        return vocabulary.classes

    @abstractmethod
    def with_priors(self, method: Method) -> Method:
        """The method that also heeds the priors."""

    def apply(self, fitted: Fitted[Any], shards: VoteShards, refit: Callable[..., Fitted[Any]]) -> Fitted[Any]:
        """The fit that follows from shards with priors. `refit(shards, options)` would learn the workers again."""
        solution = replace(fitted.solution, method=self.with_priors(fitted.solution.method))
        return replace(fitted, shards=shards, solution=solution, memo={})


def prior_matrix(shard: Shard, names: Sequence[str]) -> np.ndarray:
    """[task, name]. It is NaN for a task without features, and for a class that came after the model."""
    matrix = np.full((len(shard.tasks), len(names)), np.nan)
    if shard.priors is not None:
        task, keys, values = map_entries(shard.priors)
        column = index_in(keys, pa.array(names, pa.string()))
        is_named = column != NONE
        matrix[task[is_named], column[is_named]] = to_numpy(values)[is_named]
    return matrix
