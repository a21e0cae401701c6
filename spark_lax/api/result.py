"""What `aggregate` returns."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, cast

from spark_lax.api.frames import AnyTable, Frame
from spark_lax.api.model import Model
from spark_lax.api.planning import Plan, make_plan
from spark_lax.api.saving import Contents, Destination, OutputFormat, Saveable
from spark_lax.api.summaries import Summary
from spark_lax.engines.base import Table
from spark_lax.engines.files import PathLike
from spark_lax.evaluation.labels import Scorer
from spark_lax.io.review_files import locate_review_file, write_review_file
from spark_lax.kinds.registry import kind_named
from spark_lax.pipeline.explanation import explain_task
from spark_lax.pipeline.run import Run
from spark_lax.pipeline.threshold import Threshold, find_threshold
from spark_lax.planning.doubtful import doubtful_tasks
from spark_lax.planning.expert import review_sheet
from spark_lax.planning.review import review_tasks
from spark_lax.planning.state import state_of_run
from spark_lax.planning.training import training_table

if TYPE_CHECKING:
    from spark_lax.api.fairness import FairResult
    from spark_lax.report.html import Page

_REVIEWED_TASKS = 100


class ResultColumns(NamedTuple):
    """The names that a result's tables have taken over from the votes.

    Attributes:
        task: The column of tasks, or a list of the columns that together name a task.
        worker: The column of workers.
        label: The column of labels.
        group: The column of groups, if the run was given one.
        question: The column of questions, if there are several.
    """

    task: str | list[str]
    worker: str
    label: str
    group: str | None
    question: str | None


class Result(Generic[Frame]):
    """The labels of a run of `aggregate`, with what was learnt about the workers, for any kind of answer.

    Its tables are the same kind of frame as the votes. On Spark they are lazy, and read shards that stay cached until
    `release()` or the end of a `with` block.

    Attributes:
        model: The workers' qualities, which can be saved and applied to new votes.
        summary: What was counted, the settings, and the text of every note and warning.

    Examples:
        >>> result = sl.aggregate(sl.simulate(tasks=200, workers=20).votes)
        >>> result
        <Result la-twopass: 200 tasks, 1,000 votes, 20 workers>
        >>> result.kind, result.columns.label
        ('single', 'label')
    """

    def __init__(self, run: Run, model: Model, summary: Summary) -> None:
        self._run = run
        self.model = model
        self.summary = summary

    @property
    def kind(self) -> str:
        """The kind of answer, as it was given to `aggregate`."""
        return self._run.kind.name

    @property
    def columns(self) -> ResultColumns:
        """The names of the task, worker, label, group and question in its tables."""
        columns = self._run.votes.columns
        return ResultColumns(
            task=columns.task.source_names if columns.task.parts else columns.task.name,
            worker=columns.worker.name,
            label=columns.label.name,
            group=columns.group.name if columns.group else None,
            question=columns.question.name if columns.question else None,
        )

    @cached_property
    def labels(self) -> Frame:
        """One row for each task, and with several questions for each task and question."""
        return self._frame(self._run.labels())

    @cached_property
    def workers(self) -> Frame:
        """One row for each worker, and with several questions for each worker and question."""
        return self._frame(self._run.workers())

    @cached_property
    def rejected(self) -> Frame:
        """The rows that are no votes, each with its `reason`."""
        return self._frame(self._run.rejected())

    @cached_property
    def confusion(self) -> Frame:
        """P(answer | truth) for each worker, from the methods that learn it."""
        return self._frame(self._run.confusion())

    @cached_property
    def panel(self) -> Frame:
        """Who makes the same mistakes as whom, among the 100 busiest workers who voted on a fifth of the tasks."""
        return self._frame(self._run.panel())

    @cached_property
    def questions(self) -> dict[str, Result[Frame]]:
        """Each question's own result, with all that a run on that question alone would have. Empty without any."""
        models = self.model.questions
        return {
            question: Result(self._run.of_question(question), models[question], summary)
            for question, summary in self.summary.get("questions", {}).items()
        }

    def explain(self, task: Any) -> Frame:
        """Shows why a task got its label.

        Args:
            task: The task's id. Where several columns name a task, a tuple or a dictionary of their values.

        Returns:
            A row for each vote on the task, the heaviest first: its worker, its answer, and its `weight`. For classes
            and sets that is what the vote adds to the log odds of its answer. For numbers and ratings it is the vote's
            share of the weighted mean.

        Raises:
            InputError: No vote on the task was counted.

        Examples:
            >>> votes = pd.DataFrame({"task": 1, "worker": ["a", "b", "c"], "label": [4.1, 3.9, 9999]})
            >>> sl.aggregate(votes, kind="numeric").explain(1).round(2)
              worker   label  weight
            0      a     4.1     0.5
            1      b     3.9     0.5
            2      c  9999.0     0.0
        """
        return self._frame(explain_task(self._run, task))

    def review(self, tasks: int | None = None, *, budget: int | None = None) -> Frame:
        """Lists the tasks that are most worth more votes, the best first.

        Args:
            tasks: How many to list. The default is 100, or as many as the budget pays for.
            budget: A number of votes to spread over the tasks. `extra_votes` then says how many each should get.

        Returns:
            Rows of `labels`, with the `expected_gain` from typical workers' votes. For classes and sets that is the
            rise in the chance that the label is right. For numbers and ratings it is how much narrower the interval
            gets. Tasks with nothing to gain are left out.

        Raises:
            InputError: A number is not from 1 to 1,000,000.

        Examples:
            >>> result = sl.aggregate(sl.simulate(tasks=500).votes)
            >>> int(result.review(budget=50)["extra_votes"].sum())
            50
        """
        if tasks is None and budget is None:
            tasks = _REVIEWED_TASKS
        return self._frame(review_tasks(self._run, tasks, budget))

    def next_votes(
        self,
        budget: int,
        available: AnyTable | None = None,
        confidence: float | None = None,
        *,
        min_gain: float | None = None,
    ) -> Frame:
        """Plans the next round of votes: which tasks to ask about, and of whom.

        Tasks without a vote come first, if `aggregate` was given them in `tasks`. Nobody is asked about a task that
        they have answered. If a part of the budget is not worth spending, a BudgetWarning says why.

        Args:
            budget: The most votes to buy. Several small rounds gain about twice as much as one large one.
            available: Who may be asked: a table of `worker`, or of the pairs of task and worker that are allowed.
                A column `capacity` limits each worker's votes. Without it, the plan names no workers.
            confidence: A task whose label has reached this confidence gets no more votes.
            min_gain: A vote that would gain less is not worth its price. The default is 0.001, or one more right label
                for a thousand votes. For numbers and ratings it is 0, in the unit of the answers.

        Returns:
            A row for each vote, the best first: the task, the worker, the `expected_gain`, and the kept columns. The
            gain is the rise in the chance that the label is right. For numbers and ratings it is how much narrower the
            interval gets.

        Raises:
            InputError: A number is out of its range, or `available` has no column of workers.

        Examples:
            >>> result = sl.aggregate(sl.simulate(tasks=200, workers=10, votes_per_task=2).votes)
            >>> available = pd.DataFrame({"worker": ["w8", "w9"], "capacity": [3, 2]})
            >>> result.next_votes(5, available)["worker"].value_counts().to_dict()
            {'w8': 3, 'w9': 2}
        """
        votes: Frame = self.plan(budget, available, confidence, min_gain=min_gain).votes
        return votes

    def plan(
        self,
        budget: int,
        available: AnyTable | None = None,
        confidence: float | None = None,
        *,
        min_gain: float | None = None,
    ) -> Plan:
        """Gives `next_votes` together with its forecast in all, and the reason why it stops.

        Args:
            budget: The most votes to buy. Several small rounds gain about twice as much as one large one.
            available: Who may be asked: a table of `worker`, or of the pairs of task and worker that are allowed.
                A column `capacity` limits each worker's votes. Without it, the plan names no workers.
            confidence: A task whose label has reached this confidence gets no more votes.
            min_gain: A vote that would gain less is not worth its price. The default is 0.001, or one more right label
                for a thousand votes. For numbers and ratings it is 0, in the unit of the answers.

        Returns:
            The plan, with its `votes` and its `summary`.

        Examples:
            >>> sl.aggregate(sl.simulate(tasks=200).votes).plan(20).summary["stopped_because"]
            'budget spent'
        """
        return make_plan(state_of_run(self._run), budget, available, confidence, min_gain)

    def doubtful(self, tasks: int = _REVIEWED_TASKS) -> Frame:
        """Lists the labels that are most likely wrong, for an expert to check. Gold and corrected tasks are left out.

        Args:
            tasks: How many to list.

        Returns:
            The most doubtful first: the task, its label, the `doubt`, the votes as text in `answers`, and the kept
            columns. The doubt is the chance that the label is wrong or, with features and one label a task, that the
            given one is. For numbers and ratings it is the width of the interval.

        Raises:
            InputError: The number is not from 1 to 1,000,000.

        Examples:
            >>> rows = [(1, "a", "cat"), (1, "b", "cat"), (2, "a", "cat"), (2, "b", "dog")]
            >>> result = sl.aggregate(pd.DataFrame(rows, columns=["task", "worker", "label"]), method="majority")
            >>> result.doubtful(1)[["task", "doubt", "answers"]]
               task  doubt         answers
            0     2    0.5  a: cat; b: dog
        """
        return self._frame(doubtful_tasks(self._run, tasks))

    def save_review(self, path: PathLike, tasks: int = _REVIEWED_TASKS, *, overwrite: bool = False) -> list[str]:
        """Writes the `doubtful` labels as a file for an expert. Once filled in, it goes into `corrections=`.

        Args:
            path: A workbook (.xlsx) with a drop-down for the answer, a .csv file, or Label Studio's tasks (.json).
            tasks: How many to list.
            overwrite: Whether to replace a file that is there.

        Returns:
            The files that were written. Label Studio's tasks come with a labeling configuration.

        Raises:
            InputError: The file exists already, or has another ending.

        Examples:
            >>> _ = sl.aggregate(sl.simulate(tasks=200).votes).save_review("review.csv", 20)
            >>> list(pd.read_csv("review.csv"))
            ['task', 'label', 'confidence', 'votes', 'doubt', 'answers', 'correction']
        """
        file = locate_review_file(self._run.votes.engine, path, overwrite)
        return [str(written) for written in write_review_file(review_sheet(self._run, tasks), file)]

    def training_set(self, fair: FairResult | None = None) -> Frame:
        """Gives the labels as flat columns, which scikit-learn and Spark ML take as they are.

        Args:
            fair: The result of `fair_crowd` on these labels. Its labels and soft labels take their place. All then have
                the weight 1, because weights by confidence would bring the gap back.

        Returns:
            The task, its label, and a `weight` from 0 to 1: the confidence or, for numbers, the precision. Classes also
            have `label_index`. Classes and sets have a column `probability_<class>` for each class, in scikit-learn's
            order. The kept columns and the features come last.

        Raises:
            InputError: The run has several questions. Take one of `questions`.

        Examples:
            >>> list(sl.aggregate(sl.simulate(tasks=200, classes=2).votes).training_set())
            ['task', 'label', 'weight', 'label_index', 'probability_0', 'probability_1']
        """
        fair_labels = None if fair is None else self._run.votes.engine.table(fair.labels, "fair")
        return self._frame(training_table(self._run, fair_labels))

    def threshold(self, accuracy: float) -> Threshold:
        """Finds the confidence from which labels reach an accuracy, so that the others can go to an expert.

        Args:
            accuracy: The share of the kept labels that should be right.

        Returns:
            The lowest such `confidence`, and the `share` of the labels that it keeps.

        Raises:
            InputError: The run had fewer than 20 gold tasks, or its labels have no confidence.

        Examples:
            >>> crowd = sl.simulate(tasks=2000)
            >>> confidence, share = sl.aggregate(crowd.votes, gold=crowd.truth[:500]).threshold(0.9)
            >>> 0 < share < 1
            True
        """
        return find_threshold(self._run, accuracy)

    def report(self, fair: FairResult | None = None, truth: AnyTable | None = None) -> Page:
        """Makes one page of findings and charts.

        Args:
            fair: The result of `fair_crowd` on these labels, for a section on fairness.
            truth: True labels, against which the labels are scored.

        Returns:
            The report. It shows itself in a notebook, and has its `html` and its `findings` as text.

        Examples:
            >>> report = sl.aggregate(sl.simulate(tasks=500).votes).report()
            >>> report.html[:15].lower()
            '<!doctype html>'
        """
        summary: dict[str, Any] = dict(self.summary)
        if truth is not None:
            summary["evaluation"] = self._score(truth, fair.labels if fair else None)
        return self._report_with(summary, fair)

    def save(
        self,
        folder: PathLike | Destination,
        *,
        format: OutputFormat = "parquet",
        overwrite: bool = False,
        report: bool = True,
        fair: FairResult | None = None,
        fair_labels: bool = True,
        truth: AnyTable | None = None,
        review: int | None = None,
        budget: int | None = None,
        accuracy: float | None = None,
    ) -> Summary:
        """Writes the folder that `spark-lax aggregate` writes. Earlier output stays whole until the new is checked.

        It has `labels/`, `workers/`, `rejected/`, `model/`, `summary.json` and `report.html`. Where they apply, it also
        has `confusion/`, `panel/`, `review/` and `rule.json`.

        Args:
            folder: The folder to write.
            format: The format of the tables.
            overwrite: Whether to replace earlier output in the folder. Other files there are left alone.
            report: Whether to write the report.
            fair: The result of `fair_crowd` on these labels. Its labels are written in their place, with its rule.
            fair_labels: False keeps the labels as they are, and puts `fair` only into the summary and the report.
            truth: True labels. Their scores go into the summary and the report.
            review: Also writes this many of the tasks that are most worth another vote.
            budget: Also writes how this many more votes are best spent.
            accuracy: Also puts the `threshold` for this accuracy into the summary.

        Returns:
            The summary as it was written.

        Raises:
            InputError: The folder holds output already, or the driver and the executors do not both see it.

        Examples:
            >>> _ = sl.aggregate(sl.simulate(tasks=200).votes).save("out", format="csv", report=False)
            >>> sorted(os.listdir("out"))
            ['labels', 'model', 'rejected', 'summary.json', 'workers']
        """
        engine = self._run.votes.engine
        destination = Destination.of(engine, folder, format, overwrite)
        tables = self._run.tables()
        saveables: dict[str, Saveable] = {"model": self.model}
        summary: dict[str, Any] = {**self.summary, "fairness": fair.summary if fair else None}
        if fair and fair_labels:
            tables["labels"] = engine.table(fair.labels, "labels")
            saveables["rule.json"] = fair.rule
        if review is not None or budget is not None:
            tables["review"] = review_tasks(self._run, review, budget)
        if truth is not None:
            summary["evaluation"] = self._score(truth, tables["labels"])
        if accuracy is not None:
            summary["threshold"] = self.threshold(accuracy).as_summary()
        contents = Contents(
            tables=tables,
            summary=summary,
            row_counts={
                "labels": summary["tasks"],
                "workers": summary["workers"],
                "rejected": summary["rows_rejected"],
            },
            saveables=saveables,
            make_report=partial(self._report_with, summary, fair) if report else None,
            ordered=("review",),
        )
        return cast(Summary, destination.write(contents))

    def release(self) -> None:
        """Frees Spark's cache, or the scratch files. Write the tables that you need first.

        Examples:
            >>> with sl.aggregate(sl.simulate(tasks=200).votes) as result:  # which calls release() at its end
            ...     len(result.labels)
            200
        """
        self._run.release()

    def _report_with(self, summary: dict[str, Any], fair: FairResult | None) -> Page:
        # Matplotlib takes long to import, and most runs need no report.
        from spark_lax.report.run import report_of_run

        return report_of_run(self._run, summary, fair.summary if fair else None)

    def _score(self, truth: AnyTable, labels: AnyTable | None = None, **settings: Any) -> dict[str, Any]:
        """Scores its labels, or others that have their columns. `settings` say how the truth is spelled."""
        engine = self._run.votes.engine
        columns = self._run.votes.columns
        table = self._run.labels() if labels is None else engine.table(labels, "labels")
        kind = kind_named(self.kind, self._run.kind.settings | settings)
        scorer = Scorer(kind, columns.task, table.column(columns.label.name), columns.question)
        return scorer.score(table, engine.table(truth, "truth"))

    def _frame(self, table: Table) -> Frame:
        return self._run.votes.engine.frame(table)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return "<Result {method}: {tasks:,} tasks, {votes_counted:,} votes, {workers:,} workers>".format(**self.summary)

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
