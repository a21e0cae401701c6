"""What rules do to the tasks whose truth is known."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.answers.single import one_per_task
from spark_lax.core.arrays import mask, positions, summed_by, taken
from spark_lax.core.intervals import share_interval
from spark_lax.engines.base import Parts, RunCache, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.fairness.flipping import fair_label
from spark_lax.fairness.scores import ScoreColumns, Scores
from spark_lax.fitting.sharding import known_rows
from spark_lax.formats.rule import Cuts
from spark_lax.tables.labels import WITHOUT_GOLD
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.gold_marks import gold_mark, is_marked
from spark_lax.votes.text import as_text, from_text

_KEY, _TRUTH = "\0task", "\0truth"
_SUMS = ("tasks", "true", "hits", "false_alarms", "right_before")


def known_tasks(
    labels: Table, columns: ScoreColumns, truth: Table | None, size: int, cache: RunCache
) -> Parts[pa.Table] | None:
    """Their rows, with the truth. A task that the run had as gold counts as its votes alone had it, or not at all."""
    mark = gold_mark(labels, columns.label)
    opinion = (
        WITHOUT_GOLD if mark and WITHOUT_GOLD in labels.names and columns.probabilities and not columns.score else None
    )
    if truth is None and not (opinion and pa.types.is_map(labels.column(opinion).type)):
        return None
    rows = labels.parts([*columns.inputs, *filter(None, [mark, opinion])])
    if truth is None:
        return cache.hold(rows.map(partial(_as_voted, columns)))
    keyed = rows.map(lambda part: part.filter(pc.invert(is_marked(part, mark))).select(columns.inputs))
    keyed = keyed.map(lambda part: part.append_column(_KEY, as_text(part[columns.task.name])))
    known = known_rows(truth, "truth", VoteColumns(columns.task, columns.task, columns.new_label))
    sides = grouped(
        _KEY, shards_for(size), labels=keyed, truth=known.map(lambda part: part.rename_columns([_KEY, "gold"]))
    )
    return cache.hold(sides.flat_map(_joined))


def measured(known: Parts[pa.Table], columns: ScoreColumns, rules: Sequence[Cuts]) -> list[dict[str, Any]]:
    """For each rule: what it costs in accuracy, positive against the rest;
    and each group's error rates, with intervals.
    """
    sums = known.map(partial(_sums, columns, rules)).total(_add)
    rows = [] if sums is None else sums.sort_by("group").to_pylist()
    return [
        _outcome([row for row in rows if row["rule"] == at and row["group"] is not None]) for at in range(len(rules))
    ]


def _as_voted(columns: ScoreColumns, rows: pa.Table) -> pa.Table:
    assert columns.label
    assert columns.probabilities
    rows = rows.filter(rows[WITHOUT_GOLD].is_valid())
    own = {name: rows[name] for name in columns.inputs} | {columns.probabilities.name: rows[WITHOUT_GOLD]}
    scores = Scores(columns, pa.table(own))
    label = pc.if_else(scores.value > 0.5, columns.positive, scores.runner_up())
    return pa.table(own | {columns.label.name: from_text(label, columns.label.type), _TRUTH: scores.label})


def _joined(group: tuple[int, Sides]) -> list[pa.Table]:
    if len(sides := group[1]) < 2:
        return []
    truth, rows = one_per_task(sides["truth"].rename_columns(["task", "gold"]), "truth"), sides["labels"]
    known = taken(truth["gold"], positions(rows[_KEY], truth["task"]))
    return [rows.append_column(_TRUTH, known).filter(known.is_valid())]


def _sums(columns: ScoreColumns, rules: Sequence[Cuts], rows: pa.Table) -> pa.Table:
    scores, true, tables = Scores(columns, rows), mask(pc.equal(rows[_TRUTH], columns.positive)), []
    for at, rule in enumerate(rules):
        says = mask(pc.equal(as_text(fair_label(rule, columns, rows)), columns.positive)) if len(rows) else true
        sums = [np.ones(len(rows)), true, says & true, says & ~true, scores.was_positive == true]
        tables.append(
            pa.table(
                [np.full(len(rows), at), scores.group, *(each.astype(np.int64) for each in sums)],
                ["rule", "group", *_SUMS],
            )
        )
    return _add(tables)


def _add(parts: list[pa.Table]) -> pa.Table:
    return summed_by(pa.concat_tables(parts), ["rule", "group"], _SUMS)


def _outcome(rows: list[dict[str, Any]]) -> dict[str, Any]:
    def rate(name: str, successes: int, trials: int) -> dict[str, float | None]:
        values = (successes / trials, *share_interval(successes, trials)) if trials else (None,) * 3
        return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))

    total = {name: sum(row[name] for row in rows) for name in _SUMS}
    right = total["hits"] + total["tasks"] - total["true"] - total["false_alarms"]
    groups = {
        row["group"]: {"tasks": row["tasks"], "positives": row["true"]}
        | rate("true_positive_rate", row["hits"], row["true"])
        | rate("false_positive_rate", row["false_alarms"], row["tasks"] - row["true"])
        for row in rows
    }
    return {
        "tasks": total["tasks"],
        "accuracy_cost": (total["right_before"] - right) / total["tasks"] if rows else None,
        "groups": groups,
    }
