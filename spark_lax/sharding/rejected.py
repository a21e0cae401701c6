"""The `rejected` table: the user's own rows, each with the reason why it is no vote."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import mask
from spark_lax.core.hashing import task_keys
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import Derived, Made
from spark_lax.votes.blanks import unusable_reasons
from spark_lax.votes.coding import encode
from spark_lax.votes.columns import LEFT_OUT_COL, Column
from spark_lax.votes.counting import TOO_FEW
from spark_lax.votes.names import unused_name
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
    reason_name = unused_name("reason", votes.names)
    finder = _RejectedRows(rows, seed, reason_name)

    def keep_rejected(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
        if counts is not None and not counts:
            return votes.engine.parts([])
        if counts is not None and not {REPEAT, TOO_FEW} & counts.keys():
            return parts.map(finder.in_any_rows)
        # These two reasons depend on a task's other rows, so the rows are shuffled by task.
        has_few_repeats = counts is not None and TOO_FEW not in counts and counts[REPEAT] <= limits.VOTES_PER_SHARD
        tasks = repeating_tasks() if repeating_tasks and has_few_repeats else None
        by_task = cogroup(_TASK, shards_for(votes.count()), rows=parts.map(partial(finder.suspects, tasks)))
        return by_task.map(finder.in_whole_tasks)

    layout: dict[str, str | Column] = {name: name for name in votes.names if name != LEFT_OUT_COL}
    layout[reason_name] = Column(reason_name)
    size = None if counts is None else sum(counts.values())
    return Derived(votes, layout, rows.columns.inputs, keep_rejected, keeps_rows=False, size=size)


@dataclass(frozen=True)
class _RejectedRows:
    """Finds the rejected ones among some of the user's rows, with their reasons."""

    rows: VoteRows
    seed: int
    reason_name: str

    def suspects(self, tasks: pa.Array | None, part: pa.Table) -> pa.Table:
        """The rows that may be rejected, each with its task. If `tasks` are given, only those have repeats."""
        votes = self.rows(part)
        with_task = part.append_column(_TASK, votes["task"])
        if tasks is None:
            return with_task
        return with_task.filter(pc.or_(pc.is_in(votes["task"], tasks), unusable_reasons(votes).is_valid()))

    def in_any_rows(self, part: pa.Table) -> tuple[pa.Table, Made]:
        return self._with_reasons(part, unusable_reasons(self.rows(part)))

    def in_whole_tasks(self, group: tuple[int, Sides]) -> tuple[pa.Table, Made]:
        part = group[1]["rows"]
        votes = self.rows(part)
        reasons = unusable_reasons(votes)
        tasks, task = encode(votes["task"])
        _, worker = encode(votes["worker"])
        keys = task_keys(tasks, self.seed)
        if self.rows.columns.question:
            # A task counts as another task on each question, but keeps its key.
            questions, question = encode(votes["question"])
            slots = len(questions) + 1
            pairs, task = np.unique(task.astype(np.int64) * slots + question + 1, return_inverse=True)
            keys = np.append(keys, 0)[pairs // slots]
        for reason, at in self.rows.counting.set_aside(votes, mask(reasons.is_null()), task, worker, keys).items():
            reasons = pc.if_else(np.bincount(at, minlength=len(votes)) > 0, reason, reasons)
        return self._with_reasons(part, reasons)

    def _with_reasons(self, part: pa.Table, reasons: pa.Array) -> tuple[pa.Table, Made]:
        return part.filter(reasons.is_valid()), {self.reason_name: reasons.drop_null()}
