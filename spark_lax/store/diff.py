"""Which labels differ between two states of a store."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import positions, taken, whole
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Computed, Derived
from spark_lax.fairness.flipping import fair_label
from spark_lax.formats.rule import Cuts
from spark_lax.formats.store import numbers_in
from spark_lax.store import contents, fair_sums
from spark_lax.store.snapshot import Snapshot
from spark_lax.votes.columns import Column

_NAMES = ["task", "old_label", "new_label"]


def rows_since(then: Snapshot, now: Snapshot) -> Table | None:
    """The newest row of each task that was decided since; None if other tasks may read differently too."""
    earlier, later = (numbers_in(each.state["batches"]) for each in (then, now))
    is_alike = all(then.state[name] == now.state[name] for name in ("rule", "columns"))
    if not is_alike or later[: len(earlier)] != earlier or not then.fits(now.base):
        return None
    segments = [number for number in now.own_segments if number > earlier[-1]]
    return now.engine.newest(now.read("labels", segments, commit=(earlier[-1] + 1, None)), "task", "commit")


def changes_between(then: Snapshot | None, now: Snapshot) -> Table:
    """Under our names, as text. `then` is None for an empty store."""
    engine, rules = now.engine, [each.rule if each else None for each in (then, now)]
    new = rows_since(then, now) if then else None
    old = contents.label_rows(then, None if new is None else Derived(new, {"task": "task"})) if then else None
    new = contents.label_rows(now) if new is None else new
    before, after = (
        table.parts(fair_sums.INPUTS if rule else ["task", "label"]) if table else None
        for table, rule in zip((old, new), rules, strict=True)
    )
    assert after
    parts = changes_among(before, after, shards_for(2 * now.state["tasks"]), *rules)
    return Computed(engine, list(map(Column, _NAMES)), lambda _: parts)


def changes_among(
    old: Parts[pa.Table] | None, new: Parts[pa.Table], shards: int, old_rule: Cuts | None, new_rule: Cuts | None
) -> Parts[pa.Table]:
    """A task that is missing from either has no label there."""
    sides = {"old": old and old.map(partial(_shown, old_rule)), "new": new.map(partial(_shown, new_rule))}
    return grouped("task", shards, 0, None, **sides).map(_differences)


def _shown(rule: Cuts | None, rows: pa.Table) -> pa.Table:
    rows = rows.filter(rows["label"].is_valid())
    label = fair_label(rule, fair_sums.score_columns(rule.positive), rows) if rule and len(rows) else rows["label"]
    return pa.table({"task": rows["task"], "label": label})


def _differences(group: tuple[int, Sides]) -> pa.Table:
    nothing = pa.table(dict.fromkeys(("task", "label"), pa.array([], pa.string())))
    sides = [group[1].get(name, nothing) for name in ("old", "new")]
    tasks = pa.concat_arrays([whole(each["task"]) for each in sides]).unique()
    old, new = (taken(each["label"], positions(tasks, each["task"])) for each in sides)
    return pa.table([tasks, old, new], _NAMES).filter(pc.not_equal(old, new).fill_null(True))
