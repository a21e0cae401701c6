"""Which format to advise for a table that has no row for each vote.

A format is advised only if its own reader accepts the table, so that following the advice gives a sound result.
"""

import re
from collections.abc import Callable
from contextlib import suppress

from spark_lax.engines.base import Table
from spark_lax.engines.sampling import Sample, sample_table
from spark_lax.errors import InputError
from spark_lax.io.layouts import count_columns
from spark_lax.io.layouts.answer_columns import shares_answers
from spark_lax.io.layouts.cells import parse_cell
from spark_lax.io.layouts.count_columns import Likeness
from spark_lax.io.layouts.counts import plan_counts
from spark_lax.io.layouts.lists import holds_lists, plan_lists
from spark_lax.io.layouts.picking import quoted, spelled_option
from spark_lax.io.layouts.shape import reserved_columns
from spark_lax.io.layouts.survey_columns import is_like_a_survey
from spark_lax.io.layouts.task_column import task_by_name
from spark_lax.io.layouts.ticks import plan_ticks
from spark_lax.io.layouts.wide import columns_without_answers, wide_task
from spark_lax.io.marks import MAY_HOLD_MARKS, holds_marks
from spark_lax.io.options import COUNTS, LISTS, SURVEY, WIDE, Reading
from spark_lax.votes import names

Advise = Callable[[Table, Sample, Reading], str]


def advise_layout(table: Table, reading: Reading, has_column_order: bool, files: int) -> str:
    """Sentences to add to the error about a missing column, or nothing."""
    if len(names.matching(table.names, ["left", "right"])) == 2:
        return " For comparisons, pass kind='pairwise', and use rank (spark-lax rank)."
    has_worker = bool(reading.named.worker or names.matching(table.names, names.SYNONYMS["worker"]))
    has_label = bool(reading.named.label or names.matching(table.names, names.SYNONYMS["label"]))
    if has_worker and has_label:
        return ""  # Only the task is missing.
    sample = sample_table(table)
    if not sample.rows:
        return ""
    if not has_worker and (advice := _advise_marks(sample)):
        return advice
    if has_worker:
        advice = _unless_refused(_advise_ticks, table, sample, reading) or _advise_survey(sample)
        return advice or _unless_refused(_advise_cells, table, sample, reading)
    if advice := _unless_refused(_advise_cells, table, sample, reading):
        return advice
    if has_label and files > 1:
        return " If each file holds one worker's votes, pass worker_from_file=True (--worker-from-file)."
    with suppress(InputError):
        return _advise_survey(sample) or _advise_columns(table, sample, reading, has_column_order, has_label)
    return ""


def _unless_refused(advise: Advise, table: Table, sample: Sample, reading: Reading) -> str:
    try:
        return advise(table, sample, reading)
    except InputError:
        return ""


def _format(name: str) -> str:
    return f"format='{name}' (--format {name})"


def _advise_marks(sample: Sample) -> str:
    for name in sample.columns:
        cells = [cell for cell in sample.filled(name) if re.match(MAY_HOLD_MARKS, cell)]
        if cells and holds_marks(parse_cell(cells[0])):
            advice = f" '{name}' holds spans or boxes: pass kind='spans' (--kind spans) or kind='boxes' (--kind boxes)."
            if "id" in sample.columns and {"text", "filename"} & set(sample.columns):
                advice += f" If it is doccano's export, also pass {_format('doccano')}."
            return advice
    return ""


def _advise_survey(sample: Sample) -> str:
    if not is_like_a_survey(sample) or names.matching(list(sample.columns), names.SYNONYMS["task"]):
        return ""
    return f" If it has a row for each respondent and a column for each question, pass {_format(SURVEY)}."


def _advise_ticks(table: Table, sample: Sample, reading: Reading) -> str:
    classes = plan_ticks(table, sample, reading)[2]
    return f" If a 1 in {quoted(classes)} means that the worker chose that class, pass {_format(COUNTS)}."


def _advise_cells(table: Table, sample: Sample, reading: Reading) -> str:
    with suppress(InputError):
        if (cell := plan_counts(table, sample, reading).cell) and not reading.named.label:
            return f" If '{cell}' counts the votes for each class, pass {_format(COUNTS)}."
    plan = plan_lists(table, sample, reading)
    if not holds_lists(sample, plan.label) or (plan.worker and not holds_lists(sample, plan.worker)):
        return ""
    return f" If '{plan.label}' lists each task's answers, pass {_format(LISTS)}."


def _advise_columns(table: Table, sample: Sample, reading: Reading, has_column_order: bool, has_label: bool) -> str:
    likeness = Likeness.NO_COUNTS
    as_counts = ""
    with suppress(InputError):
        plan = plan_counts(table, sample, reading)
        if plan.label:
            return f" If '{plan.classes[0]}' counts the votes for each '{plan.label}', pass {_format(COUNTS)}."
        likeness = count_columns.likeness_to_counts(sample, plan.classes)
        as_counts = f" If {quoted(plan.classes)} count the votes for each class, pass {_format(COUNTS)}."
    if likeness in (Likeness.SURELY_COUNTS, Likeness.RATHER_COUNTS):
        return as_counts
    if has_label:
        plan_lists(table, sample, reading)
        return f" If the workers are not known, pass {_format(LISTS)}."

    as_wide = _advise_wide(table, sample, reading, has_column_order)
    if likeness is Likeness.PERHAPS_COUNTS:
        return as_counts + as_wide
    return as_wide + as_counts if likeness is Likeness.PERHAPS_WORKERS else as_wide


def _advise_wide(table: Table, sample: Sample, reading: Reading, has_column_order: bool) -> str:
    flags = [_format(WIDE)]
    task: str | None = wide_task(table, reading.named.task, sample, has_column_order)
    if not sample.is_unique(str(task)):
        task = task_by_name(table.names, sample)
        if task is None or not sample.is_unique(task):
            return ""
        flags.append(spelled_option("task_col", [task], table.names))
    candidates = [name for name in table.names if name not in (task, *reserved_columns(table, reading.named))]
    suspects = columns_without_answers(table, sample, candidates)
    workers = [name for name in candidates if name not in suspects]
    if not shares_answers(sample, workers):
        return ""
    if suspects:
        flags.append(spelled_option("worker_cols", workers, table.names))
    return f" If {quoted(workers)} each hold one worker's answers, pass {' and '.join(flags)}."
