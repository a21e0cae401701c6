"""One pass over the tasks under some offsets: exact sums, and a bounded sample for the linear program.

The sample is stratified by group, by option and by how near the task is to another option. So it holds all of the
nearest tasks, and ever fewer of those further away.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_lax.engines.base import Parts
from spark_lax.fairness.lp.options import LabelOptions, Rates
from spark_lax.fairness.scores import SCORE_STEPS

_SAMPLE_SIZE = 6_000
_FEWEST_PER_STRATUM = 10
# Distances are powers of two. Only about a dozen of them hold many tasks.
_DISTANCES = 40
_CROWDED_DISTANCES = 12


class GroupSums(NamedTuple):
    # [group, rate]: the denominators, and the numerators of the labels before and after the rule.
    denominators: np.ndarray
    before: np.ndarray
    after: np.ndarray
    # [group]: the labels changed, and the rise in the expected number of right labels.
    flips: np.ndarray
    gained: np.ndarray

    @staticmethod
    def of(rates: Rates, tasks: LabelOptions, option: np.ndarray) -> GroupSums:
        groups = len(tasks.group_names)
        rows = np.arange(tasks.task_count)
        gained = (tasks.gain[option, rows] - tasks.gain[tasks.current, rows]) / SCORE_STEPS
        return GroupSums(
            denominators=sum_by_group(tasks, rates.denominators(tasks)),
            before=sum_by_group(tasks, rates.numerators(tasks, tasks.current)),
            after=sum_by_group(tasks, rates.numerators(tasks, option)),
            flips=np.bincount(tasks.group, option != tasks.current, groups),
            gained=np.bincount(tasks.group, gained, groups),
        )


class Pass(NamedTuple):
    sums: GroupSums
    stratum_sizes: np.ndarray
    sample: LabelOptions
    # For each task of the sample: its stratum, and its option under the offsets.
    stratum: np.ndarray
    option: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """How many tasks each one of the sample represents."""
        return self.stratum_sizes[self.stratum] / np.bincount(self.stratum)[self.stratum]


@dataclass(frozen=True, kw_only=True)
class Sampler:
    rates: Rates
    blocks: Parts[LabelOptions]
    groups: list[str]
    classes: tuple[str, ...]

    def run_pass(self, offsets: np.ndarray | None) -> Pass:
        options = max(len(self.classes), 2)
        per_stratum = max(_SAMPLE_SIZE // (len(self.groups) * options * _CROWDED_DISTANCES), _FEWEST_PER_STRATUM)
        sample_block = partial(
            _sample_block,
            rates=self.rates,
            groups=self.groups,
            classes=self.classes,
            offsets=offsets,
            per_stratum=per_stratum,
        )
        total = self.blocks.map(sample_block).reduce(partial(_merge_passes, per_stratum))
        assert total
        return total


def sum_by_group(tasks: LabelOptions, values: np.ndarray) -> np.ndarray:
    """From [rate, task] to [group, rate]."""
    return np.array([np.bincount(tasks.group, of_rate, len(tasks.group_names)) for of_rate in values]).T


def place_in_run(sorted_keys: np.ndarray) -> np.ndarray:
    """For each of some sorted keys, how many equal ones come before it."""
    return np.arange(len(sorted_keys)) - np.searchsorted(sorted_keys, sorted_keys)


def _sample_block(
    block: LabelOptions,
    *,
    rates: Rates,
    groups: Sequence[str],
    classes: tuple[str, ...],
    offsets: np.ndarray | None,
    per_stratum: int,
) -> Pass:
    tasks, _ = block.recode(groups, classes)
    utility = tasks.utility() if offsets is None else rates.adjusted_utility(tasks, offsets)
    option, lead = _best_option_and_lead(utility)
    _, exponent = np.frexp(np.clip(lead, 1e-30, 4))
    distance = np.clip(exponent + _DISTANCES - 3, 0, _DISTANCES - 1)
    stratum = (tasks.group * tasks.option_count + option) * _DISTANCES + distance
    sizes = np.bincount(stratum, minlength=len(groups) * tasks.option_count * _DISTANCES)
    # The sample is a stratum's lowest keys. They are almost surely among these, which saves sorting all.
    expected_place = (tasks.key / 2.0**64 + 0.5) * sizes[stratum]
    is_candidate = expected_place < 3 * per_stratum + 50
    candidates = Pass(
        sums=GroupSums.of(rates, tasks, option),
        stratum_sizes=sizes,
        sample=tasks.select(is_candidate),
        stratum=stratum[is_candidate],
        option=option[is_candidate],
    )
    return _merge_passes(per_stratum, [candidates])


def _best_option_and_lead(utility: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One option at a time, which is faster than a sort when there are few."""
    best = utility[0]
    second = np.full(len(best), -np.inf)
    best_option = np.zeros(len(best), np.int64)
    for option in range(1, len(utility)):
        best_option[utility[option] > best] = option
        second = np.maximum(second, np.minimum(best, utility[option]))
        best = np.maximum(best, utility[option])
    return best_option, best - second


def _merge_passes(per_stratum: int, parts: list[Pass]) -> Pass:
    sample = LabelOptions.concatenate([part.sample for part in parts])
    stratum = np.concatenate([part.stratum for part in parts])
    option = np.concatenate([part.option for part in parts])
    order = np.lexsort((sample.key, stratum))
    kept = order[place_in_run(stratum[order]) < per_stratum]
    sums_by_field = zip(*(part.sums for part in parts), strict=True)
    return Pass(
        sums=GroupSums(*(np.sum(arrays, axis=0) for arrays in sums_by_field)),
        stratum_sizes=np.sum([part.stratum_sizes for part in parts], axis=0),
        sample=sample.select(kept),
        stratum=stratum[kept],
        option=option[kept],
    )
