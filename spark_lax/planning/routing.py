"""Whom to ask: the worker who is probably the best, with a bonus for being little known (an upper confidence bound)."""

import heapq
import math
from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, index_in, to_numpy
from spark_lax.engines.base import Parts
from spark_lax.planning.availability import Availability
from spark_lax.planning.state import VotingState

# In votes: how firmly a worker's quality is held at the crowd's.
_QUALITY_STRENGTH = 4.0
# In standard errors.
_BONUS = 0.5
_QUALITY_OF_A_NEW_CROWD = 0.75


class Roster:
    """The available workers, by their position among the sorted ids, and how many more votes each takes."""

    def __init__(
        self, names: pa.Array, capacities: list[float], votes: np.ndarray, quality: np.ndarray, usual: float
    ) -> None:
        self.names = names
        self.quality = quality
        self.usual_quality = usual
        self._capacities = capacities
        self._past_votes = votes
        self.reset()

    @staticmethod
    def of(capacities: Mapping[str, float], records: Parts[pa.Table]) -> "Roster":
        ids = sorted(capacities)
        names = pa.array(ids, pa.string())
        sums = records.map(partial(_sum_records, names)).reduce(lambda parts: np.sum(parts, axis=0))
        votes, credit = np.zeros((2, len(ids) + 1)) if sums is None else sums
        usual = (credit.sum() + 2 * _QUALITY_OF_A_NEW_CROWD) / (votes.sum() + 2)
        quality = (credit + _QUALITY_STRENGTH * usual) / (votes + _QUALITY_STRENGTH)
        return Roster(names, [capacities[name] for name in ids], votes[1:], quality[1:].round(9), round(usual, 9))

    def reset(self) -> None:
        """Takes back all votes that were given out."""
        self._room = list(self._capacities)
        self._votes = self._past_votes.tolist()
        self.promise = [self._promise_of(worker) for worker in range(len(self._room))]
        self._queue = sorted((-promise, worker) for worker, promise in enumerate(self.promise))
        self._with_room = len(self._room)

    @property
    def is_all_new(self) -> bool:
        return bool(len(self.names)) and not self._past_votes.any()

    @property
    def is_full(self) -> bool:
        return not self._with_room

    def ask_anyone_but(self, barred: Collection[int]) -> int | None:
        passed_over = []
        chosen = None
        while self._queue and chosen is None:
            entry = heapq.heappop(self._queue)
            if entry[1] in barred:
                passed_over.append(entry)
            else:
                chosen = entry[1]
        for entry in passed_over:
            heapq.heappush(self._queue, entry)
        if chosen is not None:
            self._give_vote(chosen)
            if self._room[chosen]:
                heapq.heappush(self._queue, (-self.promise[chosen], chosen))
        return chosen

    def ask_one_of(self, allowed: Collection[int], barred: Collection[int]) -> int | None:
        free = [worker for worker in allowed if self._room[worker] and worker not in barred]
        if not free:
            return None
        chosen = max(free, key=self.promise.__getitem__)
        self._give_vote(chosen)
        return chosen

    def _give_vote(self, worker: int) -> None:
        self._room[worker] -= 1
        if not self._room[worker]:
            self._with_room -= 1
        # The vote will tell us more about the worker, so the bonus shrinks now, and a newcomer gets only a trial.
        self._votes[worker] += 1
        self.promise[worker] = self._promise_of(worker)

    def _promise_of(self, worker: int) -> float:
        variance = self.usual_quality * (1 - self.usual_quality) / (self._votes[worker] + _QUALITY_STRENGTH + 1)
        return float(self.quality[worker]) + _BONUS * math.sqrt(max(variance, 0))


class Router:
    """Gives out the votes on some tasks, which it knows by their positions."""

    def __init__(self, state: VotingState, availability: Availability, roster: Roster, tasks: pa.Table) -> None:
        """`tasks` has the columns `task` and `question`."""
        roster.reset()
        self.roster = roster
        keys = ["task", "question"] if state.columns.question else ["task"]
        answers = state.answers_on(tasks["task"].unique())
        self._barred = _workers_by_task(answers, tasks.select(keys), roster.names)
        self._asked: list[int] = []
        self._allowed = None
        if availability.pairs is not None:
            self._allowed = _workers_by_task(availability.pairs, tasks.select(["task"]), roster.names)

    def reset(self) -> None:
        """Takes back the votes that were given out."""
        self.roster.reset()
        while self._asked:
            self._barred[self._asked.pop()].pop()

    def best_qualities(self) -> np.ndarray:
        """For each task, the quality of the worker who would be asked first. It is NaN where there is none."""
        promise = self.roster.promise
        best_first = sorted(range(len(promise)), key=promise.__getitem__, reverse=True)
        best = []
        for task, barred in enumerate(self._barred):
            if self._allowed is None:
                worker = next((worker for worker in best_first if worker not in barred), None)
            else:
                free = [worker for worker in self._allowed[task] if worker not in barred]
                worker = max(free, key=promise.__getitem__, default=None)
            best.append(math.nan if worker is None else self.roster.quality[worker])
        return np.array(best)

    def ask(self, task: int) -> int | None:
        """The worker for one more vote on the task, if any is left."""
        barred = self._barred[task]
        if self._allowed is None:
            worker = self.roster.ask_anyone_but(barred)
        else:
            worker = self.roster.ask_one_of(self._allowed[task], barred)
        if worker is not None:
            barred.append(worker)
            self._asked.append(task)
        return worker


def _sum_records(names: pa.Array, records: pa.Table) -> np.ndarray:
    """[votes or votes times quality, worker]. The first column sums all who are not among the names."""
    quality = to_numpy(records["quality"])
    votes = to_numpy(records["votes"]) * ~np.isnan(quality)
    column = index_in(records["worker"], names) + 1
    return np.array([np.bincount(column, sums, len(names) + 1) for sums in (votes, votes * np.nan_to_num(quality))])


def _workers_by_task(rows: Parts[pa.Table], tasks: pa.Table, names: pa.Array) -> list[list[int]]:
    """For each row of `tasks`, the sorted positions among `names` of the workers whose rows have its keys."""
    keys = tasks.column_names
    found = rows.map(partial(_rows_about, keys, tasks["task"].unique(), names)).reduce(pa.concat_tables)
    if found is None:
        return [[] for _ in range(len(tasks))]
    numbered = tasks.append_column("position", pa.array(np.arange(len(tasks))))
    matches = found.join(numbered, keys, join_type="inner", use_threads=False)
    task = to_numpy(matches["position"])
    worker = to_numpy(matches["worker"])
    workers = worker[np.lexsort((worker, task))].tolist()
    ends = np.cumsum(np.bincount(task, minlength=len(tasks))).tolist()
    return [workers[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _rows_about(keys: list[str], tasks: pa.Array, names: pa.Array, rows: pa.Table) -> pa.Table:
    rows = rows.filter(pc.is_in(rows["task"], tasks))
    worker = combine_chunks(pc.index_in(rows["worker"], names))
    return rows.select(keys).append_column("worker", worker).filter(worker.is_valid())
