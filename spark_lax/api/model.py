"""What was learnt about the workers."""

from dataclasses import dataclass, field
from typing import Any

from spark_lax.api.sessions import session_optional
from spark_lax.engines import engine_for, table_of
from spark_lax.engines.base import Engine
from spark_lax.engines.files import PathLike
from spark_lax.fitting.prediction import predicted
from spark_lax.formats.model import ModelState, read_model, write_model
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.names import matching


@dataclass(frozen=True)
class Model:
    _engine: Engine = field(repr=False)
    _state: ModelState = field(repr=False)

    @property
    def method(self) -> str:
        return self._state.method.name

    @property
    def settings(self) -> dict[str, Any]:
        return self._state.method.settings

    @property
    def classes(self) -> list[str]:
        """As text, whatever their type in the votes."""
        return list(self._state.vocabulary.classes)

    def __repr__(self) -> str:
        return f"<Model {self.method}: {self._state.counts.size:,} workers, {len(self.classes):,} classes>"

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
    ) -> Any:
        """Labels from the workers' qualities as they stand. New workers and classes get the prior.

        Columns default to those that the model was fitted on.
        """
        table = table_of(votes, "votes")
        given = {"task": task_col, "worker": worker_col, "label": label_col}
        given |= {"time": time_col, "group": group_col, "prior": prior_col}
        names: dict[str, Any] = {
            role: name
            for role, name in self._state.columns.items()
            if role in ("task", "worker", "label") or matching(table.names, [name])
        }
        names |= {role: name for role, name in given.items() if name is not None}
        return predicted(
            self._state, table, VoteColumns.of(table, **{f"{role}_col": name for role, name in names.items()})
        )

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """As a folder, which either engine can load."""
        write_model(self._engine, self._state, path, overwrite)


@session_optional
def load_model(spark: Any, path: PathLike) -> Model:
    """Opens what `model.save` wrote. The session can be left out: `load_model(path)`."""
    engine = engine_for(spark)
    return Model(engine, read_model(engine, path))
