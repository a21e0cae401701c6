"""Pieces gathered into runs that are long enough to work on at once, and short enough to hold."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import pyarrow as pa

Piece = TypeVar("Piece")

ROWS_AT_ONCE = 1_000_000
_BYTES_A_ROW = 48


def chunks(pieces: Iterable[Piece], rows_of: Callable[[Piece], int]) -> Iterator[list[Piece]]:
    chunk, rows = [], 0
    for piece in pieces:
        chunk.append(piece)
        rows += rows_of(piece)
        if rows >= ROWS_AT_ONCE:
            yield chunk
            chunk, rows = [], 0
    if chunk:
        yield chunk


def runs_of_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Long rows count as several."""
    for chunk in chunks(filter(len, batches), lambda batch: max(len(batch), batch.nbytes // _BYTES_A_ROW)):
        yield pa.Table.from_batches(chunk)
