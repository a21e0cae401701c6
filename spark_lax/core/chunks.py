"""Pieces gathered into runs that are long enough to work on at once, and short enough to hold."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Piece = TypeVar("Piece")

ROWS_AT_ONCE = 1_000_000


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
