"""What a bare table of labels is, going by the columns that our own results have. A result itself needs no guess."""

import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.kinds.marks.kind import Boxes, Spans
from spark_lax.kinds.numbers.kind import Numbers
from spark_lax.kinds.numbers.ratings import Ratings, categories_of
from spark_lax.kinds.paths.kind import Paths
from spark_lax.kinds.registry import SINGLE
from spark_lax.kinds.sets.kind import Sets
from spark_lax.votes.columns import Column


def is_ranking(table: Table, label_col: str) -> bool:
    return {"item", "score", "rank"} <= set(table.names) and label_col not in table.names


def kind_of_labels(labels: Table, label: Column, has_order: bool) -> str:
    if pa.types.is_nested(label.type) and label.type.num_fields and pa.types.is_struct(label.type.field(0).type):
        return Spans.name if label.type.field(0).type.get_field_index("start") >= 0 else Boxes.name
    if {"depth", "confidence", "votes"} <= set(labels.names) and "probabilities" not in labels.names:
        return Paths.name
    if pa.types.is_list(label.type):
        return Sets.name
    if has_order:
        return Ratings.name
    if "wild_votes" not in labels.names:
        return SINGLE
    if "score" not in labels.names:
        return Numbers.name
    # Ratings in words, without their order, can only be scored as classes.
    return SINGLE if label.is_text and not categories_of(label) else Ratings.name


def question_column(labels: Table, task: Column, label: Column) -> str | None:
    after_task = labels.names[len(task.source_names) :]
    return "question" if after_task[:2] == ["question", label.name] and "votes" in labels.names else None
