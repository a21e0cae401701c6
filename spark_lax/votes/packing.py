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


def pack(
    rows: pa.Table,
    hash_tasks: Callable[[pa.Array], np.ndarray],
    known: pa.Table | None = None,
    counting: Counting = PLAIN,
    is_open: bool = False,
) -> tuple[Shard, VoteSummary]:
    """`known` has the columns `task`, `gold` and perhaps `corrected`. Open answers stay text, in a `ValueShard`."""
    tasks, task = encode(rows["task"])
    workers, worker = encode(rows["worker"])
    labels, label = encode(rows["label"])
    keys, times = hash_tasks(tasks), times_of(rows)

    offered, rejected = _left_out(rows)
    usable = offered.copy()
    for reason, codes in zip(BLANK_REASONS.values(), (task, worker, label), strict=True):
        rejected[reason] += int(np.count_nonzero(usable & (codes == NONE)))
        usable &= codes != NONE
    if not is_open and len(labels) > limits.MAX_CLASSES < _used(label[usable], len(labels)).sum():
        raise too_many_classes(labels[:3].to_pylist())

    aside = counting.set_aside(rows, usable, task, worker, keys)
    for reason, at in aside.items():
        rejected[reason] += len(at)
        usable[at] = False
    # A slice spares clean votes a copy of each array.
    kept = slice(None) if usable.all() else np.flatnonzero(usable)

    def voted(codes: np.ndarray, texts: pa.Array) -> np.ndarray:
        """A coded column lists texts that only other shards have."""
        return (
            np.ones(len(texts), bool) if isinstance(kept, slice) and texts is tasks else _used(codes[kept], len(texts))
        )

    order = _scan_order(tasks, keys, voted(task, tasks), task[kept], None if times is None else times[kept])
    scanned = tasks.take(order)
    known_answers = _known_answers(rows, known, scanned)
    gold = known_answers.answers
    classes = pc.filter(labels, voted(label, labels))
    classes = classes if gold is None else pa.concat_arrays([classes, gold.unique().drop_null()]).unique()
    vocabulary = Vocabulary(()).including([] if is_open else classes.to_pylist())
    if vocabulary.class_count > limits.MAX_CLASSES:
        raise too_many_classes(list(vocabulary.classes))
    classes, code = (classes, np.int32) if is_open else (pa.array(vocabulary.classes, pa.string()), np.int16)
    rank = np.empty(len(tasks), dtype=np.int64)
    rank[order] = np.arange(len(order))
    active = voted(worker, workers)
    worker_bits, label_bits = max(int(active.sum()) - 1, 0).bit_length(), max(len(classes) - 1, 0).bit_length()
    if max(len(order) - 1, 0).bit_length() + label_bits + worker_bits > 63:
        raise InputError("One shard has too many different tasks, workers and answers. Ask for more shards.")
    # One integer per vote sorts several times faster than three columns do.
    packed = (rank << (label_bits + worker_bits)).take(task[kept])
    packed |= (positions(labels, classes) << worker_bits).take(label[kept])
    packed |= worker[kept] if active.all() else (np.cumsum(active) - 1).take(worker[kept])
    packed.sort()
    answers = None
    if counting.repeats == "all":
        packed, answers = np.unique(packed, return_counts=True)
    has_groups = "group" in rows.column_names
    shard = Shard(
        vocabulary=vocabulary,
        workers=pc.filter(workers, active),
        tasks=scanned,
        keys=keys[order],
        starts=np.concatenate([[0], np.cumsum(np.bincount(packed >> (label_bits + worker_bits)))]).astype(np.int32),
        gold=np.full(len(order), NONE, code) if gold is None else positions(gold, classes).astype(code),
        groups=per_task(rows["group"], "group", tasks, np.where(offered, task, NONE)).take(order)
        if has_groups
        else None,
        priors=_priors(rows, tasks, task, usable, order),
        has_repeats=_used(task[aside[REPEAT]], len(tasks))[order],
        worker=(packed & (2**worker_bits - 1)).astype(np.int32),
        label=(packed >> worker_bits & (2**label_bits - 1)).astype(code),
        corrected=known_answers.corrected,
    )
    if answers is not None and len(answers):
        shard = replace(shard, share=_shares(shard, answers))
    if is_open:
        gold_tasks = int(np.count_nonzero(shard.sampled_gold != NONE))
        summary = VoteSummary(tasks=len(order), gold_tasks=gold_tasks, shard_workers=len(shard.workers))
        shard = opened(shard, classes)
    else:
        summary = summary_of(shard.within(vocabulary).with_whole_votes())
    summary.votes = len(packed) if answers is None else int(answers.sum())
    if answers is not None and not is_open:
        by_class = np.bincount(shard.label, answers, len(classes)).astype(int).tolist()
        summary.class_votes = +Counter(dict(zip(vocabulary.classes, by_class, strict=True)))
    summary.tasks_with_too_few = len(np.unique(task[aside[TOO_FEW]]))
    summary.rejected = +rejected
    summary.tasks_without_votes = 0 if isinstance(kept, slice) else int(_used(task, len(tasks)).sum()) - len(order)
    summary.gold_without_votes = known_answers.gold_without_votes
    summary.corrected_tasks = int(np.count_nonzero(shard.is_corrected))
    summary.corrections_without_votes = known_answers.corrections_without_votes
    return shard, summary


def encode(column: Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts, and each row's position among them; NONE where null or blank."""
    encoded = whole(column)
    encoded = encoded if pa.types.is_dictionary(encoded.type) else encoded.dictionary_encode()
    codes = numbers(encoded.indices.fill_null(NONE) if encoded.null_count else encoded.indices)
    if (blank := mask(is_blank(encoded.dictionary))).any():
        codes = np.where(np.append(blank, False)[codes], NONE, codes)
    return encoded.dictionary, codes


def per_task(column: Array, what: str, tasks: pa.Array, task: np.ndarray) -> pa.Array:
    """The one value that a text column has for each of `tasks`, or null. `task` is each row's position there."""
    values, value = encode(column)
    present = (value != NONE) & (task != NONE)
    task, value = task[present], value[present]
    chosen = np.full(len(tasks), NONE)
    chosen[task] = value
    for row in np.flatnonzero(chosen[task] != value)[:1]:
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


def _shares(shard: Shard, answers: np.ndarray) -> np.ndarray:
    """Each entry's share of its worker's answers on its task: on the grid, and summing to exactly 1."""
    _, first, pair = np.unique(shard.task * len(shard.workers) + shard.worker, return_index=True, return_inverse=True)
    shares = np.maximum(on_grid(answers / np.bincount(pair, answers)[pair]), 2.0**-16)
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


def _priors(
    rows: pa.Table, tasks: pa.Array, task: np.ndarray, usable: np.ndarray, order: np.ndarray
) -> pa.MapArray | None:
    """Each task's map from class to prior probability."""
    if "prior" not in rows.column_names:
        return None
    priors = whole(rows["prior"])
    given = np.flatnonzero(usable & mask(priors.is_valid()))
    chosen = np.full(len(tasks), NONE)
    chosen[task[given]] = given
    row, names, chances = map_entries(priors)
    digest = np.zeros(len(priors), np.uint64)
    np.add.at(digest, row, hash_longs(numbers(chances).view(np.int64), text_keys(names).view(np.uint64)))
    for at in given[digest[given] != digest[chosen[task[given]]]][:1]:
        raise InputError(f"Task '{tasks[task[at]]}' has two different priors. Give each task one prior.")
    return taken(priors, chosen[order])
