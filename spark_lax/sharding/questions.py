"""The tables of several questions as one."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import numbers
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.stacking import stacked
from spark_lax.engines.tables import Derived, Made, all_of, rows_where, with_columns
from spark_lax.votes.columns import Column
from spark_lax.votes.names import own_name
from spark_lax.votes.packing import encode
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
    table = stacked(
        {name: _giving_way(each, question.name) for name, each in tables.items()}, question.named(question.name)
    )
    marks = [
        name
        for name in table.names[2:]
        if name.removeprefix("lax_") == "gold" and table.column(name).type == pa.bool_()
    ]
    layout = all_of(table) | {name: table.column(name) for name in marks}
    return (
        with_columns(table, layout, marks, lambda rows: {name: rows[name].fill_null(False) for name in marks})
        if marks
        else table
    )


def with_overall_quality(workers: Table, size: int) -> Table:
    """Over all of a worker's questions, each weighted by their votes on it."""
    worker, votes, quality = workers.names[0], *(own_name(name, workers.names[:2]) for name in ("votes", "quality"))
    made = [
        Column(own_name("overall_votes", workers.names), pa.int64()),
        Column(own_name("overall_quality", workers.names), pa.float64()),
    ]

    def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
        keyed = parts.map(lambda rows: rows.append_column(_KEY, as_text(rows[worker])))
        return grouped(_KEY, shards_for(size), rows=keyed).map(
            partial(_overall, votes, quality, [each.name for each in made])
        )

    return Derived(workers, all_of(workers) | {each.name: each for each in made}, [worker, votes, quality], change)


def _giving_way(table: Table, name: str) -> Table:
    return Derived(table, {own_name(old, [name]): old for old in table.names}, size=getattr(table, "size", None))


def _overall(votes: str, quality: str, names: list[str], group: tuple[int, Sides]) -> tuple[pa.Table, Made]:
    rows = group[1]["rows"]
    worker, own, values = encode(rows[_KEY])[1], numbers(rows[votes]), numbers(rows[quality])
    rated = np.bincount(worker, own * ~np.isnan(values))
    mean = np.bincount(worker, own * np.nan_to_num(values)) / np.where(rated > 0, rated, np.nan)
    totals = (
        pa.array(np.bincount(worker, own).astype(np.int64)[worker]),
        pa.array(mean.round(12)[worker], from_pandas=True),
    )
    return rows, dict(zip(names, totals, strict=True))
