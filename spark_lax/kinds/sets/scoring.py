"""Sets against the truth: how often the whole set is right, and F1 over the classes."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import combine_chunks, index_in
from spark_lax.kinds.classes.scoring import SUMS, by_class, class_scores, macro_f1, scores_by_class
from spark_lax.kinds.sets import parsing


def set_sums(pairs: pa.Table, separator: str) -> Counter[Any]:
    labelled_task, labelled_names = parsing.split(combine_chunks(pairs["label"]), separator)
    true_task, true_names = parsing.split(combine_chunks(pairs["truth"]), separator)
    classes = pa.concat_arrays([labelled_names, true_names]).unique()
    parsing.require_few_classes(classes.to_pylist())
    # A cell is a task and a class as one number.
    class_count = max(len(classes), 1)
    labelled = np.unique(labelled_task.astype(np.int64) * class_count + index_in(labelled_names, classes))
    true = np.unique(true_task.astype(np.int64) * class_count + index_in(true_names, classes))
    wrong_tasks = np.unique(np.setxor1d(labelled, true) // class_count)
    sums = Counter[Any]()
    sums["exact"] = len(pairs) - len(wrong_tasks)
    for what, cells in zip(SUMS, (np.intersect1d(labelled, true), labelled, true), strict=True):
        tasks = np.bincount(cells % class_count, minlength=len(classes)).tolist()
        for name, count in zip(classes.to_pylist(), tasks, strict=True):
            sums[what, name] = count
    return sums


def set_scores(sums: Counter[Any], tasks: int) -> dict[str, Any]:
    per_class = scores_by_class(sums)
    micro = class_scores(*(by_class(sums, what).total() for what in SUMS))
    return {
        "accuracy": sums["exact"] / tasks,
        "micro_f1": micro["f1"],
        "macro_f1": macro_f1(per_class),
        "precision": micro["precision"],
        "recall": micro["recall"],
        "classes": per_class,
    }
