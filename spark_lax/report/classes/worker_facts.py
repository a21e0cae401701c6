"""What the report shows of the workers."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import mask, to_numpy
from spark_lax.core.hashing import text_keys
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import keeping_first
from spark_lax.kinds.classes.workers import FLAGS
from spark_lax.report.tables import SHOWN_WORKERS, Rows, shorten, to_rows
from spark_lax.votes.summary import VoteSummary, without_workers
from spark_lax.votes.text import as_text

FLAG_WORDS = {
    "no_better_than_chance": "no better than chance",
    "always_same_answer": "always the same answer",
    "systematically_wrong": "systematically wrong",
}
_LISTED_WORKERS = 10
# The worst workers are the flagged ones, and then those whose interval ends lowest. One unlucky vote is not enough.
_WORST_FIRST = [("is_flagged", "descending"), ("at_best", "ascending"), ("worker", "ascending")]


@dataclass(frozen=True, kw_only=True)
class WorkerFacts:
    flag_counts: dict[str, int]
    flagged_workers: int
    flagged_votes: int
    # Krippendorff's alpha without the votes of the flagged workers.
    alpha_without_flagged: float | None
    worst: Rows
    # For the chart: the worst of the flagged workers, and a seeded sample of the others.
    flagged: Rows
    unflagged: Rows


class _Part(NamedTuple):
    # The flagged workers, their votes, and the workers with each of the flags.
    sums: np.ndarray
    worst: pa.Table
    unflagged: pa.Table
    # Cut short where they are too many to send to the shards.
    flagged_ids: pa.Array


def gather_worker_facts(workers: Table, shards: Parts[Shard]) -> WorkerFacts:
    """`shards` hold the votes behind the labels."""
    total = workers.parts(workers.names).map(_part_of).reduce(_add_parts)
    flagged_workers, flagged_votes, *flag_counts = total.sums.tolist() if total else [0] * (2 + len(FLAGS))
    alpha = None
    if total and 0 < flagged_workers == len(total.flagged_ids):
        summaries = shards.map(partial(without_workers, total.flagged_ids))
        others = summaries.reduce(lambda parts: sum(parts, VoteSummary()))
        alpha = others.krippendorff_alpha if others else None
    worst = to_rows(total.worst) if total else []
    return WorkerFacts(
        flag_counts=dict(zip(FLAGS, flag_counts, strict=True)),
        flagged_workers=flagged_workers,
        flagged_votes=flagged_votes,
        alpha_without_flagged=alpha,
        worst=worst[:_LISTED_WORKERS],
        flagged=[row for row in worst if row["is_flagged"]],
        unflagged=to_rows(total.unflagged) if total else [],
    )


def _part_of(workers: pa.Table) -> _Part:
    ids = as_text(workers["worker"])
    flags = [mask(workers[name]) for name in FLAGS]
    is_flagged = np.any(flags, axis=0)
    sums = [is_flagged.sum(), to_numpy(workers["votes"])[is_flagged].sum(), *(flag.sum() for flag in flags)]
    # Rounded, so that the order does not hang on the last digits of a sum.
    at_best = np.nan_to_num(to_numpy(workers["accuracy_high"]), nan=2.0).round(9)
    rows = shorten(workers, "worker", "top_answer")
    for name, values in {"is_flagged": is_flagged, "at_best": at_best, "lot": text_keys(ids)}.items():
        rows = rows.append_column(name, pa.array(values))
    return _add_parts([_Part(np.array(sums), rows, rows.filter(~is_flagged), pc.filter(ids, is_flagged))])


def _add_parts(parts: list[_Part]) -> _Part:
    return _Part(
        sums=np.sum([part.sums for part in parts], axis=0),
        worst=keeping_first(_WORST_FIRST, SHOWN_WORKERS // 3)([part.worst for part in parts]),
        unflagged=keeping_first([("lot", "ascending")], SHOWN_WORKERS)([part.unflagged for part in parts]),
        flagged_ids=pa.concat_arrays([part.flagged_ids for part in parts])[: limits.DRIVER_WORKERS],
    )
