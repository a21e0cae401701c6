"""Finding a criterion's offsets without bringing the tasks to the driver.

Each pass gives exact sums under the offsets so far, and a bounded sample: all of the tasks that are nearest to another
option, and ever fewer of those further away. The programme on that sample gives better offsets. Once the tasks that
must still change are all in the sample, they become the rule's exceptions.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_lax.engines.base import Parts
from spark_lax.fairness.choices import Choices
from spark_lax.fairness.histogram import SCORE_STEPS

_SAMPLE, _FEWEST, _DISTANCES, _MOST_ROUNDS = 6_000, 10, 40, 30


class Sums(NamedTuple):
    """By group; the first three also by rate."""

    masses: np.ndarray
    before: np.ndarray
    after: np.ndarray
    flips: np.ndarray
    # Of expected accuracy, in tasks.
    gained: np.ndarray


class Round(NamedTuple):
    sums: Sums
    # The tasks in each stratum, which is a group, an option and a distance; and a sample, with its strata and options.
    sizes: np.ndarray
    sample: Choices
    stratum: np.ndarray
    option: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        return self.sizes[self.stratum] / np.bincount(self.stratum)[self.stratum]


def sums_of(criterion: str, tasks: Choices, option: np.ndarray) -> Sums:
    def by_group(values: np.ndarray) -> np.ndarray:
        return np.bincount(tasks.group, values, len(tasks.groups))

    rates = (tasks.masses(criterion), tasks.counted(criterion, tasks.current), tasks.counted(criterion, option))
    at = np.arange(len(option))
    gained = (tasks.gain[option, at] - tasks.gain[tasks.current, at]) / SCORE_STEPS
    masses, before, after = (np.array(list(map(by_group, each))).T for each in rates)
    return Sums(masses, before, after, by_group(option != tasks.current), by_group(gained))


@dataclass(frozen=True)
class Rounds:
    criterion: str
    blocks: Parts[Choices]
    groups: list[str]
    classes: tuple[str, ...]

    def at(self, offsets: np.ndarray | None) -> Round:
        """None is no offsets."""
        options = max(len(self.classes), 2)
        # About a dozen distances hold many tasks.
        most = max(_SAMPLE // (len(self.groups) * options * 12), _FEWEST)
        found = self.blocks.map(partial(_round, self.criterion, self.groups, self.classes, offsets, most)).total(
            partial(_add, most)
        )
        assert found
        return found

    def settled(self, epsilon: float, first: Round) -> tuple[np.ndarray, Round, np.ndarray]:
        """The offsets, the last round, and the options that its sample must take."""
        from spark_lax.fairness.programme import Programme

        found, offsets = first, np.zeros(first.sums.masses.shape)
        for number in range(_MOST_ROUNDS):
            programme = Programme(
                self.criterion, epsilon, found.sums.after, found.sums.masses, found.sample, found.option
            )
            weighted = programme.solved(found.weights)
            if number and (weighted.moved.sum() < len(found.option) or number == _MOST_ROUNDS - 1):
                alone = (
                    weighted
                    if (weighted.moved.sum(axis=0) <= 1 + 1e-9).all()
                    else programme.solved(np.ones(len(found.option)))
                )
                if alone.gain > weighted.gain - 0.25 or number == _MOST_ROUNDS - 1:
                    break
            found = self.at(offsets := weighted.offsets.round(14))
        return offsets, found, programme.whole(alone)


def _round(
    criterion: str, groups: list[str], classes: tuple[str, ...], offsets: np.ndarray | None, most: int, block: Choices
) -> Round:
    tasks = block.within(groups, classes)[0]
    scores = tasks.worth() if offsets is None else tasks.scores(criterion, offsets)
    option, best, second = np.zeros(len(tasks.key), np.int64), scores[0], np.full(len(tasks.key), -np.inf)
    for at, own in enumerate(scores[1:], 1):
        option[own > best] = at
        best, second = np.maximum(best, own), np.maximum(second, np.minimum(best, own))
    distance = np.clip(np.frexp(np.clip(best - second, 1e-30, 4))[1] + _DISTANCES - 3, 0, _DISTANCES - 1)
    stratum = (tasks.group * len(scores) + option) * _DISTANCES + distance
    sizes = np.bincount(stratum, minlength=len(groups) * len(scores) * _DISTANCES)
    # The lowest keys of a stratum are almost surely among these, which saves sorting all.
    likely = (tasks.key / 2.0**64 + 0.5) * sizes[stratum] < 3 * most + 50
    return _add(
        most, [Round(sums_of(criterion, tasks, option), sizes, tasks.some(likely), stratum[likely], option[likely])]
    )


def _add(most: int, parts: list[Round]) -> Round:
    sums, sizes, samples, strata, options = zip(*parts, strict=True)
    names = ("group", "key", "current", "gain", "chance")
    sample = replace(
        samples[0], **{name: np.concatenate([getattr(each, name) for each in samples], axis=-1) for name in names}
    )
    stratum, option = np.concatenate(strata), np.concatenate(options)
    order = np.lexsort((sample.key, stratum))
    kept = order[np.arange(len(order)) - np.searchsorted(stratum[order], stratum[order]) < most]
    return Round(
        Sums(*(np.sum(each, axis=0) for each in zip(*sums, strict=True))),
        np.sum(sizes, axis=0),
        sample.some(kept),
        stratum[kept],
        option[kept],
    )
