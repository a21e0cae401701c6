"""The `workers` table: each worker's quality, and flags with their evidence."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, last_of_runs, numbers, positions, sort_order, summed_by, taken, whole
from spark_lax.core.intervals import wilson
from spark_lax.core.tallies import PEER_UNIT
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Computed, presented
from spark_lax.votes.columns import Column
from spark_lax.votes.names import own_name

FLAGS = ("no_better_than_chance", "always_same_answer", "systematically_wrong")
FEWEST_VOTES_TO_FLAG = 20
# A flag may cost someone their pay, so it takes three standard errors.
_SURE = 3.0
_SUMS = ("votes", "paired", "peers")
TALLY_COLUMNS = [*map(Column, ("worker", "answer", "label")), *(Column(name, pa.int64()) for name in _SUMS)]
_COLUMNS = [
    Column("worker"),
    Column("votes", pa.int64()),
    *(Column(name, pa.float64()) for name in ("agreed", "quality", "quality_low", "quality_high")),
    *(Column(name, pa.bool_()) for name in FLAGS),
    *(Column(name, pa.float64()) for name in ("peer_agreement", "chance_agreement")),
    Column("top_answer"),
    Column("top_answer_share", pa.float64()),
]

_GOLD_COLUMNS = [
    Column("gold_votes", pa.int64()),
    *(Column(f"gold_accuracy{suffix}", pa.float64()) for suffix in ("", "_low", "_high")),
]


def worker_rows(
    counts: Parts[pa.Table],
    size: int,
    tallies: Table,
    class_votes: Mapping[str, int],
    beta_prior: tuple[float, float],
    gold: Parts[pa.Table] | None = None,
    abstained: Parts[pa.Table] | None = None,
) -> Table:
    """Under fixed names, with ids as text. `tallies` are those of `core.tallies`.

    `counts` has `size` rows of `worker`, `votes` and `agreed`. If it has `weight` and `weight_agreed`, the quality
    follows those. `gold` has `gold_votes` and `gold_right` by worker, and `abstained` the column of that name.
    """
    total = max(sum(class_votes.values()), 1)
    shares = pa.array(class_votes, pa.string()), np.array([*class_votes.values(), 0]) / total
    answers = tallies.parts(["worker", "answer", *_SUMS]).map(partial(_by_answer, *shares))

    @cache
    def parts() -> Parts[pa.Table]:
        crowd = answers.map(
            lambda rows: np.array([numbers(rows[name]).sum() for name in ("paired", "peers", "chance")])
        )
        sums = crowd.total(sum)  # type: ignore[arg-type]
        paired, peers, chance = (0, 0, 0) if sums is None else sums
        usual = np.array([peers, peers - chance]) / (paired * PEER_UNIT) if paired else np.full(2, np.nan)
        rows = partial(_rows, beta_prior, *shares, usual[0], usual[1])
        sides = grouped(
            "worker",
            shards_for(size * min(len(class_votes), 8)),
            counts=counts,
            answers=answers,
            gold=gold,
            abstained=abstained,
        )
        return sides.flat_map(lambda each: [rows(each[1])] if {"counts", "abstained"} & each[1].keys() else [])

    columns = [*_COLUMNS, *_GOLD_COLUMNS * bool(gold), *[Column("abstained", pa.int64())] * bool(abstained)]
    return Computed(tallies.engine, columns, lambda _: parts(), None if abstained else size)


def workers_table(workers: Table, worker: Column, label: Column) -> Table:
    """Under the user's name and types."""
    shown: dict[str, Column | str] = {name: own_name(name, [worker.name]) for name in workers.names}
    return presented(workers, shown | {"worker": worker, "top_answer": label.named(str(shown["top_answer"]))})


def _by_answer(classes: pa.Array, shares: np.ndarray, tallies: pa.Table) -> pa.Table:
    """`chance` is the agreement of someone who gives the same answers without looking."""
    rows = summed_by(tallies, ["worker", "answer"], _SUMS)
    share = np.floor(shares[positions(rows["answer"], classes)] * PEER_UNIT + 0.5).astype(np.int64)
    return rows.append_column("chance", pa.array(numbers(rows["paired"]) * share))


