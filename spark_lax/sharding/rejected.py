"""The `rejected` table: the user's own rows, each with the reason why it is no vote."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import mask
from spark_lax.core.hashing import task_keys
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Derived, Made
from spark_lax.votes.blanks import unusable_reasons
from spark_lax.votes.columns import LEFT_OUT_COL, Column
from spark_lax.votes.counting import TOO_FEW
from spark_lax.votes.names import own_name
from spark_lax.votes.packing import encode
from spark_lax.votes.repeats import REPEAT
from spark_lax.votes.rows import VoteRows

_TASK = "\0task"


def rejected_table(
    votes: Table,
    rows: VoteRows,
    seed: int,
    counts: Mapping[str, int] | None = None,
    repeating_tasks: Callable[[], pa.Array] | None = None,
) -> Table:
    """`counts` says which reasons there are, if that is known, so that clean votes are not read again.

    `repeating_tasks` narrows the search for repeats.
    """
    reason = own_name("reason", votes.names)
    layout: dict[str, str | Column] = {name: name for name in votes.names if name != LEFT_OUT_COL}
    engine, reasons = votes.engine, partial(_reasons, reason, rows, seed)

    def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
        if counts is not None and not counts:
            return engine.parts([])
        if counts is not None and not {REPEAT, TOO_FEW} & counts.keys():
            return parts.map(partial(reasons, False))
        is_few = counts is not None and TOO_FEW not in counts and counts[REPEAT] <= limits.VOTES_PER_SHARD
        suspects = parts.map(partial(_suspects, rows, repeating_tasks() if repeating_tasks and is_few else None))
        return grouped(_TASK, shards_for(votes.count()), rows=suspects).map(partial(_rows_of, partial(reasons, True)))

    size = None if counts is None else sum(counts.values())
    return Derived(votes, layout | {reason: Column(reason)}, rows.columns.inputs, change, keeps_rows=False, size=size)


def _suspects(rows: VoteRows, tasks: pa.Array | None, part: pa.Table) -> pa.Table:
    own = rows(part)
    keyed = part.append_column(_TASK, own["task"])
    return (
        keyed if tasks is None else keyed.filter(pc.or_(pc.is_in(own["task"], tasks), unusable_reasons(own).is_valid()))
    )


def _rows_of(reasons: Callable[[pa.Table], tuple[pa.Table, Made]], group: tuple[int, Sides]) -> tuple[pa.Table, Made]:
    return reasons(group[1]["rows"])


def _reasons(name: str, rows: VoteRows, seed: int, has_whole_tasks: bool, part: pa.Table) -> tuple[pa.Table, Made]:
    own = rows(part)
    reasons = unusable_reasons(own)
    if has_whole_tasks:
        (tasks, task), worker = encode(own["task"]), encode(own["worker"])[1]
        keys = task_keys(tasks, seed)
        if rows.columns.question:
            questions, question = encode(own["question"])
            asked, task = np.unique(task.astype(np.int64) * (len(questions) + 1) + question + 1, return_inverse=True)
            keys = np.append(keys, 0)[asked // (len(questions) + 1)]
        aside = rows.counting.set_aside(own, mask(reasons.is_null()), task, worker, keys)
        for reason, at in aside.items():
            reasons = pc.if_else(np.bincount(at, minlength=len(own)) > 0, reason, reasons)
    return part.filter(reasons.is_valid()), {name: reasons.drop_null()}
