"""Spark's `xxhash64` on arrays. Stored rules, models and label stores rely on these values."""

from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.compiling import compiled

_PRIME_1 = np.uint64(0x9E3779B185EBCA87)
_PRIME_2 = np.uint64(0xC2B2AE3D27D4EB4F)
_PRIME_3 = np.uint64(0x165667B19E3779F9)
_PRIME_4 = np.uint64(0x85EBCA77C2B2AE63)
_PRIME_5 = np.uint64(0x27D4EB2F165667C5)
_STRIPE = 32
SPARK_SEED = np.array([42], dtype=np.uint64)
# Hashing this many at once keeps the work in the processor's cache.
_AT_ONCE = 32_768
# Fewer texts belong to a table that NumPy hashes in less time than Numba takes to load.
_WORTH_COMPILING = 150_000


def text_keys(texts: pa.Array, salt: str = "") -> np.ndarray:
    """`xxhash64(salt, text)`, or `xxhash64(text)` without a salt."""
    return hash_texts(texts, salted(salt) if salt else SPARK_SEED).view(np.int64)


def salted(salt: str) -> np.ndarray:
    return hash_texts(pa.array([salt]), SPARK_SEED)


def task_keys(tasks: pa.Array, seed: int) -> np.ndarray:
    """`xxhash64(seed, task)`. It orders and places tasks, and never identifies one."""
    return hash_texts(tasks, hash_longs(np.array([seed], dtype=np.int64), SPARK_SEED)).view(np.int64)


def hash_longs(values: np.ndarray, seed: np.ndarray) -> np.ndarray:
    return _finished(_with_word(seed + _PRIME_5 + np.uint64(8), values.astype(np.uint64)))


def hash_texts(texts: pa.Array, seed: np.ndarray) -> np.ndarray:
    """A null is hashed as empty text."""
    if texts.null_count:
        texts = texts.fill_null("")
    helpers = (_rotate, _with_word, _with_half_word, _with_byte, _finished, _with_stripe, _with_lane)
    kernel = compiled(_hash_each, *helpers) if len(texts) >= _WORTH_COMPILING else None
    if kernel:
        words, offsets = _words_of(texts)
        hashes = np.empty(len(texts), np.uint64)
        kernel(words, offsets, seed[0], hashes)
        return hashes
    pieces = [_hash_vectorised(texts[start : start + _AT_ONCE], seed) for start in range(0, len(texts), _AT_ONCE)]
    return np.concatenate([np.zeros(0, np.uint64), *pieces])


