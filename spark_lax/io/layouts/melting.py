"""From several columns of answers to a row for each answer."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import combine_chunks, mask
from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.stacking import shared_column
from spark_lax.engines.tables import Computed
from spark_lax.votes.blanks import is_blank
from spark_lax.votes.columns import Column, find_label
from spark_lax.votes.text import as_text

COLUMN_NAME = "\0column"
ANSWER = "\0answer"


def melt(table: Table, answer_columns: Sequence[str], carried: Sequence[str], setting: str) -> Table:
    """Gives the carried columns, COLUMN_NAME and ANSWER. `setting` is the option that picks the answers' columns."""
    answer = shared_column([table.column(name) for name in answer_columns])
    find_label(Computed(table.engine, [answer.named("label")], table.parts), "label", setting)
    carried = list(dict.fromkeys(carried))
    melt_part = partial(_melt_part, carried, list(answer_columns), answer.type)

    def melt_parts(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
        return runs_of_rows(batch for rows in parts for batch in melt_part(rows).to_batches())

    def load(_: Sequence[str]) -> Parts[pa.Table]:
        return table.parts(list(dict.fromkeys([*carried, *answer_columns]))).map_partitions(melt_parts)

    return Computed(table.engine, [*map(table.column, carried), Column(COLUMN_NAME), answer.named(ANSWER)], load)


def _melt_part(carried: list[str], answer_columns: list[str], answer_type: pa.DataType, rows: pa.Table) -> pa.Table:
    """A blank cell is a task that the worker was not given, not a rejected vote."""
    filled_rows = []
    answers = []
    for name in answer_columns:
        texts = as_text(rows[name])
        values = texts if pa.types.is_string(answer_type) else combine_chunks(rows[name]).cast(answer_type, safe=False)
        filled = np.flatnonzero(~mask(is_blank(texts)))
        filled_rows.append(filled)
        answers.append(values.take(filled))
    row = np.concatenate(filled_rows)
    column = np.repeat(np.arange(len(answer_columns)), [len(filled) for filled in filled_rows])
    order = np.argsort(row, kind="stable")
    melted = rows.select(carried).take(row[order])
    melted = melted.append_column(COLUMN_NAME, pa.array(answer_columns).take(column[order]))
    return melted.append_column(ANSWER, pa.concat_arrays(answers).take(order))
