"""FairCrowd's problem as a linear programme, and hard cases for it."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy import sparse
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


def chances_in(labels):
    """[task, class], with the classes sorted."""
    return pd.DataFrame(list(labels["probabilities"])).fillna(0).sort_index(axis=1).to_numpy()


def weights_of(criterion, chances, positive):
    """Each option's gain, as [task, option]; and what it adds to each rate, and the denominators, as [rate, ...]."""
    if criterion == "all-classes":
        classes = chances.shape[1]
        return chances, np.eye(classes)[:, None] * np.ones((len(chances), 1)), np.ones((classes, len(chances)))
    own = chances[:, positive]
    masses = np.array([own * 0 + 1] if criterion == "parity" else [own, 1 - own][: 1 + (criterion == "odds")])
    return np.column_stack([np.delete(chances, positive, 1).max(axis=1), own]), masses[:, :, None] * [0, 1], masses


def outcome(criterion, chances, group, label, positive=1):
    """The objective and the gap of some labels, which are positions among the classes."""
    gain, adds, masses = weights_of(criterion, chances, positive)
    at, option = np.arange(len(label)), label if criterion == "all-classes" else (label == positive) * 1
    rates = [
        np.bincount(group, each[at, option]) / np.bincount(group, mass) for each, mass in zip(adds, masses, strict=True)
    ]
    return gain[at, option].sum(), np.ptp(rates, axis=1).max()


def best_objective(criterion, chances, group, epsilon, positive=1):
    """With a share of each task for each option."""
    gain, adds, masses = weights_of(criterion, chances, positive)
    cells = [(rate, each) for rate in range(len(adds)) for each in range(group.max() + 1)]
    rates = [
        (adds[rate] * (group == each)[:, None]).ravel() / masses[rate][group == each].sum() for rate, each in cells
    ]
    above = np.column_stack([rates, -np.eye(len(adds))[[rate for rate, _ in cells]]]) * len(gain)
    one_each = sparse.hstack(
        [sparse.kron(sparse.eye(len(gain)), np.ones((1, gain.shape[1]))), sparse.csr_matrix((len(gain), len(adds)))]
    )
    limits = np.repeat([epsilon * len(gain), 0], len(cells))
    return -linprog(
        [*-gain.ravel(), *[0] * len(adds)], np.vstack([above, -above]), limits, one_each, np.ones(len(gain)), (0, 1)
    ).fun