def _rows(
    beta_prior: tuple[float, float], classes: pa.Array, shares: np.ndarray, agreement: float, lead: float, sides: Sides
) -> pa.Table:
    counts = sides.get("counts")
    if "abstained" in sides:  # A worker may have done nothing else.
        silent = sides["abstained"]["worker"].unique()
        none = pa.table({"worker": silent, "votes": np.zeros(len(silent)), "agreed": np.zeros(len(silent))})
        counts = summed_by(
            pa.concat_tables([none] if counts is None else [counts, none]), ["worker"], ["votes", "agreed"]
        )
    assert counts is not None
    workers = whole(counts["worker"])
    names = ("weight", "weight_agreed") if "weight" in counts.column_names else ("votes", "agreed")
    columns = {
        "worker": workers,
        "votes": np.floor(numbers(counts["votes"]) + 0.5).astype(np.int64),
        "agreed": counts["agreed"],
    }
    columns |= _quality(numbers(counts[names[0]]), numbers(counts[names[1]]), *beta_prior)

    # A worker whose votes were all in a prior has no answers here.
    empty = {"worker": workers[:0], "answer": classes[:0]} | dict.fromkeys((*_SUMS, "chance"), np.zeros(0, np.int64))
    answers = summed_by(sides.get("answers", pa.table(empty)), ["worker", "answer"], [*_SUMS, "chance"])
    worker = positions(answers["worker"], workers)
    votes, paired, peers, chance = (
        np.bincount(worker, numbers(answers[name]), len(workers)).astype(float) for name in (*_SUMS, "chance")
    )
    order = sort_order(worker=worker, votes=answers["votes"], answer=answers["answer"])
    commonest, top = order[last_of_runs(worker[order])], np.full(len(workers), NONE)
    top[worker[commonest]] = commonest
    top_answer, top_votes = taken(answers["answer"], top), numbers(taken(answers["votes"], top))

    paired, peers = np.where(paired > 0, paired, np.nan), peers / PEER_UNIT
    chance = chance / PEER_UNIT / paired
    low, sure_high = wilson(peers, paired)[0], wilson(peers, paired, _SURE)[1]
    wrong = sure_high < chance
    guessing = ~wrong & (low <= chance) & (sure_high - chance < lead)
    # One answer throughout is no fault where it is the usual answer, or where the others agree.
    same = (
        (top_votes == votes) & (shares[positions(top_answer, classes)] ** votes < 1e-3) & (peers / paired < agreement)
    )
    columns |= {
        name: (paired >= FEWEST_VOTES_TO_FLAG) & flag for name, flag in zip(FLAGS, (guessing, same, wrong), strict=True)
    }
    evidence = {
        "peer_agreement": peers / paired,
        "chance_agreement": chance,
        "top_answer_share": top_votes / np.maximum(votes, 1),
        **_on_gold(*(_summed(sides.get("gold"), name, workers) for name in ("gold_votes", "gold_right"))),
        "abstained": _summed(sides.get("abstained"), "abstained", workers).astype(np.int64),
    }
    return pa.table(
        columns
        | {name: pa.array(each, from_pandas=True) for name, each in evidence.items()}
        | {"top_answer": top_answer}
    )


def _summed(rows: pa.Table | None, name: str, workers: pa.Array) -> np.ndarray:
    if rows is None:
        return np.zeros(len(workers))
    return np.bincount(positions(rows["worker"], workers), numbers(rows[name]), len(workers))


def _on_gold(votes: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
    tried = np.where(votes > 0, votes, np.nan)
    values = (np.rint(votes).astype(np.int64), right / tried, *np.clip(wilson(np.minimum(right, tried), tried), 0, 1))
    return {column.name: each for column, each in zip(_GOLD_COLUMNS, values, strict=True)}


def _quality(votes: np.ndarray, agreed: np.ndarray, alpha: float, beta: float) -> dict[str, np.ndarray]:
    successes, trials = np.clip(agreed, 0, votes) + (alpha - 1), votes + (alpha + beta - 2)
    low, high = wilson(successes, trials)
    return {"quality": successes / trials, "quality_low": np.maximum(low, 0.0), "quality_high": np.minimum(high, 1.0)}
