"""`fair_crowd`, and the rule that it fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spark_lax.api.frames import AnyTable
from spark_lax.api.labelled import open_labels
from spark_lax.api.result import Result
from spark_lax.api.sessions import session_optional
from spark_lax.engines import engine_for
from spark_lax.engines.base import Engine
from spark_lax.engines.files import PathLike
from spark_lax.errors import ArgumentWarning, InputError
from spark_lax.fairness.apply import apply_rule
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.fit import fit_rule
from spark_lax.fairness.registry import criterion_named
from spark_lax.fairness.scores import Scores
from spark_lax.fairness.summaries import FairSummary
from spark_lax.formats.rule import CriterionName, FairRule, read_rule, write_rule
from spark_lax.report.display import summary_html
from spark_lax.steps import announce
from spark_lax.wording import option

_NO_PROBABILITIES = (
    "These are ratings, which give no probability of a class. Aggregate the votes without kind=, or name a column of "
    "probabilities with score_col=."
)


@dataclass(frozen=True)
class Rule:
    """A fitted rule of fairness, which `fair_crowd` and `load_rule` give.

    It holds a threshold or some offsets for each group, and no task's id or label.
    """

    _engine: Engine = field(repr=False)
    _rule: FairRule

    @property
    def criterion(self) -> CriterionName:
        """The criterion that the rule was fitted for."""
        return self._rule.criterion

    @property
    def offsets(self) -> dict[str, list[float]]:
        """Beyond parity, by group: one for each error rate, or for each class in the order of its text."""
        return dict(self._rule.offsets)

    @property
    def thresholds(self) -> dict[str, float]:
        """Under parity, by group as text: the score above which a task is positive."""
        return dict(self._rule.thresholds)

    def apply(
        self,
        labels: Result[Any] | AnyTable,
        *,
        group_col: str | Sequence[str] | None = None,
        task_col: str | Sequence[str] | None = None,
        label_col: str | None = None,
        score_col: str | None = None,
    ) -> Any:
        """Applies the rule to other tasks, on which the limit holds only up to sampling error.

        Tasks of a group that the rule does not know keep their label.

        Args:
            labels: A result or a table like the one that the rule was fitted on.
            group_col: The column of groups, or several to cross. By default, that of the fit.
            task_col: The column of task ids. By default, that of the fit.
            label_col: The column of labels. By default, that of the fit.
            score_col: The column of scores. By default, that of the fit.

        Returns:
            The table with fair labels, as `FairResult.labels` has them.

        Raises:
            InputError: A column is missing, or a score is no probability.

        Examples:
            >>> votes = sl.simulate(tasks=2000, classes=2, groups=2).votes
            >>> labels = sl.aggregate(votes, group_col="group").labels
            >>> rule = sl.fair_crowd(labels[:1000], group_col="group", epsilon=0.05, positive=1).rule
            >>> bool(rule.apply(labels[1000:])["flipped"].any())
            True
        """
        stored = self._rule.columns
        if not isinstance(labels, Result):
            task_col = task_col or stored["task_col"]
            label_col = label_col or stored["label_col"]
        labelled = open_labels(
            labels, group_col=group_col or stored["group_col"], task_col=task_col, label_col=label_col
        )
        if labelled.are_ratings and not score_col:
            raise InputError(_NO_PROBABILITIES)
        table = labelled.table
        columns = ScoreColumns.of(
            table,
            labelled.group_col,
            self._rule.positive,
            task_col=labelled.task_col,
            label_col=labelled.label_col,
            score_col=score_col or stored["score_col"],
            criterion=self.criterion,
        )
        if not columns.label:
            columns = columns.typed_as(str(stored["label_type"]))
        # The result is lazy on Spark, so a bad score is looked for now.
        checks = table.parts(columns.inputs).map(lambda rows: Scores(columns, rows).require_probabilities())
        checks.reduce(lambda _: None)
        return table.engine.frame(apply_rule(self._rule, table, columns))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes the rule as one JSON file, which `load_rule` opens.

        Args:
            path: The file to write, such as `rule.json`.
            overwrite: Whether to replace a file that is there.

        Raises:
            InputError: The path is a folder, or exists and `overwrite` is not set.

        Examples:
            >>> result = sl.aggregate(sl.simulate(tasks=300, classes=2, groups=2).votes, group_col="group")
            >>> sl.fair_crowd(result, epsilon=0.05, positive=1).rule.save("rule.json")
            >>> sl.load_rule("rule.json").criterion
            'parity'
        """
        write_rule(self._rule, self._engine.locate(path), overwrite)


@dataclass(frozen=True, repr=False)
class FairResult:
    """What `fair_crowd` returns.

    Attributes:
        labels: The table that came in, with fair labels. It gains `original_label`, `flipped`, and soft labels in
            `fair_probabilities` or, for a table of scores, `fair_score`.
        rule: The fitted rule, to save or to apply to other tasks.
        summary: The groups' rates and the gap before and after, the labels changed, and the cost in accuracy.
    """

    labels: Any
    rule: Rule
    summary: FairSummary
    _result: Result[Any] | None = None

    def training_set(self) -> Any:
        """Gives the fair labels and soft labels as flat columns, as `Result.training_set` describes.

        Raises:
            InputError: `fair_crowd` was given a table. Call `result.training_set(fair)` then.

        Examples:
            >>> result = sl.aggregate(sl.simulate(tasks=200, classes=2, groups=2).votes, group_col="group")
            >>> list(sl.fair_crowd(result, epsilon=0.05, positive=1).training_set())[:3]
            ['task', 'label', 'weight']
        """
        if self._result is None:
            raise InputError("fair_crowd was given a table. Give it the result, or call result.training_set(fair).")
        return self._result.training_set(self)

    def __repr__(self) -> str:
        summary = self.summary
        gap = "expected gap" if criterion_named(summary["criterion"]).error_rates else "gap"
        text = (
            f"{gap} {summary['gap_after']:.4f}, from {summary['gap_before']:.4f}; "
            f"{summary['flips']:,} of {summary['tasks']:,} labels changed"
        )
        measured = summary["on_gold"].get("measured_gap") if "on_gold" in summary else None
        if measured and measured["gap"] is not None:
            text = f"measured gap {measured['gap']:.4f}; {text}"
        return f"<FairResult: {text}>"

    def _repr_html_(self) -> str:
        return summary_html(repr(self), "group", self.summary["groups"], self.summary["warnings"])


