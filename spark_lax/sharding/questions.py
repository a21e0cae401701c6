"""The tables of several questions as one."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import to_numpy
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.stacking import stacked
from spark_lax.engines.tables import Derived, Made, all_of, rows_where, with_columns
from spark_lax.votes.coding import encode
from spark_lax.votes.columns import Column
from spark_lax.votes.names import unused_name
from spark_lax.votes.text import as_text

_KEY = "\0worker"


def of_question(table: Table, column: str, question: str) -> Table:
    return rows_where(table, [column], lambda rows: pc.equal(as_text(rows[column]), question))


def all_questions(tables: Mapping[str, Table], question: Column | None) -> Table:
    """The tables of the questions as one. Without a column of questions there is one table, which is given as it is.

    Where only some questions have gold, the others' tasks are marked as having none.
    """
    if question is None:
        (table,) = tables.values()
        return table
    renamed = {name: _without_name(table, question.name) for name, table in tables.items()}
    table = stacked(renamed, question.named(question.name))
    # The first two columns are the user's own.
    marks = [
        column
        for column in table.columns[2:]
        if column.name.removeprefix("lax_") in ("gold", "corrected") and column.type == pa.bool_()
    ]
    if not marks:
        return table
    names = [mark.name for mark in marks]
    layout = all_of(table) | {mark.name: mark for mark in marks}
    return with_columns(table, layout, names, lambda rows: {name: rows[name].fill_null(False) for name in names})


def with_overall_quality(workers: Table, size: int) -> Table:
    """Adds each worker's votes on all questions, and the mean of their qualities, weighted by their votes."""
    worker, question = workers.names[:2]
    votes = unused_name("votes", [worker, question])
    quality = unused_name("quality", [worker, question])
    overall_votes = Column(unused_name("overall_votes", workers.names), pa.int64())
    overall_quality = Column(unused_name("overall_quality", workers.names), pa.float64())

    def add_overall(group: tuple[int, Sides]) -> tuple[pa.Table, Made]:
        rows = group[1]["rows"]
        _, codes = encode(rows[_KEY])
        vote_counts = to_numpy(rows[votes])
        qualities = to_numpy(rows[quality])
        rated_votes = np.bincount(codes, vote_counts * ~np.isnan(qualities))
        means = np.bincount(codes, vote_counts * np.nan_to_num(qualities)) / np.where(rated_votes, rated_votes, np.nan)
        return rows, {
            overall_votes.name: pa.array(np.bincount(codes, vote_counts).astype(np.int64)[codes]),
            # Rounded, so that the order of the sum does not show.
            overall_quality.name: pa.array(means.round(12)[codes], from_pandas=True),
        }

    def by_worker(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
        keyed = parts.map(lambda rows: rows.append_column(_KEY, as_text(rows[worker])))
        return cogroup(_KEY, shards_for(size), rows=keyed).map(add_overall)

    layout = all_of(workers) | {column.name: column for column in (overall_votes, overall_quality)}
    return Derived(workers, layout, [worker, votes, quality], by_worker)


def _without_name(table: Table, name: str) -> Table:
    """One of our columns that has this name gets a prefix."""
    return Derived(table, {unused_name(old, [name]): old for old in table.names}, size=getattr(table, "size", None))
