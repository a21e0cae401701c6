"""Groups the marks that different workers put on the same object."""

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.overlap import Regions, find_overlaps, match_greedily
from spark_lax.methods.marks.shard import Candidates, Marks

# The least intersection over union at which a mark can join a candidate.
LEAST_IOU = 0.2
# Where a worker put several classes on one region, each joins the candidate of its own class.
_SAME_CLASS_BONUS = 0.1


def group_marks(marks: Marks, vote_task: np.ndarray) -> Candidates:
    """The votes on a task take turns. A mark joins the candidate that it overlaps most, or else founds one.

    The vote with most marks goes first, because it is the one that tells nested objects apart. All tasks advance
    together, so there are as many rounds as the busiest task has votes. `marks` are owned by votes.
    """
    mark_task = vote_task[marks.owner]
    by_size = np.lexsort((-np.bincount(marks.owner, minlength=len(vote_task)), vote_task))
    vote_turn = np.empty(len(vote_task), np.intp)
    vote_turn[by_size] = np.arange(len(vote_task)) - np.searchsorted(vote_task, vote_task)
    mark_turn = vote_turn[marks.owner]
    turns = np.split(np.argsort(mark_turn, kind="stable"), np.cumsum(np.bincount(mark_turn))[:-1])

    # Until the end, a candidate is known by the mark that founded it.
    founder = np.arange(len(mark_task))
    edge_sums = marks.edges.copy()
    sizes = np.ones(len(mark_task))
    founders = founder[:0]
    for arriving in turns:
        founders = founders[np.isin(mark_task[founders], mark_task[arriving])]
        places = Marks(mark_task[founders], edge_sums[founders] / sizes[founders, None], marks.label[founders])
        joined = _match(marks.where(arriving), mark_task[arriving], places)
        joining = arriving[joined != NONE]
        founder[joining] = founders[joined[joined != NONE]]
        edge_sums[founder[joining]] += marks.edges[joining]
        sizes[founder[joining]] += 1
        founders = np.concatenate([founders, arriving[joined == NONE]])
    return _numbered(marks, mark_task, founder)


def find_rivals(marks: Marks, candidates: Candidates, least_iou: float) -> np.ndarray:
    """[pair, 2]: the candidates that overlap by `least_iou`, unless some vote has overlapping marks in both."""
    places = Regions(candidates.task, candidates.edges)
    pairs = find_overlaps(places, places, least_iou)
    pairs = pairs.where(pairs.left < pairs.right)
    contested = np.flatnonzero(np.isin(candidates.of_mark, np.concatenate([pairs.left, pairs.right])))
    regions = marks.where(contested).regions
    nested = find_overlaps(regions, regions)
    candidate = candidates.of_mark[contested]
    count = len(candidates.task)
    is_nested = np.isin(pairs.left * count + pairs.right, candidate[nested.left] * count + candidate[nested.right])
    return np.column_stack([pairs.left, pairs.right])[~is_nested]


def weighted_medians(group: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the upper median of each edge in each group. Whole weights keep the sums exact."""
    totals = np.bincount(group, weights).astype(np.int64)
    twice_half = 2 * np.cumsum(totals) - totals
    lower = np.empty((len(totals), edges.shape[1]))
    upper = np.empty_like(lower)
    for column, values in enumerate(edges.T):
        order = np.lexsort((values, group))
        twice_so_far = 2 * np.cumsum(weights[order])
        lower[:, column] = values[order[np.searchsorted(twice_so_far, twice_half, "left")]]
        upper[:, column] = values[order[np.searchsorted(twice_so_far, twice_half, "right")]]
    return lower, upper


def _match(marks: Marks, mark_task: np.ndarray, places: Marks) -> np.ndarray:
    """For each mark, the position of the place that it gets, or NONE. `places` are owned by tasks."""
    pairs = find_overlaps(Regions(mark_task, marks.edges), places.regions, LEAST_IOU)
    score = pairs.iou + _SAME_CLASS_BONUS * (marks.label[pairs.left] == places.label[pairs.right])
    matched = pairs.where(match_greedily(pairs.left, pairs.right, score))
    place = np.full(len(mark_task), NONE)
    place[matched.left] = matched.right
    return place


def _numbered(marks: Marks, mark_task: np.ndarray, group: np.ndarray) -> Candidates:
    """Numbers the groups by their first marks, and so by task."""
    _, first_mark, position = np.unique(group, return_index=True, return_inverse=True)
    first_mark, of_mark = np.unique(first_mark[position], return_inverse=True)
    lower, upper = weighted_medians(of_mark, marks.edges, np.ones(len(of_mark), np.int64))
    return Candidates(mark_task[first_mark], (lower + upper) / 2, of_mark)
