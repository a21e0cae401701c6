"""The store's tallies (see `core.tallies`): adding a batch, taking tasks back, and counts from them."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.answers.single import encode, pack
from spark_lax.core.arrays import mask, numbers, positions, summed_by, whole
from spark_lax.core.counts import Counts, SummedCounts, tally
from spark_lax.core.exact import on_grid
from spark_lax.core.hashing import text_keys
from spark_lax.core.shard import Vocabulary
from spark_lax.core.tallies import tally_rows
from spark_lax.engines import distributed_counts as distributed
from spark_lax.engines.base import Parts, RunCache
from spark_lax.engines.grouping import shards_for
from spark_lax.formats.store import no_rows
from spark_lax.methods.base import Method
from spark_lax.store.question_keys import question_in

_CELL = ["worker", "answer", "label"]
_SUMS = ("votes", "paired", "peers", "weight")
# A drop in agreement is sharp when it is this large, and this many standard errors.
_SHARP_DROP, _SURE, _FEWEST_VOTES, _MOST_LISTED = 0.15, 3.5, 20, 50


class Outline(NamedTuple):
    # By question and class.
    votes: Counter[tuple[str, str]]
    workers: int
    # Workers who agree with the labels far less in this batch than they did before it; the worst first.
    drops: list[dict[str, Any]]


def shards_of_tallies(state: dict[str, Any], more_votes: int = 0) -> int:
    stored = min(sum(state["votes_by_class"].values()), state["workers"] * len(state["classes"]) ** 2)
    return shards_for(stored + more_votes)


def faded(share: float, tallies: pa.Table) -> pa.Table:
    return tallies.drop_columns("weight").append_column("weight", pa.array(on_grid(numbers(tallies["weight"]) * share)))


def summed(*parts: pa.Table) -> pa.Table:
    names = [*_CELL, *_SUMS]
    cells = summed_by(pa.concat_tables(part.select(names) for part in (no_rows("tallies"), *parts)), _CELL, _SUMS)
    # Rounding can leave a faded weight a little below zero once its votes are taken back.
    columns = {name: cells[name] for name in names} | {"weight": pc.max_element_wise(cells["weight"], 0.0)}
    return pa.table(columns).filter(pc.greater(cells["votes"], 0))


def taken_back(votes: pa.Table, labels: pa.Table, kept_per_batch: float, age: int) -> pa.Table:
    """What stored votes added, negated. `labels` has each task's `counted` label and `age`."""
    if not len(votes):
        return no_rows("tallies")
    shard, _ = pack(votes.select(["task", "worker", "label", "gold"]), text_keys)
    labels = labels.take(positions(shard.tasks, labels["task"]))
    shard = shard.within(shard.vocabulary.including(labels["counted"].unique().to_pylist()))
    counted = positions(labels["counted"], pa.array(shard.vocabulary.classes))
    rows = tally_rows(shard, counted, on_grid(kept_per_batch ** (age - numbers(labels["age"]))))
    return pa.table({name: pc.negate(rows[name]) if name in _SUMS else rows[name] for name in rows.column_names})


def per_worker(tallies: pa.Table) -> pa.Table:
    """`votes` and `agreed` are plain counts; `weight` and `weight_agreed` follow the half-life."""
    agrees = mask(pc.equal(tallies["answer"], tallies["label"]))
    votes, weight = (numbers(tallies[name]).astype(float) for name in ("votes", "weight"))
    sums = {"votes": votes, "agreed": votes * agrees, "weight": weight, "weight_agreed": weight * agrees}
    return summed_by(pa.table({"worker": tallies["worker"], **sums}), ["worker"], sums)


def agreement_counts(tallies: pa.Table) -> Counts:
    rows = per_worker(tallies)
    return tally(whole(rows["worker"]), [numbers(rows["weight"]), numbers(rows["weight_agreed"])])


def confusion_counts(vocabulary: Vocabulary, tallies: pa.Table) -> Counts:
    """Its total `classes` is in votes, as the tallies do not count tasks."""
    (workers, worker), count = encode(tallies["worker"]), vocabulary.class_count
    truth, answer = map(partial(positions, among=pa.array(vocabulary.classes)), (tallies["label"], tallies["answer"]))
    cells = np.zeros((len(workers), count, count))
    np.add.at(cells, (worker, truth, answer), numbers(tallies["weight"]))
    columns = [cells.sum(axis=(1, 2)), np.trace(cells, axis1=1, axis2=2), cells.reshape(len(cells), count**2)]
    return tally(workers, columns, classes=cells.sum(axis=(0, 2))[None])


def counts_from(
    tallies: Parts[pa.Table],
    method: Method,
    vocabulary: Vocabulary,
    state: dict[str, Any],
    limit: int,
    cache: RunCache | None,
) -> SummedCounts:
    """Each worker's tallies are in one part. `limit` is the most workers that may come to the driver."""
    if not method.has_confusion:
        return distributed.summed(tallies.map(agreement_counts), state["workers"], limit, cache)
    counts = distributed.summed(tallies.map(partial(confusion_counts, vocabulary)), 0, 0, None)
    assert isinstance(counts, Counts)
    votes_per_task = max(sum(state["votes_by_class"].values()), 1) / max(state["tasks"], 1)
    return replace(counts, totals=counts.totals | {"classes": on_grid(counts.totals["classes"] / votes_per_task)})


def with_batch(kept: pa.Table, added: pa.Table, has_questions: bool) -> tuple[pa.Table, Outline]:
    """Both hold all rows of their workers."""
    tallies = summed(kept, added)
    asked = question_in(tallies["worker"]) if has_questions else pa.repeat("", len(tallies))
    by_class = summed_by(tallies.append_column("question", asked), ["question", "answer"], ["votes"]).to_pylist()
    votes = Counter({(row["question"], row["answer"]): row["votes"] for row in by_class})
    return tallies, Outline(votes, len(tallies["worker"].unique()), _sharp_drops(per_worker(kept), per_worker(added)))


def add_outlines(parts: list[Outline]) -> Outline:
    return Outline(
        sum((part.votes for part in parts), Counter()),
        sum(part.workers for part in parts),
        _worst([drop for part in parts for drop in part.drops]),
    )


def _sharp_drops(before: pa.Table, now: pa.Table) -> list[dict[str, Any]]:
    before, now = (each.filter(pc.greater_equal(each["votes"], _FEWEST_VOTES)) for each in (before, now))
    now = now.filter(pc.is_in(now["worker"], whole(before["worker"])))
    before = before.take(positions(now["worker"], before["worker"]))
    votes, agreed = (np.array([numbers(before[name]), numbers(now[name])]) for name in ("votes", "agreed"))
    (earlier, later), pooled = agreed / votes, agreed.sum(axis=0) / votes.sum(axis=0)
    error = np.sqrt(pooled * (1 - pooled) * (1 / votes).sum(axis=0))
    shown = {
        "worker": now["worker"],
        "agreement_before": earlier,
        "agreement_now": later,
        "votes": votes[1].astype(int),
    }
    return _worst(pa.table(shown).filter(earlier - later >= np.maximum(_SHARP_DROP, _SURE * error)).to_pylist())


def _worst(drops: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(drops, key=lambda row: (row["agreement_now"] - row["agreement_before"], row["worker"]))[:_MOST_LISTED]
