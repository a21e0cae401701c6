"""Zooniverse's classifications, whose tasks come as one cell of JSON."""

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
    steps = parsed(annotations)
    pending = list(steps) if isinstance(steps, list) else []
    values = {}
    while pending:
        step = pending.pop()
        if not isinstance(step, dict) or not isinstance(step.get("task"), str):
            continue
        value = step.get("value")
        if value and isinstance(value, list) and all(isinstance(inner, dict) and "task" in inner for inner in value):
            pending += value
        else:
            values[step["task"]] = value
    return values


def with_workflow(table: Table, wanted: str | None) -> tuple[Table, list[str]]:
    """With the rows of other workflows marked, and any warning. T0 means something else in each workflow."""
    if not set(_COLUMNS) <= set(table.names):
        return table, []
    counts = table.parts(_COLUMNS).map(lambda rows: spellings_in(_versions(rows))).reduce(add_spellings)
    versions = sorted(counts or ())
    chosen = [version for version in versions if wanted in (None, version, _workflow_of(version))]
    remedy = f"Name one with workflow= (--workflow), as an id or as id:version: {listed(versions)}."
    if versions and not chosen:
        raise InputError(f"The export has no workflow {wanted}. {remedy}")
    if len({_workflow_of(version) for version in chosen}) > 1:
        raise InputError(f"The export has several workflows. {remedy}")

    kept = pa.array(chosen, pa.string())
    layout = all_of(table) | {OTHER_WORKFLOW: Column(OTHER_WORKFLOW, pa.bool_())}
    marked = with_columns(
        table, layout, _COLUMNS, lambda rows: {OTHER_WORKFLOW: pc.invert(pc.is_in(_versions(rows), kept))}
    )
    warnings = []
    if len(chosen) > 1:
        warnings.append(f"The workflow's tasks were changed between its versions, which all count. {remedy}")
    return marked, warnings


def _workflow_of(version: str) -> str:
    return version.partition(":")[0]


def _versions(rows: pa.Table) -> Array:
    """Each row's id:version. The minor version is left out, as it changes only with the wording."""
    major = pc.replace_substring_regex(as_text(rows["workflow_version"]), r"[.,].*", "")
    return pc.binary_join_element_wise(as_text(rows["workflow_id"]).fill_null(""), major.fill_null(""), ":")
