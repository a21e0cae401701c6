"""`rank`, and what it returns."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypedDict, Unpack, cast, overload

import numpy as np
import pyarrow as pa

from spark_lax.api.arguments import Repeats
from spark_lax.api.frames import AnyTable, ArrowStream, Frame
from spark_lax.api.rank_model import RankModel
from spark_lax.api.saving import Contents, Destination, OutputFormat
from spark_lax.core.arrays import combine_chunks, to_numpy
from spark_lax.core.counts import CELLS, tally
from spark_lax.core.probabilities import UNCALIBRATED
from spark_lax.core.shard import Vocabulary
from spark_lax.engines import table_of
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import PathLike
from spark_lax.engines.grouping import shards_for
from spark_lax.engines.tables import of_rows
from spark_lax.errors import ArgumentWarning, InputWarning, SparkLaxWarning
from spark_lax.formats.model import ModelState
from spark_lax.methods.ranking import Ranking as StoredRanking
from spark_lax.methods.ranking import as_counts
from spark_lax.ranking.comparisons import run_on_comparisons
from spark_lax.ranking.fitting import FittedRanking, fit_ranking
from spark_lax.ranking.rejected import rejected_rows
from spark_lax.ranking.repeats import mark_repeats
from spark_lax.ranking.rows import NEITHER_ITEM, PairRows, can_hold
from spark_lax.sharding.change_feeds import refuse_change_feed
from spark_lax.sharding.checks import workers_spelled_twice
from spark_lax.sharding.naming import under_user_names
from spark_lax.steps import Steps, announce
from spark_lax.votes.columns import Column
from spark_lax.votes.counting import EXCLUDED, Counting, texts_in
from spark_lax.wording import counted, listed, no_effect, option

if TYPE_CHECKING:
    from spark_lax.report.html import Page


class RankingSummary(TypedDict):
    """The counts and the messages of a ranking. `tasks` is None where no column names them."""

    # The method, the kind of answer, and "memory" or "spark".
    method: str
    kind: str
    engine: str
    # What was counted.
    items: int
    workers: int
    tasks: int | None
    # The comparisons that neither item won.
    ties: int
    # The connected components of the items. Scores can be compared only within one.
    pieces: int
    # The rows that were read: those that counted, and those that are in `rejected`, also by reason.
    rows_in: int
    votes_counted: int
    rows_rejected: int
    rejected_by_reason: dict[str, int]
    # The comparisons with a known outcome, and whether they corrected the scores.
    gold_comparisons: int
    corrected_by_gold: bool
    # The passes of the fit, and whether it came to rest.
    iterations: int
    converged: bool
    # What the run decided or inferred, and the text of each warning.
    notes: list[str]
    warnings: list[str]
    # Seconds, by step.
    timings: dict[str, float]


class RankArguments(TypedDict, total=False):
    task_col: str | Sequence[str] | None
    worker_col: str | None
    left_col: str | None
    right_col: str | None
    label_col: str | None
    time_col: str | None
    gold: AnyTable | None
    tie_label: Any
    abstain: Any
    exclude: Any
    repeats: Repeats
    scratch: PathLike | None


class Ranking(Generic[Frame]):
    """The result of `rank`. Its tables are frames of the kind that was given, and it holds nothing on Spark.

    Attributes:
        summary: Counts, notes and warnings.
        model: The scores, to save and to predict with.
    """

    def __init__(self, table: Table, rows: PairRows, fitted: FittedRanking, summary: RankingSummary) -> None:
        self._table = table
        self._rows = rows
        self._fitted = fitted
        self.summary = summary
        self.model = RankModel(table.engine, _model_state(rows, fitted))

    @cached_property
    def items(self) -> Frame:
        """The best first: `item`, `score` from `low` to `high`, and `rank` from `rank_low` to `rank_high`."""
        return cast(Frame, self._table.engine.frame(self._tables["items"]))

    @cached_property
    def pairs(self) -> Frame:
        """The `win_rate` of each `item` against each `other` that it met, from `low` to `high`. A tie is half a win."""
        return cast(Frame, self._table.engine.frame(self._tables["pairs"]))

    @cached_property
    def workers(self) -> Frame:
        """Each worker's `reliability`, `position_bias` and, with tasks, `contradiction_rate` between the two orders."""
        return cast(Frame, self._table.engine.frame(self._tables["workers"]))

    @cached_property
    def rejected(self) -> Frame:
        """The rows that did not count, each with its `reason`."""
        return cast(Frame, self._table.engine.frame(self._tables["rejected"]))

    def report(self) -> "Page":
        """Returns a page with the findings, charts and tables. Its `html` is one self-contained file."""
        from spark_lax.report.ranking import ranking_report

        return ranking_report(self.summary, self._fitted)

    def save(
        self,
        folder: PathLike | Destination,
        *,
        format: OutputFormat = "parquet",
        overwrite: bool = False,
        report: bool = True,
    ) -> RankingSummary:
        """Writes the folder that `spark-lax rank` writes: the four tables, the model, the summary and the report.

        Args:
            folder: The folder to write.
            format: The format of the tables.
            overwrite: Whether to replace earlier output in the folder. Other files there are left alone.
            report: Whether to write the report.

        Returns:
            The summary as it was written.

        Raises:
            InputError: The folder holds output already, or the driver and the executors do not both see it.

        Examples:
            >>> verdicts = pd.DataFrame({"left": ["x", "y"], "right": ["y", "x"], "label": "tie"})
            >>> _ = sl.rank(verdicts).save("out", report=False)
            >>> sorted(os.listdir("out"))
            ['items', 'model', 'pairs', 'rejected', 'summary.json', 'workers']
        """
        contents = Contents(
            tables=self._tables,
            summary=self.summary,
            saveables={"model": self.model},
            make_report=self.report if report else None,
            ordered=("items", "pairs"),
        )
        return cast(RankingSummary, Destination.of(self._table.engine, folder, format, overwrite).write(contents))

    @property
    def _tables(self) -> dict[str, Table]:
        fitted = self._fitted
        left_type = self._rows.sides.left.type
        item = Column("item", left_type if can_hold(left_type, fitted.census.items) else pa.string())
        return {
            "items": self._presented(fitted.items, {"item": item}),
            "pairs": self._presented(fitted.pairs, {"item": item, "other": item.named("other")}),
            "workers": self._presented(fitted.workers, {"worker": self._rows.worker or Column("worker")}),
            "rejected": rejected_rows(self._table, self._rows, fitted.census),
        }

    def _presented(self, rows: pa.Table, ids: dict[str, Column]) -> Table:
        table = of_rows(self._table.engine, [Column(column.name, column.type) for column in rows.schema], rows)
        return under_user_names(table, ids, is_sorted=False)

    def __repr__(self) -> str:
        return "<Ranking: {items:,} items, {votes_counted:,} comparisons, {workers:,} workers>".format(**self.summary)

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


