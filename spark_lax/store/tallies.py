"""The store's tallies (see `core.tallies`): adding a batch, taking tasks back, and workers' counts from them."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, index_in, mask, summed_by, to_numpy
from spark_lax.core.counts import Counts, SummedCounts, tally
from spark_lax.core.exact import quantise
from spark_lax.core.hashing import text_keys
from spark_lax.core.shard import Vocabulary
from spark_lax.core.tallies import tally_rows
from spark_lax.engines import distributed_counts
from spark_lax.engines.base import Parts, RunCache
from spark_lax.engines.grouping import shards_for
from spark_lax.formats.store import no_rows
from spark_lax.formats.store_state import ONLY_QUESTION, StoreState
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.store.question_keys import question_in, with_column
from spark_lax.store.summaries import AgreementDrop
from spark_lax.votes.coding import encode
from spark_lax.votes.packing import pack

_CELL = ["worker", "answer", "label"]
_SUMS = ("votes", "paired", "peers", "weight")
# A drop in agreement is sharp when it is this large and this many standard errors, on enough votes.
_SHARP_DROP = 0.15
_STANDARD_ERRORS = 3.5
_FEWEST_VOTES = 20
_MOST_LISTED_DROPS = 50


class TallyTotals(NamedTuple):
    # By question and class.
    votes: Counter[tuple[str, str]]
    workers: int
    # The worst first.
    drops: list[AgreementDrop]

    def votes_by_class(self, question: str) -> dict[str, int]:
        return {label: votes for (asked, label), votes in sorted(self.votes.items()) if asked == question}


def add_totals(parts: list[TallyTotals]) -> TallyTotals:
    return TallyTotals(
        votes=sum((part.votes for part in parts), Counter()),
        workers=sum(part.workers for part in parts),
        drops=_worst([drop for part in parts for drop in part.drops]),
    )


def shard_count(state: StoreState, new_votes: int = 0) -> int:
    return shards_for(state.tally_rows + new_votes)


def decayed(share: float, tallies: pa.Table) -> pa.Table:
    return with_column(tallies, "weight", pa.array(quantise(to_numpy(tallies["weight"]) * share)))


def add_up(*parts: pa.Table) -> pa.Table:
    """One row for each cell that has votes."""
    names = [*_CELL, *_SUMS]
    rows = pa.concat_tables(part.select(names) for part in (no_rows("tallies"), *parts))
    cells = summed_by(rows, _CELL, _SUMS).select(names)
    # Rounding can leave a decayed weight a little below zero once its votes are taken back.
    cells = with_column(cells, "weight", pc.max_element_wise(cells["weight"], 0.0))
    return cells.filter(pc.greater(cells["votes"], 0))


def add_batch(stored: pa.Table, added: pa.Table, has_questions: bool) -> tuple[pa.Table, TallyTotals]:
    """Both tables hold all rows of their workers."""
    tallies = add_up(stored, added)
    questions = question_in(tallies["worker"]) if has_questions else pa.repeat(ONLY_QUESTION, len(tallies))
    by_class = summed_by(tallies.append_column("question", questions), ["question", "answer"], ["votes"])
    totals = TallyTotals(
        votes=Counter({(row["question"], row["answer"]): row["votes"] for row in by_class.to_pylist()}),
        workers=len(tallies["worker"].unique()),
        drops=_sharp_drops(per_worker(stored), per_worker(added)),
    )
    return tallies, totals


def negated_tallies(votes: pa.Table, labels: pa.Table, decay: float, age: int) -> pa.Table:
    """What stored votes added, with the opposite sign. `labels` has each task's `counted` label and `age`."""
    if not len(votes):
        return no_rows("tallies")
    shard, _ = pack(with_known_labels(votes), text_keys)
    labels = labels.take(index_in(shard.tasks, labels["task"]))
    shard = shard.with_vocabulary(shard.vocabulary.including(labels["counted"].unique().to_pylist()))
    counted_label = index_in(labels["counted"], pa.array(shard.vocabulary.classes))
    weight = quantise(decay ** (age - to_numpy(labels["age"])))
    rows = tally_rows(shard, counted_label, weight)
    return pa.table({name: pc.negate(rows[name]) if name in _SUMS else rows[name] for name in rows.column_names})


def with_known_labels(votes: pa.Table) -> pa.Table:
    """Stored votes as `pack` takes them. A correction takes the place of gold."""
    known = {"gold": pc.coalesce(votes["correction"], votes["gold"]), "corrected": votes["correction"].is_valid()}
    return pa.table({name: votes[name] for name in ("task", "worker", "label")} | known)


