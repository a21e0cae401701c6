"""A table of gold or truth as rows under fixed names, spelled as the votes are."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from spark_lax.errors import InputError
from spark_lax.votes.answers import ONE_CLASS, AnswerFormat
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import TASK_NAME, Column, ColumnFinder, HasColumns, find_id, find_task
from spark_lax.votes.gold_marks import gold_mark
from spark_lax.votes.keys import key_texts
from spark_lax.votes.names import SYNONYMS, in_side_table, matching
from spark_lax.votes.text import text_like

Names = Sequence[str | None]


@dataclass(frozen=True, kw_only=True)
class KnownLabels:
    """Called with some rows of the table, it gives the text columns `task`, `gold` and, with questions, `question`."""

    # The table's own column of tasks, and that of the votes.
    task: Column
    votes_task: Column
    # The table's column of labels or, if it has a column for each question, all of those.
    label_names: Sequence[str]
    label_type: pa.DataType
    answers: AnswerFormat = ONE_CLASS
    # The table's column of questions, with the type that it has in the votes.
    question: Column | None = None
    has_column_per_question: bool = False

    @staticmethod
    def of(
        table: HasColumns,
        what: str,
        task: Column,
        label: Column,
        answers: AnswerFormat = ONE_CLASS,
        question: Column | None = None,
    ) -> "KnownLabels":
        """`task`, `label` and `question` are the columns of the votes. `what` is "gold" or "truth"."""
        if task.parts:
            table_task = find_task(table, task.source_names, f"{what} table")
        else:
            table_task = _task_in(table, what, [task.name, "task", label.notes.get(TASK_NAME)])
        usual_label_names = [label.name, "label", *SYNONYMS["truth"]]
        has_column_per_question = False
        if question:
            question_names = matching(table.names, [question.name]) or matching(table.names, ["question"])
            has_column_per_question = not question_names
            label_names = [name for name in table.names if name not in table_task.source_names]
            if has_column_per_question and (not label_names or matching(label_names, usual_label_names)):
                raise InputError(
                    f"The {what} table does not say which question it answers. Add '{question.name}' to it."
                )
            question = question.named(question_names[0]) if question_names else None
        if not has_column_per_question:
            label_names = [label_in(table, what, usual_label_names, answers.find_column).name]
        return KnownLabels(
            task=table_task,
            votes_task=task,
            label_names=label_names,
            label_type=label.type,
            answers=answers,
            question=question,
            has_column_per_question=has_column_per_question,
        )

    @property
    def inputs(self) -> list[str]:
        question_names = [self.question.name] if self.question else []
        return list(dict.fromkeys([*self.task.source_names, *self.label_names, *question_names]))

    def __call__(self, part: pa.Table) -> pa.Table:
        tasks = null_if_blank(key_texts(part, self.task, self.votes_task))

        def rows_of(name: str) -> pa.Table:
            return pa.table({"task": tasks, "gold": null_if_blank(self.answers.texts(part[name], self.label_type))})

        if self.has_column_per_question:
            names = self.label_names
            if self.answers.is_class:
                names = [name for name in names if not pa.types.is_nested(part[name].type)]
            return pa.concat_tables(
                rows_of(name).append_column("question", pa.repeat(name, len(part))) for name in names
            )
        rows = rows_of(self.label_names[0])
        if self.question:
            return rows.append_column("question", text_like(part[self.question.name], self.question.type))
        return rows


def _task_in(table: HasColumns, what: str, preferred: Names) -> Column:
    name = in_side_table(table.names, "task", preferred, f"{what} table")
    return find_id(table, name, "task_col", f"{what} table")


def label_in(table: HasColumns, what: str, preferred: Names, find_answers: ColumnFinder) -> Column:
    """A table of tasks may carry both the crowd's label and the truth, so a column named `what` comes first."""
    mark = gold_mark(table)
    names = [name for name in table.names if name != mark]
    name = in_side_table(names, "label", [what, *preferred], f"{what} table")
    return find_answers(table, name, "label_col", f"{what} table")
