"""Structured Streaming into a store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.errors import StreamingQueryException
from pyspark.sql import DataFrame
from pyspark.sql.streaming.query import StreamingQuery

from spark_lax.engines.spark.files import locate
from spark_lax.errors import ConcurrentWriteError, GateError, InputError
from spark_lax.gates import Gates


def run_to_end(query: StreamingQuery) -> None:
    try:
        query.awaitTermination()
    except StreamingQueryException as failure:
        # What a batch raised comes back as text.
        for kind in (InputError, GateError, ConcurrentWriteError):
            if message := str(failure).partition(f"{kind.__module__}.{kind.__name__}: ")[2]:
                raise kind(message.splitlines()[0]) from None
        if "DELTA_SOURCE_TABLE_IGNORE_CHANGES" in str(failure) or "DELTA_SOURCE_IGNORE_DELETE" in str(failure):
            raise InputError(
                "Rows of the source were changed, which only a store that keeps votes can follow. Start such a store."
            ) from None
        raise
    finally:
        query.stop()


@dataclass(frozen=True)
class Sink:
    """Holds no session, because under Spark Connect it runs in another process."""

    path: str
    given: dict[str, Any]
    checkpoint: str
    scratch: str | None
    gates: Gates | None
    publish: str | None
    # Turns a micro-batch into votes, given the classes that the store has.
    prepare: Callable[[DataFrame, list[str]], Any] | None = None

    def __call__(self, votes: DataFrame, epoch: int) -> None:
        from spark_lax.store.store import LabelStore

        spark = votes.sparkSession
        store = LabelStore(spark, self.path, scratch=self.scratch, **self.given)
        if self.prepare:
            votes = self.prepare(votes, store._latest().state["classes"])
        # Epochs restart with a new checkpoint, so the batch id includes the query's own id.
        query = (locate(spark, self.checkpoint) / "metadata").read_json()["id"]
        store._update(votes, f"stream-{query}-{epoch}", gates=self.gates, stream=query)
        if self.publish and store._latest().columns:
            store.publish(self.publish)

    def start(self, votes: DataFrame, every: str | None) -> StreamingQuery:
        if not getattr(votes, "isStreaming", False):
            raise InputError("votes is not a streaming DataFrame. Make one with spark.readStream, or call update.")
        writer = votes.writeStream.foreachBatch(lambda batch, epoch: self(batch, epoch))
        writer = writer.option("checkpointLocation", self.checkpoint)
        try:
            writer = writer.trigger(availableNow=True) if every is None else writer.trigger(processingTime=every)
        except Exception:
            raise InputError(f"every is {every!r}. Give an interval such as '5 minutes'.") from None
        return writer.start()
