"""`replay`"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
import pyarrow as pa

from spark_lax.api.aggregation import aggregate
from spark_lax.api.arguments import DecimalMark, KindName, MethodName
from spark_lax.api.frames import AnyTable
from spark_lax.api.saving import Contents, Destination, OutputFormat
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import PathLike
from spark_lax.engines.tables import of_rows
from spark_lax.errors import InputError, ReliabilityWarning
from spark_lax.evaluation.labels import Scorer
from spark_lax.kinds.numbers.ratings import categories_of
from spark_lax.kinds.registry import split_settings
from spark_lax.pipeline.run import Run
from spark_lax.planning.replay import STRATEGIES, Market, Strategy, sample_truth, sample_votes
from spark_lax.require import require_number, require_whole_number
from spark_lax.sharding.opening import VoteOptions, open_votes
from spark_lax.steps import announce, quietly
from spark_lax.votes.columns import Column
from spark_lax.votes.counting import Counting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)
_MOST_VOTES = 5_000_000
_FEWEST_SCORED_TASKS = 200
# The first of these that a kind has is what the table holds.
_METRICS = ("f1", "word_error", "accuracy", "mean_absolute_error")


class ReplaySummary(TypedDict):
    """`replay(...).summary`."""

    # The method that was fitted in each round.
    method: str
    # What the table holds: "accuracy", for numbers "mean_absolute_error", for marks "f1", for text "word_error".
    metric: str
    # Whether the labels were scored against the `truth` that was given, or against those that all votes give.
    truth: Literal["given", "all votes"]
    # The size of the table of votes, and the tasks that have a truth.
    tasks: int
    votes: int
    scored_tasks: int
    # The metric of a majority of all votes.
    majority_of_all_votes: float
    # By strategy, the lowest share in the table at which it is as good as that majority. None if it never is.
    share_to_match_majority: dict[str, float | None]
    # By strategy, the rise in accuracy that its plans forecast, up to each row of the table.
    forecast_gain: dict[str, list[float]]
    # What the run decided or inferred, and the text of each warning.
    notes: list[str]
    warnings: list[str]


@dataclass(frozen=True, repr=False)
class Replay:
    """What `replay` returns.

    Attributes:
        table: A row for each amount spent: `share`, `votes`, `votes_per_task`, and the metric of each strategy.
        summary: What was taken for the truth, and how many votes each strategy needed to match a majority of all.
    """

    table: Any
    summary: ReplaySummary
    _engine: Engine = field(repr=False)
    _rows: pa.Table = field(repr=False)

    def chart(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the metric against the votes spent, with a line for each strategy.

        Args:
            ax: Where to draw. By default on a new figure.

        Returns:
            The axes.

        Examples:
            >>> sl.replay(sl.simulate(tasks=40, votes_per_task=2).votes, shares=[1]).chart().get_xlabel()
            'votes a task'
        """
        from spark_lax.report.replay import replay_chart

        return replay_chart(self._rows, self.summary, ax)

    def save(
        self,
        folder: PathLike | Destination,
        *,
        format: OutputFormat = "parquet",
        overwrite: bool = False,
        report: bool = True,
    ) -> None:
        """Writes the folder that `spark-lax replay` writes: `replay/`, `summary.json` and `report.html`.

        Args:
            folder: The folder to write.
            format: The format of the table.
            overwrite: Whether to replace earlier output in the folder.
            report: Whether to write the page with the chart.

        Raises:
            InputError: The folder holds output already.

        Examples:
            >>> sl.replay(sl.simulate(tasks=40, votes_per_task=2).votes, shares=[1]).save("out", report=False)
            >>> sorted(os.listdir("out"))
            ['replay', 'summary.json']
        """
        contents = Contents(
            tables={"replay": _as_table(self._engine, self._rows)},
            summary=self.summary,
            make_report=self._report if report else None,
        )
        Destination.of(self._engine, folder, format, overwrite).write(contents)

    def _report(self) -> Any:
        from spark_lax.report.replay import replay_report

        return replay_report(self._rows, self.summary)

    def __repr__(self) -> str:
        return "<Replay {method}: {metric} on {tasks:,} tasks, with up to {votes:,} votes>".format(**self.summary)

    def _repr_html_(self) -> str:
        return str(self._report()._repr_html_())


