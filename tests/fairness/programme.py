"""FairCrowd's problem as a linear programme, and hard cases for it."""

import numpy as np
from hypothesis import strategies as st
from scipy.optimize import linprog

_SCORES = [st.sampled_from([0, 1 / 3, 0.5, 2 / 3, 1]), st.sampled_from([0, 1e-13, 1 - 1e-13, 1]), st.floats(0, 1)]
_GROUP = st.tuples(st.sampled_from(_SCORES), st.sampled_from([1, 3, 12, 40, 90])).flatmap(
    lambda pair: st.lists(pair[0], min_size=pair[1], max_size=pair[1] + 5)
)
groups_of_scores = st.lists(_GROUP, min_size=2, max_size=6)
epsilons = st.sampled_from([0.0, 0.01, 0.05, 0.1, 0.3])


def optimum(groups, epsilon):
    """The largest Σ (2·score − 1)·label, with labels from 0 to 1 and every rate in [m, m + ε]."""
    member = np.repeat(np.arange(len(groups)), [len(each) for each in groups])
    rates = np.array([(member == at) / len(each) for at, each in enumerate(groups)])
    above_floor = np.column_stack([rates, -np.ones(len(groups))])
    limits = [epsilon] * len(groups) + [0] * len(groups)
    return -linprog(
        [*(1 - 2 * np.concatenate(groups)), 0], np.vstack([above_floor, -above_floor]), limits, bounds=(0, 1)
    ).fun
