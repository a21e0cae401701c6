"""The first argument of `fair_crowd` and `audit`: a result, which knows its kind and columns, or any table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spark_lax.api.frames import AnyTable
from spark_lax.api.result import Result
from spark_lax.engines import table_of
from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.sharding.crossing import crossed, crossed_name
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.wording import listed, option


@dataclass(frozen=True, kw_only=True)
class Labelled:
    # With the column of crossed groups, if several were named.
    table: Table
    group_col: str
    # None where neither the user nor a result has named it.
    task_col: str | Sequence[str] | None
    label_col: str | None
    worker_col: str | None = None
    # Whether these are known to be ratings, whose `score` is no probability.
    are_ratings: bool = False
    # Whether the method told the workers' errors apart by these groups, if that is known.
    learnt_by_group: bool | None = None


def open_labels(
    labels: Result[Any] | AnyTable,
    *,
    group_col: str | Sequence[str] | None,
    task_col: str | Sequence[str] | None,
    label_col: str | None,
) -> Labelled:
    """A column that the user names wins over that of a result."""
    if not isinstance(labels, Result):
        group_name = _require_group(group_col)
        table = crossed(table_of(labels, "labels"), group_name)
        return Labelled(table=table, group_col=group_name, task_col=task_col, label_col=label_col)

    run = labels._run
    if run.has_questions:
        raise InputError(
            "This result has several questions, and a gap is measured on one. "
            f"Pass result.questions[name], with one of: {listed(run.fits, most=10)}."
        )
    are_ratings = labels.kind == "ordinal"
    if not run.kind.answers.is_class and not are_ratings:
        raise InputError(
            f"A gap between groups is measured on labels that are one class each, and this result's kind is "
            f"'{labels.kind}'. Aggregate a question whose answer is a class."
        )
    columns = labels.columns
    group_name = _require_group(columns.group if group_col is None else group_col)
    method = run.fits[NO_QUESTION].solution.method
    return Labelled(
        # Through the frame, because the user may have added a column of groups to it.
        table=crossed(run.votes.engine.table(labels.labels, "labels"), group_name),
        group_col=group_name,
        task_col=task_col or columns.task,
        label_col=label_col or columns.label,
        worker_col=columns.worker,
        are_ratings=are_ratings,
        learnt_by_group=getattr(method, "by_group", False) and group_name == columns.group,
    )


def _require_group(group_col: str | Sequence[str] | None) -> str:
    if group_col is None:
        raise InputError(
            f"group_col is missing. Name the column of groups with {option('group_col')}, here or in aggregate."
        )
    return crossed_name(group_col)
