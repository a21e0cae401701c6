"""What the truth and the votes show about each group's labels, counted shard by shard."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, index_in, mask, summed_by, take_or_null, to_numpy
from spark_lax.core.hashing import task_keys
from spark_lax.engines.grouping import Sides
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.measuring import CONFUSION_COUNTS
from spark_lax.fairness.scores import Scores
from spark_lax.votes.gold_marks import is_marked
from spark_lax.votes.packing import pack
from spark_lax.votes.task_values import one_per_task

# Larger crowds are counted as this, which bounds the table of crowd sizes.
_LARGEST_CROWD = 10_000


class Evidence(NamedTuple):
    # By group: the `CONFUSION_COUNTS`, and in `gold` the tasks that are left out of them because gold set their label.
    errors: pa.Table
    # By worker and group: the `worker_gaps.VOTE_COUNTS`. None without votes.
    vote_counts: pa.Table | None = None
    # By group and `size`: the `tasks` that have so many votes. None without votes.
    crowd_sizes: pa.Table | None = None


def label_rows(columns: ScoreColumns, mark: str | None, rows: pa.Table) -> pa.Table:
    """The tasks that have a group."""
    scores = Scores(columns, rows)
    tasks = {
        "task": scores.task,
        "group": scores.group,
        "is_labelled": scores.was_positive,
        "is_gold": is_marked(rows, mark),
    }
    return pa.table(tasks).drop_null()


def count_evidence(
    shard: tuple[int, Sides], *, positive: str, seed: int, has_truth: bool, compared_groups: Sequence[str]
) -> list[Evidence]:
    """Without a truth, votes are checked against the labels. Crowd sizes are counted for `compared_groups` only."""
    _, sides = shard
    truth = one_per_task(sides["truth"], "truth") if "truth" in sides else None
    if "labels" not in sides:
        return []
    tasks = sides["labels"]
    is_labelled = mask(tasks["is_labelled"])
    is_true = is_labelled
    can_check = np.full(len(tasks), not has_truth)
    if truth is not None:
        true_label = take_or_null(truth["gold"], index_in(tasks["task"], truth["task"]))
        is_true = mask(pc.equal(true_label, positive))
        can_check = mask(true_label.is_valid())
    is_gold = mask(tasks["is_gold"])
    is_scored = can_check & ~is_gold
    errors = _count_by(
        {"group": tasks["group"]},
        tasks=is_scored,
        positives=is_scored & is_true,
        true_positives=is_scored & is_labelled & is_true,
        false_positives=is_scored & is_labelled & ~is_true,
        gold=can_check & is_gold,
    )
    if "votes" not in sides:
        return [Evidence(errors)]

    votes, _ = pack(sides["votes"], partial(task_keys, seed=seed))
    row_of_task = index_in(votes.tasks, tasks["task"])
    has_label = row_of_task[votes.task] != NONE
    row = row_of_task[votes.task][has_label]
    is_positive_class = np.array([name == positive for name in votes.vocabulary.classes], bool)
    says_positive = is_positive_class[votes.label[has_label]]
    vote_counts = _count_by(
        {"worker": votes.workers.take(votes.worker[has_label]), "group": tasks["group"].take(row)},
        votes=np.ones(len(row)),
        positives=says_positive,
        labelled=is_labelled[row],
        checked=can_check[row],
        right=can_check[row] & (says_positive == is_true[row]),
    )

    crowds = pa.table(
        {"group": take_or_null(tasks["group"], row_of_task), "size": np.minimum(votes.sizes, _LARGEST_CROWD)}
    )
    crowds = crowds.filter(pc.is_in(crowds["group"], pa.array(compared_groups)))
    crowd_sizes = _count_by({"group": crowds["group"], "size": to_numpy(crowds["size"])}, tasks=np.ones(len(crowds)))
    return [Evidence(errors, vote_counts, crowd_sizes)]


def add_evidence(parts: list[Evidence]) -> Evidence:
    """Drops the vote counts, which grow with the workers and so stay off the driver."""
    errors = summed_by(pa.concat_tables(part.errors for part in parts), ["group"], [*CONFUSION_COUNTS, "gold"])
    crowd_sizes = [part.crowd_sizes for part in parts if part.crowd_sizes is not None]
    if not crowd_sizes:
        return Evidence(errors)
    return Evidence(errors, crowd_sizes=summed_by(pa.concat_tables(crowd_sizes), ["group", "size"], ["tasks"]))


def _count_by(keys: dict[str, Array | np.ndarray], **indicators: np.ndarray) -> pa.Table:
    counts = {name: values.astype(np.int64) for name, values in indicators.items()}
    return summed_by(pa.table(keys | counts), list(keys), list(counts))
