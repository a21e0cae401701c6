"""A saved ranking, which predicts comparisons."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.counts import Counts
from spark_lax.engines import table_of
from spark_lax.engines.base import Engine
from spark_lax.engines.files import PathLike
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.formats.model import ModelState, write_model
from spark_lax.methods.ranking import Ranking as StoredRanking
from spark_lax.methods.ranking import left_wins
from spark_lax.ranking.rows import Sides
from spark_lax.votes.columns import Column
from spark_lax.votes.names import unused_name
from spark_lax.votes.text import from_text


@dataclass(frozen=True)
class RankModel:
    """The scores of a `Ranking`, which can be saved, and loaded again with `load_model`."""

    _engine: Engine = field(repr=False)
    _state: ModelState = field(repr=False)
    method = StoredRanking.name

    def predict(self, pairs: Any, *, left_col: str | None = None, right_col: str | None = None) -> Any:
        """Predicts comparisons for a worker of the usual reliability and no bias. An unknown item is average.

        Args:
            pairs: A table with two columns of items.
            left_col: The column of left items. By default, the one that was ranked.
            right_col: The column of right items.

        Returns:
            The table with the likelier `winner` and the probability `left_wins`.

        Raises:
            InputError: A column is missing.

        Examples:
            >>> verdicts = pd.DataFrame({"left": ["x", "y", "x"], "right": ["y", "x", "y"], "label": ["x", "x", "y"]})
            >>> sl.rank(verdicts).model.predict(verdicts)["winner"].tolist()
            ['x', 'x', 'x']
        """
        table = table_of(pairs, "pairs")
        counts = self._state.counts
        assert isinstance(counts, Counts)
        sides = Sides.of(table, left_col or self._state.columns["left"], right_col or self._state.columns["right"])
        winner = Column(unused_name("winner", table.names), sides.item_type(table))
        chance = Column(unused_name("left_wins", table.names), pa.float64())

        def predict_part(rows: pa.Table) -> Made:
            left, right = sides.texts(rows)
            chances = left_wins(counts, left, right)
            winners = from_text(pc.if_else(chances >= 0.5, left, right), winner.type)
            return {winner.name: winners, chance.name: pa.array(chances)}

        layout = all_of(table) | {winner.name: winner, chance.name: chance}
        return table.engine.frame(with_columns(table, layout, sides.inputs, predict_part))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes the model to a folder.

        Args:
            path: The folder.
            overwrite: Whether to replace a model that is there.

        Raises:
            InputError: The folder holds something, and `overwrite` is not set.

        Examples:
            >>> verdicts = pd.DataFrame({"left": ["x", "y", "x"], "right": ["y", "x", "y"], "label": ["x", "x", "y"]})
            >>> sl.rank(verdicts).model.save("model")
            >>> sl.load_model("model").method
            'pairwise'
        """
        write_model(self._engine, self._state, path, overwrite)
