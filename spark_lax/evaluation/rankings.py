"""A ranking against true scores."""

from typing import Any

import pandas as pd
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import combine_chunks, to_numpy
from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.kinds.numbers import parsing
from spark_lax.votes import names
from spark_lax.votes.task_values import one_per_task
from spark_lax.votes.text import as_text


def score_ranking(items: Table, truth: Table) -> dict[str, Any]:
    """Both tables have the columns `item` and `score`."""
    true_scores = _scores_by_item(truth, "truth table")
    both = pd.concat([_scores_by_item(items, "labels"), true_scores], axis=1).dropna()
    if len(both) < 2:
        raise InputError("Fewer than two items have both a score and a truth. Check that both spell their items alike.")
    ranks = both.rank()
    spearman = None if ranks.nunique().min() < 2 else float(ranks.corr().iloc[0, 1])
    return {"items": len(both), "truths_without_label": int(true_scores.count()) - len(both), "spearman": spearman}


def _scores_by_item(table: Table, what: str) -> pd.Series:
    if table.count() > limits.MAX_ITEMS:
        raise InputError(f"The {what} has more than {limits.MAX_ITEMS:,} rows. Give one for each item.")
    item, score = (names.named(table.names, name, f"{name}_col", what) for name in ("item", "score"))
    rows = table.parts([item, score]).reduce(pa.concat_tables)
    if rows is None:
        return pd.Series([], dtype=float)
    rows = one_per_task(pa.table({"task": as_text(rows[item]), "gold": parsing.texts_of(rows[score])}), "score")
    return pd.Series(to_numpy(parsing.values_of(combine_chunks(rows["gold"]), None)), rows["task"].to_pylist())
