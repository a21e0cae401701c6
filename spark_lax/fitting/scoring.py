"""Labels against the truth."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.answers.single import one_per_task, too_many_classes
from spark_lax.core.arrays import NONE, Array, positions, taken
from spark_lax.core.intervals import share_interval
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column
from spark_lax.votes.gold_marks import gold_mark, is_marked
from spark_lax.votes.rows import KnownLabels
from spark_lax.votes.text import as_text
from spark_lax.wording import listed


@dataclass
class _Tasks:
    """By class: the tasks rightly given it, all given it, and all that truly have it."""

    right: Counter[str] = field(default_factory=Counter)
    labelled: Counter[str] = field(default_factory=Counter)
    true: Counter[str] = field(default_factory=Counter)
    unlabelled: int = 0
    gold: int = 0


def scores_of(labels: Table, task: Column, label: Column, truth: Table) -> dict[str, Any]:
    known, mark = KnownLabels.of(truth, "truth", task, label), gold_mark(labels, label)
    given = labels.parts(list(dict.fromkeys(filter(None, [task.name, label.name, mark])))).map(
        partial(_given, task.name, label.name, mark)
    )
    sides = grouped(
        "task", shards_for(labels.count() + truth.count()), labels=given, truth=truth.parts(known.inputs).map(known)
    )
    tasks = sides.map(_compared).total(_add) or _Tasks()
    scored, right = tasks.labelled.total(), tasks.right.total()
    if not scored and tasks.gold:
        raise only_gold(tasks.gold)
    if not scored:
        raise no_truth_matches()
    classes = sorted(tasks.labelled | tasks.true)
    if not tasks.labelled.keys() & tasks.true.keys() and len(classes) > 2:
        raise InputError(
            f"The labels ({listed(sorted(tasks.labelled))}) share no class with the truth "
            f"({listed(sorted(tasks.true))}). Spell them alike."
        )
    low, high = share_interval(right, scored)
    per_class = {name: class_scores(tasks.right[name], tasks.labelled[name], tasks.true[name]) for name in classes}
    return {
        "tasks": scored,
        "truths_without_label": tasks.unlabelled,
        "gold_left_out": tasks.gold,
        "accuracy": right / scored,
        "accuracy_low": low,
        "accuracy_high": high,
        "macro_f1": sum(scores["f1"] for scores in per_class.values()) / len(per_class),
        "classes": per_class,
    }


def only_gold(tasks: int) -> InputError:
    return NoTruthError(
        f"Every task with a truth ({tasks:,}) was given to the run as gold, and has that as its label. Score "
        "other tasks, or see held_out_accuracy in the run's summary."
    )


class NoTruthError(InputError):
    """No task can be scored."""


def no_truth_matches() -> InputError:
    return NoTruthError("No task has both a label and a truth. Check that both tables spell their tasks alike.")


def class_scores(right: int, labelled: int, true: int) -> dict[str, Any]:
    return {
        "truths": true,
        "precision": right / labelled if labelled else None,
        "recall": right / true if true else None,
        "f1": 2 * right / (labelled + true) if labelled + true else None,
    }


def _given(task: str, label: str, mark: str | None, rows: pa.Table) -> pa.Table:
    return pa.table({"task": as_text(rows[task]), "label": as_text(rows[label]), "is_gold": is_marked(rows, mark)})


def _compared(group: tuple[int, Sides]) -> _Tasks:
    sides = group[1]
    if "truth" not in sides:
        return _Tasks()
    truth = one_per_task(sides["truth"], "truth")
    if "labels" not in sides:
        return _Tasks(unlabelled=len(truth))
    labels = sides["labels"]
    at = positions(labels["task"], truth["task"])
    if len(repeated := np.flatnonzero(np.bincount(at[at != NONE]) > 1)):
        name = pc.min(truth["task"].take(repeated))
        raise InputError(
            f"Task '{name}' has several labels. Evaluate the labels of a run, not its votes, and name any "
            "column of questions with question_col= (--question-col)."
        )
    both = labels.append_column("truth", taken(truth["gold"], at)).drop_null()
    pairs = both.filter(pc.invert(both["is_gold"]))
    right = pairs["label"].filter(pc.equal(pairs["label"], pairs["truth"]))
    unlabelled, gold = len(truth) - len(both), len(both) - len(pairs)
    return _Tasks(_counted(right), _counted(pairs["label"]), _counted(pairs["truth"]), unlabelled, gold)


def _counted(classes: Array) -> Counter[str]:
    names, counts = pc.value_counts(classes).flatten()
    if len(names) > limits.MAX_CLASSES:
        raise too_many_classes(names[:3].to_pylist())
    return Counter(dict(zip(names.to_pylist(), counts.to_pylist(), strict=True)))


def _add(parts: list[_Tasks]) -> _Tasks:
    total = _Tasks(*(sum((vars(part)[name] for part in parts), start) for name, start in vars(_Tasks()).items()))
    if len(classes := total.labelled | total.true) > limits.MAX_CLASSES:
        raise too_many_classes(list(classes))
    return total
