"""Which usable rows count: abstentions, a worker's repeated answers, and tasks with too few votes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.errors import InputError
from spark_lax.require import require_whole_number
from spark_lax.votes.repeats import REPEAT, in_order_of, repeating, superseded
from spark_lax.votes.spelling import spelling_key, text_of
from spark_lax.votes.text import each_distinct

# Reasons for which a row is rejected.
ABSTAINED = "abstained"
TOO_FEW = "too few votes"
EXCLUDED = "excluded worker"


@dataclass(frozen=True)
class Counting:
    """The arguments of `aggregate` that say which rows count as votes."""

    # None if the user has not said which answers are no votes.
    abstain: tuple[str, ...] | None = None
    min_votes: int = 1
    repeats: str = "latest"
    exclude: tuple[str, ...] = ()

    @staticmethod
    def of(abstain: Any = None, min_votes: int = 1, repeats: str = "latest", exclude: Any = ()) -> "Counting":
        require_whole_number("min_votes", min_votes, 1, 10**9)
        if repeats not in ("latest", "first", "all"):
            raise InputError(f"repeats is {repeats!r}. Give 'latest', 'first' or 'all'.")
        return Counting(
            exclude=() if exclude is None else texts_in(exclude, "exclude"),
            abstain=None if abstain is None else texts_in(abstain, "abstain"),
            min_votes=int(min_votes),
            repeats=repeats,
        )

    @property
    def is_plain(self) -> bool:
        return not self.abstain and not self.exclude and self.min_votes == 1 and self.repeats == "latest"

    def abstentions(self, labels: Array) -> pa.Array:
        """The reason, or null. Case and the spelling of a number are ignored."""
        keys = {spelling_key(text.strip()) for text in self.abstain or ()}
        return each_distinct(labels, lambda text: ABSTAINED if spelling_key(text.strip()) in keys else None)

    def set_aside(
        self, rows: pa.Table, usable: np.ndarray, task: np.ndarray, worker: np.ndarray, keys: np.ndarray
    ) -> dict[str, np.ndarray]:
        """By reason, the positions of the usable rows that do not count. The rows hold whole tasks."""
        # One number for each task and worker.
        pair = task.astype(np.int64) * (int(worker.max(initial=0)) + 1) + worker
        aside = {REPEAT: np.zeros(0, np.int64), TOO_FEW: np.zeros(0, np.int64)}
        if self.repeats != "all":
            repeated = repeating(usable, pair)
            if len(repeated):
                repeated_rows = in_order_of(self.repeats, rows.take(repeated))
                aside[REPEAT] = repeated[superseded(repeated_rows, pair[repeated], keys[task[repeated]])]
        if self.min_votes > 1:
            _, first_of_pair = np.unique(pair[usable], return_index=True)
            voters = np.bincount(task[usable][first_of_pair], minlength=len(keys) + 1)
            too_few = np.flatnonzero(usable & (voters[task] < self.min_votes))
            aside[TOO_FEW] = np.setdiff1d(too_few, aside[REPEAT])
        return aside


PLAIN = Counting()


def texts_in(values: Any, name: str) -> tuple[str, ...]:
    """An argument that is one value or several, as sorted text."""
    if hasattr(values, "columns"):
        raise InputError(f"{name} is a table. Give a list of values.")
    if not isinstance(values, Iterable) or isinstance(values, str | bytes):
        values = [values]
    plain = [value.as_py() if isinstance(value, pa.Scalar) else value for value in values]
    texts = {value.hex().upper() if isinstance(value, bytes) else text_of(value) for value in plain}
    return tuple(sorted(texts))
