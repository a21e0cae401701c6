"""How a kind of answer crosses the shuffle, which carries every answer as text."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.votes.columns import ColumnFinder, find_label
from spark_lax.votes.text import text_like


@dataclass(frozen=True)
class AnswerFormat:
    # Turns answers into text. None means that they are classes, which the shards keep as small integers.
    to_text: Callable[[Array], Array] | None = None
    # Finds the column of answers, and refuses one of a type that cannot hold them.
    find_column: ColumnFinder = find_label
    # A reason for which readers leave a row out, although it is a good answer of this kind.
    waived_reason: str | None = None

    @property
    def is_class(self) -> bool:
        return self.to_text is None

    def texts(self, answers: Array, like: pa.DataType) -> Array:
        """A class is spelled as it is in a column of the type `like`."""
        return self.to_text(answers) if self.to_text else text_like(answers, like)


ONE_CLASS = AnswerFormat()
