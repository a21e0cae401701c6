"""From rows in any order (see `votes.rows`) to a shard. Checks them, codes them, and sorts them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import NONE, Array, map_entries, mask, numbers, positions, sort_order, taken, whole
from spark_lax.core.exact import on_grid
from spark_lax.core.hashing import hash_longs, text_keys
from spark_lax.core.large_arrays import dictionary_encode, sort_integers
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.value_shard import opened
from spark_lax.errors import InputError
from spark_lax.votes.blanks import BLANK_REASONS, is_blank
from spark_lax.votes.counting import PLAIN, TOO_FEW, Counting
from spark_lax.votes.hints import other_kind
from spark_lax.votes.repeats import REPEAT, times_of
from spark_lax.votes.summary import VoteSummary, summary_of
from spark_lax.wording import listed


def too_many_classes(examples: list[str]) -> InputError:
    return InputError(
        f"The label column has more than {limits.MAX_CLASSES:,} different values ({listed(examples[:3])}, "
        "...), so it looks like an id or free text. Name the column of classes with label_col= (--label-col)."
        + other_kind(examples[:50])
    )


class _Coded(NamedTuple):
    """A column of text as its distinct values, and each row's position among them, which is NONE for a blank."""

    texts: pa.Array
    codes: np.ndarray

    def is_used(self, rows: slice | np.ndarray) -> np.ndarray:
        """Whether any of these rows has each text. A column that came coded also lists texts of other shards."""
        return _used(self.codes[rows], len(self.texts))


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
    task, worker, label = (_Coded(*encode(rows[role])) for role in ("task", "worker", "label"))
    keys = hash_tasks(task.texts)
    selection = _select_votes(rows, task, worker, label, keys, counting)
    # Where all rows are votes, a slice spares each array a copy.
    is_clean = bool(selection.is_vote.all())
    votes = slice(None) if is_clean else np.flatnonzero(selection.is_vote)

    has_votes = np.ones(len(task.texts), bool) if is_clean else task.is_used(votes)
    times = times_of(rows)
    order = _scan_order(task.texts, keys, has_votes, task.codes[votes], None if times is None else times[votes])
    tasks = task.texts.take(order)
    known_answers = _known_answers(rows, known, tasks)
    answers = _distinct_answers(pc.filter(label.texts, label.is_used(votes)), known_answers.answers, is_open)
    code_type = np.int32 if is_open else np.int16

    is_active = worker.is_used(votes)
    task_positions = np.empty(len(task.texts), np.int64)
    task_positions[order] = np.arange(len(order))
    sorted_votes = _sort_votes(
        task=_Recoded(task.codes[votes], task_positions, len(order)),
        label=_Recoded(label.codes[votes], positions(label.texts, answers), len(answers)),
        worker=_Recoded(worker.codes[votes], np.cumsum(is_active) - 1, int(is_active.sum())),
        merge_equal=counting.repeats == "all",
    )
    gold = np.full(len(order), NONE) if known_answers.answers is None else positions(known_answers.answers, answers)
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
        priors=_priors(rows, task, selection.is_vote, order),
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
    return (opened(shard, answers) if is_open else shard), summary


