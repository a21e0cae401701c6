"""The doubtful labels of a run, laid out for an expert."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.io.review_files import ReviewSheet
from spark_lax.kinds.base import Fitted
from spark_lax.kinds.numbers.kind import Numbers
from spark_lax.kinds.numbers.ratings import Ratings
from spark_lax.kinds.sets.kind import Sets
from spark_lax.pipeline.run import Run
from spark_lax.planning.doubtful import doubtful_tasks
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.votes.text import as_text

# Of a probability, an expert needs no more.
_DIGITS = 3


def review_sheet(run: Run, tasks: int) -> ReviewSheet:
    table = doubtful_tasks(run, tasks)
    rows = table.parts(table.names).reduce(pa.concat_tables)
    assert rows is not None
    columns = run.votes.columns
    key_names = [*columns.task.source_names, *([columns.question.name] if columns.question else [])]
    kept_count = len(run.tasks.kept) if run.tasks else 0
    item_names = table.names[len(table.names) - kept_count :]
    if run.kind.has_confidence:
        for name in ("confidence", "doubt"):
            if name in table.names and name not in [*key_names, columns.label.name]:
                rows = rows.set_column(table.names.index(name), name, pc.round(rows[name], _DIGITS))

    choices = {question: _choices(fitted) for question, fitted in run.fits.items()}
    questions = as_text(rows[columns.question.name]).to_pylist() if columns.question else [NO_QUESTION] * len(rows)
    return ReviewSheet(
        # The item comes right after its id, and the votes next to the answer.
        rows=rows.select(list(dict.fromkeys([*key_names, *item_names, *table.names]))),
        key_names=key_names,
        item_names=item_names,
        choices=[choices[question] for question in questions],
        takes_several=isinstance(run.kind, Sets),
        takes_number=type(run.kind) is Numbers,
    )


def _choices(fitted: Fitted[Any]) -> tuple[str, ...]:
    vocabulary = fitted.shards.vocabulary
    if isinstance(fitted.kind, Ratings):
        return tuple(fitted.kind.scale(vocabulary)[0])
    return vocabulary.classes if fitted.kind.answers.is_class or isinstance(fitted.kind, Sets) else ()
