"""Gold and truth may spell their numbers in another way than the votes do."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks
from spark_lax.engines.base import Parts
from spark_lax.kinds.numbers import parsing


def with_decimal_points(known: Parts[pa.Table], decimal: str | None) -> Parts[pa.Table]:
    """`decimal` settles a comma that may be either."""
    known = known.map(lambda rows: rows.drop_null())
    marks = known.map(lambda rows: parsing.marks_in(combine_chunks(rows["gold"]))).reduce(parsing.add_marks) or {}
    shows_its_mark = bool(marks.keys() - {"?"})
    known_decimal = decimal if decimal and not shows_its_mark else parsing.decimal_for(marks)
    return known.map(partial(_respelled, known_decimal))


def _respelled(decimal: str | None, rows: pa.Table) -> pa.Table:
    """The numbers are marked as exact, so that the decimal mark of the votes is not applied to them."""
    texts = parsing.texts_of(parsing.values_of(combine_chunks(rows["gold"]), decimal))
    return rows.drop_columns("gold").append_column("gold", pc.binary_join_element_wise(parsing.EXACT, texts, ""))
