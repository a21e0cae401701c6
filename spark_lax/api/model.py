"""What was learnt about the workers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

from spark_lax.api.frames import AnyTable, Frame
from spark_lax.api.rank_model import RankModel
from spark_lax.api.sessions import session_optional
from spark_lax.engines import engine_for, table_of
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import ArgumentWarning
from spark_lax.formats.model import ModelState, QuestionStates, read_model, write_model
from spark_lax.pipeline.prediction import predict_labels
from spark_lax.pipeline.tasks import tasks_to_predict, with_a_worker
from spark_lax.sharding.crossing import parts_of
from spark_lax.sharding.opening import VoteOptions, open_votes
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.steps import announce
from spark_lax.votes.names import matching
from spark_lax.wording import listed, no_effect


@dataclass(frozen=True)
class Model:
    """The workers' qualities as a run of `aggregate` learnt them. It labels new votes without learning from them.

    Examples:
        >>> sl.aggregate(sl.simulate(tasks=500, workers=20).votes).model
        <Model la-twopass: 20 workers, 3 classes>
    """

    _engine: Engine = field(repr=False)
    _state: ModelState | QuestionStates = field(repr=False)

    @property
    def method(self) -> str:
        """The name of the method or, where questions have different ones, their names."""
        return listed(dict.fromkeys(state.method.name for state in self._states.values()))

    @property
    def kind(self) -> str:
        """The kind of answer that it was fitted on."""
        assert self._first.kind
        return self._first.kind.name

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of its kind and of its method."""
        return self._first.settings

    @property
    def classes(self) -> list[str]:
        """Its classes as text, whatever their type in the votes."""
        return sorted({name for state in self._states.values() for name in state.vocabulary.classes})

    @property
    def questions(self) -> dict[str, "Model"]:
        """Each question's own model. Empty if the votes had no questions."""
        return {name: Model(self._engine, state) for name, state in self._states.items() if name != NO_QUESTION}

    def predict(
        self,
        votes: Frame,
        *,
        task_col: str | Sequence[str] | None = None,
        worker_col: str | None = None,
        label_col: str | Sequence[str] | None = None,
        time_col: str | None = None,
        group_col: str | Sequence[str] | None = None,
        prior_col: str | None = None,
        question_col: str | None = None,
        tasks: AnyTable | None = None,
        keep: str | Sequence[str] | None = None,
    ) -> Frame:
        """Labels votes by the workers' qualities as they stand. New workers and classes get the prior.

        Each column defaults to the one that the model was fitted on.

        Args:
            votes: A table with one row for each vote, on either engine.
            task_col: The column of tasks, or a list of columns that together name a task.
            worker_col: The column of workers.
            label_col: The column of answers or, for a model with questions, a list with a column for each.
            time_col: The column of times, which picks the latest of a worker's repeated votes.
            group_col: The column of each task's group, or a list of columns to cross.
            prior_col: A column with a classifier's probabilities, for a method with confusion matrices.
            question_col: The column of questions, for a model that has several.
            tasks: A table with one row for each task. A model that learnt from features finds them there, or else among
                the votes, under the names that they had.
            keep: Columns of `tasks`, or else of the votes, to carry into the labels.

        Returns:
            A row for each task, with the columns of `result.labels`.

        Raises:
            InputError: A column is missing, or the votes are on a question that the model does not know.

        Examples:
            >>> model = sl.aggregate(sl.simulate(tasks=500).votes).model
            >>> len(model.predict(sl.simulate(tasks=20).votes))
            20
        """
        state = self._first
        assert state.kind
        features = next((fitted.features.columns for fitted in self._states.values() if fitted.features), ())
        if features:
            votes = with_a_worker(votes, worker_col or state.columns["worker"])
        table = table_of(votes, "votes")
        given = {
            "task": task_col,
            "worker": worker_col,
            "label": label_col,
            "time": time_col,
            "group": group_col,
            "prior": prior_col,
        }
        names = self._fitted_columns_in(table) | {role: name for role, name in given.items() if name is not None}
        if isinstance(self._state, QuestionStates):
            names["question"] = question_col or self._state.column
        column_options: dict[str, Any] = {f"{role}_col": name for role, name in names.items()}
        options = VoteOptions(**column_options, positive=state.positive, counting=state.counting, seed=state.seed)
        opened = open_votes(table, options, state.kind.answers)
        # A reader's gold is not used, nor are its questions by a model that has none.
        columns = replace(opened.columns, gold=None, question=opened.columns.question if "question" in names else None)

        unused = {}
        if question_col is not None and "question" not in names:
            unused["question_col"] = "the model was fitted on one question"
        if prior_col is not None and not state.method.has_confusion:
            unused["prior_col"] = f"{state.method.name} takes no classifier's probabilities"
        announce(ArgumentWarning(no_effect(argument, cause)) for argument, cause in unused.items())
        opened = replace(opened, rows=replace(opened.rows, columns=columns))
        return predict_labels(self._states, opened, tasks_to_predict(opened, tasks, keep, features))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes the model as a folder, which `load_model` opens on either engine.

        Args:
            path: The folder.
            overwrite: Whether to replace a model that is there. That one stays whole until the new one is.

        Raises:
            InputError: The path holds a model already, or something that spark-lax did not write.

        Examples:
            >>> sl.aggregate(sl.simulate(tasks=500).votes).model.save("model")
        """
        write_model(self._engine, self._state, path, overwrite)

    @property
    def _states(self) -> dict[str, ModelState]:
        return self._state.by_question if isinstance(self._state, QuestionStates) else {NO_QUESTION: self._state}

    @property
    def _first(self) -> ModelState:
        return next(iter(self._states.values()))

    def _fitted_columns_in(self, table: Table) -> dict[str, Any]:
        """By role, the columns that it was fitted on. An optional one is left out if the table lacks it."""

        def is_present(name: str) -> bool:
            return all(matching(table.names, [part]) for part in parts_of(table, name) or [name])

        required = ("task", "worker", "label")
        return {role: name for role, name in self._first.columns.items() if role in required or is_present(name)}

    def __repr__(self) -> str:
        size = f"{len(self.questions):,} questions" if self.questions else f"{self._first.counts.size:,} workers"
        return f"<Model {self.method}: {size}, {len(self.classes):,} classes>"


# A union with `Any` lets a type checker treat the usual case as a `Model`, and still allows a `RankModel`.
@overload
def load_model(path: PathLike) -> Model | Any: ...
@overload
def load_model(spark: Any, path: PathLike) -> Model | Any: ...
@session_optional
def load_model(spark: Any, path: PathLike) -> Model | RankModel:
    """Opens a model that `model.save` wrote, with this release or an earlier one.

    Args:
        spark: A Spark session, which reads the folder. It can be left out, as in `load_model(path)`.
        path: The model's folder.

    Returns:
        The model of a run of `aggregate`, or of `rank`.

    Raises:
        InputError: There is no model at the path, it is damaged, or a later release wrote it.

    Examples:
        >>> sl.aggregate(sl.simulate(tasks=500).votes).model.save("model")
        >>> sl.load_model("model").method
        'la-twopass'
    """
    engine = engine_for(spark)
    state = read_model(engine, path)
    if isinstance(state, ModelState) and state.kind is None:
        return RankModel(engine, state)
    return Model(engine, state)
