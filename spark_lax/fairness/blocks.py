"""Ranks and hashes packed into arrays, so that the passes over them move no single rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.answers.single import too_many_classes
from spark_lax.core.arrays import numbers
from spark_lax.core.placement import by_address
from spark_lax.fairness.choices import Choices
from spark_lax.fairness.histogram import HASH_BITS, NEUTRAL_RANK, Bin
from spark_lax.fairness.scores import ScoreColumns, Scores
from spark_lax.fitting.checks import too_many_groups
from spark_lax.formats.rule import ALL_CLASSES, PARITY

_KEYS = ["name", "position", "own_hash"]
_SUMS = Bin._fields[3:]


@dataclass
class Overview:
    """Tasks by group and by label, where None stands for having none."""

    groups: Counter[str | None] = field(default_factory=Counter)
    labels: Counter[str | None] = field(default_factory=Counter)
    lists_positive: bool = False
    # Those that have a probability, if all classes are to be fair.
    classes: set[str] = field(default_factory=set)


class Block(NamedTuple):
    overview: Overview
    # The ranks, hashes and chances of each group's tasks.
    groups: dict[str | None, tuple[np.ndarray, np.ndarray, np.ndarray]]
    # For the other criteria, by whether they are among all classes.
    choices: dict[bool, Choices]


class Window(NamedTuple):
    """The keys to count, and how many low bits of them a bin spans. None gives each task its own bin."""

    low_key: int
    high_key: int
    shift: int | None


def block_of(columns: ScoreColumns, seed: int, criteria: Sequence[str], rows: pa.Table) -> Block:
    scores = Scores(columns, rows)
    groups = scores.group.dictionary_encode(null_encoding="encode")
    if len(groups.dictionary) > limits.MAX_GROUPS + 1:
        raise too_many_groups(columns.group.name)
    scores.require_probabilities()
    ranks, hashes = scores.rank.astype(np.int32), scores.hashed(seed)
    members = zip(
        groups.dictionary.to_pylist(), by_address(numbers(groups.indices), len(groups.dictionary)), strict=True
    )
    packed = {name: (ranks[at], hashes[at], scores.chance[at]) for name, at in members}
    labels = zip(
        *(each[: limits.MAX_CLASSES + 2].to_pylist() for each in pc.value_counts(scores.label).flatten()), strict=True
    )
    sizes = Counter({name: len(each[0]) for name, each in packed.items()})
    kinds = {criterion == ALL_CLASSES: criterion for criterion in criteria if criterion != PARITY}
    choices = {kind: Choices.of(criterion, seed, scores) for kind, criterion in kinds.items()}
    classes = set(choices[True].classes) if True in choices else set()
    return Block(Overview(sizes, Counter(dict(labels)), scores.lists_positive, classes), packed, choices)


def add_overviews(group_col: str, parts: list[Overview]) -> Overview:
    total = Overview(lists_positive=any(part.lists_positive for part in parts))
    for part in parts:
        total.groups += part.groups
        total.labels += part.labels
        total.classes |= part.classes
    if len(total.groups.keys() - {None}) > limits.MAX_GROUPS:
        raise too_many_groups(group_col)
    if len(total.labels.keys() - {None}) > limits.MAX_CLASSES:
        raise too_many_classes(list(map(str, total.labels)))
    return total


def part_bins(windows: Mapping[str, Window], block: Block) -> Iterator[pa.Table]:
    """A block's share of the bins inside each group's window."""
    parts = [
        _bins_of(name, window, *block.groups[name][:2]) for name, window in windows.items() if name in block.groups
    ]
    if found := [part for part in parts if part is not None]:
        yield pa.concat_tables(found).combine_chunks()


def add_bins(parts: list[pa.Table]) -> pa.Table:
    sums = [("low_key", "min"), ("high_key", "max"), *((name, "sum") for name in _SUMS)]
    bins = pa.concat_tables(parts).group_by(_KEYS, use_threads=False).aggregate(sums)
    return pa.table({name: bins[name] for name in _KEYS} | {name: bins[f"{name}_{how}"] for name, how in sums})


def by_bucket(buckets: int, block: Block) -> Iterator[tuple[int, np.ndarray]]:
    """Equal hashes get the same bucket."""
    hashes = np.concatenate([each for _, each, _ in block.groups.values()])
    return enumerate(hashes[at] for at in by_address(hashes % buckets, buckets))


def repeated(most: int, bucket: int, pieces: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Some of the hashes that occur more than once."""
    hashes = np.sort(np.concatenate(list(pieces)))
    yield np.unique(hashes[1:][hashes[1:] == hashes[:-1]])[:most]


def _bins_of(name: str, window: Window, ranks: np.ndarray, hashes: np.ndarray) -> pa.Table | None:
    keys = (ranks.astype(np.int64) << HASH_BITS) + (hashes >> HASH_BITS) + 2 ** (HASH_BITS - 1)
    inside = (keys >= window.low_key) & (keys <= window.high_key)
    if not inside.any():
        return None
    if window.shift is None:
        keys, own_hashes = keys[inside], hashes[inside]
        positions, starts = keys, np.arange(len(keys))
    else:
        keys = np.sort(keys[inside])
        positions = (keys - window.low_key) >> window.shift
        starts = np.flatnonzero(np.diff(positions, prepend=-1))
        own_hashes = pa.nulls(len(starts), pa.int64())
    ends, rank = np.append(starts[1:], len(keys)), keys >> HASH_BITS
    positive, steps = rank & 1, rank >> 1
    sums = (positive, steps, steps * positive, rank >= NEUTRAL_RANK)
    columns = [pa.repeat(name, len(starts)), positions[starts], own_hashes, keys[starts], keys[ends - 1]]
    columns += [ends - starts, *(np.add.reduceat(each, starts, dtype=np.int64) for each in sums)]
    return pa.table(columns, [*_KEYS, "low_key", "high_key", *_SUMS])
