"""Parts on Spark. Between stages each is one pickled cell, so that Spark moves whole arrays instead of rows.

These cells live only as long as one run. Nothing that users store is pickled.
"""

from __future__ import annotations

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.placement import shard_of
from spark_lax.engines.base import FAN_IN, Other, Part, Parts, folded
from spark_lax.engines.spark.python_worker import Batches, run_task
from spark_lax.errors import InputError

CELLS = T.StructType([T.StructField("slot", T.LongType()), T.StructField("contents", T.BinaryType())])
_ARROW_CELLS = pa.schema({"slot": pa.int64(), "contents": pa.binary()})


def unpickle_cells(batches: Batches) -> Iterator[Any]:
    for batch in batches:
        for contents in batch["contents"]:
            part = pickle.loads(contents.as_buffer())
            if isinstance(part, InputError):
                raise part
            yield part


def pieces(batches: Batches) -> Iterator[Any]:
    """Reads cells that hold an address and a piece, and gives the pieces."""
    return map(itemgetter(1), unpickle_cells(batches))


@dataclass(frozen=True)
class SparkParts(Parts[Part]):
    frame: DataFrame
    # Turns the batches of one partition into parts. All steps between two shuffles run in this one Python call.
    read: Callable[[Batches], Iterable[Part]] = unpickle_cells
    # At most how many partitions have parts, if that is known.
    width: int | None = None

    def map_partitions(self, function: Callable[[Iterator[Part]], Iterable[Other]]) -> SparkParts[Other]:
        read = self.read
        return SparkParts(self.frame, lambda batches: function(iter(read(batches))), self.width)

    def union(self, other: Parts[Any]) -> SparkParts[Any]:
        assert isinstance(other, SparkParts)
        width = self.width + other.width if self.width and other.width else None
        return _Union(self.frame, self.read, width, (self, other))

    def shuffle(self, count: int, gather: Callable[[int, Iterator[Any]], Iterable[Other]]) -> SparkParts[Other]:
        frame = self.cells(_slots(count)).repartition(count, "slot")
        return SparkParts(frame, partial(_gather_by_address, gather), count)

    def reduce(self, add: Callable[[list[Part]], Part], fan_in: int = FAN_IN) -> Part | None:
        """Adds up in a tree, so that no process holds more than `fan_in` parts."""
        fold = partial(folded, add, fan_in)
        sums = self.map_partitions(fold)
        width = self.width
        while width is None or width > fan_in:
            width = 1 if width is None else -(-width // fan_in)
            frame = sums.cells().repartition(width, F.spark_partition_id() % width)
            sums = SparkParts(frame, unpickle_cells, width).map_partitions(fold)
        parts = _collect(sums.cells())
        return add(parts) if parts else None

    def reduce_sums(self, add: Callable[[list[Part]], Part]) -> Part | None:
        """A few cells need no Python worker."""
        if self.read is not pieces or self.width is None or self.width > FAN_IN:
            return self.reduce(add)
        parts = [piece for _, piece in _collect(self.frame)]
        return add(parts) if parts else None

    def rows(self, schema: T.StructType) -> DataFrame:
        """The parts as a DataFrame. They must be record batches of that schema."""
        return self.frame.mapInArrow(partial(run_task, self.read), schema)

    def cells(self, slots: np.ndarray | None = None) -> DataFrame:
        """One row for each part. With `slots`, the parts are (address, piece), and a row gets its address's slot."""
        if self.read is unpickle_cells and slots is None:
            return self.frame
        # The id keeps Spark from answering with the cache of an earlier run, whose source may have changed.
        pickle_cells = partial(_pickle_cells, uuid.uuid4().hex, self.read, slots)
        return self.frame.mapInArrow(partial(run_task, pickle_cells), CELLS)


@dataclass(frozen=True)
class _Union(SparkParts[Part]):
    """Steps go to each side, so that a union costs no further trip to Python."""

    sides: tuple[SparkParts[Any], ...] = ()

    def map_partitions(self, function: Callable[[Iterator[Part]], Iterable[Other]]) -> SparkParts[Other]:
        one, other = (side.map_partitions(function) for side in self.sides)
        return one.union(other)

    def rows(self, schema: T.StructType) -> DataFrame:
        one, other = (side.rows(schema) for side in self.sides)
        return one.union(other)

    def cells(self, slots: np.ndarray | None = None) -> DataFrame:
        one, other = (side.cells(slots) for side in self.sides)
        return one.union(other)


def _collect(cells: DataFrame) -> list[Any]:
    parts = [pickle.loads(row[0]) for row in cells.select("contents").collect()]  # One a partition.
    if errors := [part for part in parts if isinstance(part, InputError)]:
        raise min(errors, key=str)
    return parts


def _pickle_cells(
    run_id: str, read: Callable[[Batches], Iterable[Any]], slots: np.ndarray | None, batches: Batches
) -> Iterator[pa.RecordBatch]:
    def cell(address: int, part: Any) -> pa.RecordBatch:
        slot = 0 if slots is None else int(slots[address])
        return pa.record_batch([[slot], [pickle.dumps(part, 5)]], schema=_ARROW_CELLS)

    batches = iter(batches)
    try:
        for part in read(batches):
            yield cell(0 if slots is None else part[0], part)
    except InputError as error:
        # Raised here, it would be retried and then reach the user inside a Java stack trace.
        yield cell(0, error)
    deque(batches, 0)  # Spark can fail a task whose input was not read to its end.


def _gather_by_address(gather: Callable[[int, Iterator[Any]], Iterable[Other]], batches: Batches) -> Iterator[Other]:
    for address, pairs in groupby(unpickle_cells(batches), itemgetter(0)):
        yield from gather(address, map(itemgetter(1), pairs))


@cache
def _slots(count: int) -> np.ndarray:
    """For each address, a number that Spark's hash sends to the partition of that number and to no other."""
    tried = count
    while True:
        _, slots = np.unique(shard_of(np.arange(tried), count), return_index=True)
        if len(slots) == count:
            return slots
        tried *= 2
