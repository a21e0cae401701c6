"""Python objects as cells of a DataFrame, so that Spark moves whole arrays instead of rows.

Parcels live only as long as one run. Nothing that users store is pickled.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

Value = TypeVar("Value")

SCHEMA = T.StructType(
    [T.StructField("address", T.IntegerType()), T.StructField("sender", T.IntegerType())]
    + [T.StructField(name, T.BinaryType()) for name in ("note", "contents")]
)
_ARROW_SCHEMA = pa.schema({"address": pa.int32(), "sender": pa.int32(), "note": pa.binary(), "contents": pa.binary()})
# The sender of a parcel that is at its own address. It sorts before all others.
RESIDENT = -1


class Parcel(NamedTuple):
    address: int
    contents: Any
    sender: int = RESIDENT
    # Something small, which can be read without the contents.
    note: Any = None


def wrapped(parcels: Iterable[Parcel]) -> Iterator[pa.RecordBatch]:
    for parcel in parcels:
        cells = [parcel.address, parcel.sender, pickle.dumps(parcel.note, 5), pickle.dumps(parcel.contents, 5)]
        yield pa.record_batch([[cell] for cell in cells], schema=_ARROW_SCHEMA)


def opened(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    for batch in batches:
        for address, sender, contents in zip(batch["address"], batch["sender"], batch["contents"], strict=True):
            yield Parcel(address.as_py(), pickle.loads(contents.as_buffer()), sender.as_py())


def mapped(parcels: DataFrame, function: Callable[[Iterator[Parcel]], Iterable[Parcel]]) -> DataFrame:
    return parcels.mapInArrow(lambda batches: wrapped(function(opened(batches))), SCHEMA)


def from_driver(spark: SparkSession, parcels: Sequence[Parcel]) -> DataFrame:
    return spark.range(0, 1, 1, 1).mapInArrow(lambda _: wrapped(parcels), SCHEMA)


def delivered(parcels: DataFrame, addresses: int) -> DataFrame:
    """Brings together the parcels of each address, the resident first."""
    return parcels.repartition(addresses, "address").sortWithinPartitions("address", "sender")


def by_address(parcels: Iterator[Parcel]) -> Iterator[tuple[int, Iterator[Parcel]]]:
    return groupby(parcels, lambda parcel: parcel.address)


def notes(parcels: DataFrame) -> DataFrame:
    return parcels.select("address", "sender", "note", F.col("note").alias("contents"))


def collected(parcels: DataFrame) -> list[Any]:
    """The caller answers for the contents being few and bounded."""
    return [pickle.loads(row[0]) for row in parcels.select("contents").collect()]


def summed(parcels: DataFrame, addresses: int, add: Callable[[list[Value]], Value], fan_in: int = 32) -> Value:
    """Adds the contents up in a tree, so that no process holds more than `fan_in` of them."""

    def add_each(arrived: Iterator[Parcel]) -> Iterator[Parcel]:
        for address, parts in by_address(arrived):
            yield Parcel(address, add([part.contents for part in parts]))

    while addresses > fan_in:
        addresses = -(-addresses // fan_in)
        parcels = mapped(delivered(parcels.withColumn("address", F.col("address") % addresses), addresses), add_each)
    return add(collected(parcels))
