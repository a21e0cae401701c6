"""The labels that are most likely wrong, each with its votes."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, lists_of_sizes, map_entries, sort_order, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.core.value_shard import spans
from spark_lax.engines.base import Table, united
from spark_lax.engines.grouping import first_rows, keeping_first
from spark_lax.io.writing import cell_texts
from spark_lax.kinds.base import Fitted, Labeller
from spark_lax.pipeline.run import Run
from spark_lax.planning.queue import shown_queue
from spark_lax.require import require_whole_number
from spark_lax.votes.anonymous import is_anonymous
from spark_lax.votes.columns import Column

MOST_TASKS = 1_000_000
# The first is the label. Those that the kind has are shown.
_SHOWN = ("label", "confidence", "low", "high", "votes")
# Among equally doubtful tasks, those with fewer votes rest on less.
_ORDER = [("doubt", "descending"), ("votes", "ascending"), ("task", "ascending")]


def doubtful_tasks(run: Run, tasks: int) -> Table:
    """Gold and corrected tasks are left out."""
    require_whole_number("The number of doubtful tasks", tasks, 1, MOST_TASKS)
    names_workers = not is_anonymous(run.votes.columns)
    parts = [
        fitted.shards.map_shards(
            partial(_most_doubtful, fitted.labeller, question, tasks, _checks_given_labels(fitted), names_workers),
            fitted.solution.deciding_counts,
        )
        for question, fitted in run.fits.items()
    ]
    rows = first_rows(united(parts), [*_ORDER, ("question", "ascending")], tasks)
    assert rows is not None
    labeller = next(iter(run.fits.values())).labeller
    columns = [Column("task"), *_shown_columns(labeller), Column("doubt", pa.float64()), Column("answers")]
    if run.has_questions:
        columns.insert(1, Column("question"))
    rows = rows.select([column.name for column in columns])
    return shown_queue(run.votes.engine, rows, columns, run.votes.columns, run.tasks)


def _checks_given_labels(fitted: Fitted[Any]) -> bool:
    """With one label a task, the errors to find are in those labels, and not in what the features make of them."""
    summary = fitted.shards.summary
    return fitted.feature_model is not None and fitted.kind.answers.is_class and summary.votes == summary.tasks


def _shown_columns(labeller: Labeller[Any]) -> list[Column]:
    return [column for column in labeller.columns if column.name in _SHOWN]


def _most_doubtful(
    labeller: Labeller[Any],
    question: str,
    most: int,
    checks_given_labels: bool,
    names_workers: bool,
    shard: Shard,
    counts: WorkerCounts,
) -> pa.Table:
    names = ["task", *(column.name for column in _shown_columns(labeller))]
    if checks_given_labels:
        labels = labeller.rows([*names, "probabilities"], shard, counts)
        doubt = 1 - _chance_of_given_label(shard, labels["probabilities"])
    elif labeller.kind.has_confidence:
        labels = labeller.rows(names, shard, counts)
        doubt = 1 - to_numpy(labels["confidence"])
    else:
        labels = labeller.rows([*names, "margin"], shard, counts)
        doubt = 2 * to_numpy(labels["margin"])
    rows = labels.select(names).append_column("doubt", pa.array(doubt.round(12), from_pandas=True))
    rows = rows.append_column("position", pa.array(np.arange(len(rows))))
    rows = keeping_first(_ORDER, most)([rows.filter(shard.gold == NONE)])
    rows = rows.append_column("answers", _answers_as_text(labeller, shard, to_numpy(rows["position"]), names_workers))
    return rows.append_column("question", pa.repeat(question, len(rows)))


def _chance_of_given_label(shard: Shard, probabilities: pa.ChunkedArray) -> np.ndarray:
    """With features, the maps list every class."""
    chances = to_numpy(map_entries(probabilities)[2])
    sizes = np.bincount(map_entries(probabilities)[0], minlength=len(shard.tasks))
    # A gold task may list fewer classes, but is left out anyway.
    entry = np.minimum((np.cumsum(sizes) - sizes)[shard.voted.task] + shard.voted.label, len(chances) - 1)
    return chances[entry]


def _answers_as_text(labeller: Labeller[Any], shard: Shard, tasks: np.ndarray, names_workers: bool) -> pa.Array:
    """Such as "ann: cat; bob: cat; cy: dog", with equal answers side by side."""
    if not len(tasks):
        return pa.array([], pa.string())
    sizes = shard.sizes[tasks]
    row, votes = spans(shard.starts[tasks], sizes)
    workers = shard.workers.take(shard.worker[votes])
    answers = cell_texts(labeller.kind.vote_answers(labeller.label, shard, votes))
    texts = answers.fill_null("")
    if names_workers:
        texts = pc.binary_join_element_wise(workers, texts, ": ")
    in_order = texts.take(sort_order(row=row, answer=answers, worker=workers))
    return pc.binary_join(lists_of_sizes(sizes, in_order), "; ")
