"""Gold and truth may spell their numbers in another way than the votes do."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.answers import numeric
from spark_lax.core.arrays import whole
from spark_lax.engines.base import Parts


def with_decimal_points(known: Parts[pa.Table], decimal: str | None, is_marked: bool = False) -> Parts[pa.Table]:
    """`decimal` settles a comma that may be either. If marked, the numbers are left alone by the votes' own reading."""
    known = known.map(lambda rows: rows.drop_null())
    marks = known.map(lambda rows: numeric.marks_in(whole(rows["gold"]))).total(numeric.add_marks) or {}
    own = decimal if decimal and not marks.keys() - {"?"} else numeric.decimal_for(marks)
    return known.map(partial(_respelled, own, numeric.EXACT * is_marked))


def _respelled(decimal: str | None, mark: str, rows: pa.Table) -> pa.Table:
    texts = numeric.texts_of(numeric.values_of(whole(rows["gold"]), decimal))
    return rows.drop_columns("gold").append_column("gold", pc.binary_join_element_wise(mark, texts, ""))
