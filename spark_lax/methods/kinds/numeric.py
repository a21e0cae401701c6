"""A number a task: a weighted mean of the votes, less each worker's bias, and corrected on gold."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.answers import numeric
from spark_lax.core import wild
from spark_lax.core.arrays import NONE, numbers, positions, sort_order
from spark_lax.core.counts import CELLS, VOTES, Counts, Totals, WorkerCounts, add, only_totals, tally
from spark_lax.core.exact import on_grid
from spark_lax.core.intervals import t_95
from spark_lax.core.open_shard import OpenShard
from spark_lax.core.ridge import fit_ridge
from spark_lax.core.shard import Vocabulary
from spark_lax.errors import InputError
from spark_lax.methods.kinds.base import Columns, Kind, Look, Reading
from spark_lax.votes.columns import Column
from spark_lax.wording import counted

# A worker's cells: their votes that were compared, the sums of their residuals and of the squares, the degrees of
# freedom in those, their wild votes, and their own term from gold. Residuals are in the total `unit`.
_COMPARED, _SUM, _SQUARES, _FREEDOM, _WILD, _OWN = range(CELLS, CELLS + 6)
_PASSES, _LARGEST_RESIDUAL = 3, 24.0
# In votes: how firmly a bias is held at 0, a worker's variance at the crowd's, and a task's at its workers'.
_BIAS_STRENGTH, _SPREAD_STRENGTH, _TASK_STRENGTH = 15.0, 20.0, 4.0
# Below 1, as workers who agree with each other are often wrong together.
_TRUST = 0.7
_MOST_GOLD, _MOST_MEMBERS, _COVERAGE = 5_000, 100, 0.2


class Estimate(NamedTuple):
    """Of each task, and then of each vote."""

    mean: np.ndarray
    median: np.ndarray
    variance: np.ndarray
    values: np.ndarray
    # A vote's share of its task's weight, and how far it lies from the mean, in units.
    weight: np.ndarray
    residual: np.ndarray
    is_wild: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Numeric(Kind):
    name = "numeric"
    level = "interval"
    signed_totals = ("centre", "unit", "pivot", "range", "moments", "correction")
    worker_columns = {**dict.fromkeys(("quality", "bias", "spread"), pa.float64()), "wild_votes": pa.int64()}  # noqa: RUF012
    texts = staticmethod(numeric.texts_of)

    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}. Give '.' or ','.")

    def reading(self, look: Look, label: Column, known: Vocabulary) -> Reading:
        decimal = self.decimal if label.is_text else None
        if label.is_text and not decimal:
            decimal = numeric.decimal_for(look(lambda shard: numeric.marks_in(shard.answers), numeric.add_marks))
        return Reading(lambda shard: shard.read_as(numeric.values_of(shard.answers, decimal)))

    def fit(self, passes: Any) -> Counts:
        sizes = passes.total(lambda shard, _: only_totals(**wild.magnitudes(_values(shard), shard))).totals
        fixed = dict(zip(("centre", "unit"), map(np.array, wild.usual(sizes)), strict=True))
        counts = Counts(pa.array([], pa.string()), np.zeros((0, _OWN + 1)), {"workers": np.zeros(_OWN + 1)} | fixed)
        for _ in range(_PASSES):
            counts, fixed["range"] = passes.gather(_counts, counts, _add)
            counts.totals.update(fixed)
        counts.totals.update(correction=np.zeros(3), pivot=np.array(0.0), on_gold=np.array([1.0, 0.0, 0.0, 0.0]))
        return _with_gold(passes, counts) if passes.has_gold else counts

    def label_columns(self, label: Column) -> dict[str, Column]:
        return {name: Column(name, pa.float64()) for name in ("label", "low", "high")} | {
            "wild_votes": Column("wild_votes", pa.int64())
        }

    def labels(self, label: Column, shard: OpenShard, known: WorkerCounts) -> Columns:
        found = estimate(shard, known)
        value, margin = corrected(found, shard, known)
        is_gold, gold = shard.gold != NONE, numbers(shard.answers)[shard.gold]
        value, margin = np.where(is_gold, gold, value), np.where(is_gold, 0, margin)
        bounds = {"low": pa.array(value - margin, from_pandas=True), "high": pa.array(value + margin, from_pandas=True)}
        return {"label": value, **bounds, "wild_votes": shard.per_task(found.is_wild.astype(np.int64))}

    def workers(self, known: WorkerCounts) -> Columns:
        """Quality is the share of the variance of a worker's answers, around the middle of all, that is no error."""
        bias, variance = traits(known)
        unit, between = known.totals["unit"], known.totals["moments"]
        signal = max(between[2] / between[0] - (between[1] / between[0]) ** 2, 1e-12)
        unknown = 1.0 if known.totals["workers"][_FREEDOM] > 0 else np.nan
        tame = 1 - known.rows[:, _WILD] / known.votes
        values = (
            tame * signal / (signal + bias**2 + variance) * unknown,
            bias * unit * unknown,
            np.sqrt(variance) * unit * unknown,
        )
        shown = [pa.array(each, from_pandas=True) for each in values]
        return dict(zip(self.worker_columns, [*shown, np.rint(known.rows[:, _WILD]).astype(np.int64)], strict=True))

    def facts(self, counts: Counts) -> tuple[dict[str, Any], list[str]]:
        totals, wild_votes = counts.totals, round(counts.totals["workers"][_WILD])
        warnings = [f"{counted(wild_votes, 'wild value')} got no weight. See wild_votes in labels and workers."] * bool(
            wild_votes
        )
        warnings += ["No task has two votes, so labels have no interval."] * (not totals["workers"][_FREEDOM])
        error, plain = (totals["on_gold"][2:] * totals["unit"]).tolist()
        held_out = {"corrected": error, "without_gold": plain} if totals["gold_tasks"] else None
        return {"wild_votes": wild_votes, "held_out_error": held_out}, warnings

    def cells(self, vocabulary: Vocabulary) -> int:
        return _OWN + 1 - CELLS

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        single: dict[str, tuple[int, ...]] = dict.fromkeys(("centre", "unit", "pivot", "gold_tasks"), ())
        return single | {"range": (2,), "moments": (3,), "correction": (3,), "on_gold": (4,)}