@overload
def rank(comparisons: Frame, **arguments: Unpack[RankArguments]) -> Ranking[Frame]: ...
@overload
def rank(comparisons: ArrowStream | Table, **arguments: Unpack[RankArguments]) -> Ranking[pa.Table]: ...
def rank(
    comparisons: AnyTable,
    *,
    task_col: str | Sequence[str] | None = None,
    worker_col: str | None = None,
    left_col: str | None = None,
    right_col: str | None = None,
    label_col: str | None = None,
    time_col: str | None = None,
    gold: AnyTable | None = None,
    tie_label: Any = None,
    abstain: Any = None,
    exclude: Any = None,
    repeats: Repeats = "all",
    scratch: PathLike | None = None,
) -> Ranking[Any]:
    """Scores and ranks items, such as language models, from verdicts on which of two is better.

    The model is Bradley and Terry's (1952), with a reliability (Chen et al. 2013) and a position bias for each worker.
    Intervals are at 95%. With a column of tasks, the task is the unit of sampling, so that more verdicts on the same
    prompts do not pass for more evidence. See docs/ranking.md.

    Args:
        comparisons: A table with a row for each verdict.
        task_col: The column of prompts, or several that name one together. By default, one named task, task_id,
            prompt_id, question_id or prompt. With none, or with `[]`, each row counts as independent.
        worker_col: The column of workers or judges. By default, one with a usual name; with none, there is one worker.
        left_col: The column of the items that were shown first. By default left, model_a, item_a or option_a.
        right_col: The column of the items that were shown second.
        label_col: The column of verdicts: the winner's id, "left", "right" or "tie". By default label or winner.
        time_col: The column of times, for `repeats`.
        gold: A table of true outcomes on a random sample of the comparisons, with left, right, label and any task.
            From 20 outcomes, and 5 for each item, it removes the workers' bias. Fewer count as five votes each.
        tie_label: One or several more verdicts that mean a tie.
        abstain: One or several verdicts that are no votes.
        exclude: Workers whose verdicts do not count.
        repeats: Which count of a worker's verdicts on one task with the same sides: "all", the "latest" or the "first".
        scratch: A path for intermediate files, where Spark may not cache.

    Returns:
        A `Ranking`, with `items`, `pairs`, `workers`, `rejected`, `summary`, `model` and `report()`.

    Raises:
        InputError: A column is missing, no row is a usable comparison, or a row of the gold is none.

    Examples:
        >>> verdicts = pd.DataFrame({"prompt": range(100), "left": ["old", "new"] * 50, "right": ["new", "old"] * 50})
        >>> ranking = sl.rank(verdicts.assign(label=["new"] * 70 + ["old"] * 30), task_col="prompt")
        >>> ranking.items[["item", "rank_low", "rank_high"]].values.tolist()
        [['new', 1, 1], ['old', 2, 2]]
        >>> ranking.pairs[["win_rate", "low", "high"]].round(2).values[0].tolist()
        [0.7, 0.6, 0.78]
    """
    table = table_of(comparisons, "comparisons")
    refuse_change_feed(table)
    pair_rows = PairRows.of(
        table,
        left_col=left_col,
        right_col=right_col,
        label_col=label_col,
        worker_col=worker_col,
        task_col=task_col,
        time_col=time_col,
        counting=Counting.of(abstain, repeats=repeats, exclude=exclude),
        tie_labels=() if tie_label is None else texts_in(tie_label, "tie_label"),
    )
    votes = table.parts(pair_rows.inputs).map(pair_rows)
    if repeats != "all":
        votes = mark_repeats(votes, repeats, shards_for(table.count()))
    outcomes = None
    if gold is not None:
        gold_table = table.engine.table(gold, "gold")
        gold_rows = pair_rows.for_gold(gold_table)
        outcomes = gold_table.parts(gold_rows.inputs).map(gold_rows)

    steps = Steps()
    has_tasks = pair_rows.task is not None
    with table.engine.cache(scratch) as cache, steps.step("rank", "Scoring the items"):
        fit = partial(fit_ranking, has_tasks=has_tasks)
        fitted = run_on_comparisons(votes, outcomes, cache, fit, has_tasks=has_tasks)

    warnings = [*fitted.warnings, *_input_warnings(pair_rows, fitted)]
    if time_col is not None and repeats == "all":
        warnings.append(ArgumentWarning(no_effect("time_col", "every verdict counts unless repeats= says otherwise")))
    if scratch is not None and table.engine.name == "memory":
        warnings.append(ArgumentWarning(no_effect("scratch", "a run in memory writes no intermediate files")))
    summary = _summary(table.engine, fitted, _notes(pair_rows), announce(warnings), steps)
    return Ranking(table, pair_rows, fitted, summary)


