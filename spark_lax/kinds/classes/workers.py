"""The `workers` table: each worker's accuracy and quality, and flags with their evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import (
    NONE,
    combine_chunks,
    index_in,
    last_of_runs,
    sort_order,
    summed_by,
    take_or_null,
    to_numpy,
)
from spark_lax.core.intervals import wilson
from spark_lax.core.tallies import PEER_UNIT
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import Computed, with_user_names
from spark_lax.kinds.classes import accuracy
from spark_lax.kinds.classes.accuracy import Agreement, Evidence, Yardstick
from spark_lax.methods.classes.peer_review import REVIEW_COLUMNS
from spark_lax.votes.columns import Column
from spark_lax.votes.names import unused_name

FLAGS = ("no_better_than_chance", "always_same_answer", "systematically_wrong")
FEWEST_VOTES_TO_FLAG = 20
# A flag may cost someone their pay, so it takes three standard errors.
_SURE = 3.0
# One answer throughout is flagged only if it is less likely than this to come about by chance.
_UNLIKELY = 1e-3
_SUMS = ("votes", "paired", "peers")
TALLY_COLUMNS = [*map(Column, ("worker", "answer", "label")), *(Column(name, pa.int64()) for name in _SUMS)]
_COLUMNS = [
    Column("worker"),
    Column("votes", pa.int64()),
    *(Column(name, pa.float64()) for name in ("agreed", "quality", "quality_low", "quality_high")),
    *(Column(name, pa.float64()) for name in ("accuracy", "accuracy_low", "accuracy_high")),
    *(Column(name, pa.bool_()) for name in FLAGS),
    *(Column(name, pa.float64()) for name in ("peer_agreement", "chance_agreement")),
    Column("top_answer"),
    Column("top_answer_share", pa.float64()),
]
_GOLD_COLUMNS = [
    Column("gold_votes", pa.int64()),
    *(Column(f"gold_accuracy{suffix}", pa.float64()) for suffix in ("", "_low", "_high")),
]


class Review(NamedTuple):
    """The outcome of `peer_review.review_votes`."""

    # `worker` and the REVIEW_COLUMNS.
    rows: Parts[pa.Table]
    yardstick: Yardstick


class _ClassShares(NamedTuple):
    classes: pa.Array
    # Each class's share of all votes, and a last 0 for an answer that is none of them.
    shares: np.ndarray

    def of(self, answers: pa.Array | pa.ChunkedArray) -> np.ndarray:
        return self.shares[index_in(answers, self.classes)]


@dataclass(frozen=True, kw_only=True)
class _Crowd:
    """What an executor needs to know about all workers, to make the rows of some."""

    beta_prior: tuple[float, float]
    class_shares: _ClassShares
    agreement: Agreement
    yardstick: Yardstick
    is_reviewed: bool


def worker_rows(
    counts: Parts[pa.Table],
    size: int,
    tallies: Table,
    class_votes: Mapping[str, int],
    beta_prior: tuple[float, float],
    *,
    review: Review | None = None,
    gold: Parts[pa.Table] | None = None,
    abstained: Parts[pa.Table] | None = None,
) -> Table:
    """Under fixed names, with ids as text. `tallies` are those of `core.tallies`.

    `counts` has `size` rows of `worker`, `votes` and `agreed`. If it has `weight` and `weight_agreed`, the quality
    follows those. `gold` has `gold_votes` and `gold_right` by worker, and `abstained` the column of that name.
    Without a `review`, accuracy is worked out from the tallies.
    """
    shares = np.array([*class_votes.values(), 0]) / max(sum(class_votes.values()), 1)
    class_shares = _ClassShares(pa.array(class_votes, pa.string()), shares)
    answers = tallies.parts(["worker", "answer", *_SUMS]).map(partial(_by_answer, class_shares))

    @cache
    def parts() -> Parts[pa.Table]:
        sums = answers.map(_agreement_sums).reduce(lambda parts: np.sum(parts, axis=0))
        agreement = _agreement(*(np.zeros(3) if sums is None else sums))
        class_count = max(len(class_votes), 2)
        crowd = _Crowd(
            beta_prior=beta_prior,
            class_shares=class_shares,
            agreement=agreement,
            yardstick=review.yardstick if review else accuracy.yardstick_of_agreement(agreement, class_count),
            is_reviewed=review is not None,
        )
        by_worker = cogroup(
            "worker",
            shards_for(size * min(len(class_votes), 8)),
            counts=counts,
            answers=answers,
            review=review.rows if review else None,
            gold=gold,
            abstained=abstained,
        )
        return by_worker.flat_map(partial(_rows_of_shard, crowd))

    columns = list(_COLUMNS)
    if gold:
        columns += _GOLD_COLUMNS
    if abstained:
        columns.append(Column("abstained", pa.int64()))
    return Computed(tallies.engine, columns, lambda _: parts(), None if abstained else size)


def workers_table(workers: Table, worker: Column, label: Column) -> Table:
    """Under the user's name and types."""
    shown: dict[str, Column | str] = {name: unused_name(name, [worker.name]) for name in workers.names}
    return with_user_names(workers, shown | {"worker": worker, "top_answer": label.named(str(shown["top_answer"]))})


