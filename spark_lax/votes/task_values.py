"""What a task has only one of: its group, its gold, its correction and its prior. Two that differ are refused."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, combine_chunks, index_in, map_entries, mask, take_or_null, to_numpy
from spark_lax.core.hashing import hash_longs, text_keys
from spark_lax.errors import InputError
from spark_lax.votes.coding import CodedColumn, encode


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
    return take_or_null(values, chosen)


def one_per_task(known: pa.Table, what: str) -> pa.Table:
    """Rows of `task` and `gold`, without blanks and without a second row for a task."""
    tasks, task = encode(known["task"])
    return pa.table({"task": tasks, "gold": per_task(known["gold"], what, tasks, task)}).drop_null()


class KnownAnswers(NamedTuple):
    # For each task that has votes: its correction, or else its gold.
    answers: pa.Array | None = None
    corrected: np.ndarray | None = None
    gold_without_votes: int = 0
    corrections_without_votes: int = 0


def find_known_answers(rows: pa.Table, known: pa.Table | None, tasks: pa.Array) -> KnownAnswers:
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
        return KnownAnswers()

    def look_up(tables: list[pa.Table], what: str) -> tuple[pa.Array, int]:
        by_task = one_per_task(pa.concat_tables(tables), what)
        row = index_in(tasks, by_task["task"])
        return take_or_null(by_task["gold"], row), len(by_task) - int(np.count_nonzero(row != NONE))

    gold, gold_without_votes = look_up(gold_rows, "gold label")
    if not correction_rows:
        return KnownAnswers(gold, gold_without_votes=gold_without_votes)
    corrections, corrections_without_votes = look_up(correction_rows, "correction")
    return KnownAnswers(
        answers=pc.coalesce(corrections, gold),
        corrected=mask(corrections.is_valid()),
        gold_without_votes=gold_without_votes,
        corrections_without_votes=corrections_without_votes,
    )


def priors_of_tasks(rows: pa.Table, task: CodedColumn, is_vote: np.ndarray, order: np.ndarray) -> pa.MapArray | None:
    """Each task's map from class to prior probability."""
    if "prior" not in rows.column_names:
        return None
    priors = combine_chunks(rows["prior"])
    given = np.flatnonzero(is_vote & mask(priors.is_valid()))
    chosen = np.full(len(task.texts), NONE)
    chosen[task.codes[given]] = given
    # Maps are compared by a sum of hashes, which does not depend on the order of their entries.
    row, names, chances = map_entries(priors)
    digest = np.zeros(len(priors), np.uint64)
    np.add.at(digest, row, hash_longs(to_numpy(chances).view(np.int64), text_keys(names).view(np.uint64)))
    conflicts = given[digest[given] != digest[chosen[task.codes[given]]]]
    if len(conflicts):
        name = task.texts[task.codes[conflicts[0]]]
        raise InputError(f"Task '{name}' has two different priors. Give each task one prior.")
    return take_or_null(priors, chosen[order])
