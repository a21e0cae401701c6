"""Why workers seem to vote twice on a task: often another column, such as the system, belongs to the task."""

import shlex
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.hashing import SPARK_SEED, hash_longs, hash_texts
from spark_lax.errors import InputWarning, SparkLaxWarning
from spark_lax.sharding.opening import Votes
from spark_lax.votes.repeats import REPEAT
from spark_lax.votes.rows import VoteRows
from spark_lax.votes.summary import VoteSummary
from spark_lax.votes.text import as_text

# A reader's note of the source's name for the column that it calls `task`.
SOURCE_TASK = "lax_source_task"
_SAMPLED_ROWS = 20_000
_MOST_CANDIDATES = 30
# The share of repeats that is worth a look. Where votes have times, some changes of mind are to be expected.
_SUSPECT_SHARE = 0.1
_SUSPECT_SHARE_WITH_TIMES = 0.3
_NEARLY_ALL = 0.9


def repeat_warnings(votes: Votes, summary: VoteSummary) -> list[SparkLaxWarning]:
    """Names a column that tells the repeated votes apart, if many rows were rejected as repeats."""
    repeats = summary.rejected[REPEAT]
    rows = summary.votes + summary.rejected.total()
    if repeats < max((_SUSPECT_SHARE_WITH_TIMES if votes.columns.time else _SUSPECT_SHARE) * rows, 2):
        return []
    column = _distinguishing_column(votes, rows)
    if column is None:
        return []
    task_names = votes.columns.task.source_names
    source_task = votes.columns.label.notes.get(SOURCE_TASK)
    flag = shlex.quote(",".join([*([source_task] if source_task and task_names == ["task"] else task_names), column]))
    return [
        InputWarning(
            f"{repeats:,} of {rows:,} rows repeat a task and worker, and were rejected, but they differ in '{column}'. "
            f"If that makes them different tasks, pass task_col={[*task_names, column]} (--task-col {flag}). If they "
            "are samples of one judge, pass repeats='all' (--repeats all)."
        )
    ]


def _distinguishing_column(votes: Votes, rows: int) -> str | None:
    """Of the columns that do, the one with the fewest values. A row's own id or time does too, but never recurs."""
    table = votes.table
    inputs = votes.columns.inputs
    candidates = [
        name
        for name in table.names
        if name not in inputs and not name.startswith("lax_") and _can_name_a_task(table.column(name).type)
    ][:_MOST_CANDIDATES]
    if not candidates:
        return None
    sample_part = partial(_sample_hashes, votes.rows, candidates, _SAMPLED_ROWS / rows)
    hashes = table.parts([*inputs, *candidates]).map(sample_part).reduce(_lowest_pairs)
    if hashes is None:
        return None
    pairs = hashes[:, 0]
    repeats = len(pairs) - len(np.unique(pairs))
    values_by_column = {}
    for at, name in enumerate(candidates, 1):
        repeats_left = len(pairs) - len(np.unique(hashes[:, [0, at]], axis=0))
        values = len(np.unique(hashes[:, at]))
        if repeats_left < (1 - _NEARLY_ALL) * repeats and values <= len(pairs) / 2:
            values_by_column[name] = values
    return min(values_by_column, key=values_by_column.__getitem__, default=None)


def _can_name_a_task(data_type: pa.DataType) -> bool:
    return not (pa.types.is_nested(data_type) or pa.types.is_temporal(data_type) or pa.types.is_floating(data_type))


def _sample_hashes(vote_rows: VoteRows, candidates: list[str], share: float, part: pa.Table) -> np.ndarray:
    """All rows of some pairs of task and worker. The pair's hash comes first, and then one for each candidate."""
    rows = vote_rows(part)
    pairs = np.zeros(len(part), np.uint64)
    for role in ("task", "worker", "question"):
        if role in rows.column_names:
            pairs = hash_longs(hash_texts(as_text(rows[role]), SPARK_SEED), pairs)
    sampled = np.flatnonzero(pairs / 2.0**64 <= share)
    values = [hash_texts(as_text(part[name].take(sampled)), SPARK_SEED) for name in candidates]
    return _lowest_pairs([np.column_stack([pairs[sampled], *values])])


def _lowest_pairs(parts: list[np.ndarray]) -> np.ndarray:
    """Bounded even where one pair has most of the rows."""
    hashes = np.concatenate(parts)
    return hashes[np.lexsort(hashes.T[::-1])[: 2 * _SAMPLED_ROWS]]
