"""The make-up of two groups' crowds, from which the diagnostics are computed."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import summed_by, to_numpy
from spark_lax.engines.base import Parts
from spark_lax.errors import InputError
from spark_lax.fairness.audit.diagnostics import Crowd, diagnose
from spark_lax.fairness.audit.worker_gaps import gaps_of_workers
from spark_lax.fairness.summaries import Diagnostics


class _MakeUp(NamedTuple):
    # By group and by accuracy, rounded to a thousandth: the `votes`, and the sum of their `variance`.
    by_accuracy: pa.Table
    # Over the workers who voted in both groups: Σ gap·votes, and Σ votes.
    weighted_gaps: float
    votes_in_both: float


def diagnose_crowds(
    vote_counts: Parts[pa.Table], crowd_sizes: pa.Table | None, groups: Sequence[str], margin: float
) -> Diagnostics:
    """For two groups. See `evidence.Evidence` for the tables."""
    make_up = vote_counts.map(partial(_make_up_of, list(groups))).reduce(_add_make_ups)
    if make_up is None or crowd_sizes is None:
        raise _no_votes_for(groups[0])
    crowds = {name: _crowd_of(name, make_up.by_accuracy, crowd_sizes) for name in groups}
    mean_worker_gap = make_up.weighted_gaps / make_up.votes_in_both if make_up.votes_in_both else None
    return diagnose(crowds, mean_worker_gap, margin)


def _crowd_of(group: str, by_accuracy: pa.Table, crowd_sizes: pa.Table) -> Crowd:
    rows = by_accuracy.filter(pc.equal(by_accuracy["group"], group)).sort_by("accuracy")
    if not len(rows):
        raise _no_votes_for(group)
    votes = to_numpy(rows["votes"])
    sizes = crowd_sizes.filter(pc.equal(crowd_sizes["group"], group)).sort_by("size")
    return Crowd(
        accuracy=to_numpy(rows["accuracy"]),
        share=votes / votes.sum(),
        tasks_by_votes={row["size"]: row["tasks"] for row in sizes.to_pylist()},
        vote_variance=float(to_numpy(rows["variance"]).sum() / votes.sum()),
    )


def _no_votes_for(group: str) -> InputError:
    return InputError(f"No vote is for a task of the group '{group}'. Give the votes that the labels came from.")


def _make_up_of(groups: list[str], counts: pa.Table) -> _MakeUp:
    counts = counts.filter(pc.is_in(counts["group"], pa.array(groups)))
    votes = to_numpy(counts["votes"])
    rate = to_numpy(counts["positives"]) / votes
    thousandths = np.floor((to_numpy(counts["right"]) + 1) * 1000 / (to_numpy(counts["checked"]) + 2) + 0.5)
    by_accuracy = {
        "group": counts["group"],
        "accuracy": np.clip(thousandths / 1000, 0.001, 0.999),
        "votes": votes,
        "variance": rate * (1 - rate) * votes,
    }
    in_both = gaps_of_workers(counts).select(["gap", "votes"]).drop_null()
    weights = to_numpy(in_both["votes"])
    make_up = _MakeUp(pa.table(by_accuracy), float(to_numpy(in_both["gap"]) @ weights), float(weights.sum()))
    return _add_make_ups([make_up])


def _add_make_ups(parts: list[_MakeUp]) -> _MakeUp:
    rows = pa.concat_tables(part.by_accuracy for part in parts)
    return _MakeUp(
        by_accuracy=summed_by(rows, ["group", "accuracy"], ["votes", "variance"]),
        weighted_gaps=sum(part.weighted_gaps for part in parts),
        votes_in_both=sum(part.votes_in_both for part in parts),
    )
