"""Groups small batches into chunks: large enough for vectorised work, and small enough to hold in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import pyarrow as pa

Piece = TypeVar("Piece")

ROWS_AT_ONCE = 1_000_000
_BYTES_PER_ROW = 48


def chunks(pieces: Iterable[Piece], rows_of: Callable[[Piece], int]) -> Iterator[list[Piece]]:
    chunk = []
    rows = 0
    for piece in pieces:
        chunk.append(piece)
        rows += rows_of(piece)
        if rows >= ROWS_AT_ONCE:
            yield chunk
            chunk = []
            rows = 0
    if chunk:
        yield chunk


def runs_of_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Tables of about ROWS_AT_ONCE rows, or fewer where the rows are wide."""
    for chunk in chunks(filter(len, batches), lambda batch: max(len(batch), batch.nbytes // _BYTES_PER_ROW)):
        yield pa.Table.from_batches(chunk)
