"""A platform's export, reduced to which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.answers.choices import SEVERAL, choices_in
from spark_lax.core.arrays import only_where, whole
from spark_lax.engines.base import Table
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.io.exports.forms import with_questions
from spark_lax.io.exports.nested import QUESTION
from spark_lax.io.exports.platforms import FILE_COLUMN, Export, columns_like
from spark_lax.io.layouts.shape import Named, Shape, time_column
from spark_lax.votes import names
from spark_lax.votes.columns import GOLD_COL, LEFT_OUT_COL, Column
from spark_lax.votes.text import as_text, each_distinct, encodable, json_text
from spark_lax.wording import listed

_TASK, _LABEL, _LEFT_OUT, _GOLD = "\0task", "\0label", "\0left out", "\0gold"


def export_shape(table: Table, export: Export, name: str, given: Named, is_multi: bool = False) -> Shape:
    table, questions, replaced = with_questions(table, *export.form) if export.form else (table, [], [])
    columns = table.names

    def required(pattern: str, role: str) -> list[str]:
        if chosen := getattr(given, role):
            return [names.named(columns, chosen, f"{role}_col")]
        found = columns_like(columns, pattern)
        if not found:
            raise InputError(
                f"The format {name} needs a column {pattern}, but this has: {listed(columns)}. Check the format."
            )
        return found

    tasks = sorted(required(export.task, "task"), key=names.plain)
    worker = names.only_one(required(export.worker, "worker"), columns, "worker", "worker_col")
    # Beside a question with choices, free text is taken for a note.
    label = _label_column(
        columns if given.label else questions or [each for each in columns if each not in (*replaced, FILE_COLUMN)],
        export,
        given,
    )
    reader = _Reader(
        tasks,
        label,
        (export.has_choices or label in questions) and table.column(label).is_text,
        {
            found: (value, reason)
            for pattern, value, reason in export.left_out
            for found in columns_like(columns, pattern)
        },
        next(iter(names.matching(columns, [export.gold(label)] if export.gold else [])), None),
        next(iter(columns_like(columns, export.is_gold) if export.is_gold else []), None),
        is_multi,
        export.skips_questions,
    )
    made = {
        _TASK: len(tasks) > 1,
        _LABEL: reader.has_choices,
        _LEFT_OUT: bool(reader.left_out or reader.has_choices),
        _GOLD: bool(reader.gold or reader.is_gold),
    }
    ours = {name: Column(name) for name, is_made in made.items() if is_made}
    roles = {
        "task": _TASK if _TASK in ours else tasks[0],
        "worker": worker,
        "label": _LABEL if _LABEL in ours else label,
    }
    extras = {name: own for name, own in ((LEFT_OUT_COL, _LEFT_OUT), (GOLD_COL, _GOLD)) if own in ours}
    time = time_column(table, given) or next(
        (found for each in export.times for found in columns_like(columns, each)), None
    )
    return Shape(
        with_columns(table, all_of(table) | ours, reader.inputs, reader), roles, [worker, label, *ours], time, extras
    )


@dataclass(frozen=True)
class _Reader:
    tasks: Sequence[str]
    label: str
    has_choices: bool
    # By column: the value that rejects a row, and the reason.
    left_out: Mapping[str, tuple[str, str]]
    gold: str | None
    is_gold: str | None
    is_multi: bool
    skips_questions: bool

    @property
    def inputs(self) -> list[str]:
        return [*self.tasks, self.label, *self.left_out, *filter(None, [self.gold, self.is_gold])]

    def __call__(self, rows: pa.Table) -> Made:
        nothing = pa.nulls(len(rows), pa.string())
        answer = as_text(rows[self.label])
        reasons = [pc.if_else(_is(rows[name], value), why, nothing) for name, (value, why) in self.left_out.items()]
        if self.skips_questions:
            reasons.append(pc.if_else(answer.is_null(), "blank label", nothing))
        if self.has_choices and self.is_multi:
            answer = each_distinct(answer, lambda text: encodable(str(json_text([*filter(None, choices_in(text))]))))
        elif self.has_choices:
            several = each_distinct(answer, lambda text: len(choices_in(text)) > 1, pa.bool_())
            reasons.append(pc.if_else(several, SEVERAL, nothing))
            answer = pc.if_else(several, answer, each_distinct(answer, _only_choice))
        made = {_LABEL: answer, _LEFT_OUT: pc.coalesce(*reasons, nothing)}
        if len(self.tasks) > 1:
            made[_TASK] = _joined([whole(rows[name]) for name in self.tasks])
        if self.gold:
            # Appen lists several accepted answers on separate lines; then none is the one known answer.
            gold = as_text(rows[self.gold])
            made[_GOLD] = gold if self.is_multi else only_where(pc.invert(pc.match_substring(gold, "\n")), gold)
        if self.is_gold:
            made[_GOLD] = only_where(pc.and_(_is(rows[self.is_gold], "true"), made[_LEFT_OUT].is_null()), answer)
        return made


def _is(values: pa.ChunkedArray, word: str) -> pa.Array:
    return pc.equal(pc.utf8_lower(as_text(values)), word)


def _only_choice(answer: str) -> str | None:
    choice = next(iter(choices_in(answer)), None)
    return choice and encodable(choice)


def _joined(parts: list[pa.Array]) -> pa.Array:
    """JSON keeps the parts of a task apart, whatever they contain. Label stores hold this spelling."""
    if not all(pa.types.is_integer(part.type) for part in parts):
        parts = list(map(as_text, parts))
    tasks = zip(*(part.to_pylist() for part in parts), strict=True)
    texts = (json_text(task) if any(each is not None for each in task) else None for task in tasks)
    escapes = re.compile(r"\\(?:\\|u(00[01][a-f]))")
    return pa.array(
        [text and escapes.sub(lambda at: f"\\u{at[1].upper()}" if at[1] else at[0], text) for text in texts],
        pa.string(),
    )


def _label_column(columns: list[str], export: Export, given: Named) -> str:
    candidates = [name for name in columns_like(columns, export.label) if not columns_like([name], *export.not_label)]
    if given.label is None:
        if len(candidates) > 1:
            raise InputError(
                f"Several columns could be the label: {listed(candidates)}. Name one with label_col= (--label-col), or "
                "several questions with label_cols= (--label-cols)."
            )
        return names.only_one(candidates, columns, "label", "label_col")
    prefixes = ("", export.label.rstrip("*"), QUESTION)
    found = names.matching(columns, [prefix + given.label for prefix in prefixes])
    return given.label if given.label in columns else names.only_one(found, columns, given.label, "label_col")
