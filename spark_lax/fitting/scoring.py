"""Labels against the truth."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax import limits
from spark_lax.core.intervals import share_interval
from spark_lax.core.packing import too_many_classes
from spark_lax.engine.columns import find_id, find_label, is_blank, require_frame, text_column
from spark_lax.engine.rows import known_labels
from spark_lax.errors import InputError, listed


def evaluate(
    labels: DataFrame, truth: DataFrame, *, task_col: str = "task", label_col: str = "label"
) -> dict[str, Any]:
    """Accuracy with its 95% interval, and each class's precision, recall and F1, on the tasks in both."""
    require_frame("labels", labels)
    task, label = find_id(labels, task_col, "task_col"), find_label(labels, label_col, "label_col")
    given = labels.select(text_column(task).alias("task"), text_column(label).alias("label"))
    truths = one_truth_per_task(truth, task, label)
    per_task = truths.join(given, "task", "left").groupBy("task", "truth")
    pairs = per_task.agg(F.max("label").alias("label"), F.count("*").alias("rows"))
    scored, unlabelled, repeated = pairs.agg(
        F.count("label"), F.count_if(F.col("label").isNull()), F.min(F.when(F.col("rows") > 1, F.col("task")))
    ).take(1)[0]
    if repeated is not None:
        raise InputError(f"Task '{repeated}' has several labels. Evaluate the labels of a run, not its votes.")
    if not scored:
        raise no_truth_matches()
    classes = _class_counts(pairs.where(F.col("label").isNotNull()))
    right = sum(counts[0] for counts in classes.values())
    low, high = share_interval(right, scored)
    per_class = {name: class_scores(*counts) for name, counts in classes.items()}
    return {
        "tasks": scored,
        "truths_without_label": unlabelled,
        "accuracy": right / scored,
        "accuracy_low": low,
        "accuracy_high": high,
        "macro_f1": sum(scores["f1"] for scores in per_class.values()) / len(per_class),
        "classes": per_class,
    }


def one_truth_per_task(truth: DataFrame, task: T.StructField, label: T.StructField) -> DataFrame:
    """Text columns `task` and `truth`."""
    known = known_labels(truth, task, label, "truth").where(~is_blank(F.col("task")) & ~is_blank(F.col("gold")))
    per_task = known.groupBy("task").agg(F.min("gold").alias("truth"), F.max("gold").alias("other"))
    for name, one, other in per_task.where("truth != other").take(1):
        raise InputError(f"Task '{name}' has two truths, '{one}' and '{other}'. Give each task one.")
    return per_task.drop("other")


def no_truth_matches() -> InputError:
    return InputError("No task has both a label and a truth. Check that both tables spell their tasks alike.")


def class_scores(right: int, labelled: int, true: int) -> dict[str, Any]:
    return {
        "truths": true,
        "precision": right / labelled if labelled else None,
        "recall": right / true if true else None,
        "f1": 2 * right / (labelled + true) if labelled + true else None,
    }


def _class_counts(pairs: DataFrame) -> dict[str, tuple[int, int, int]]:
    """Per class: the tasks rightly given it, all given it, and all that truly have it."""
    sides = pairs.select(
        (F.col("label") == F.col("truth")).alias("right"), F.posexplode(F.array("label", "truth")).alias("side", "name")
    )
    is_label = F.col("side") == 0
    counted = sides.groupBy("name").agg(
        F.count_if(is_label & F.col("right")), F.count_if(is_label), F.count_if(~is_label)
    )
    classes = {row[0]: (row[1], row[2], row[3]) for row in sorted(counted.take(limits.MAX_CLASSES + 1))}
    if len(classes) > limits.MAX_CLASSES:
        raise too_many_classes(list(classes))
    given, true = ([name for name, counts in classes.items() if counts[side]] for side in (1, 2))
    if not set(given) & set(true) and len(classes) > 2:
        raise InputError(
            f"The labels ({listed(given)}) share no class with the truth ({listed(true)}). Spell them alike."
        )
    return classes
