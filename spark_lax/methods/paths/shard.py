"""A shard of paths through a taxonomy, laid out level by level."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, index_in, to_numpy
from spark_lax.core.value_shard import ValueShard


class Level(NamedTuple):
    """The choices that the votes make at one depth.

    A fork is a task and a node of the level above. Its options are the children that were voted for, and to stop there.
    """

    # For each vote that reaches this level: its position in the shard, and its option.
    vote: np.ndarray
    option: np.ndarray
    # For each option, sorted by fork: its fork, whether it is to stop, and the first vote that takes it.
    fork: np.ndarray
    stops: np.ndarray
    first_vote: np.ndarray
    # For each fork: the option of the level above that leads to it or, on the first level, its task.
    parent: np.ndarray


@dataclass(frozen=True, kw_only=True)
class PathShard(ValueShard):
    # For each answer, the list of its names from the top.
    paths: pa.Array
    # See `name_matrix`.
    names: np.ndarray
    levels: list[Level]


def name_matrix(paths: pa.Array) -> np.ndarray:
    """[path, depth]: the position of the name among all in sorted order, or NONE below the path's end."""
    flat = paths.flatten()
    distinct = flat.unique()
    answer = to_numpy(pc.list_parent_indices(paths))
    depth = np.arange(len(answer)) - np.searchsorted(answer, answer)
    names = np.full((len(paths), depth.max(initial=0) + 1), NONE, np.int32)
    names[answer, depth] = index_in(flat, distinct.take(pc.sort_indices(distinct)))
    return names


def path_shard(shard: ValueShard, paths: pa.Array) -> PathShard:
    """`paths` has a list of names for each of the shard's answers."""
    names = name_matrix(paths)
    levels = []
    vote = np.arange(len(shard.label))
    above = shard.task
    for of_answers in names.T:
        name = of_answers[shard.label[vote]]
        # Where all votes end, there is nothing left to choose.
        goes_on = np.isin(above, above[name != NONE])
        vote, above, name = (values[goes_on] for values in (vote, above, name))
        choice = above * np.int64(of_answers.max() + 2) + name + 1
        _, first, option = np.unique(choice, return_index=True, return_inverse=True)
        parent, fork = np.unique(above[first], return_inverse=True)
        levels.append(Level(vote, option, fork, name[first] == NONE, vote[first], parent))
        vote = vote[name != NONE]
        above = option[name != NONE]
    of_values = {field.name: getattr(shard, field.name) for field in fields(ValueShard)}
    return PathShard(**of_values, paths=paths, names=names, levels=levels)
