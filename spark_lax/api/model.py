"""What was learnt about the workers."""

from dataclasses import dataclass, field, replace
from typing import Any

from spark_lax.api.ranking import RankModel
from spark_lax.api.sessions import session_optional
from spark_lax.engines import engine_for, table_of
from spark_lax.engines.base import Engine
from spark_lax.engines.files import PathLike
from spark_lax.fitting.packing import NO_QUESTION
from spark_lax.fitting.prediction import predicted
from spark_lax.formats.model import ModelState, QuestionStates, read_model, write_model
from spark_lax.methods.ranking import Ranking
from spark_lax.tables.crossing import crossed, crossed_name, parts_of
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.names import matching
from spark_lax.wording import listed


@dataclass(frozen=True)
class Model:
    _engine: Engine = field(repr=False)
    _state: ModelState | QuestionStates = field(repr=False)

    @property
    def method(self) -> str:
        """For sets, numbers and rankings, the name of the kind."""
        return listed(dict.fromkeys(state.method.name for state in self._states.values()))

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._first.method.settings)

    @property
    def classes(self) -> list[str]:
        """As text, whatever their type in the votes."""
        return sorted({name for state in self._states.values() for name in state.vocabulary.classes})

    @property
    def questions(self) -> dict[str, "Model"]:
        """Each question's own model, if there are several."""
        return {name: Model(self._engine, state) for name, state in self._states.items() if name != NO_QUESTION}

    @property
    def _states(self) -> dict[str, ModelState]:
        return self._state.each if isinstance(self._state, QuestionStates) else {NO_QUESTION: self._state}

    @property
    def _first(self) -> ModelState:
        return next(iter(self._states.values()))

    def __repr__(self) -> str:
        size = f"{len(self.questions):,} questions" if self.questions else f"{self._first.counts.size:,} workers"
        return f"<Model {self.method}: {size}, {len(self.classes):,} classes>"

    def predict(
        self,
        votes: Any,
        *,
        task_col: str | None = None,
        worker_col: str | None = None,
        label_col: str | None = None,
        time_col: str | None = None,
        group_col: str | None = None,
        prior_col: str | None = None,
        question_col: str | None = None,
    ) -> Any:
        """Labels from the workers' qualities as they stand. New workers and classes get the prior.

        Columns default to those that the model was fitted on.
        """
        table, group_col = table_of(votes, "votes"), crossed_name(group_col)
        stored = self._first.columns.get("group")
        has_parts = all(matching(table.names, [part]) for part in parts_of(table, stored))
        table = crossed(table, group_col or (stored if has_parts else None))
        given = {"task": task_col, "worker": worker_col, "label": label_col}
        given |= {"time": time_col, "group": group_col, "prior": prior_col}
        names: dict[str, Any] = {
            role: name
            for role, name in self._first.columns.items()
            if role in ("task", "worker", "label") or matching(table.names, [name])
        }
        names |= {role: name for role, name in given.items() if name is not None}
        if isinstance(self._state, QuestionStates):
            names["question"] = question_col or self._state.column
        named = {f"{role}_col": name for role, name in names.items()}
        columns = VoteColumns.of(table, **named, takes_lists=getattr(self._first.method, "takes_lists", False))
        return predicted(self._state, table, columns if self.questions else replace(columns, question=None))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """As a folder, which either engine can load."""
        write_model(self._engine, self._state, path, overwrite)


@session_optional
def load_model(spark: Any, path: PathLike) -> Any:
    """Opens what `model.save` wrote. The session can be left out: `load_model(path)`."""
    engine = engine_for(spark)
    state = read_model(engine, path)
    return (
        RankModel(engine, state)
        if isinstance(state, ModelState) and isinstance(state.method, Ranking)
        else Model(engine, state)
    )
