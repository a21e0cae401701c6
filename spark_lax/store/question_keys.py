"""In a store with questions, the text of a task and of a worker begins with the question."""

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks
from spark_lax.errors import InputError

MARK = "\x1f"


def keyed(question: Array | str, ids: Array) -> pa.Array:
    if not isinstance(question, str) and pc.any(pc.match_substring(question, MARK)).as_py():
        raise InputError("The name of a question holds the control character U+001F. Remove it.")
    return combine_chunks(pc.binary_join_element_wise(question, ids, MARK))


def question_in(keys: Array) -> pa.Array:
    return combine_chunks(pc.list_element(pc.split_pattern(keys, MARK, max_splits=1), 0))


def id_in(keys: Array) -> pa.Array:
    return combine_chunks(pc.list_element(pc.split_pattern(keys, MARK, max_splits=1), 1))


def with_column(rows: pa.Table, name: str, values: Array) -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, values)


def of_question(question: str, name: str, rows: pa.Table) -> pa.Table:
    """The rows whose key in that column is of the question. Without questions, that is all."""
    return rows.filter(pc.starts_with(rows[name], question + MARK)) if question else rows
