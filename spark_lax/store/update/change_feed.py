"""Reading the change feed of a Delta or Iceberg table: which rows it adds and removes, and in what order."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, mask
from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.votes import names
from spark_lax.votes.text import as_text
from spark_lax.wording import listed

CHANGE_TYPE = "_change_type"
DELTA_VERSION = "_commit_version"
ICEBERG_ORDINAL = "_change_ordinal"
# Delta's names, and then Iceberg's.
_POST_IMAGES = ["update_postimage", "update_after"]
_PRE_IMAGES = ["update_preimage", "update_before"]
_TYPES = ["insert", *_POST_IMAGES, *_PRE_IMAGES, "delete"]


class FeedMode(Enum):
    """What is known about a feed, which decides how it meets the stored rows."""

    # All rows of a table. They replace the stored rows of their tasks and workers.
    SNAPSHOT = auto()
    # The same, and all other stored votes go.
    RESYNC = auto()
    # Exactly the changes since the store last read the table.
    EXACT = auto()
    # A user's feed, which may repeat what the store has seen. Delta's versions tell which changes those are.
    VERSIONED = auto()
    # A user's feed whose order holds only within itself.
    ORDERED = auto()
    # A user's feed with no order.
    UNORDERED = auto()


@dataclass(frozen=True)
class Feed:
    mode: FeedMode
    # None for a snapshot, whose rows are all added.
    type_column: str | None = None
    order_column: str | None = None

    @staticmethod
    def detect(votes: Table) -> Feed | None:
        """None for a plain table of votes."""
        type_column = _find(votes, CHANGE_TYPE)
        if type_column is None:
            return None
        if version := _find(votes, DELTA_VERSION):
            return Feed(FeedMode.VERSIONED, type_column, version)
        if ordinal := _find(votes, ICEBERG_ORDINAL):
            return Feed(FeedMode.ORDERED, type_column, ordinal)
        return Feed(FeedMode.UNORDERED, type_column)

    @property
    def inputs(self) -> list[str]:
        return [name for name in (self.type_column, self.order_column) if name]

    def changes_in(self, rows: pa.Table) -> Changes:
        if self.type_column is None:
            return Changes(pa.repeat("insert", len(rows)), pa.nulls(len(rows), pa.int64()))
        types = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(rows[self.type_column])))
        unknown = pc.filter(types, ~mask(pc.is_in(types, pa.array(_TYPES))))
        if len(unknown):
            raise InputError(
                f"'{self.type_column}' holds {unknown[0].as_py()!r}. A change feed has only: {listed(_TYPES)}."
            )
        if self.order_column is None:
            return Changes(types, pa.nulls(len(rows), pa.int64()))
        try:
            return Changes(types, rows[self.order_column].cast(pa.int64()))
        except pa.ArrowException:
            raise InputError(f"'{self.order_column}' holds values that are no whole numbers. Correct them.") from None


@dataclass(frozen=True)
class Changes:
    """Of each row of a feed."""

    types: pa.Array
    order: Array

    @property
    def is_removal(self) -> np.ndarray:
        return self._is_one_of([*_PRE_IMAGES, "delete"])

    @property
    def is_pre_image(self) -> np.ndarray:
        return self._is_one_of(_PRE_IMAGES)

    @property
    def is_post_image(self) -> np.ndarray:
        return self._is_one_of(_POST_IMAGES)

    def _is_one_of(self, types: list[str]) -> np.ndarray:
        return mask(pc.is_in(self.types, pa.array(types)))


def _find(votes: Table, name: str) -> str | None:
    return next(iter(names.matching(votes.names, [name])), None)
