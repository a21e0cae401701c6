"""The tasks on which one more vote gains most. Each shard keeps its best, so the driver holds no more than those."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, lists_of, mask, to_numpy
from spark_lax.core.value_of_votes import VoteValue
from spark_lax.engines.base import Parts, united
from spark_lax.engines.grouping import Sides, cogroup, keeping_first, shards_for
from spark_lax.kinds.base import Kind, add_counters
from spark_lax.planning.state import VotingState

# In one plan. Votes beyond these are better decided once the first have come back.
MOST_VOTES_PER_TASK = 7
_SPARE_TASKS = 1000
_BEST_FIRST = [("priority", "descending"), ("task", "ascending"), ("question", "ascending")]


class Candidates(NamedTuple):
    # `task`, `question`, `priority` (infinite without a vote), and `gains` by the number of new votes. Best first.
    rows: pa.Table
    # The number of all tasks that are `open`, `confident`, and `unvoted`.
    counts: Counter[Any]

    @property
    def is_complete(self) -> bool:
        return len(self.rows) == self.counts["open"]

    @property
    def gains(self) -> np.ndarray:
        return to_numpy(combine_chunks(self.rows["gains"]).flatten()).reshape(len(self.rows), MOST_VOTES_PER_TASK + 1)


def best_candidates(
    state: VotingState, most: int, confidence: float | None, pairs: Parts[pa.Table] | None
) -> Candidates:
    """Tasks that have reached `confidence` are left out. So are, given `pairs`, those that are in no pair."""
    # Tasks lie in shards by their hash, so a shard seldom has much more than its share of the best.
    best = _best_of_shards(state, most, confidence, pairs, kept_share=2 * most / max(state.task_count, 1))
    if pc.any(best.rows["is_last_kept"]).as_py():
        return _best_of_shards(state, most, confidence, pairs, kept_share=1.0)
    return best


def _best_of_shards(
    state: VotingState, most: int, confidence: float | None, pairs: Parts[pa.Table] | None, kept_share: float
) -> Candidates:
    parts = []
    for name, question in state.questions.items():
        ranker = _Ranker(name, question.kind, question.value, most, confidence, kept_share)
        if state.wanted_tasks is None and pairs is None:
            parts.append(question.labels.map(ranker.of_labels))
            continue
        askable = None if pairs is None else pairs.map(lambda rows: pa.table({"task": rows["task"].unique()}))
        shard_count = shards_for(state.task_count)
        by_task = cogroup("task", shard_count, labels=question.labels, wanted=state.wanted_tasks, askable=askable)
        parts.append(by_task.flat_map(partial(ranker.of_sides, pairs is not None)))
    return united(parts).reduce(partial(_keep_best, most)) or Candidates(
        _rows("", pa.array([], pa.string())), Counter()
    )


@dataclass(frozen=True)
class _Ranker:
    question: str
    kind: Kind[Any]
    value: VoteValue
    most: int
    confidence: float | None
    # About this share of a shard's tasks is kept, and never more than `most`.
    kept_share: float

    def of_labels(self, labels: pa.Table) -> Candidates:
        is_open = ~mask(labels["settled"])
        counts = Counter[str]()
        if self.confidence is not None:
            is_confident = is_open & (to_numpy(labels["confidence"]) >= self.confidence)
            counts["confident"] = int(is_confident.sum())
            is_open &= ~is_confident
        counts["open"] = int(is_open.sum())
        if not counts["open"]:
            return Candidates(_rows(self.question, pa.array([], pa.string())), counts)

        # Rounded, so that the last digits of a sum do not decide among equal tasks.
        priority = self.kind.gains(labels, self.value.for_ranking, 1)[:, 1].astype(np.float32)
        kept = min(self.most, int(self.kept_share * len(labels)) + _SPARE_TASKS)
        if counts["open"] > kept:
            is_open &= priority >= np.partition(priority[is_open], -kept)[-kept]
        position = np.flatnonzero(is_open)
        ranked = pa.table({"priority": priority[position], "task": labels["task"].take(position), "row": position})
        best = keeping_first(_BEST_FIRST[:2], kept)([ranked])
        gains = self.kind.gains(labels.take(best["row"]), self.value, MOST_VOTES_PER_TASK)
        is_cut_short = kept < min(self.most, counts["open"])
        rows = _rows(self.question, combine_chunks(best["task"]), to_numpy(best["priority"]), gains, is_cut_short)
        return Candidates(rows, counts)

    def of_sides(self, needs_pair: bool, group: tuple[int, Sides]) -> Iterator[Candidates]:
        _, sides = group
        if needs_pair and "askable" not in sides:
            return
        askable = sides["askable"]["task"].unique() if needs_pair else None

        def among_askable(rows: pa.Table) -> pa.Table:
            return rows if askable is None else rows.filter(pc.is_in(rows["task"], askable))

        if "labels" in sides:
            yield self.of_labels(among_askable(sides["labels"]))
        if "wanted" in sides:
            tasks = among_askable(sides["wanted"])["task"].unique()
            if "labels" in sides:
                tasks = tasks.filter(pc.invert(pc.is_in(tasks, combine_chunks(sides["labels"]["task"]))))
            yield self._of_unvoted(tasks)

    def _of_unvoted(self, tasks: pa.Array) -> Candidates:
        first = tasks.take(pc.sort_indices(tasks)[: self.most])
        gains = np.zeros(MOST_VOTES_PER_TASK + 1)
        if self.kind.has_confidence:
            gains = self.value.gains_without_a_vote(MOST_VOTES_PER_TASK)
        rows = _rows(self.question, first, np.full(len(first), np.inf), np.tile(gains, (len(first), 1)))
        return Candidates(rows, Counter(open=len(tasks), unvoted=len(tasks)))


def _rows(
    question: str,
    tasks: pa.Array,
    priority: np.ndarray | None = None,
    gains: np.ndarray | None = None,
    is_cut_short: bool = False,
) -> pa.Table:
    return pa.table(
        {
            "task": tasks,
            "question": pa.repeat(question, len(tasks)),
            "priority": np.zeros(0) if priority is None else priority.astype(float),
            "gains": lists_of(np.zeros((0, 1)) if gains is None else gains),
            # If this row is among the best of all, then so may be some that its shard left out.
            "is_last_kept": (np.arange(len(tasks)) == len(tasks) - 1) & is_cut_short,
        }
    )


def _keep_best(most: int, parts: list[Candidates]) -> Candidates:
    rows = keeping_first(_BEST_FIRST, most)([part.rows for part in parts])
    return Candidates(rows, add_counters([part.counts for part in parts]))
