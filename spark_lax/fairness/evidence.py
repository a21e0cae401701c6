"""What the truth and the votes show about each group's labels, shard by shard."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.answers.single import one_per_task, pack
from spark_lax.core.arrays import NONE, mask, numbers, positions, summed_by, taken
from spark_lax.core.hashing import task_keys
from spark_lax.engines.grouping import Sides
from spark_lax.fairness.scores import ScoreColumns, Scores
from spark_lax.fairness.worker_gaps import COUNTS
from spark_lax.votes.gold_marks import is_marked

# By group: the tasks with a truth, the rightly positive ones, those labelled positive, and the truly positive ones.
# Those that were set by gold are counted apart.
ERRORS = ("tasks", "right", "labelled", "true", "gold")
_LARGEST_CROWD = 10_000


class Evidence(NamedTuple):
    errors: pa.Table
    # See `worker_gaps`. None without votes.
    counts: pa.Table | None = None
    sizes: pa.Table | None = None


def grouped_tasks(columns: ScoreColumns, mark: str | None, rows: pa.Table) -> pa.Table:
    scores = Scores(columns, rows)
    tasks = {"task": scores.task, "group": scores.group, "labelled": scores.was_positive}
    return pa.table(tasks | {"is_gold": is_marked(rows, mark)}).drop_null()


def evidence_of(
    positive: str, seed: int, has_truth: bool, pair: Sequence[str], group: tuple[int, Sides]
) -> list[Evidence]:
    """Without a truth, votes are checked against the labels. Crowd sizes are counted for the groups in `pair`."""
    sides = group[1]
    truth = one_per_task(sides["truth"], "truth") if "truth" in sides else None
    if "labels" not in sides:
        return []
    tasks = sides["labels"]
    labelled = true = mask(tasks["labelled"])
    checked = np.full(len(tasks), not has_truth)
    if truth is not None:
        known = taken(truth["gold"], positions(tasks["task"], truth["task"]))
        true, checked = mask(pc.equal(known, positive)), mask(known.is_valid())
    scored = checked & ~mask(tasks["is_gold"])
    sums = [scored, scored & labelled & true, scored & labelled, scored & true, checked & ~scored]
    errors = _summed({"group": tasks["group"]}, ERRORS, sums)
    if "votes" not in sides:
        return [Evidence(errors)]

    shard, _ = pack(sides["votes"], partial(task_keys, seed=seed))
    of_task = positions(shard.tasks, tasks["task"])
    matched = of_task[shard.task] != NONE
    task = of_task[shard.task][matched]
    says = np.array([name == positive for name in shard.vocabulary.classes], bool)[shard.label[matched]]
    keys = {"worker": shard.workers.take(shard.worker[matched]), "group": tasks["group"].take(task)}
    counts = _summed(
        keys, COUNTS, [np.ones(len(task)), says, labelled[task], checked[task], checked[task] & (says == true[task])]
    )
    crowds = pa.table({"group": taken(tasks["group"], of_task), "size": np.minimum(shard.sizes, _LARGEST_CROWD)})
    crowds = crowds.filter(pc.is_in(crowds["group"], pa.array(pair)))
    sizes = _summed({"group": crowds["group"], "size": numbers(crowds["size"])}, ["tasks"], [np.ones(len(crowds))])
    return [Evidence(errors, counts, sizes)]


def add_evidence(parts: list[Evidence]) -> Evidence:
    """Without the counts, which grow with the workers."""
    sizes = [part.sizes for part in parts if part.sizes is not None]
    return Evidence(
        summed_by(pa.concat_tables(part.errors for part in parts), ["group"], ERRORS),
        sizes=summed_by(pa.concat_tables(sizes), ["group", "size"], ["tasks"]) if sizes else None,
    )


def _summed(keys: dict[str, pa.Array], names: Sequence[str], values: Sequence[np.ndarray]) -> pa.Table:
    counts = {name: each.astype(np.int64) for name, each in zip(names, values, strict=True)}
    return summed_by(pa.table(keys | counts), list(keys), names)
