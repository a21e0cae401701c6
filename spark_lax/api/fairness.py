"""`fair_crowd`, and the rule that it fits."""

from dataclasses import dataclass, field
from typing import Any

from spark_lax.api.sessions import session_optional
from spark_lax.engines import engine_for, table_of
from spark_lax.engines.base import Engine
from spark_lax.engines.files import PathLike
from spark_lax.fairness.fair_labels import fit_rule
from spark_lax.fairness.flipping import applied
from spark_lax.fairness.scores import ScoreColumns, Scores
from spark_lax.formats.rule import PARITY, Cuts, read_rule, write_rule
from spark_lax.report.display import summary_html
from spark_lax.tables.crossing import crossed, crossed_name


@dataclass(frozen=True)
class Rule:
    _engine: Engine = field(repr=False)
    _cuts: Cuts

    @property
    def criterion(self) -> str:
        return self._cuts.criterion

    @property
    def offsets(self) -> dict[str, list[float]]:
        """Beyond parity, by group: one for each error rate, or for each class in the order of its text."""
        return dict(self._cuts.offsets)

    @property
    def thresholds(self) -> dict[str, float]:
        """By group, as text."""
        return dict(self._cuts.thresholds)

    def apply(
        self,
        labels: Any,
        *,
        group_col: str | None = None,
        task_col: str | None = None,
        label_col: str | None = None,
        score_col: str | None = None,
    ) -> Any:
        """On new tasks the gap holds only up to sampling error. Tasks of an unknown group keep their label."""
        given = {"group_col": group_col, "task_col": task_col, "label_col": label_col, "score_col": score_col}
        names: dict[str, Any] = {name: value or self._cuts.columns[name] for name, value in given.items()}
        names["group_col"] = crossed_name(names["group_col"])
        table = crossed(table_of(labels, "labels"), names["group_col"])
        columns = ScoreColumns.of(table, positive=self._cuts.positive, criterion=self.criterion, **names)
        if not columns.label:
            columns = columns.typed_as(str(self._cuts.columns["label_type"]))
        table.parts(columns.inputs).map(lambda rows: Scores(columns, rows).require_probabilities()).total(
            lambda _: None
        )
        return table.engine.frame(applied(self._cuts, table, columns))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """As one JSON file."""
        write_rule(self._cuts, self._engine.locate(path), overwrite)


@dataclass(frozen=True, repr=False)
class FairResult:
    labels: Any
    rule: Rule
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return "<FairResult: gap {gap_after:.4f}, from {gap_before:.4f}; {flips:,} of {tasks:,} labels changed>".format(
            **self.summary
        )

    def _repr_html_(self) -> str:
        return summary_html(repr(self), "group", self.summary["groups"], self.summary["warnings"])


def fair_crowd(
    labels: Any,
    *,
    group_col: Any,
    epsilon: float,
    positive: Any = None,
    criterion: str = PARITY,
    truth: Any = None,
    task_col: str | None = None,
    label_col: str | None = None,
    score_col: str | None = None,
    negative: Any = None,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> FairResult:
    """Labels whose rates differ between groups by at most `epsilon`, at the least expected cost.

    Args:
        labels: `result.labels`, or any table with one row per task and a column of scores.
        group_col: A column, or a list of columns to cross.
        criterion: The rates: "parity" the positive one, "opportunity" the expected true positive rate, "odds" the
            expected false positive rate too, and "all-classes" that of every class.
        truth: Known labels, on which the summary's `on_gold` measures the error rates. They are in no fit.
        score_col: P(positive). By default it comes from `probabilities`, or else from a column `score`.
        negative: What a positive label turns into where `probabilities` does not say.
    """
    table = crossed(table_of(labels, "labels"), group_col := crossed_name(group_col))
    columns = ScoreColumns.of(table, group_col, positive, task_col, label_col, score_col, criterion=criterion)
    known = None if truth is None else table.engine.table(truth, "truth")
    cuts, summary = fit_rule(table, columns, epsilon, negative, seed, scratch, criterion=criterion, truth=known)
    return FairResult(table.engine.frame(applied(cuts, table, columns)), Rule(table.engine, cuts), summary)


@session_optional
def load_rule(spark: Any, path: PathLike) -> Rule:
    """Opens what `fair.rule.save` wrote. The session can be left out: `load_rule(path)`."""
    engine = engine_for(spark)
    return Rule(engine, read_rule(engine.locate(path)))
