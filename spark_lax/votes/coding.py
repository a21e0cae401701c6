"""Dictionary encoding. Workers and labels repeat, so they are shuffled and packed as small numbers."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, Array, combine_chunks, mask, to_numpy
from spark_lax.core.large_arrays import dictionary_encode
from spark_lax.votes.blanks import is_blank

_LOOKED_AT = 50_000


class CodedColumn(NamedTuple):
    """A column of text as its distinct values, and each row's position among them, which is NONE for a blank."""

    texts: pa.Array
    codes: np.ndarray

    def is_used(self, rows: slice | np.ndarray) -> np.ndarray:
        """Whether any of these rows has each text. A column that came coded also lists texts of other shards."""
        # The extra slot takes NONE.
        used = np.zeros(len(self.texts) + 1, dtype=bool)
        used[self.codes[rows]] = True
        return used[:-1]


def encode(column: Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts, and each row's position among them; NONE where null or blank."""
    encoded = combine_chunks(column)
    encoded = encoded if pa.types.is_dictionary(encoded.type) else dictionary_encode(encoded)
    codes = to_numpy(encoded.indices.fill_null(NONE) if encoded.null_count else encoded.indices)
    blank = mask(is_blank(encoded.dictionary))
    if blank.any():
        codes = np.where(np.append(blank, False)[codes], NONE, codes)
    return encoded.dictionary, codes


def coded(shards: int, rows: pa.Table) -> pa.Table:
    """Each shard's piece carries all the distinct texts, so a column is plain unless those are few.

    The rows may already be coded for fewer shards.
    """
    most_distinct = len(rows) // (2 * shards)
    for name in ("worker", "label"):
        values = _coded_column(combine_chunks(rows[name]), most_distinct)
        rows = rows.set_column(rows.column_names.index(name), name, values)
    return rows


def _coded_column(values: pa.Array, most_distinct: int) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return values if len(values.dictionary) <= most_distinct else plain(values)
    if len(values) < 2 * _LOOKED_AT or len(values[:_LOOKED_AT].unique()) > min(most_distinct, _LOOKED_AT // 2):
        return values
    encoded = values.dictionary_encode()
    distinct = len(encoded.dictionary)
    if distinct > min(most_distinct, 2**15):
        return values
    codes = encoded.indices.cast(pa.int8() if distinct <= 2**7 else pa.int16(), safe=False)
    return pa.DictionaryArray.from_arrays(codes, encoded.dictionary, safe=False)


def joined(pieces: list[pa.Table]) -> pa.Table:
    """A column stays coded if it is in every piece."""
    kinds = {name: {piece.schema.field(name).type for piece in pieces} for name in pieces[0].column_names}
    if not any(pa.types.is_dictionary(kind) for of_pieces in kinds.values() for kind in of_pieces):
        return pa.concat_tables(pieces).combine_chunks()

    def column(name: str) -> pa.Array:
        chunks = [combine_chunks(piece[name]) for piece in pieces]
        if all(map(pa.types.is_dictionary, kinds[name])):
            texts = pa.concat_arrays([chunk.dictionary for chunk in chunks]).dictionary_encode()
            codes = []
            start = 0
            for chunk in chunks:
                codes.append(texts.indices[start : start + len(chunk.dictionary)].take(chunk.indices))
                start += len(chunk.dictionary)
            return pa.DictionaryArray.from_arrays(pa.concat_arrays(codes), texts.dictionary, safe=False)
        return pa.concat_arrays([plain(chunk) for chunk in chunks])

    return pa.table({name: column(name) for name in kinds})


def plain(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
