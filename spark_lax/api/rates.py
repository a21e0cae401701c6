"""`estimate_rates`, and what it can return."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypedDict, Unpack, cast, overload

import pyarrow as pa

from spark_lax.api.arguments import DecimalMark, MethodName, Repeats
from spark_lax.api.frames import AnyTable, ArrowStream, Frame
from spark_lax.api.saving import Contents, Destination
from spark_lax.api.summaries import RowCounts
from spark_lax.engines import table_of
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.files import PathLike
from spark_lax.engines.tables import of_rows
from spark_lax.errors import ArgumentWarning, InputError, InputWarning, SparkLaxWarning
from spark_lax.evaluation.rate_cautions import RANDOM_GOLD, warnings_about
from spark_lax.evaluation.rates import QuestionRates, measure_rates
from spark_lax.kinds.base import Kind
from spark_lax.kinds.registry import kind_named
from spark_lax.pipeline.summary import _merge_remarks as merge_remarks
from spark_lax.sharding import checks
from spark_lax.sharding.naming import under_user_names
from spark_lax.sharding.opening import VoteOptions, Votes, open_votes
from spark_lax.sharding.questions import all_questions
from spark_lax.sharding.shards import VoteShards
from spark_lax.steps import Steps, announce
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import WARNINGS, Column, VoteColumns, find_id
from spark_lax.votes.counting import Counting
from spark_lax.votes.keys import key_texts
from spark_lax.votes.names import matching, unused_name
from spark_lax.votes.summary import VoteSummary
from spark_lax.votes.text import as_text
from spark_lax.wording import no_effect, option

if TYPE_CHECKING:
    from spark_lax.report.html import Page


class RatesSummary(RowCounts):
    """What was counted for the rates."""

    # The method, the kind of answer, and "memory" or "spark".
    method: str
    kind: str
    engine: str
    # Whether the differences are paired by prompt.
    paired: bool
    # What the run decided or inferred, and the text of each warning.
    notes: list[str]
    warnings: list[str]
    # Seconds, by step.
    timings: dict[str, float]


class RatesArguments(TypedDict, total=False):
    by: str | None
    differences: bool
    pair_col: str | None
    kind: Literal["single", "numeric"]
    method: MethodName
    task_col: str | Sequence[str]
    worker_col: str
    label_col: str | Sequence[str]
    time_col: str | None
    question_col: str | None
    decimal: DecimalMark | None
    abstain: Any
    exclude: Any
    min_votes: int
    repeats: Repeats
    shards: int | None
    seed: int
    scratch: PathLike | None


class Rates(Generic[Frame]):
    """All that `estimate_rates(..., full=True)` finds in one fit. It holds nothing on Spark.

    Attributes:
        summary: What was counted, and the text of every note and warning.
    """

    def __init__(
        self, engine: Engine, columns: VoteColumns, questions: Mapping[str, QuestionRates], summary: RatesSummary
    ) -> None:
        self._engine = engine
        self._columns = columns
        self._questions = questions
        self.summary = summary

    @cached_property
    def overall(self) -> Frame:
        """Each class's `rate`, or the `mean`, from `low` to `high`, with the `tasks` and the `gold_tasks`."""
        return cast(Frame, self._engine.frame(self._table("overall")))

    @cached_property
    def by_group(self) -> Frame:
        """The same for each value of `by`."""
        return cast(Frame, self._engine.frame(self._table("by_group")))

    @cached_property
    def differences(self) -> Frame:
        """The `difference` between each value of `by` and each later `other`, from `low` to `high`."""
        return cast(Frame, self._engine.frame(self._table("differences")))

    def report(self) -> "Page":
        """Returns a page with the findings, charts and tables. Its `html` is one self-contained file."""
        from spark_lax.report.rates import rates_report

        return rates_report(self.summary, self._questions)

    def save(self, folder: PathLike | Destination, *, overwrite: bool = False, report: bool = True) -> dict[str, Any]:
        """Writes the folder that `spark-lax rates` writes: the report, and a summary that holds the tables too.

        Args:
            folder: The folder to write.
            overwrite: Whether to replace earlier output in the folder. Other files there are left alone.
            report: Whether to write the report.

        Returns:
            The summary as it was written, with the rows of the tables under `rates`, `by` and `differences`.

        Raises:
            InputError: The folder holds output already, or the driver and the executors do not both see it.

        Examples:
            >>> crowd = sl.simulate(tasks=200, classes=2)
            >>> written = sl.estimate_rates(crowd.votes, crowd.truth[:50], full=True).save("out", report=False)
            >>> [row["gold_tasks"] for row in written["rates"]]
            [50, 50]
        """
        tables = {"rates": self._table("overall")}
        if self._columns.group:
            tables |= {"by": self._table("by_group"), "differences": self._table("differences")}
        summary = {**{name: _records(table) for name, table in tables.items()}, **self.summary}
        contents = Contents(tables={}, summary=summary, make_report=self.report if report else None)
        return Destination.of(self._engine, folder, "parquet", overwrite).write(contents)

    def _table(self, name: str) -> Table:
        label = self._columns.label
        user_columns = {"label": label} if self.summary["kind"] == "single" else {}
        if name != "overall":
            group = self._columns.group
            if group is None:
                raise _no_groups(name)
            user_columns |= {"group": group, "other": group.named(unused_name("other", [label.name, group.name]))}

        def table_of_question(rates: QuestionRates) -> Table:
            rows: pa.Table = getattr(rates, name)()
            table = of_rows(self._engine, [Column(column.name, column.type) for column in rows.schema], rows)
            return under_user_names(table, user_columns, is_sorted=False)

        tables = {question: table_of_question(rates) for question, rates in self._questions.items()}
        return all_questions(tables, self._columns.question)

    def __repr__(self) -> str:
        return "<Rates: {tasks:,} tasks, {gold_tasks:,} with gold>".format(**self.summary)

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


