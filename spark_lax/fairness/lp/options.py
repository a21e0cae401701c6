"""The labels that a task could get, and the rates that each would add to.

A task takes the option with the highest *adjusted utility*: its expected gain, plus each of its group's offsets times
what the option adds to the rate of that offset. A small seeded jitter splits tasks that are alike.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import NONE, index_in, to_numpy
from spark_lax.core.hashing import hash_longs
from spark_lax.errors import InputError
from spark_lax.fairness.scores import SCORE_STEPS, Scores
from spark_lax.votes.text import as_text

_JITTER = 1e-4
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# The fields whose last axis is the task.
_TASK_ARRAYS = ("group", "key", "current", "gain", "positive_steps")


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """Some tasks. Their options are the `classes` or, where there are none, 0 for not positive and 1 for positive."""

    classes: tuple[str, ...]
    group_names: pa.Array
    # Each task's index among the group names.
    group: np.ndarray
    # A hash of the task and its scores.
    key: np.ndarray
    # The option that each task has now.
    current: np.ndarray
    # [option, task]: the probability that the option is right, in steps.
    gain: np.ndarray
    positive_steps: np.ndarray

    @property
    def task_count(self) -> int:
        return len(self.key)

    @property
    def option_count(self) -> int:
        return len(self.gain)

    @staticmethod
    def concatenate(parts: Sequence[LabelOptions]) -> LabelOptions:
        """The parts must be coded by the same groups and classes."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1) for name in _TASK_ARRAYS
        }
        return replace(parts[0], **arrays)

    def select(self, tasks: np.ndarray) -> LabelOptions:
        return replace(self, **{name: getattr(self, name)[..., tasks] for name in _TASK_ARRAYS})

    def recode(self, groups: Sequence[str], classes: tuple[str, ...]) -> tuple[LabelOptions, np.ndarray]:
        """Codes the tasks by these groups and classes, and drops those outside them. Also says which tasks remain."""
        group_names = pa.array(groups, pa.string())
        group = np.append(index_in(self.group_names, group_names), NONE)[self.group]
        gain = self.gain
        current = self.current
        if classes != self.classes:
            new_option = index_in(pa.array(self.classes, pa.string()), pa.array(classes, pa.string()))
            is_kept = new_option != NONE
            gain = np.zeros((len(classes), self.task_count), np.int32)
            gain[new_option[is_kept]] = self.gain[is_kept]
            current = new_option[current]
        recoded = replace(self, classes=classes, group_names=group_names, group=group, gain=gain, current=current)
        is_inside = (group != NONE) & (current != NONE)
        return recoded if is_inside.all() else recoded.select(is_inside), is_inside

    def utility(self) -> np.ndarray:
        """[option, task]: the gain, with its jitter and a slight preference for the label that the task has."""
        utility = self.gain / SCORE_STEPS
        random_bits = self.key.view(np.uint64)
        for option in range(self.option_count):
            random_bits = (random_bits ^ (random_bits >> np.uint64(29))) * _MIXER
            jitter = (random_bits >> np.uint64(11)) * (_JITTER / 2.0**53)
            utility[option] += jitter + np.where(self.current == option, _JITTER, 0.0)
        return utility


class Rates(Protocol):
    """The rates that a criterion limits. In each group, a rate is a sum of numerators over a sum of denominators."""

    def denominators(self, tasks: LabelOptions) -> np.ndarray:
        """[rate, task]"""

    def numerators(self, tasks: LabelOptions, option: np.ndarray) -> np.ndarray:
        """[rate, task], if the tasks take these options."""

    def adjusted_utility(self, tasks: LabelOptions, offsets: np.ndarray) -> np.ndarray:
        """[option, task]. `offsets` is [group, rate]."""


def positive_or_not(scores: Scores, seed: int) -> LabelOptions:
    steps = scores.rank >> 1
    gain = np.array([SCORE_STEPS - steps, steps])
    return _label_options(scores, seed, classes=(), current=scores.was_positive, gain=gain)


def any_class(scores: Scores, seed: int) -> LabelOptions:
    entries = scores.entries
    class_of_entry = as_text(entries.classes)
    classes = sorted({*class_of_entry.unique().to_pylist(), *scores.label.unique().drop_null().to_pylist()})
    require_few_classes(len(classes))
    class_names = pa.array(classes, pa.string())
    gain = np.zeros((len(classes), len(scores.rows)), np.int64)
    probability = np.clip(np.nan_to_num(entries.probability), 0, 1)
    gain[index_in(class_of_entry, class_names), entries.row] = np.rint(probability * SCORE_STEPS)
    current = np.maximum(index_in(scores.label, class_names), 0)
    return _label_options(scores, seed, classes=tuple(classes), current=current, gain=gain)


def require_few_classes(classes: int) -> None:
    if classes > limits.LISTED_CLASSES:
        raise InputError(
            f"all-classes takes at most {limits.LISTED_CLASSES} classes, and these are more. Use parity on one."
        )


def _label_options(
    scores: Scores, seed: int, *, classes: tuple[str, ...], current: np.ndarray, gain: np.ndarray
) -> LabelOptions:
    groups = scores.group.dictionary_encode()
    key = hash_longs(gain.max(axis=0, initial=0), scores.hashed(seed).view(np.uint64))
    return LabelOptions(
        classes=classes,
        group_names=groups.dictionary,
        group=to_numpy(groups.indices.fill_null(NONE)),
        key=key.view(np.int64),
        current=current.astype(np.int16),
        gain=gain.astype(np.int32),
        positive_steps=scores.positive_steps,
    )
