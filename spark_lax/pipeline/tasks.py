"""The arguments `tasks`, `keep` and `features` of a run, and what its summary says of them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from spark_lax.engines import table_of
from spark_lax.engines.base import united
from spark_lax.engines.tables import all_of, with_columns
from spark_lax.errors import ArgumentWarning, InputError, InputWarning
from spark_lax.features.matrix import require_features
from spark_lax.kinds.base import Description
from spark_lax.methods.base import AUTO
from spark_lax.methods.classes.registry import DEFAULT
from spark_lax.pipeline.run import Run
from spark_lax.sharding.opening import Votes
from spark_lax.sharding.task_table import TaskTable, coverage_warnings
from spark_lax.steps import announce
from spark_lax.votes.anonymous import is_anonymous
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import Column
from spark_lax.votes.names import SYNONYMS, matching
from spark_lax.votes.text import as_text
from spark_lax.wording import counted, listed, no_effect, option

# The one worker of a data set that has a label for each task and does not say who gave it.
_ONLY_WORKER = "given"


def with_a_worker(votes: Any, worker_col: str) -> Any:
    """An ordinary data set as votes. With features, its labels can be checked without a second opinion."""
    table = table_of(votes, "votes")
    if worker_col != "worker" or matching(table.names, SYNONYMS["worker"]):
        return votes
    layout = all_of(table) | {"worker": Column("worker")}
    return with_columns(table, layout, table.names[:1], lambda rows: {"worker": pa.repeat(_ONLY_WORKER, len(rows))})


def open_tasks(votes: Votes, tasks: Any, keep: Any, features: Any) -> TaskTable | None:
    if tasks is None and keep is None and features is None:
        return None
    table = None if tasks is None else votes.engine.table(tasks, "tasks")
    opened = TaskTable.of(table, votes.table, votes.columns, keep, features)
    if opened.features:
        require_features(opened.features)
        if is_anonymous(votes.columns):
            raise InputError(
                f"{option('features')} needs worker ids, and these votes have none. If each task has one label, "
                f"leave {option('format')} out, and read the file with worker_from_file=True (--worker-from-file)."
            )
        if votes.columns.prior:
            raise InputError("Both features and prior_col give each task a prior. Make the prior one of the features.")
        if opened.is_votes and votes.columns.label in opened.features:
            raise InputError(f"'{votes.columns.label.name}' is the column of labels. Take it out of the features.")
    return opened


def tasks_to_predict(votes: Votes, tasks: Any, keep: Any, features: Sequence[str]) -> TaskTable | None:
    """`features` are the columns that a model was fitted on. It warns of the tasks that must do without them."""
    table = None if tasks is None else votes.engine.table(tasks, "tasks")
    if table is None and not all(matching(votes.table.names, [name]) for name in features):
        text = (
            f"The model learnt from the features {listed(features)}, which these votes lack, so only the votes decide. "
            f"Give the features in {option('tasks')}."
        )
        announce([InputWarning(text)])
        features = ()
    if keep is None and not features:
        return None
    opened = TaskTable.of(table, votes.table, votes.columns, keep, features)
    require_features(opened.features)
    if table is not None:
        voted = votes.parts().map(lambda rows: null_if_blank(as_text(rows["task"])).drop_null().unique())
        announce(coverage_warnings(opened.coverage(voted, votes.table.count())))
    return opened


def describe_tasks(run: Run, requested_method: str | None) -> Description:
    description = Description()
    if run.tasks is None:
        return description
    if not run.tasks.is_votes:
        voted = united([fitted.shards.map_shards(lambda shard, _: shard.tasks, None) for fitted in run.fits.values()])
        coverage = run.tasks.coverage(voted, run.vote_summary.tasks)
        description.facts["tasks_without_votes"] = coverage.without_votes
        description.warnings += coverage_warnings(coverage)
        if coverage.without_votes:
            description.notes.append(f"{counted(coverage.without_votes, 'task')} of the table had no vote yet.")
    used_methods = {fitted.solution.method.name for fitted in run.fits.values()}
    if run.tasks.features and requested_method not in (None, AUTO, DEFAULT) and used_methods != {requested_method}:
        cause = f"{requested_method} cannot weigh votes against features, so the method is la-confusion"
        description.warnings.append(ArgumentWarning(no_effect("method", cause)))
    return description
