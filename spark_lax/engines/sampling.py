"""A bounded sample of a table's rows, from which a reader infers what its columns hold."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.core.hashing import SPARK_SEED, hash_longs, hash_texts
from spark_lax.engines.base import Table
from spark_lax.votes.blanks import BLANKS
from spark_lax.votes.text import as_text

_MOST_ROWS = 2_000
_FEWEST_ROWS = 200
_CELLS = 200_000
_CHARACTERS_A_CELL = 2_000

Cells = list[str | None]


@dataclass(frozen=True)
class Sample:
    """Some rows as text, in no order. A blank cell is None, a nested one is JSON, and a long one is cut short."""

    columns: dict[str, Cells]
    table_rows: int

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), []))

    @property
    def is_whole(self) -> bool:
        return self.rows == self.table_rows

    def filled(self, name: str) -> list[str]:
        return [cell for cell in self.columns[name] if cell is not None]

    def is_unique(self, name: str) -> bool:
        """Whether the column could identify the rows: most have a value, and no two have the same."""
        values = self.filled(name)
        return len(set(values)) == len(values) > self.rows / 2


@dataclass(frozen=True)
class _Drawn:
    hashes: np.ndarray
    columns: dict[str, Cells]
    table_rows: int


def sample_table(table: Table, names: Sequence[str] | None = None) -> Sample:
    """Takes the rows with the lowest hashes, so that every engine and every order of rows gives the same sample."""
    names = table.names if names is None else names
    size = _size_for(len(names))
    drawn = table.parts(names).map(partial(_draw, size)).reduce(partial(_merge, size))
    if drawn is None:
        return Sample({name: [] for name in names}, 0)
    return Sample(drawn.columns, drawn.table_rows)


def sample_rows(rows: pa.Table) -> Sample:
    """The same, of rows that are already at hand."""
    drawn = _draw(_size_for(rows.num_columns), rows)
    return Sample(drawn.columns, drawn.table_rows)


def python_cells(values: Array) -> list[Any]:
    """The cells as Python's values, with maps as dicts."""
    cells = values.to_pylist()
    if pa.types.is_map(values.type):
        return [None if entries is None else dict(entries) for entries in cells]
    return list(cells)


def _size_for(columns: int) -> int:
    return min(_MOST_ROWS, max(_FEWEST_ROWS, _CELLS // max(columns, 1)))


def _draw(size: int, rows: pa.Table) -> _Drawn:
    flat = [values for values in rows.columns if not pa.types.is_nested(values.type)]
    texts = [as_text(values) for values in flat] or [pa.array(_texts(rows.column(0)), pa.string())]
    hashes = np.zeros(len(rows), np.uint64)
    for column in texts:
        hashes = hash_longs(hash_texts(column, SPARK_SEED), hashes)
    chosen = np.argsort(hashes, kind="stable")[:size]
    columns = {name: _texts(rows[name].take(chosen)) for name in rows.column_names}
    return _Drawn(hashes[chosen], columns, len(rows))


def _merge(size: int, parts: list[_Drawn]) -> _Drawn:
    hashes = np.concatenate([part.hashes for part in parts])
    chosen = np.argsort(hashes, kind="stable")[:size]
    columns = {}
    for name in parts[0].columns:
        cells = [cell for part in parts for cell in part.columns[name]]
        columns[name] = [cells[at] for at in chosen]
    return _Drawn(hashes[chosen], columns, sum(part.table_rows for part in parts))


def _texts(values: Array) -> Cells:
    if pa.types.is_nested(values.type):
        texts = [None if cell is None else json.dumps(cell, default=str) for cell in python_cells(values)]
    else:
        texts = as_text(values).to_pylist()
    return [(text or "").strip(BLANKS)[:_CHARACTERS_A_CELL] or None for text in texts]
