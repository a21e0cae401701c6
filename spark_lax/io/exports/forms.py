"""Forms whose answers come as one cell of JSON or, from MTurk, as a true-or-false column for each option."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax import limits
from spark_lax.engines.base import Table
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.io.exports.platforms import columns_like
from spark_lax.io.text.header import require_few_columns
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text, each_distinct, encodable, json_text

_PREFIX = "Answer."
# From a cell to the answer to each question.
Parse = Callable[[str], dict[str, Any]]


def with_questions(table: Table, form: str, parse: Parse) -> tuple[Table, list[str], list[str]]:
    """With a column for each question; those of them that offer choices; and the columns that they replace."""
    for cell in columns_like(table.names, form):
        if found := table.parts([cell]).map(partial(_questions, parse)).total(_add_questions):
            names = {encodable(_PREFIX + question): question for question in sorted(found)}
            layout = all_of(table) | {name: Column(name) for name in names}
            offers = [name for name, question in names.items() if found[question]]
            return with_columns(table, layout, [cell], partial(_answers, parse, cell, names)), offers, [cell]
    options: dict[str, list[str]] = {}
    dotted = [name for name in columns_like(table.names, f"{_PREFIX}*.*") if name.rpartition(".")[0] not in table.names]
    for name in sorted(table.parts(dotted).map(_switches).total(_in_all) or ()) if dotted else ():
        options.setdefault(f"{_PREFIX}choice" if name.endswith(".on") else name.rpartition(".")[0], []).append(name)
    options = {question: names for question, names in options.items() if len(names) > 1}
    replaced = [name for names in options.values() for name in names]
    layout = all_of(table) | {question: Column(question) for question in options}
    return with_columns(table, layout, replaced, partial(_ticked, options)) if options else table, [*options], replaced


def _questions(parse: Parse, rows: pa.Table) -> dict[str, bool]:
    """Whether each offers choices, and is no free text."""
    forms = map(parse, as_text(rows.column(0)).unique().drop_null().to_pylist())
    return _add_questions([{name: isinstance(each, dict) for name, each in form.items()} for form in forms])


def _add_questions(parts: list[dict[str, bool]]) -> dict[str, bool]:
    total: dict[str, bool] = {}
    for part in parts:
        total |= {name: offers or total.get(name, False) for name, offers in part.items()}
        if len(total) > limits.MAX_COLUMNS:
            require_few_columns("The form", len(total))
    return total


def _answers(parse: Parse, cell: str, questions: Mapping[str, str], rows: pa.Table) -> Made:
    def answer(question: str, text: str) -> str | None:
        value = json_text(parse(text).get(question))
        return value and encodable(value)

    return {name: each_distinct(as_text(rows[cell]), partial(answer, each)) for name, each in questions.items()}


def _switches(rows: pa.Table) -> set[str]:
    def words(name: str) -> set[str]:
        return {text.lower() for text in as_text(rows[name]).unique().drop_null()[:10].to_pylist()}

    return {name for name in rows.column_names if words(name) <= {"true", "false"}}


def _in_all(parts: list[set[str]]) -> set[str]:
    return set.intersection(*parts)


def _ticked(options: Mapping[str, Sequence[str]], rows: pa.Table) -> Made:
    def chosen(names: Sequence[str]) -> pa.Array:
        shown = [name[len(_PREFIX) :].removesuffix(".on").rpartition(".")[2] for name in names]
        ticks = zip(*(as_text(rows[name]).to_pylist() for name in names), strict=True)
        lists = ([name for name, tick in zip(shown, row, strict=True) if str(tick).lower() == "true"] for row in ticks)
        return pa.array([json.dumps(each, ensure_ascii=False) for each in lists], pa.string())

    return {question: chosen(names) for question, names in options.items()}
