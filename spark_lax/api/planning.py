"""What `plan` returns, for a result and for a store."""

from dataclasses import dataclass, field
from typing import Any

from spark_lax.api.saving import Contents, Destination, OutputFormat
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.planning.planner import PlanSummary, plan_votes
from spark_lax.planning.state import VotingState
from spark_lax.steps import announce


@dataclass(frozen=True, repr=False)
class Plan:
    """The votes to buy next, and what to expect of them.

    Attributes:
        votes: What `next_votes` returns: a row for each vote, the best first.
        summary: The forecast in all, and why the plan stopped where it did.
    """

    votes: Any
    summary: PlanSummary
    _table: Table = field(repr=False)

    def save(
        self, folder: PathLike | Destination, *, format: OutputFormat = "parquet", overwrite: bool = False
    ) -> None:
        """Writes the folder that `spark-lax plan` writes: `plan/` and `summary.json`.

        Args:
            folder: The folder to write.
            format: The format of the table.
            overwrite: Whether to replace earlier output in the folder.

        Raises:
            InputError: The folder holds output already.

        Examples:
            >>> sl.aggregate(sl.simulate(tasks=200).votes).plan(20).save("next", format="csv")
            >>> sorted(os.listdir("next"))
            ['plan', 'summary.json']
        """
        contents = Contents(tables={"plan": self._table}, summary=self.summary, ordered=("plan",))
        Destination.of(self._table.engine, folder, format, overwrite).write(contents)

    def __repr__(self) -> str:
        text = "<Plan: {votes_planned:,} votes on {tasks_planned:,} tasks, expected gain {expected_gain:,.1f}>"
        return text.format(**self.summary)


def make_plan(
    state: VotingState, budget: int, available: Any, confidence: float | None, min_gain: float | None
) -> Plan:
    table, summary, warnings = plan_votes(state, budget, available, confidence, min_gain)
    summary["warnings"] = announce(warnings)
    return Plan(state.engine.frame(table), summary, table)
