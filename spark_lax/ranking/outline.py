"""What the comparisons show before any fit: who met whom, who won, and whether sides were ever swapped."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spark_lax import limits
from spark_lax.ranking.comparisons import Comparisons, Passes, add_up, sparse_sums

# The side is confounded with the items if they explain all but this many comparisons' worth of it.
_FEWEST_SWAPS = 10


class Counts(NamedTuple):
    # [wins, ties, losses][item], with the gold.
    of_items: np.ndarray
    # [for the left, ties, for the right][worker]
    of_workers: np.ndarray
    # [on the left, on the right][item], without the gold.
    sides: np.ndarray
    # [left item, right item], without the gold. None where the items are too many.
    meetings: sparse.csr_array | None
    # The tasks that have a vote; without tasks, the votes.
    units: int


class Outline(NamedTuple):
    # Each item's connected component.
    piece: np.ndarray
    counts: Counts


def take_outline(passes: Passes, items: int, workers: int) -> Outline:
    outline = passes.total(partial(_outline, items, workers), _add_outlines)
    return outline._replace(piece=np.unique(outline.piece, return_inverse=True)[1])


def why_no_side_bias(counts: Counts) -> str | None:
    """Why a preference for a side cannot be told from the items' scores, or None if it can."""
    for_left, _, for_right = counts.of_workers.sum(axis=1)
    decided = for_left + for_right
    if decided >= _FEWEST_SWAPS and max(for_left, for_right) >= 0.99 * decided:
        return f"the winner is on the {'left' if for_left > for_right else 'right'} in nearly every row"
    if _are_sides_fixed(counts):
        return "the items hardly ever swap sides"
    return None


def connected_components(one: np.ndarray, other: np.ndarray, items: int) -> np.ndarray:
    """For each item, the first of the items that these comparisons connect it to."""
    root = np.arange(items)
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(root, root[root]):
            root = root[root]
        is_open = root[one] != root[other]
        one = root[one[is_open]]
        other = root[other[is_open]]
    return root


def _are_sides_fixed(counts: Counts) -> bool:
    on_left, on_right = counts.sides
    votes = on_left.sum()
    if counts.meetings is None:
        return bool(np.minimum(on_left, on_right).sum() < _FEWEST_SWAPS)
    # Without a cycle, one order of the items says which is on the left: a baseline, a chain of versions, the alphabet.
    if csgraph.connected_components(counts.meetings, connection="strong")[0] == len(on_left):
        return True
    # Regress the side on the items. What they leave unexplained is all that can measure a bias.
    met = (counts.meetings + counts.meetings.T).toarray()
    laplacian = np.diag(met.sum(axis=1) + 1e-6) - met
    imbalance = on_left - on_right
    unexplained = votes - imbalance @ np.linalg.solve(laplacian, imbalance)
    return bool(unexplained < min(_FEWEST_SWAPS, votes / 4))


def _outline(items: int, workers: int, comparisons: Comparisons) -> Outline:
    def by_outcome(outcome: np.ndarray, position: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(outcome * size + position, minlength=3 * size).reshape(3, size)

    outcome = (2 - 2 * comparisons.won).astype(np.int64)
    is_vote = comparisons.worker < workers
    votes = comparisons if is_vote.all() else comparisons.take(is_vote)
    meetings = None
    if items <= limits.JOINT_ITEMS:
        meetings = sparse_sums(np.ones(len(votes.won)), votes.left, votes.right, (items, items))
    counts = Counts(
        of_items=by_outcome(outcome, comparisons.left, items) + by_outcome(2 - outcome, comparisons.right, items),
        of_workers=by_outcome(outcome, comparisons.worker, workers + 1)[:, :workers],
        sides=np.array([np.bincount(votes.left, minlength=items), np.bincount(votes.right, minlength=items)]),
        meetings=meetings,
        units=len(votes.won) if votes.task is None else len(np.unique(votes.task)),
    )
    return Outline(connected_components(comparisons.left, comparisons.right, items), counts)


def _add_outlines(parts: list[Outline]) -> Outline:
    items = len(parts[0].piece)
    roots = np.concatenate([part.piece for part in parts])
    piece = connected_components(np.tile(np.arange(items), len(parts)), roots, items)
    return Outline(piece, add_up([part.counts for part in parts]))
