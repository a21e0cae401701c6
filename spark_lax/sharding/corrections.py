"""An expert's corrections, as rows that travel to the shards together with the gold."""

import pyarrow as pa

from spark_lax.engines.base import Parts, Table
from spark_lax.engines.tables import rows_where
from spark_lax.sharding.known_column import CORRECTION
from spark_lax.sharding.opening import known_rows
from spark_lax.votes.answers import ONE_CLASS, AnswerFormat
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.names import matching
from spark_lax.votes.text import as_text


def correction_rows(table: Table, columns: VoteColumns, answers: AnswerFormat = ONE_CLASS) -> Parts[pa.Table]:
    """The `task`, `gold`, `corrected` and any `question` of the rows that have an answer."""
    rows = known_rows(answered_rows(table), CORRECTION, columns, answers)
    return rows.map(lambda part: mark_corrected(part.filter(part["gold"].is_valid()), True))


def answered_rows(table: Table) -> Table:
    """For some kinds an empty cell is an answer, but in a review file it is a row that the expert did not get to."""
    names = matching(table.names, [CORRECTION])
    if not names or pa.types.is_nested(table.column(names[0]).type):
        return table
    return rows_where(table, names, lambda part: null_if_blank(as_text(part[names[0]])).is_valid())


def mark_corrected(rows: pa.Table, is_corrected: bool) -> pa.Table:
    return rows.append_column("corrected", pa.repeat(is_corrected, len(rows)))


def gold_and_corrections(gold: Parts[pa.Table] | None, corrections: Parts[pa.Table] | None) -> Parts[pa.Table] | None:
    if gold is None or corrections is None:
        return gold or corrections
    return gold.map(lambda rows: mark_corrected(rows, False)).union(corrections)