def _by_answer(class_shares: _ClassShares, tallies: pa.Table) -> pa.Table:
    """`chance` is the agreement of someone who gives the same answers without looking."""
    rows = summed_by(tallies, ["worker", "answer"], _SUMS)
    share = np.floor(class_shares.of(rows["answer"]) * PEER_UNIT + 0.5).astype(np.int64)
    return rows.append_column("chance", pa.array(to_numpy(rows["paired"]) * share))


def _agreement_sums(answers: pa.Table) -> np.ndarray:
    return np.array([to_numpy(answers[name]).sum() for name in Agreement._fields])


def _agreement(paired: np.ndarray, peers: np.ndarray, chance: np.ndarray) -> Agreement:
    return Agreement(paired, peers / PEER_UNIT, chance / PEER_UNIT)


def _rows_of_shard(crowd: _Crowd, shard: tuple[int, Sides]) -> list[pa.Table]:
    _, sides = shard
    counts = _with_abstainers(sides.get("counts"), sides.get("abstained"))
    if counts is None:
        return []
    workers = combine_chunks(counts["worker"])
    # A worker whose votes were all in a prior has no answers here.
    answers = sides.get("answers")
    votes, *agreement_sums = _sums_by_worker(answers, ["votes", *Agreement._fields], workers)
    agreement = _agreement(*agreement_sums)
    paired = np.where(agreement.paired > 0, agreement.paired, np.nan)
    peer_agreement = agreement.peers / paired
    top_answer, top_votes = _commonest_answers(answers, workers)
    evidence = _evidence(crowd, sides, agreement, workers)
    is_guessing, is_wrong = _flags_of_accuracy(evidence, crowd.yardstick)
    # One answer throughout is no fault where it is the usual answer, or where the others agree.
    is_same = (top_votes == votes) & (crowd.class_shares.of(top_answer) ** votes < _UNLIKELY)
    is_same &= peer_agreement < crowd.agreement.peers / max(float(crowd.agreement.paired), 1)
    can_be_flagged = agreement.paired >= FEWEST_VOTES_TO_FLAG
    (abstained,) = _sums_by_worker(sides.get("abstained"), ["abstained"], workers)

    columns = {
        "votes": np.floor(to_numpy(counts["votes"]) + 0.5).astype(np.int64),
        "agreed": to_numpy(counts["agreed"]),
        **_quality_columns(counts, *crowd.beta_prior),
        **crowd.yardstick.accuracy_columns(evidence),
        "no_better_than_chance": can_be_flagged & is_guessing,
        "always_same_answer": can_be_flagged & is_same,
        "systematically_wrong": can_be_flagged & is_wrong,
        "peer_agreement": peer_agreement,
        "chance_agreement": agreement.chance / paired,
        "top_answer_share": top_votes / np.maximum(votes, 1),
        **_gold_columns(*_sums_by_worker(sides.get("gold"), ["gold_votes", "gold_right"], workers)),
        "abstained": abstained.astype(np.int64),
    }
    with_nulls = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    return [pa.table({"worker": workers, "top_answer": top_answer, **with_nulls})]


