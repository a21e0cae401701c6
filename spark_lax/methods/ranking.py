"""A fitted ranking as a table of counts, which is how a model is stored."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.counts import CELLS, Counts, tally
from spark_lax.core.shard import Vocabulary
from spark_lax.methods.base import Learner

_ITEM = "item:"
_WORKER = "worker:"


@dataclass(frozen=True, kw_only=True)
class Ranking(Learner):
    """An item's cells are its score and 0; a worker's are their reliability less 1, and their position bias."""

    name = "pairwise"
    iterates = True

    def cells(self, vocabulary: Vocabulary) -> int:
        return 2


def as_counts(
    *, items: pa.Array, scores: np.ndarray, workers: pa.Array, reliability: np.ndarray, bias: np.ndarray
) -> Counts:
    names = pa.concat_arrays([_marked(_ITEM, items), _marked(_WORKER, workers)])
    first_cell = np.append(scores, reliability - 1)
    second_cell = np.append(np.zeros(len(items)), bias)
    return tally(names, [*np.zeros((CELLS, len(names))), first_cell, second_cell])


def left_wins(counts: Counts, left: pa.Array, right: pa.Array) -> np.ndarray:
    """The probability, for a worker of the usual reliability and no bias. An unknown item is average."""
    left_scores = counts.rows_of(_marked(_ITEM, left))[:, CELLS]
    right_scores = counts.rows_of(_marked(_ITEM, right))[:, CELLS]
    return (1 + np.tanh((left_scores - right_scores) / 2)) / 2


def _marked(mark: str, names: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(mark, names, "")
