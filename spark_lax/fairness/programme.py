"""The linear programme of a criterion, over changes to some tasks that stand for all."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from spark_lax.fairness.choices import Choices

# What it costs to pass the limit by one task. The solver's tolerance is too coarse for the jitter, unless costs are
# scaled.
_PENALTY, _SCALE = 1_000.0, 1e4
# In tasks: kept inside the limit, for the solver's tolerance.
_SAFETY = 1e-5
_NEAREST = 8


class Solved(NamedTuple):
    gain: float
    # [option, task]: how many tasks like each move to that option.
    moved: np.ndarray
    offsets: np.ndarray
    excess: float


@dataclass(frozen=True)
class Programme:
    """All groups' rates must lie in a band of width ε. A group in which one task is more than that gets that task's
    room.
    """

    criterion: str
    epsilon: float
    # [group, rate], with each task at its `option`.
    counted: np.ndarray
    masses: np.ndarray
    tasks: Choices
    option: np.ndarray

    def solved(self, weights: np.ndarray) -> Solved:
        """Each task stands for that many."""
        task, to, cost, rows, limits, bounds = self._written(weights)
        found = linprog(cost * _SCALE, rows, limits, bounds=bounds, method="highs-ds")
        assert found.success, found.message
        above, below = found.ineqlin.marginals[: 2 * self.counted.size].reshape(2, *self.counted.shape) / _SCALE
        return self._solution(found.x, task, to, cost, above - below)

    def whole(self, relaxed: Solved) -> np.ndarray:
        """An option for each task. Those that the relaxed solution splits, or nearly would, are decided exactly."""
        shares = relaxed.moved + (np.arange(len(relaxed.moved))[:, None] == self.option) * (
            1 - relaxed.moved.sum(axis=0)
        )
        option, scores = shares.argmax(axis=0), self.tasks.scores(self.criterion, relaxed.offsets)
        loss, rank = scores.max(axis=0) - scores, np.full(len(option), len(option))
        for to, own in enumerate(loss):
            cell = np.where(option == to, -1, self.tasks.group * len(scores) + option)
            order = np.lexsort((own, cell))
            place = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
            rank[order] = np.minimum(rank[order], np.where(cell[order] < 0, len(order), place))
        rank[shares.max(axis=0) < 1 - 1e-7] = 0
        for nearest in (_NEAREST // len(scores), 8 * _NEAREST, len(option) + 1):
            free, counted = rank < max(nearest, 2), self.counted + self.added(option)
            near = Programme(self.criterion, self.epsilon, counted, self.masses, self.tasks.some(free), option[free])
            exact = near._integral()
            if exact.excess < _SAFETY / 2 or free.all():
                break
        option[free] = np.where(exact.moved.max(axis=0) > 0.5, exact.moved.argmax(axis=0), option[free])
        return option

    def added(self, option: np.ndarray) -> np.ndarray:
        """To `counted`, if the tasks take these options."""
        change = self.tasks.counted(self.criterion, option) - self.tasks.counted(self.criterion, self.option)
        return np.array([np.bincount(self.tasks.group, each, len(self.counted)) for each in change]).T

    def _integral(self) -> Solved:
        task, to, cost, rows, limits, bounds = self._written(np.ones(len(self.option)))
        # With the last variable fixed at a cost of 10, the search stops within half a task of the best.
        cost[-1], bounds[-1] = 10, 1
        options: Any = {"mip_rel_gap": 0.05, "node_limit": 2_000}
        found = milp(
            cost,
            integrality=np.arange(len(cost)) < len(task),
            bounds=Bounds(*bounds.T),
            constraints=LinearConstraint(rows, ub=limits),
            options=options,
        )
        return self._solution(found.x, task, to, cost, self.counted)

    def _solution(
        self, found: np.ndarray, task: np.ndarray, to: np.ndarray, cost: np.ndarray, offsets: np.ndarray
    ) -> Solved:
        moved = np.zeros(self.tasks.gain.shape)
        moved[to, task] = found[: len(task)]
        return Solved(float(-cost @ found), moved, offsets, float(found[-1 - len(self.counted) : -1].sum()))

    def _written(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any, np.ndarray, np.ndarray]:
        """The variables: each move of a task, each band's floor, each group's excess, and a spare one.
        Rows count tasks.
        """
        (groups, rates), worth = self.counted.shape, self.tasks.worth()
        to, task = np.nonzero(np.arange(len(worth))[:, None] != self.option)
        moving, moves = self.tasks.some(task), np.arange(len(task))
        change = moving.counted(self.criterion, to) - moving.counted(self.criterion, self.option[task])
        rate, move = np.nonzero(change)
        cells, masses, width = np.arange(groups * rates), self.masses.ravel(), len(task) + rates + groups + 1

        def matrix(values: Any, row: np.ndarray, column: np.ndarray, height: int = groups * rates) -> Any:
            return sparse.csr_matrix((np.broadcast_to(values, len(row)), (row, column)), (height, width))

        # A floor is counted in tasks of the largest group.
        above_floor = matrix(change[rate, move], moving.group[move] * rates + rate, move)
        above_floor -= matrix(masses / max(masses.max(), 1), cells, len(task) + cells % rates)
        excess = matrix(1.0, cells, len(task) + rates + cells // rates)
        room = np.maximum(1 + 4 * _SAFETY - self.epsilon * masses, 0) / 2 - _SAFETY
        rows, limits = (
            [above_floor - excess, -above_floor - excess],
            [self.epsilon * masses + room - self.counted.ravel(), room + self.counted.ravel()],
        )
        if len(worth) > 2:
            rows, limits = [*rows, matrix(1.0, task, moves, len(weights))], [*limits, weights]
        cost = np.concatenate(
            [worth[self.option[task], task] - worth[to, task], np.zeros(rates), np.full(groups, _PENALTY), [0]]
        )
        bounds = np.column_stack(
            [np.zeros(width), np.concatenate([weights[task], np.full(rates + groups + 1, np.inf)])]
        )
        bounds[len(task) : len(task) + rates, 0] = -np.inf
        return task, to, cost, sparse.vstack(rows), np.concatenate(limits), bounds