def _words_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The eight bytes that start at each position, and the position of each text."""
    _, offset_buffer, text_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts) + 1]
    text = np.frombuffer(text_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    padded = np.concatenate([text, np.zeros(8, np.uint8)])
    offsets = np.subtract(offsets, offsets[0], dtype=np.int64)
    return np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,)), offsets


def _hash_each(words: Any, offsets: Any, seed: Any, hashes: Any) -> None:
    """XXH64, one text at a time, for Numba to compile. `a` to `d` are its four accumulators."""
    for text in range(len(hashes)):
        at = offsets[text]
        end = offsets[text + 1]
        state = seed + _PRIME_5
        if end - at >= _STRIPE:
            a = seed + _PRIME_1 + _PRIME_2
            b = seed + _PRIME_2
            c = seed
            d = seed - _PRIME_1
            while end - at >= _STRIPE:
                a = _with_stripe(a, words[at])
                b = _with_stripe(b, words[at + 8])
                c = _with_stripe(c, words[at + 16])
                d = _with_stripe(d, words[at + 24])
                at += _STRIPE
            state = _rotate(a, 1) + _rotate(b, 7) + _rotate(c, 12) + _rotate(d, 18)
            state = _with_lane(_with_lane(_with_lane(_with_lane(state, a), b), c), d)
        state += np.uint64(end - offsets[text])
        while end - at >= 8:
            state = _with_word(state, words[at])
            at = at + 8
        if end - at >= 4:
            state = _with_half_word(state, words[at])
            at = at + 4
        while at < end:
            state = _with_byte(state, words[at])
            at = at + 1
        hashes[text] = _finished(state)


def _hash_vectorised(texts: pa.Array, seed: np.ndarray) -> np.ndarray:
    """XXH64 in NumPy."""
    words, offsets = _words_of(texts)
    starts = offsets[:-1]
    lengths = np.diff(offsets)
    hashes = np.empty(len(texts), np.uint64)
    # Texts whose lengths leave the same tail after the stripes take the same steps.
    tails = (lengths % _STRIPE).astype(np.uint8)
    for tail in np.flatnonzero(np.bincount(tails)).tolist():
        alike = np.flatnonzero(tails == tail)
        at = starts[alike]
        length = lengths[alike]
        state = np.repeat(seed + _PRIME_5, len(alike))
        long = np.flatnonzero(length >= _STRIPE)
        if len(long):
            state[long] = _striped(words, at[long], length[long] // _STRIPE, seed)
            at += length - tail
        state += length.view(np.uint64)
        for size, mix in ((8, _with_word), (4, _with_half_word), (1, _with_byte)):
            for _ in range(tail // size):
                state = mix(state, words[at])
                at += size
            tail %= size
        hashes[alike] = _finished(state)
    return hashes


def _striped(words: np.ndarray, at: np.ndarray, stripes: np.ndarray, seed: np.ndarray) -> np.ndarray:
    """The state after each text's whole stripes of 32 bytes."""
    first_lanes = np.concatenate([seed + _PRIME_1 + _PRIME_2, seed + _PRIME_2, seed, seed - _PRIME_1])
    lanes = np.tile(first_lanes, (len(at), 1))
    unfinished = np.arange(len(at))
    for done in range(stripes.max()):
        unfinished = unfinished[stripes[unfinished] > done]
        stripe = words[at[unfinished, None] + done * _STRIPE + np.arange(0, _STRIPE, 8)]
        lanes[unfinished] = _with_stripe(lanes[unfinished], stripe)
    state = np.sum([_rotate(lane, bits) for lane, bits in zip(lanes.T, (1, 7, 12, 18), strict=True)], axis=0)
    for lane in lanes.T:
        state = _with_lane(state, lane)
    return state


def _with_stripe(lane: np.ndarray, word: np.ndarray) -> np.ndarray:
    return _rotate(lane + word * _PRIME_2, 31) * _PRIME_1


def _with_lane(state: np.ndarray, lane: np.ndarray) -> np.ndarray:
    return (state ^ (_rotate(lane * _PRIME_2, 31) * _PRIME_1)) * _PRIME_1 + _PRIME_4


def _with_word(state: np.ndarray, word: np.ndarray) -> np.ndarray:
    return _rotate(state ^ (_rotate(word * _PRIME_2, 31) * _PRIME_1), 27) * _PRIME_1 + _PRIME_4


def _with_half_word(state: np.ndarray, word: np.ndarray) -> np.ndarray:
    return _rotate(state ^ ((word & np.uint64(0xFFFFFFFF)) * _PRIME_1), 23) * _PRIME_2 + _PRIME_3


def _with_byte(state: np.ndarray, word: np.ndarray) -> np.ndarray:
    return _rotate(state ^ ((word & np.uint64(0xFF)) * _PRIME_5), 11) * _PRIME_1


def _finished(state: np.ndarray) -> np.ndarray:
    state = (state ^ (state >> np.uint64(33))) * _PRIME_2
    state = (state ^ (state >> np.uint64(29))) * _PRIME_3
    return state ^ (state >> np.uint64(32))


def _rotate(value: np.ndarray, bits: int) -> np.ndarray:
    return (value << np.uint64(bits)) | (value >> np.uint64(64 - bits))
