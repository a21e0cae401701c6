"""A change feed of Delta or Iceberg is a history of rows, and no table of votes."""

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.votes.names import plain
from spark_lax.votes.text import as_text
from spark_lax.wording import listed

CHANGE_TYPE = "_change_type"


def refuse_change_feed(table: Table) -> None:
    """A feed of inserts alone is a table of votes after all."""
    columns = [name for name in table.names if name.startswith("_") and plain(name) == plain(CHANGE_TYPE)]
    if not columns:
        return
    changes = table.parts(columns[:1]).map(_changes_in).reduce(lambda parts: set().union(*parts))
    if changes:
        raise InputError(
            f"This is a change feed: '{columns[0]}' has {listed(sorted(changes), 4)}, so rows that were deleted or "
            "replaced would count as votes. Give the table itself, or apply the feed to a label store with "
            "LabelStore.update (spark-lax update)."
        )


def _changes_in(rows: pa.Table) -> set[str]:
    types = pc.utf8_lower(as_text(rows.column(0))).unique().drop_null()[:10].to_pylist()
    return set(types) - {"insert"}
