"""Structured Streaming into a store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.errors import StreamingQueryException
from pyspark.sql import DataFrame
from pyspark.sql.streaming.query import StreamingQuery

from spark_lax.engines import engine_for
from spark_lax.engines.files import Location, PathLike
from spark_lax.errors import ConcurrentWriteError, GateError, InputError
from spark_lax.gates import Gates
from spark_lax.store.handle import StoreHandle
from spark_lax.store.update.operations import Update, add_votes, open_for_batch
from spark_lax.store.warehouse.protocols import PublishOptions
from spark_lax.store.warehouse.publishing import check_targets, publish


@dataclass(frozen=True)
class _Sink:
    """Holds no session, because under Spark Connect it runs in another process."""

    path: str
    settings: dict[str, Any]
    checkpoint: str
    scratch: str | None
    gates: Gates | None
    publish_to: str | None
    publish_options: PublishOptions
    prepare: Callable[[Any], Any] | None

    def add_batch(self, votes: DataFrame, epoch: int) -> None:
        engine = engine_for(votes.sparkSession)
        store = StoreHandle(engine, engine.locate(self.path), self.scratch, self.settings)
        # Epochs restart with a new checkpoint, so the batch id includes the query's own id.
        query_id = _query_id(engine.locate(self.checkpoint))
        update = Update(
            batch_id=f"stream-{query_id}-{epoch}",
            votes=self.prepare(votes) if self.prepare else votes,
            gates=self.gates,
            stream=query_id,
        )
        add_votes(store, open_for_batch(store), update)
        if self.publish_to and store.latest().columns:
            publish(store.latest_whole(), self.publish_to, self.publish_options)


def start_stream(
    store: StoreHandle,
    votes: DataFrame,
    *,
    checkpoint: PathLike,
    every: str | None,
    publish_to: str | None,
    publish_options: PublishOptions,
    gates: Gates | None,
    prepare: Callable[[Any], Any] | None,
) -> StreamingQuery:
    if not getattr(votes, "isStreaming", False):
        raise InputError("votes is not a streaming DataFrame. Make one with spark.readStream, or call update.")
    folder = store.engine.locate(checkpoint)
    latest = store.latest()
    if latest.state.stream and not store.settings(latest).keep_votes and _query_id(folder) != latest.state.stream:
        raise InputError(
            "This store keeps no votes, so a new checkpoint would count the source twice. "
            "Use the old checkpoint, or start a new store."
        )
    if publish_to:
        check_targets(latest, publish_to, publish_options)
    sink = _Sink(
        path=store.root.uri,
        settings=store.given_settings,
        checkpoint=folder.uri,
        scratch=None if store.scratch is None else store.engine.locate(store.scratch).uri,
        gates=gates,
        publish_to=publish_to,
        publish_options=publish_options,
        prepare=prepare,
    )
    writer = votes.writeStream.foreachBatch(lambda batch, epoch: sink.add_batch(batch, epoch))
    writer = writer.option("checkpointLocation", folder.uri)
    try:
        writer = writer.trigger(availableNow=True) if every is None else writer.trigger(processingTime=every)
    except Exception:
        raise InputError(f"every is {every!r}. Give an interval such as '5 minutes'.") from None
    return writer.start()


def run_to_end(query: StreamingQuery) -> None:
    try:
        query.awaitTermination()
    except StreamingQueryException as failure:
        # What a batch raised comes back as text.
        for error_type in (InputError, GateError, ConcurrentWriteError):
            if message := str(failure).partition(f"{error_type.__module__}.{error_type.__name__}: ")[2]:
                raise error_type(message.splitlines()[0]) from None
        if "DELTA_SOURCE_TABLE_IGNORE_CHANGES" in str(failure) or "DELTA_SOURCE_IGNORE_DELETE" in str(failure):
            raise InputError(
                "Rows of the source were changed, which only a store that keeps votes can follow. Start such a store."
            ) from None
        if "Cannot process overwrite snapshot" in str(failure) or "Cannot process delete snapshot" in str(failure):
            raise InputError(
                "Rows of the Iceberg table were changed, which its stream cannot deliver. Pass --follow to read them."
            ) from None
        raise
    finally:
        query.stop()


def _query_id(checkpoint: Location) -> str | None:
    metadata = checkpoint / "metadata"
    return str(metadata.read_json()["id"]) if metadata.exists() else None
