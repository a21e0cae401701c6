"""Accuracy, precision, recall and F1. The sums are kept under ("right", "labelled" or "true", class)."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.intervals import share_interval
from spark_lax.errors import InputError
from spark_lax.votes.hints import too_many_classes
from spark_lax.wording import listed

SUMS = ("right", "labelled", "true")


def class_sums(pairs: pa.Table) -> Counter[Any]:
    """By class: the tasks that were rightly given it, all that were given it, and all that truly have it."""
    right = pairs["label"].filter(pc.equal(pairs["label"], pairs["truth"]))
    sums = Counter[Any]()
    for what, classes in zip(SUMS, (right, pairs["label"], pairs["truth"]), strict=True):
        names, counts = pc.value_counts(classes).flatten()
        if len(names) > limits.MAX_CLASSES:
            raise too_many_classes(names[:3].to_pylist())
        sums.update({(what, name): count for name, count in zip(names.to_pylist(), counts.to_pylist(), strict=True)})
    return sums


def by_class(sums: Counter[Any], what: str) -> Counter[str]:
    return Counter({key[1]: count for key, count in sums.items() if isinstance(key, tuple) and key[0] == what})


def scores_by_class(sums: Counter[Any]) -> dict[str, dict[str, Any]]:
    classes = sorted({*by_class(sums, "labelled"), *by_class(sums, "true")})
    if len(classes) > limits.MAX_CLASSES:
        raise too_many_classes(classes)
    return {name: class_scores(*(sums[what, name] for what in SUMS)) for name in classes}


def class_scores(right: int, labelled: int, true: int) -> dict[str, Any]:
    return {
        "truths": true,
        "precision": right / labelled if labelled else None,
        "recall": right / true if true else None,
        "f1": 2 * right / (labelled + true) if labelled + true else None,
    }


def macro_f1(per_class: dict[str, dict[str, Any]]) -> float | None:
    return sum(scores["f1"] for scores in per_class.values()) / len(per_class) if per_class else None


def single_class_scores(sums: Counter[Any], tasks: int) -> dict[str, Any]:
    per_class = scores_by_class(sums)
    labelled = by_class(sums, "labelled")
    true = by_class(sums, "true")
    if not labelled.keys() & true.keys() and len(per_class) > 2:
        raise InputError(
            f"The labels ({listed(sorted(labelled))}) share no class with the truth "
            f"({listed(sorted(true))}). Spell them alike."
        )
    right = by_class(sums, "right").total()
    low, high = share_interval(right, tasks)
    return {
        "accuracy": right / tasks,
        "accuracy_low": low,
        "accuracy_high": high,
        "macro_f1": macro_f1(per_class),
        "classes": per_class,
    }