def _input_warnings(rows: PairRows, fitted: FittedRanking) -> list[SparkLaxWarning]:
    rejected = fitted.census.rejected
    warnings: list[SparkLaxWarning] = []
    if rejected[NEITHER_ITEM]:
        warnings.append(
            InputWarning(
                f"In {counted(rejected[NEITHER_ITEM], 'row')} the label is neither of the two items, nor tie. See "
                f"rejected. Name a tie with {option('tie_label')}, and what is no verdict with {option('abstain')}."
            )
        )
    if rows.counting.exclude and not rejected[EXCLUDED]:
        excluded = listed(rows.counting.exclude, 5)
        warnings.append(InputWarning(f"No vote is from an excluded worker ({excluded}). Check the ids."))
    workers = fitted.census.workers
    return warnings + workers_spelled_twice(tally(workers, list(np.zeros((CELLS, len(workers))))))


def _notes(rows: PairRows) -> list[str]:
    notes = []
    if rows.task:
        notes.append(f"The intervals take '{rows.task.name}' as the unit of sampling.")
    else:
        notes.append(
            f"The intervals take each row as independent. If rows share a prompt, name it with {option('task_col')}."
        )
    if not rows.worker:
        notes.append(f"All rows count as one worker's. If they are not, name the column with {option('worker_col')}.")
    return notes


def _summary(
    engine: Engine, fitted: FittedRanking, notes: list[str], warnings: list[str], steps: Steps
) -> RankingSummary:
    census = fitted.census
    return RankingSummary(
        method="bradley-terry",
        kind=StoredRanking.name,
        engine=engine.name,
        items=len(census.items),
        workers=len(census.workers),
        tasks=fitted.tasks,
        ties=fitted.ties,
        pieces=fitted.pieces,
        rows_in=census.votes + census.rejected.total(),
        votes_counted=census.votes,
        rows_rejected=census.rejected.total(),
        rejected_by_reason=dict(sorted(census.rejected.items())),
        gold_comparisons=census.gold,
        corrected_by_gold=fitted.is_corrected_by_gold,
        iterations=fitted.passes,
        converged=fitted.converged,
        notes=notes,
        warnings=warnings,
        timings=steps.seconds,
    )


def _model_state(rows: PairRows, fitted: FittedRanking) -> ModelState:
    counts = as_counts(
        items=combine_chunks(fitted.items["item"]),
        scores=to_numpy(fitted.items["score"]),
        workers=combine_chunks(fitted.workers["worker"]),
        reliability=to_numpy(fitted.workers["reliability"]),
        bias=np.nan_to_num(to_numpy(fitted.workers["position_bias"])),
    )
    columns = {
        "worker": rows.worker.name if rows.worker else "worker",
        "left": rows.sides.left.name,
        "right": rows.sides.right.name,
        "label": rows.label.name,
    }
    return ModelState(StoredRanking(), counts, Vocabulary(()), UNCALIBRATED, columns, 0)
