"""The labels that a task could get, for the criteria beyond parity.

A task takes the option with the highest score: its expected gain, plus each of the group's offsets times what the
option adds to the rate of that offset. A small seeded jitter splits tasks that are alike.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import NONE, numbers, positions
from spark_lax.core.hashing import hash_longs
from spark_lax.errors import InputError
from spark_lax.fairness.histogram import SCORE_STEPS
from spark_lax.fairness.scores import Scores
from spark_lax.formats.rule import ALL_CLASSES, ODDS, Cuts
from spark_lax.votes.text import as_text

_JITTER = 1e-4
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Choices:
    """Of some tasks. The options are the `classes` or, without any, not positive and positive."""

    classes: tuple[str, ...]
    groups: pa.Array
    group: np.ndarray
    # A hash of the task and its scores.
    key: np.ndarray
    current: np.ndarray
    # In steps: each option's gain, as [option, task]; and P(positive).
    gain: np.ndarray
    chance: np.ndarray

    @staticmethod
    def of(criterion: str, seed: int, scores: Scores) -> "Choices":
        groups, classes = scores.group.dictionary_encode(), tuple[str, ...]()
        current, gain = (
            scores.was_positive.astype(np.int16),
            np.array([SCORE_STEPS - (scores.rank >> 1), scores.rank >> 1]),
        )
        if criterion == ALL_CLASSES:
            row, names, chance, _ = scores.entries
            classes = tuple(
                sorted(
                    {*(texts := as_text(names)).unique().to_pylist(), *scores.label.unique().drop_null().to_pylist()}
                )
            )
            require_few_classes(len(classes))
            known, gain = pa.array(classes, pa.string()), np.zeros((len(classes), len(current)), np.int64)
            gain[positions(texts, known), row] = np.rint(np.clip(np.nan_to_num(chance), 0, 1) * SCORE_STEPS)
            current = np.maximum(positions(scores.label, known), 0).astype(np.int16)
        key = hash_longs(gain.max(axis=0, initial=0), scores.hashed(seed).view(np.uint64)).view(np.int64)
        return Choices(
            classes,
            groups.dictionary,
            numbers(groups.indices.fill_null(NONE)),
            key,
            current,
            gain.astype(np.int32),
            scores.chance,
        )

    def within(self, groups: list[str], classes: tuple[str, ...]) -> tuple["Choices", np.ndarray]:
        """Coded by those groups and classes, and without the tasks that lie outside them; and which remain."""
        known = pa.array(groups, pa.string())
        group, gain, current = np.append(positions(self.groups, known), NONE)[self.group], self.gain, self.current
        if classes != self.classes:
            place = positions(pa.array(self.classes, pa.string()), pa.array(classes, pa.string()))
            gain, current = np.zeros((len(classes), len(group)), np.int32), place[current]
            gain[place[place != NONE]] = self.gain[place != NONE]
        inside = (group != NONE) & (current != NONE)
        return replace(self, classes=classes, groups=known, group=group, gain=gain, current=current).some(
            slice(None) if inside.all() else inside
        ), inside

    def some(self, tasks: np.ndarray | slice) -> "Choices":
        arrays = {name: getattr(self, name)[..., tasks] for name in ("group", "key", "current", "gain", "chance")}
        return replace(self, **arrays)

    def worth(self) -> np.ndarray:
        """[option, task]: the gain, with its jitter and a slight preference for the label that the task has."""
        worth, lots = self.gain / SCORE_STEPS, self.key.view(np.uint64)
        for option in range(len(worth)):
            lots = (lots ^ (lots >> np.uint64(29))) * _MIXER
            worth[option] += (lots >> np.uint64(11)) * (_JITTER / 2.0**53) + (self.current == option) * _JITTER
        return worth

    def masses(self, criterion: str) -> np.ndarray:
        """[rate, task]: what each task adds to the denominator of each rate."""
        if criterion == ALL_CLASSES:
            return np.broadcast_to(1.0, self.gain.shape)
        chance = self.chance / SCORE_STEPS
        return np.array([chance, 1 - chance][: 1 + (criterion == ODDS)])

    def counted(self, criterion: str, option: np.ndarray) -> np.ndarray:
        """[rate, task]: what it adds to the numerator, if it takes that option."""
        if criterion == ALL_CLASSES:
            return (option == np.arange(len(self.gain))[:, None]) * 1.0
        return self.masses(criterion) * option

    def scores(self, criterion: str, offsets: np.ndarray) -> np.ndarray:
        """`offsets` is [group, rate]."""
        scores, own = self.worth(), offsets.T[:, self.group]
        if criterion == ALL_CLASSES:
            return scores + own
        scores[1] += sum(own * self.masses(criterion))
        return scores


def options_by(rule: Cuts, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
    """Which tasks the rule changes, and the options that those get."""
    own, inside = choices.within(list(rule.offsets), tuple(rule.classes))
    option = own.scores(rule.criterion, np.array(list(rule.offsets.values()))).argmax(axis=0)
    keys, fixed = np.array(rule.exceptions, np.int64).reshape(-1, 2).T
    at = positions(pa.array(own.key), pa.array(keys))
    option = np.where(at == NONE, option, np.append(fixed, 0)[at])
    changed = np.zeros(len(inside), bool)
    changed[inside] = option != own.current
    return changed, option[option != own.current]


def require_few_classes(classes: int) -> None:
    if classes > limits.LISTED_CLASSES:
        raise InputError(
            f"all-classes takes at most {limits.LISTED_CLASSES} classes, and these are more. Use parity on one."
        )
