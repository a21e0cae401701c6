"""Zooniverse's classifications, whose tasks come as one cell of JSON."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Table
from spark_lax.engines.tables import all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.io.classes import add_spellings, spellings_in
from spark_lax.votes.choices import parsed
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text
from spark_lax.wording import listed

OTHER_WORKFLOW = "other_workflow"
_COLUMNS = ["workflow_id", "workflow_version"]


def tasks_in(annotations: str) -> dict[str, Any]:
    """Each task's value. A combined task holds others."""
    found, waiting = {}, list(steps) if isinstance(steps := parsed(annotations), list) else []
    while waiting:
        if isinstance(step := waiting.pop(), dict) and isinstance(step.get("task"), str):
            value = step.get("value")
            if value and isinstance(value, list) and all(isinstance(each, dict) and "task" in each for each in value):
                waiting += value
            else:
                found[step["task"]] = value
    return found


def with_workflow(table: Table, wanted: str | None) -> tuple[Table, list[str]]:
    """With the rows of other workflows marked, and any warning. T0 means something else in each workflow."""
    if not set(_COLUMNS) <= set(table.names):
        return table, []
    found = table.parts(_COLUMNS).map(lambda rows: spellings_in(_versions(rows))).total(add_spellings) or Counter()
    chosen = sorted(each for each in found if wanted in (None, each, each.partition(":")[0]))
    option = f"Name one with workflow= (--workflow), as an id or as id:version: {listed(sorted(found))}."
    if len({each.partition(":")[0] for each in chosen}) > 1 or (found and not chosen):
        raise InputError(f"The export has {'several workflows' if chosen else f'no workflow {wanted}'}. {option}")
    kept = pa.array(chosen, pa.string())
    layout = all_of(table) | {OTHER_WORKFLOW: Column(OTHER_WORKFLOW, pa.bool_())}
    marked = with_columns(
        table, layout, _COLUMNS, lambda rows: {OTHER_WORKFLOW: pc.invert(pc.is_in(_versions(rows), kept))}
    )
    return marked, [f"The workflow's tasks were changed between its versions, which all count. {option}"] * (
        len(chosen) > 1
    )


def _versions(rows: pa.Table) -> Array:
    """The minor version follows only the wording."""
    major = pc.replace_substring_regex(as_text(rows["workflow_version"]), r"[.,].*", "")
    return pc.binary_join_element_wise(as_text(rows["workflow_id"]).fill_null(""), major.fill_null(""), ":")