def vote_counts(workers: Array, sign: int = 1) -> pa.Table:
    """The tallies of answers that are not one class, which only count each worker's votes."""
    counts = pc.value_counts(workers)
    votes = sign * to_numpy(counts.field("counts"))
    no_class = pa.repeat("", len(votes))
    cells = {"worker": counts.field("values"), "answer": no_class, "label": no_class}
    return pa.table(cells | {"votes": votes, "paired": 0 * votes, "peers": 0 * votes, "weight": votes.astype(float)})


def per_worker(tallies: pa.Table) -> pa.Table:
    """`votes` and `agreed` are plain counts; `weight` and `weight_agreed` follow the half-life."""
    agrees = mask(pc.equal(tallies["answer"], tallies["label"]))
    votes = to_numpy(tallies["votes"]).astype(float)
    weight = to_numpy(tallies["weight"]).astype(float)
    sums = {"votes": votes, "agreed": votes * agrees, "weight": weight, "weight_agreed": weight * agrees}
    return summed_by(pa.table({"worker": tallies["worker"], **sums}), ["worker"], sums)


def worker_counts(
    tallies: Parts[pa.Table],
    method: VotingMethod,
    vocabulary: Vocabulary,
    state: StoreState,
    driver_limit: int,
    cache: RunCache | None,
) -> SummedCounts:
    """The counts that the method continues from. Each worker's tallies are in one part."""
    if not method.has_confusion:
        return distributed_counts.summed(tallies.map(_agreement_counts), state.workers, driver_limit, cache)
    counts = distributed_counts.summed(tallies.map(partial(_confusion_counts, vocabulary)), 0, 0, None)
    assert isinstance(counts, Counts)
    # The method wants the classes' shares in tasks, and the tallies count votes.
    votes_per_task = max(state.votes, 1) / max(state.tasks, 1)
    return replace(counts, totals=counts.totals | {"classes": quantise(counts.totals["classes"] / votes_per_task)})


def _agreement_counts(tallies: pa.Table) -> Counts:
    rows = per_worker(tallies)
    return tally(combine_chunks(rows["worker"]), [to_numpy(rows["weight"]), to_numpy(rows["weight_agreed"])])


def _confusion_counts(vocabulary: Vocabulary, tallies: pa.Table) -> Counts:
    workers, worker = encode(tallies["worker"])
    classes = pa.array(vocabulary.classes)
    truth = index_in(tallies["label"], classes)
    answer = index_in(tallies["answer"], classes)
    cells = np.zeros((len(workers), len(classes), len(classes)))
    np.add.at(cells, (worker, truth, answer), to_numpy(tallies["weight"]))
    votes = cells.sum(axis=(1, 2))
    agreed = np.trace(cells, axis1=1, axis2=2)
    flat_cells = cells.reshape(len(workers), len(classes) ** 2)
    return tally(workers, [votes, agreed, flat_cells], classes=cells.sum(axis=(0, 2))[None])


def _sharp_drops(before: pa.Table, now: pa.Table) -> list[AgreementDrop]:
    """A two-proportion z-test on each worker's agreement before the batch and in it."""
    before = before.filter(pc.greater_equal(before["votes"], _FEWEST_VOTES))
    now = now.filter(pc.greater_equal(now["votes"], _FEWEST_VOTES))
    now = now.filter(pc.is_in(now["worker"], combine_chunks(before["worker"])))
    before = before.take(index_in(now["worker"], before["worker"]))

    votes_before = to_numpy(before["votes"])
    votes_now = to_numpy(now["votes"])
    agreement_before = to_numpy(before["agreed"]) / votes_before
    agreement_now = to_numpy(now["agreed"]) / votes_now
    pooled = (to_numpy(before["agreed"]) + to_numpy(now["agreed"])) / (votes_before + votes_now)
    standard_error = np.sqrt(pooled * (1 - pooled) * (1 / votes_before + 1 / votes_now))
    is_sharp = agreement_before - agreement_now >= np.maximum(_SHARP_DROP, _STANDARD_ERRORS * standard_error)
    workers = pa.table(
        {
            "worker": now["worker"],
            "agreement_before": agreement_before,
            "agreement_now": agreement_now,
            "votes": votes_now.astype(int),
        }
    )
    return _worst(pc.filter(workers, is_sharp).to_pylist())


def _worst(drops: list[AgreementDrop]) -> list[AgreementDrop]:
    in_order = sorted(drops, key=lambda drop: (drop["agreement_now"] - drop["agreement_before"], drop["worker"]))
    return in_order[:_MOST_LISTED_DROPS]
