"""Statistics that add up: a row of counts per worker, and totals for the crowd."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.shard import Vocabulary

# The columns of a worker's row: their votes, how many of those agreed with the labels, and from CELLS on whatever
# else the method counts, such as a confusion matrix.
VOTES = 0
AGREED = 1
CELLS = 2

Totals = dict[str, np.ndarray]


class SummedCounts(Protocol):
    """Summed counts, whose rows may be in this process or spread over a cluster."""

    @property
    def totals(self) -> Totals: ...

    @property
    def size(self) -> int: ...


@dataclass(frozen=True)
class Counts:
    workers: pa.Array
    rows: np.ndarray
    totals: Totals

    @property
    def size(self) -> int:
        return len(self.workers)

    def rows_of(self, workers: pa.Array) -> np.ndarray:
        """The rows of the given workers; zeros for those who have none."""
        position = pc.index_in(workers, self.workers).fill_null(-1).to_numpy()
        has_row = position >= 0
        rows = np.zeros((len(workers), self.rows.shape[1]))
        rows[has_row] = self.rows[position[has_row]]
        return rows


@dataclass(frozen=True)
class WorkerCounts:
    """The current counts as one shard sees them: a row for each of its workers, and the whole crowd's totals."""

    rows: np.ndarray
    totals: Totals
    vocabulary: Vocabulary

    @property
    def votes(self) -> np.ndarray:
        return self.rows[:, VOTES]

    @property
    def agreed(self) -> np.ndarray:
        return self.rows[:, AGREED]

    @staticmethod
    def nothing(workers: int, vocabulary: Vocabulary) -> WorkerCounts:
        return WorkerCounts(np.zeros((workers, CELLS)), {}, vocabulary)


def tally(workers: pa.Array, columns: Sequence[np.ndarray], **totals: np.ndarray | float) -> Counts:
    """Counts from their columns. The total `workers` is the sum of the rows."""
    rows = np.column_stack(columns)
    named = {name: np.asarray(total, dtype=np.float64) for name, total in totals.items()}
    return Counts(workers, rows, {"workers": rows.sum(axis=0), **named})


def only_totals(**totals: np.ndarray | float) -> Counts:
    return tally(pa.array([], pa.string()), [np.zeros(0)] * 2, **totals)


def add_totals(parts: Iterable[Totals]) -> Totals:
    summed: Totals = {}
    for part in parts:
        for name, total in part.items():
            summed[name] = summed[name] + total if name in summed else total
    return summed


def add(parts: Sequence[Counts]) -> Counts:
    return parts[0] if len(parts) == 1 else add_placing(parts)[0]


def add_placing(parts: Sequence[Counts]) -> tuple[Counts, list[np.ndarray]]:
    """The sum, and where each part's workers are in it. Those of the first part keep their places."""
    encoded = pa.concat_arrays([part.workers for part in parts]).dictionary_encode()
    positions = np.split(encoded.indices.to_numpy(), np.cumsum([part.size for part in parts[:-1]]))
    rows = np.zeros((len(encoded.dictionary), parts[0].rows.shape[1]))
    for part, position in zip(parts, positions, strict=True):
        rows[position] += part.rows
    return Counts(encoded.dictionary, rows, add_totals(part.totals for part in parts)), positions


def add_within(limit: int, parts: Sequence[Counts | None]) -> Counts | None:
    """The sum, or None if it has more than `limit` workers or any part is None."""
    counts = [part for part in parts if part is not None]
    if len(counts) < len(parts):
        return None
    total = add(counts)
    return total if total.size <= limit else None
