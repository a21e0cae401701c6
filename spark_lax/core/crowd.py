"""A simulated crowd. Every draw is a hash, so any row can be made alone."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.hashing import hash_longs, salted


@dataclass(frozen=True)
class Crowd:
    tasks: int
    workers: int
    classes: int
    votes_per_task: int
    skill: tuple[float, float]
    long_tail: float
    class_bias: float
    groups: int
    group_gap: float
    seed: int

    def vote_rows(self, vote: np.ndarray) -> pa.Table:
        # Each of a task's seats draws from its own share of the workers, so nobody votes twice.
        seat = vote // self.tasks
        in_share = (self.workers - 1 - seat) // self.votes_per_task + 1
        drawn = np.floor(self._chance("worker", vote) ** (1.0 + self.long_tail) * in_share).astype(np.int64)
        worker = drawn * self.votes_per_task + seat
        # A stride with no factor in common with the number of tasks scatters a task's votes over the table.
        stride = next(step for step in range(1_000_003, 2_000_000) if math.gcd(step, self.tasks) == 1)
        task = (vote % self.tasks * stride + self._pick(self.tasks, "offset", seat)) % self.tasks
        truth = self._truth(task)
        answer = np.where(
            self._chance("right", vote) < self._skill(worker), truth, self._other_than(truth, "wrong", vote)
        )
        answer = np.where(self._chance("bias", vote) < self.class_bias, self._favourite(worker), answer)
        columns = {"task": _ids("t", task), "worker": _ids("w", worker), "label": answer.astype(np.int32)}
        return pa.table(columns | self._group_column(task))

    def truth_rows(self, task: np.ndarray) -> pa.Table:
        return pa.table(
            {"task": _ids("t", task), "label": self._truth(task).astype(np.int32)} | self._group_column(task)
        )

    def worker_rows(self, worker: np.ndarray) -> pa.Table:
        favourite = self._favourite(worker).astype(np.int32)
        return pa.table({"worker": _ids("w", worker), "skill": self._skill(worker), "favourite": favourite})

    def _truth(self, task: np.ndarray) -> np.ndarray:
        share_of_one = np.full(len(task), 1 / self.classes)
        if self.groups > 1:
            lowest = min(1 / self.classes, 1 - self.group_gap)
            share_of_one = lowest + self._pick(self.groups, "group", task) * (self.group_gap / (self.groups - 1))
        return np.where(self._chance("one", task) < share_of_one, 1, self._other_than(1, "truth", task))

    def _group_column(self, task: np.ndarray) -> dict[str, pa.Array]:
        return {"group": _ids("g", self._pick(self.groups, "group", task))} if self.groups else {}

    def _skill(self, worker: np.ndarray) -> np.ndarray:
        return self._chance("skill", worker) * (self.skill[1] - self.skill[0]) + self.skill[0]

    def _favourite(self, worker: np.ndarray) -> np.ndarray:
        return self._pick(self.classes, "favourite", worker)

    def _other_than(self, label: np.ndarray | int, purpose: str, of: np.ndarray) -> np.ndarray:
        return (label + 1 + self._pick(self.classes - 1, purpose, of)) % self.classes

    def _pick(self, count: int, purpose: str, of: np.ndarray) -> np.ndarray:
        return np.floor(self._chance(purpose, of) * count).astype(np.int64)

    def _chance(self, purpose: str, of: np.ndarray) -> np.ndarray:
        return (hash_longs(of, salted(f"{purpose} {self.seed}")) >> np.uint64(11)) / 2.0**53


def _ids(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
