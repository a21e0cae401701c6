"""How a kind of answer crosses the shuffle, which carries every answer as text."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.errors import InputError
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
    # In place of `to_text`, where a single answer can be faulty: gives the texts, and each answer's fault or null.
    to_checked_text: Callable[[Array], tuple[Array, Array]] | None = None
    # An answer takes about as much memory as this many classes, so a shard holds that many times fewer.
    size: int = 1

    @property
    def is_class(self) -> bool:
        return self.to_text is None and self.to_checked_text is None

    def texts(self, answers: Array, like: pa.DataType) -> Array:
        """Refuses a faulty answer, which only a table of votes may have. See `checked_texts`."""
        texts, faults = self.checked_texts(answers, like)
        if faults is not None and faults.null_count < len(faults):
            example = texts.filter(faults.is_valid())[0].as_py()
            raise InputError(
                f"A known label cannot be read ({faults.drop_null()[0]}): {example[:100]}. Correct or remove its row."
            )
        return texts

    def checked_texts(self, answers: Array, like: pa.DataType) -> tuple[Array, Array | None]:
        """The texts, and any reasons to reject them. A class is spelled as it is in a column of the type `like`."""
        if self.to_checked_text:
            return self.to_checked_text(answers)
        return (self.to_text(answers) if self.to_text else text_like(answers, like)), None


ONE_CLASS = AnswerFormat()
