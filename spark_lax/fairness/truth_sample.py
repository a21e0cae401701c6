"""Whether the tasks with a known label look like a random sample. A review of doubtful labels is not one."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import summed_by
from spark_lax.engines.base import Parts
from spark_lax.errors import ReliabilityWarning, SparkLaxWarning
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.scores import Scores
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.votes.gold_marks import gold_mark, is_marked

# The sample's mean doubt must differ by this many standard errors, and by this many standard deviations of one task.
_STANDARD_ERRORS = 4.0
_STANDARD_DEVIATIONS = 0.25
_MOMENTS = ("tasks", "doubt", "squares")


def warn_of_picked_truth(tasks: ScoredTasks, with_truth: Parts[pa.Table]) -> list[SparkLaxWarning]:
    """Compares how doubtful the scores are within each group, since a sample may rightly favour small groups."""
    columns = tasks.columns
    mark = gold_mark(tasks.table, columns.label)
    rows = tasks.table.parts([*columns.inputs, mark] if mark else columns.inputs)
    population = _moments_by_group(rows.map(lambda part: part.filter(pc.invert(is_marked(part, mark)))), columns)
    sample = _moments_by_group(with_truth, columns)

    sampled_tasks = 0.0
    excess = 0.0
    variance = 0.0
    variance_of_mean = 0.0
    for group in sample.keys() & population.keys():
        size, total, _ = sample[group]
        group_size, group_total, group_squares = population[group]
        mean = group_total / group_size
        task_variance = max(group_squares / group_size - mean**2, 0)
        sampled_tasks += size
        excess += total - size * mean
        variance += size * task_variance
        variance_of_mean += size**2 * task_variance / group_size
    is_significant = abs(excess) > _STANDARD_ERRORS * np.sqrt(variance + variance_of_mean) + 1e-6 * sampled_tasks
    is_large = abs(excess) > _STANDARD_DEVIATIONS * np.sqrt(variance * sampled_tasks)
    if not (is_significant and is_large):
        return []
    return [
        ReliabilityWarning(
            f"The tasks with a known label are {'more' if excess > 0 else 'less'} doubtful than the others, so they "
            "are no random sample, and the measured error rates hold only for them. Label a random sample of each "
            "group."
        )
    ]


def _moments_by_group(rows: Parts[pa.Table], columns: ScoreColumns) -> dict[str, tuple[float, ...]]:
    sums = rows.map(partial(_moments, columns)).reduce(_add_moments)
    if sums is None:
        return {}
    return {row["group"]: tuple(row[name] for name in _MOMENTS) for row in sums.drop_null().to_pylist()}


def _moments(columns: ScoreColumns, rows: pa.Table) -> pa.Table:
    scores = Scores(columns, rows)
    doubt = np.minimum(scores.value, 1 - scores.value)
    moments = {"tasks": np.ones(len(rows)), "doubt": doubt, "squares": doubt**2}
    return _add_moments([pa.table({"group": scores.group, **moments})])


def _add_moments(tables: list[pa.Table]) -> pa.Table:
    return summed_by(pa.concat_tables(tables), ["group"], _MOMENTS)
