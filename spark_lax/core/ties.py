"""The seeded hash of task and label that settles ties, equal to Spark's `xxhash64(key, crc32(label))`."""

import zlib
from collections.abc import Iterable

import numpy as np

from spark_lax.core.hashing import SPARK_SEED, hash_longs


def class_marks(classes: Iterable[str]) -> np.ndarray:
    """A number per class that does not depend on which other classes exist."""
    return np.array([zlib.crc32(text.encode()) for text in classes], dtype=np.int64)


def tie_priority(task_keys: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Among tied classes, the one with the largest priority wins."""
    return hash_longs(marks, hash_longs(task_keys, SPARK_SEED)).view(np.int64)