@overload
def estimate_rates(
    votes: Frame, gold: AnyTable | None, *, full: Literal[False] = False, **arguments: Unpack[RatesArguments]
) -> Frame: ...
@overload
def estimate_rates(
    votes: Frame, gold: AnyTable | None, *, full: Literal[True], **arguments: Unpack[RatesArguments]
) -> Rates[Frame]: ...
@overload
def estimate_rates(
    votes: ArrowStream | Table,
    gold: AnyTable | None,
    *,
    full: Literal[False] = False,
    **arguments: Unpack[RatesArguments],
) -> pa.Table: ...
@overload
def estimate_rates(
    votes: ArrowStream | Table, gold: AnyTable | None, *, full: Literal[True], **arguments: Unpack[RatesArguments]
) -> Rates[pa.Table]: ...
def estimate_rates(
    votes: AnyTable,
    gold: AnyTable | None,
    *,
    by: str | None = None,
    differences: bool = False,
    pair_col: str | None = None,
    full: bool = False,
    kind: Literal["single", "numeric"] = "single",
    method: MethodName = "auto",
    task_col: str | Sequence[str] = "task",
    worker_col: str = "worker",
    label_col: str | Sequence[str] = "label",
    time_col: str | None = None,
    question_col: str | None = None,
    decimal: DecimalMark | None = None,
    abstain: Any = None,
    exclude: Any = None,
    min_votes: int = 1,
    repeats: Repeats = "latest",
    shards: int | None = None,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Any:
    """Estimates each class's true share of the tasks, or their true mean score, from biased judges and a little gold.

    The 95% intervals hold however biased the judges are, provided that the gold is a random sample of the tasks, or of
    each group. The method is prediction-powered inference with power tuning (Angelopoulos et al. 2023).

    Args:
        votes: A table with one row for each vote.
        gold: A table of task and true label. None if the votes are from an export that carries its gold.
        by: A column with one value for each task, such as the system, to split by.
        differences: Whether to give the difference between each two values of `by`, in place of their rates.
        pair_col: The column of prompts that the systems share. Differences are then paired, and far more precise if
            the gold has every system's answer to its prompts. Without a column of tasks, it and `by` name the task.
        full: Whether to give a `Rates`, with all three tables, a summary and a report, in place of one table.
        kind: "single" for the shares of classes, or "numeric" for mean scores.
        method: The method that turns the votes into predictions, as in `aggregate`.
        task_col: The column of tasks, or a list of columns that together name a task.
        worker_col: The column of workers or judges.
        label_col: The column of answers, or a list with a column for each criterion.
        time_col: The column of times, which says which of a worker's votes on a task is the latest.
        question_col: The column of criteria. Each is estimated on its own.
        decimal: The decimal mark of numbers that are text, where they do not show it.
        abstain: One or several answers that are no votes.
        exclude: Workers whose votes do not count.
        min_votes: A task with fewer voters is left out.
        repeats: Which of a worker's votes on a task counts, or "all" to share one vote among them.
        shards: The number of shards. By default there is one for each million rows.
        seed: Orders the tasks and settles ties.
        scratch: A path for intermediate files, where Spark may not cache.

    Returns:
        A table of `label` and `rate`, or of `mean`, or of `difference`, with the interval from `low` to `high`. With
        `full`, a `Rates`.

    Raises:
        InputError: There is no gold, a column is missing, or `differences` is asked for without `by`.

    Examples:
        >>> crowd = sl.simulate(tasks=400, classes=2)
        >>> rates = sl.estimate_rates(crowd.votes, crowd.truth.sample(100, random_state=0))
        >>> list(rates.columns)
        ['label', 'rate', 'low', 'high', 'tasks', 'gold_tasks']
    """
    if differences and by is None:
        raise _no_groups("differences")
    if kind not in ("single", "numeric"):
        raise InputError(f"kind is {kind!r}. Give 'single' for shares of classes, or 'numeric' for mean scores.")
    answer_kind = kind_named(kind, {"decimal": decimal})
    table = table_of(votes, "votes")
    group = None if by is None else find_id(table, by, "by")
    prompt = None if pair_col is None else find_id(table, pair_col, "pair_col")
    options = VoteOptions(
        task_col=_task_columns(table, task_col, prompt, group),
        worker_col=worker_col,
        label_col=label_col,
        time_col=time_col,
        group_col=group.name if group else None,
        question_col=question_col,
        counting=Counting.of(abstain, min_votes, repeats, exclude),
        shards=shards,
        seed=seed,
        scratch=scratch,
    )
    rates = _fit_rates(open_votes(table, options, answer_kind.answers), gold, answer_kind, method, prompt)
    if full:
        return rates
    if differences:
        return rates.differences
    return rates.overall if by is None else rates.by_group


def _records(table: Table) -> list[dict[str, Any]]:
    """In the form that JSON can hold: what is no number or switch is text."""
    rows = table.parts(table.names).reduce(pa.concat_tables)
    assert rows is not None
    is_plain = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    columns = [column if any(test(column.type) for test in is_plain) else as_text(column) for column in rows.columns]
    return list(pa.table(columns, rows.column_names).to_pylist())


def _no_groups(wanted: str) -> InputError:
    return InputError(f"{wanted} needs a column to split by. Name it with {option('by')}.")


def _task_columns(
    table: Table, task_col: str | Sequence[str], prompt: Column | None, group: Column | None
) -> str | Sequence[str]:
    """A system's answer to a prompt is the task, unless another column names it."""
    if not prompt or not group or not isinstance(task_col, str):
        return task_col
    if prompt.name == group.name:
        raise InputError(f"'{group.name}' is both by and pair_col. Split by the system, and pair by the prompt.")
    has_no_tasks = task_col == "task" and not matching(table.names, [task_col])
    return [prompt.name, group.name] if has_no_tasks or matching([prompt.name], [task_col]) else task_col


def _fit_rates(votes: Votes, gold: AnyTable | None, kind: Kind[Any], method: str, prompt: Column | None) -> Rates[Any]:
    columns = votes.columns
    if gold is None and not columns.gold:
        raise InputError(f"Rates need {option('gold')}, to measure the judges' bias. {RANDOM_GOLD}")
    gold_rows = None if gold is None else kind.respell_known(votes.known_labels(gold, "gold"), columns.label)
    candidates = kind.candidates(method, {}, has_gold=False)
    steps = Steps()
    with votes.new_cache() as cache, steps.step("rates", "Estimating the true rates"):
        sharded = votes.shard(cache, candidates, gold_rows).questions
        prompts = None if prompt is None else cache.persist(_prompts_of_tasks(votes, prompt))
        questions = {
            name: measure_rates(shards, kind, candidates, columns.label, prompts) for name, shards in sharded.items()
        }

    row_counts = sum((shards.summary for shards in sharded.values()), VoteSummary()).row_counts
    warnings = merge_remarks({name: _warnings(votes, sharded[name], rates) for name, rates in questions.items()})
    warnings += votes.option_warnings(row_counts["rejected_by_reason"])
    warnings += [ArgumentWarning(no_effect(*entry)) for entry in kind.unused_settings(columns.label).items()]
    summary = {
        "method": ", ".join(dict.fromkeys(rates.method for rates in questions.values())),
        "kind": kind.name,
        "engine": votes.engine.name,
        "paired": prompt is not None,
        **row_counts,
        "notes": [RANDOM_GOLD],
        "warnings": announce(warnings),
        "timings": steps.seconds,
    }
    return Rates(votes.engine, columns, questions, cast(RatesSummary, summary))


def _prompts_of_tasks(votes: Votes, prompt: Column) -> Parts[pa.Table]:
    task = votes.columns.task
    return votes.table.parts(list(dict.fromkeys([*task.source_names, prompt.name]))).map(
        partial(_prompts, task, prompt)
    )


def _prompts(task: Column, prompt: Column, part: pa.Table) -> pa.Table:
    rows = pa.table({"task": null_if_blank(key_texts(part, task)), "prompt": null_if_blank(as_text(part[prompt.name]))})
    return rows.drop_null().group_by(["task", "prompt"], use_threads=False).aggregate([])


def _warnings(votes: Votes, shards: VoteShards, rates: QuestionRates) -> list[SparkLaxWarning]:
    warnings: list[SparkLaxWarning] = [InputWarning(text) for text in votes.columns.label.notes.get(WARNINGS, [])]
    warnings += checks.warnings_about(shards.summary, shards.vocabulary)
    if votes.options.counting.abstain is None:
        warnings += checks.failures_counted(shards.summary)
    return warnings + warnings_about(rates)
