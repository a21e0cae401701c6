"""A shard of spans or boxes, whose marks have been grouped into candidate objects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_lax.core.overlap import Regions, expand_ranges
from spark_lax.core.value_shard import ValueShard


class Marks(NamedTuple):
    """Spans or boxes, sorted by their owner, which is an answer, a vote or a task."""

    owner: np.ndarray
    # As `core.overlap` lays them out.
    edges: np.ndarray
    # A position in a list of class names.
    label: np.ndarray

    @property
    def regions(self) -> Regions:
        return Regions(self.owner, self.edges)

    def where(self, chosen: np.ndarray) -> "Marks":
        return Marks(self.owner[chosen], self.edges[chosen], self.label[chosen])

    def of(self, owners: np.ndarray) -> "Marks":
        """The marks of these owners, which may repeat. Their new owner is the position in `owners`."""
        firsts = np.searchsorted(self.owner, owners)
        position, mark = expand_ranges(firsts, np.searchsorted(self.owner, owners, "right") - firsts)
        return Marks(position, self.edges[mark], self.label[mark])


class Candidates(NamedTuple):
    """The places where an object may be, sorted by task. Each has at most one mark of any vote."""

    task: np.ndarray
    # The unweighted median of its marks.
    edges: np.ndarray
    # For each mark of the votes, its candidate.
    of_mark: np.ndarray


@dataclass(frozen=True, kw_only=True)
class MarkShard(ValueShard):
    """Grouping does not depend on the workers' qualities, so it is done once and cached with the shard."""

    # The classes of its marks, sorted. A mark without a class has "".
    class_names: tuple[str, ...]
    answer_marks: Marks
    vote_marks: Marks
    candidates: Candidates
    # [pair, 2]: candidates that overlap although no worker marked both, so that they are one object seen twice.
    rivals: np.ndarray
