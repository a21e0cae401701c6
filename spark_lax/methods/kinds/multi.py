"""Several classes a task: a sensitivity and a specificity per worker, and a prior on how many classes a task has."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.answers import multi
from spark_lax.core import subsets
from spark_lax.core.arrays import NONE, maps_of
from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import on_grid
from spark_lax.core.open_shard import OpenShard
from spark_lax.core.shard import Vocabulary
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.errors import InputError
from spark_lax.methods.kinds.base import Columns, Kind, Look, Reading, add_counters
from spark_lax.require import require_whole_number
from spark_lax.votes.columns import FROM_TEXT, Column, class_column
from spark_lax.votes.spelling import respellings
from spark_lax.votes.text import from_text
from spark_lax.wording import listed

_PASSES, _OVERLAP, _RARE = 5, 0.1, 0.01
# How firmly a worker and a class are held at the crowd's rates, in votes; and sizes at those of chance, in tasks.
_STRENGTH, _CLASS_STRENGTH, _SIZE_STRENGTH = 4.0, 20.0, 100.0
_NUMBERS_AT_ONCE = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Multi(Kind):
    """A worker's cells are the expected classes that they ticked rightly, that were true, and that they ticked.

    The total `by_class` has the same three for each class, as some are easier to see than others.
    """

    name = "multi"
    level = "sets"
    takes_lists = True
    worker_columns = dict.fromkeys(("quality", "sensitivity", "specificity", "classes_per_vote"), pa.float64())
    texts = staticmethod(multi.texts_of)

    max_labels: int | None = None
    label_separator: str | None = None

    def __post_init__(self) -> None:
        if self.max_labels is not None:
            require_whole_number("max_labels", self.max_labels, 1, limits.MAX_LABELS)
        if self.label_separator is not None and not (isinstance(self.label_separator, str) and self.label_separator):
            raise InputError(f"label_separator is {self.label_separator!r}. Give the text between two classes.")

    def reading(self, look: Look, label: Column, known: Vocabulary) -> Reading:
        found = look(lambda shard: multi.separators_in(shard.answers), add_counters)
        separator = self.label_separator or multi.separator_for(found)
        votes = look(partial(multi.classes_in, separator), _add_classes)
        changes = respellings(votes, known.classes) if label.notes.get(FROM_TEXT) else {}
        merged = add_counters([Counter({changes.get(name, name): count}) for name, count in votes.items()])
        if not (vocabulary := known.including(merged)).classes:
            raise InputError(f"No answer in '{label.name}' names a class. Check label_col= (--label-col).")
        multi.require_few_classes(list(vocabulary.classes))
        is_split = found[separator] and separator != multi.LISTED
        notes = [f"Answers were split at {separator!r}; label_separator= names another."] * bool(is_split)
        notes += [f"Counted {listed((f'{old!r} as {new!r}' for old, new in changes.items()), 10)}."] * bool(changes)
        unvoted = sorted(name for name, count in merged.items() if not count)
        warnings = [f"Nobody voted for these gold labels: {listed(unvoted)}. Check their spelling."] * bool(unvoted)
        settled = {"label_separator": separator} if is_split else {}
        return Reading(
            partial(multi.coded, separator, vocabulary, changes), vocabulary, settled, +merged, notes, warnings
        )

    def fit(self, passes: Any) -> Counts:
        counts = passes.total(self._counts)
        for _ in range(_PASSES - 1):
            counts = passes.total(self._counts, counts)
        return counts

    def label_columns(self, label: Column) -> dict[str, Column]:
        kind = class_column(label).type
        kinds = {"label": pa.list_(kind), "confidence": pa.float64(), "probabilities": pa.map_(kind, pa.float64())}
        return {name: Column(name, each) for name, each in kinds.items()}

    def labels(self, label: Column, shard: OpenShard, known: WorkerCounts) -> Columns:
        classes, marks = shard.vocabulary.classes, class_marks(shard.vocabulary.classes)
        by_size, pieces = self._by_size(known), []
        for tasks, logits, gold in _blocks(shard, known, len(by_size), *multi.ticks(shard.answers, shard.label)):
            # Votes share some mistakes. Tempering all terms alike changes no label.
            temper = 1 / (1 + _OVERLAP * (shard.voters[tasks] - 1))
            priority = tie_priority(np.tile(shard.keys[tasks], len(marks)), np.repeat(marks, len(temper)))
            chosen, score = subsets.likeliest(logits * temper, by_size * temper, priority.reshape(logits.shape))
            chances, _, total = subsets.marginals(logits * temper, by_size * temper)
            is_gold = shard.gold[tasks] != NONE
            chosen, chances = np.where(is_gold, gold > 0, chosen), np.where(is_gold, gold, chances)
            shown = np.nonzero((chosen | (chances >= _RARE) | (len(classes) <= limits.LISTED_CLASSES)).T)
            picked, confidence = np.nonzero(chosen.T), np.where(is_gold, 1, np.exp(np.minimum(score - total, 0)))
            pieces.append(
                (picked[0] + tasks.start, picked[1], confidence, shown[0] + tasks.start, shown[1], chances.T[shown])
            )
        task, picks, confidence, row, key, chance = map(np.concatenate, zip(*pieces, strict=True))
        typed = _typed(classes, label)
        return {
            "label": multi.lists_of_classes(task, picks, len(shard.tasks), typed),
            "confidence": confidence,
            "probabilities": maps_of(row, typed.take(key), chance, np.ones(len(shard.tasks), bool)),
        }

    def workers(self, known: WorkerCounts) -> Columns:
        sensitivity, specificity = _rates(known)[0]
        values = (sensitivity + specificity) / 2, sensitivity, specificity, known.rows[:, CELLS + 2] / known.votes
        return dict(zip(self.worker_columns, values, strict=True))

    def facts(self, counts: Counts) -> tuple[dict[str, Any], list[str]]:
        sizes, answers = counts.totals["sizes"], counts.totals["answer_sizes"]
        one = "Every answer names exactly one class. If a task has just one, leave kind='multi' out."
        return {"classes_per_task": float(sizes @ np.arange(len(sizes)) / sizes.sum())}, [one] * bool(
            answers[1] == answers.sum()
        )

    def cells(self, vocabulary: Vocabulary) -> int:
        return 3

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        sizes = (limits.MAX_LABELS + 1,)
        return {
            "classes": (vocabulary.class_count,),
            "by_class": (vocabulary.class_count, 3),
            "sizes": sizes,
            "answer_sizes": sizes,
            "fitted_classes": (),
        }

    def widened(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        wide = {"classes": np.zeros(new.class_count), "by_class": np.zeros((new.class_count, 3))}
        for name, total in wide.items():
            total[[new.classes.index(text) for text in old.classes]] = counts.totals[name]
        return Counts(counts.workers, counts.rows, counts.totals | wide)

    def _by_size(self, known: WorkerCounts) -> np.ndarray:
        """What turns independent classes into sets whose sizes are as frequent as they were found to be."""
        classes, sizes = known.vocabulary.class_count, known.totals["sizes"]
        # Workers who each miss some classes can together find more than any of them ticked.
        most = min(2 * int(np.flatnonzero(known.totals["answer_sizes"]).max()) + 1, classes, limits.MAX_LABELS)
        most = min(most, self.max_labels or most)
        apart = np.maximum(subsets.size_chances(_class_rates(known), most), 1e-30)
        found = np.append(sizes[:most], sizes[most:].sum()) + _SIZE_STRENGTH * apart / apart.sum()
        return np.log(found / apart)[:, None]

    def _counts(self, shard: OpenShard, known: WorkerCounts) -> Counts:
        classes, (vote, label) = shard.vocabulary.class_count, multi.ticks(shard.answers, shard.label)
        by_size = self._by_size(known) if known.totals else np.zeros((1, 1))
        right, true, task = np.zeros(len(vote)), np.zeros(len(shard.tasks)), shard.task[vote]
        (of_class, seen), sizes = np.zeros((2, classes)), np.zeros(limits.MAX_LABELS + 1)
        for tasks, scores, gold in _blocks(shard, known, len(by_size), vote, label):
            is_free = shard.gold[tasks] == NONE
            if known.totals:
                belief, of_size, _ = subsets.marginals(scores, by_size)
                sizes[: len(by_size)] += of_size @ is_free
            else:
                belief = scores / shard.voters[tasks]
                sizes += _by_count(np.rint(belief.sum(axis=0))[is_free])
            belief = np.where(is_free, belief, gold)
            sizes += _by_count(gold.sum(axis=0)[~is_free])
            own = slice(*np.searchsorted(task, [tasks.start, tasks.stop]))
            right[own], true[tasks] = (
                belief.take(label[own] * len(is_free) + task[own] - tasks.start),
                belief.sum(axis=0),
            )
            of_class += belief.sum(axis=1)
            seen += (belief * shard.voters[tasks]).sum(axis=1)
        portion = shard.portions[vote]
        by_class = np.column_stack(
            [np.bincount(label, right * portion, classes), seen, np.bincount(label, portion, classes)]
        )
        votes, ticked = shard.per_worker(), np.bincount(vote, minlength=len(shard.label)).astype(float)
        hits, true, ticks = (
            on_grid(shard.per_worker(each))
            for each in (np.bincount(vote, right, len(ticked)), true[shard.task], ticked)
        )
        agreed = on_grid(votes - (true + ticks - 2 * hits) / classes)
        totals = {
            "classes": on_grid(of_class),
            "by_class": on_grid(by_class),
            "sizes": on_grid(sizes),
            "answer_sizes": _by_count(ticked),
        }
        # Divided by the votes, this is the number of classes that the counts were made with.
        return tally(shard.workers, [votes, agreed, hits, true, ticks], **totals, fitted_classes=votes.sum() * classes)


def _blocks(
    shard: OpenShard, known: WorkerCounts, sizes: int, vote: np.ndarray, label: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Some tasks; each class's logit on them or, with nothing known, its ticks; and 1 for each class of their gold."""
    classes = shard.vocabulary.class_count
    portions, weigh = shard.portions, partial(_weights, *_rates(known)) if known.totals else None
    table = weigh(np.arange(len(shard.workers))) if weigh and len(shard.workers) * classes <= _NUMBERS_AT_ONCE else None
    gold_tasks = np.flatnonzero(shard.gold != NONE)
    of_gold, gold_label = multi.ticks(shard.answers, shard.gold[gold_tasks])
    gold_task = gold_tasks[of_gold]
    step = max(min(_NUMBERS_AT_ONCE // (classes * max(sizes, len(portions) // len(shard.tasks))), 8192), 1)

    def dense(task: np.ndarray, label: np.ndarray, values: np.ndarray | None, size: int) -> np.ndarray:
        return np.bincount(label * size + task, values, classes * size).reshape(classes, size).astype(float)

    for first in range(0, len(shard.tasks), step):
        end = min(first + step, len(shard.tasks))
        votes = slice(shard.starts[first], shard.starts[end])
        own, given = (
            slice(*np.searchsorted(vote, [votes.start, votes.stop])),
            slice(*np.searchsorted(gold_task, [first, end])),
        )
        weight, base = portions[vote[own]], np.zeros((classes, 1))
        if weigh:
            silence, tick = table or weigh(shard.worker[votes])
            row = shard.worker[votes].astype(np.intp) if table else np.arange(len(silence))
            silent = silence.take(row, axis=0)
            silent = silent if shard.share is None else silent * portions[votes, None]
            base = np.add.reduceat(silent, shard.starts[first:end] - votes.start).T
            base = base + _logit(_class_rates(known))[:, None]
            weight = weight * tick.take(row.take(vote[own] - votes.start) * classes + label[own])
        scores = dense(shard.task[vote[own]] - first, label[own], weight, end - first) + base
        yield slice(first, end), scores, dense(gold_task[given] - first, gold_label[given], None, end - first)


def _weights(of_workers: np.ndarray, class_odds: np.ndarray, workers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[worker, class]: what a vote adds to the logit of a class, and what a tick adds to that."""
    sensitivity, specificity = (of_workers / (1 - of_workers))[:, workers, None] * class_odds[:, None]
    return np.log((1 + 1 / specificity) / (1 + sensitivity)), np.log(sensitivity * specificity)


def _rates(known: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
    """Sensitivity and specificity: each worker's, and the factor by which each class changes their odds."""
    crowd = known.totals["workers"]
    classes = known.totals["fitted_classes"] / crowd[0]

    def shrunk(cells: np.ndarray, decisions: np.ndarray, toward: np.ndarray, strength: float) -> np.ndarray:
        hits, true, ticks = cells.T
        right, tried = np.array([hits, decisions - true - (ticks - hits)]), np.array([true, decisions - true])
        return np.clip((right + strength * toward) / (tried + strength), 1e-6, 1 - 1e-6)

    usual = shrunk(crowd[None, CELLS:], crowd[:1] * classes, np.array(0.75), _STRENGTH)
    of_classes = shrunk(known.totals["by_class"], crowd[0], usual, _CLASS_STRENGTH)
    return shrunk(known.rows[:, CELLS:], known.votes * classes, usual, _STRENGTH), np.exp(
        _logit(of_classes) - _logit(usual)
    )


def _logit(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances))


def _class_rates(known: WorkerCounts) -> np.ndarray:
    classes, tasks = known.totals["classes"], known.totals["sizes"].sum()
    usual = (classes.sum() + 1) / (tasks * len(classes) + 2)
    return (classes + _STRENGTH * usual) / (tasks + _STRENGTH)


def _by_count(sizes: np.ndarray) -> np.ndarray:
    return np.bincount(np.minimum(sizes, limits.MAX_LABELS).astype(int), minlength=limits.MAX_LABELS + 1)


def _add_classes(parts: list[Counter[str]]) -> Counter[str]:
    multi.require_few_classes(list(total := add_counters(parts)))
    return total


def _typed(classes: tuple[str, ...], label: Column) -> pa.Array:
    return from_text(pa.array(classes, pa.string()), class_column(label).type)
