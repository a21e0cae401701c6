"""Whether the tasks with a truth can stand for all tasks, as far as the labels' confidence shows."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import mask, to_numpy
from spark_lax.core.sampling import is_unlike_a_random_sample
from spark_lax.engines.base import Table

CONFIDENCE = "confidence"
NOT_RANDOM = (
    "The truth is no random sample: the labels' confidence on it is unlike that on the other tasks. The scores and "
    "their interval hold for tasks like these, not for all. To score all labels, draw the truth at random."
)
_POWERS = range(3)


def has_confidence(labels: Table) -> bool:
    return CONFIDENCE in labels.names and pa.types.is_floating(labels.column(CONFIDENCE).type)


def confidence_sums(labels: pa.Table, scored: pa.Table) -> Counter[Any]:
    """The count, the sum and the sum of squares, of all labels that are no gold and of the scored ones."""
    sums = Counter[Any]()
    if CONFIDENCE not in labels.column_names:
        return sums
    for sample, rows in (("all", labels), ("scored", scored)):
        confidence = to_numpy(rows[CONFIDENCE]).astype(float)
        confidence = confidence[np.isfinite(confidence) & ~mask(rows["is_gold"])]
        sums.update({_key(sample, power): (confidence**power).sum() for power in _POWERS})
    return sums


def is_unlike_the_rest(sums_by_question: Iterable[Counter[Any]]) -> bool:
    by_question = list(sums_by_question)

    def moments(sample: str) -> np.ndarray:
        return np.array([[sums[_key(sample, power)] for sums in by_question] for power in _POWERS])

    return is_unlike_a_random_sample(moments("all"), moments("scored"))


def _key(sample: str, power: int) -> str:
    return f"{CONFIDENCE} of {sample} to the power {power}"
