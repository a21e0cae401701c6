"""A shard whose answers are values, such as numbers or sets, and no classes of a shared vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, index_in, to_numpy
from spark_lax.core.shard import Shard, Vocabulary


@dataclass(frozen=True, kw_only=True)
class ValueShard(Shard):
    """`label` and `gold` are positions in the shard's own distinct `answers`."""

    answers: pa.Array

    def with_vocabulary(self, vocabulary: Vocabulary) -> Self:
        return replace(self, vocabulary=vocabulary)

    @property
    def marks(self) -> np.ndarray:
        return np.arange(len(self.answers))

    @property
    def portions(self) -> np.ndarray:
        """How much of a vote each entry is."""
        return np.ones(len(self.label)) if self.share is None else self.share

    def with_values(self, values: pa.Array) -> Self:
        """Given a value for each answer. All is then sorted, so no sum of floats depends on the order of the rows."""
        if pa.types.is_floating(values.type):
            distinct, code = np.unique(to_numpy(values) + 0.0, return_inverse=True)
            answers = pa.array(distinct)
        else:
            answers = _sorted(values.unique())
            code = index_in(values, answers)
        workers = _sorted(self.workers)
        label = code[self.label]
        worker = index_in(self.workers, workers)[self.worker]
        option = self.task * len(answers) + label
        if len(self.tasks) * len(answers) * len(workers) < 2**63:
            order = np.argsort(option * len(workers) + worker, kind="stable")
        else:
            order = np.lexsort((worker, option))
        return replace(
            self,
            answers=answers,
            workers=workers,
            label=label[order].astype(np.int32),
            worker=worker[order].astype(np.int32),
            gold=np.append(code, NONE)[self.gold].astype(np.int32),
            share=None if self.share is None else self.share[order],
        )

    def per_task(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts[:-1])


def as_value_shard(shard: Shard, answers: pa.Array | None = None) -> ValueShard:
    """The shard as a `ValueShard`. By default its answers are its classes."""
    answers = pa.array(shard.vocabulary.classes, pa.string()) if answers is None else answers
    return ValueShard(**{field.name: getattr(shard, field.name) for field in fields(Shard)}, answers=answers)


def spans(firsts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenates the ranges `first` to `first + size`. Gives each element's range, and the element.

    For firsts (10, 20) and sizes (2, 1), that is (0, 0, 1) and (10, 11, 20).
    """
    ends = np.cumsum(sizes)
    # Counting where spans end is several times faster than `np.repeat`.
    span = np.cumsum(np.bincount(ends))[:-1]
    return span, (firsts + sizes - ends).take(span) + np.arange(len(span))


def pairs_within(group: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """All pairs of positions i < j that have the same value in the sorted `group`, about `most` pairs at a time."""
    at = np.arange(len(group))
    later = np.searchsorted(group, group, "right") - at - 1
    for some in np.split(at, np.flatnonzero(np.diff(np.cumsum(later) // most)) + 1):
        span, other = spans(some + 1, later[some])
        yield some.take(span), other


def _sorted(texts: pa.Array) -> pa.Array:
    return texts.take(pc.sort_indices(texts))