def fair_crowd(
    labels: Result[Any] | AnyTable,
    *,
    group_col: str | Sequence[str] | None = None,
    epsilon: float,
    positive: Any = None,
    criterion: CriterionName = "parity",
    truth: AnyTable | None = None,
    task_col: str | Sequence[str] | None = None,
    label_col: str | None = None,
    score_col: str | None = None,
    negative: Any = None,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> FairResult:
    """Changes the labels that cost least, until the groups' rates differ by at most `epsilon`.

    Parity is FairCrowd, by Singer et al.: it maximises the expected accuracy with one threshold for each group. Equal
    opportunity and equal odds are those of Hardt, Price and Srebro (2016), with each task's probability in the place
    of its truth. Their true gap can be larger than the expected one, so they warn unless known labels confirm it.

    Args:
        labels: A result of `aggregate` whose labels are classes, or any table with one row per task and a column of
            scores or probabilities.
        group_col: The column of groups, or a list of columns to cross. By default, that of the result.
        epsilon: The largest gap to allow, from 0 to 1.
        positive: The class whose rate is limited. Only "all-classes" needs none.
        criterion: The rates to limit. "parity" is the positive rate, "opportunity" the expected true positive rate,
            "odds" the expected false positive rate too, and "all-classes" the rate of every class.
        truth: A table of known labels, on which the summary's `on_gold` measures error rates. They are in no fit.
        task_col: The column of task ids, or several that name a task. By default, that of `aggregate`, or `task`.
        label_col: The column of labels. By default it is that of `aggregate`, or `label`. A table of scores needs none.
        score_col: The column of P(positive). By default that comes from `probabilities`, or else from a column
            `score`, provided that it agrees with the labels.
        negative: What a positive label turns into where `probabilities` does not say.
        seed: Decides among tasks whose scores are equal.
        scratch: On Spark, a folder for working copies, where the cache cannot be used.

    Returns:
        The fair labels, the rule and a summary.

    Raises:
        InputError: A column is missing, a task has two rows, a score is no probability of `positive`, there are
            fewer than two groups, or `positive` is no class.

    Examples:
        >>> votes = sl.simulate(tasks=1000, classes=2, groups=2).votes
        >>> result = sl.aggregate(votes, group_col="group")
        >>> fair = sl.fair_crowd(result, epsilon=0.05, positive=1)
        >>> fair.summary["gap_after"] <= 0.05 < fair.summary["gap_before"]
        True
        >>> int(fair.labels["flipped"].sum()) == fair.summary["flips"]
        True
    """
    labelled = open_labels(labels, group_col=group_col, task_col=task_col, label_col=label_col)
    if labelled.are_ratings and not score_col:
        raise InputError(_NO_PROBABILITIES)
    table = labelled.table
    engine = table.engine
    columns = ScoreColumns.of(
        table,
        labelled.group_col,
        positive,
        task_col=labelled.task_col,
        label_col=labelled.label_col,
        score_col=score_col,
        criterion=criterion,
    )
    rule, summary = fit_rule(
        table,
        columns,
        epsilon,
        criterion=criterion,
        negative=negative,
        truth=None if truth is None else engine.table(truth, "truth"),
        learnt_by_group=labelled.learnt_by_group,
        seed=seed,
        scratch=scratch,
    )
    if not criterion_named(criterion).has_positive_class:
        unused = {"positive": positive, "negative": negative, "truth": truth}
        summary["warnings"] += announce(
            ArgumentWarning(f"{option(name)} has no effect on {criterion}, which has no positive class.")
            for name, value in unused.items()
            if value is not None
        )
    return FairResult(
        labels=engine.frame(apply_rule(rule, table, columns)),
        rule=Rule(engine, rule),
        summary=summary,
        _result=labels if isinstance(labels, Result) else None,
    )


@session_optional
def load_rule(spark: Any, path: PathLike) -> Rule:
    """Opens a rule that `Rule.save` wrote, in this or any earlier release.

    Args:
        spark: A Spark session, through which the path is read. It can be left out: `load_rule(path)`.
        path: The rule's JSON file.

    Returns:
        The rule, which applies to any kind of table.

    Raises:
        InputError: The file is missing or damaged, or was written by a later release.

    Examples:
        >>> labels = sl.aggregate(sl.simulate(tasks=300, classes=2, groups=2).votes, group_col="group").labels
        >>> rule = sl.fair_crowd(labels, group_col="group", epsilon=0.05, positive=1).rule
        >>> rule.save("rule.json")
        >>> sl.load_rule("rule.json").thresholds == rule.thresholds
        True
    """
    engine = engine_for(spark)
    return Rule(engine, read_rule(engine.locate(path)))
