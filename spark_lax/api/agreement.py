"""`agreement`, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypedDict, Unpack, cast, get_args, overload

import pyarrow as pa

from spark_lax.api.arguments import DecimalMark, Repeats
from spark_lax.api.frames import AnyTable, ArrowStream, Frame
from spark_lax.api.saving import Contents, Destination, OutputFormat
from spark_lax.api.summaries import RowCounts
from spark_lax.core.agreement import ONE, PAIRED, VALUES, Weights
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import ArgumentWarning, InputError, InputWarning, SparkLaxWarning
from spark_lax.kinds.base import Description, Kind
from spark_lax.pipeline.summary import _merge_remarks as merge_remarks
from spark_lax.pipeline.summary import as_summary
from spark_lax.reliability import cautions
from spark_lax.reliability.levels import Level, kind_of_level, level_named, parse_votes
from spark_lax.reliability.tables import QuestionAgreement, measure_agreement
from spark_lax.require import require_whole_number
from spark_lax.sharding import checks
from spark_lax.sharding.naming import under_user_names
from spark_lax.sharding.opening import VoteOptions, Votes, open_votes
from spark_lax.sharding.questions import all_questions
from spark_lax.sharding.repeat_causes import repeat_warnings
from spark_lax.sharding.shards import VoteShards
from spark_lax.steps import Steps, announce
from spark_lax.votes.anonymous import is_anonymous
from spark_lax.votes.columns import NOTES, WARNINGS, VoteColumns, class_column
from spark_lax.votes.counting import Counting
from spark_lax.votes.names import unused_name
from spark_lax.wording import no_effect

if TYPE_CHECKING:
    from spark_lax.report.html import Page


class _SummaryOfEveryLevel(RowCounts):
    # The level of measurement, the weights of the kappas, and "memory" or "spark".
    level: str
    weights: str | None
    engine: str
    # The workers with a vote that counts.
    workers: int
    # The tasks that have two votes or more, and their votes.
    paired_tasks: int
    paired_votes: int
    # Krippendorff's alpha.
    alpha: float | None
    alpha_low: float | None
    alpha_high: float | None
    # Fleiss' kappa.
    fleiss_kappa: float | None
    fleiss_kappa_low: float | None
    fleiss_kappa_high: float | None
    # Gwet's AC1.
    gwet_ac1: float | None
    gwet_ac1_low: float | None
    gwet_ac1_high: float | None
    # The share of the pairs of votes on a task that agree.
    raw_agreement: float | None
    # What the run decided or inferred, and the text of each warning.
    notes: list[str]
    warnings: list[str]
    # Seconds, by step.
    timings: dict[str, float]


class AgreementSummary(_SummaryOfEveryLevel, total=False):
    """The overall coefficients, each with its 95% interval. One that is undefined is None."""

    # At the level "ordinal": Gwet's AC2.
    gwet_ac2: float | None
    gwet_ac2_low: float | None
    gwet_ac2_high: float | None
    # Several questions: the summary of each. The other keys are then of the question with the lowest alpha.
    questions: dict[str, "AgreementSummary"]


class AgreementArguments(TypedDict, total=False):
    level: Level
    weights: Weights | None
    task_col: str | Sequence[str]
    worker_col: str
    label_col: str | Sequence[str]
    time_col: str | None
    question_col: str | None
    order: Sequence[Any] | None
    label_separator: str | None
    decimal: DecimalMark | None
    abstain: Any
    exclude: Any
    min_votes: int
    repeats: Repeats
    pair_workers: int
    shards: int | None
    seed: int
    scratch: PathLike | None


class Agreement(Generic[Frame]):
    """The result of `agreement`. Its tables are the same kind of frame as the votes.

    On Spark, `pairs` reads shards that stay cached until `release()` or the end of a `with` block.

    Attributes:
        summary: The overall coefficients, what was counted, and the text of every note and warning.
    """

    def __init__(
        self,
        questions: Mapping[str, QuestionAgreement],
        columns: VoteColumns,
        pair_workers: int,
        summary: AgreementSummary,
    ) -> None:
        self._questions = questions
        self._columns = columns
        self._pair_workers = pair_workers
        self._shards = next(iter(questions.values())).shards
        self.summary = summary

    @cached_property
    def classes(self) -> Frame:
        """Each class against all others."""
        return cast(Frame, self._shards.engine.frame(self._table("classes")))

    @cached_property
    def workers(self) -> Frame:
        """Each worker against the others who voted on the same tasks."""
        return cast(Frame, self._shards.engine.frame(self._table("workers")))

    @cached_property
    def pairs(self) -> Frame:
        """Cohen's kappa of each `worker` and `other`, on the tasks that both voted on."""
        return cast(Frame, self._shards.engine.frame(self._table("pairs")))

    def report(self) -> "Page":
        """Returns a page with the findings, charts and tables. Its `html` is one self-contained file."""
        from spark_lax.report.agreement import agreement_report

        return agreement_report(self.summary, self._questions, self._pair_workers)

    def save(
        self,
        folder: PathLike | Destination,
        *,
        format: OutputFormat = "parquet",
        overwrite: bool = False,
        report: bool = True,
    ) -> AgreementSummary:
        """Writes the folder that `spark-lax agreement` writes: the three tables, the summary and the report.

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
            >>> _ = sl.agreement(sl.simulate(tasks=100).votes).save("out", report=False)
            >>> sorted(os.listdir("out"))
            ['classes', 'pairs', 'summary.json', 'workers']
        """
        contents = Contents(
            tables={name: self._table(name) for name in ("classes", "workers", "pairs")},
            summary=self.summary,
            make_report=self.report if report else None,
        )
        return cast(AgreementSummary, Destination.of(self._shards.engine, folder, format, overwrite).write(contents))

    def release(self) -> None:
        """Frees what Spark has cached for this result."""
        self._shards.cache.release()

    def _table(self, name: str) -> Table:
        tables = {question: self._table_of_question(name, one) for question, one in self._questions.items()}
        return all_questions(tables, self._columns.question)

    def _table_of_question(self, name: str, question: QuestionAgreement) -> Table:
        worker = self._columns.worker
        if name == "classes":
            return under_user_names(question.classes(), {"label": class_column(self._columns.label)}, is_sorted=False)
        if name == "workers":
            return under_user_names(question.workers(), {"worker": worker})
        other = worker.named(unused_name("other", [worker.name]))
        return under_user_names(question.pairs(self._pair_workers), {"worker": worker, "other": other})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        alpha = self.summary["alpha"]
        return f"<Agreement, {self.summary['level']}: alpha {'undefined' if alpha is None else format(alpha, '.3f')}>"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


