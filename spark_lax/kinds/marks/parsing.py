"""From a shard whose answers are text to one whose marks are arrays, grouped into candidates."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import fields

import numpy as np

from spark_lax import limits
from spark_lax.core.value_shard import ValueShard
from spark_lax.errors import InputError
from spark_lax.kinds.base import add_counters
from spark_lax.kinds.marks.reading import as_marks
from spark_lax.kinds.marks.shapes import Shape
from spark_lax.methods.marks.grouping import find_rivals, group_marks
from spark_lax.methods.marks.shard import MarkShard
from spark_lax.wording import listed


def count_classes(shape: Shape, shard: ValueShard) -> Counter[str]:
    """The marks of each class; 0 for one that only gold has. Refuses a task with too many marks."""
    marks, class_names = as_marks(shape, shard.answers)
    marks_on_task = shard.per_task(np.bincount(marks.owner, minlength=len(shard.answers))[shard.label])
    if marks_on_task.max() > limits.MAX_MARKS_ON_A_TASK:
        raise InputError(
            f"Task '{shard.tasks[marks_on_task.argmax()]}' has {marks_on_task.max():,} marks, and the limit is "
            f"{limits.MAX_MARKS_ON_A_TASK:,}. Check task_col= (--task-col), or split it into several tasks."
        )
    votes = np.bincount(shard.label, minlength=len(shard.answers))
    counts = np.bincount(marks.label, votes[marks.owner], len(class_names)).astype(int)
    return add_classes([Counter(dict(zip(class_names, counts.tolist(), strict=True)))])


def add_classes(parts: list[Counter[str]]) -> Counter[str]:
    total = add_counters(parts)
    if len(total) > limits.MAX_CLASSES:
        raise InputError(
            f"The marks have more than {limits.MAX_CLASSES:,} different labels ({listed(list(total)[:3])}, ...). "
            "A mark's label is its class, and not its text or id."
        )
    return total


def parse_marks(shape: Shape, changes: Mapping[str, str], shard: ValueShard) -> MarkShard:
    shard = shard.with_values(shard.answers)
    answer_marks, class_names = as_marks(shape, shard.answers, changes)
    vote_marks = answer_marks.of(shard.label)
    candidates = group_marks(vote_marks, shard.task)
    return MarkShard(
        **{field.name: getattr(shard, field.name) for field in fields(ValueShard)},
        class_names=class_names,
        answer_marks=answer_marks,
        vote_marks=vote_marks,
        candidates=candidates,
        rivals=find_rivals(vote_marks, candidates, shape.rival_iou),
    )
