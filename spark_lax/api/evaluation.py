"""`evaluate`"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from spark_lax import limits
from spark_lax.engines import table_of
from spark_lax.engines.base import Table
from spark_lax.engines.tables import Derived
from spark_lax.errors import InputError
from spark_lax.fitting.kind_scoring import kind_scores, rank_scores
from spark_lax.fitting.scoring import NoTruthError, no_truth_matches, scores_of
from spark_lax.io.classes import count_spellings
from spark_lax.methods.kinds import PAIRWISE, SINGLE, kind_named
from spark_lax.methods.kinds.ordinal import categories_of
from spark_lax.tables.questions import of_question
from spark_lax.votes.columns import Column, find_answers, find_id, find_label
from spark_lax.votes.names import matching
from spark_lax.votes.rows import KnownLabels

_COUNTS = ("tasks", "truths_without_label", "gold_left_out")
_MEANS = ("accuracy", "micro_f1", "macro_f1", "mean_absolute_error", "coverage")


def evaluate(
    labels: Any,
    truth: Any,
    *,
    task_col: str = "task",
    label_col: str = "label",
    kind: str | None = None,
    question_col: str | None = None,
    order: Sequence[Any] | None = None,
    label_separator: str | None = None,
    decimal: str | None = None,
) -> dict[str, Any]:
    """Scores on the tasks in both. By default the `kind`, and a column `question`, follow from a result's columns.

    Classes get their accuracy with its 95% interval, and each one's precision, recall and F1. Sets get micro and macro
    F1, numbers their errors, and the `items` of a ranking their Spearman correlation with a table of item and score.
    """
    table = table_of(labels, "labels")
    known = table.engine.table(truth, "truth")
    if kind == PAIRWISE or (
        kind is None and {"item", "score", "rank"} <= set(table.names) and label_col not in table.names
    ):
        return rank_scores(table, known)
    task, label = find_id(table, task_col, "task_col"), find_answers(table, label_col, "label_col")
    order = order or (categories_of(label) if kind == "ordinal" or "wild_votes" in table.names else None)
    settings = {"order": order, "label_separator": label_separator, "decimal": decimal}
    learner = kind_named(kind or _kind_of(table, label, order), settings)

    def scores(labels: Table, truth: Table) -> dict[str, Any]:
        if learner is None:
            return scores_of(labels, task, find_label(labels, label.name, "label_col"), truth)
        return kind_scores(learner, labels, task, label, truth)

    if question_col is None and table.names[1:3] == ["question", label.name] and "votes" in table.names:
        question_col = "question"
    if question_col is None:
        return scores(table, known)
    question, each = find_id(table, question_col, "question_col"), {}
    if len(asked := sorted(count_spellings(table, question.name))) > limits.MAX_QUESTIONS:
        raise InputError(f"'{question.name}' has more than {limits.MAX_QUESTIONS} values. Check question_col=.")
    shape = KnownLabels.of(known, "truth", task, label, learner.texts if learner else None, question)
    for name in asked:
        with suppress(NoTruthError):
            if shape.question:
                each[name] = scores(
                    of_question(table, question.name, name), of_question(known, shape.question.name, name)
                )
            elif column := matching(shape.questions, [name]):
                each[name] = scores(
                    of_question(table, question.name, name), Derived(known, {"task": shape.task, "label": column[0]})
                )
    return _over_questions(each)


def _kind_of(labels: Table, label: Column, order: object) -> str:
    """Ratings in words, without their order, are scored as classes."""
    if pa.types.is_list(label.type):
        return "multi"
    if "wild_votes" not in labels.names or ("score" in labels.names and label.is_text and not order):
        return "ordinal" if order else SINGLE
    return "ordinal" if "score" in labels.names else "numeric"


def _over_questions(each: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Means weigh each question by its tasks."""
    if not each:
        raise no_truth_matches()
    total: dict[str, Any] = {name: sum(scores[name] for scores in each.values()) for name in _COUNTS}
    for name in _MEANS:
        if all(scores.get(name) is not None for scores in each.values()):
            total[name] = sum(scores[name] * scores["tasks"] for scores in each.values()) / total["tasks"]
    return total | {"questions": each}
