"""Which shard a task belongs to. Stored models and label stores were made with this placement."""

import numpy as np

_SEED = 42


def shard_of(keys: np.ndarray, count: int) -> np.ndarray:
    """Spark's `pmod(hash(key), count)` for 64-bit keys, which is Murmur3."""
    halves = np.ascontiguousarray(keys, dtype="<i8").view("<u4")
    state = np.full(len(keys), _SEED, np.uint32)
    for half in (halves[0::2], halves[1::2]):
        state ^= _rotate(half * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
        state = _rotate(state, 13) * np.uint32(5) + np.uint32(0xE6546B64)
    state ^= np.uint32(8)
    for bits, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        state = (state ^ (state >> np.uint32(bits))) * np.uint32(factor)
    hashes = (state ^ (state >> np.uint32(16))).view(np.int32)
    return hashes - hashes // np.int32(count) * np.int32(count)  # Several times faster than NumPy's `%`.


def by_address(addresses: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions that have each address, in rising order."""
    order = np.argsort(addresses.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(addresses, minlength=count))[:-1])


def _rotate(value: np.ndarray, bits: int) -> np.ndarray:
    return (value << np.uint32(bits)) | (value >> np.uint32(32 - bits))