def replay(
    votes: AnyTable,
    truth: AnyTable | None = None,
    *,
    method: MethodName | None = None,
    shares: Sequence[float] = _SHARES,
    strategies: Sequence[Strategy] = STRATEGIES,
    task_col: str | Sequence[str] = "task",
    worker_col: str = "worker",
    label_col: str = "label",
    time_col: str | None = None,
    abstain: Any = None,
    exclude: Any = None,
    kind: KindName = "single",
    order: Sequence[Any] | None = None,
    label_separator: str | None = None,
    decimal: DecimalMark | None = None,
    round_share: float = 0.05,
    max_votes: int = 100_000,
    seed: int = 0,
) -> Replay:
    """Shows what past votes would have given, had fewer of them been bought: evenly, or as `next_votes` plans.

    Every strategy starts with one random vote on each task. "even" then gives all tasks a second vote, and so on.
    "planned" buys in small rounds, for the tasks that `next_votes` picks, from a random one of those who really voted
    on them. "routed" lets `next_votes` choose among those workers too.

    Args:
        votes: A table with one row for each vote, and with several votes on most tasks.
        truth: True labels, for some or all tasks. Without them, the labels that all votes give stand for the truth, so
            every strategy ends at a perfect score.
        method: How the votes are weighed. By default "la-confusion" for single classes, whose confidence suits
            planning best, and for another kind its own default.
        shares: The shares of all votes at which to score the labels. One vote a task is always the first row.
        strategies: Those of "even", "planned" and "routed" to compare.
        task_col: The column of tasks, or a list of columns that together name a task.
        worker_col: The column of workers.
        label_col: The column of answers.
        time_col: The column of times, by which a worker's latest vote on a task is found.
        abstain: One or several answers that are no votes.
        exclude: One or several workers whose votes do not count.
        kind: The kind of answer, as for `aggregate`.
        order: For "ordinal", the levels from low to high.
        label_separator: For "multi", what stands between the classes of an answer that is text.
        decimal: The decimal mark of numbers that are text, where they do not show it.
        round_share: What a planned round buys, as a share of the votes so far. Larger rounds are quicker to replay
            and to run, and gain less.
        max_votes: A larger table is replayed on a random sample of its tasks with about this many votes. The sample is
            worked on in this process, also on Spark.
        seed: Decides the random order of the votes.

    Returns:
        The table, the chart and a summary.

    Raises:
        InputError: A column is missing, no task has a second vote, or no task has a truth.

    Examples:
        >>> crowd = sl.simulate(tasks=300, workers=20)
        >>> table = sl.replay(crowd.votes, crowd.truth, shares=[0.5], round_share=0.2).table
        >>> table[["share", "votes"]]
           share  votes
        0    0.2    300
        1    0.5    750
        >>> bool(table["routed"][1] > table["even"][1])
        True
    """
    require_whole_number("max_votes", max_votes, 1, _MOST_VOTES)
    require_number("round_share", round_share, 0.001, 100)
    for share in shares:
        require_number("A share", share, 0, 1)
    if not len(strategies) or not set(strategies) <= set(STRATEGIES):
        raise InputError(f"strategies is {strategies!r}. Give a list of some of: {', '.join(STRATEGIES)}.")
    settings: dict[str, Any] = {"order": order, "label_separator": label_separator, "decimal": decimal}
    options = VoteOptions(
        task_col=task_col,
        worker_col=worker_col,
        label_col=label_col,
        time_col=time_col,
        counting=Counting.of(abstain, 1, "latest", exclude),
        seed=seed,
    )
    opened = open_votes(votes, options, split_settings(kind, settings)[0].answers)
    if opened.columns.question:
        raise InputError(f"replay takes one question. Filter the votes by '{opened.columns.question.name}'.")
    if kind == "ordinal":
        settings["order"] = order or categories_of(opened.columns.label)
    sample, sampled_share = sample_votes(opened, max_votes)
    task_count = len(sample["task"].unique())
    if task_count == len(sample):
        raise InputError("No task has a second vote, so there is nothing to replay. Give votes that overlap.")

    if method is None and kind == "single":
        method = "la-confusion"

    def fit(rows: pa.Table, method: MethodName | None = method) -> Run:
        with quietly():
            return aggregate(rows, method=method, kind=kind, seed=seed, **settings)._run

    complete = fit(sample)
    # A part of the votes may not show how the answers are to be read.
    (fitted,) = complete.fits.values()
    settings |= {name: value for name, value in fitted.kind.settings.items() if name in settings}
    if truth is None:
        truth_rows = complete.labels().parts(["task", "label"]).reduce(pa.concat_tables)
    else:
        truth_rows = sample_truth(opened.engine.table(truth, "truth"), opened, sampled_share)

    def score(run: Run) -> dict[str, Any]:
        labels = run.labels()
        scorer = Scorer(fitted.kind, Column("task"), labels.column("label"))
        return scorer.score(labels, run.votes.engine.table(truth_rows, "truth"))

    majority = score(fit(sample, "mean" if kind == "numeric" else "majority"))
    metric = next(name for name in _METRICS if name in majority)
    spent = sorted({task_count, *(max(round(share * len(sample)), task_count) for share in shares)})
    columns: dict[str, Any] = {
        "share": np.array(spent) / len(sample),
        "votes": np.array(spent),
        "votes_per_task": np.array(spent) / task_count,
    }
    forecasts: dict[str, list[float]] = {}
    market = Market(votes=sample, aggregate=fit, seed=seed, round_share=round_share)
    for strategy in dict.fromkeys(strategies):
        steps = [(score(step.run)[metric], step.forecast) for step in market.buy(strategy, spent)]
        columns[strategy] = np.array([value for value, _ in steps], float)
        if strategy != "even" and metric == "accuracy" and fitted.kind.has_confidence:
            forecasts[strategy] = [forecast / task_count for _, forecast in steps]

    summary = ReplaySummary(
        method=fitted.solution.method.name,
        metric=metric,
        truth="all votes" if truth is None else "given",
        tasks=task_count,
        votes=len(sample),
        scored_tasks=majority["tasks"],
        majority_of_all_votes=majority[metric],
        share_to_match_majority={
            strategy: _first_share_to_reach(columns["share"], columns[strategy], majority[metric], metric)
            for strategy in strategies
        },
        forecast_gain=forecasts,
        notes=_notes(truth is None, fitted.solution.method.name, sampled_share),
        warnings=announce(_warnings(majority["tasks"])),
    )
    rows = pa.table(columns)
    return Replay(opened.engine.frame(_as_table(opened.engine, rows)), summary, opened.engine, rows)


def _first_share_to_reach(shares: np.ndarray, values: np.ndarray, target: float, metric: str) -> float | None:
    is_as_good = values <= target if "error" in metric else values >= target
    return float(shares[is_as_good][0]) if is_as_good.any() else None


def _notes(has_no_truth: bool, method: str, sampled_share: float) -> list[str]:
    notes = []
    if has_no_truth:
        notes.append(
            f"No truth was given, so the labels that {method} gives with all votes stand for it. The figures are "
            "agreement with those, and flatter every strategy."
        )
    if sampled_share < 1:
        notes.append(f"Replayed a random {sampled_share:.2%} of the tasks. Raise max_votes for more.")
    return notes


def _warnings(scored_tasks: int) -> list[ReliabilityWarning]:
    if scored_tasks >= _FEWEST_SCORED_TASKS:
        return []
    text = f"Only {scored_tasks} tasks are scored, so differences of a few points are chance. Try other seeds."
    return [ReliabilityWarning(text)]


def _as_table(engine: Engine, rows: pa.Table) -> Table:
    return of_rows(engine, [Column(column.name, column.type) for column in rows.schema], rows)
