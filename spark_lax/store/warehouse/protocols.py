"""What the store needs of a table format. Spark serves Delta and Iceberg, and the `deltalake` package serves Delta."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.formats.store_state import SourcePosition
from spark_lax.store.summaries import PublishSummary

TableFormat = Literal["delta", "iceberg"]
# The table property that names the store which may write to a table.
OWNER = "spark_lax.store_id"


class ExpiredVersionError(Exception):
    """The source can no longer say what has changed since a version."""


class SourceTable(Protocol):
    """A table with versions, as it was when it was opened."""

    # Its name in the store's state.
    name: str
    position: SourcePosition
    # Whether it lists its changes, so that they need not be found by comparing two versions.
    records_changes: bool

    def read_all(self) -> Table: ...

    def read_changes(self, since: int) -> Table:
        """Rows with a `_change_type`, each change exactly once. Raises ExpiredVersionError."""


@dataclass(frozen=True)
class PublishOptions:
    """`LabelStore.publish` describes each."""

    format: TableFormat | None = None
    details: bool | None = None
    deletion_vectors: bool | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, "delta", "iceberg"):
            raise InputError(f"A store cannot be published as {self.format!r}. Choose delta or iceberg.")


class TableVersion(NamedTuple):
    id: int | None
    parent: int | None
    # Tells a version from that of an earlier table of the same name.
    time: int | None


@dataclass(frozen=True)
class Merge:
    """Rows that a table must hold afterwards."""

    rows: Table
    keys: list[str]
    # Whether these are all its rows, so that any other must go.
    is_complete: bool
    # The keys of more rows that must go.
    removed: Table | None = None


class TargetTable(Protocol):
    """A table that a store writes to. It need not exist."""

    # The same on both engines.
    name: str

    def exists(self) -> bool: ...

    def owner(self) -> str | None:
        """The store that made it; None for anything else, be it no table at all."""

    def check_writable(self) -> None:
        """Raises InputError. It leaves nothing behind."""

    def create(self, rows: Table, owner: str, comment: str, column_comments: Mapping[str, str]) -> None:
        """An empty table with the columns of these rows."""

    def align(self, rows: Table, column_comments: Mapping[str, str]) -> None:
        """Adds the columns that the rows have and the table lacks, and applies the options."""

    def version(self) -> TableVersion: ...

    def read(self) -> Table: ...

    def merge(self, merge: Merge) -> PublishSummary:
        """In one commit, which writes only the rows that differ."""


def is_safe_in_sql(name: str) -> bool:
    """Spark substitutes `${x}` even within quotes, and Delta's MERGE misreads a quote within a column's name."""
    return "${" not in name and "`" not in name and '"' not in name
