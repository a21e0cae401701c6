"""A panel's members, and which of them add little."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.methods.selection.panel_detection import Panel
from spark_lax.report.tables import Rows, to_rows


def gather_judges(panel: Panel | None, workers: Table) -> Rows:
    """The members' rows of `workers`, the best first. Each has in `adds_little` the reason why it does, or None."""
    if panel is None or panel.effective_votes is None:
        return []
    members = panel.pattern.members
    member_ids = pa.array(members)
    of_members = workers.parts(workers.names).map(lambda rows: rows.filter(pc.is_in(rows["worker"], member_ids)))
    judges = sorted(to_rows(of_members.reduce(pa.concat_tables)), key=_best_first)
    useful: list[str] = []
    for judge in judges:
        is_copy_of = panel.pattern.near_copies[:, members.index(judge["worker"])]
        originals = [name for name in useful if is_copy_of[members.index(name)]]
        if originals:
            judge["adds_little"] = f"a near copy of {originals[0][:60]}"
        elif judge["no_better_than_chance"] or judge["always_same_answer"]:
            judge["adds_little"] = "no better than chance"
        else:
            judge["adds_little"] = None
            useful.append(judge["worker"])
    return judges


def _best_first(judge: dict[str, Any]) -> tuple[float, float, str]:
    return -(judge.get("gold_accuracy") or 0), -round(judge["accuracy"] or 0, 9), judge["worker"]
