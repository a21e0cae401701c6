"""The linear program of a criterion, on a weighted sample of the tasks.

The variables are, in order: how many tasks like each one move to each other option; the floor of each rate's band; each
group's excess over the band, at a high price; and one spare. Constraints are counted in tasks.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from spark_lax.fairness.lp.options import LabelOptions, Rates
from spark_lax.fairness.lp.sampling import place_in_run, sum_by_group

# The price of passing the limit by one task.
_EXCESS_PENALTY = 1_000.0
# The solver's tolerance is too coarse for the jitter, unless the costs are scaled.
_COST_SCALE = 1e4
# The share of a task by which solutions stay inside the limit, for the solver's tolerance.
_SAFETY = 1e-5
# How many tasks of each group are decided exactly at the first try.
_NEAREST = 8


class Solution(NamedTuple):
    gain: float
    # [option, task]: how many tasks like each one move to that option.
    moved: np.ndarray
    # [group, rate]: the dual values of the band's two sides. An integer solution has none.
    offsets: np.ndarray
    # By how many tasks the limit is passed.
    excess: float


class StandardForm(NamedTuple):
    """Minimise cost · x, where matrix · x ≤ limits and x is within its bounds."""

    cost: np.ndarray
    matrix: Any
    limits: np.ndarray
    # [variable, lower or upper]
    bounds: np.ndarray
    # The task and the new option of each variable that is a move.
    move_task: np.ndarray
    move_option: np.ndarray


@dataclass(frozen=True, kw_only=True)
class LinearProgram:
    """All groups' rates must lie in a band of width ε. A group in which one task is more than ε gets that much room."""

    rates: Rates
    epsilon: float
    # [group, rate], over all tasks, with those of the sample at their `option`.
    numerators: np.ndarray
    denominators: np.ndarray
    sample: LabelOptions
    option: np.ndarray

    def solve(self, weights: np.ndarray) -> Solution:
        """Solves the relaxed program, in which each task of the sample represents `weights` tasks."""
        form = self._standard_form(weights)
        result = linprog(form.cost * _COST_SCALE, form.matrix, form.limits, bounds=form.bounds, method="highs-ds")
        assert result.success, result.message
        duals = result.ineqlin.marginals[: 2 * self.numerators.size] / _COST_SCALE
        of_ceiling, of_floor = duals.reshape(2, *self.numerators.shape)
        return self._solution(form, result.x, offsets=of_ceiling - of_floor)

    def round_solution(self, relaxed: Solution) -> np.ndarray:
        """An option for each task. Those that the relaxed solution splits, or nearly would, are decided exactly."""
        is_current = np.arange(self.sample.option_count)[:, None] == self.option
        shares = relaxed.moved + is_current * (1 - relaxed.moved.sum(axis=0))
        option = shares.argmax(axis=0)
        nearness = self._rank_by_nearness(option, relaxed.offsets)
        nearness[shares.max(axis=0) < 1 - 1e-7] = 0

        change = self.rates.numerators(self.sample, option) - self.rates.numerators(self.sample, self.option)
        numerators = self.numerators + sum_by_group(self.sample, change)
        for nearest in (_NEAREST // self.sample.option_count, 8 * _NEAREST, len(option) + 1):
            is_free = nearness < max(nearest, 2)
            program = replace(self, numerators=numerators, sample=self.sample.select(is_free), option=option[is_free])
            exact = program.solve_in_integers()
            if exact.excess < _SAFETY / 2 or is_free.all():
                break
        has_moved = exact.moved.max(axis=0) > 0.5
        option[is_free] = np.where(has_moved, exact.moved.argmax(axis=0), option[is_free])
        return option

    def solve_in_integers(self) -> Solution:
        form = self._standard_form(np.ones(len(self.option)))
        # With the spare variable fixed at a cost of 10, a relative gap of 5% stops within half a task of the best.
        form.cost[-1] = 10
        form.bounds[-1] = 1
        solver_options: Any = {"mip_rel_gap": 0.05, "node_limit": 2_000}
        result = milp(
            form.cost,
            integrality=np.arange(len(form.cost)) < len(form.move_task),
            bounds=Bounds(*form.bounds.T),
            constraints=LinearConstraint(form.matrix, ub=form.limits),
            options=solver_options,
        )
        return self._solution(form, result.x, offsets=np.zeros(self.numerators.shape))

    def _rank_by_nearness(self, option: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Each task's best rank, among those of its group and option, in how little a move to some other one costs."""
        utility = self.rates.adjusted_utility(self.sample, offsets)
        tasks = len(option)
        best_rank = np.full(tasks, tasks)
        for target, loss in enumerate(utility.max(axis=0) - utility):
            cell = np.where(option == target, -1, self.sample.group * len(utility) + option)
            order = np.lexsort((loss, cell))
            rank = np.where(cell[order] < 0, tasks, place_in_run(cell[order]))
            best_rank[order] = np.minimum(best_rank[order], rank)
        return best_rank

    def _solution(self, form: StandardForm, values: np.ndarray, offsets: np.ndarray) -> Solution:
        moved = np.zeros(self.sample.gain.shape)
        moved[form.move_option, form.move_task] = values[: len(form.move_task)]
        groups = len(self.numerators)
        excess = float(values[-1 - groups : -1].sum())
        return Solution(gain=float(-form.cost @ values), moved=moved, offsets=offsets, excess=excess)

    def _standard_form(self, weights: np.ndarray) -> StandardForm:
        groups, rates = self.numerators.shape
        utility = self.sample.utility()
        move_option, move_task = np.nonzero(np.arange(len(utility))[:, None] != self.option)
        moves = len(move_task)
        first_floor = moves
        first_excess = moves + rates
        variables = first_excess + groups + 1

        def entries(values: Any, row: np.ndarray, column: np.ndarray, height: int = groups * rates) -> Any:
            return sparse.csr_matrix((np.broadcast_to(values, len(row)), (row, column)), (height, variables))

        # There is one row for each group and rate. A floor is counted in tasks of the largest group.
        movers = self.sample.select(move_task)
        change = self.rates.numerators(movers, move_option) - self.rates.numerators(movers, self.option[move_task])
        rate, move = np.nonzero(change)
        cells = np.arange(groups * rates)
        denominators = self.denominators.ravel()
        above_floor = entries(change[rate, move], movers.group[move] * rates + rate, move)
        above_floor -= entries(denominators / max(denominators.max(), 1), cells, first_floor + cells % rates)
        excess = entries(1.0, cells, first_excess + cells // rates)
        room = np.maximum(1 + 4 * _SAFETY - self.epsilon * denominators, 0) / 2 - _SAFETY

        rows = [above_floor - excess, -above_floor - excess]
        limits = [self.epsilon * denominators + room - self.numerators.ravel(), room + self.numerators.ravel()]
        if len(utility) > 2:  # A task can move to only one of its other options.
            rows.append(entries(1.0, move_task, np.arange(moves), height=len(weights)))
            limits.append(weights)

        cost = np.zeros(variables)
        cost[:moves] = utility[self.option[move_task], move_task] - utility[move_option, move_task]
        cost[first_excess:-1] = _EXCESS_PENALTY
        bounds = np.tile([0.0, np.inf], (variables, 1))
        bounds[:moves, 1] = weights[move_task]
        bounds[first_floor:first_excess, 0] = -np.inf
        return StandardForm(
            cost=cost,
            matrix=sparse.vstack(rows),
            limits=np.concatenate(limits),
            bounds=bounds,
            move_task=move_task,
            move_option=move_option,
        )
