"""An expert's corrections, as rows that travel to the shards together with the gold."""

import pyarrow as pa

from spark_lax.engines.base import Parts, Table
from spark_lax.sharding.opening import known_rows
from spark_lax.votes.answers import ONE_CLASS, AnswerFormat
from spark_lax.votes.columns import VoteColumns

# The column of a review file in which the expert answers. It comes before any `label`, which is the crowd's.
CORRECTION = "correction"


def correction_rows(table: Table, columns: VoteColumns, answers: AnswerFormat = ONE_CLASS) -> Parts[pa.Table]:
    """The `task`, `gold`, `corrected` and any `question` of the rows that have an answer."""
    rows = known_rows(table, CORRECTION, columns, answers)
    return rows.map(lambda part: mark_corrected(part.filter(part["gold"].is_valid()), True))


def mark_corrected(rows: pa.Table, is_corrected: bool) -> pa.Table:
    return rows.append_column("corrected", pa.repeat(is_corrected, len(rows)))


def gold_and_corrections(gold: Parts[pa.Table] | None, corrections: Parts[pa.Table] | None) -> Parts[pa.Table] | None:
    if gold is None or corrections is None:
        return gold or corrections
    return gold.map(lambda rows: mark_corrected(rows, False)).union(corrections)
