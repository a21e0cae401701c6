"""Which spans or boxes overlap, and by how much.

A region is a row of edges: its low edge on each axis, then its high edge on each. A span has one axis and a box two.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_lax.errors import InputError

_PAIRS_AT_ONCE = 1_000_000
# Real marks overlap a few others each. Far more than that would take quadratic memory.
_MOST_OVERLAPS_PER_REGION = 100


class Regions(NamedTuple):
    # Only regions of the same group, such as a task, are compared.
    group: np.ndarray
    edges: np.ndarray


class Overlaps(NamedTuple):
    """Pairs of regions, by their positions, with their intersection over union."""

    left: np.ndarray
    right: np.ndarray
    iou: np.ndarray

    def where(self, chosen: np.ndarray) -> "Overlaps":
        return Overlaps(self.left[chosen], self.right[chosen], self.iou[chosen])


def iou(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The intersection over union of each row of `left` with the same row of `right`."""
    axes = left.shape[1] // 2
    shared = np.ones(len(left))
    left_size = np.ones(len(left))
    right_size = np.ones(len(left))
    for low in range(axes):
        high = low + axes
        shared *= np.maximum(np.minimum(left[:, high], right[:, high]) - np.maximum(left[:, low], right[:, low]), 0)
        left_size *= left[:, high] - left[:, low]
        right_size *= right[:, high] - right[:, low]
    return shared / (left_size + right_size - shared)


def find_overlaps(left: Regions, right: Regions, least_iou: float = 0.0) -> Overlaps:
    """All pairs of a left and a right region that overlap, by at least `least_iou`."""
    most = _PAIRS_AT_ONCE + _MOST_OVERLAPS_PER_REGION * (len(left.group) + len(right.group))
    pieces = [Overlaps(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))]
    count = 0
    for one, other in _crossing_on_first_axis(left, right):
        overlap = iou(left.edges[one], right.edges[other])
        pieces.append(Overlaps(one, other, overlap).where((overlap > 0) & (overlap >= least_iou)))
        count += len(pieces[-1].iou)
        if count > most:
            raise InputError(
                f"Each mark overlaps more than {_MOST_OVERLAPS_PER_REGION} others of a single answer. If these are a "
                "detector's raw proposals, apply non-maximum suppression first."
            )
    return Overlaps(*(np.concatenate(column) for column in zip(*pieces, strict=True)))


def match_greedily(left: np.ndarray, right: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The positions of the pairs that are matched one to one, the highest score first."""
    remaining = np.lexsort((right, left, -score))
    left_is_taken = np.zeros(left.max(initial=0) + 1, bool)
    right_is_taken = np.zeros(right.max(initial=0) + 1, bool)
    matched = [remaining[:0]]
    while len(remaining):
        # A pair that is the best one left for both of its sides would be taken by the one-by-one greedy match too.
        best = remaining[_is_first(left[remaining]) & _is_first(right[remaining])]
        matched.append(best)
        left_is_taken[left[best]] = True
        right_is_taken[right[best]] = True
        remaining = remaining[~left_is_taken[left[remaining]] & ~right_is_taken[right[remaining]]]
    return np.concatenate(matched)


def _is_first(values: np.ndarray) -> np.ndarray:
    is_first = np.zeros(len(values), bool)
    is_first[np.unique(values, return_index=True)[1]] = True
    return is_first


def _crossing_on_first_axis(left: Regions, right: Regions) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Two intervals overlap if one begins within the other."""
    yield from _beginning_within(left, right, counts_equal_starts=True)
    for outer, inner in _beginning_within(right, left, counts_equal_starts=False):
        yield inner, outer


def _beginning_within(
    outer: Regions, inner: Regions, counts_equal_starts: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    # NumPy orders complex numbers by their real part and then their imaginary part, which makes them a key of two.
    starts = inner.group + 1j * inner.edges[:, 0]
    order = np.argsort(starts, kind="stable")
    starts = starts[order]
    first = np.searchsorted(starts, outer.group + 1j * outer.edges[:, 0], "left" if counts_equal_starts else "right")
    sizes = np.searchsorted(starts, outer.group + 1j * outer.edges[:, outer.edges.shape[1] // 2]) - first
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _PAIRS_AT_ONCE)) + 1
    for block in np.split(np.arange(len(sizes)), cuts):
        position, inner_rank = expand_ranges(first[block], sizes[block])
        yield block[position], order[inner_rank]


def expand_ranges(firsts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For all integers of some ranges, which may be empty: the position of the range, and the integer."""
    position = np.repeat(np.arange(len(sizes)), sizes)
    return position, (firsts + sizes - np.cumsum(sizes))[position] + np.arange(len(position))