def _with_abstainers(counts: pa.Table | None, abstained: pa.Table | None) -> pa.Table | None:
    """A worker may have done nothing but abstain."""
    if abstained is None:
        return counts
    abstainers = abstained["worker"].unique()
    zeros = np.zeros(len(abstainers))
    no_votes = pa.table({"worker": abstainers, "votes": zeros, "agreed": zeros})
    rows = no_votes if counts is None else pa.concat_tables([counts, no_votes])
    return summed_by(rows, ["worker"], ["votes", "agreed"])


def _sums_by_worker(rows: pa.Table | None, names: list[str], workers: pa.Array) -> list[np.ndarray]:
    if rows is None:
        return [np.zeros(len(workers)) for _ in names]
    worker = index_in(rows["worker"], workers)
    return [np.bincount(worker, to_numpy(rows[name]), len(workers)).astype(float) for name in names]


def _commonest_answers(answers: pa.Table | None, workers: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each worker's commonest answer, and how often they gave it."""
    if answers is None:
        return pa.nulls(len(workers), pa.string()), np.full(len(workers), np.nan)
    answers = summed_by(answers, ["worker", "answer"], ["votes"])
    worker = index_in(answers["worker"], workers)
    order = sort_order(worker=worker, votes=answers["votes"], answer=answers["answer"])
    commonest = order[last_of_runs(worker[order])]
    row = np.full(len(workers), NONE)
    row[worker[commonest]] = commonest
    return take_or_null(answers["answer"], row), to_numpy(take_or_null(answers["votes"], row))


def _evidence(crowd: _Crowd, sides: Sides, agreement: Agreement, workers: pa.Array) -> Evidence:
    yardstick = crowd.yardstick
    if not crowd.is_reviewed:
        return accuracy.evidence_of_agreement(agreement, crowd.agreement, yardstick.class_count)
    sums = dict(zip(REVIEW_COLUMNS, _sums_by_worker(sides.get("review"), list(REVIEW_COLUMNS), workers), strict=True))
    return accuracy.evidence_of_review(sums, yardstick.discount, yardstick.class_count)


def _flags_of_accuracy(evidence: Evidence, yardstick: Yardstick) -> tuple[np.ndarray, np.ndarray]:
    """Who is no better than chance, and who is worse. Shared mistakes move all workers alike, and are left aside."""
    chance = yardstick.chance(evidence)
    low, _ = yardstick.sampling_interval(evidence)
    _, sure_high = yardstick.sampling_interval(evidence, _SURE)
    is_wrong = sure_high < np.minimum(chance, 1)
    is_behind_the_crowd = sure_high - chance < yardstick.crowd_lead_over_chance
    return ~is_wrong & (low <= chance) & is_behind_the_crowd, is_wrong


def _gold_columns(votes: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
    tried = np.where(votes > 0, votes, np.nan)
    low, high = np.clip(wilson(np.minimum(right, tried), tried), 0, 1)
    return {
        "gold_votes": np.rint(votes).astype(np.int64),
        "gold_accuracy": right / tried,
        "gold_accuracy_low": low,
        "gold_accuracy_high": high,
    }


def _quality_columns(counts: pa.Table, alpha: float, beta: float) -> dict[str, np.ndarray]:
    is_weighted = "weight" in counts.column_names
    votes = to_numpy(counts["weight" if is_weighted else "votes"])
    agreed = to_numpy(counts["weight_agreed" if is_weighted else "agreed"])
    successes = np.clip(agreed, 0, votes) + (alpha - 1)
    trials = votes + (alpha + beta - 2)
    low, high = wilson(successes, trials)
    return {"quality": successes / trials, "quality_low": np.maximum(low, 0.0), "quality_high": np.minimum(high, 1.0)}
