"""Sets, numbers and rankings against the truth."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.answers import multi, numeric
from spark_lax.answers.single import one_per_task
from spark_lax.core.arrays import NONE, numbers, positions, taken, whole
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.errors import InputError
from spark_lax.fitting.known_numbers import with_decimal_points
from spark_lax.fitting.scoring import class_scores, no_truth_matches, only_gold
from spark_lax.methods.kinds.base import Kind, add_counters
from spark_lax.votes import names
from spark_lax.votes.columns import Column
from spark_lax.votes.gold_marks import gold_mark, is_marked
from spark_lax.votes.rows import KnownLabels
from spark_lax.votes.text import as_text

_BOUNDS = ("low", "high")


def kind_scores(kind: Any, labels: Table, task: Column, label: Column, truth: Table) -> dict[str, Any]:
    known = KnownLabels.of(truth, "truth", task, label, kind.texts)
    truths = truth.parts(known.inputs).map(known)
    if not kind.takes_lists and not getattr(kind, "order", None) and truth.column(known.label).is_text:
        truths = with_decimal_points(truths, kind.decimal)
    pairs = _paired(kind, labels, task, label, truths, truth.count())
    texts = pairs.map(lambda each: pa.concat_arrays([whole(each[0][name]).unique() for name in ("label", "truth")]))
    measure: Callable[[pa.Table], Counter[Any]]
    if kind.takes_lists:
        found = texts.map(multi.separators_in).total(add_counters) or Counter()
        measure = partial(_of_sets, kind.label_separator or multi.separator_for(found))
    elif order := getattr(kind, "order", None):
        measure = partial(_of_numbers, partial(numeric.steps_of, order=order))
    else:
        measure = partial(_of_numbers, partial(numeric.values_of, decimal=None))
    sums = pairs.map(lambda each: add_counters([measure(each[0]), each[1]])).total(add_counters) or Counter()
    if not (tasks := sums["tasks"]):
        raise only_gold(sums["gold"]) if sums["gold"] else no_truth_matches()
    scores: dict[str, Any] = {"tasks": tasks, "truths_without_label": sums["unlabelled"], "gold_left_out": sums["gold"]}
    if kind.takes_lists:
        return scores | _set_scores(sums)
    scores |= {
        "mean_absolute_error": sums["absolute"] / tasks,
        "root_mean_square_error": (sums["squared"] / tasks) ** 0.5,
    }
    scores |= {
        "bias": sums["error"] / tasks,
        "coverage": sums["covered"] / sums["bounded"] if sums["bounded"] else None,
    }
    return scores | ({"accuracy": sums["exact"] / tasks} if kind.name == "ordinal" else {})


def rank_scores(items: Table, truth: Table) -> dict[str, Any]:
    found, true = _scores_by_item(items, "labels"), _scores_by_item(truth, "truth table")
    both = pd.concat([found, true], axis=1).dropna()
    if len(both) < 2:
        raise InputError("Fewer than two items have both a score and a truth. Check that both spell their items alike.")
    ranks = both.rank()
    spearman = None if ranks.nunique().min() < 2 else float(ranks.corr().iloc[0, 1])
    return {"items": len(both), "truths_without_label": int(true.count()) - len(both), "spearman": spearman}


def _scores_by_item(table: Table, what: str) -> pd.Series:
    if table.count() > limits.MAX_ITEMS:
        raise InputError(f"The {what} has more than {limits.MAX_ITEMS:,} rows. Give one for each item.")
    wanted = [names.named(table.names, name, f"{name}_col", what) for name in ("item", "score")]
    rows = table.parts(wanted).total(pa.concat_tables)
    if rows is None:
        return pd.Series([], dtype=float)
    rows = one_per_task(pa.table({"task": as_text(rows.column(0)), "gold": numeric.texts_of(rows.column(1))}), "score")
    return pd.Series(numbers(numeric.values_of(whole(rows["gold"]), None)), rows["task"].to_pylist())


def _paired(
    kind: Kind, labels: Table, task: Column, label: Column, truths: Parts[pa.Table], size: int
) -> Parts[tuple[pa.Table, Counter[Any]]]:
    mark = gold_mark(labels, label)
    bounds = [name for name in _BOUNDS if set(_BOUNDS) <= set(labels.names) and not kind.takes_lists]

    def given(rows: pa.Table) -> pa.Table:
        texts = {
            ours: kind.texts(rows[name]) for ours, name in (("label", label.name), *zip(bounds, bounds, strict=True))
        }
        return pa.table({"task": as_text(rows[task.name]), "is_gold": is_marked(rows, mark), **texts})

    own = labels.parts(list(dict.fromkeys(filter(None, [task.name, label.name, mark, *bounds])))).map(given)
    sides = grouped("task", shards_for(labels.count() + size), labels=own, truth=truths)
    return sides.flat_map(_joined)


def _joined(group: tuple[int, Sides]) -> list[tuple[pa.Table, Counter[Any]]]:
    if "truth" not in (sides := group[1]):
        return []
    truth = one_per_task(sides["truth"], "truth")
    nothing = pa.array([], pa.string())
    labels = sides.get("labels", pa.table({"task": nothing, "label": nothing, "is_gold": pa.array([], pa.bool_())}))
    at = positions(labels["task"], truth["task"])
    for repeated in np.flatnonzero(np.bincount(at[at != NONE]) > 1)[:1]:
        raise InputError(
            f"Task '{truth['task'][repeated]}' has several labels. Evaluate the labels of a run, not its votes."
        )
    both = labels.append_column("truth", taken(truth["gold"], at)).filter(
        pc.and_(labels["label"].is_valid(), at != NONE)
    )
    pairs = both.filter(pc.invert(both["is_gold"]))
    return [(pairs, Counter(tasks=len(pairs), unlabelled=len(truth) - len(both), gold=len(both) - len(pairs)))]


def _of_numbers(read: Callable[[pa.Array], pa.Array], pairs: pa.Table) -> Counter[Any]:
    label, truth = (numbers(read(whole(pairs[name]))) for name in ("label", "truth"))
    error = label - truth
    sums = {
        "error": error.sum(),
        "absolute": np.abs(error).sum(),
        "squared": error @ error,
        "exact": np.sum(error == 0),
    }
    if "low" in pairs.column_names:
        pairs = pairs.drop_null()
        low, high, truth = (numbers(read(whole(pairs[name]))) for name in (*_BOUNDS, "truth"))
        sums |= {"bounded": len(pairs), "covered": np.sum((low <= truth) & (truth <= high))}
    return Counter({name: float(each) for name, each in sums.items()})


def _of_sets(separator: str, pairs: pa.Table) -> Counter[Any]:
    """By ("right", "labelled" or "true", class)."""
    (task, names), (true_task, true_names) = (multi.split(whole(pairs[name]), separator) for name in ("label", "truth"))
    classes = pa.concat_arrays([names, true_names]).unique()
    multi.require_few_classes(classes.to_pylist())
    count = max(len(classes), 1)
    labelled, true = (
        np.unique(at.astype(np.int64) * count + positions(each, classes))
        for at, each in ((task, names), (true_task, true_names))
    )
    sums: Counter[Any] = Counter(exact=len(pairs) - len(np.unique(np.setxor1d(labelled, true) // count)))
    for what, cells in (("right", np.intersect1d(labelled, true)), ("labelled", labelled), ("true", true)):
        sums.update(
            {
                (what, name): size
                for name, size in zip(
                    classes.to_pylist(), np.bincount(cells % count, minlength=count).tolist(), strict=False
                )
            }
        )
    return sums


def _set_scores(sums: Counter[Any]) -> dict[str, Any]:
    classes = sorted({key[1] for key in sums if isinstance(key, tuple)})
    counts = {name: [sums[what, name] for what in ("right", "labelled", "true")] for name in classes}
    per_class = {name: class_scores(*each) for name, each in counts.items()}
    micro = class_scores(*(sum(each[at] for each in counts.values()) for at in range(3)))
    macro = sum(each["f1"] for each in per_class.values()) / len(classes) if classes else None
    scores = {"micro_f1": micro["f1"], "macro_f1": macro, "precision": micro["precision"], "recall": micro["recall"]}
    return {"accuracy": sums["exact"] / sums["tasks"], **scores, "classes": per_class}
