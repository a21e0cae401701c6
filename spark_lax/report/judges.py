"""A panel's members, and which of them add nothing."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.methods.selection.panel_detection import Panel


def judge_rows(panel: Panel | None, workers: Table) -> list[dict[str, Any]]:
    """The members' rows of `workers`, the best first, each with why it `adds_nothing`, or None."""
    if panel is None or panel.effective_votes is None:
        return []
    members, copies = panel.survey.members, panel.survey.near_copies
    wanted = pa.array(members)
    found = (
        workers.parts(workers.names)
        .map(lambda rows: rows.filter(pc.is_in(rows["worker"], wanted)))
        .total(pa.concat_tables)
    )
    rows = sorted(
        found.to_pylist() if found else [],
        key=lambda row: (-(row.get("gold_accuracy") or 0), -row["votes"], row["worker"]),
    )
    kept: list[str] = []
    for row in rows:
        like = [name for name in kept if copies[members.index(name), members.index(row["worker"])]]
        is_blind = row["no_better_than_chance"] or row["always_same_answer"]
        row["adds_nothing"] = (
            f"a near copy of {like[0][:60]}" if like else "no better than chance" if is_blind else None
        )
        kept += [] if row["adds_nothing"] else [row["worker"]]
    return rows
