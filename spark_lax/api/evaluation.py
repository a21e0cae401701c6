"""`evaluate`"""

from collections.abc import Sequence
from typing import Any, Literal, cast

from spark_lax.api.arguments import DecimalMark, KindName
from spark_lax.api.frames import AnyTable
from spark_lax.api.ranking import Ranking
from spark_lax.api.result import Result
from spark_lax.api.summaries import Scores
from spark_lax.engines import table_of
from spark_lax.errors import ArgumentWarning
from spark_lax.evaluation import recognition
from spark_lax.evaluation.labels import Scorer
from spark_lax.evaluation.rankings import score_ranking
from spark_lax.kinds.registry import PAIRWISE, kind_named
from spark_lax.steps import announce
from spark_lax.votes.columns import find_column, find_id, find_task
from spark_lax.wording import no_effect


def evaluate(
    labels: Result[Any] | Ranking[Any] | AnyTable,
    truth: AnyTable,
    *,
    task_col: str | Sequence[str] = "task",
    label_col: str = "label",
    kind: KindName | Literal["pairwise"] | None = None,
    question_col: str | None = None,
    order: Sequence[Any] | None = None,
    label_separator: str | None = None,
    decimal: DecimalMark | None = None,
) -> Scores:
    """Scores labels against the truth, on the tasks that have both. Tasks that were given as gold are left out.

    Args:
        labels: A result, which knows its kind and its columns, a ranking, or a table of labels.
        truth: A table of task and true label. For a ranking, a table of item and score.
        task_col: A table's column of tasks, or a list of columns that together name a task.
        label_col: A table's column of labels.
        kind: A table's kind of answer, or "pairwise" for the items of a ranking. By default it follows from the
            columns that our own results have.
        question_col: A table's column of questions. Each question is scored on its own.
        order: For ratings, the levels from low to high.
        label_separator: For sets, what stands between the classes of a truth that is text; for paths, between levels.
        decimal: The decimal mark of numbers that are text, where they do not show it.

    Returns:
        For classes, the accuracy with its 95% interval, and each class's precision, recall and F1. For sets, micro and
        macro F1. For numbers and ratings, their errors and the coverage of their intervals. For spans and
        boxes, `f1`, `exact_f1` and `overlap_f1` of the objects. For text, `word_error`. For paths, hierarchical F1.
        For a ranking, Spearman's correlation. If the truth is on unusually hard or easy tasks, also `warnings`.

    Raises:
        InputError: No task has both a label and a truth, or a task has several labels.

    Examples:
        >>> crowd = sl.simulate(tasks=500)
        >>> scores = sl.evaluate(sl.aggregate(crowd.votes), crowd.truth)
        >>> scores["accuracy_low"] < scores["accuracy"] < scores["accuracy_high"]
        True
    """
    settings = {"order": order, "label_separator": label_separator, "decimal": decimal}
    given_settings: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    given_columns = {"task_col": task_col != "task", "label_col": label_col != "label", "question_col": question_col}
    named_columns = [name for name, is_given in given_columns.items() if is_given]
    if isinstance(labels, Result):
        _warn_unused([*named_columns, *(["kind"] if kind else [])], "a result knows its own kind and columns")
        return cast(Scores, labels._score(truth, **given_settings))

    table = table_of(labels.items if isinstance(labels, Ranking) else labels, "labels")
    truth_table = table.engine.table(truth, "truth")
    if kind == PAIRWISE or (kind is None and recognition.is_ranking(table, label_col)):
        _warn_unused([*named_columns, *given_settings], "a ranking is scored by its columns item and score")
        return cast(Scores, score_ranking(table, truth_table))

    task = find_task(table, task_col)
    kind_name = kind or recognition.kind_of_labels(table, find_column(table, label_col, "label_col"), bool(order))
    answer_kind = kind_named(kind_name, settings)
    label = answer_kind.answers.find_column(table, label_col, "label_col")
    question_col = question_col or recognition.question_column(table, task, label)
    question = None if question_col is None else find_id(table, question_col, "question_col")
    return cast(Scores, Scorer(answer_kind, task, label, question).score(table, truth_table))


def _warn_unused(arguments: Sequence[str], cause: str) -> None:
    announce(ArgumentWarning(no_effect(argument, cause)) for argument in arguments)
