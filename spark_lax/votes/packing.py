"""From rows in any order (see `votes.rows`) to a shard. Checks them, codes them, and sorts them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import NONE, index_in
from spark_lax.core.exact import quantise
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.value_shard import as_value_shard
from spark_lax.votes.blanks import BLANK_REASONS
from spark_lax.votes.coding import CodedColumn, encode
from spark_lax.votes.counting import PLAIN, TOO_FEW, Counting
from spark_lax.votes.hints import too_many_classes
from spark_lax.votes.repeats import REPEAT, times_of
from spark_lax.votes.sorting import Recoded, scan_order, sort_votes
from spark_lax.votes.summary import VoteSummary, summary_of
from spark_lax.votes.task_values import find_known_answers, per_task, priors_of_tasks


class _Selection(NamedTuple):
    """Which rows count as votes."""

    # Whether the reader, and the checks of single rows, let the row through.
    is_offered: np.ndarray
    is_vote: np.ndarray
    # The positions of the rows that were set aside for what other rows hold, by reason.
    set_aside: dict[str, np.ndarray]
    rejected: Counter[str]


def pack(
    rows: pa.Table,
    hash_tasks: Callable[[pa.Array], np.ndarray],
    known: pa.Table | None = None,
    counting: Counting = PLAIN,
    is_open: bool = False,
) -> tuple[Shard, VoteSummary]:
    """`rows` hold whole tasks, and `known` has their `task`, `gold` and perhaps `corrected`.

    Answers that are no classes (`is_open`) stay text, in a `ValueShard`.
    """
    # Code the columns, and find the rows that count.
    task, worker, label = (CodedColumn(*encode(rows[role])) for role in ("task", "worker", "label"))
    keys = hash_tasks(task.texts)
    selection = _select_votes(rows, task, worker, label, keys, counting)
    # Where all rows are votes, a slice spares each array a copy.
    is_clean = bool(selection.is_vote.all())
    votes = slice(None) if is_clean else np.flatnonzero(selection.is_vote)

    # Put the tasks in order, and list the answers.
    has_votes = np.ones(len(task.texts), bool) if is_clean else task.is_used(votes)
    times = times_of(rows)
    order = scan_order(task.texts, keys, has_votes, task.codes[votes], None if times is None else times[votes])
    tasks = task.texts.take(order)
    known_answers = find_known_answers(rows, known, tasks)
    answers = _distinct_answers(pc.filter(label.texts, label.is_used(votes)), known_answers.answers, is_open)
    code_type = np.int32 if is_open else np.int16

    # Sort the votes by task, and build the shard.
    is_active = worker.is_used(votes)
    task_positions = np.empty(len(task.texts), np.int64)
    task_positions[order] = np.arange(len(order))
    sorted_votes = sort_votes(
        task=Recoded(task.codes[votes], task_positions, len(order)),
        label=Recoded(label.codes[votes], index_in(label.texts, answers), len(answers)),
        worker=Recoded(worker.codes[votes], np.cumsum(is_active) - 1, int(is_active.sum())),
        merge_equal=counting.repeats == "all",
    )
    gold = np.full(len(order), NONE) if known_answers.answers is None else index_in(known_answers.answers, answers)
    groups = None
    if "group" in rows.column_names:
        groups = per_task(rows["group"], "group", task.texts, np.where(selection.is_offered, task.codes, NONE))
    shard = Shard(
        vocabulary=Vocabulary(() if is_open else tuple(answers.to_pylist())),
        workers=pc.filter(worker.texts, is_active),
        tasks=tasks,
        keys=keys[order],
        starts=sorted_votes.starts,
        gold=gold.astype(code_type),
        groups=None if groups is None else groups.take(order),
        priors=priors_of_tasks(rows, task, selection.is_vote, order),
        has_repeats=task.is_used(selection.set_aside[REPEAT])[order],
        worker=sorted_votes.worker,
        label=sorted_votes.label.astype(code_type, copy=False),
        corrected=known_answers.corrected,
    )
    if sorted_votes.rows is not None and len(sorted_votes.rows):
        shard = replace(shard, share=_shares(shard, sorted_votes.rows))

    summary = replace(
        _summarise_votes(shard, sorted_votes.rows, is_open),
        rejected=+selection.rejected,
        tasks_with_too_few=len(np.unique(task.codes[selection.set_aside[TOO_FEW]])),
        tasks_without_votes=0 if is_clean else int(task.is_used(slice(None)).sum()) - len(order),
        gold_without_votes=known_answers.gold_without_votes,
        corrected_tasks=int(np.count_nonzero(shard.is_corrected)),
        corrections_without_votes=known_answers.corrections_without_votes,
    )
    return (as_value_shard(shard, answers) if is_open else shard), summary


def _select_votes(
    rows: pa.Table, task: CodedColumn, worker: CodedColumn, label: CodedColumn, keys: np.ndarray, counting: Counting
) -> _Selection:
    is_offered, rejected = _left_out(rows)
    is_vote = is_offered.copy()
    for reason, column in zip(BLANK_REASONS.values(), (task, worker, label), strict=True):
        rejected[reason] += int(np.count_nonzero(is_vote & (column.codes == NONE)))
        is_vote &= column.codes != NONE
    set_aside = counting.set_aside(rows, is_vote, task.codes, worker.codes, keys)
    for reason, at in set_aside.items():
        rejected[reason] += len(at)
        is_vote[at] = False
    return _Selection(is_offered, is_vote, set_aside, rejected)


def _distinct_answers(voted: pa.Array, known: pa.Array | None, is_open: bool) -> pa.Array:
    """Those of the votes and of the gold. Classes are sorted."""
    answers = voted if known is None else pa.concat_arrays([voted, known.unique().drop_null()]).unique()
    if is_open:
        return answers
    if len(answers) > limits.MAX_CLASSES:
        raise too_many_classes(answers[:3].to_pylist())
    return pa.array(sorted(answers.to_pylist()), pa.string())


def _summarise_votes(shard: Shard, rows: np.ndarray | None, is_open: bool) -> VoteSummary:
    """`rows` is the number of rows that each of the shard's entries stands for, if that is not always one."""
    if is_open:
        gold_tasks = int(np.count_nonzero(shard.sampled_gold != NONE))
        summary = VoteSummary(tasks=len(shard.tasks), gold_tasks=gold_tasks, shard_workers=len(shard.workers))
    else:
        # On a copy, so that the arrays that this caches are not held with the shard.
        summary = summary_of(shard.with_vocabulary(shard.vocabulary).with_whole_votes())
    summary.votes = len(shard.label) if rows is None else int(rows.sum())
    if rows is not None and not is_open:
        classes = shard.vocabulary.classes
        rows_by_class = np.bincount(shard.label, rows, len(classes)).astype(int).tolist()
        summary.class_votes = +Counter(dict(zip(classes, rows_by_class, strict=True)))
    return summary


def _shares(shard: Shard, rows: np.ndarray) -> np.ndarray:
    """Each entry's share of its worker's answers on its task: quantised, and summing to exactly 1."""
    _, first, pair = np.unique(shard.task * len(shard.workers) + shard.worker, return_index=True, return_inverse=True)
    shares = np.maximum(quantise(rows / np.bincount(pair, rows)[pair]), 2.0**-16)
    shares[first] += np.maximum(1 - np.bincount(pair, shares), 2.0**-16 - shares[first])
    return shares


def _left_out(rows: pa.Table) -> tuple[np.ndarray, Counter[str]]:
    """The rows that their reader kept, and the number of the others by reason."""
    if "left_out" not in rows.column_names:
        return np.ones(len(rows), bool), Counter()
    reasons, reason = encode(rows["left_out"])
    counts = np.bincount(reason[reason != NONE], minlength=len(reasons))
    return reason == NONE, Counter(dict(zip(reasons.to_pylist(), counts.tolist(), strict=True)))
