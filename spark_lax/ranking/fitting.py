"""Scores of items from comparisons. Their statistics add up over any runs of rows, so nothing is shuffled."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.answers.single import encode
from spark_lax.core.arrays import positions
from spark_lax.core.intervals import Z_95
from spark_lax.engines.base import Parts, RunCache
from spark_lax.errors import InputError
from spark_lax.ranking import bradley_terry
from spark_lax.ranking.bradley_terry import Pairs, Point
from spark_lax.wording import counted, listed

# A known outcome counts as this many votes of a worker with no bias.
GOLD_WEIGHT = 5.0
# Up to this many items, an interval allows for the doubt about the item's opponents.
_MOST_JOINT = 1_000
Total = Callable[[Callable[[Pairs], Any], Callable[[list[Any]], Any]], Any]


class _Run(NamedTuple):
    """Pairs that are coded by the run's own items and workers."""

    items: pa.Array
    workers: pa.Array
    pairs: Pairs
    rejected: Counter[str]


class _Seen(NamedTuple):
    items: pa.Array
    workers: pa.Array
    rejected: Counter[str]
    # `votes`, and `gold`.
    sizes: Counter[str]


@dataclass(frozen=True)
class Ranked:
    """With ids as text, the best item first."""

    items: pa.Table
    workers: pa.Table
    names: tuple[pa.Array, pa.Array]
    point: Point
    summary: dict[str, Any]


def ranked(votes: Parts[pa.Table], gold: Parts[pa.Table] | None, cache: RunCache) -> Ranked:
    runs = votes.map(partial(_run, 1.0))
    runs = cache.hold(runs.union(gold.map(partial(_run, GOLD_WEIGHT))) if gold else runs)
    seen = runs.map(_seen_in).total(_add)
    if not seen or not seen.sizes["votes"]:
        reasons = listed(f"{reason}: {count:,}" for reason, count in seen.rejected.items()) if seen else "no rows"
        raise InputError(f"No row is a usable comparison ({reasons}). The label must be the winning item's id, or tie.")
    items, workers = (each.take(pc.sort_indices(each)) for each in seen[:2])
    coded, solve = runs.map(partial(_coded, items, workers)), partial(_solved, items, workers)
    if seen.sizes.total() <= limits.VOTES_PER_SHARD:  # All passes then run in one place.
        result = coded.map(lambda pairs: (0, pairs)).shard(1, partial(_in_one_place, solve)).total(lambda only: only[0])
    else:
        held = cache.hold(coded)
        result = solve(lambda function, add: held.map(function).total(add, fan_in=16))
    assert result
    rejected, size = seen.rejected, seen.sizes["votes"]
    result.summary.update(rows_in=size + rejected.total(), votes_counted=size, gold_comparisons=seen.sizes["gold"])
    result.summary.update(rows_rejected=rejected.total(), rejected_by_reason=dict(sorted(rejected.items())))
    return result


def _run(weight: float, rows: pa.Table) -> _Run:
    reasons = rows["reason"].drop_null().value_counts().to_pylist()
    if weight != 1 and reasons:
        raise InputError(f"A row of the gold is no comparison ({reasons[0]['values']}). Give left, right and label.")
    rows = rows.filter(rows["reason"].is_null()) if reasons else rows
    items, item = encode(pa.chunked_array([*rows["left"].chunks, *rows["right"].chunks], pa.string()))
    workers, worker = encode(rows["worker"])
    pairs = Pairs(item[: len(rows)], item[len(rows) :], worker, rows["won"].to_numpy().astype(np.float32), weight)
    return _Run(items, workers, pairs, Counter({each["values"]: each["counts"] for each in reasons}))


def _seen_in(run: _Run) -> _Seen:
    is_gold = run.pairs.weight != 1
    sizes = Counter({"gold" if is_gold else "votes": len(run.pairs.won)})
    return _add([_Seen(run.items, run.workers[:0] if is_gold else run.workers, run.rejected, sizes)])


def _add(parts: list[_Seen]) -> _Seen:
    items, workers, rejected, sizes = zip(*parts, strict=True)
    names = [pa.concat_arrays(each).unique() for each in (items, workers)]
    if max(map(len, names)) > limits.MAX_ITEMS:
        raise InputError(f"A ranking takes at most {limits.MAX_ITEMS:,} items, and as many workers. Check the columns.")
    return _Seen(names[0], names[1], sum(rejected, Counter()), sum(sizes, Counter()))


