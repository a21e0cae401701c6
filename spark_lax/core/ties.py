"""The seeded hash of task and label that settles ties, equal to Spark's `xxhash64(key, crc32(label))`."""

import zlib
from collections.abc import Iterable

import numpy as np

_PRIME_1 = np.uint64(0x9E3779B185EBCA87)
_PRIME_2 = np.uint64(0xC2B2AE3D27D4EB4F)
_PRIME_3 = np.uint64(0x165667B19E3779F9)
_PRIME_4 = np.uint64(0x85EBCA77C2B2AE63)
_PRIME_5_PLUS_LENGTH = np.uint64(0x27D4EB2F165667C5 + 8)
_SPARK_SEED = 42


def class_marks(classes: Iterable[str]) -> np.ndarray:
    """A number per class that does not depend on which other classes exist."""
    return np.array([zlib.crc32(text.encode()) for text in classes], dtype=np.int64)


def tie_priority(task_keys: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Among tied classes, the one with the largest priority wins."""
    seed = np.full(len(task_keys), _SPARK_SEED, dtype=np.uint64)
    after_key = _hash_long(task_keys.astype(np.uint64), seed)
    return _hash_long(marks.astype(np.uint64), after_key).view(np.int64)


def _hash_long(value: np.ndarray, seed: np.ndarray) -> np.ndarray:
    state = (seed + _PRIME_5_PLUS_LENGTH) ^ (_rotate(value * _PRIME_2, 31) * _PRIME_1)
    state = _rotate(state, 27) * _PRIME_1 + _PRIME_4
    state = (state ^ (state >> np.uint64(33))) * _PRIME_2
    state = (state ^ (state >> np.uint64(29))) * _PRIME_3
    return state ^ (state >> np.uint64(32))


def _rotate(value: np.ndarray, bits: int) -> np.ndarray:
    return (value << np.uint64(bits)) | (value >> np.uint64(64 - bits))
