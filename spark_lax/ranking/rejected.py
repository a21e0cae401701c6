"""The user's rows that did not count, each with its reason."""

from functools import partial

import pyarrow as pa

from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import shards_for
from spark_lax.engines.tables import Derived, Made
from spark_lax.ranking.comparisons import Census
from spark_lax.ranking.repeats import mark_repeats
from spark_lax.ranking.rows import PairRows
from spark_lax.votes.columns import LEFT_OUT_COL, Column
from spark_lax.votes.names import unused_name
from spark_lax.votes.repeats import REPEAT

# Keeps the user's columns apart from ours while they travel together.
_THEIRS = "source "


def rejected_rows(table: Table, pair_rows: PairRows, census: Census) -> Table:
    reason = unused_name("reason", table.names)

    def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
        if not census.rejected:
            return table.engine.parts([])
        rows = parts.map(partial(_with_source, pair_rows))
        if census.rejected[REPEAT]:
            rows = mark_repeats(rows, pair_rows.counting.repeats, shards_for(census.votes + census.rejected.total()))
        return rows.map(partial(_only_rejected, reason))

    layout: dict[str, str | Column] = {name: name for name in table.names if name != LEFT_OUT_COL}
    return Derived(table, layout | {reason: Column(reason)}, pair_rows.inputs, change, keeps_rows=False)


def _with_source(pair_rows: PairRows, part: pa.Table) -> pa.Table:
    rows = pair_rows(part)
    names = [*rows.column_names, *(_THEIRS + name for name in part.column_names)]
    return pa.table([*rows.columns, *part.columns], names=names)


def _only_rejected(reason: str, rows: pa.Table) -> tuple[pa.Table, Made]:
    rows = rows.filter(rows["reason"].is_valid())
    source = {name.removeprefix(_THEIRS): rows[name] for name in rows.column_names if name.startswith(_THEIRS)}
    return pa.table(source), {reason: rows["reason"]}
