"""A row for each respondent and a column for each task, as Google Forms, Microsoft Forms and Qualtrics write."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.io.layouts import qualtrics
from spark_lax.io.layouts.melting import ANSWER, COLUMN_NAME, melt
from spark_lax.io.layouts.picking import describe_roles
from spark_lax.io.layouts.shape import Shape
from spark_lax.io.layouts.survey_columns import SurveyPlan, plan_survey
from spark_lax.io.options import Reading
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import LEFT_OUT_COL, Column
from spark_lax.votes.text import as_text

_RESPONDENT = "\0respondent"
Outcome = TypeVar("Outcome")


def survey_shape(table: Table, reading: Reading) -> Shape:
    table = qualtrics.with_current_names(table)
    if table.count() * len(table.names) > limits.MAX_WORKBOOK_CELLS:
        raise InputError(
            f"A survey can have at most {limits.MAX_WORKBOOK_CELLS:,} cells. Save it with a row for each answer."
        )
    plan = _on_all_rows(table, table.names, partial(plan_survey, reading=reading)).reduce(lambda plans: plans[0])
    if plan is None or not plan.questions:
        raise InputError("A survey needs a row for each respondent and a column for each task. Check the format.")

    def load(_: Sequence[str]) -> Parts[pa.Table]:
        return _on_all_rows(table, table.names, partial(_responses, plan))

    responses = Computed(table.engine, [*table.columns, Column(_RESPONDENT), Column(LEFT_OUT_COL)], load)
    carried = [_RESPONDENT, LEFT_OUT_COL, *filter(None, [plan.time])]
    return Shape(
        melt(responses, plan.questions, carried, "answer_cols"),
        roles={"task": COLUMN_NAME, "worker": _RESPONDENT, "label": ANSWER},
        used=[COLUMN_NAME, _RESPONDENT, ANSWER],
        time=plan.time,
        needs_time=plan.needs_time,
        notes=[_describe(plan, table.names)],
        warnings=plan.warnings,
    )


def _on_all_rows(table: Table, columns: Sequence[str], function: Callable[[pa.Table], Outcome]) -> Parts[Outcome]:
    """Calls the function once, on one executor. A survey is small enough for that."""

    def gather(_: int, parts: Iterator[pa.Table]) -> list[Outcome]:
        return [function(pa.concat_tables(parts))]

    return table.parts(columns).map(lambda rows: (0, rows)).shuffle(1, gather)


def _responses(plan: SurveyPlan, rows: pa.Table) -> pa.Table:
    """Respondents without a name are numbered, in an order that follows from their rows alone."""
    rows = qualtrics.without_extra_headers(rows)
    sortable = [
        name
        for name in filter(None, [plan.time, *plan.questions])
        if not pa.types.is_nested(rows[name].type) and not pa.types.is_null(rows[name].type)
    ]
    if sortable:
        rows = rows.sort_by([(name, "ascending") for name in sortable])
    respondents = pa.array([f"respondent {at + 1}" for at in range(len(rows))], pa.string())
    if plan.worker:
        respondents = pc.coalesce(null_if_blank(as_text(rows[plan.worker])), respondents)
    reasons = pc.if_else(qualtrics.is_trial(rows), "a preview or spam", pa.scalar(None, pa.string()))
    return rows.append_column(_RESPONDENT, respondents).append_column(LEFT_OUT_COL, reasons)


def _describe(plan: SurveyPlan, columns: Sequence[str]) -> str:
    roles = {
        "tasks": plan.questions,
        "the worker": [plan.worker] if plan.worker else [],
        "the time": [plan.time] if plan.time else [],
    }
    left_out = [name for name in columns if name not in (plan.worker, plan.time, *plan.questions)]
    numbered = "" if plan.worker else " No column names the respondents, so they are numbered."
    return describe_roles(roles, left_out) + numbered
