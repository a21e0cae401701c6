"""Forms whose answers come as one cell of JSON or, from MTurk, as a true-or-false column for each option."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.io.exports.platforms import columns_like
from spark_lax.io.text.header import require_few_columns
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text, each_distinct, encodable, json_text

_PREFIX = "Answer."
# From a cell to the answer to each question.
Parse = Callable[[str], dict[str, Any]]


@dataclass(frozen=True)
class Form:
    # With a column for each question.
    table: Table
    questions_with_choices: Sequence[str] = ()
    # The columns that the questions were made from.
    replaced: Sequence[str] = ()


def with_questions(table: Table, json_column: str, parse: Parse) -> Form:
    for name in columns_like(table.names, json_column):
        if has_choices := table.parts([name]).map(partial(_questions_in, parse)).reduce(_merge_questions):
            return _form_of_json(table, name, parse, has_choices)
    return _form_of_ticks(table)


def _form_of_json(table: Table, json_column: str, parse: Parse, has_choices: Mapping[str, bool]) -> Form:
    questions = {encodable(_PREFIX + question): question for question in sorted(has_choices)}
    layout = all_of(table) | {name: Column(name) for name in questions}
    return Form(
        with_columns(table, layout, [json_column], partial(_answers, parse, json_column, questions)),
        questions_with_choices=[name for name, question in questions.items() if has_choices[question]],
        replaced=[json_column],
    )


def _form_of_ticks(table: Table) -> Form:
    dotted = [name for name in columns_like(table.names, f"{_PREFIX}*.*") if name.rpartition(".")[0] not in table.names]
    if not dotted:
        return Form(table)
    switches = table.parts(dotted).map(_true_or_false_columns).reduce(lambda parts: set.intersection(*parts))
    options: dict[str, list[str]] = {}
    for name in sorted(switches or ()):
        question = f"{_PREFIX}choice" if name.endswith(".on") else name.rpartition(".")[0]
        options.setdefault(question, []).append(name)
    options = {question: columns for question, columns in options.items() if len(columns) > 1}
    if not options:
        return Form(table)
    replaced = [name for columns in options.values() for name in columns]
    layout = all_of(table) | {question: Column(question) for question in options}
    return Form(with_columns(table, layout, replaced, partial(_ticked, options)), list(options), replaced)


def _questions_in(parse: Parse, rows: pa.Table) -> dict[str, bool]:
    """Whether each offers choices, and is no free text."""
    forms = map(parse, as_text(rows.column(0)).unique().drop_null().to_pylist())
    return _merge_questions([{name: isinstance(answer, dict) for name, answer in form.items()} for form in forms])


def _merge_questions(parts: list[dict[str, bool]]) -> dict[str, bool]:
    merged: dict[str, bool] = {}
    for part in parts:
        for question, has_choices in part.items():
            merged[question] = has_choices or merged.get(question, False)
        require_few_columns("The form", len(merged))
    return merged


def _answers(parse: Parse, json_column: str, questions: Mapping[str, str], rows: pa.Table) -> Made:
    def answer(question: str, cell: str) -> str | None:
        text = json_text(parse(cell).get(question))
        return text and encodable(text)

    cells = as_text(rows[json_column])
    return {name: each_distinct(cells, partial(answer, question)) for name, question in questions.items()}


def _true_or_false_columns(rows: pa.Table) -> set[str]:
    def words(name: str) -> set[str]:
        return {text.lower() for text in as_text(rows[name]).unique().drop_null()[:10].to_pylist()}

    return {name for name in rows.column_names if words(name) <= {"true", "false"}}


def _ticked(options: Mapping[str, Sequence[str]], rows: pa.Table) -> Made:
    def choices(columns: Sequence[str]) -> pa.Array:
        classes = [name[len(_PREFIX) :].removesuffix(".on").rpartition(".")[2] for name in columns]
        texts = []
        for ticks in zip(*(as_text(rows[name]).to_pylist() for name in columns), strict=True):
            chosen = [name for name, tick in zip(classes, ticks, strict=True) if str(tick).lower() == "true"]
            texts.append(json.dumps(chosen, ensure_ascii=False))
        return pa.array(texts, pa.string())

    return {question: choices(columns) for question, columns in options.items()}
