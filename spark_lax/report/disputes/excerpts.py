"""Which part of a long text is shown."""

from collections.abc import Sequence

import numpy as np

from spark_lax.report.cells import Passage, Piece

_ELLIPSIS = Piece(" … ")


def busiest_window(disputed: Sequence[int], length: int, size: int) -> range:
    """Of the positions up to `length`, about `size` in a row that hold many of the disputed ones."""
    if length <= size or not disputed:
        return range(min(length, size))
    positions = np.sort(disputed)
    lead_in = size // 5
    held = np.searchsorted(positions, positions + size - 2 * lead_in) - np.arange(len(positions))
    start = int(np.clip(positions[held.argmax()] - lead_in, 0, length - size))
    return range(start, start + size)


def excerpt(pieces: Sequence[Piece], window: range, length: int) -> Passage:
    """With an ellipsis on each side on which the text goes on."""
    before = [_ELLIPSIS] if window.start > 0 else []
    after = [_ELLIPSIS] if window.stop < length else []
    return Passage((*before, *pieces, *after))
