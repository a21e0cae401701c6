"""Finds the disputed tasks. Only a few, with a few answers each, come to the driver."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, sort_order, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.value_shard import ValueShard
from spark_lax.engines.grouping import keeping_first
from spark_lax.kinds.base import Fitted, Labeller

SHOWN_DISPUTES = 4
_SHOWN_ANSWERS = 12


class Dispute(NamedTuple):
    task: str
    label: Any
    confidence: float
    votes: int
    # Of the first few workers.
    workers: list[str]
    answers: list[Any]


def gather_disputes(fitted: Fitted[Any]) -> list[Dispute]:
    """The least confident of the tasks whose answers are not all the same. Gold tasks are left out."""
    find = partial(_disputes_of_shard, fitted.labeller)
    return fitted.shards.gather(find, fitted.solution.deciding_counts, _least_confident)


def _disputes_of_shard(labeller: Labeller[Any], shard: ValueShard, counts: WorkerCounts) -> list[Dispute]:
    if not len(shard.tasks):
        return []
    starts = shard.starts[:-1]
    answers_differ = np.minimum.reduceat(shard.label, starts) != np.maximum.reduceat(shard.label, starts)
    labels = labeller.rows(["task", "label", "confidence", "votes"], shard, counts)
    # Rounded, so that both engines order equal tasks alike.
    labels = labels.append_column("rounded", pa.array(to_numpy(labels["confidence"]).round(9)))
    labels = labels.append_column("position", pa.array(np.arange(len(labels))))
    disputed = labels.filter(answers_differ & (shard.gold == NONE))

    disputes = []
    for row in keeping_first([("rounded", "ascending"), ("task", "ascending")], SHOWN_DISPUTES)([disputed]).to_pylist():
        votes = np.arange(shard.starts[row["position"]], shard.starts[row["position"] + 1])
        votes = votes[sort_order(worker=shard.workers.take(shard.worker[votes]))][:_SHOWN_ANSWERS]
        dispute = Dispute(
            task=row["task"],
            label=row["label"],
            confidence=row["rounded"],
            votes=row["votes"],
            workers=shard.workers.take(shard.worker[votes]).to_pylist(),
            answers=labeller.kind.vote_answers(labeller.label, shard, votes).to_pylist(),
        )
        disputes.append(dispute)
    return disputes


def _least_confident(parts: list[list[Dispute]]) -> list[Dispute]:
    disputes = [dispute for part in parts for dispute in part]
    return sorted(disputes, key=lambda dispute: (dispute.confidence, dispute.task))[:SHOWN_DISPUTES]
