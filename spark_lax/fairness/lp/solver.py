"""Finding a criterion's offsets without bringing the tasks to the driver.

Each pass gives exact sums under the offsets so far, and a sample. The linear program on that sample gives better
offsets. Once the tasks that must still change are all in the sample, they become the rule's exceptions.
"""

from typing import NamedTuple

import numpy as np

from spark_lax.fairness.lp.options import Rates
from spark_lax.fairness.lp.program import LinearProgram
from spark_lax.fairness.lp.sampling import GroupSums, Pass, Sampler
from spark_lax.fairness.summaries import TradeOffPoint

_MOST_PASSES = 30
# The search stops once changing only the sample's own tasks loses less than this, in expected right labels.
_ACCEPTED_LOSS = 0.25


class Offsets(NamedTuple):
    # [group, rate]
    values: np.ndarray
    # Pairs of a task's key and the option that it takes in spite of the offsets.
    exceptions: list[list[int]]
    sums: GroupSums


def find_offsets(sampler: Sampler, epsilon: float, first_pass: Pass) -> Offsets:
    current = first_pass
    offsets = np.zeros(first_pass.sums.denominators.shape)
    for index in range(_MOST_PASSES):
        is_last = index == _MOST_PASSES - 1
        program = _program_of(sampler.rates, epsilon, current)
        weighted = program.solve(current.weights)
        sample_may_suffice = index > 0 and weighted.moved.sum() < len(current.option)
        if sample_may_suffice or is_last:
            moves_only_sample = (weighted.moved.sum(axis=0) <= 1 + 1e-9).all()
            unweighted = weighted if moves_only_sample else program.solve(np.ones(len(current.option)))
            if unweighted.gain > weighted.gain - _ACCEPTED_LOSS or is_last:
                break
        offsets = weighted.offsets.round(14)
        current = sampler.run_pass(offsets)

    option = program.round_solution(unweighted)
    exceptions = np.column_stack([current.sample.key, option])[option != current.option]
    old_sums = GroupSums.of(sampler.rates, current.sample, current.option)
    new_sums = GroupSums.of(sampler.rates, current.sample, option)
    sums = [total + (new - old) for total, new, old in zip(current.sums, new_sums, old_sums, strict=True)]
    return Offsets(offsets, sorted(exceptions.tolist()), GroupSums(*sums))


def estimate_trade_off_point(rates: Rates, epsilon: float, first_pass: Pass, tasks: int) -> TradeOffPoint:
    """What another limit would cost, from the sample alone."""
    solution = _program_of(rates, epsilon, first_pass).solve(first_pass.weights)
    current = first_pass.sample.current
    would_be_flip = np.arange(len(solution.moved))[:, None] != current
    is_flip = first_pass.option != current
    flips = first_pass.sums.flips.sum() + (solution.moved * (would_be_flip.astype(int) - is_flip)).sum()
    cost = -(solution.gain + first_pass.sums.gained.sum()) / tasks
    return TradeOffPoint(
        epsilon=epsilon, gap=epsilon, flips=max(round(flips), 0), expected_accuracy_cost=round(float(cost), 9)
    )


def _program_of(rates: Rates, epsilon: float, last_pass: Pass) -> LinearProgram:
    return LinearProgram(
        rates=rates,
        epsilon=epsilon,
        numerators=last_pass.sums.after,
        denominators=last_pass.sums.denominators,
        sample=last_pass.sample,
        option=last_pass.option,
    )