def _coded(items: pa.Array, workers: pa.Array, run: _Run) -> Pairs:
    item, pairs = positions(run.items, items).astype(np.int32), run.pairs
    worker = positions(run.workers, workers) if pairs.weight == 1 else np.full(len(run.workers), len(workers))
    return pairs._replace(left=item[pairs.left], right=item[pairs.right], worker=worker.astype(np.int32)[pairs.worker])


def _in_one_place(solve: Callable[[Total], Ranked], _: int, arrived: Iterator[Pairs]) -> list[Ranked]:
    runs = list(arrived)
    return [solve(lambda function, add: add(list(map(function, runs))))]


def _solved(items: pa.Array, workers: pa.Array, total: Total) -> Ranked:
    piece, of_items, of_workers = total(partial(_outline, len(items), len(workers)), _add_outlines)
    piece = np.unique(piece, return_inverse=True)[1]
    point, curvature, passes = bradley_terry.fit(
        lambda at: total(partial(bradley_terry.slopes, at), sum), piece, of_workers[0]
    )
    of_scores, of_reliability, of_bias = np.split(1 / curvature, [len(items), len(items) + len(workers)])
    if len(items) <= _MOST_JOINT:
        of_scores = bradley_terry.variances(total(partial(bradley_terry.information, point), sum))
    wins, ties, losses = of_items
    scores = point.scores.round(6) + 0.0
    rank = len(items) - np.searchsorted(np.sort(scores), scores, "right") + 1
    columns = {"item": items, "score": scores, **_bounds("", scores, of_scores), "rank": rank}
    item_rows = pa.table(columns | {"wins": wins, "ties": ties, "losses": losses, "piece": piece})
    traits = {"reliability": point.reliability, **_bounds("reliability_", point.reliability, of_reliability)}
    traits |= {"position_bias": point.bias, **_bounds("position_bias_", point.bias, of_bias)}
    shares = {"left_share": of_workers[1] / of_workers[0], "tie_share": of_workers[2] / of_workers[0]}
    pieces, warnings = int(piece.max()) + 1, []
    if pieces > 1:
        warnings.append(
            f"The comparisons fall into {pieces:,} pieces that none connects, so scores compare only within a piece."
        )
    for never, what in ((losses + ties == 0, "lost"), (wins + ties == 0, "won")):
        if never.any():
            names = listed(pc.filter(items, never)[:5].to_pylist())
            warnings.append(
                f"{counted(int(never.sum()), 'item')} never {what} ({names}), so only the prior keeps their scores "
                f"finite."
            )
    converged = passes < bradley_terry.MOST_PASSES
    summary = {"items": len(items), "workers": len(workers), "ties": int(of_workers[2].sum()), "pieces": pieces}
    return Ranked(
        item_rows.take(np.argsort(rank, kind="stable")),
        pa.table({"worker": workers, "votes": of_workers[0], **traits, **shares}),
        (items, workers),
        point,
        {
            **summary,
            "iterations": passes,
            "converged": converged,
            "warnings": warnings + ["The scores had not settled."] * (not converged),
        },
    )


def _bounds(prefix: str, values: np.ndarray, variances: np.ndarray) -> dict[str, np.ndarray]:
    margin = Z_95 * np.sqrt(variances)
    return {f"{prefix}low": values - margin, f"{prefix}high": values + margin}


def _outline(items: int, workers: int, pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's piece; its wins, ties and losses; and each worker's votes, those for the left, and ties."""
    outcome = (2 - 2 * pairs.won).astype(np.int64)
    sides = ((outcome, pairs.left), (2 - outcome, pairs.right))
    of_items = np.add(*(np.bincount(own * items + item, minlength=3 * items) for own, item in sides)).reshape(3, items)
    left, tie, right = np.bincount(outcome * (workers + 1) + pairs.worker, minlength=3 * (workers + 1)).reshape(3, -1)[
        :, :-1
    ]
    return bradley_terry.joined(pairs.left, pairs.right, items), of_items, np.array([left + tie + right, left, tie])


def _add_outlines(parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pieces, of_items, of_workers = map(np.array, zip(*parts, strict=True))
    items = pieces.shape[1]
    return (
        bradley_terry.joined(np.tile(np.arange(items), len(parts)), pieces.ravel(), items),
        of_items.sum(axis=0),
        of_workers.sum(axis=0),
    )
