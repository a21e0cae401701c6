"""`evaluate`"""

from typing import Any

from spark_lax.engines import table_of
from spark_lax.fitting.scoring import scores_of
from spark_lax.votes.columns import find_id, find_label


def evaluate(labels: Any, truth: Any, *, task_col: str = "task", label_col: str = "label") -> dict[str, Any]:
    """Accuracy with its 95% interval, and each class's precision, recall and F1, on the tasks in both."""
    table = table_of(labels, "labels")
    task, label = find_id(table, task_col, "task_col"), find_label(table, label_col, "label_col")
    return scores_of(table, task, label, table.engine.table(truth, "truth"))