@overload
def agreement(votes: Frame, **arguments: Unpack[AgreementArguments]) -> Agreement[Frame]: ...
@overload
def agreement(votes: ArrowStream | Table, **arguments: Unpack[AgreementArguments]) -> Agreement[pa.Table]: ...
def agreement(
    votes: AnyTable,
    *,
    level: Level = "nominal",
    weights: Weights | None = None,
    task_col: str | Sequence[str] = "task",
    worker_col: str = "worker",
    label_col: str | Sequence[str] = "label",
    time_col: str | None = None,
    question_col: str | None = None,
    order: Sequence[Any] | None = None,
    label_separator: str | None = None,
    decimal: DecimalMark | None = None,
    abstain: Any = None,
    exclude: Any = None,
    min_votes: int = 1,
    repeats: Repeats = "latest",
    pair_workers: int = 200,
    shards: int | None = None,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Agreement[Any]:
    """Measures how far the workers agree beyond chance: overall, by class, by worker and by pair.

    It gives Krippendorff's alpha, Fleiss' and Cohen's kappa, and Gwet's AC1 and AC2, each with a 95% interval. Votes
    may be missing. The coefficients are as in Gwet's Handbook of Inter-Rater Reliability (2014).

    Args:
        votes: A table with one row for each vote.
        level: "nominal", "ordinal", "interval" or, for sets of classes, "sets" (MASI) or "jaccard". The kinds
            "spans", "boxes", "text" and "path" are levels too.
        weights: Those of the weighted kappa and of AC2: "quadratic", which is the default, or "linear".
        task_col: The column of tasks, or a list of columns that together name a task.
        worker_col: The column of workers.
        label_col: The column of answers, or a list with a column for each question.
        time_col: The column of times, which says which of a worker's votes on a task is the latest.
        question_col: The column of questions. Each is measured on its own.
        order: All levels of the scale from low to high, or all classes. Those that nobody used count too.
        label_separator: For sets, what stands between the classes of an answer that is text.
        decimal: The decimal mark of numbers that are text, where they do not show it.
        abstain: One or several answers that are no votes.
        exclude: Workers whose votes do not count.
        min_votes: A task with fewer voters is left out.
        repeats: Which of a worker's votes on a task counts. With "all", it is their commonest answer.
        pair_workers: `pairs` is among this many of the busiest workers.
        shards: The number of shards. By default there is one for each million rows.
        seed: Settles ties between a worker's votes on a task.
        scratch: A path for intermediate files, where Spark may not cache.

    Returns:
        An `Agreement`, with `summary`, `classes`, `workers`, `pairs` and `report()`.

    Raises:
        InputError: A column is missing, no row is a usable vote, or an answer does not fit the level.

    Examples:
        >>> ratings = pd.DataFrame({"ann": [1, 2, 2, 5, 4, 1] * 2, "bob": [1, 2, 1, 5, 5, 2] * 2}).rename_axis("task")
        >>> votes = ratings.reset_index().melt("task", var_name="worker", value_name="label")
        >>> result = sl.agreement(votes, level="ordinal", order=[1, 2, 3, 4, 5], weights="linear")
        >>> round(result.summary["gwet_ac2"], 2), result.pairs["weighted_kappa"].round(2).tolist()
        (0.73, [0.71])
    """
    level_name = level_named(level)
    if weights not in (None, *get_args(Weights)):
        raise InputError(f"weights is {weights!r}. Give 'quadratic' or 'linear'.")
    require_whole_number("pair_workers", pair_workers, 2, 100_000)
    kind = kind_of_level(level_name, {"order": order, "label_separator": label_separator, "decimal": decimal})
    options = VoteOptions(
        task_col=task_col,
        worker_col=worker_col,
        label_col=label_col,
        time_col=time_col,
        question_col=question_col,
        counting=Counting.of(abstain, min_votes, repeats, exclude),
        shards=shards,
        seed=seed,
        scratch=scratch,
    )
    opened = _without_gold(open_votes(votes, options, kind.answers))
    used_weights = (weights or "quadratic") if level_name in ("ordinal", "interval") else None

    steps = Steps()
    questions = {}
    descriptions = {}
    cache = opened.new_cache()
    with cache.released_on_error():
        with steps.step("agreement", "Measuring the agreement"):
            for name, question_shards in opened.shard(cache).questions.items():
                parsed = parse_votes(question_shards, kind, opened.columns.label)
                measured = measure_agreement(parsed, level_name, used_weights)
                questions[name] = replace(measured, has_worker_ids=not is_anonymous(opened.columns))
                descriptions[name] = _describe(opened, question_shards, questions[name], pair_workers)
                descriptions[name].notes += parsed.notes
        description = _over_questions(descriptions) if opened.columns.question else next(iter(descriptions.values()))
        description.warnings += _about_arguments(opened, kind, descriptions)
        if weights and not used_weights:
            description.warnings.append(ArgumentWarning(no_effect("weights", f"the level {level_name} has no order")))
        announce(description.warnings)
    summary = cast(AgreementSummary, as_summary(description) | {"timings": steps.seconds})
    return Agreement(questions, opened.columns, pair_workers, summary)


def _without_gold(votes: Votes) -> Votes:
    """An export may carry gold, which has no part in agreement."""
    return replace(votes, rows=replace(votes.rows, columns=replace(votes.columns, gold=None)))


def _describe(votes: Votes, shards: VoteShards, question: QuestionAgreement, pair_workers: int) -> Description:
    """`shards` are as they were before their answers were parsed."""
    facts = {
        "level": question.margins.level,
        "weights": question.margins.weights,
        **question.overall(),
        "engine": shards.engine.name,
        **shards.summary.row_counts,
        "paired_tasks": round(question.overall_sums[ONE, PAIRED]),
        "paired_votes": round(question.overall_sums[ONE, VALUES]),
        "workers": question.worker_count,
    }
    from_reader = votes.columns.label.notes
    about_votes: list[SparkLaxWarning] = [InputWarning(text) for text in from_reader.get(WARNINGS, [])]
    about_votes += checks.warnings_about(shards.summary, shards.vocabulary)
    if votes.options.counting.abstain is None:
        about_votes += checks.failures_counted(shards.summary)
    if not votes.columns.question:
        about_votes += repeat_warnings(votes, shards.summary)
    return Description(
        facts=facts,
        notes=[*from_reader.get(NOTES, []), *cautions.notes_about(question, pair_workers)],
        warnings=cautions.warnings_about_votes(question, about_votes) + cautions.warnings_about_intervals(question),
    )


def _over_questions(descriptions: Mapping[str, Description]) -> Description:
    defined = [one.facts for one in descriptions.values() if one.facts["alpha"] is not None]
    lowest = min(defined, key=lambda facts: facts["alpha"], default=next(iter(descriptions.values())).facts)
    return Description(
        facts=lowest | {"questions": {name: as_summary(one) for name, one in descriptions.items()}},
        notes=merge_remarks({name: one.notes for name, one in descriptions.items()}),
        warnings=merge_remarks({name: one.warnings for name, one in descriptions.items()}),
    )


def _about_arguments(votes: Votes, kind: Kind[Any], descriptions: Mapping[str, Description]) -> list[SparkLaxWarning]:
    rejected = {
        reason: rows for one in descriptions.values() for reason, rows in one.facts["rejected_by_reason"].items()
    }
    unused = kind.unused_settings(votes.columns.label)
    return [*votes.option_warnings(rejected), *(ArgumentWarning(no_effect(*entry)) for entry in unused.items())]
