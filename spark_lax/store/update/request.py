"""What a batch of any kind asks of a store."""

from dataclasses import dataclass, field

from spark_lax.errors import SparkLaxWarning
from spark_lax.formats.store import BatchKind
from spark_lax.formats.store_state import SourcePosition
from spark_lax.gates import Gates
from spark_lax.store.erasure.plan import Erasure
from spark_lax.store.exclusions import Exclusions
from spark_lax.store.update.change_feed import FeedMode
from spark_lax.store.update.intake import CheckedBatch, Fingerprints


@dataclass(frozen=True)
class BatchRequest:
    kind: BatchKind
    batch_id: str
    intake: CheckedBatch
    fingerprints: Fingerprints
    # The workers who are left out from this batch on.
    exclusions: Exclusions
    # Those whom `exclude`, `include` or `erase` was called with.
    named_workers: list[str] = field(default_factory=list)
    erasure: Erasure | None = None
    gates: Gates | None = None
    # Where the batch came from: a window of times, a streaming query, or followed tables.
    uses_overlap: bool = False
    stream: str | None = None
    sources: dict[str, SourcePosition] = field(default_factory=dict)
    # What its reader had to say.
    notes: list[str] = field(default_factory=list)
    warnings: list[SparkLaxWarning] = field(default_factory=list)

    @property
    def decides_all(self) -> bool:
        """A class that goes with an erased worker is in every task's probabilities, and in every weight."""
        return self.kind == "refresh" or bool(self.erasure and self.erasure.needs_refresh)

    @property
    def reads_all_tasks(self) -> bool:
        return self.decides_all or bool(self.intake.feed and self.intake.feed.mode is FeedMode.RESYNC)