def _select_votes(
    rows: pa.Table, task: _Coded, worker: _Coded, label: _Coded, keys: np.ndarray, counting: Counting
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


class _Recoded(NamedTuple):
    """Each vote's code, the position in the shard that each code gets, and the number of positions."""

    codes: np.ndarray
    positions: np.ndarray
    size: int

    @property
    def bits(self) -> int:
        return max(self.size - 1, 0).bit_length()


class _SortedVotes(NamedTuple):
    starts: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    # If equal votes were merged, the number of rows that each stands for.
    rows: np.ndarray | None


def _sort_votes(task: _Recoded, label: _Recoded, worker: _Recoded, merge_equal: bool) -> _SortedVotes:
    """By task, label and worker. One integer for each vote sorts several times faster than three columns do."""
    task_shift = label.bits + worker.bits
    if task.bits + task_shift > 63:
        raise InputError("One shard has too many different tasks, workers and answers. Ask for more shards.")
    packed = (task.positions << task_shift).take(task.codes)
    packed |= (label.positions << worker.bits).take(label.codes)
    keeps_worker_codes = worker.size == len(worker.positions)
    packed |= worker.codes if keeps_worker_codes else worker.positions.take(worker.codes)
    packed = sort_integers(packed)
    rows = None
    if merge_equal:
        packed, rows = np.unique(packed, return_counts=True)
    return _SortedVotes(
        starts=np.concatenate([[0], np.cumsum(np.bincount(packed >> task_shift))]).astype(np.int32),
        worker=(packed & (2**worker.bits - 1)).astype(np.int32),
        label=(packed >> worker.bits & (2**label.bits - 1)).astype(np.int32),
        rows=rows,
    )


def _summarise_votes(shard: Shard, rows: np.ndarray | None, is_open: bool) -> VoteSummary:
    """`rows` is the number of rows that each of the shard's entries stands for, if that is not always one."""
    if is_open:
        gold_tasks = int(np.count_nonzero(shard.sampled_gold != NONE))
        summary = VoteSummary(tasks=len(shard.tasks), gold_tasks=gold_tasks, shard_workers=len(shard.workers))
    else:
        # On a copy, so that the arrays that this caches are not held with the shard.
        summary = summary_of(shard.within(shard.vocabulary).with_whole_votes())
    summary.votes = len(shard.label) if rows is None else int(rows.sum())
    if rows is not None and not is_open:
        classes = shard.vocabulary.classes
        rows_by_class = np.bincount(shard.label, rows, len(classes)).astype(int).tolist()
        summary.class_votes = +Counter(dict(zip(classes, rows_by_class, strict=True)))
    return summary


def encode(column: Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts, and each row's position among them; NONE where null or blank."""
    encoded = whole(column)
    encoded = encoded if pa.types.is_dictionary(encoded.type) else dictionary_encode(encoded)
    codes = numbers(encoded.indices.fill_null(NONE) if encoded.null_count else encoded.indices)
    if (blank := mask(is_blank(encoded.dictionary))).any():
        codes = np.where(np.append(blank, False)[codes], NONE, codes)
    return encoded.dictionary, codes


def per_task(column: Array, what: str, tasks: pa.Array, task: np.ndarray) -> pa.Array:
    """The one value that a text column has for each of `tasks`, or null. `task` is each row's position there."""
    values, value = encode(column)
    present = (value != NONE) & (task != NONE)
    task = task[present]
    value = value[present]
    chosen = np.full(len(tasks), NONE)
    chosen[task] = value
    conflicts = np.flatnonzero(chosen[task] != value)
    if len(conflicts):
        row = conflicts[0]
        one, other = sorted(values.take([value[row], chosen[task[row]]]).to_pylist())
        raise InputError(
            f"Task '{tasks[task[row]]}' has two {what}s, '{one}' and '{other}'. Give each task one {what}."
        )
    return taken(values, chosen)


def one_per_task(known: pa.Table, what: str) -> pa.Table:
    """Rows of `task` and `gold`, without blanks and without a second row for a task."""
    tasks, task = encode(known["task"])
    return pa.table({"task": tasks, "gold": per_task(known["gold"], what, tasks, task)}).drop_null()


class _KnownAnswers(NamedTuple):
    # For each task that has votes: its correction, or else its gold.
    answers: pa.Array | None = None
    corrected: np.ndarray | None = None
    gold_without_votes: int = 0
    corrections_without_votes: int = 0


def _known_answers(rows: pa.Table, known: pa.Table | None, tasks: pa.Array) -> _KnownAnswers:
    gold_rows = []
    correction_rows = []
    for source in (rows, known):
        if source is None or "gold" not in source.column_names:
            continue
        answered = source.select(["task", "gold"])
        if "corrected" in source.column_names:
            is_correction = mask(source["corrected"])
            correction_rows.append(answered.filter(is_correction).drop_null())
            answered = answered.filter(~is_correction)
        gold_rows.append(answered.drop_null())
    if not gold_rows:
        return _KnownAnswers()

    def look_up(tables: list[pa.Table], what: str) -> tuple[pa.Array, int]:
        by_task = one_per_task(pa.concat_tables(tables), what)
        row = positions(tasks, by_task["task"])
        return taken(by_task["gold"], row), len(by_task) - int(np.count_nonzero(row != NONE))

    gold, gold_without_votes = look_up(gold_rows, "gold label")
    if not correction_rows:
        return _KnownAnswers(gold, gold_without_votes=gold_without_votes)
    corrections, corrections_without_votes = look_up(correction_rows, "correction")
    return _KnownAnswers(
        answers=pc.coalesce(corrections, gold),
        corrected=mask(corrections.is_valid()),
        gold_without_votes=gold_without_votes,
        corrections_without_votes=corrections_without_votes,
    )


def _shares(shard: Shard, rows: np.ndarray) -> np.ndarray:
    """Each entry's share of its worker's answers on its task: on the grid, and summing to exactly 1."""
    _, first, pair = np.unique(shard.task * len(shard.workers) + shard.worker, return_index=True, return_inverse=True)
    shares = np.maximum(on_grid(rows / np.bincount(pair, rows)[pair]), 2.0**-16)
    shares[first] += np.maximum(1 - np.bincount(pair, shares), 2.0**-16 - shares[first])
    return shares


def _used(codes: np.ndarray, size: int) -> np.ndarray:
    used = np.zeros(size + 1, dtype=bool)
    used[codes] = True
    return used[:-1]


def _left_out(rows: pa.Table) -> tuple[np.ndarray, Counter[str]]:
    """The rows that their reader kept, and the number of the others by reason."""
    if "left_out" not in rows.column_names:
        return np.ones(len(rows), bool), Counter()
    reasons, reason = encode(rows["left_out"])
    counts = np.bincount(reason[reason != NONE], minlength=len(reasons))
    return reason == NONE, Counter(dict(zip(reasons.to_pylist(), counts.tolist(), strict=True)))


def _scan_order(
    tasks: pa.Array, keys: np.ndarray, has_votes: np.ndarray, task: np.ndarray, times: np.ndarray | None
) -> np.ndarray:
    """The tasks that have votes, by first vote and then by hash."""
    voted = np.flatnonzero(has_votes)
    if times is None:
        order = voted[np.argsort(keys[voted])]
        if np.diff(keys[order]).all():
            return order
    first = np.full(len(tasks), np.iinfo(np.int64).max)
    if times is not None:
        np.minimum.at(first, task, times)
    return voted[sort_order(time=first[voted], key=keys[voted], task=tasks.take(voted))]


def _priors(rows: pa.Table, task: _Coded, is_vote: np.ndarray, order: np.ndarray) -> pa.MapArray | None:
    """Each task's map from class to prior probability."""
    if "prior" not in rows.column_names:
        return None
    priors = whole(rows["prior"])
    given = np.flatnonzero(is_vote & mask(priors.is_valid()))
    chosen = np.full(len(task.texts), NONE)
    chosen[task.codes[given]] = given
    # Maps are compared by a sum of hashes, which does not depend on the order of their entries.
    row, names, chances = map_entries(priors)
    digest = np.zeros(len(priors), np.uint64)
    np.add.at(digest, row, hash_longs(numbers(chances).view(np.int64), text_keys(names).view(np.uint64)))
    conflicts = given[digest[given] != digest[chosen[task.codes[given]]]]
    if len(conflicts):
        name = task.texts[task.codes[conflicts[0]]]
        raise InputError(f"Task '{name}' has two different priors. Give each task one prior.")
    return taken(priors, chosen[order])
