"""`rank`"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.counts import Counts
from spark_lax.core.probabilities import UNCALIBRATED
from spark_lax.core.shard import Vocabulary
from spark_lax.engines import table_of
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.files import PathLike
from spark_lax.engines.tables import Derived, Made, all_of, of_rows, presented, with_columns
from spark_lax.formats.model import ModelState, write_model
from spark_lax.methods.ranking import Ranking, as_counts, left_wins
from spark_lax.ranking.fitting import Ranked, ranked
from spark_lax.ranking.rows import PairRows
from spark_lax.steps import Steps, log
from spark_lax.votes.columns import LEFT_OUT_COL, Column
from spark_lax.votes.counting import Counting
from spark_lax.votes.names import own_name
from spark_lax.votes.text import from_text

if TYPE_CHECKING:
    from spark_lax.report.html import Page


@dataclass(frozen=True)
class RankModel:
    _engine: Engine = field(repr=False)
    _state: ModelState = field(repr=False)
    method = Ranking.name

    def predict(self, pairs: Any, *, left_col: str | None = None, right_col: str | None = None) -> Any:
        """The pairs, with the likelier `winner`, and the probability `left_wins`. An unknown item is average."""
        table, stored, counts = table_of(pairs, "pairs"), self._state.columns, self._state.counts
        assert isinstance(counts, Counts)
        rule = PairRows.of(table, {"left": left_col or stored["left"], "right": right_col or stored["right"]})
        winner, chance = (own_name(name, table.names) for name in ("winner", "left_wins"))

        def make(rows: pa.Table) -> Made:
            left, right = rule.items(rows)
            wins = left_wins(counts, left, right)
            return {winner: from_text(pc.if_else(wins >= 0.5, left, right), rule.left.type), chance: pa.array(wins)}

        layout = all_of(table) | {winner: Column(winner, rule.left.type), chance: Column(chance, pa.float64())}
        return table.engine.frame(with_columns(table, layout, rule.inputs, make))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        write_model(self._engine, self._state, path, overwrite)


class RankResult:
    """`items` and `workers` are complete, so there is nothing to release."""

    def __init__(self, table: Table, rule: PairRows, found: Ranked, summary: dict[str, Any]) -> None:
        self._table, self._rule, self._found, self.summary = table, rule, found, summary
        names = {role: getattr(rule, role).name for role in ("worker", "left", "right", "label")}
        state = ModelState(Ranking(), as_counts(*found.names, *found.point), Vocabulary(()), UNCALIBRATED, names, 0)
        self.model = RankModel(table.engine, state)

    @cached_property
    def items(self) -> Any:
        """The best first: `item`, `score` with its 95% interval from `low` to `high`, and `rank`."""
        return self._table.engine.frame(self._tables["items"])

    @cached_property
    def workers(self) -> Any:
        """`reliability` is 1 for the usual vote, and 0 for a guess. A positive `position_bias` favours the left."""
        return self._table.engine.frame(self._tables["workers"])

    @cached_property
    def rejected(self) -> Any:
        return self._table.engine.frame(self._tables["rejected"])

    @property
    def _tables(self) -> dict[str, Table]:
        table, rule, reason = self._table, self._rule, own_name("reason", self._table.names)
        assert rule.worker

        def shown(rows: pa.Table, first: Column) -> Table:
            own = of_rows(table.engine, [Column(each.name, each.type) for each in rows.schema], rows)
            names = {name: own_name(name, [first.name]) for name in own.names[1:]}
            return presented(own, {own.names[0]: first, **names}, is_sorted=False)

        def unusable(part: pa.Table) -> tuple[pa.Table, Made]:
            reasons = rule(part)["reason"]
            return part.filter(reasons.is_valid()), {reason: reasons.drop_null()}

        def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
            return parts.map(unusable) if self.summary["rows_rejected"] else table.engine.parts([])

        layout: dict[str, str | Column] = {name: name for name in table.names if name != LEFT_OUT_COL}
        return {
            "items": shown(self._found.items, Column("item", rule.left.type)),
            "workers": shown(self._found.workers, rule.worker),
            "rejected": Derived(table, layout | {reason: Column(reason)}, rule.inputs, change, keeps_rows=False),
        }

    def report(self) -> "Page":
        from spark_lax.report.ranking import ranking_sheet

        return ranking_sheet(self.summary, self._found)

    def __repr__(self) -> str:
        return "<Ranking: {items:,} items, {votes_counted:,} comparisons, {workers:,} workers>".format(**self.summary)

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


def rank(
    comparisons: Any,
    *,
    worker_col: str | None = None,
    left_col: str | None = None,
    right_col: str | None = None,
    label_col: str | None = None,
    gold: Any = None,
    abstain: Any = None,
    scratch: PathLike | None = None,
) -> RankResult:
    """A score per item, and a reliability and a position bias per worker, from `worker`, `left`, `right` and `label`.

    Args:
        comparisons: `label` is the winning item's id, "left", "right" or "tie". Every row counts, repeats too.
        gold: Known outcomes, with the columns left, right and label.
        abstain: Answers that are no votes.
    """
    table, steps = table_of(comparisons, "comparisons"), Steps()
    given = {"worker": worker_col, "left": left_col, "right": right_col, "label": label_col}
    rule, known = PairRows.of(table, given, Counting.of(abstain)), None
    if gold is not None:
        theirs = table.engine.table(gold, "gold")
        names = {role: name if (name := getattr(rule, role).name) in theirs.names else None for role in list(given)[1:]}
        gold_rule = PairRows.of(theirs, names, what="gold table")
        known = theirs.parts(gold_rule.inputs).map(gold_rule)
    with table.engine.cache(scratch) as cache, steps.step("rank", "Scoring the items"):
        found = ranked(table.parts(rule.inputs).map(rule), known, cache)
    summary = {
        "method": "bradley-terry",
        "kind": Ranking.name,
        "engine": table.engine.name,
        **found.summary,
        "notes": [],
        "timings": steps.seconds,
    }
    if lost := summary["rejected_by_reason"].get("label names neither item"):
        summary["warnings"].append(f"In {lost:,} rows the label is neither of the two items, nor tie. See rejected.")
    for warning in summary["warnings"]:
        log.warning(warning)
    return RankResult(table, rule, found, summary)