def traits(known: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
    """Each worker's bias and variance, in units."""
    rows, crowd = known.rows, known.totals["workers"]
    usual = max(crowd[_SQUARES] / crowd[_FREEDOM], 1e-6) if crowd[_FREEDOM] > 0 else 1.0
    variance = (rows[:, _SQUARES] + _SPREAD_STRENGTH * usual) / (rows[:, _FREEDOM] + _SPREAD_STRENGTH)
    return rows[:, _SUM] / (rows[:, _COMPARED] + _BIAS_STRENGTH), variance


def estimate(shard: OpenShard, known: WorkerCounts) -> Estimate:
    values, unit, (bias, variance) = _values(shard), known.totals["unit"], traits(known)
    is_wild, median = wild.screened(values, shard, float(known.totals["centre"]), float(unit))
    portion = shard.portions * ~is_wild
    weight = portion * (variance**-_TRUST)[shard.worker]
    weight /= shard.per_task(weight)[shard.task]
    # Taken from the median, so that equal votes give exactly their value.
    offset = (values - median[shard.task]) / unit * ~is_wild - bias[shard.worker]
    shift, own = shard.per_task(weight * offset), variance[shard.worker]
    residual = (offset - shift[shard.task]) * ~is_wild
    scatter = shard.per_task(portion * residual**2 / own) + _TASK_STRENGTH
    of_mean = (
        shard.per_task(weight**2 * own / shard.portions)
        * scatter
        / (_TASK_STRENGTH + np.maximum(shard.per_task(portion) - 1, 0))
    )
    return Estimate(median + shift * unit, median, of_mean, values, weight, residual, is_wild)


def corrected(found: Estimate, shard: OpenShard, known: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
    """Each task's value, and half the width of its 95% interval."""
    totals, (trust, shared) = known.totals, known.totals["on_gold"][:2]
    own = shard.per_task(found.residual * shard.portions * known.rows[shard.worker, _OWN])
    value = found.mean + (_features(found.mean, found.median, totals) @ totals["correction"] + own) * totals["unit"]
    # A correction does not leave the range that was seen, but new votes may.
    lowest, highest = np.minimum(totals["range"][0], found.median), np.maximum(totals["range"][1], found.median)
    margin = (
        np.sqrt(t_95(_TASK_STRENGTH + shard.voters - 1) ** 2 * found.variance * trust + 4 * shared) * totals["unit"]
    )
    return np.clip(value, lowest, highest), margin * (1 if totals["workers"][_FREEDOM] > 0 or shared else np.nan)


def _values(shard: OpenShard) -> np.ndarray:
    return numbers(shard.answers)[shard.label]


def _counts(shard: OpenShard, known: WorkerCounts) -> tuple[Counts, np.ndarray]:
    """And the range of the votes and the gold."""
    found, bias = estimate(shard, known), traits(known)[0][shard.worker]
    freedom = np.maximum(1 - found.weight / shard.portions, 0) * ~found.is_wild
    is_compared = freedom > 1e-9
    residual = np.clip(found.residual, -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL) * is_compared
    cells = [is_compared, (residual + bias) * is_compared, residual**2, freedom, found.is_wild]
    votes, sums = shard.per_worker(), [on_grid(shard.per_worker(each.astype(float))) for each in cells]
    place = np.clip((found.mean - known.totals["centre"]) / known.totals["unit"], -1e4, 1e4)
    totals = {
        "moments": on_grid(np.array([len(place), place.sum(), place @ place])),
        "gold_tasks": np.sum(shard.gold != NONE),
    }
    seen = np.concatenate([found.values[~found.is_wild], numbers(shard.answers)[shard.gold[shard.gold != NONE]]])
    return tally(shard.workers, [votes, votes - sums[-1], *sums, 0 * votes], **totals), np.array(
        [seen.min(), seen.max()]
    )


def _add(parts: list[tuple[Counts, np.ndarray]]) -> tuple[Counts, np.ndarray]:
    ranges = np.array([each for _, each in parts])
    total = add([each for each, _ in parts])
    if total.size > limits.MAX_ITERATED_WORKERS:
        raise InputError(f"Numbers take at most {limits.MAX_ITERATED_WORKERS:,} workers. Check the worker column.")
    return total, np.array([ranges.min(), ranges.max()])


def _features(mean: np.ndarray, median: np.ndarray, totals: Totals) -> np.ndarray:
    return np.column_stack(
        [np.ones(len(mean)), (mean - totals["pivot"]) / totals["unit"], (median - mean) / totals["unit"]]
    )


def _with_gold(passes: Any, counts: Counts) -> Counts:
    """A ridge regression of the error on an offset, a stretch, the median, and each panel member's own opinion."""
    totals, votes = counts.totals, counts.rows[:, VOTES]
    busiest = sort_order(votes=-votes, worker=counts.workers)[:_MOST_MEMBERS]
    members = busiest[votes[busiest] >= _COVERAGE * totals["moments"][0]]
    sample = passes.gather(partial(_gold_rows, counts.workers.take(members)), counts, _first)[1]
    (gold, mean, median, variance), own = sample[:, :4].T, sample[:, 4:]
    totals["pivot"], crowd = np.array(mean.mean()), totals["workers"]
    features = np.column_stack([_features(mean, median, totals), own])
    usual = np.sqrt(max(crowd[_SQUARES] / max(crowd[_FREEDOM], 1), 0.01))
    # The larger a feature is made, the less the ridge holds it back.
    scales = np.array([3, 2 / max(features[:, 1].std(), usual), 3 / usual, *[0.5 / usual] * len(members)])
    error = (gold - mean) / totals["unit"]
    coefficients, left = fit_ridge(features * scales, error)
    totals["correction"], counts.rows[members, _OWN] = np.split(coefficients * scales, [3])
    # The votes' own scatter explains some of the error on gold. The rest is error that all workers share.
    expected = max(variance.mean(), 1e-12)
    seen = (left @ left + _TASK_STRENGTH * expected) / (len(left) + _TASK_STRENGTH)
    totals["on_gold"] = np.array(
        [min(seen / expected, 1), max(seen - expected, 0), np.abs(left).mean(), np.abs(error).mean()]
    )
    return counts


def _gold_rows(members: pa.Array, shard: OpenShard, known: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
    found, gold = estimate(shard, known), np.flatnonzero(shard.gold != NONE)
    member, own = positions(shard.workers, members)[shard.worker], np.zeros((len(gold), len(members)))
    theirs = (member != NONE) & (shard.gold[shard.task] != NONE)
    np.add.at(
        own, (np.searchsorted(gold, shard.task[theirs]), member[theirs]), (found.residual * shard.portions)[theirs]
    )
    columns = [
        numbers(shard.answers)[shard.gold[gold]],
        found.mean[gold],
        found.median[gold],
        found.variance[gold],
        own,
    ]
    return _first([(shard.keys[gold], np.column_stack(columns))])


def _first(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    keys, rows = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys)[:_MOST_GOLD]
    return keys[order], rows[order]
